"""The terms of each text that is shown, and their TF-IDF weights."""

import math
from collections.abc import Sequence

import numpy as np

from harvest.arrays import Floats, Int, Ints, grown, kernel
from harvest.engine.lists import LENGTH, ROOM, START, Lists, members, push
from harvest.engine.strings import Strings
from harvest.selection.terms import attribute_terms
from harvest.text.tokens import words
from harvest.wire import Attributes

KEYS = 2**22
"""Terms are hashed to so many keys, which bounds memory."""
MAX_TERMS = 4096
"""The most that count of any one node."""
STEM = 6
"""A word's first letters stand for its stem, in any language. One with a digit is a name, and stays whole."""
SHORT = 300
"""The most characters of a short text. It needs its whole words too, and its meaning; a long one does not."""
TITLE_REPEATS = 2
"""The first of several lines counts so many times more."""
AT_ONCE = 256

# An entry of a row is `term << 4 | count`.
MAX_COUNT = 15
_TF = np.array([0, *(1 + np.log(np.arange(1, MAX_COUNT + 1)))], np.float32)


class TermIndex:
    """Rows of terms: a stem, a word, a pair of stems, or an attribute's value. Terms are numbered."""

    def __init__(self) -> None:
        self.rows = Lists()
        self.documents = 0
        self.frequencies: Ints = np.zeros(16, np.int32)
        """How many rows hold each term."""
        self._keys = Strings()
        self._places: Ints = np.zeros(16, np.int32)

    def __len__(self) -> int:
        return len(self._keys)

    def add(
        self, rows: Sequence[int], texts: Sequence[str | None], attributes: Sequence[Attributes | None]
    ) -> None:
        """Add to each row the terms of a text and of a set of attributes."""
        for start in range(0, len(rows), AT_ONCE):
            some = slice(start, start + AT_ONCE)
            pieces = [
                piece for each in zip(texts[some], attributes[some], strict=True) for piece in _pieces(*each)
            ]
            keys, counts = _keys(b"".join(pieces), np.fromiter(map(len, pieces), np.int64, len(pieces)))
            terms = self._keys.add_packed(keys.tobytes(), np.full(len(keys), keys.itemsize))
            self.frequencies, self._places = (
                grown(self.frequencies, len(self)),
                grown(self._places, len(self)),
            )
            into, counts = np.array(rows[some], np.int32), counts[::2] + counts[1::2]
            # A row that is listed twice grows twice.
            self.rows.reserve(
                into, counts if len(set(rows[some])) == len(into) else (into == into[:, None]) @ counts
            )
            self.documents += _extend(
                self.rows.spans, self.rows.items, self.frequencies, self._places, into, counts, terms
            )

    def clear(self, row: int) -> None:
        self.frequencies[self.terms(row)] -= 1
        self.documents -= bool(len(self.rows[row]))
        self.rows.spans[row, LENGTH] = 0

    def terms(self, row: int) -> Ints:
        return self.rows[row] >> 4

    def term(self, word: str, is_attribute: bool) -> int:
        """The number of a word's stem or of an attribute's term, or -1."""
        piece = word.encode()
        keys, _ = _keys(piece, np.array([0, len(piece)] if is_attribute else [len(piece), 0]))
        return self._keys.find(keys[:1].tobytes())

    def shares(self, rows: Ints) -> Floats:
        """The share of these rows that hold each term."""
        entries = np.concatenate([np.zeros(0, np.int32), *(self.rows[row] for row in rows.tolist())])
        return np.bincount(entries >> 4, minlength=len(self)) / max(1, len(rows))

    def idf(self) -> Floats:
        """Each term's inverse document frequency."""
        by_frequency = 1 + np.log((1 + self.documents) / np.arange(1, self.documents + 2), dtype=np.float32)
        rarities: Floats = by_frequency.take(self.frequencies[: len(self)])
        return rarities

    @property
    def nbytes(self) -> int:
        return self._keys.nbytes + 2 * self.frequencies.nbytes + self.rows.nbytes


