"""What a session's mode supplies: the choice of the next nodes."""

from abc import ABC, abstractmethod

import numpy as np

from harvest.engine.events import Choice
from harvest.wire import Candidate, Observation, Status


class Policy(ABC):
    """Only `choose` decides. The hooks follow events, and run again when a log is replayed."""

    @abstractmethod
    def choose(self, count: int, rng: np.random.Generator) -> list[Choice]:
        """Up to `count` distinct open nodes, which the session then leases."""

    @abstractmethod
    def status(self) -> Status:
        """`ready` if `choose` would find a node. While leases are out, `exhausted` is shown as `wait`."""

    @abstractmethod
    def candidates(self, start: int, stop: int) -> list[Candidate]:
        """This slice of the open nodes, best first. Asking never changes a later pick."""

    def picked(self, choice: Choice) -> None:
        """A node was leased."""

    def reopened(self, vertex: int) -> None:
        """A vertex may be offered, again or for the first time, without having been linked to."""

    def retract(self, vertex: int) -> None:
        """A vertex's label or links are about to change."""

    def merging(self, vertex: int, survivor: int) -> None:
        """A vertex is about to be merged into another."""

    def observed(self, vertex: int, observation: Observation, choice: Choice | None) -> None:
        """An `ok` or `gone` report is now in the graph and the records. `choice` is None for an import."""

    def relabelled(self, vertex: int) -> None:
        """A label was corrected."""

    def advance(self) -> None:
        """An event, or one report within it, has been applied in full."""

    def digest(self) -> None:
        """A call, or a replay, is over: bring any caches up to date."""

    def failures(self) -> dict[str, str]:
        """The learners that raised an error since this was last called, with its text."""
        return {}

    @property
    def nbytes(self) -> int:
        return 0
