"""What a session shows of its graph: of the crawled nodes always, and of all nodes if its design allows."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np

from estimation import Walk
from estimation.designs import Jackknife, Uniform
from estimation.intervals import Interval, bin_of, size_bins
from harvest.engine.records import Record
from harvest.errors import InvalidInput
from harvest.estimates import calls, wire
from harvest.estimates.evidence import Evidence
from harvest.estimates.labels import Design, Labels, Value, label_distribution
from harvest.wire import validated

if TYPE_CHECKING:
    from harvest.session import Session

FEW_SAMPLES = 100
MAX_VALUES = 100

Figures = TypeVar("Figures", bound=wire.Sampled)
Basis = Literal["uniform"] | wire.Estimator

NO_IN_LINKS = (
    "The source does not show in-links. Report in_neighbors, or give graph_nodes (the number of nodes in the "
    "whole graph) to estimate in-degrees from the links of the uniform sample."
)


def degree(
    session: "Session | Evidence",
    direction: wire.Direction = "out",
    estimator: wire.Estimator = "pooled",
    graph_nodes: int | None = None,
) -> wire.DegreeEstimate:
    """The distribution of degrees. `direction` matters in a directed session only."""
    validated(wire.DegreeQuery, direction=direction, estimator=estimator, graph_nodes=graph_nodes)
    evidence = session if isinstance(session, Evidence) else session.core.evidence(in_links=direction == "in")
    inward, rate = evidence.directed and direction == "in", evidence.link_sampling_rate
    if inward and not evidence.shows_in_links:
        return _hidden_in_degree(evidence, graph_nodes)

    def size(record: Record) -> int:
        return (record.in_listed or 0) if inward else record.listed if rate < 1 else record.degree or 0

    crawled = _describe(list(map(size, evidence.crawled)))
    if rate == 1:
        return wire.DegreeEstimate(crawled=crawled, **_population(evidence, estimator, size, _degrees))

    crawled.observed = crawled.distribution
    try:
        true = _recover(list(map(size, evidence.crawled)), rate)
        crawled.distribution, crawled.mean, crawled.recoverable = (
            true.distribution,
            true.mean,
            true.recoverable,
        )
        crawled.notes += [
            *true.notes,
            "This assumes that no node was picked for how many of its links showed.",
        ]
    except InvalidInput as error:
        crawled.recoverable = False
        crawled.notes.append(f"These are the reported degrees, and lower bounds on the true ones: {error}.")
    if any((record.degree or 0) > record.listed for record in evidence.crawled):
        crawled.notes.append("With a link_sampling_rate only the listed links count, not a report's degree.")
    return _thinned_population(crawled, evidence, lambda: _recover(list(map(size, evidence.draws)), rate))


def prevalence(
    session: "Session | Evidence", estimator: wire.Estimator = "pooled"
) -> wire.PrevalenceEstimate:
    """The share of nodes that are targets."""
    validated(wire.PrevalenceQuery, estimator=estimator)
    evidence = session if isinstance(session, Evidence) else session.core.evidence()

    def share(design: Design, labels: Labels, method: Basis) -> wire.Prevalence:
        found = design.shares(np.array(labels.values, int)[labels.codes], 2)[1]
        return wire.Prevalence(**vars(found), method=method, samples=len(labels.codes), notes=[])

    nodes, targets = len(evidence.crawled), sum(bool(record.target) for record in evidence.crawled)
    return wire.PrevalenceEstimate(
        crawled=wire.CrawledTargets(nodes=nodes, targets=targets, share=targets / nodes if nodes else None),
        **_population(evidence, estimator, lambda record: record.target, share),
    )


def attribute(
    session: "Session | Evidence", name: str, estimator: wire.Estimator = "pooled"
) -> wire.AttributeEstimate:
    """The share of nodes with each of an attribute's 100 most common values."""
    validated(wire.AttributeQuery, name=name, estimator=estimator)
    evidence = session if isinstance(session, Evidence) else session.core.evidence()
    if evidence.crawled and not any(name in (record.attributes or ()) for record in evidence.crawled):
        raise InvalidInput("name: no fetched node has this attribute; names are case-sensitive")

    def value(record: Record) -> Value | list[str]:
        return (record.attributes or {}).get(name)

    def common(design: Design, labels: Labels, method: Basis) -> wire.LabelDistribution:
        return label_distribution(design, labels, method, MAX_VALUES)

    labels = Labels.of(list(map(value, evidence.crawled)))
    shares = np.bincount(labels.codes) / max(len(evidence.crawled), 1)
    rows = [
        wire.Share(label=labels.values[code], probability=shares[code], low=shares[code], high=shares[code])
        for code in np.argsort(-shares, kind="stable")[:MAX_VALUES]
    ]
    return wire.AttributeEstimate(
        name=name,
        crawled=wire.CrawledLabels(nodes=len(evidence.crawled), distribution=rows),
        **_population(evidence, estimator, value, common),
    )


