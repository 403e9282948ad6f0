"""What a caller asks of a session. Each is the body of one HTTP call."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    SerializerFunctionWrapHandler,
    Tag,
    model_serializer,
    model_validator,
)
from pydantic_core import core_schema

from harvest.wire.base import (
    DETAILED,
    MAX_BATCH,
    PLAIN,
    BatchSize,
    Count,
    Flag,
    Model,
    Name,
    NodeId,
    NodeIds,
    Note,
    Seconds,
    one_of,
    validated,
)
from harvest.wire.observations import Candidate, Observation

MAX_NOTES = 16
PORTION_BYTES = 4 * 2**20
MAX_CANDIDATES = 250_000
DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"

Follow = Literal["all", "targets", "none"]
Topic = Annotated[str, Field(strict=True, max_length=10_000)]
EncoderName = Annotated[str, Field(strict=True, min_length=1, max_length=1000, pattern=r"^[^\x00-\x1f]*$")]
Metadata = Annotated[dict[Name, Note], Field(max_length=MAX_NOTES)]
Mode = Literal["harvest", "survey"]
Goal = Literal["balanced", "shares", "degrees"]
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


def _default_learners() -> list[str | Part]:
    weighed = [Part(name="mod", hints=4), Part(name="active_search", hints=1)]
    return [*weighed, "svr", Part(name="random_forest", trees=20), "listnet", "logistic"]


class Strategy(Model):
    """A bandit, and the learners that are its arms."""

    bandit: NameOrPart = "d3ts"
    learners: Annotated[list[NameOrPart], Field(min_length=1, max_length=32)] = Field(
        default_factory=_default_learners
    )
    warmup: Count = 0
    """How many picks after the seeds are MOD's."""
    features: Literal["all", "paper"] = "all"
    """`paper` limits the learners to the published features, which use no hints."""
    text_model: NameOrPart = "svm"
    """What learns from hints and candidates. Its score is one more feature for the learners."""
    explore: Flag | None = None
    """Whether to look more widely when the hits dry up. If left out, only the default learners do."""


class Pull(Model):
    """The bandit's part in a pick, kept until the reward arrives."""

    arm: int
    chances: list[float] | None = None
    """For a bandit that weighs by importance: how likely each arm's nominee was to be picked."""
    backers: list[int] | None = None
    """For a bandit that hears every arm: those that nominated this node."""


