"""The features that text gives: how like the targets a node's hints are, and how like the topic."""

from typing import NamedTuple

import numpy as np

from harvest.arrays import Flags, Floats, Ints, grown, kernel
from harvest.engine.changes import Shown
from harvest.engine.graph import SHIFT, TARGET
from harvest.engine.lists import LENGTH
from harvest.engine.state import State
from harvest.features import Feature
from harvest.learners.text import TextModel, TextRows, TextSvm, checked, fit_held_out, project
from harvest.selection.documents import TOPIC, Columns, Documents, hint_row, own_row
from harvest.selection.scaling import (
    HINT,
    TOPIC_MEANING,
    TOPIC_WORDS,
    Scaling,
    balanced,
    credibility,
    fit_scaling,
)

BACKGROUND, BACKGROUND_WEIGHT = 300, 0.25
"""So many frontier nodes stand in as weak negatives. Fetched nodes alone are too alike to learn from."""
OWN_WEIGHT = 1.0
TOPIC_WEIGHT = 1.0
"""The topic counts as so many targets."""
TOPIC_HITS = 10
"""The topic's features have faded to half after so many hits."""
AT_ONCE = 8192
"""The most rows to score in one matrix."""

# What a training row describes: a fetched node's hint, its own text, a frontier node's hint, or the topic.
OF_HINT, OF_OWN, OF_BACKGROUND, OF_TOPIC = range(4)
_HINTED = int(Feature.HINTED)


class Fit(NamedTuple):
    """What turns the rows of a node into its three scores."""

    columns: Columns
    has_model: bool
    topic: tuple[Floats, Floats] | None
    """Its weights for terms, and its vector."""
    scaling: Scaling


