"""What applying an event changed, in order. Selection reads these; the state knows nothing of it."""

from typing import NamedTuple

from harvest.arrays import Flags, Ints
from harvest.engine.events import Choice
from harvest.wire import Observation, ResultStatus


class Leased(NamedTuple):
    vertex: int
    choice: Choice


class Opened(NamedTuple):
    """These may have come on offer, or their pages may, other than by a new link."""

    vertices: Ints


class Shown(NamedTuple):
    """Hints about nodes that are not fetched, as numbers in the session's `Texts`."""

    vertices: Ints
    texts: Ints
    attributes: Ints
    promising: Flags


class Answered(NamedTuple):
    """A report is about to be taken in. `vertex` is that of its id, before any merge."""

    vertex: int
    observation: Observation


class Merged(NamedTuple):
    vertex: int
    survivor: int


class Linked(NamedTuple):
    """The vertex's list of arcs grew to this length."""

    vertex: int
    length: int


class Labelled(NamedTuple):
    """A fetched node got a label, or another one. `target` is None for a fetch without one."""

    vertex: int
    target: bool | None


class Reported(NamedTuple):
    """A report has been taken in. `choice` is the pick that it answered."""

    vertex: int
    observation: Observation
    choice: Choice | None
    status: ResultStatus
    first: bool = False
    """Whether the node had not been fetched before."""


Change = Leased | Opened | Shown | Answered | Merged | Linked | Labelled | Reported
