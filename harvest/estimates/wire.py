"""The bodies and answers of the estimate calls."""

from typing import Annotated, Literal, NotRequired, Self

from pydantic import ConfigDict, Field, model_validator, with_config
from pydantic_core import core_schema
from typing_extensions import TypedDict

from harvest.wire.answers import Answer
from harvest.wire.base import INTEGER_AS_TEXT, MAX_ID_LENGTH, Flag, Model, one_of

MAX_SIZES = 2_000_000
MAX_COUNTS = 100_000
MAX_DISTRIBUTION = 1_000_000
MAX_VISITS = 200_000
MAX_LABELS = 10_000
MAX_NUMBER = 1e100

Method = Literal["spline", "em"]
Estimator = Literal["pooled", "hybrid", "edge_only", "known_mean"]
Direction = Literal["out", "in"]

Whole = Annotated[
    int,
    one_of(
        "expected a whole number from 0 to 10^12",
        core_schema.int_schema(strict=True, ge=0, le=10**12),
        core_schema.no_info_after_validator_function(
            round,
            core_schema.float_schema(strict=True, ge=0, le=10**12, multiple_of=1),
            serialization=core_schema.simple_ser_schema("int"),
        ),
    ),
]
SizeKey = Annotated[
    str,
    one_of(
        "a size is a whole number from 0 to 10^12, in plain digits",
        core_schema.str_schema(strict=True, pattern=r"^(0|[1-9][0-9]{0,12})$"),
        INTEGER_AS_TEXT,
    ),
]
Category = Annotated[
    bool | int | float | str,
    one_of(
        "a label is a string, a boolean or a finite number",
        core_schema.bool_schema(strict=True),
        core_schema.int_schema(strict=True, gt=-(2**63), lt=2**63),
        core_schema.float_schema(strict=True, gt=-MAX_NUMBER, lt=MAX_NUMBER),
        core_schema.str_schema(strict=True, max_length=MAX_ID_LENGTH),
    ),
]
Rate = Annotated[float, Field(strict=True, gt=0, le=1)]
Amount = Annotated[float, Field(strict=True, ge=0)]
Sizes = Annotated[list[Whole], Field(max_length=MAX_SIZES, fail_fast=True)]
Distribution = Annotated[list[Amount], Field(min_length=1, max_length=MAX_DISTRIBUTION, fail_fast=True)]
Counts = Annotated[dict[SizeKey, Whole], Field(max_length=MAX_COUNTS)]


class ThinnedSample(Model):
    """How many elements each set showed. Give either `counts` or `sizes`."""

    p: Rate
    """The probability with which each element was seen, independently of the others."""
    counts: Counts | None = None
    """The number of sets that showed each size."""
    sizes: Sizes | None = None
    """The size that each set showed. If there are zeros, all sets are taken to be listed."""
    total_sets: Whole | None = None
    """The number of non-empty sets, seen or not, if it is known."""

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if (self.counts is None) == (self.sizes is None):
            raise ValueError("give the data as either counts or sizes")
        return self


class SetSizeRequest(ThinnedSample):
    method: Method = "spline"
    """`em` is the paper's estimator: 1,000 steps from a Dirichlet start. It is far noisier."""


class CramerRaoRequest(Model):
    distribution: Distribution
    """The share of sets of each true size, from size 1."""
    p: Rate
    observed_sets: Whole
    sizes: Sizes | None = None
    """The sizes to bound. All, if left out."""
    prior_information: Amount = 0
    """A prior's Fisher information about each share, which makes the bounds Bayesian."""
    prior_information_mean: Amount = 0
    """The same, about the mean size."""


class PlanRequest(Model):
    """Give either a `distribution` or a `pilot`."""

    error: Rate
    """The standard error wanted, relative to the true value: 0.1 is 10%."""
    distribution: Distribution | None = None
    """The share of sets of each true size, from size 1."""
    pilot: ThinnedSample | None = None
    sizes: Sizes | None = None
    """The sizes whose shares must meet the error, beside the mean. By default, the common ones up to 10."""
    total_sets: Whole | None = None
    """How many sets there are to sample from, if that is a limit."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.distribution is None) == (self.pilot is None):
            raise ValueError("give either a distribution or a pilot")
        return self


@with_config(ConfigDict(extra="forbid", use_attribute_docstrings=True))
class Visit(TypedDict):
    degree: Whole
    """The node's degree in the undirected graph that was walked."""
    label: NotRequired[Category]
    """What is estimated of the node. By default, its degree."""
    walker: NotRequired[Whole]
    jump: NotRequired[Flag]
    """Whether this step was a jump to a uniform node."""


