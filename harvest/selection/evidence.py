"""All that learners know: each node's features now, and the fetched nodes' features when they were picked."""

from typing import NamedTuple

import numpy as np

from harvest.arrays import Floats, Ints, grown, kernel
from harvest.engine import changes
from harvest.engine.events import Choice
from harvest.engine.graph import OTHER, SHIFT, TARGET, UNKNOWN
from harvest.engine.state import State
from harvest.features import PAPER_WIDTH, WIDTH, Feature
from harvest.selection.relevance import Relevance
from harvest.selection.structure import FORECAST, VALUE, Structure
from harvest.selection.terms import Traits

NONE = np.zeros(0, np.int32)
WINDOW = 3000
"""Learners train on so many of the latest fetches, which keeps a refit's cost flat as a session grows."""
UNFORESEEN = 0.95
"""The guess for a node that has no forecast. It is a seed or an import, and so likely a target."""
GUESS_WEIGHT, UNSEEN_WEIGHT = 0.5, 0.02
"""A labelled neighbour weighs 1 in a guess. These are the weights of another guess or a forecast, and of each
link to an unfetched node, which counts against it, since hubs lead out of a community."""


class TrainingSet(NamedTuple):
    features: Floats
    labels: Floats
    seed: int


class Pending(NamedTuple):
    """A node whose label is still to come. Its own fetch would give that away, so its features are kept."""

    features: Floats
    choice: Choice | None


