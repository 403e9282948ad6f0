"""The features that text gives: how like the targets a node's hints are, and how like the topic."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np

from harvest.arrays import Flags, Floats, Ints, grown, kernel
from harvest.engine.changes import Shown
from harvest.engine.graph import SHIFT, TARGET
from harvest.engine.lists import LENGTH
from harvest.engine.state import State
from harvest.features import Feature
from harvest.learners.text import TextModel, TextRows, TextSvm, folds, project
from harvest.selection.documents import TOPIC, Columns, Documents, hint_row, own_row
from harvest.selection.terms import attribute_terms, readable
from harvest.text.tokens import words

BACKGROUND, BACKGROUND_WEIGHT = 300, 0.25
"""So many frontier nodes stand in as weak negatives. Fetched nodes alone are too alike to learn from."""
TARGET_WEIGHT = 2.0
"""The targets weigh so many times as much as all the rest."""
OWN_WEIGHT = 1.0
TOPIC_WEIGHT = 1.0
"""The topic counts as so many targets."""
SLOPE, TRUST = 0.15, 2.0
"""The rise in the chance of a hit for each standard deviation of the score, as if seen in so many targets."""
TOPIC_HITS = 10
"""The topic's features have faded to half after so many hits."""
LIFT = 1.5
"""A term is shown as evidence only if it is this much commoner among targets."""

HINT, TOPIC_WORDS, TOPIC_MEANING = range(3)
_HINTED = int(Feature.HINTED)


class Fit(NamedTuple):
    """What turns the rows of a node into its three scores."""

    columns: Columns
    has_model: bool
    topic: tuple[Floats, Floats] | None
    """Its weights for terms, and its vector."""
    shift: Floats
    scale: Floats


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
        self._taught: tuple[Ints, Ints] | None = None
        """The rows of the latest fit: the targets', and the others'."""
        self._hits = self._size_at_fit = 0

    @property
    def is_outgrown(self) -> bool:
        """Whether the topic has changed since the last fit, or the texts have become many more."""
        return self.is_used and (
            self._topic != self._state.settings.topic or self._size > 1.5 * self._size_at_fit
        )

    def is_marked(self, vertex: int) -> bool:
        """Whether a link to it was marked as promising."""
        return self.is_used and bool(self._promising[vertex])

    def make_room(self) -> None:
        if self.is_used and (size := self._state.graph.capacity) > len(self._scored) - 1:
            self._promising, self._scored = grown(self._promising, size + 1), grown(self._scored, size + 1)
            self._scores = grown(self._scores, size + 1)
            self.documents.make_room()

    def show(self, shown: Shown) -> Ints:
        """Take in hints. Returns the vertices whose features they change."""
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

    def fill(self, vertices: Ints, features: Floats) -> None:
        """Fill in the columns from `HINTED` on."""
        spans = self.documents.index.rows.spans
        if len(
            unscored := _fill(
                vertices, spans, self._promising, self._scored, self._scores, features[:, _HINTED:]
            )
        ):
            self._score(unscored)
            _fill(vertices, spans, self._promising, self._scored, self._scores, features[:, _HINTED:])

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
        kinds = np.repeat(np.arange(4), sizes)
        kept = np.flatnonzero(~documents.is_empty(rows))
        rows, classes, weights, kinds = rows[kept], classes[kept], weights[kept], kinds[kept]
        self._taught = rows[(classes == 1) & (rows != TOPIC)], rows[classes == 0]

        columns = documents.columns(rows, self._centre(rows))
        matrix, scores = documents.rows(rows, columns), np.zeros((len(rows), 3), np.float32)
        has_model = bool(0 < classes.sum() < len(classes))
        if has_model:
            scores[:, HINT] = self._train(rows, columns, matrix, classes, _balanced(weights, classes), rng)
        topic = _last_row(matrix) if self._topic and len(rows) and rows[-1] == TOPIC else None
        _compare(matrix, topic, scores)

        # Scores are measured against the frontier's. Those that predict nothing are scaled down to nothing.
        usual = kinds == 2 if (kinds == 2).sum() > 10 else kinds != 3
        shift, scale = _standard(scores[usual])
        hinted = kinds % 2 == 0
        scale[HINT] *= _slope(
            (scores[hinted, HINT] - shift[HINT]) * scale[HINT], classes[hinted], weights[hinted]
        )
        scale[HINT + 1 :] *= TOPIC_HITS / (TOPIC_HITS + self._hits)
        self._fit, self._size_at_fit = Fit(columns, has_model, topic, shift, scale), self._size
        self._scored[:] = False
        own = np.zeros((len(fetched), 3), np.float32)
        own[kept[kinds == 0]] = self._scaled(scores[kinds == 0])
        return own

    def evidence(self, vertices: list[int], count: int = 5) -> list[tuple[list[str], list[str]]]:
        """For each vertex, the terms that it shares most with the targets, and its words of the topic."""
        index, state = self.documents.index, self._state
        if self._taught is None:
            return [([], [])] * len(vertices)
        of_targets, of_others = map(index.shares, self._taught)
        lift = np.append(np.where(of_targets > LIFT * of_others, of_targets - of_others, 0), 0)
        lift[:-1][index.frequencies[: len(index)] < min(3, 1 + len(self._taught[0]))] = 0
        topic = {word[:6] for word in words(self._topic or "") if len(word) > 3 or not word.isascii()}

        def terms_of(vertex: int) -> tuple[list[str], list[str]]:
            text = state.texts.text(self.documents.texts[2 * vertex + 1]) or ""
            own = dict.fromkeys(words(text[:2000]))
            lifts = {word: lift[index.term(word, False)] for word in own}
            lifts |= {
                readable(term): lift[index.term(term, True)]
                for term in attribute_terms(state.hints.of(vertex)[1])
            }
            best = sorted(filter(lifts.__getitem__, lifts), key=lifts.__getitem__, reverse=True)
            return best[:count], [word for word in own if word[:6] in topic][:count]

        return list(map(terms_of, vertices))

    @property
    def nbytes(self) -> int:
        columns = self._fit.columns if self._fit else None
        fitted = 2 * columns.of_terms.nbytes + columns.of_links.nbytes if columns else 0
        return self.documents.nbytes + self._scores.nbytes + fitted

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
            held_out = self._model.fit(matrix, classes, weights, rng)
            if held_out is None:
                held_out, thirds = np.zeros(len(rows)), folds(matrix, classes) % 3
                for third in np.unique(thirds):
                    inside, model = thirds != third, self._model
                    if 0 < classes[inside].sum() < inside.sum():
                        model = deepcopy(model)
                        model.fit(
                            self.documents.rows(rows[inside], columns), classes[inside], weights[inside], rng
                        )
                    held_out[~inside] = model.score(self.documents.rows(rows[~inside], columns))
            return _checked(held_out, len(rows))
        except Exception as error:
            self._fail(error)
            return self._train(rows, columns, matrix, classes, weights, rng)

    def _score(self, vertices: Ints) -> None:
        scores, fit = np.zeros((len(vertices), 3), np.float32), self._fit
        if fit and (fit.has_model or fit.topic):
            matrix = self.documents.rows(hint_row(vertices), fit.columns)
            try:
                scores[:, HINT] = _checked(self._model.score(matrix), len(matrix)) if fit.has_model else 0
            except Exception as error:
                self._fail(error)
                self._fit, self._size_at_fit = None, 0
                return self._score(vertices)
            _compare(matrix, fit.topic, scores)
            scores = self._scaled(scores)
            scores[self.documents.is_empty(hint_row(vertices))] = 0
        self._scores[vertices], self._scored[vertices] = scores, True
        return None

    def _scaled(self, scores: Floats) -> Floats:
        assert self._fit
        # A few texts stand far out from a frontier in which most share no word with a target.
        scaled: Floats = np.arcsinh((scores - self._fit.shift) * self._fit.scale / SQUASH) * SQUASH
        return scaled

    def _fail(self, error: Exception) -> None:
        if type(self._model) is TextSvm:
            raise error
        self.error, self._model = f"{type(error).__name__}: {error}"[:500], TextSvm()


