"""Learning from hints: ridge regression on their terms, whose verdict is one more feature."""

import math
from collections import defaultdict
from zlib import crc32

import numpy as np

from harvest.arrays import Flags, Floats, Ints, grown, kernel
from harvest.engine.changes import Shown
from harvest.engine.graph import TARGET
from harvest.engine.lists import LENGTH, Lists, members, push
from harvest.engine.state import State
from harvest.selection.terms import MAX_TERMS, readable, terms

VOCABULARY = 2**18
"""Later terms are hashed onto the earlier ones, which bounds memory."""
FOLDS = 7
"""A training row's verdict comes from a model that left the row's fold out. With the full model that makes
eight, which are fitted side by side in one vector register."""
BACKGROUND, BACKGROUND_WEIGHT = 500, 0.3
"""So many frontier nodes stand in as weak negatives. Fetched nodes alone are too alike to learn from."""
RIDGE, EPOCHS = 1.0, 4
TRUST = 0.1
LIFT = 1.5
"""A term is shown as evidence only if it is this much commoner among targets. Stop words get weight too."""


class HintModel:
    def __init__(self, state: State) -> None:
        self.graph, self._state = state.graph, state
        self._numbers: dict[str, int] = {}
        self._terms: list[str] = []
        self._lists = Lists()
        """Row `2 * vertex` has the terms of its hints, and the next row those of its own content."""
        self._latest: Ints = np.zeros(16, np.int64)
        """The hash of each vertex's latest hint. Most sources show the same one beside every link."""
        self._promising: Flags = np.zeros(16, np.bool_)
        self._used = False
        self._weights: Floats = np.zeros(0, np.float32)
        self._center = 0.0
        self._taught: list[Ints] = []
        """The rows of the latest fit: the targets', and the others'."""

    def __bool__(self) -> bool:
        return self._used

    def add(self, shown: Shown) -> None:
        self._make_room()
        self._used = True
        self._promising[shown.vertices[shown.promising]] = True
        prints = shown.texts.astype(np.int64) << 32 | shown.attributes
        new = np.flatnonzero(prints != self._latest[shown.vertices])
        self._latest[shown.vertices] = prints
        texts, hints = self._state.texts, defaultdict[int, list[str]](list)
        for vertex, text, attributes in zip(*(each[new].tolist() for each in shown[:3]), strict=True):
            hints[2 * vertex] += terms(texts.text(text), texts.attributes(attributes))
        self._store(hints)

    def hand_over(self, vertex: int, survivor: int) -> None:
        """Pass on the hints of an id that leads to a node not yet fetched, whose label they foretold."""
        if not self._used:
            return
        self._make_room()
        self._latest[survivor] = self._latest[vertex]
        self._store({2 * survivor: [self._terms[number] for number in self._lists[2 * vertex]]})

    def fit(self, fetched: Ints, known: Ints, rng: np.random.Generator) -> Floats:
        """Learn from these vertices. Returns each one's verdict by a model that did not see it."""
        self._make_room()
        self._read(fetched)
        lengths = self._lists.spans[:, LENGTH]
        drawn = np.unique(rng.integers(len(self.graph), size=2 * BACKGROUND))
        background = rng.permutation(drawn[self._state.frontier.open[drawn]])[:BACKGROUND]
        rows = np.concatenate([2 * fetched, 2 * background, 2 * fetched + 1])
        labels = (known[rows // 2] == TARGET).astype(np.float32)
        costs = np.where(known[rows // 2], RIDGE, RIDGE / BACKGROUND_WEIGHT)
        order = rng.permutation(np.flatnonzero(lengths[rows]))
        weights, verdicts = _ridge(
            self._lists.spans, self._lists.items, rows, labels, costs, order, len(self._terms)
        )
        self._taught = [rows[order][labels[order] == label] for label in (1, 0)]

        hinted = np.flatnonzero(lengths[rows[: -len(fetched)]])
        own = hinted[hinted < len(fetched)]
        center = verdicts[own].mean() if len(own) else 0.0
        # Hints that predict nothing on the folds left out are scaled down to nothing.
        spread = verdicts[hinted] - verdicts[hinted].sum() / max(1, len(hinted))
        slope = np.clip((spread @ labels[hinted] + TRUST) / (spread @ spread + TRUST), 0, 1)
        self._weights, self._center = weights * np.float32(slope), float(center * slope)
        return np.where(lengths[2 * fetched] > 0, slope * (verdicts[: len(fetched)] - center), 0)

    def judge(self, vertices: Ints, columns: Floats) -> None:
        """Fill in three columns: whether each vertex has hints, whether it is promising, and the verdict."""
        self._make_room()
        _judge(self._lists.spans, self._lists.items, self._weights, self._center, vertices, columns)
        columns[:, 1] = self._promising[vertices]

    def evidence(self, vertices: Ints, count: int = 5) -> list[list[str]]:
        """The terms that speak most for each vertex."""
        if not len(self._weights):
            return [[] for _ in vertices]
        self._make_room()
        of_targets, of_others = (
            _shares(self._lists.spans, self._lists.items, rows, len(self._terms)) for rows in self._taught
        )
        weights = np.zeros(len(self._terms), np.float32)
        weights[: len(self._weights)] = self._weights
        weights[of_targets <= LIFT * of_others] = 0

        def best(numbers: Ints) -> list[str]:
            ranked = (number for number in numbers[np.argsort(-weights[numbers])] if weights[number] > 0)
            return list(dict.fromkeys(readable(self._terms[number]) for number in ranked))[:count]

        return [best(self._lists[2 * vertex]) for vertex in vertices.tolist()]

    @property
    def nbytes(self) -> int:
        return 160 * len(self._terms) + self._lists.nbytes + self._latest.nbytes

    def _make_room(self) -> None:
        if len(self.graph.labels) > len(self._latest):
            self._latest = grown(self._latest, len(self.graph.labels))
            self._promising = grown(self._promising, len(self._latest))
        self._lists.spans = grown(self._lists.spans, 2 * len(self._latest))

    def _read(self, fetched: Ints) -> None:
        """Take in the own text and attributes of those not yet read, where they differ from the hint."""
        contents = {}
        for vertex in fetched[self._latest[fetched] != -1].tolist():
            record, texts = self._state.records.get(vertex), self._state.texts
            if record and record.text << 32 | texts.find(record.attributes) != self._latest[vertex]:
                contents[2 * vertex + 1] = terms(texts.text(record.text), record.attributes)
        self._latest[fetched] = -1  # No hash is -1.
        self._store(contents)

    def _store(self, found: dict[int, list[str]]) -> None:
        if not found:
            return
        flat = [term for row in found.values() for term in row]
        numbers = list(map(self._numbers.get, flat))
        if None in numbers:
            numbers = [
                self._number(term) if number is None else number
                for term, number in zip(flat, numbers, strict=True)
            ]
        rows, sizes = np.array(list(found), np.int32), np.array(list(map(len, found.values())), np.int32)
        self._lists.reserve(rows, sizes)
        _extend(self._lists.spans, self._lists.items, rows, sizes, np.array(numbers, np.int32))

    def _number(self, term: str) -> int:
        if term not in self._numbers and len(self._terms) < VOCABULARY:
            self._numbers[term] = len(self._terms)
            self._terms.append(term)
        return self._numbers[term] if term in self._numbers else crc32(term.encode()) % VOCABULARY


@kernel
def _extend(spans: Ints, items: Ints, rows: Ints, sizes: Ints, numbers: Ints) -> None:
    """Add to each row those of its `numbers` that it lacks."""
    start = 0
    for row, size in zip(rows, sizes):  # noqa: B905 (numba has no strict)
        for number in numbers[start : start + size]:
            if spans[row, LENGTH] < MAX_TERMS and number not in members(spans, items, np.int64(row)):
                push(spans, items, np.int64(row), np.int64(number))
        start += size


@kernel
def _ridge(
    spans: Ints, items: Ints, rows: Ints, labels: Floats, costs: Floats, order: Ints, width: int
) -> tuple[Floats, Floats]:
    """Ridge regression on unit-length rows, by dual coordinate descent (Hsieh et al., 2008), once for each
    fold left out and once in full. Returns the full weights, and the rows' out-of-fold predictions."""
    weights = np.zeros((width, FOLDS + 1), np.float32)
    duals = np.zeros((len(rows), FOLDS + 1), np.float32)
    bias, step = np.zeros(FOLDS + 1, np.float32), np.zeros(FOLDS + 1, np.float32)
    verdicts = np.zeros(len(rows), np.float32)
    for epoch in range(EPOCHS + 1):
        for i in order:
            numbers, fold = members(spans, items, rows[i]), rows[i] // 2 % FOLDS
            scale = np.float32(1 / math.sqrt(len(numbers)))
            step[:] = 0
            for number in numbers:
                for lane in range(FOLDS + 1):
                    step[lane] += weights[number, lane]
            verdicts[i] = step[fold] * scale
            if epoch == EPOCHS:
                continue
            for lane in range(FOLDS + 1):
                error = labels[i] - step[lane] * scale - bias[lane] - costs[i] * duals[i, lane]
                step[lane] = (lane != fold) * error / (1.1 + costs[i])
                duals[i, lane] += step[lane]
                bias[lane] += 0.1 * step[lane]
            for number in numbers:
                for lane in range(FOLDS + 1):
                    weights[number, lane] += step[lane] * scale
    return weights[:, FOLDS].copy(), verdicts


@kernel
def _judge(spans: Ints, items: Ints, weights: Floats, center: float, vertices: Ints, columns: Floats) -> None:
    for i, vertex in enumerate(vertices):
        numbers, total = members(spans, items, 2 * vertex), 0.0
        for number in numbers:
            if number < len(weights):
                total += weights[number]
        if len(numbers):
            columns[i, 0], columns[i, 2] = 1, total / math.sqrt(len(numbers)) - center


@kernel
def _shares(spans: Ints, items: Ints, rows: Ints, width: int) -> Floats:
    """The share of these rows that hold each term."""
    shares = np.zeros(width, np.float32)
    for row in rows:
        for number in members(spans, items, row):
            shares[number] += 1 / len(rows)
    return shares
