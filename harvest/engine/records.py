"""What a session keeps of each report. Records are immutable, so a copied list of them is a snapshot."""

from typing import NamedTuple

from harvest.wire import Attributes


class Record(NamedTuple):
    """A node that was fetched, or found to be gone."""

    node: str
    target: bool | None
    """None if it is gone."""
    step: int | None
    """The number of the query that fetched it; None if it was imported."""
    learner: str | None
    via: str | None
    depth: int
    degree: int
    """The source's own count of its neighbours, or else `listed`."""
    listed: int
    """How many distinct neighbours its report listed."""
    in_listed: int | None
    """The same for its in-links; None if the source does not show them."""
    attributes: Attributes | None
    text: str | None
    aliases: tuple[str, ...] = ()


class Query(NamedTuple):
    """One unit of the budget."""

    node: str
    learner: str
    score: float | None
    via: str | None
    target: bool | None
    """As it was reported; None for `gone`."""
    at: float
