"""Node ids and their vertices. Ids are most of a large session, and a dict of them takes thrice this room."""

from collections.abc import Iterator, Sequence

import numpy as np

from harvest.arrays import Int, Ints, grown, kernel


class Ids:
    """An open-addressing hash table over one buffer of UTF-8. A NUL, which no id holds, ends each id."""

    def __init__(self) -> None:
        self._count = 0
        self._text: Ints = np.zeros(256, np.uint8)
        self._starts: Ints = np.zeros(17, np.int64)
        self._hashes: Ints = np.zeros(16, np.int64)
        self._vertices: Ints = np.zeros(16, np.int32)
        """Each id's own place, or after a merge the survivor's."""
        self._slots: Ints = np.full(32, -1, np.int32)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, vertex: int) -> str:
        return self._text[self._starts[vertex] : self._starts[vertex + 1] - 1].tobytes().decode()

    def __iter__(self) -> Iterator[str]:
        return iter(self._text[: self._starts[self._count]].tobytes().decode().split("\0")[:-1])

    def find(self, node: str) -> int:
        """The id's vertex, or -1."""
        place = self._place(node)
        return -1 if place < 0 else int(self._vertices[place])

    def add(self, nodes: Sequence[str]) -> Ints:
        """The vertices of these ids. New ones are numbered in order."""
        given, most = "\0".join([*nodes, ""]).encode(), self._count + len(nodes)
        self._text = grown(self._text, int(self._starts[self._count]) + len(given))
        if most > len(self._hashes):
            self._hashes, self._vertices = grown(self._hashes, most), grown(self._vertices, most)
            self._starts = grown(self._starts, len(self._hashes) + 1)
            self._slots = _index(self._hashes[: self._count], 2 * len(self._hashes))
        hashes = np.fromiter(map(hash, nodes), np.int64, len(nodes))
        vertices, self._count = _add(
            self._text, self._starts, self._hashes, self._slots, self._vertices, self._count, given, hashes
        )
        return vertices

    def redirect(self, node: str, vertex: int) -> None:
        self._vertices[self._place(node)] = vertex

    @property
    def nbytes(self) -> int:
        return int(self._starts[self._count]) + 20 * self._count + self._slots.nbytes

    def _place(self, node: str) -> int:
        given = node.encode() + b"\0"
        slot = _probe(self._text, self._starts, self._hashes, self._slots, given, np.int64(0), hash(node))
        return int(self._slots[slot])


@kernel
def _probe(text: Ints, starts: Ints, hashes: Ints, slots: Ints, given: bytes, at: Int, code: int) -> int:
    """The slot that holds the id at `given[at:]`, or else the free one where it belongs."""
    slot = code % len(slots)
    while slots[slot] >= 0:
        if hashes[slots[slot]] == code:
            start, same = starts[slots[slot]], 0
            while given[at + same] and given[at + same] == text[start + same]:
                same += 1
            if given[at + same] == text[start + same]:
                break
        slot = (slot + 1) % len(slots)
    return slot


@kernel
def _add(
    text: Ints, starts: Ints, hashes: Ints, slots: Ints, vertices: Ints, count: int, given: bytes, codes: Ints
) -> tuple[Ints, int]:
    found, at = np.empty(len(codes), np.int32), np.int64(0)
    for i, code in enumerate(codes):
        slot = _probe(text, starts, hashes, slots, given, at, code)
        if slots[slot] < 0:
            slots[slot], hashes[count], vertices[count] = count, code, count
            length = 0
            while given[at + length]:
                text[starts[count] + length] = given[at + length]
                length += 1
            starts[count + 1] = starts[count] + length + 1
            count += 1
        found[i] = vertices[slots[slot]]
        at += starts[slots[slot] + 1] - starts[slots[slot]]
    return found, count


@kernel
def _index(hashes: Ints, size: int) -> Ints:
    slots = np.full(size, -1, np.int32)
    for place, code in enumerate(hashes):
        slot = code % size
        while slots[slot] >= 0:
            slot = (slot + 1) % size
        slots[slot] = place
    return slots
