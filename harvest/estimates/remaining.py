"""What is left of a session's targets, and whether to stop."""

import math
from collections.abc import Iterator

from estimation.intervals import ERROR_RATE, Interval
from estimation.remaining import Predictors
from estimation.stopping import recall_p_value
from harvest.estimates import wire
from harvest.estimates.search import SearchEvidence

CONFIDENCE = 0.95
"""How sure the model must be to advise a stop. With less, some stops on real reviews came too soon."""
FEW_PICKS = 10
"""Fewer labelled picks than this rule out nothing."""
LAST_PICKS = 50
"""The advice allows for as many more targets as these found, since forecasts lag behind a run of hits."""


def estimate_remaining(evidence: SearchEvidence, query: wire.RemainingQuery) -> wire.RemainingEstimate:
    """The targets on offer, the hits to come, the model's advice and, for a closed pool, the test."""
    left = _targets_left(evidence)
    stops = not (evidence.seeds or evidence.target_pages) and _has_recall(evidence, query.recall)
    return wire.RemainingEstimate(
        **dict(query),
        found=evidence.found,
        on_offer=evidence.search.on_offer,
        targets_left=wire.Estimate(**vars(left)),
        next_hits=wire.Estimate(**vars(_next_hits(evidence, query.horizon, left))),
        advice="stop" if stops else "continue",
        test=_test(evidence, query.recall),
        notes=list(_notes(evidence)),
    )


def left_predictors(evidence: SearchEvidence) -> Predictors:
    """What `targets_left` is worked out from."""
    search = evidence.search
    return search.pool(search.on_offer) if evidence.is_closed else search.frontier()


def next_predictors(evidence: SearchEvidence, picks: int) -> Predictors:
    """What the hits of the next so many picks are worked out from."""
    search = evidence.search
    return search.pool(picks) if evidence.is_closed and _is_modelled(evidence) else search.horizon(picks)


def _targets_left(evidence: SearchEvidence) -> Interval:
    if _is_early(evidence) or not evidence.search.on_offer:
        return _unknown(evidence, evidence.search.on_offer)
    left = left_predictors(evidence).predict().interval()
    return left if _is_modelled(evidence) else Interval(left.estimate, 0, left.high)


def _next_hits(evidence: SearchEvidence, horizon: int, left: Interval) -> Interval:
    on_offer, picks = evidence.search.on_offer, math.ceil(horizon * evidence.fetch_share)
    if not (on_offer or evidence.pages) or (evidence.is_closed and picks >= on_offer):
        return left
    if _is_early(evidence):
        return _unknown(evidence, picks)
    hits = next_predictors(evidence, picks).predict()
    if evidence.is_closed:
        return Interval(*map(min, vars(hits.interval()).values(), vars(left).values()))
    if (reach := _reach(evidence, picks)) == picks:
        return hits.interval()
    # The frontier is running dry, but any fetch may fill it again.
    likely, least = hits._replace(nodes=reach).interval(), hits._replace(nodes=on_offer).interval()
    return Interval.around(likely.estimate, least.low, hits.interval().high)


def _has_recall(evidence: SearchEvidence, recall: float) -> bool:
    search = evidence.search
    missed: float = search.on_offer
    if search.on_offer and not _is_early(evidence) and len(evidence.decisions) >= FEW_PICKS:
        missed = left_predictors(evidence).predict().at_most(CONFIDENCE)
        missed = max(missed, search.hits[-min(LAST_PICKS, search.on_offer) :].sum())
        if not evidence.is_closed:
            # What is on offer leads to more: along a chain of targets, one at a time.
            missed = max(missed, evidence.growth) * _reach(evidence, search.on_offer + len(search.hits))
            missed /= search.on_offer
    elif not evidence.is_closed and (search.on_offer or evidence.pages):
        return False
    return evidence.found >= recall * (evidence.found + missed + evidence.undecided)


def _test(evidence: SearchEvidence, recall: float) -> wire.RecallTest | None:
    if not evidence.is_closed:
        return None
    unread = evidence.search.on_offer + evidence.undecided
    p_value = recall_p_value(evidence.decisions, evidence.found, unread, recall)
    return wire.RecallTest(p_value=p_value, passed=p_value < ERROR_RATE)


def _reach(evidence: SearchEvidence, limit: int) -> int:
    """How many fetches, up to the limit, an open crawl's frontier will last for."""
    if evidence.growth >= 1 or evidence.pages:
        return limit
    return min(limit, round(evidence.search.on_offer / (1 - evidence.growth)))


def _unknown(evidence: SearchEvidence, nodes: int) -> Interval:
    return Interval(round(nodes * (evidence.found + 0.5) / (evidence.labelled + 1), 1), 0, nodes)


def _is_early(evidence: SearchEvidence) -> bool:
    return len(evidence.search.hits) < FEW_PICKS


def _is_modelled(evidence: SearchEvidence) -> bool:
    """Whether it is known how the picks differ from the other nodes."""
    return evidence.is_uniform or evidence.search.forecasts is not None


def _notes(evidence: SearchEvidence) -> Iterator[str]:
    on_offer = evidence.search.on_offer
    if not evidence.is_closed:
        yield "This speaks of the nodes within reach. Parts of the graph not yet seen may hold more targets."
    if on_offer and _is_early(evidence):
        yield f"It is too early to say: fewer than {FEW_PICKS} of the strategy's picks have a label."
    elif on_offer and not _is_modelled(evidence):
        yield "This strategy makes no forecasts, so the rest is taken to be much like its latest picks."
    if evidence.undecided:
        yield f"The advice takes for targets the {evidence.undecided:,} that are unlabelled or parked."
    if evidence.seeds or evidence.target_pages:
        yield "The advice is to continue while seeds, or pages of targets' links, are still to be fetched."
