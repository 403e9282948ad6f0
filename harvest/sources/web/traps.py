"""Endless series of pages that say nothing new, such as a calendar's months."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from time import monotonic

from harvest.sources import Postponed
from harvest.sources.web.urls import pattern
from harvest.text.tokens import words

RUN = 4
NEW_WORDS = 3
"""A page may have so many new words, such as a month's name, and still say nothing new."""
RICH_VOCABULARY = 2000
"""A family of pages with more words than this is no trap, and its words are no longer counted."""
TURN_SECONDS, LONGEST_HOLD = 0.02, 30.0
STALL_SECONDS = 2.0
"""With no other page fetched for so long, besides the delay, the session is taken to offer none."""


@dataclass(slots=True)
class PageFamily:
    """The fetched pages that share a pattern of URL."""

    vocabulary: set[str] = field(default_factory=set)
    pages: int = 0
    repeats: int = 0
    """How many of the latest, in a row, said nothing new."""
    misses: int = 0
    """How many of the latest, in a row, were no hits."""
    is_series: bool = False
    """Whether they lead to more of their own kind."""

    def read(self, text: str) -> None:
        self.pages += 1
        # Most patterns have one page, whose words it would be a waste to keep.
        if self.pages > 1 and len(self.vocabulary) < RICH_VOCABULARY:
            new = set(words(re.sub(r"\d+", " ", text))) - self.vocabulary
            self.repeats = self.repeats + 1 if len(new) <= NEW_WORDS else 0
            self.vocabulary.update(list(new)[:RICH_VOCABULARY])


class Traps:
    """A page that a series led to waits for all others while its family, or the series, says nothing new.

    It is not dropped, so a false alarm loses no page.
    """

    def __init__(self, delay: float) -> None:
        self._delay = delay
        self._families: defaultdict[str, PageFamily] = defaultdict(PageFamily)
        self._routes: dict[str, tuple[str, str]] = {}
        """For each page whose fetch is still to end, the patterns of its first parent and of itself."""
        self._waiting: Counter[tuple[str, str]] = Counter()
        self._progress = 0
        self._held: dict[str, tuple[int, float]] = {}
        """For each page that was put off, the latest progress that it saw, and when it first did."""

    def expect(self, nodes: Iterable[str], parent: str | None) -> None:
        """Take in pages that are seen for the first time."""
        origin = pattern(parent) if parent else ""
        for node in nodes:
            if node not in self._routes:
                self._routes[node] = route = origin, pattern(node)
                self._waiting[route] += 1
                if route[1] == origin:
                    self._families[origin].is_series = True

    def read(self, node: str, text: str) -> None:
        self._families[pattern(node)].read(text)

    def label(self, node: str, is_hit: bool) -> None:
        family = self._families[pattern(node)]
        family.misses = 0 if is_hit else family.misses + 1

    def check(self, node: str) -> None:
        """Raises `Postponed` for a page in a trap, as long as the crawl is getting on with better ones."""
        route = self._routes.get(node)
        if route and self._is_trap(route) and any(map(self._is_better, self._waiting)):
            if node not in self._held or self._held[node][0] != self._progress:
                self._held[node] = self._progress, monotonic()
            if monotonic() - self._held[node][1] < STALL_SECONDS + 2 * self._delay:
                # The more there are, the longer each stays away, or they would take up all the picks.
                raise Postponed(min((self._delay + TURN_SECONDS) * len(self._held), LONGEST_HOLD))

    def settle(self, node: str) -> None:
        """Note that the page's fetch has ended, in whatever way."""
        self._held.pop(node, None)
        if route := self._routes.pop(node, None):
            self._progress += not self._is_trap(route)
            self._waiting[route] -= 1
            if not self._waiting[route]:
                del self._waiting[route]

    def _is_trap(self, route: tuple[str, str]) -> bool:
        parent, own = map(self._family, route)
        return parent.is_series and max(parent.repeats, own.repeats) >= RUN

    def _is_better(self, route: tuple[str, str]) -> bool:
        own = self._family(route[1])
        return not self._is_trap(route) and min(own.repeats, own.misses) < RUN

    def _family(self, name: str) -> PageFamily:
        return self._families.get(name) or PageFamily()