class Evidence:
    def __init__(self, state: State, relevance: Relevance, paper: bool) -> None:
        self.state, self.graph, self._paper = state, state.graph, paper
        self.structure = Structure(self.graph)
        self.relevance = relevance
        self.examples = 0
        self.is_corrected = False
        """Whether a label has changed since the last fit."""
        self.labels: Ints = np.zeros(16, np.int8)
        """What to learn of each vertex. One that only led to a known node was no hit, whatever that is."""
        self.chosen: dict[int, Floats] = {}
        """The features of the picks that are about to be leased, which spares computing them again."""
        self._traits = Traits()
        self._pending: dict[int, Pending] = {}
        self._vertices: Ints = np.zeros(16, np.int32)
        self._rows: Floats = np.zeros((16, PAPER_WIDTH if paper else WIDTH), np.float32)
        """A ring of the latest examples' features."""
        self._stale: list[Ints] = []
        self._stale_around: dict[int, int] = {}
        """Vertices whose neighbours have new features, from this place in their lists."""

    def features(self, vertices: Ints, is_reading: bool = False) -> Floats:
        left = max(0.0, 1 - self.state.spent / max(1, self.state.settings.budget))
        features = self.structure.features(vertices, left)
        if self._paper:
            return features[:, :PAPER_WIDTH].copy()
        if self.relevance.is_used:
            self.relevance.fill(vertices, features, is_reading)
        return features

    def peek(self, vertices: Ints) -> Floats:
        """As `features`, for a reader: it leaves no trace."""
        return self.features(vertices, is_reading=True)

    def features_of(self, vertex: int) -> Floats:
        features: Floats = self.features(np.array([vertex], np.int32))[0]
        return features

    def make_room(self) -> None:
        if self.graph.capacity > len(self.labels):
            self.structure.make_room()
            self.relevance.make_room()
            self.labels = grown(self.labels, self.graph.capacity)

    def read(self, change: changes.Change) -> Choice | None:
        """Take in one change. Returns the pick, if any, whose result is known from now on."""
        structure = self.structure
        match change:
            case changes.Leased(vertex, choice) if not (choice.cursor or structure.rows[vertex]):
                self._keep(vertex, choice)
            case changes.Answered(vertex, seen):
                if seen.outcome == "gone":
                    if not structure.rows[vertex]:
                        self._pending.pop(vertex, None)
                elif not (structure.rows[vertex] or vertex in self._pending):
                    self._keep(vertex, None)
            case changes.Linked(vertex, length):
                start = int(structure.lengths[vertex])
                self._stale_around.setdefault(vertex, start)
                if self.relevance.is_used and not self.graph.fetched[vertex] and start < length:
                    self.relevance.cite(vertex, self.graph.arcs[vertex][start:length])
                structure.link(vertex, length)
            case changes.Labelled(vertex, target):
                return self._label(vertex, target)
            case changes.Merged(vertex, survivor):
                return self._merge(vertex, survivor)
            case changes.Opened(vertices):
                self._stale.append(vertices)
            case changes.Shown() if not self._paper:
                self._stale.append(self.relevance.show(change))
        return None

    def take_stale(self) -> Ints:
        """The vertices whose features have changed since this was last called."""
        if not (self._stale or self._stale_around):
            return NONE
        parts = self._stale + [self.graph.arcs[each][at:] >> SHIFT for each, at in self._stale_around.items()]
        self._stale, self._stale_around = [], {}
        return _distinct(parts[0] if len(parts) == 1 else np.concatenate(parts), self.graph.marks)

    def training_set(self, rng: np.random.Generator) -> TrainingSet | None:
        """Refit the text model. Returns what learners should train on, if it has targets and others both."""
        self.is_corrected = False
        places = np.arange(max(0, self.examples - WINDOW), self.examples) % WINDOW
        places = places[self.labels[self._vertices[places]] > 0]  # A merge takes a vertex's label.
        vertices, features = self._vertices[places], self._rows[places]
        # Seeds teach the text model, but nothing like them is ever on the frontier.
        usual = features[:, Feature.TARGETS] + features[:, Feature.OTHERS] > 0
        if self.relevance.is_used:
            features[:, Feature.HINT :] = (
                self.relevance.fit(vertices, self.labels, rng) * features[:, [Feature.HINTED]]
            )
            usual |= features[:, Feature.HINTED] > 0
        labels = (self.labels[vertices[usual]] == TARGET).astype(np.float32)
        if not 0 < labels.sum() < len(labels):
            return None
        return TrainingSet(features[usual], labels, int(rng.integers(2**63)))

    @property
    def nbytes(self) -> int:
        return (
            self.structure.nbytes + self.relevance.nbytes + 2 * self._rows.nbytes + 800 * len(self._pending)
        )

    def _keep(self, vertex: int, choice: Choice | None) -> None:
        features = self.chosen.pop(vertex, None) if choice else None
        self._pending[vertex] = Pending(self.features_of(vertex) if features is None else features, choice)

    def _label(self, vertex: int, target: bool | None) -> Choice | None:
        structure, pending, record = self.structure, self._pending.get(vertex), self.state.records.get(vertex)
        forecast = pending.choice.forecast if pending and pending.choice else None
        value = self._guess(vertex, forecast) if target is None else float(target)
        if structure.rows[vertex]:
            structure.revalue(vertex, value)
        else:
            structure.enter(vertex, value, forecast, self._traits.of(record.attributes if record else None))
        self._stale_around[vertex] = 0
        if target is None:
            return None
        choice = self._learn_label(vertex, target)
        if self.state.records.outcomes["unlabelled"]:
            self._guess_again(structure.fetched_neighbors(vertex))
        return choice

    def _guess(self, vertex: int, forecast: float | None) -> float:
        """What a fetched node counts for until its label comes: a mean of its forecast and neighbours."""
        if not forecast:
            return UNFORESEEN
        structure, neighbors = self.structure, self.structure.fetched_neighbors(vertex)
        weights = np.where(self.labels[neighbors], 1, GUESS_WEIGHT)
        total = weights @ structure.counts[structure.rows[neighbors], VALUE] + GUESS_WEIGHT * forecast
        unseen = structure.lengths[vertex] - len(neighbors)
        return float(np.clip(total / (weights.sum() + GUESS_WEIGHT + UNSEEN_WEIGHT * unseen), 0.001, 0.999))

    def _guess_again(self, fetched: Ints) -> None:
        for vertex in fetched[self.labels[fetched] == UNKNOWN].tolist():
            counts = self.structure.counts[self.structure.rows[vertex]]
            if abs((value := self._guess(vertex, counts[FORECAST])) - counts[VALUE]) > 0.1:
                self.structure.revalue(vertex, value)
                self._stale_around[vertex] = 0

    def _learn_label(self, vertex: int, target: bool) -> Choice | None:
        self.is_corrected |= bool(self.labels[vertex])
        return self._learn(vertex, TARGET if target else OTHER)

    def _merge(self, vertex: int, survivor: int) -> Choice | None:
        was_fetched = bool(self.structure.rows[vertex])
        self.structure.drop(vertex)
        self.labels[vertex], self._stale_around[vertex] = UNKNOWN, 0
        if self.structure.rows[survivor] and not was_fetched:
            return self._learn(vertex, OTHER) if vertex in self._pending else None
        if (pending := self._pending.pop(vertex, None)) and not self.structure.rows[survivor]:
            self._pending[survivor] = pending
            if self.relevance.is_used:
                self.relevance.documents.hand_over(vertex, survivor)
        return None

    def _learn(self, vertex: int, label: int) -> Choice | None:
        self.labels[vertex] = label
        if not (pending := self._pending.pop(vertex, None)):
            return None
        place = self.examples % WINDOW
        self._rows, self._vertices = grown(self._rows, place + 1), grown(self._vertices, place + 1)
        self._rows[place], self._vertices[place] = pending.features, vertex
        self.examples += 1
        return pending.choice


@kernel
def _distinct(vertices: Ints, marks: Ints) -> Ints:
    distinct, count = np.empty(len(vertices), np.int32), 0
    for vertex in vertices:
        distinct[count] = vertex
        count += not marks[vertex]
        marks[vertex] = 1
    for vertex in vertices:
        marks[vertex] = 0
    return distinct[:count]
