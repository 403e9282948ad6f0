"""Looking more widely, once the hits have dried up.

The learners then have nothing to go by, and stay in one barren part of the graph. So some picks go elsewhere:
before any hit, near the seeds, where a site has its tables of contents; and otherwise as far away as can be.
"""

import numpy as np

from harvest.engine.lists import LENGTH
from harvest.engine.state import State
from harvest.selection.relevance import Relevance

PATIENCE, GAPS = 20, 3
"""The hits have dried up after so many misses in a row, or so many times their usual gap if that is more."""
MOST = 0.6
"""The share of picks that explore grows to this, as the misses double."""
NEAR_PICKS = 30
"""Without a hit, so many picks stay near the seeds, and half of the later ones."""
PARENTS = 256
"""The farthest node is sought among the links of so many of the latest fetches."""


class Exploration:
    def __init__(self, state: State, relevance: Relevance) -> None:
        self._state, self._relevance = state, relevance
        self._hits = self._labels = 0
        self._misses = self._marked_misses = 0
        """Since the last hit: in all, and of the links that were marked as promising."""

    def count(self, hit: bool, was_marked: bool) -> None:
        self._hits, self._labels = self._hits + hit, self._labels + 1
        self._misses = 0 if hit else self._misses + 1
        self._marked_misses = 0 if hit else self._marked_misses + was_marked

    def share(self, best_is_marked: bool) -> float:
        """The share of picks that explore. The learners need a hit, a topic or a mark to lead them."""
        state = self._state
        if state.settings.follow != "all" or state.candidates:
            return 0  # Only links that are followed lead elsewhere, and a pool has no far parts.
        if not (self._hits or self._relevance.has_topic or best_is_marked):
            return float(self._misses > 0)
        patience = max(PATIENCE, GAPS * (self._labels - self._misses) / max(1, self._hits))
        misses = self._marked_misses if best_is_marked else self._misses
        return MOST * min(1, max(0, misses / patience - 1))

    def vertex(self, taken: set[int], rng: np.random.Generator) -> int | None:
        """An open vertex to explore."""
        graph, records, is_open = self._state.graph, self._state.records, self._state.frontier.open
        if not self._hits and (self._misses < NEAR_PICKS or rng.random() < 0.5):
            return next((each for each in map(int, np.flatnonzero(is_open)) if each not in taken), None)
        latest = [vertex for vertex in records.order[-PARENTS:] if vertex in records]
        for parent in sorted(latest, key=lambda vertex: -records[vertex].depth):
            links = graph.neighbors(parent)
            # A node that others link to as well leads back to where the crawl has been.
            links = links[is_open[links] & (graph.arcs.spans[links, LENGTH] == 1)]
            if len(links := links[~np.isin(links, list(taken))]):
                return int(rng.choice(links))
        return None