def _pieces(text: str | None, attributes: Attributes | None) -> tuple[bytes, bytes]:
    """A row's words and its attributes' terms, each joined by NUL. Two of those end a line."""
    tags = "\0".join(attribute_terms(attributes)).encode()
    if not text:
        return b"", tags
    title, _, body = text.strip().partition("\n")
    lines = ["\0".join(words(title))]
    if body:
        lines = [*lines * (1 + TITLE_REPEATS * (len(title) < 500)), "\0".join(words(body))]
    return "\0\0".join(lines).encode(), tags


@kernel
def _key(code: np.uint64) -> np.int32:
    return np.int32((code * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) % np.uint64(KEYS))


@kernel
def _keys(pieces: bytes, lengths: Ints) -> tuple[Ints, Ints]:
    """The terms' keys, and how many each piece has. Pieces of words and of attributes alternate."""
    keys, counts = np.empty(len(pieces) + 2 * len(lengths), np.int32), np.zeros(len(lengths), np.int32)
    prime, empty, used, start = np.uint64(0x100000001B3), np.uint64(0xCBF29CE484222325), 0, 0
    for piece, length in enumerate(lengths):
        word, stem, previous, letters, has_digit, before = empty, empty, empty, 0, False, used
        is_words = piece % 2 == 0
        for at in range(start, start + length + 1):
            byte = pieces[at] if at < start + length else 0
            if byte:
                letters += byte & 0xC0 != 0x80  # The later bytes of a letter start with the bits 10.
                has_digit |= 48 <= byte < 58
                word = (word ^ np.uint64(byte)) * prime  # FNV-1a
                stem = word if letters <= STEM or has_digit or not is_words else stem
                continue
            if letters:
                keys[used] = _key(stem + np.uint64(piece % 2))
                used += 1
            if stem != word and length <= SHORT:
                keys[used] = _key(word)
                used += 1
            if letters and previous != empty and is_words:
                keys[used] = _key(previous * prime + stem)
                used += 1
            word, stem, previous, letters, has_digit = empty, empty, stem, 0, False
        counts[piece] = used - before
        start += length
    return keys[:used], counts


@kernel
def _extend(
    spans: Ints, items: Ints, frequencies: Ints, places: Ints, rows: Ints, counts: Ints, terms: Ints
) -> int:
    """Count each row's new terms. Returns how many rows have their first."""
    at, started = 0, 0
    for i in range(len(rows)):
        row = np.int64(rows[i])
        was_empty, is_new = spans[row, LENGTH] == 0, spans[row, ROOM] == 0
        if is_new:  # Most rows never grow, so a new one gets just the room that it fills.
            spans[row, START], spans[row, ROOM] = items[0], counts[i]
        for place, entry in enumerate(members(spans, items, row)):
            places[entry >> 4] = place + 1
        for term in terms[at : at + counts[i]]:
            if places[term]:
                place = spans[row, START] + places[term] - 1
                items[place] += items[place] & MAX_COUNT < MAX_COUNT
            elif spans[row, LENGTH] < MAX_TERMS:
                push(spans, items, row, np.int64(term << 4 | 1))
                places[term] = spans[row, LENGTH]
                frequencies[term] += 1
        at += counts[i]
        if is_new:
            spans[row, ROOM] = spans[row, LENGTH]
            items[0] += spans[row, LENGTH]
        for entry in members(spans, items, row):
            places[entry >> 4] = 0
        started += was_empty and spans[row, LENGTH] > 0
    return started


@kernel
def weigh(entries: Ints, idf: Floats, rarest: float, terms: Ints, values: Floats, at: Int) -> float:
    """Write a row's terms and weights from `at` on. Returns their squared length: 1, or 0 if none."""
    total = 0.0
    for place, entry in enumerate(entries):
        term = entry >> 4
        terms[at + place] = term
        values[at + place] = _TF[entry & MAX_COUNT] * (idf[term] if term < len(idf) else rarest)
        total += values[at + place] ** 2
    for place in range(len(entries)):
        values[at + place] /= math.sqrt(total)
    return 1.0 if total else 0.0
