"""A set of byte strings, numbered in order. A dict of them takes thrice this room."""

import secrets
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from harvest.arrays import Int, Ints, grown, kernel


class Strings:
    """An open-addressing hash table over one buffer. It only grows, so other threads may read old entries."""

    def __init__(self) -> None:
        self._count = 0
        self._bytes: Ints = np.zeros(256, np.uint8)
        self._starts: Ints = np.zeros(17, np.int64)
        self._hashes: Ints = np.zeros(16, np.int32)
        self._slots: Ints = np.full(32, -1, np.int32)
        # Crawled pages choose their ids, and must not be able to make them collide. No number depends on it.
        self._key = secrets.randbits(63)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: int) -> bytes:
        return self._bytes[self._starts[number] : self._starts[number + 1]].tobytes()

    def first(self, count: int) -> Iterator[bytes]:
        view = self._bytes.data
        return (bytes(view[start:stop]) for start, stop in pairwise(self._starts[: count + 1].tolist()))

    def find(self, string: bytes) -> int:
        """Its number, or -1."""
        return _find(self._bytes, self._starts, self._hashes, self._slots, self._key, string)

    def add(self, strings: Sequence[bytes]) -> Ints:
        """The numbers of these strings, new or not."""
        return self.add_packed(b"".join(strings), np.fromiter(map(len, strings), np.int64, len(strings)))

    def add_packed(self, given: bytes, lengths: Ints) -> Ints:
        """The same, for strings of these lengths that stand end to end."""
        most = self._count + len(lengths)
        self._bytes = grown(self._bytes, int(self._starts[self._count]) + len(given))
        if most > len(self._hashes):
            self._hashes = grown(self._hashes, most)
            self._starts = grown(self._starts, len(self._hashes) + 1)
            self._slots = _index(self._hashes[: self._count], 2 * len(self._hashes))
        numbers, self._count = _add(
            self._bytes, self._starts, self._hashes, self._slots, self._key, self._count, given, lengths
        )
        return numbers

    @property
    def nbytes(self) -> int:
        return int(self._starts[self._count]) + 12 * self._count + self._slots.nbytes


@kernel
def _hash(key: int, given: bytes, at: Int, length: Int) -> Int:
    code = np.uint64(key)
    for place in range(at, at + length):
        code = (code ^ code >> np.uint64(29) ^ np.uint64(given[place])) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64(code >> np.uint64(33))


@kernel
def _probe(
    held: Ints, starts: Ints, hashes: Ints, slots: Ints, code: Int, given: bytes, at: Int, length: Int
) -> Int:
    """The slot that holds `given[at : at + length]`, or else the free one where it belongs."""
    slot = code % len(slots)
    while slots[slot] >= 0:
        number = np.int64(slots[slot])
        if hashes[number] == code and starts[number + 1] - starts[number] == length:
            start, difference = starts[number], 0
            for place in range(length):
                difference += given[at + place] != held[start + place]
            if not difference:
                break
        slot = (slot + 1) % len(slots)
    return slot


@kernel
def _find(held: Ints, starts: Ints, hashes: Ints, slots: Ints, key: int, given: bytes) -> int:
    at, length = np.int64(0), np.int64(len(given))
    return int(slots[_probe(held, starts, hashes, slots, _hash(key, given, at, length), given, at, length)])


@kernel
def _add(
    held: Ints, starts: Ints, hashes: Ints, slots: Ints, key: int, count: int, given: bytes, lengths: Ints
) -> tuple[Ints, int]:
    numbers, at = np.empty(len(lengths), np.int32), np.int64(0)
    for i in range(len(lengths)):
        length = np.int64(lengths[i])
        code = _hash(key, given, at, length)
        slot = _probe(held, starts, hashes, slots, code, given, at, length)
        if slots[slot] < 0:
            slots[slot], hashes[count], starts[count + 1] = count, code, starts[count] + length
            for place in range(length):
                held[starts[count] + place] = given[at + place]
            count += 1
        numbers[i] = slots[slot]
        at += length
    return numbers, count


@kernel
def _index(hashes: Ints, size: int) -> Ints:
    slots = np.full(size, -1, np.int32)
    for number, code in enumerate(hashes):
        slot = code % size
        while slots[slot] >= 0:
            slot = (slot + 1) % size
        slots[slot] = number
    return slots
