"""What is shown of each node, as rows for a text model: its terms, a candidate's links, and its meaning."""

import math
from typing import NamedTuple

import numpy as np

from harvest.arrays import Floats, Ints, grown, kernel
from harvest.engine.changes import Shown
from harvest.engine.frontier import CANDIDATE
from harvest.engine.graph import LISTED_OUT, OUT, SHIFT
from harvest.engine.lists import LENGTH, members
from harvest.engine.state import State
from harvest.learners.text import TextRows
from harvest.selection.term_index import SHORT, TermIndex, weigh
from harvest.selection.vectors import TextVectors

TOPIC = 0
"""The topic's row. A vertex has two: `hint_row` and `own_row`."""
HINT_CHARACTERS, OWN_CHARACTERS = 20_000, 3000
"""How much is read of a hint, and of the text that a fetch brings."""
MEANING = 2.0
REFERENCES, CITERS = 0.3, 0.25
"""The weights of a row's other parts in its squared length, beside 1 for its terms."""


def hint_row(vertices: Ints) -> Ints:
    return 2 * vertices + 1


def own_row(vertices: Ints) -> Ints:
    """What its fetch showed of it, if that is not just its hint."""
    return 2 * vertices + 2


class Columns(NamedTuple):
    """What a fit's columns mean. They are the terms and links that it trained on, less those of one row."""

    of_terms: Ints
    of_links: Ints
    """Both count from 1, and 0 is no column. Link `2 * vertex` cites it; the next is the reverse."""
    width: int
    idf: Floats
    centre: Floats
    """That of the vectors, or empty if they are not used."""
    meaning: float
    """The vectors' weight in a row's squared length."""