def _population(
    evidence: Evidence,
    estimator: wire.Estimator,
    label: Callable[[Record], Value | list[str]],
    summarise: Callable[[Design, Labels, Basis], Figures],
) -> dict[str, Any]:
    """An answer's `population`, `reason` and `biased_walk`, by the best design that is free of bias."""
    if evidence.reason:
        return {"population": None, "reason": evidence.reason}
    walked = None
    if evidence.visits:
        _, degrees, walkers, is_start = zip(*evidence.visits, strict=True)
        walk = Walk.of(degrees, is_start, evidence.jump_weight, walkers)
        labels = Labels.of(list(map(label, evidence.visited)))
        walked = summarise(Jackknife(walk, estimator, labels.classes), labels, estimator)
        if not evidence.walk_bias:
            return {"population": _annotated(walked, evidence), "reason": None}
    drawn = summarise(Uniform(len(evidence.draws)), Labels.of(list(map(label, evidence.draws))), "uniform")
    return {"population": _annotated(drawn, evidence), "reason": None, "biased_walk": walked}


def _annotated(figures: Figures, evidence: Evidence) -> Figures:
    figures.notes += evidence.notes
    if evidence.walk_bias:
        figures.notes.append(evidence.walk_bias)
    if figures.samples < FEW_SAMPLES:
        figures.notes.append("So small a sample may have missed the large values that decide a mean.")
    return figures


def _bins(sizes: Sequence[int], shares: Callable[[Any, int], list[Interval]]) -> list[wire.SizeBin]:
    edges = size_bins(min(*sizes, 1), max(sizes))
    return [
        wire.SizeBin(
            size_from=first, size_to=after - 1, probability=each.estimate, low=each.low, high=each.high
        )
        for first, after, each in zip(
            edges, edges[1:], shares(bin_of(sizes, edges), len(edges) - 1), strict=False
        )
    ]


def _degrees(design: Design, labels: Labels, method: Basis) -> wire.PopulationDegrees:
    sizes = np.array(labels.values)[labels.codes].tolist()
    return wire.PopulationDegrees(
        method=method,
        samples=len(sizes),
        notes=[],
        distribution=_bins(sizes, design.shares),
        mean=wire.Mean(**vars(design.mean(sizes))),
    )


def _describe(sizes: list[int]) -> wire.CrawledDegrees:
    """These are all the nodes in question, so the intervals have no width."""
    if not sizes:
        return wire.CrawledDegrees(nodes=0, distribution=[], mean=None, notes=[])
    mean = sum(sizes) / len(sizes)
    return wire.CrawledDegrees(
        nodes=len(sizes),
        distribution=_bins(
            sizes,
            lambda bins, count: [
                Interval(*[each] * 3) for each in np.bincount(bins, None, count) / len(sizes)
            ],
        ),
        mean=wire.Mean(estimate=mean, low=mean, high=mean),
        notes=[],
    )


def _recover(sizes: Sequence[int], rate: float, unseen: int = 0) -> wire.SetSizeEstimate:
    """The true degrees of a known number of nodes, `unseen` of which come on top of `sizes` with no link."""
    counts = dict(zip(*(each.tolist() for each in np.unique(sizes, return_counts=True)), strict=True))
    counts[0] = counts.get(0, 0) + unseen
    total = len(sizes) + unseen
    return calls.set_sizes(validated(wire.SetSizeRequest, p=rate, counts=counts, total_sets=total))


def _thinned_population(
    crawled: wire.CrawledDegrees, evidence: Evidence, recover: Callable[[], wire.SetSizeEstimate]
) -> wire.DegreeEstimate:
    if evidence.reason:
        return wire.DegreeEstimate(crawled=crawled, population=None, reason=evidence.reason)
    try:
        true = recover()
    except InvalidInput as error:
        reason = f"The uniform sample's links give no estimate ({error}). More random_nodes may."
        return wire.DegreeEstimate(crawled=crawled, population=None, reason=reason)
    population = wire.PopulationDegrees(
        method="spline",
        samples=len(evidence.draws),
        notes=true.notes,
        distribution=true.distribution,
        mean=true.mean,
        recoverable=true.recoverable,
    )
    return wire.DegreeEstimate(crawled=crawled, population=_annotated(population, evidence), reason=None)


def _hidden_in_degree(evidence: Evidence, graph_nodes: int | None) -> wire.DegreeEstimate:
    """A uniform sample of nodes holds each link with the same chance, so it thins every node's in-links."""
    assert evidence.seen_in_links is not None and evidence.drawn_in_links is not None
    crawled = _describe(evidence.seen_in_links)
    crawled.recoverable = False
    crawled.notes.append("Only the in-links from fetched nodes are known, so these are lower bounds.")
    if graph_nodes is None:
        return wire.DegreeEstimate(crawled=crawled, population=None, reason=evidence.reason or NO_IN_LINKS)
    linked, drawn = evidence.drawn_in_links.tolist(), len({record.node for record in evidence.draws})
    if graph_nodes < max(len(linked), len(evidence.crawled)):
        raise InvalidInput("graph_nodes: the session has already seen more nodes than that")
    rate = evidence.link_sampling_rate * drawn / graph_nodes
    answer = _thinned_population(crawled, evidence, lambda: _recover(linked, rate, graph_nodes - len(linked)))
    if answer.population:
        # Every link has two ends, so this is the mean out-degree, for which the draws are independent.
        listed = np.array([record.listed for record in evidence.draws]) / evidence.link_sampling_rate
        answer.population.mean = wire.Mean(**vars(Uniform(len(listed)).mean(listed)))
        answer.population.notes.append(
            "One node's links are sampled together, so the shares' intervals may be too narrow."
        )
    return answer
