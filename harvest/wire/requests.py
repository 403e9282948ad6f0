"""What a caller asks of a session. Each is the body of one HTTP call."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Discriminator, Field, Tag
from pydantic_core import core_schema

from harvest.wire.base import (
    DETAILED,
    MAX_BATCH,
    PLAIN,
    BatchSize,
    Count,
    Flag,
    Model,
    NodeId,
    NodeIds,
    Seconds,
    one_of,
)
from harvest.wire.observations import Observation

Name = Annotated[str, Field(strict=True, min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")]
Note = Annotated[str, Field(strict=True, max_length=10_000)]
Mode = Literal["harvest", "survey"]
Parameter = Annotated[
    bool | int | float | str,
    one_of(
        "a parameter is a boolean, a finite number or a short string",
        core_schema.bool_schema(strict=True),
        core_schema.int_schema(strict=True, gt=-(2**63), lt=2**63),
        core_schema.float_schema(strict=True, allow_inf_nan=False),
        core_schema.str_schema(strict=True, max_length=200),
    ),
]


class Part(Model):
    """A bandit or a learner: its registered name, with its parameters as further fields."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Parameter] = Field(init=False)

    name: Name


_BY_FORM = Discriminator(lambda value: PLAIN if isinstance(value, str) else DETAILED)
NameOrPart = Annotated[Annotated[Name, Tag(PLAIN)] | Annotated[Part, Tag(DETAILED)], _BY_FORM]


class Strategy(Model):
    """A bandit, and the learners that are its arms."""

    bandit: NameOrPart = "d3ts"
    learners: Annotated[list[NameOrPart], Field(min_length=1, max_length=32)]
    warmup: Count = 0
    """How many picks after the seeds are MOD's."""
    features: Literal["all", "paper"] = "all"
    """`paper` limits the learners to the published features, which use no hints."""


class Settings(Model):
    """A new session."""

    budget: Count
    """The most queries to spend, seeds included."""
    seeds: NodeIds = Field(default_factory=list)
    """The ids to start from. They are handed out first."""
    name: Name | None = None
    strategy: Annotated[Annotated[Name, Tag(PLAIN)] | Annotated[Strategy, Tag(DETAILED)], _BY_FORM] = (
        "default"
    )
    """A preset, one learner's name, or a bandit with its learners."""
    random_seed: Annotated[int, Field(strict=True, ge=0, lt=2**63)] | None = None
    """The same seed and the same reports give one worker the same picks. Drawn afresh if left out."""
    directed: Flag = False
    lease_seconds: Annotated[Seconds, Field(gt=0)] = 300
    """How long a pick is held for its worker before it is offered again."""
    mode: Mode = "harvest"
    """`survey` walks the graph to estimate its make-up, instead of seeking targets."""
    random_nodes: NodeIds = Field(default_factory=list)
    """Ids drawn uniformly from the whole graph."""
    link_sampling_rate: Annotated[float, Field(strict=True, gt=0, le=1)] | None = None
    """The probability with which the source shows each link, independently of the others."""
    metadata: Annotated[dict[Name, Note], Field(max_length=16)] = Field(default_factory=dict)
    """The client's own notes, which are kept with the session and never read by it."""


class Update(Model):
    """Changes to a session. What is left out stays."""

    budget: Count | None = None
    paused: Flag | None = None
    name: Name | None = None


class Next(Model):
    count: BatchSize = 1


class Report(Model):
    observations: Annotated[list[Observation], Field(max_length=MAX_BATCH, fail_fast=True)]
    next: Annotated[int, Field(strict=True, ge=0, le=MAX_BATCH)] | None = None
    """How many picks to lease in the same round trip."""


class Seeds(Model):
    seeds: NodeIds = Field(default_factory=list)
    """Ids to hand out next. A parked or excluded node that is named here is offered again."""
    random_nodes: NodeIds = Field(default_factory=list)
    """More ids drawn uniformly from the whole graph."""


class Nodes(Model):
    nodes: NodeIds


class Release(Nodes):
    retry_after: Seconds = 0
    """The seconds to hold the nodes back. Unlike the outcome `retry`, this is no failure of theirs."""


class Label(Model):
    node: NodeId
    target: Flag


class Labels(Model):
    labels: Annotated[list[Label], Field(max_length=MAX_BATCH, fail_fast=True)]


class Paging(Model):
    cursor: str | None = None
    """The `next_cursor` of the previous page."""
    limit: Annotated[int, Field(ge=1, le=MAX_BATCH)] = 100


class NodeFilter(Paging):
    target: bool | None = None
    outcome: Literal["ok", "gone", "parked"] | None = None
    """Parked nodes are listed only when asked for."""
    search: Annotated[str, Field(max_length=200)] | None = None
    """Words that must all occur in the id or the text, in any letter case."""
