"""An arm: a learner with its own ranking of the frontier. It works only when it is pulled."""

from contextlib import suppress

import numpy as np

from harvest.arrays import Floats, Ints
from harvest.learners import Learner
from harvest.learners.heuristics import Mod
from harvest.learners.linear import Linear
from harvest.selection.evidence import Evidence, TrainingSet
from harvest.selection.ranking import Ranking

STAND_IN = Mod(hints=4)
MAX_BACKLOG = 16384
SPARE = 16
"""How many more of the best-ranked nodes than are needed get fresh scores."""


class Arm:
    """While its learner is untrained or failing, an arm ranks as MOD does."""

    def __init__(self, name: str, learner: Learner, evidence: Evidence, salt: int) -> None:
        self.name, self.learner, self._evidence = name, learner, evidence
        self.shortlist: int = getattr(learner, "shortlist", 0)
        self.patience: float = learner.patience if isinstance(learner, Linear) else 0
        self.ready: bool = getattr(learner, "has_prior", False)
        self.has_failed = False
        self.error: str | None = None
        """A failure that is not yet in the log."""
        self.training_set: TrainingSet | None = None
        self.ranking = Ranking(salt)
        self._backlog: list[tuple[Ints, Floats]] = []
        self._owed = 0

    def note(self, vertices: Ints, features: Floats) -> None:
        """Remember to rank these. All arms share the one copy of their features."""
        if not self.shortlist:
            self._backlog.append((vertices, features))
            self._owed += len(vertices) + 16
            if self._owed > MAX_BACKLOG:
                self.catch_up()

    def forget(self) -> None:
        """Drop the backlog, because every open vertex is about to be noted afresh."""
        self._backlog, self._owed = [], 0

    def catch_up(self) -> None:
        if rows := self.training_set:
            try:
                self.learner.fit(rows.features, rows.labels, np.random.default_rng(rows.seed))
                self.ready = True
            except Exception as error:
                self._fail(error)
            self.training_set = None
        if len(self._backlog) > 1:
            vertices, features = zip(*self._backlog, strict=True)
            self._backlog = [(np.concatenate(vertices), np.concatenate(features))]
        if self._backlog:
            self._rank(*self._backlog[0])
        self.forget()

    def best(self, count: int) -> tuple[Ints, Floats, Floats]:
        """At least the `count` best open vertices, with fresh features and scores.

        A ranked score goes stale as the graph changes two links away, so the best are scored again.
        """
        self.catch_up()
        vertices = self.ranking.take(count + SPARE, self._evidence.state.frontier.open)
        features = self._evidence.features(vertices)
        # Should the learner be interrupted, these are ranked again at the next turn.
        self._backlog.append((vertices, features))
        scores = self._rank(vertices, features)
        self.forget()
        return vertices, features, scores

    def ask(self, features: Floats) -> Floats:
        """The learner's own scores, or its error."""
        scores = np.ascontiguousarray(self.learner.score(features), np.float32)
        if scores.shape != (len(features),) or not np.isfinite(scores).all():
            raise ValueError("score must return one finite number for each row")
        return scores

    def score(self, features: Floats) -> Floats:
        if self.ready:
            try:
                return self.ask(features)
            except Exception as error:
                self._fail(error)
        return _as_mod(features)

    def peek(self, features: Floats) -> Floats:
        """As `score`, for a reader. A failure is left for the next pick to find and to log."""
        with suppress(Exception):
            if self.ready:
                return self.ask(features)
        return _as_mod(features)

    @property
    def nbytes(self) -> int:
        return self.ranking.nbytes + 64 * self._owed

    def _rank(self, vertices: Ints, features: Floats) -> Floats:
        scores = self.score(features)
        self.ranking.put(vertices, scores, len(self._evidence.graph))
        return scores

    def _fail(self, error: Exception) -> None:
        self.ready, self.has_failed = False, True
        self.error = f"{type(error).__name__}: {error}"[:500]


def _as_mod(features: Floats) -> Floats:
    """Shifted down, so that these never hide a node that the learner has scored."""
    return STAND_IN.score(features) - np.float32(100)
