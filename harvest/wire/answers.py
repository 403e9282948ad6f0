"""What a session answers."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from harvest.wire.observations import Attributes, Outcome
from harvest.wire.requests import Follow, Goal, Mode, Strategy

Status = Literal["ready", "wait", "exhausted", "budget_spent", "paused", "needs_random_nodes", "full"]
ResultStatus = Literal["recorded", "duplicate", "conflict", "imported", "extended"]
Item = TypeVar("Item")


class Answer(BaseModel):
    # Unknown fields are ignored, so that a client keeps working against a newer server.
    model_config = ConfigDict(use_attribute_docstrings=True)


class Pick(Answer):
    """A node to fetch, or a page of its links, leased to the caller until `expires_at`."""

    node: str
    learner: str
    """The learner that chose it; or `seed`, `random_node`, `walk`, `page`."""
    score: float | None
    """On that learner's own scale."""
    via: str | None
    """A fetched node that led to it."""
    expires_at: datetime
    cursor: str | None = None
    """Null: fetch the node. Otherwise an earlier report's `more`: fetch that page of its links."""


class Batch(Answer):
    status: Status
    """`ready`, or why there are no picks."""
    picks: list[Pick]
    retry_after: float | None = None
    """The seconds after which to ask again, where waiting can help."""


class Result(Answer):
    node: str
    status: ResultStatus


class Receipt(Answer):
    results: list[Result]
    next: Batch | None = None


class Changed(Answer):
    """Which of the given nodes a call changed, and which it had no effect on."""

    changed: list[str]
    unchanged: list[str]

    @staticmethod
    def of(nodes: Iterable[str], changes: Callable[[str], bool]) -> "Changed":
        split = Changed(changed=[], unchanged=[])
        for node in dict.fromkeys(nodes):
            (split.changed if changes(node) else split.unchanged).append(node)
        return split


class Renewal(Changed):
    """`unchanged` lists the nodes that were no longer leased."""

    expires_at: datetime


class LearnerInfo(Answer):
    name: str
    pulls: int
    hits: int
    failures: int
    error: str | None
    """The latest failure. While a learner fails, MOD picks in its place."""


class SessionInfo(Answer):
    id: str
    name: str | None
    status: Status
    """What `next` would answer now."""
    mode: Mode
    budget: int
    spent: int
    leased: int
    found: int
    frontier: int
    """Nodes on offer, now or after a wait."""
    known: int
    imported: int
    gone: int
    parked: int
    excluded: int
    paused: bool
    directed: bool
    lease_seconds: float
    link_sampling_rate: float | None
    metadata: dict[str, str]
    random_seed: int
    strategy: Strategy
    learners: list[LearnerInfo]
    created_at: datetime
    updated_at: datetime
    goal: Goal | None = None
    follow: Follow = "all"
    topic: str | None = None
    encoder: str | None = None
    encoder_error: str | None = None
    """Why the encoder cannot be had. The session then runs on words alone."""
    candidates: int = 0
    """How many nodes were added as candidates."""
    fetched: int = 0
    """The nodes that picks fetched. `spent` also counts pages, gone nodes and dearer reports."""
    pages: int = 0
    """Fetched nodes whose next page of links is on offer, now or after a wait."""
    unlabelled: int = 0
    """Fetched nodes that wait for their label."""
    conflicts: int = 0


class LabelInfo(Answer):
    """A label, as it was given."""

    target: bool
    by: str | None
    reason: str | None
    at: datetime | None
    """Null for a label with neither `by` nor `reason`, so that equal crawls give equal results."""
    settles: bool = False


class NodeInfo(Answer):
    """What is known of a node, and how it was reached."""

    node: str
    outcome: Literal["ok", "unlabelled", "gone", "parked", "seen"]
    """`seen`: known, but not fetched."""
    target: bool | None
    imported: bool
    step: int | None
    """The number of the query that fetched it, from 1."""
    learner: str | None
    via: str | None
    depth: int
    """The length of its chain of `via` nodes."""
    aliases: list[str]
    degree: int | None
    """Null unless its list of links is whole, or the source counted them."""
    attributes: Attributes | None
    text: str | None
    parents: list[str] = []
    """All the nodes that listed it before it was fetched, earliest first."""
    complete: bool = True
    """Whether all its links have been read."""
    more: str | None = None
    """The cursor of its next page of links."""
    cost: int = 0
    """The units spent on its fetches and pages."""
    by: str | None = None
    """With `reason` and `labelled_at`: of the label that holds or, without one, of the report."""
    reason: str | None = None
    labelled_at: datetime | None = None
    labels: list[LabelInfo] = []
    """Every label that it was given, oldest first."""
    conflict: bool = False
    """Whether people's labels disagree, and nobody has settled that."""


class Step(Answer):
    """One query, as it was reported. A later correction does not rewrite it."""

    step: int
    node: str
    outcome: Outcome
    target: bool | None
    learner: str
    score: float | None
    via: str | None
    at: datetime
    cursor: str | None = None
    """The page of links that it read."""
    cost: int = 1


class FrontierNode(Answer):
    """A node on offer, with the evidence for it."""

    node: str
    learner: str
    """The learner that ranks it highest; or `seed`, `random_node`, which are handed out first."""
    score: float | None
    via: str | None
    target_neighbors: int
    other_neighbors: int
    hints: list[str]
    """The hint terms that speak most for it."""
    why: str = ""
    """The evidence, in words."""
    title: str | None = None
    """The start of the text that is known of it."""
    cursor: str | None = None
    """Where it is fetched already: the page of its links that is on offer."""


class Page(Answer, Generic[Item]):
    items: list[Item]
    next_cursor: str | None


class Point(Answer):
    spent: int
    found: int
    pulls: dict[str, int]
    """The queries since the previous point, by learner."""


class Progress(Answer):
    """The yield curve, and the figures that tell when to stop."""

    curve: list[Point]
    recent_queries: int
    recent_hits: int
    queries_since_hit: int


class Vertex(Answer):
    node: str
    target: bool | None
    title: str | None
    """The start of its text."""


class Subgraph(Answer):
    """The most recently fetched nodes, with the links among them as pairs of places in `nodes`."""

    nodes: list[Vertex]
    links: list[tuple[int, int]]


class Catalogue(Answer):
    """The names that a strategy may use. Bandits and learners come with their parameters' defaults."""

    presets: dict[str, Strategy]
    bandits: dict[str, dict[str, bool | int | float | str]]
    learners: dict[str, dict[str, bool | int | float | str]]
    text_models: dict[str, dict[str, bool | int | float | str]] = {}


class SourceInfo(Answer):
    """An installed source."""

    name: str
    description: str
    seeds: str
    """What its seeds are."""
    options: dict[str, Any]
    """The JSON schema of its options, without secrets, files and addresses, which its operator sets."""


class SourceList(Answer):
    sources: list[SourceInfo]
