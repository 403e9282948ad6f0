"""All that learners know: each node's features now, and the fetched nodes' features when they were picked."""

from typing import NamedTuple

import numpy as np

from harvest.arrays import Floats, Ints, grown
from harvest.engine.events import Choice
from harvest.engine.graph import TARGET
from harvest.engine.state import State
from harvest.features import PAPER_WIDTH, WIDTH, Feature
from harvest.selection.hints import Hints
from harvest.selection.structure import Structure
from harvest.selection.terms import Traits
from harvest.wire import Observation

WINDOW = 3000
"""Learners train on so many of the latest fetches, which keeps a refit's cost flat as a session grows."""


class Lesson(NamedTuple):
    features: Floats
    labels: Floats
    seed: int


class Evidence:
    def __init__(self, state: State, paper: bool) -> None:
        self.state, self.graph, self._paper = state, state.graph, paper
        self.structure = Structure(self.graph)
        self.hints = Hints(self.graph, state.records)
        self._traits = Traits()
        self._frozen: dict[str, Floats] = {}
        """The features of nodes whose reports are still to come."""
        self._vertices: Ints = np.zeros(16, np.int32)
        self._rows: Floats = np.zeros((16, PAPER_WIDTH if paper else WIDTH), np.float32)
        """A ring of the latest fetches' frozen features."""
        self.examples = 0

    def features(self, vertices: Ints) -> Floats:
        left = max(0.0, 1 - len(self.state.queries) / max(1, self.state.settings.budget))
        features = self.structure.features(vertices, left)
        if self._paper:
            return features[:, :PAPER_WIDTH].copy()
        if self.hints:
            self.hints.judge(vertices, features[:, Feature.HINTED :])
        return features

    def freeze(self, node: str) -> None:
        """Keep a node's features as they are now. Its own fetch would give its label away."""
        self._frozen[node] = self.features(np.array([self.graph.ids.find(node)], np.int32))[0]

    def retract(self, vertex: int) -> None:
        node = self.graph.ids[vertex]
        if self.graph.labels[vertex]:
            self.structure.retract(vertex)
        elif node not in self._frozen:
            self.freeze(node)

    def add(self, vertex: int, observation: Observation, choice: Choice | None) -> None:
        row = self._frozen.pop(observation.node, None)
        if observation.same_as and observation.same_as not in self.state.leases.offers:
            self._frozen.pop(observation.same_as, None)
        if observation.outcome != "ok":
            return
        known = self.structure.fetched
        self.structure.enter(
            vertex, choice.forecast if choice else None, self._traits.of(observation.attributes)
        )
        if not self._paper:
            self.hints.add(observation.neighbors + (observation.in_neighbors or []))
        if row is not None and self.structure.fetched > known:
            place = self.examples % WINDOW
            self._rows, self._vertices = grown(self._rows, place + 1), grown(self._vertices, place + 1)
            self._rows[place], self._vertices[place] = row, vertex
            self.examples += 1

    def study(self, rng: np.random.Generator) -> Lesson | None:
        """Refit the hint model. Returns what learners should train on, if it has targets and others both."""
        places = np.arange(max(0, self.examples - WINDOW), self.examples) % WINDOW
        places = places[self.graph.labels[self._vertices[places]] > 0]  # A merge takes a vertex's label.
        vertices, features = self._vertices[places], self._rows[places]
        if self.hints and len(vertices):
            features[:, Feature.HINT] = self.hints.fit(vertices, rng) * features[:, Feature.HINTED]
        # Seeds teach the hint model, but nothing like them is ever on the frontier.
        linked = features[:, Feature.TARGETS] + features[:, Feature.OTHERS] > 0
        labels = (self.graph.labels[vertices[linked]] == TARGET).astype(np.float32)
        return (
            Lesson(features[linked], labels, int(rng.integers(2**63)))
            if 0 < labels.sum() < len(labels)
            else None
        )

    @property
    def nbytes(self) -> int:
        return self.structure.nbytes + self.hints.nbytes + 2 * self._rows.nbytes + 400 * len(self._frozen)
