"""A session's degrees: from whole lists, from thinned ones, or from the links to nodes that hide them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from estimation.arrays import Floats, Ints
from estimation.designs import Design, UniformDraws
from estimation.intervals import bin_of, size_bins
from harvest.engine.graph import BOTH, IN, LISTED_OUT, OUT
from harvest.errors import InvalidInput
from harvest.estimates import calls, verdicts, wire
from harvest.estimates.evidence import CrawlEvidence
from harvest.estimates.population import Population, crawled_alone
from harvest.selection.walk import ONE_SIDED_SHARE
from harvest.wire import validated

FEW_LONG_LISTS = 10


def estimate_degrees(evidence: CrawlEvidence, query: wire.DegreeQuery) -> wire.DegreeEstimate:
    """The degrees of the crawled nodes and, if the evidence allows, of the whole graph."""
    population, inward = Population(evidence, query), evidence.directed and query.direction == "in"
    if inward and not evidence.shows_in_links:
        return _hidden(evidence, population, query.graph_nodes)
    if evidence.link_sampling_rate < 1:
        return _thinned(evidence, population, inward)
    return _whole(evidence, population, inward)


def _whole(evidence: CrawlEvidence, population: Population, inward: bool) -> wire.DegreeEstimate:
    records = evidence.crawled
    if inward:
        sizes = np.array([record.in_listed or 0 for record in records], int)
        unknown = np.array([not record.complete for record in records], bool)
    else:
        sizes = np.array([record.degree or record.listed for record in records], int)
        unknown = np.array([record.degree is None for record in records], bool)
    crawled, draws, doubt = _describe(evidence, sizes), None, None
    if unknown.any():
        crawled.recoverable = False
        crawled.notes.append(verdicts.LOWER_BOUNDS)
    if unknown[np.r_[evidence.drawn, evidence.walk[1] if evidence.walk else np.zeros(0, int)]].any():
        # Leaving out the unfinished lists would leave out the long ones. But the draws before the first such
        # list are a sample of their own, if they show that long lists were being read.
        draws = evidence.drawn[: np.append(unknown[evidence.drawn], True).argmax()]
        if len(draws) < len(evidence.drawn) and (sizes[draws] > sizes[unknown].min()).sum() < FEW_LONG_LISTS:
            return wire.DegreeEstimate(crawled=crawled, population=None, reason=verdicts.UNFINISHED_LISTS)
    if not evidence.reason and _fall_short(evidence, np.where(unknown, np.inf, sizes), inward):
        doubt = verdicts.SHORT_LISTS

    def summarise(design: Design, basis: dict[str, Any]) -> wire.PopulationDegrees:
        return wire.PopulationDegrees(**basis, **_distribution(design, sizes))

    figures = population.figures(
        summarise, sizes, of_degrees=True, draws=draws, all_known=not unknown.any(), doubt=doubt
    )
    return wire.DegreeEstimate(crawled=crawled, **figures)


def _fall_short(evidence: CrawlEvidence, sizes: Floats, inward: bool) -> bool:
    """Whether many nodes are known to have more links than they gave as their degree."""
    sources, ends = evidence.links(BOTH)
    witnessed = np.unique(ends[(evidence.places[sources] >= 0) & (evidence.places[ends] >= 0)])
    short = (evidence.count_links(IN if inward else OUT) > sizes).sum()
    return bool(short > ONE_SIDED_SHARE * len(witnessed) + 3)


def _thinned(evidence: CrawlEvidence, population: Population, inward: bool) -> wire.DegreeEstimate:
    rate = evidence.link_sampling_rate
    sizes = np.array([(each.in_listed or 0) if inward else each.listed for each in evidence.crawled], int)
    crawled = _describe(evidence, sizes)
    crawled.observed, crawled.recoverable = crawled.distribution, False
    if objection := _objection_to_rate(evidence):
        crawled.notes.append(objection)
        return wire.DegreeEstimate(crawled=crawled, population=None, reason=objection)
    try:
        if not all(record.complete for record in evidence.crawled):
            raise InvalidInput("some lists have pages left unread")
        true = _recover(sizes, rate)
    except InvalidInput as error:
        crawled.notes.append(f"These are the reported degrees, and lower bounds on the true ones: {error}.")
    else:
        crawled.distribution, crawled.mean = true.distribution, true.mean
        crawled.recoverable = true.recoverable
        crawled.notes += [
            *true.notes,
            "This assumes that no node was picked for how many of its links showed.",
        ]
    if any((record.counted or 0) > record.listed for record in evidence.crawled):
        crawled.notes.append("With a link_sampling_rate only the listed links count, not a report's degree.")
    return _recovered(crawled, evidence, population, lambda: _recover(sizes[evidence.drawn], rate))


def _objection_to_rate(evidence: CrawlEvidence) -> str | None:
    """Reports that give their true degree show the rate directly."""
    counted = [record for record in evidence.crawled if record.counted and record.complete]
    links, rate = sum(record.degree or 0 for record in counted), evidence.link_sampling_rate
    shown = sum(record.listed for record in counted)
    if (
        abs(shown - rate * links)
        > ONE_SIDED_SHARE * rate * links + 5 * np.sqrt(rate * (1 - rate) * links) + 3
    ):
        return verdicts.wrong_rate(shown / links, rate)
    return None


def _hidden(evidence: CrawlEvidence, population: Population, graph_nodes: int | None) -> wire.DegreeEstimate:
    """A uniform sample of nodes holds each link with the same chance, so it thins every node's in-links."""
    crawled = _describe(evidence, evidence.count_links(IN))
    crawled.recoverable = False
    crawled.notes.append("Only the in-links from fetched nodes are known, so these are lower bounds.")
    if graph_nodes is None or (objection := _objection_to_rate(evidence)):
        reason = evidence.reason or (objection if graph_nodes else verdicts.NO_IN_LINKS)
        return wire.DegreeEstimate(crawled=crawled, population=None, reason=reason)
    drawn = evidence.vertices[np.unique(evidence.drawn)]
    sources, ends = evidence.links(LISTED_OUT)
    linked = np.unique(ends[np.isin(sources, drawn)], return_counts=True)[1]
    if graph_nodes < len(linked):
        raise InvalidInput("graph_nodes: the session has already seen more nodes than that")
    rate = evidence.link_sampling_rate * len(drawn) / graph_nodes
    answer = _recovered(
        crawled, evidence, population, lambda: _recover(linked, rate, graph_nodes - len(linked))
    )
    if answer.population:
        # Every link has two ends, so this is the mean out-degree, for which the draws are independent.
        listed = np.array([record.listed for record in evidence.crawled]) / evidence.link_sampling_rate
        design = UniformDraws(np.bincount(evidence.drawn, minlength=len(listed)))
        answer.population.mean = wire.SmoothedEstimate(**vars(design.mean(listed)))
        answer.population.notes.append(
            "One node's links are sampled together, so the shares' intervals may be too narrow."
        )
    return answer