SQUASH = np.array([0.6, 2, 4], np.float32)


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


def _balanced(weights: Floats, classes: Floats) -> Floats:
    """The same total weight, of which the targets have their share however few they are."""
    targets = weights @ classes
    balanced: Floats = weights * np.where(classes, TARGET_WEIGHT * (weights.sum() - targets) / targets, 1)
    return balanced * float(weights.sum() / balanced.sum())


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


def _standard(scores: Floats) -> tuple[Floats, Floats]:
    """The mean, and one over the standard deviation. A cosine's has a floor, as it may be zero for all."""
    if not len(scores):
        return np.zeros(3, np.float32), np.ones(3, np.float32)
    floors = np.array([1e-6 + 0.02 * np.abs(scores[:, HINT]).max(), 0.02, 0.002], np.float32)
    return scores.mean(axis=0), 1 / np.maximum(scores.std(axis=0), floors)


def _slope(scores: Floats, classes: Floats, weights: Floats) -> float:
    """The regression of the class on held-out scores, with the classes balanced, shrunk toward `SLOPE`."""
    hits = float(classes.sum())
    if not 0 < hits < len(classes):
        return SLOPE
    weights = _balanced(weights, classes)
    spread = scores - np.average(scores, weights=weights)
    seen = (weights * spread) @ classes / (weights @ spread**2 + 1e-6)
    return max(0, (hits * float(seen) + TRUST * SLOPE) / (hits + TRUST))


def _checked(scores: Floats, count: int) -> Floats:
    scores = np.asarray(scores, np.float32)
    if scores.shape != (count,) or not np.isfinite(scores).all():
        raise ValueError("a text model must give one finite number for each row")
    return scores
