"""Text models: they score what is shown of a node, and that score is one more feature for the learners."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Annotated, Any, Protocol, runtime_checkable

import numpy as np
from pydantic import Field

from harvest.arrays import Flags, Floats, Ints, kernel
from harvest.learners.protocol import decisions, seeded_clone

FOLDS = 7
"""With the model of all rows that makes eight, which are fitted side by side in one vector register."""
EPOCHS = 3
BIAS = 0.1
"""The square of the constant column that gives the intercept."""


@dataclass(frozen=True)
class TextRows:
    """A row for each text. The columns mean the same from one `fit` until the next."""

    starts: Ints
    columns: Ints
    values: Floats
    """With the two above, a CSR matrix of TF-IDF weights: words, word pairs, attributes and links."""
    width: int
    vectors: Floats
    """The encoder's, centred. Zero for a text that it has not read, and no columns without it."""
    nodes: Ints
    """Rows with the same number describe the same node."""
    texts: Callable[[], list[str]]

    def __len__(self) -> int:
        return len(self.nodes)

    def matrix(self) -> Any:
        """The terms and the vectors side by side, as a scipy sparse array."""
        from scipy.sparse import csr_array, hstack

        terms = csr_array((self.values, self.columns, self.starts), (len(self), max(self.width, 1)))
        return hstack([terms, csr_array(self.vectors)], "csr") if self.vectors.size else terms


@runtime_checkable
class TextModel(Protocol):
    def fit(self, rows: TextRows, labels: Floats, weights: Floats, rng: np.random.Generator) -> Floats | None:
        """Learn from rows with labels of 1 and 0, whose weights balance the classes.

        It may return each row's score by a model that did not see the row's node. Otherwise copies of it are
        fitted to find those.
        """

    def score(self, rows: TextRows) -> Floats:
        """One finite number for each row, on any scale. The higher, the more like a target."""


class TextSvm:
    """A linear support vector machine with the squared hinge loss. `cost` is its C."""

    def __init__(self, cost: Annotated[float, Field(gt=0, le=1000)] = 0.15) -> None:
        self.cost = cost

    def fit(self, rows: TextRows, labels: Floats, weights: Floats, rng: np.random.Generator) -> Floats:
        self.terms, self.meaning, held_out = _descend(
            *(rows.starts, rows.columns, rows.values, rows.width, rows.vectors),
            (2 * labels - 1).astype(np.float32),
            (1 / (2 * self.cost * weights)).astype(np.float32),
            folds(rows, labels),
            rng.permuted(np.tile(np.arange(len(rows)), (EPOCHS, 1)), axis=1),
        )
        return held_out

    def score(self, rows: TextRows) -> Floats:
        return project(rows.starts, rows.columns, rows.values, rows.vectors, self.terms, self.meaning)


class TextEstimator:
    """A scikit-learn classifier or regressor that takes sparse input, as a text model."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, rows: TextRows, labels: Floats, weights: Floats, rng: np.random.Generator) -> None:
        from sklearn.utils.validation import has_fit_parameter

        weighted = {"sample_weight": weights} if has_fit_parameter(self.estimator, "sample_weight") else {}
        self._model = seeded_clone(self.estimator, rng).fit(rows.matrix(), labels, **weighted)

    def score(self, rows: TextRows) -> Floats:
        return decisions(self._model, rows.matrix())


def fit_held_out(
    model: TextModel,
    rows: TextRows,
    labels: Floats,
    weights: Floats,
    rng: np.random.Generator,
    subset: Callable[[Flags], TextRows],
) -> Floats:
    """Fit the model, and return each row's score out of fold. `subset` gives some of the rows."""
    held_out = model.fit(rows, labels, weights, rng)
    if held_out is None:
        held_out, thirds = np.zeros(len(rows)), folds(rows, labels) % 3
        for third in np.unique(thirds):
            inside, fitted = thirds != third, model
            if 0 < labels[inside].sum() < inside.sum():
                fitted = deepcopy(model)
                fitted.fit(subset(inside), labels[inside], weights[inside], rng)
            held_out[~inside] = fitted.score(subset(~inside))
    return checked(held_out, len(rows))


