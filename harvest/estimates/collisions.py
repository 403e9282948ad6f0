"""The size of a session's graph, from how often its uniform draws met a node that was already known."""

from dataclasses import astuple, dataclass
from typing import Self

import numpy as np

from estimation import Interval, population_size
from estimation.arrays import Ints
from estimation.designs import UniformDraws
from estimation.intervals import shares
from harvest.engine.graph import LISTED_IN, LISTED_OUT
from harvest.estimates.evidence import CrawlEvidence

FAR_APART = 2
"""Some links lead out of any graph, so links and repeats contradict each other only beyond this factor."""
SLACK = 1.25
"""The factor by which a caller's figure for the size may lie outside the interval."""


@dataclass(frozen=True)
class GraphSize:
    nodes: Interval | None
    collisions: int
    too_many_repeats: bool = False
    """Whether the draws repeat as if the graph were far smaller than its links show."""

    @classmethod
    def of(cls, evidence: CrawlEvidence) -> Self:
        """A draw collides if it was drawn before, or was listed by a node that had been sampled by then."""
        # A draw that is not fetched counts as well, unless only a fetch can tell which node an id names.
        renamed = any(evidence.crawled[place].aliases for place in evidence.drawn.tolist())
        draws = evidence.draws[: evidence.used if renamed else None]
        turns, never = np.arange(len(draws)), len(draws) + 1
        # For each vertex, the first draw that would find it drawn, listed, or either.
        drawn = _earliest(len(evidence.places), draws, turns + 1, never)
        listed = _first_listed(evidence, never)
        known = np.minimum(drawn, listed)

        def count(times: Ints) -> Ints:
            return np.bincount(times, minlength=never + 1).cumsum()[: len(draws)]

        earlier, met = count(drawn), count(known)
        repeated, collided = drawn[draws] <= turns, known[draws] <= turns
        seen, new = int((known < never).sum()), ~repeated
        by_repeats = population_size(earlier, repeated)
        by_links = population_size((met - earlier)[new], collided[new], earlier[new], seen)
        least, collisions = by_links.low if by_links else seen, int(collided.sum())
        if by_repeats and by_repeats.high * FAR_APART < least:
            return cls(None, collisions, too_many_repeats=True)

        lost = evidence.lost[known[evidence.lost] < never]
        if by_links and len(lost) and len(evidence.drawn) == evidence.used:
            followed = int(((listed < never) & (drawn > evidence.used))[evidence.vertices].sum())
            return cls(_without_dead_links(by_links, len(lost), followed, len(evidence.crawled)), collisions)
        if not by_repeats or (by_links and by_repeats.low > by_links.high):
            ids = by_links  # The caller has drawn without replacement, so only the links can tell.
        elif by_links and by_repeats.high < by_links.low:
            ids = Interval(by_repeats.estimate, by_repeats.low, by_links.high)  # Some links lead outside.
        else:
            ids = population_size(met, collided, at_least=seen)
        return cls(ids and _without_lost(ids, len(lost), evidence), collisions)

    def allows(self, nodes: int) -> bool:
        """Whether the graph can have so many nodes."""
        return not self.nodes or self.nodes.low / SLACK <= nodes <= self.nodes.high * SLACK


def _earliest(count: int, vertices: Ints, times: Ints, never: int) -> Ints:
    earliest = np.full(count, never)
    np.minimum.at(earliest, vertices, times)
    return earliest


def _first_listed(evidence: CrawlEvidence, never: int) -> Ints:
    """Only the lists of the sample count. What a harvest fetched besides may follow from later draws."""
    count, used = len(evidence.places), evidence.used
    times = np.r_[np.arange(used) + 1, np.array([visit.drawn for visit in evidence.visits], int)]
    sampled = _earliest(count, np.r_[evidence.draws[:used], evidence.visited], times, never)
    sources, ends = evidence.links(LISTED_OUT | LISTED_IN)
    return _earliest(count, ends, sampled[sources], never)


def _without_lost(ids: Interval, lost: int, evidence: CrawlEvidence) -> Interval:
    """Of the ids that can be drawn, those that are nodes. `lost` of them are known not to be."""
    fetched, nodes = len(evidence.crawled), ids
    if lost:
        vertices, times = np.unique(evidence.draws[: evidence.used], return_counts=True)
        nodes = ids.times(UniformDraws(times, ids.high).shares(1 * (evidence.places[vertices] >= 0), 2)[1])
    return nodes.within(fetched, max(ids.high - lost, fetched)).whole()


def _without_dead_links(ids: Interval, lost: int, followed: int, fetched: int) -> Interval:
    """Links lead to lost ids, though no draw does. Those that were `followed` show how often."""
    rest = Interval(*np.maximum(np.subtract(astuple(ids), fetched + lost), 0))
    alive = shares([followed], followed + lost)[0] if followed else Interval(1, 0, 1)
    return Interval(*np.add(astuple(rest.times(alive)), fetched)).whole()