class Settings(Model):
    """A new session."""

    budget: Count
    """The most units to spend, seeds included. A query costs one, unless its report says otherwise."""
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
    goal: Goal | None = None
    """What a survey is to estimate: `shares` of labels, large `degrees`, or by default both (`balanced`)."""
    random_nodes: NodeIds = Field(default_factory=list)
    """Ids drawn uniformly from the whole graph."""
    link_sampling_rate: Annotated[float, Field(strict=True, gt=0, le=1)] | None = None
    """The probability with which the source shows each link, independently of the others."""
    metadata: Metadata = Field(default_factory=dict)
    """The client's own notes, which are kept with the session and never read by it."""
    follow: Follow = "all"
    """Whose links put nodes on offer. With `none`, only seeds and candidates are offered."""
    topic: Topic | None = None
    """A sentence that describes what is sought. It guides the picks from the first one."""
    encoder: EncoderName | None = DEFAULT_ENCODER
    """The model that gives text its meaning, or null for words alone."""

    @model_serializer(mode="wrap")
    def _with_encoder(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        """Null differs from the default here, so it is written even where other nulls are left out."""
        return serialize(self) | {"encoder": self.encoder}

    @model_validator(mode="after")
    def _fits_mode(self) -> Self:
        if self.mode == "survey" and self.follow != "all":
            raise ValueError("follow: a survey must be free to follow every link")
        if self.goal and self.mode != "survey":
            raise ValueError('goal: only a survey has one, so set mode to "survey"')
        return self


class Update(Model):
    """Changes to a session. What is left out stays."""

    budget: Count | None = None
    paused: Flag | None = None
    name: Name | None = None
    follow: Follow | None = None
    topic: Topic | None = None
    """An empty one removes the topic."""
    metadata: Metadata | None = None
    """Notes to add, or to replace those of the same names."""


class Next(Model):
    count: BatchSize = 1


class Report(Model):
    observations: Annotated[list[Observation], Field(max_length=MAX_BATCH, fail_fast=True)]
    next: Annotated[int, Field(strict=True, ge=0, le=MAX_BATCH)] | None = None
    """How many picks to lease in the same round trip."""


AnyCandidate = Annotated[
    Candidate,
    BeforeValidator(
        lambda given: given if isinstance(given, Mapping | Candidate) else {"node": given},
        json_schema_input_type=Candidate | NodeId,
    ),
]
"""As with a link, a bare id will do."""


class Candidates(Model):
    candidates: Annotated[list[AnyCandidate], Field(max_length=MAX_CANDIDATES, fail_fast=True)]


class Seeds(Model):
    seeds: NodeIds = Field(default_factory=list)
    """Ids to hand out next. A parked, excluded or gone node that is named here is offered again."""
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
    by: Name | None = None
    """Who gave it."""
    reason: Note | None = None
    settles: Flag = False
    """Whether it ends a conflict between people's labels. One without `by` always does."""


class Labels(Model):
    labels: Annotated[list[Label], Field(max_length=MAX_BATCH, fail_fast=True)]


class Paging(Model):
    cursor: str | None = None
    """The `next_cursor` of the previous page."""
    limit: Annotated[int, Field(ge=1, le=MAX_BATCH)] = 100


class NodeFilter(Paging):
    target: bool | None = None
    outcome: Literal["ok", "unlabelled", "gone", "parked", "seen"] | None = None
    """Listed only when asked for: `parked`, and `seen`, the nodes that are on offer or leased."""
    conflict: bool | None = None
    """Whether people's labels of the node disagree, and nobody has settled that."""
    search: Annotated[str, Field(max_length=200)] | None = None
    """Words that must all occur in its ids, title or text, whatever their case and accents."""


class NodeQuery(Model):
    node: NodeId


class Export(Model):
    format: Literal["csv", "jsonl", "graphml", "ris", "archive"] = "csv"
    target: bool | None = None
    """Only the targets, or only the others."""
    frontier: bool = False
    """The nodes that are on offer, best first, in place of the reported ones."""

    @model_validator(mode="after")
    def _fits_format(self) -> Self:
        if self.format == "archive" and (self.target is not None or self.frontier):
            raise ValueError("an archive holds the whole session; leave target and frontier out")
        if self.frontier and self.target is not None:
            raise ValueError("nodes on offer have no label yet; leave target out")
        return self


GivenLabels = Mapping[Any, bool | Mapping[str, Any]] | Sequence[Label | Mapping[str, Any]]


def labels_of(given: GivenLabels, by: str | None, reason: str | None, settles: bool) -> Labels:
    """A caller's labels, checked. The other arguments serve where a label does not have its own."""
    items: Iterable[object] = given
    if isinstance(given, Mapping):
        items = (
            {"node": node, **(value if isinstance(value, Mapping) else {"target": value})}
            for node, value in given.items()
        )
    shared = {"by": by, "reason": reason, "settles": settles}
    return validated(
        Labels, labels=[shared | dict(each) if isinstance(each, Mapping) else each for each in items]
    )


class _AllCandidates(Model):
    candidates: Annotated[list[AnyCandidate], Field(fail_fast=True)]


def candidates_of(given: Iterable[object]) -> list[Candidate]:
    """A caller's candidates, checked, however many there are."""
    return validated(_AllCandidates, candidates=given).candidates


def portions(candidates: list[Candidate]) -> Iterator[list[Candidate]]:
    """Few enough at a time for one body or one event, and for a session's other calls not to wait long."""
    start = size = 0
    for place, candidate in enumerate(candidates):
        length = len(candidate.model_dump_json(exclude_none=True).encode())
        if place > start and size + length > PORTION_BYTES:
            yield candidates[start:place]
            start, size = place, 0
        size += length
    if candidates:
        yield candidates[start:]
