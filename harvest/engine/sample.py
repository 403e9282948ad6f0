"""The uniform draws of a session, in the order in which they are used."""

import random
from collections.abc import Iterator


class UniformSample(list[str]):
    """Every draw, repeats included. Any first part of it is a uniform sample, however the draws were listed.

    Without a `seed` they keep the order given, as they do in a log of format 1.
    """

    def __init__(self, seed: int | None) -> None:
        super().__init__()
        self.reached = 0
        """How many have had their turn. Their places are fixed."""
        self._random = None if seed is None else random.Random(f"sample {seed}").random

    @property
    def is_shuffled(self) -> bool:
        return self._random is not None

    def add(self, draws: list[str]) -> None:
        """Shuffle these in among the draws that still wait for their turn."""
        if self._random is None:
            self.extend(draws)
            return
        for draw in sorted(draws):
            self.append(draw)
            place = self.reached + int(self._random() * (len(self) - self.reached))
            self[-1], self[place] = self[place], draw

    def waiting(self, stop: int | None = None) -> Iterator[str]:
        """The draws whose turn is to come, up to the place `stop`."""
        return map(self.__getitem__, range(self.reached, len(self) if stop is None else min(stop, len(self))))
