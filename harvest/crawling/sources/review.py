"""Starting a literature review: from a reviewer's references to seeds and imported decisions."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from harvest.crawling.loop import announce
from harvest.crawling.sources.openalex import Json, OpenAlex, Unreadable, work_id
from harvest.crawling.sources.references import Reference
from harvest.errors import SourcePaused
from harvest.wire import Observation

Value = TypeVar("Value")


@dataclass
class Start:
    """References, sorted by what becomes of them."""

    seeds: list[str] = field(default_factory=list)
    """The works without a decision. They are judged first."""
    decided: dict[str, tuple[Json, bool]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def resolve(source: OpenAlex, references: Iterable[Reference], known: Collection[str] = ()) -> Start:
    """Look the references up, except for those whose keys are `known`. This costs no allowance."""
    start, works = Start(), dict[str | None, Json | None]()
    decisions: dict[str, set[bool]] = {}
    for reference in references:
        if reference.key in known:
            continue
        try:
            if reference.key not in works:
                works[reference.key] = patiently(partial(source.work, reference.key))
        except Unreadable:
            start.problems.append(f"Unresolved, as OpenAlex fails on it: {reference.description}")
            continue
        work = works[reference.key]
        if work is None:
            cause = f"OpenAlex has no {reference.key}" if reference.key else "it has no DOI"
            start.problems.append(f"Unresolved, as {cause}: {reference.description}")
        elif (node := work_id(work)) not in known:
            made = decisions.setdefault(node, set())
            if reference.included is not None and reference.included not in made:
                made.add(reference.included)
                start.decided[node] = (work, reference.included)
                if len(made) > 1:
                    del start.decided[node]
                    start.problems.append(
                        f"Both included and excluded, so judged anew: {reference.description}"
                    )
    start.seeds = [node for node in decisions if node not in start.decided]
    return start


def imports(source: OpenAlex, start: Start) -> Iterator[Observation]:
    """The earlier decisions. Only included works are expanded, since a screening excludes thousands."""
    for node, (work, included) in start.decided.items():
        try:
            document = patiently(partial(source.document, work, node, expand=included))
        except Unreadable:
            start.problems.append(f"Not imported, as OpenAlex fails on its links; run again to retry: {node}")
        else:
            yield document.observation(included)


def patiently(call: Callable[[], Value]) -> Value:
    """The call's result, after any pauses that the source asks for."""
    while True:
        try:
            return call()
        except SourcePaused as pause:
            time.sleep(announce(pause))