def checked(scores: Floats, count: int) -> Floats:
    scores = np.asarray(scores, np.float32)
    if scores.shape != (count,) or not np.isfinite(scores).all():
        raise ValueError("a text model must give one finite number for each row")
    return scores


def folds(rows: TextRows, labels: Floats) -> Ints:
    """Each row's fold. A node's rows stay together, and each class is dealt out evenly."""
    _, ranks = np.unique(rows.nodes.astype(np.int64) + (labels.astype(np.int64) << 32), return_inverse=True)
    return ranks % FOLDS


@kernel
def _descend(
    starts: Ints, columns: Ints, values: Floats, width: int, vectors: Floats,
    signs: Floats, slacks: Floats, folds: Ints, orders: Ints,
) -> tuple[Floats, Floats, Floats]:  # fmt: skip
    """Dual coordinate descent (Hsieh et al., 2008), once with each fold left out and once in full.

    Returns the full model's weights for terms and for vectors, and the rows' scores out of fold.
    """
    lanes, (count, depth) = FOLDS + 1, vectors.shape
    terms, meaning = np.zeros((width, lanes), np.float32), np.zeros((lanes, depth), np.float32)
    duals, bias = np.zeros((count, lanes), np.float32), np.zeros(lanes, np.float32)
    step, held_out = np.zeros(lanes, np.float32), np.zeros(count, np.float32)
    dense = np.array([(vectors[i] ** 2).sum() for i in range(count)])
    sparse = np.array([(values[starts[i] : starts[i + 1]] ** 2).sum() for i in range(count)])
    for epoch in range(len(orders) + 1):
        for i in orders[epoch % len(orders)]:
            step[:] = 0
            for at in range(starts[i], starts[i + 1]):
                weights, value = terms[columns[at]], values[at]
                for lane in range(FOLDS + 1):
                    step[lane] += value * weights[lane]
            if dense[i]:
                for lane in range(FOLDS + 1):
                    step[lane] += _dot(meaning[lane], vectors[i])
            held_out[i] = step[folds[i]]
            if epoch == len(orders):
                continue
            for lane in range(FOLDS + 1):
                error = signs[i] - step[lane] - bias[lane] - slacks[i] * duals[i, lane]
                dual = duals[i, lane] + error / (sparse[i] + dense[i] + BIAS + slacks[i])
                step[lane] = (dual if lane != folds[i] and dual * signs[i] > 0 else 0) - duals[i, lane]
                duals[i, lane] += step[lane]
                bias[lane] += BIAS * step[lane]
            for at in range(starts[i], starts[i + 1]):
                weights, value = terms[columns[at]], values[at]
                for lane in range(FOLDS + 1):
                    weights[lane] += value * step[lane]
            if dense[i]:
                for lane in range(FOLDS + 1):
                    weights, vector, size = meaning[lane], vectors[i], step[lane]
                    for place in range(depth):
                        weights[place] += size * vector[place]
    return terms[:, FOLDS].copy(), meaning[FOLDS].copy(), held_out


@kernel
def _dot(one: Floats, other: Floats) -> np.float32:
    total = np.float32(0)
    for place in range(len(one)):
        total += one[place] * other[place]
    return total


@kernel
def project(
    starts: Ints, columns: Ints, values: Floats, vectors: Floats, terms: Floats, meaning: Floats
) -> Floats:
    """Each row's product with these weights for terms and for vectors."""
    scores = np.empty(len(vectors), np.float32)
    for i in range(len(scores)):
        total = _dot(meaning, vectors[i])
        for at in range(starts[i], starts[i + 1]):
            total += values[at] * terms[columns[at]]
        scores[i] = total
    return scores
