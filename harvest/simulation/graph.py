"""A whole labelled graph, which shows a crawler one fetch at a time."""

from collections.abc import Sequence
from functools import cached_property
from hashlib import blake2b

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from harvest.errors import InvalidInput
from harvest.simulation import leaks
from harvest.wire import Attributes, Candidate, Link, Neighbor, Observation


class LabelledGraph:
    """Labelled nodes, and `links` as pairs of places in `ids`. Loops and repeated links are dropped."""

    def __init__(
        self,
        ids: Sequence[str],
        links: ArrayLike,
        targets: ArrayLike,
        *,
        attributes: Sequence[Attributes | None] | None = None,
        texts: Sequence[str | None] | None = None,
        directed: bool = False,
        unlisted: int = 0,
    ) -> None:
        self.ids = list(ids)
        self.index = {node: place for place, node in enumerate(self.ids)}
        self.targets = np.asarray(targets, bool)
        self.attributes = attributes or [None] * len(ids)
        self.texts = texts or [None] * len(ids)
        self.directed = directed
        self.unlisted = unlisted
        """How many nodes had no label, and were taken for non-targets."""
        pairs = np.asarray(links, np.int32).reshape(-1, 2)
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        if not directed:
            pairs = np.vstack([pairs, pairs[:, ::-1]])
        # Files are often sorted by class, so neighbours in file order would tell a crawler their labels.
        # Ordering them by a hash of the id also makes a run independent of the order of the rows.
        self._shuffled = np.argsort([blake2b(node.encode(), digest_size=8).digest() for node in self.ids])
        places = pairs[:, 0], np.argsort(self._shuffled)[pairs[:, 1]]
        adjacency = csr_array((np.ones(len(pairs), bool), places), shape=(len(ids), len(ids)))
        self._offsets, self._neighbors = adjacency.indptr, self._shuffled.astype(np.int32)[adjacency.indices]

    @property
    def link_count(self) -> int:
        return len(self._neighbors) // (1 if self.directed else 2)

    def draw_starts(self, count: int, random_seed: int = 0) -> list[str]:
        """Random targets in the component that has the most, distinct as far as they go."""
        linked = self._shuffled[(self.targets & (np.diff(self._offsets) > 0))[self._shuffled]]
        if not len(linked):
            raise InvalidInput("no target has a link to follow, so none can be a start")
        adjacency = csr_array(
            (np.ones(len(self._neighbors)), self._neighbors, self._offsets), (len(self.ids),) * 2, copy=True
        )
        components = connected_components(adjacency, directed=False)[1][linked]
        places = linked[components == np.bincount(components).argmax()]
        return [
            self.ids[place]
            for place in np.resize(np.random.default_rng(random_seed).permutation(places), count)
        ]

    def fetch(self, node: str, hints: bool = False) -> Observation:
        """A node's label, attributes, text and links; with `hints`, each neighbour's attributes and text."""
        place = self.index.get(node)
        if place is None:
            return Observation(node=node, outcome="gone")
        shown: Sequence[Link] = self.hints if hints else self.ids
        neighbors = self._neighbors[self._offsets[place] : self._offsets[place + 1]].tolist()
        # Not validated again: with hints, that would cost more than the query that is being timed.
        return Observation.model_construct(
            node=node,
            target=bool(self.targets[place]),
            attributes=self.attributes[place],
            text=self.texts[place],
            neighbors=[shown[neighbor] for neighbor in neighbors],
        )

    def fetch_paged(self, node: str, cursor: str | None, size: int, hints: bool = False) -> Observation:
        """As a source that charges by the page: the node with its degree, then `size` links a call."""
        whole, start = self.fetch(node, hints), int(cursor or 0)
        if whole.outcome == "gone":
            return whole
        stop, degree = start + size if cursor else 0, len(whole.neighbors)
        more = str(stop) if stop < degree else None
        if cursor:
            return Observation.model_construct(
                node=node, cursor=cursor, neighbors=whole.neighbors[start:stop], more=more
            )
        return whole.model_copy(update={"neighbors": [], "degree": degree, "more": more})

    def candidates(self, hints: bool = False) -> list[Candidate]:
        """Every node, as in a search result. With `hints` it brings its attributes and text."""
        shown = self.hints if hints else self.ids
        return [
            Candidate(node=link)
            if isinstance(link := shown[place], str)
            else Candidate.model_construct(**link)
            for place in self._shuffled.tolist()
        ]

    @cached_property
    def hints(self) -> list[Link]:
        """Each node as its neighbours show it. Refused if that would give its label away."""
        if not any(self.attributes) and not any(self.texts):
            raise InvalidInput("there are no hints to give: the nodes have no attributes and no text")
        if column := leaks.restating_column(self.targets, leaks.as_columns(self.attributes, self.texts)):
            raise InvalidInput(
                f"{column} restates the label, so as a hint it would show the targets before they are "
                "fetched: ignore that column, or run without hints"
            )
        return [
            Neighbor(node=node, attributes=attributes, text=text) if attributes or text else node
            for node, attributes, text in zip(self.ids, self.attributes, self.texts, strict=True)
        ]
