"""What a session answers."""

from datetime import datetime
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from harvest.wire.observations import Attributes
from harvest.wire.requests import Mode, Strategy

Status = Literal["ready", "wait", "exhausted", "budget_spent", "paused", "needs_random_nodes"]
ResultStatus = Literal["recorded", "duplicate", "conflict", "imported"]
Item = TypeVar("Item")


class Answer(BaseModel):
    # Unknown fields are ignored, so that a client keeps working against a newer server.
    model_config = ConfigDict(use_attribute_docstrings=True)


class Pick(Answer):
    """A node to fetch, leased to the caller until `expires_at`."""

    node: str
    learner: str
    """The learner that chose it; or `seed`, `random_node`, `walk`."""
    score: float | None
    """On that learner's own scale."""
    via: str | None
    """A fetched node that led to it."""
    expires_at: datetime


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
    """Nodes that are seen but not fetched, and not leased, parked or excluded."""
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


class NodeInfo(Answer):
    """A node that the session is done with, and how it was reached."""

    node: str
    outcome: Literal["ok", "gone", "parked"]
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
    attributes: Attributes | None
    text: str | None


class Step(Answer):
    """One query, as it was reported. A later correction does not rewrite it."""

    step: int
    node: str
    outcome: Literal["ok", "gone"]
    target: bool | None
    learner: str
    score: float | None
    via: str | None
    at: datetime


class Candidate(Answer):
    """A frontier node, with the evidence for it."""

    node: str
    learner: str
    """The learner that ranks it highest; or `seed`, `random_node`, which are handed out first."""
    score: float | None
    via: str | None
    target_neighbors: int
    other_neighbors: int
    hints: list[str]
    """The hint terms that speak most for it."""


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
    target: bool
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
