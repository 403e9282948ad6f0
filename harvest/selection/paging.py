"""When a page of a known node's links is worth more than a new node.

A page finds no target by itself. It raises the chances of the nodes that it lists, some of them above a level
at which they are worth fetching. Its index is the level at which those surpluses just pay for it, which is
the Gittins index of a branching bandit (Weiss, 1988). The page is read if no node's chance is that high.
"""

import numpy as np

from harvest.arrays import Floats, Ints
from harvest.engine import changes
from harvest.features import Feature
from harvest.learners.linear import Logistic
from harvest.selection.evidence import Evidence
from harvest.selection.structure import UNREAD, VALUE
from harvest.wire import link_ids

LEVELS = np.linspace(0, 1, 21)
PRIOR = np.outer([0.1, 0.3, 0.3], (1 - LEVELS) ** 2 / 2)
"""A link's surplus over each level, for any node, for a target, and for a node's purity. It errs high, so
that every kind of page is tried."""
PRIOR_LINKS = 40.0
MEMORY = 0.98
"""Each page counts so many times as much as the next."""
INSIGHT = 1.0
"""A page also teaches the learners, and tells about nodes that later pages will raise further."""
COMPARED = 2048
"""The most pages to compare for a pick, the half of them the latest."""


class PageValues:
    def __init__(self, evidence: Evidence, forecaster: Logistic) -> None:
        self._evidence, self._forecaster = evidence, forecaster
        self._moments, self._gains = np.zeros((len(PRIOR), len(PRIOR))), np.zeros_like(PRIOR)
        self._surplus: Floats = PRIOR.copy()
        self._size = 0.0
        """The links on a full page."""
        self._costs = np.ones(2)
        """The recent mean cost of a node, and of a page."""
        self._counts = np.zeros(2)
        self._before: tuple[Ints, Floats, Floats] | None = None

    def read(self, change: changes.Change) -> None:
        """Learn from a change, before the evidence takes it in."""
        if type(change) is changes.Answered and change.observation.cursor:
            seen, graph = change.observation, self._evidence.graph
            listed = np.unique(graph.add(link_ids(seen.neighbors + (seen.in_neighbors or []))))
            is_known = self._evidence.structure.lengths[listed] > 0
            self._before = (
                listed,
                self._surpluses(listed[is_known]),
                self._traits(np.array([change.vertex]))[0],
            )
        elif type(change) is changes.Reported:
            self._note(change)

    def best(self, taken: set[int], rng: np.random.Generator) -> tuple[int, float]:
        """The best page on offer, with its index."""
        vertices = np.flatnonzero(self._evidence.state.frontier.pages)
        if len(vertices) > COMPARED + len(taken):
            latest = COMPARED // 2 + len(taken)
            vertices = np.append(rng.choice(vertices[:-latest], COMPARED // 2), vertices[-latest:])
        if taken:
            vertices = vertices[~np.isin(vertices, list(taken))]
        indices = self.indices(vertices)
        return int(vertices[indices.argmax()]), float(indices.max())

    def indices(self, vertices: Ints) -> Floats:
        """The chance of a hit that a node must have to be worth as much as each of these pages."""
        state, structure = self._evidence.state, self._evidence.structure
        node_cost, page_cost = self._costs
        unread, size = structure.counts[structure.rows[vertices], UNREAD], self._size or PRIOR_LINKS
        links = np.where(unread > 0, np.minimum(unread, size), size)
        gains = INSIGHT * links[:, None] * np.maximum(self._traits(vertices) @ self._surplus, 1e-4 * PRIOR[0])
        if page_cost < 0.01 * node_cost:
            return np.asarray(1 + gains[:, 0])
        margins = gains - LEVELS * page_cost / max(node_cost, 1e-3)
        # Between the last level at which the page pays and the first at which it does not.
        after = np.maximum((margins <= 0).argmax(axis=1), 1)
        above, below = np.take_along_axis(margins, np.column_stack([after - 1, after]), 1).T
        left = state.settings.budget - state.spent - len(state.leases.live)
        indices: Floats = (after - 1 + above / np.maximum(above - below, 1e-12)) * LEVELS[1]
        return indices * max(0, 1 - page_cost / max(left, 1))

    def _note(self, report: changes.Reported) -> None:
        seen, structure = report.observation, self._evidence.structure
        if report.choice:
            kind = int(report.choice.cursor is not None)
            self._counts[kind] = MEMORY * self._counts[kind] + 1
            self._costs[kind] += ((1 if seen.cost is None else seen.cost) - self._costs[kind]) / self._counts[
                kind
            ]
        if (seen.more or seen.cursor) and structure.rows[report.vertex]:
            record = self._evidence.state.records.get(report.vertex)
            unread = (record.counted or 0) - record.listed if record and record.more else 0
            structure.expect(report.vertex, max(unread, 0))
        if self._before:
            (listed, before, traits), self._before = self._before, None
            if seen.more and seen.outcome != "gone":
                self._size += (len(listed) - self._size) * (0.2 if self._size else 1)
            self._moments = MEMORY * self._moments + len(listed) * np.outer(traits, traits)
            self._gains = MEMORY * self._gains + np.outer(traits, self._surpluses(listed) - before)
            held = PRIOR_LINKS * np.eye(len(PRIOR))
            self._surplus = np.linalg.solve(self._moments + held, self._gains + held @ PRIOR)

    def _traits(self, vertices: Ints) -> Floats:
        structure = self._evidence.structure
        rows = structure.rows[vertices]
        purity = structure.profiles[rows, Feature.MEAN_PURITY]
        return np.column_stack([np.ones(len(rows)), structure.counts[rows, VALUE], purity])

    def _surpluses(self, vertices: Ints) -> Floats:
        """By how much these nodes' chances pass each level, in all."""
        vertices = vertices[self._evidence.state.frontier.open[vertices]].astype(np.int32)
        chances = self._forecaster.forecast(self._evidence.features(vertices))
        surpluses: Floats = np.maximum(chances[:, None] - LEVELS, 0).sum(axis=0)
        return surpluses