Visits = Annotated[list[Visit], Field(max_length=MAX_VISITS, fail_fast=True)]


class Weighing(Model):
    estimator: Estimator | None = None
    """How a walk's visits are weighed. By default `pooled`, or `known_mean` if there is a `mean_degree`."""
    mean_degree: Annotated[float, Field(gt=0, le=1e12)] | None = None
    """The whole graph's mean degree, if it is known, with every link taken as undirected."""

    @model_validator(mode="after")
    def _suits_its_estimator(self) -> Self:
        if (self.chosen == "known_mean") != bool(self.mean_degree):
            raise ValueError("the estimator known_mean needs mean_degree, and no other takes it")
        return self

    @property
    def chosen(self) -> Estimator:
        return self.estimator or ("known_mean" if self.mean_degree else "pooled")


class WalkRequest(Weighing):
    starts: Visits = Field(default_factory=list)
    """The walkers' first nodes, if they were drawn uniformly."""
    steps: Visits
    """Every later arrival in order, jumps and revisits included."""
    jump_weight: Annotated[Amount, Field(le=1e12)]
    """The w for which a walker at a node of degree g jumps with probability w / (w + g); 0 if none does."""
    in_links_hidden: Flag = False
    """The graph is directed and showed only out-links. Only starts and jumps are then unbiased."""


class PrevalenceQuery(Weighing):
    graph_nodes: Annotated[int, Field(ge=1, le=10**12)] | None = None
    """The number of nodes in the whole graph, if it is known. Hidden in-links' degrees need it."""


class DegreeQuery(PrevalenceQuery):
    direction: Direction = "out"
    """Which degree, in a directed session."""


class AttributeQuery(PrevalenceQuery):
    name: Annotated[str, Field(max_length=MAX_ID_LENGTH)]
    """The attribute."""


class Estimate(Answer):
    """A value with its 95% interval."""

    estimate: float
    low: float
    high: float


class Smoothed(Answer):
    model_low: float | None = None
    """With `model_high`, an interval that holds only if the distribution is smooth."""
    model_high: float | None = None
    trust: Literal["yes", "if_smooth", "no"] | None = None
    """For a figure recovered from thinned data: whether its bounds, or only its model interval, or neither,
    lie within 25% of it."""


class SmoothedEstimate(Smoothed, Estimate):
    pass


class _Bin(Answer):
    size_from: int
    size_to: int
    """Inclusive."""
    probability: float
    """The share of the whole bin."""
    low: float
    high: float


class SizeBin(Smoothed, _Bin):
    pass


class Share(Answer):
    label: bool | int | float | str | None
    """Null stands for the nodes that have no value."""
    probability: float
    low: float
    high: float


class Recoverability(Answer):
    recoverable: bool
    """Whether p is above `threshold`, and any data are enough to tell and fit the declared sampling."""
    threshold: float
    """At or below this rate, more sets hardly help with the shares of single sizes."""
    verdict: str
    """What can be trusted and what cannot, in words."""


class CramerRaoBounds(Recoverability):
    """The least variance of an unbiased estimator, as its logarithm. Null stands for a variance of 0."""

    sizes: list[int]
    log10_variance: list[float | None]
    log10_variance_mean: float | None


class PlanOption(Answer):
    p: float
    observed_sets: int | None
    """How many sets must show something. Null beyond 10^12."""
    sets: int | None
    """How many sets to sample from, for that many to show something."""
    log10_observed_sets: float


class SamplingPlan(Answer):
    p: float | None
    """The option that samples the fewest elements. Null, like the next two, if none is possible."""
    observed_sets: int | None
    sets: int | None
    sizes: list[int]
    options: list[PlanOption]
    notes: list[str]


