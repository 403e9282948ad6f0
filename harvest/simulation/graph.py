"""A whole labelled graph, which shows a crawler one fetch at a time."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from harvest.errors import InvalidInput
from harvest.simulation.leaks import restated_label
from harvest.wire import Attributes, Link, Neighbor, Observation


class LabelledGraph:
    """Nodes with their labels, and `links` as pairs of places in `ids`. Loops and repeated links are dropped."""

    def __init__(
        self,
        ids: Sequence[str],
        links: ArrayLike,
        targets: ArrayLike,
        *,
        attributes: Sequence[Attributes | None] | None = None,
        texts: Sequence[str | None] | None = None,
        directed: bool = False,
    ) -> None:
        self.ids = list(ids)
        self.index = {node: place for place, node in enumerate(self.ids)}
        self.targets = np.asarray(targets, bool)
        self.attributes = attributes or [None] * len(ids)
        self.texts = texts or [None] * len(ids)
        self.directed = directed
        pairs = np.asarray(links, np.int32).reshape(-1, 2)
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        if not directed:
            pairs = np.vstack([pairs, pairs[:, ::-1]])
        adjacency = csr_array((np.ones(len(pairs), bool), pairs.T), shape=(len(ids), len(ids)))
        self._offsets, self._neighbors = adjacency.indptr, adjacency.indices

    @property
    def link_count(self) -> int:
        return len(self._neighbors) // (1 if self.directed else 2)

    @property
    def linked_targets(self) -> list[str]:
        """The targets from which a crawl can go somewhere."""
        return [self.ids[place] for place in np.flatnonzero(self.targets & (np.diff(self._offsets) > 0))]

    def fetch(self, node: str, hints: bool = False) -> Observation:
        """A node's label, attributes, text and links; with `hints`, each neighbour's attributes and text too."""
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

    @cached_property
    def hints(self) -> list[Link]:
        """Each node as its neighbours show it. Refused if that would give its label away."""
        if not any(self.attributes) and not any(self.texts):
            raise InvalidInput("there are no hints to give: the nodes have no attributes and no text")
        if column := restated_label(self.targets, self.attributes, self.texts):
            raise InvalidInput(
                f"{column} restates the label, so as a hint it would show the targets before they are "
                "fetched: ignore that column, or run without hints"
            )
        return [
            Neighbor(node=node, attributes=attributes, text=text) if attributes or text else node
            for node, attributes, text in zip(self.ids, self.attributes, self.texts, strict=True)
        ]