class Relevance:
    def __init__(self, state: State, model: TextModel, salt: int, uses_encoder: bool) -> None:
        self._state, self._model = state, model
        self._uses_encoder = uses_encoder and state.settings.encoder is not None
        self.documents = Documents(state, salt)
        self.is_used = False
        self.error: str | None = None
        """A failure of the text model that is not yet in the log."""
        self._topic: str | None = None
        self._promising: Flags = np.zeros(16, np.bool_)
        self._fit: Fit | None = None
        self._scores: Floats = np.zeros((16, 3), np.float32)
        self._scored: Flags = np.zeros(16, np.bool_)
        self.taught: tuple[Ints, Ints] | None = None
        """The rows of the latest fit: the targets', and the others'."""
        self._hits = self._size_at_fit = self._width_at_fit = 0

    @property
    def is_outgrown(self) -> bool:
        """Whether, since the last fit, the topic has changed, the encoder come, or the texts grown much."""
        return self.is_used and (
            self._topic != self._state.settings.topic
            or self._size > 1.5 * self._size_at_fit
            or self.documents.vectors.width != self._width_at_fit
        )

    @property
    def has_topic(self) -> bool:
        """Whether there is a topic, and any hint to compare it with."""
        return bool(self._state.settings.topic) and self.documents.has_hints

    def is_marked(self, vertex: int) -> bool:
        """Whether a link to it was marked as promising."""
        return self.is_used and bool(self._promising[vertex])

    def make_room(self) -> None:
        if self.is_used:
            size = self._state.graph.capacity
            self._promising, self._scored = grown(self._promising, size), grown(self._scored, size)
            self._scores = grown(self._scores, size)
            self.documents.make_room()

    def show(self, shown: Shown) -> Ints:
        """Take in hints. Returns the vertices whose features they change."""
        if not self.is_used:
            self.is_used = True
            self.make_room()
        changed = self.documents.show(shown)
        self._scored[changed] = False
        if np.count_nonzero(shown.promising):
            self._promising[shown.vertices[shown.promising]] = True
            return shown.vertices
        return changed

    def cite(self, vertex: int, arcs: Ints) -> None:
        self.documents.cite(arcs)
        self._scored[vertex] = self._scored[arcs >> SHIFT] = False

    def fill(self, vertices: Ints, features: Floats, is_reading: bool) -> None:
        """Fill in the columns from `HINTED` on. A reader's scores are not kept, or they would sway picks."""
        arrays = self.documents.index.rows.spans, self._promising, self._scored, self._scores
        if len(unscored := _fill(vertices, *arrays, features[:, _HINTED:])):
            for start in range(0, len(unscored), AT_ONCE):
                some = unscored[start : start + AT_ONCE]
                try:
                    self._scores[some] = self._score(some)
                except Exception as error:
                    self._scores[some] = 0
                    if not is_reading:
                        self._fail(error)
                        self._fit, self._size_at_fit = None, 0
            self._scored[unscored] = not is_reading
            _fill(vertices, *arrays, features[:, _HINTED:])

    def encode_best(self, vertices: Ints, scores: Floats) -> Ints:
        """Note how promising these are, and encode the best so far. Returns those that were encoded."""
        texts, vectors = self.documents.texts[1::2], self.documents.vectors
        waiting = (texts[vertices] > 0) & (vectors.slots(texts[vertices]) == 0)
        vectors.note(vertices[waiting], scores[waiting])
        encoded = vectors.encode_best(texts)
        self._scored[encoded] = False
        return encoded

    def fit(self, fetched: Ints, labels: Ints, rng: np.random.Generator) -> Floats:
        """Learn from these vertices. Returns their scores, `HINT` by a model that did not see the vertex."""
        documents, is_target = self.documents, labels[fetched] == TARGET
        self._hits = int(is_target.sum())
        self._read(fetched)
        background = self._background(rng)
        rows = np.concatenate([hint_row(fetched), own_row(fetched), hint_row(background), [TOPIC]]).astype(
            np.int32
        )
        classes = np.concatenate([is_target, is_target, np.zeros(len(background)), [1]]).astype(np.float32)
        sizes = len(fetched), len(fetched), len(background), 1
        weights = np.repeat([1, OWN_WEIGHT, BACKGROUND_WEIGHT, TOPIC_WEIGHT], sizes)
        kinds = np.repeat([OF_HINT, OF_OWN, OF_BACKGROUND, OF_TOPIC], sizes)
        kept = np.flatnonzero(~documents.is_empty(rows))
        rows, classes, weights, kinds = rows[kept], classes[kept], weights[kept], kinds[kept]
        self.taught = rows[(classes == 1) & (rows != TOPIC)], rows[classes == 0]

        columns = documents.columns(rows, self._centre(rows))
        matrix, scores = documents.rows(rows, columns), np.zeros((len(rows), 3), np.float32)
        topic = _last_row(matrix) if self._topic and len(rows) and rows[-1] == TOPIC else None
        _compare(matrix, topic, scores)
        # Scores are measured against the frontier's, if there are enough of those.
        usual = kinds == OF_BACKGROUND if (kinds == OF_BACKGROUND).sum() > 10 else kinds != OF_TOPIC
        credible = credibility(scores[usual], scores[(classes == 1) & (kinds != OF_TOPIC)]) if topic else 1
        weights[kinds == OF_TOPIC] *= credible
        has_model = bool(0 < classes.sum() < len(classes))
        if has_model:
            scores[:, HINT] = self._train(rows, columns, matrix, classes, balanced(weights, classes), rng)

        hinted = (kinds == OF_HINT) | (kinds == OF_BACKGROUND)
        fading = credible * TOPIC_HITS / (TOPIC_HITS + self._hits)
        scaling = fit_scaling(scores[usual], scores[hinted, HINT], classes[hinted], weights[hinted], fading)
        self._fit = Fit(columns, has_model, topic, scaling)
        self._size_at_fit, self._width_at_fit = self._size, documents.vectors.width
        self._scored[:] = False
        own = np.zeros((len(fetched), 3), np.float32)
        own[kept[kinds == OF_HINT]] = scaling(scores[kinds == OF_HINT])
        return own

    @property
    def nbytes(self) -> int:
        columns = self._fit.columns if self._fit else None
        fitted = 2 * columns.of_terms.nbytes + columns.of_links.nbytes + 8 * columns.width if columns else 0
        return self.documents.nbytes + self._scores.nbytes + 2 * self._scored.nbytes + fitted

    @property
    def _size(self) -> int:
        return self.documents.index.documents + self.documents.vectors.count

    @property
    def is_encoding(self) -> bool:
        """Long texts are encoded only until labels take over from the topic."""
        guided = bool(self._state.settings.topic) and self._hits < TOPIC_HITS
        return self._uses_encoder and self.is_used and (self.documents.are_short or guided)

    def _read(self, fetched: Ints) -> None:
        documents = self.documents
        documents.read_own(fetched)
        if self._topic != self._state.settings.topic:
            self._topic = self._state.settings.topic
            documents.set_topic(self._topic)
        if self.is_encoding:
            if self._topic and not documents.topic_slot:
                documents.topic_slot = documents.vectors.encode_topic(self._topic)
            hinted, own = documents.texts[hint_row(fetched)], documents.texts[own_row(fetched)]
            documents.vectors.encode(np.where(hinted, hinted, own))

    def _background(self, rng: np.random.Generator) -> Ints:
        is_open, known = self._state.frontier.open, len(self._state.graph)
        if self._state.frontier.count < known / 8 or known < 20 * BACKGROUND:
            drawn = np.flatnonzero(is_open)
        else:
            drawn = np.unique(rng.integers(known, size=10 * BACKGROUND))
        drawn = drawn[is_open[drawn] & ~self.documents.is_empty(hint_row(drawn))]
        return rng.choice(drawn, min(len(drawn), BACKGROUND), replace=False)

    def _centre(self, rows: Ints) -> Floats:
        vectors = self.documents.vectors
        return (
            vectors.mean(vectors.slots(self.documents.texts[rows]))
            if self.is_encoding
            else np.zeros(0, np.float32)
        )

    def _train(
        self,
        rows: Ints,
        columns: Columns,
        matrix: TextRows,
        classes: Floats,
        weights: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        """Fit the model, and return its scores out of fold. If it fails, the built-in one takes its place."""
        try:
            return fit_held_out(
                self._model,
                matrix,
                classes,
                weights,
                rng,
                lambda some: self.documents.rows(rows[some], columns),
            )
        except Exception as error:
            self._fail(error)
            return self._train(rows, columns, matrix, classes, weights, rng)

    def _score(self, vertices: Ints) -> Floats:
        scores, fit, rows = np.zeros((len(vertices), 3), np.float32), self._fit, hint_row(vertices)
        if fit and (fit.has_model or fit.topic):
            matrix = self.documents.rows(rows, fit.columns)
            if fit.has_model:
                scores[:, HINT] = checked(self._model.score(matrix), len(matrix))
            _compare(matrix, fit.topic, scores)
            scores = fit.scaling(scores)
            scores[self.documents.is_empty(rows)] = 0
        return scores

    def _fail(self, error: Exception) -> None:
        if type(self._model) is TextSvm:
            raise error
        self.error, self._model = f"{type(error).__name__}: {error}"[:500], TextSvm()


@kernel
def _fill(
    vertices: Ints, spans: Ints, promising: Flags, scored: Flags, scores: Floats, columns: Floats
) -> Ints:
    """Returns the vertices whose scores are out of date."""
    for i, vertex in enumerate(vertices):
        columns[i, 0] = spans[2 * vertex + 1, LENGTH] > 0 or scores[vertex, HINT] != 0
        columns[i, 1] = promising[vertex]
        for kind in range(3):
            columns[i, 2 + kind] = scores[vertex, kind]
    return vertices[~scored[vertices]]


def _last_row(matrix: TextRows) -> tuple[Floats, Floats]:
    terms = np.zeros(matrix.width, np.float32)
    terms[matrix.columns[matrix.starts[-2] :]] = matrix.values[matrix.starts[-2] :]
    return terms, matrix.vectors[-1].copy()


def _compare(matrix: TextRows, topic: tuple[Floats, Floats] | None, scores: Floats) -> None:
    """Fill in the likeness to the topic, by words and by meaning."""
    if topic:
        sparse, (terms, vector) = (matrix.starts, matrix.columns, matrix.values, matrix.vectors), topic
        scores[:, TOPIC_WORDS] = project(*sparse, terms, vector[:0])
        scores[:, TOPIC_MEANING] = project(*sparse, terms, vector) - scores[:, TOPIC_WORDS]