def _recovered(
    crawled: wire.CrawledDegrees,
    evidence: CrawlEvidence,
    population: Population,
    recover: Callable[[], wire.SetSizeEstimate],
) -> wire.DegreeEstimate:
    whole = all(evidence.crawled[place].complete for place in evidence.drawn.tolist())
    if reason := evidence.reason or (None if whole else verdicts.UNFINISHED_LISTS):
        return wire.DegreeEstimate(crawled=crawled, population=None, reason=reason)
    try:
        true = recover()
    except InvalidInput as error:
        reason = f"The uniform sample's links give no estimate ({error}). More random_nodes may."
        return wire.DegreeEstimate(crawled=crawled, population=None, reason=reason)
    doubt = verdicts.NOT_THINNED if true.contradicted else None
    basis = population.basis("spline", len(evidence.drawn), len(np.unique(evidence.drawn)), doubt)
    if basis["recoverable"]:
        basis.update(recoverable=true.recoverable, verdict=true.verdict, notes=true.notes + basis["notes"])
    figures = wire.PopulationDegrees(**basis, distribution=true.distribution, mean=true.mean)
    return wire.DegreeEstimate(crawled=crawled, population=figures, reason=None)


def _recover(sizes: Ints, rate: float, unseen: int = 0) -> wire.SetSizeEstimate:
    """The true degrees of a known number of nodes, `unseen` of which come on top of `sizes` with no link."""
    counts = dict(zip(*(each.tolist() for each in np.unique(sizes, return_counts=True)), strict=True))
    counts[0] = counts.get(0, 0) + unseen
    total = len(sizes) + unseen
    return calls.set_sizes(validated(wire.SetSizeRequest, p=rate, counts=counts, total_sets=total))


def _describe(evidence: CrawlEvidence, sizes: Ints) -> wire.CrawledDegrees:
    if not len(sizes):
        return wire.CrawledDegrees(nodes=0, distribution=[], mean=None, notes=[])
    return wire.CrawledDegrees(nodes=len(sizes), notes=[], **_distribution(crawled_alone(evidence), sizes))


def _distribution(design: Design, sizes: Ints) -> dict[str, Any]:
    edges = size_bins(min(int(sizes.min()), 1), int(sizes.max()))
    shares = design.shares(bin_of(sizes, edges), len(edges) - 1)
    bins = [
        wire.SizeBin(
            size_from=first, size_to=after - 1, probability=each.estimate, low=each.low, high=each.high
        )
        for first, after, each in zip(edges, edges[1:], shares, strict=False)
    ]
    return {"distribution": bins, "mean": wire.SmoothedEstimate(**vars(design.mean(sizes)))}
