"""Node ids and their vertices."""

from collections.abc import Iterator, Sequence

import numpy as np

from harvest.arrays import Ints, grown
from harvest.engine.strings import Strings


class Ids:
    def __init__(self) -> None:
        self._names = Strings()
        self.survivors: Ints = np.zeros(16, np.int32)
        """Each vertex itself, or after a merge the one that it became."""

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, vertex: int) -> str:
        return self._names[vertex].decode()

    def first(self, count: int) -> Iterator[str]:
        return map(bytes.decode, self._names.first(count))

    def find(self, node: str) -> int:
        """The id's vertex, or -1."""
        number = self._names.find(node.encode())
        return -1 if number < 0 else self.survivors.item(number)

    def add(self, nodes: Sequence[str]) -> Ints:
        """The vertices of these ids. New ones are numbered in order."""
        known = len(self._names)
        numbers = self._names.add(list(map(str.encode, nodes)))
        if (count := len(self._names)) > known:
            self.survivors = grown(self.survivors, count)
            self.survivors[known:count] = np.arange(known, count)
        return self.survivors[numbers]

    def redirect(self, node: str, vertex: int) -> None:
        self.survivors[self._names.find(node.encode())] = vertex

    @property
    def nbytes(self) -> int:
        return self._names.nbytes + 4 * len(self)
