"""One growable list of integers for each vertex, packed in a single array."""

import numpy as np

from harvest.arrays import Int, Ints, grown, kernel

START, LENGTH, ROOM = range(3)


class Lists:
    """A full list moves to the end of `items` with twice the room. `items[0]` counts the places in use."""

    def __init__(self) -> None:
        self.spans: Ints = np.zeros((16, 3), np.int32)
        self.items: Ints = np.zeros(64, np.int32)
        self.items[0] = 1

    def __getitem__(self, row: int) -> Ints:
        start, length, _ = self.spans[row].tolist()
        return self.items[start : start + length]

    def reserve(self, rows: Ints, sizes: Ints) -> None:
        """Make sure that `push` can add so many items to each of these rows."""
        self.items = grown(self.items, _needed(self.spans, self.items, rows, sizes))

    @property
    def nbytes(self) -> int:
        return self.spans.nbytes + self.items.nbytes


@kernel
def _needed(spans: Ints, items: Ints, rows: Ints, sizes: Ints) -> int:
    needed: int = items[0]
    for i, row in enumerate(rows):
        if spans[row, LENGTH] + sizes[i] > spans[row, ROOM]:
            needed += 4 * (spans[row, LENGTH] + sizes[i])
    return needed


@kernel
def members(spans: Ints, items: Ints, row: Int) -> Ints:
    return items[spans[row, START] : spans[row, START] + spans[row, LENGTH]]


@kernel
def push(spans: Ints, items: Ints, row: Int, item: Int) -> None:
    length = spans[row, LENGTH]
    if length == spans[row, ROOM]:
        for place in range(length):
            items[items[0] + place] = items[spans[row, START] + place]
        spans[row, START] = items[0]
        spans[row, ROOM] = max(1, 2 * length)
        items[0] += spans[row, ROOM]
    items[spans[row, START] + length] = item
    spans[row, LENGTH] += 1
