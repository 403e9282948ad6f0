"""What a session keeps of its reports. Records are immutable, so a copied list of them is a snapshot."""

from collections import Counter
from typing import NamedTuple

from harvest.wire import Attributes
from harvest.wire.observations import Outcome


class Vote(NamedTuple):
    """A label, as someone gave it."""

    target: bool
    by: str | None
    reason: str | None
    at: float
    settles: bool = False


class Remark(NamedTuple):
    """The `by` and `reason` of a report that gave no label."""

    by: str | None
    reason: str | None
    at: float


class Record(NamedTuple):
    """A node that was fetched, or found to be gone."""

    node: str
    step: int | None
    """The number of the query that fetched it; None if it was imported."""
    learner: str | None
    via: str | None
    depth: int
    gone: bool = False
    aliases: tuple[str, ...] = ()
    attributes: Attributes | None = None
    text: int = 0
    """Its number in the session's `Texts`."""
    cost: int = 0
    """The units spent on its fetches and pages."""

    listed: int = 0
    """How many distinct neighbours its reports listed."""
    in_listed: int | None = None
    """The same for its in-links; None if the source does not show them."""
    counted: int | None = None
    """The source's own count of its neighbours."""
    more: str | None = None
    """The cursor of its next page of links."""
    cut: bool = False
    """Whether its pages broke off before their end."""

    label: Vote | None = None
    """The label that holds."""
    votes: tuple[Vote, ...] = ()
    """Every label that it was given."""
    remark: Remark | None = None

    @property
    def target(self) -> bool | None:
        return self.label.target if self.label else None

    @property
    def outcome(self) -> Outcome:
        return "gone" if self.gone else "ok" if self.label else "unlabelled"

    @property
    def complete(self) -> bool:
        """Whether the source has no more of its links to show."""
        return not (self.more or self.cut)

    @property
    def degree(self) -> int | None:
        """None while that is unknown."""
        if self.gone or (self.counted is None and not self.complete):
            return None
        return max(self.listed, self.counted or 0)

    @property
    def conflict(self) -> bool:
        """Whether people's latest labels differ, since the last one that settled the matter."""
        opinions: dict[str, bool] = {}
        for vote in self.votes:
            if vote.settles or not vote.by:
                opinions.clear()
            if vote.by:
                opinions[vote.by] = vote.target
        return len(set(opinions.values())) > 1


class Query(NamedTuple):
    """One charge to the budget, as it was reported."""

    node: str
    learner: str
    score: float | None
    via: str | None
    outcome: Outcome
    target: bool | None
    at: float
    cursor: str | None
    cost: int
    forecast: float | None
    """How likely the node seemed to be a target when it was picked."""


class Records(dict[int, Record]):
    """By vertex, with running counts. Change it through its own methods alone."""

    def __init__(self) -> None:
        super().__init__()
        self.order: list[int] = []
        """The vertices in the order of their first reports. One that was later merged has no record."""
        self.hits: set[int] = set()
        """The steps that found a target, by today's labels."""
        self.hits_by: Counter[str] = Counter()
        self.outcomes: Counter[str] = Counter()
        self.fetched = self.imported = self.conflicts = self.nbytes = 0

    def store(self, vertex: int, record: Record) -> None:
        if vertex in self:
            self._count(self[vertex], -1)
        else:
            self.order.append(vertex)
        self[vertex] = record
        self._count(record, 1)

    def amend(self, vertex: int, aliases: tuple[str, ...], cost: int) -> None:
        """Set the fields that no running count reads."""
        self[vertex] = self[vertex]._replace(aliases=aliases, cost=cost)

    def remove(self, vertex: int) -> None:
        self._count(self.pop(vertex), -1)

    def _count(self, record: Record, sign: int) -> None:
        self.outcomes[record.outcome] += sign
        self.fetched += sign * (record.step is not None and not (record.gone and record.label is None))
        self.imported += sign * (record.step is None)
        self.conflicts += sign * (len(record.votes) > 1 and record.conflict)
        self.nbytes += sign * (500 + 150 * len(record.votes) + 6 * len(repr(record.attributes)))
        if record.target and record.step and record.learner:
            self.hits_by[record.learner] += sign
            self.hits ^= {record.step}
