"""A session's image. It holds everything but the clock, the journal, and learners of other packages."""

import hashlib
import json
from importlib.metadata import version
from pathlib import Path

from harvest.core import Clock, Journal
from harvest.selection import strategies
from harvest.selection.arms import Arm
from harvest.session import Session
from harvest.wire import Strategy
from service.snapshots.objects import Image, Unsavable, flatten, rebuild


def _source_digest() -> str:
    root, digest = Path(__file__).parents[2], hashlib.sha256(version("scipy").encode())
    for package in ("estimation", "harvest", "service/snapshots"):
        for file in sorted((root / package).rglob("*.py")):
            digest.update(file.read_bytes())
    return digest.hexdigest()


ENGINE = _source_digest()
"""An image mirrors the engine's classes, so it is good only for the very source that made it."""


def image_of(session: Session, clock: Clock, journal: Journal) -> Image:
    """`clock` and `journal` are the objects that the session was given."""
    outside: dict[str, object] = {"clock": clock, "journal": journal}
    for number, arm in enumerate(_arms(session)):
        try:
            flatten(arm.learner, {})
        except Unsavable:
            strategy = session.core.state.settings.strategy
            assert isinstance(strategy, Strategy)
            outside[json.dumps([number, strategy.model_dump(mode="json")])] = arm.learner
    return flatten(session, outside)


def session_from(image: Image, clock: Clock, journal: Journal) -> Session:
    """A learner that was left out is built anew, and fitted before its next pick."""
    untrained = []

    def outside(name: str) -> object:
        if name in ("clock", "journal"):
            return clock if name == "clock" else journal
        number, strategy = json.loads(name)
        untrained.append(number)
        return strategies.build_learner(Strategy.model_validate(strategy).learners[number], {})

    session: Session = rebuild(image, outside)
    for arm in map(_arms(session).__getitem__, untrained):
        arm.ready = getattr(arm.learner, "has_prior", False)
        session.core.policy.evidence.is_corrected = True  # type: ignore[attr-defined]
    return session


def _arms(session: Session) -> list[Arm]:
    return getattr(session.core.policy, "arms", [])
