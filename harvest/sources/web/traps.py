"""Endless series of pages that say nothing new, such as a calendar's months."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harvest.sources import Postponed
from harvest.sources.web.urls import pattern
from harvest.text.tokens import words

RUN = 3
NEW_WORDS = 3
"""A page that has no more new words than this, such as the names of months, repeats its parent."""


class Descent(NamedTuple):
    """How a page was first linked, by one with the same pattern of URL."""

    step: tuple[int, ...]
    """How the numbers in the URL changed."""
    is_regular: bool
    """Whether the parent was reached by the same step."""
    run: int
    parent_words: NDArray[np.int64]


class Traps:
    """What lies beyond a few repetitive steps waits for all other pages. A false alarm loses nothing."""

    def __init__(self, hold_seconds: float) -> None:
        self._hold_seconds = hold_seconds
        self._descents: dict[str, Descent] = {}
        self._ordinary: set[str] = set()
        """The pages outside any trap whose fetch is still to end."""
        self._progress = 0
        self._suspects: dict[str, tuple[int, float]] = {}
        """For each page in a trap, the progress when it was last put off, and for how long."""

    def expect(self, nodes: Iterable[str]) -> None:
        self._ordinary.update(nodes)

    def check(self, node: str) -> None:
        """Raises `Postponed` for a page in a trap, as long as the crawl is getting on with others."""
        progress, seconds = self._suspects.get(node, (self._progress, 0))
        if self._ordinary and progress != self._progress:
            self._suspects[node] = self._progress, min(2 * seconds, 16 * self._hold_seconds)
            raise Postponed(seconds)

    def settle(self, node: str) -> None:
        """Note that the page's fetch has ended, in whatever way."""
        self._progress += node in self._ordinary
        self._ordinary.discard(node)
        self._descents.pop(node, None)
        self._suspects.pop(node, None)

    def observe(self, node: str, text: str, new_links: Mapping[str, list[str]]) -> None:
        """Take in a page, and the texts of those of its links that no earlier page had."""
        descent, own_pattern = self._descents.get(node), pattern(node)
        series = [link for link in new_links if pattern(link) == own_pattern]
        run = 0
        if descent or series:
            # The pages of a long index differ only in their links.
            text = " ".join([text, *chain.from_iterable(new_links.values())])
            own_words = np.fromiter(map(hash, set(words(re.sub(r"\d+", " ", text)))), np.int64)
            if descent and len(np.setdiff1d(own_words, descent.parent_words)) <= NEW_WORDS:
                run = descent.run + descent.is_regular
            for link in series:
                step = tuple(new - old for new, old in zip(_numbers(link), _numbers(node), strict=False))
                self._descents[link] = Descent(step, not descent or step == descent.step, run, own_words)
        if run >= RUN:
            self._suspects.update(dict.fromkeys(new_links, (-1, self._hold_seconds)))
        else:
            self.expect(new_links)


def _numbers(node: str) -> list[int]:
    return list(map(int, re.findall(r"-?\d{1,18}", node)))
