"""What a session's estimates rest on: a snapshot, so that they can be computed while the crawl goes on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from estimation import Walk
from estimation.arrays import Ints
from harvest.engine.graph import SHIFT
from harvest.engine.records import Record
from harvest.engine.state import State
from harvest.estimates import verdicts
from harvest.selection.walk import Arrival, FrontierWalk


@dataclass(frozen=True)
class CrawlEvidence:
    """Nodes are the graph's vertices, and `places` leads from those to `crawled`."""

    directed: bool
    link_sampling_rate: float
    crawled: list[Record]
    """The nodes that were fetched or imported, and are not gone."""
    vertices: Ints
    """Their vertices."""
    lost: Ints
    """The nodes that are gone, or that are excluded or parked and not fetched."""
    draws: Ints
    """Every uniform draw, in the order of use."""
    used: int
    """How many of the first draws are dealt with. They are the uniform sample."""
    is_sorted: bool
    """Whether the draws are used in an order that their ids decide."""
    arcs: Ints
    arc_starts: Ints
    """The graph, as `Graph.all_arcs` gives it. It has no arcs unless an estimate can use them."""
    is_survey: bool
    visits: list[Arrival]
    visited: Ints
    jump_weight: float
    is_one_sided: bool

    @cached_property
    def places(self) -> Ints:
        """Each vertex's place in `crawled`, or -1."""
        places = np.full(len(self.arc_starts) - 1, -1)
        places[self.vertices] = np.arange(len(self.vertices))
        return places

    @cached_property
    def drawn(self) -> Ints:
        """The place in `crawled` of each node of the uniform sample, repeats included."""
        places = self.places[self.draws[: self.used]]
        return places[places >= 0]

    @cached_property
    def shows_in_links(self) -> bool:
        return any(record.in_listed is not None for record in self.crawled)

    @cached_property
    def walk(self) -> tuple[Walk, Ints] | None:
        """A survey's visits, with the place in `crawled` of each."""
        places = self.places[self.visited]
        if not (places >= 0).any():
            return None
        _, degrees, walkers, is_start, _ = zip(*self.visits, strict=True)
        return Walk.of(degrees, is_start, self.jump_weight, walkers)[places >= 0], places[places >= 0]

    @property
    def walk_bias(self) -> str | None:
        """Why a survey's steps are no fair sample."""
        if not self.is_survey:
            return None
        if self.directed and not self.shows_in_links:
            return verdicts.HIDDEN_IN_LINKS
        if self.link_sampling_rate < 1:
            return verdicts.THINNED
        return verdicts.ONE_SIDED if self.is_one_sided else None

    @property
    def reason(self) -> str | None:
        """Why the uniform sample is empty."""
        if not len(self.draws):
            return verdicts.NO_DRAWS if self.is_survey else verdicts.TARGETED
        if not len(self.drawn):
            return verdicts.ALL_LOST if self.used == len(self.draws) else verdicts.PENDING
        return None

    def links(self, flags: int) -> tuple[Ints, Ints]:
        """Both ends of the arcs that have any of these flags."""
        kept = self.arcs & flags > 0
        sources = np.repeat(np.arange(len(self.places), dtype=np.int32), np.diff(self.arc_starts))
        return sources[kept], self.arcs[kept] >> SHIFT

    def count_links(self, flags: int) -> Ints:
        """For each crawled node, its arcs that have any of these flags."""
        return np.bincount(self.links(flags)[0], minlength=len(self.places))[self.vertices]


def gather(state: State, walk: FrontierWalk | None, in_links: bool = False) -> CrawlEvidence:
    """`walk` is a survey's. `in_links` takes the graph along even if there is no uniform sample."""
    graph, sample = state.graph, state.sample
    alive = {vertex: record for vertex, record in state.records.items() if not record.gone}
    barred = {*map(graph.ids.find, [*state.excluded, *state.leases.parked]), *state.records}
    vertices, lost = np.fromiter(alive, np.int64), np.fromiter(barred - alive.keys(), np.int64)
    draws, visits = graph.ids.add(sample), walk.visits.copy() if walk else []
    # Draws further on that happen to be fetched are no fair sample: the harvest or the quicker workers chose.
    settled = np.append(np.isin(draws, np.r_[vertices, lost]), False)
    no_arcs = np.zeros(0, np.int32), np.zeros(len(graph) + 1, np.int32)
    arcs, arc_starts = graph.all_arcs() if sample or in_links else no_arcs
    return CrawlEvidence(
        directed=state.settings.directed,
        link_sampling_rate=state.settings.link_sampling_rate or 1,
        crawled=list(alive.values()),
        vertices=vertices,
        lost=lost,
        draws=draws,
        used=walk.drawn if walk else int(settled.argmin()),
        is_sorted=not sample.is_shuffled and _is_sorted(sample),
        arcs=arcs,
        arc_starts=arc_starts,
        is_survey=walk is not None,
        visits=visits,
        visited=graph.ids.add([visit.node for visit in visits]),
        jump_weight=walk.jump_weight if walk else 0,
        is_one_sided=bool(walk and walk.is_biased),
    )


def _is_sorted(ids: list[str]) -> bool:
    """As text or as numbers, either way round, and too many for that to be chance."""
    orders = sorted(ids), sorted(ids, key=lambda each: (len(each), each))
    return len(set(ids)) > 10 and any(ids in (order, order[::-1]) for order in orders)
