"""What a session's mode supplies: the choice of the next nodes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from harvest.arrays import Floats, Ints
from harvest.engine.changes import Change
from harvest.engine.events import Choice
from harvest.wire import FrontierNode, Status


class Policy(ABC):
    """It reads the state and never changes it. Only `choose` decides; the rest runs again in a replay."""

    arm_names: Sequence[str] = ()

    @property
    def encoder_error(self) -> str | None:
        """Why the session runs on words alone, if it was to have an encoder."""
        return None

    @abstractmethod
    def read(self, changes: list[Change]) -> None:
        """Take in what one event changed."""

    def refresh(self) -> None:
        """A call, or a replay, is over: bring any models and rankings up to date."""

    @abstractmethod
    def choose(self, count: int, taken: list[int], rng: np.random.Generator) -> list[Choice]:
        """Up to `count` distinct nodes or pages on offer, besides the vertices `taken` for this batch."""

    @abstractmethod
    def supply(self) -> Status:
        """`ready` if `choose` would find something, and otherwise why not."""

    @abstractmethod
    def ranked(self, count: int, returning: list[int]) -> list[int]:
        """The best vertices on offer, with those whose lease or wait is over. It changes no later pick."""

    @abstractmethod
    def explain(self, vertices: list[int]) -> list[FrontierNode]:
        """The evidence for each of these."""

    def forecasts(self, vertices: Ints) -> Floats | None:
        """How likely each is to be a target, if the policy keeps such a model fitted. It changes no pick."""
        return None

    def failures(self) -> dict[str, str]:
        """The learners that raised an error since this was last called, with its text."""
        return {}

    @property
    @abstractmethod
    def nbytes(self) -> int: ...