class Documents:
    def __init__(self, state: State, salt: int) -> None:
        self._state = state
        self.index = TermIndex()
        self.vectors = TextVectors(state, salt)
        self.texts: Ints = np.zeros(16, np.int32)
        """By row, the number of the text that stands for its meaning: the longest."""
        self.topic_slot = 0
        self.has_hints = self.has_links = False
        self._lengths: Ints = np.zeros(16, np.int32)
        self._latest: Ints = np.zeros(16, np.int64)
        """By row, its latest text and attributes. Most sources show the same beside every link."""
        self._citations: Ints = np.zeros(0, np.int32)
        """By vertex, how many candidates cite it."""
        self._short = self._long = 0

    @property
    def are_short(self) -> bool:
        return self._short > self._long

    def make_room(self) -> None:
        if (size := 2 * self._state.graph.capacity + 1) > len(self.texts):
            self.texts, self._lengths = grown(self.texts, size), grown(self._lengths, size)
            self._latest, self.index.rows.spans = (
                grown(self._latest, size),
                grown(self.index.rows.spans, size),
            )

    def show(self, shown: Shown) -> Ints:
        """Take in hints. Returns the vertices for which they were news."""
        new = _news(self._latest, shown.vertices, shown.texts, shown.attributes)
        vertices: Ints = shown.vertices[new]
        if len(new):
            self.has_hints = True
            self._add(hint_row(vertices), shown.texts[new], shown.attributes[new])
        return vertices

    def cite(self, arcs: Ints) -> None:
        """Take in a candidate's new links."""
        self.has_links = True
        self._citations = grown(self._citations, self._state.graph.capacity)
        self._citations[arcs[arcs & self._citing > 0] >> SHIFT] += 1

    def hand_over(self, vertex: int, survivor: int) -> None:
        """Pass on the hints of an id that leads to a node not yet fetched, whose label they foretold."""
        row, other = 2 * vertex + 1, 2 * survivor + 1
        if len(self.index.rows[row]) > len(self.index.rows[other]):
            for array in (self.index.rows.spans, self.texts, self._lengths, self._latest):
                array[[row, other]] = array[[other, row]]

    def read_own(self, fetched: Ints) -> None:
        """Take in the own text and attributes of those not yet read, where they differ from the hint."""
        records, texts = self._state.records, self._state.texts
        rows, own, attributes = [], [], []
        for vertex in fetched[self._latest[own_row(fetched)] == 0].tolist():
            row, record = 2 * vertex + 2, records.get(vertex)
            self._latest[row] = -1
            if record and record.text << 32 | texts.find(record.attributes) != self._latest[row - 1]:
                rows.append(row)
                own.append((texts.text(record.text) or "")[:OWN_CHARACTERS])
                attributes.append(record.attributes)
                self.texts[row] = record.text * bool(own[-1])
        self.index.add(rows, own, attributes)

    def set_topic(self, topic: str | None) -> None:
        self.index.clear(TOPIC)
        self.index.add([TOPIC], [topic], [None])
        self.topic_slot = 0

    def is_empty(self, rows: Ints) -> np.ndarray:
        empty: np.ndarray = self.index.rows.spans[rows, LENGTH] == 0
        if self.has_links:
            empty &= (rows % 2 == 0) | (self._state.graph.arcs.spans[(rows - 1) // 2, LENGTH] == 0)
        return empty

    def columns(self, rows: Ints, centre: Floats) -> Columns:
        """The columns for a fit on these rows."""
        links = 2 * len(self._state.graph) * self.has_links
        # Numbered by themselves, the terms and links come out as they are, to be renumbered.
        numbers = np.arange(1, len(self.index) + links + 1, dtype=np.int32)
        terms, meaning = len(self.index), MEANING if self.are_short else MEANING / 20
        everything = Columns(numbers[:terms], numbers[terms:], 0, self.index.idf(), centre, meaning)
        used = np.zeros(len(numbers), np.bool_)
        used[self._sparse(rows, everything)[1]] = True
        used[:terms] &= self.index.frequencies[:terms] > 1
        used[self.index.terms(TOPIC)] = True
        kept, numbers = np.flatnonzero(used), np.zeros(len(used), np.int32)
        numbers[kept] = np.arange(1, len(kept) + 1)
        return everything._replace(of_terms=numbers[:terms], of_links=numbers[terms:], width=len(kept))

    def rows(self, rows: Ints, columns: Columns) -> TextRows:
        starts, places, values = self._sparse(rows, columns)
        vectors: Floats = np.zeros((len(rows), 0), np.float32)
        if len(columns.centre):
            slots, meaning = self.vectors.slots(self.texts[rows]), columns.meaning
            slots[rows == TOPIC] = self.topic_slot
            vectors = self.vectors.centred(slots, columns.centre, math.sqrt(meaning / (1 + meaning)))
            values /= np.float32(math.sqrt(1 + meaning))
        return TextRows(
            starts, places, values, columns.width, vectors, (rows + 1) // 2, lambda: self._texts(rows)
        )

    @property
    def nbytes(self) -> int:
        return self.index.nbytes + self.vectors.nbytes + 4 * self.texts.nbytes + self._citations.nbytes

    @property
    def _citing(self) -> int:
        return OUT if self._state.graph.directed else LISTED_OUT

    def _add(self, rows: Ints, numbers: Ints, attributes: Ints) -> None:
        held = self._state.texts
        texts = [(held.text(number) or "")[:HINT_CHARACTERS] for number in numbers.tolist()]
        self.index.add(rows.tolist(), texts, list(map(held.attributes, attributes.tolist())))
        for row, number, length in zip(rows.tolist(), numbers.tolist(), map(len, texts), strict=True):
            if length and length > self._lengths[row]:
                self.texts[row], self._lengths[row] = number, length
            self._short, self._long = self._short + (0 < length <= SHORT), self._long + (length > SHORT)

    def _texts(self, rows: Ints) -> list[str]:
        held, topic = self._state.texts, self._state.settings.topic
        return [(topic if row == TOPIC else held.text(self.texts[row])) or "" for row in rows.tolist()]

    def _sparse(self, rows: Ints, columns: Columns) -> tuple[Ints, Ints, Floats]:
        state, terms = self._state, self.index.rows
        self._citations = grown(self._citations, state.graph.capacity * self.has_links)
        return _sparse(
            *(
                terms.spans,
                terms.items,
                columns.of_terms,
                columns.idf,
                1 + math.log(1 + self.index.documents),
            ),
            *(state.graph.arcs.spans, state.graph.arcs.items, state.frontier.origins, self._citations),
            *(columns.of_links, self._citing, 1 + state.candidates, rows),
        )


@kernel
def _news(latest: Ints, vertices: Ints, texts: Ints, attributes: Ints) -> Ints:
    """The places of the hints that differ from their vertex's latest, which they then become."""
    is_new = np.zeros(len(vertices), np.bool_)
    for i, vertex in enumerate(vertices):
        hint = np.int64(texts[i]) << 32 | attributes[i]
        is_new[i], latest[2 * vertex + 1] = hint != latest[2 * vertex + 1], hint
    return np.flatnonzero(is_new)


@kernel
def _sparse(
    term_spans: Ints, term_items: Ints, of_terms: Ints, idf: Floats, rarest: float,
    spans: Ints, items: Ints, origins: Ints, citations: Ints,
    of_links: Ints, citing: int, pool: int, rows: Ints,
) -> tuple[Ints, Ints, Floats]:  # fmt: skip
    """The rows as a CSR matrix, each of unit length before the entries without a column are left out.

    A link counts if a candidate is at either end. A node is taken to cite itself, so that two are alike if
    they cite the same works, if the same works cite them, or if one cites the other.
    """
    size = 0
    for row in rows:
        size += term_spans[row, LENGTH] + (spans[row // 2, LENGTH] + 2 if row % 2 and len(of_links) else 0)
    starts, columns, values = (
        np.zeros(len(rows) + 1, np.int32),
        np.empty(size, np.int32),
        np.empty(size, np.float32),
    )
    for i, row in enumerate(rows):
        start, entries = np.int64(starts[i]), members(term_spans, term_items, np.int64(row))
        total = weigh(entries, idf, rarest, columns, values, start)
        stop = start + len(entries)
        for at in range(start, stop):
            columns[at] = of_terms[columns[at]] if columns[at] < len(of_terms) else 0
        if row % 2 and len(of_links):
            vertex = np.int64(row // 2)
            arcs = members(spans, items, vertex)
            for reverse, weight in enumerate((REFERENCES, CITERS)):
                first, squares = stop, 0.0
                for place in range(-1, len(arcs)):
                    other = vertex if place < 0 else arcs[place] >> SHIFT
                    counts = (origins[vertex] | origins[other]) & CANDIDATE and (
                        arcs[place] & citing == 0
                    ) == reverse
                    if place < 0 or counts:
                        link = 2 * other + reverse
                        columns[stop] = of_links[link] if link < len(of_links) else 0
                        values[stop] = 1 if reverse else 1 + math.log((1 + pool) / (1 + citations[other]))
                        squares += values[stop] ** 2
                        stop += 1
                values[first:stop] *= math.sqrt(weight / squares)
                total += weight
        kept, scale = start, 1 / math.sqrt(total)
        for at in range(start, stop):  # Without a branch, which could not be predicted.
            column = columns[at]
            columns[kept], values[kept] = column - 1, values[at] * scale
            kept += column > 0
        starts[i + 1] = kept
    return starts, columns[: starts[-1]], values[: starts[-1]]
