"""A priority queue of vertices, whose scores can change."""

import numpy as np

from harvest.arrays import Flags, Floats, Int, Ints, grown, kernel


class Ranking:
    """A binary heap that starts at `heap[1]`; `heap[0]` is its size. Ties fall in an order set by `salt`."""

    def __init__(self, salt: int) -> None:
        self.scores: Floats = np.zeros(16, np.float32)
        self._heap: Ints = np.zeros(17, np.int32)
        self._places: Ints = np.zeros(16, np.int32)
        self._salt = salt

    def put(self, vertices: Ints, scores: Floats, size: int) -> None:
        """Add vertices, or give them new scores. All are below `size`."""
        if size > len(self.scores):
            self.scores, self._places = grown(self.scores, size), grown(self._places, size)
            self._heap = grown(self._heap, len(self.scores) + 1)
        _put(self._heap, self._places, self.scores, self._salt, vertices, scores)

    def take(self, count: int, is_open: Flags) -> Ints:
        """Remove and return the best open vertices. Closed ones that were ahead of them are dropped."""
        return _take(self._heap, self._places, self.scores, self._salt, count, is_open)

    @property
    def nbytes(self) -> int:
        return 3 * self.scores.nbytes


@kernel
def _ahead(scores: Floats, salt: int, one: int, other: int) -> bool:
    if scores[one] != scores[other]:
        return bool(scores[one] > scores[other])
    return _shuffled(one + salt) > _shuffled(other + salt)


@kernel
def _shuffled(number: int) -> int:
    number = (number * 0x45D9F3B) & 0xFFFFFFFF
    return ((number >> 16 ^ number) * 0x45D9F3B) & 0xFFFFFFFF


@kernel
def _settle(heap: Ints, places: Ints, scores: Floats, salt: int, vertex: int, place: Int) -> None:
    """Sift a vertex up or down from `place` to where it belongs."""
    while place > 1 and _ahead(scores, salt, vertex, heap[place >> 1]):
        heap[place] = heap[place >> 1]
        places[heap[place]] = place
        place >>= 1
    while 2 * place <= heap[0]:
        child = 2 * place
        if child < heap[0] and _ahead(scores, salt, heap[child + 1], heap[child]):
            child += 1
        if not _ahead(scores, salt, heap[child], vertex):
            break
        heap[place] = heap[child]
        places[heap[place]] = place
        place = child
    heap[place] = vertex
    places[vertex] = place


@kernel
def _put(heap: Ints, places: Ints, scores: Floats, salt: int, vertices: Ints, news: Floats) -> None:
    for row, vertex in enumerate(vertices):
        if not places[vertex]:
            heap[0] += 1
            places[vertex] = heap[0]
        scores[vertex] = news[row]
        _settle(heap, places, scores, salt, vertex, np.int64(places[vertex]))


@kernel
def _take(heap: Ints, places: Ints, scores: Floats, salt: int, count: int, is_open: Flags) -> Ints:
    taken, found = np.empty(min(count, heap[0]), np.int32), 0
    while found < len(taken) and heap[0]:
        best, last = heap[1], heap[heap[0]]
        heap[0] -= 1
        if heap[0]:
            _settle(heap, places, scores, salt, last, np.int64(1))
        places[best] = 0
        if is_open[best]:
            taken[found] = best
            found += 1
    return taken[:found]
