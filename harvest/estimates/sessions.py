"""What a session shows of its graph: of the crawled nodes always, and of all nodes if its design allows.

Each function takes a session or its evidence, and as `options` the other fields of its query in `wire`.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from estimation import Interval
from estimation.designs import Design
from harvest.errors import InvalidInput
from harvest.estimates import verdicts, wire
from harvest.estimates.degrees import estimate_degrees
from harvest.estimates.evidence import CrawlEvidence
from harvest.estimates.labels import CodedLabels
from harvest.estimates.population import Population, crawled_alone
from harvest.wire import validated

if TYPE_CHECKING:
    from harvest.session import Session

MAX_VALUES = 100
_OTHER, _TARGET, _UNLABELLED = range(3)


def degree(
    session: "Session | CrawlEvidence",
    direction: wire.Direction = "out",
    estimator: wire.Estimator | None = None,
    graph_nodes: int | None = None,
    **options: Any,
) -> wire.DegreeEstimate:
    """The distribution of degrees. `direction` matters in a directed session only."""
    query = validated(
        wire.DegreeQuery, direction=direction, estimator=estimator, graph_nodes=graph_nodes, **options
    )
    return estimate_degrees(_evidence(session, in_links=direction == "in"), query)


def prevalence(
    session: "Session | CrawlEvidence", estimator: wire.Estimator | None = None, **options: Any
) -> wire.PrevalenceEstimate:
    """The share of nodes that are targets."""
    query, evidence = validated(wire.PrevalenceQuery, estimator=estimator, **options), _evidence(session)
    return _prevalence(evidence, Population(evidence, query))


def attribute(
    session: "Session | CrawlEvidence", name: str, estimator: wire.Estimator | None = None, **options: Any
) -> wire.AttributeEstimate:
    """The share of nodes with each of an attribute's 100 most common values, and the mean of numbers."""
    query = validated(wire.AttributeQuery, name=name, estimator=estimator, **options)
    evidence = _evidence(session)
    if evidence.crawled and not any(name in (record.attributes or ()) for record in evidence.crawled):
        raise InvalidInput("name: no fetched node has this attribute; names are case-sensitive")
    labels = CodedLabels.of([(record.attributes or {}).get(name) for record in evidence.crawled])

    def summarise(design: Design, basis: dict[str, Any]) -> wire.LabelDistribution:
        if labels.is_partly_numeric:
            basis["notes"].append("There is no mean, as some values are not numbers. Report null for none.")
        return wire.LabelDistribution(
            **basis, distribution=labels.shares(design, MAX_VALUES), mean=labels.mean(design)
        )

    exact = crawled_alone(evidence)
    crawled = wire.CrawledLabels(
        nodes=len(evidence.crawled),
        distribution=labels.shares(exact, MAX_VALUES) if evidence.crawled else [],
        mean=labels.mean(exact),
    )
    figures = Population(evidence, query).figures(summarise, labels.classes)
    return wire.AttributeEstimate(name=name, crawled=crawled, **figures)


def size(session: "Session | CrawlEvidence") -> wire.GraphSizeEstimate:
    """The number of nodes in the whole graph, and of targets."""
    evidence = _evidence(session)
    population = Population(evidence, wire.PrevalenceQuery())
    nodes, collisions = population.size.nodes, population.size.collisions
    if population.flaw or not nodes:
        reason = evidence.reason or population.flaw or verdicts.NO_COLLISIONS
        return wire.GraphSizeEstimate(
            nodes=None, targets=None, collisions=collisions, reason=reason, notes=[]
        )
    answer, targets = _prevalence(evidence, population), None
    if share := answer.population:
        others = answer.crawled.nodes - answer.crawled.targets
        found = nodes.times(Interval(share.estimate, share.low, share.high))
        targets = wire.Estimate(**vars(found.within(answer.crawled.targets, nodes.high - others).whole()))
    return wire.GraphSizeEstimate(
        nodes=wire.Estimate(**vars(nodes)),
        targets=targets,
        collisions=collisions,
        reason=answer.reason,
        notes=share.notes if share else [],
    )


def _evidence(session: "Session | CrawlEvidence", in_links: bool = False) -> CrawlEvidence:
    return session if isinstance(session, CrawlEvidence) else session.core.evidence(in_links)


def _prevalence(evidence: CrawlEvidence, population: Population) -> wire.PrevalenceEstimate:
    labels = np.array([_UNLABELLED if each.target is None else each.target for each in evidence.crawled], int)
    others, targets, _ = np.bincount(labels, minlength=3).tolist()
    nodes = others + targets
    crawled = wire.CrawledTargets(nodes=nodes, targets=targets, share=targets / nodes if nodes else None)
    if not evidence.reason and (labels[evidence.drawn] == _UNLABELLED).all():
        return wire.PrevalenceEstimate(crawled=crawled, population=None, reason=verdicts.NO_LABELS)

    def summarise(design: Design, basis: dict[str, Any]) -> wire.Prevalence:
        found = design.shares(labels, 3)
        share, waiting = found[_TARGET], found[_UNLABELLED].estimate
        if waiting:
            # People label the promising nodes first, so those that wait may all go either way.
            estimate = share.estimate / ((share.estimate + found[_OTHER].estimate) or 1)
            share = Interval.around(estimate, share.low, 1 - found[_OTHER].low)
            basis["notes"].append("Some sampled nodes have no label yet. The interval allows for either one.")
        return wire.Prevalence(**basis, **vars(share))

    return wire.PrevalenceEstimate(crawled=crawled, **population.figures(summarise, labels))