class SetSizeEstimate(Recoverability):
    method: Literal["spline", "em", "histogram"]
    p: float
    observed_sets: int
    """The sets that showed at least one element."""
    distribution: list[SizeBin]
    """Sizes to 10 singly, then doubling bins."""
    mean: SmoothedEstimate
    """The elements seen, over p times the sets, seen and unseen."""
    observed_mean: SmoothedEstimate
    """The mean true size of the observed sets."""
    unseen_sets: SmoothedEstimate
    contradicted: bool = False
    """No distribution gives these counts under the declared sampling, so no figure can be trusted."""
    spikes: list[int]
    """Sizes that hold far more sets than their neighbours."""
    poor_fit: bool
    """The counts rejected every smooth fit, so EM finished the estimate."""
    cramer_rao: CramerRaoBounds | None
    """For sizes to 10, were the estimate the truth. Null if sizes pass 200,000, or the sets are counted."""
    plan: SamplingPlan | None = None
    """For an error of 10% at this p and above, were the estimate the truth. Null if the data support none."""
    notes: list[str]


class Sampled(Answer):
    method: Literal["uniform", "spline"] | Estimator
    samples: int
    """The uniform draws, or the walk's starts and steps, that the figures rest on."""
    recoverable: bool = True
    """False if the data are too few for the whole graph, or contradict the declared sampling."""
    verdict: str = ""
    """The same in words."""
    notes: list[str]


class LabelDistribution(Sampled):
    distribution: list[Share]
    mean: Estimate | None
    """Over the nodes that have a value. Null unless every value is a number."""


class WalkEstimate(LabelDistribution):
    biased_walk: LabelDistribution | None = None
    """Where the figures above come from uniform draws alone: those of the whole walk, for comparison."""


class CrawledDegrees(Answer):
    """The fetched nodes alone, which are no fair sample of the graph."""

    nodes: int
    distribution: list[SizeBin]
    """True degrees: exact, or recovered from thinned lists if the session has a `link_sampling_rate`."""
    mean: SmoothedEstimate | None
    observed: list[SizeBin] | None = None
    """With thinned lists: the degrees as they were reported."""
    recoverable: bool = True
    notes: list[str]


class PopulationDegrees(Sampled):
    distribution: list[SizeBin]
    mean: SmoothedEstimate


class DegreeEstimate(Answer):
    crawled: CrawledDegrees
    population: PopulationDegrees | None
    """The whole graph; null unless the session's design supports it."""
    reason: str | None
    """Why `population` is null, and what would give one."""
    biased_walk: PopulationDegrees | None = None
    """Where a survey's figures come from its uniform draws alone: those of its walk, for comparison."""


class CrawledTargets(Answer):
    nodes: int
    """Those that have a label."""
    targets: int
    share: float | None


class Prevalence(Sampled, Estimate):
    pass


class PrevalenceEstimate(Answer):
    crawled: CrawledTargets
    population: Prevalence | None
    reason: str | None
    biased_walk: Prevalence | None = None


class GraphSizeEstimate(Answer):
    nodes: Estimate | None
    """In the whole graph, from the uniform draws that met a known node. Null, like `targets`, if none did."""
    targets: Estimate | None
    collisions: int
    """How many draws met a known node."""
    reason: str | None
    """Why a figure is null, and what would give one."""
    notes: list[str]


class CrawledLabels(Answer):
    nodes: int
    distribution: list[Share]
    mean: Estimate | None = None


class AttributeEstimate(Answer):
    """Each tag of a list is a value, so shares can add up to more than 1."""

    name: str
    crawled: CrawledLabels
    population: LabelDistribution | None
    reason: str | None
    biased_walk: LabelDistribution | None = None


class RemainingQuery(Model):
    recall: Annotated[float, Field(gt=0, le=1)] = 0.95
    """The share of the targets that is sought."""
    horizon: Annotated[int, Field(ge=1, le=10**6)] = 100
    """The number of queries that `next_hits` looks ahead."""


class RecallTest(Answer):
    """The hypergeometric test of Callaghan and Müller-Hansen (2020). It uses no model."""

    p_value: float
    """Of the hypothesis that less than `recall` of the pool's targets are found."""
    passed: bool
    """Whether that is below 0.05."""


class RemainingEstimate(Answer):
    recall: float
    horizon: int
    found: int
    """The known targets, imported ones included."""
    on_offer: int
    """The nodes on offer, leased ones included."""
    targets_left: Estimate
    """The targets among the nodes on offer."""
    next_hits: Estimate
    """The hits of the next `horizon` queries, whatever the budget."""
    advice: Literal["continue", "stop"]
    """`stop` once `recall` of the targets within reach is likely to be found. It is a model's judgement."""
    test: RecallTest | None
    """Null unless the pool is closed, which it is when `follow` is `none`."""
    notes: list[str]
