"""Pages that say the same under different URLs."""

import re
from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from functools import partial
from itertools import filterfalse
from urllib.parse import unquote_plus

import numpy as np
from numpy.typing import NDArray

from harvest.sources.web.urls import host_name, parts, pattern

SHINGLE = 16
"""Bytes, about three words. Bytes serve scripts that set no spaces as well, and need no tokenizer."""
SKETCH = 256
"""A text is known by this many of its shingles, those with the smallest hashes (Broder, 1997)."""
KEYS, PAGES_A_KEY = 8, 16
"""Pages are compared if their first few hashes meet. Boilerplate is on every page, hence the second bound."""
NEAR, RELATED = 0.9, 0.3
LONG = 300
"""The bytes from which a body says enough without its title."""
MIXER = np.uint64(0x9E3779B97F4A7C15)
SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
HOME = re.compile(r"/((index|default|home)\.\w+)?")
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|(?:nov|dec)(?:ember)?)"
)
DAY, YEAR = r"\d\d?(?:st|nd|rd|th)?", r"[12]\d{3}"
DAYS = " ".join(map(str, range(1, 29)))
DATES = re.compile(
    rf" (?:(?:[23]\d )*{DAYS}(?: \d\d?)*|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    rf"|{DAY} {MONTH}(?: {YEAR})?|{MONTH}(?: {DAY} {YEAR}| {YEAR})?"
    rf"|{YEAR} (?:0[1-9]|1[0-2])(?: [0-3]\d)?)(?= )".encode()
)
"""In a text that is `_plain`: a month's grid of days, and dates in English or in ISO's form."""
CALENDAR_BYTES = 3000
"""In a longer text, the dates are too small a part to hide a near copy."""


class Fingerprint:
    """What is kept of a page to know its copies by. `text` is the title, a blank line and the body."""

    def __init__(self, node: str, text: str, canonical: str | None) -> None:
        self.node, (site, path, query) = node, parts(node)
        self.target: bool | None = None
        title, _, body = map(_plain, text.partition("\n\n"))
        self.length, self.sketch = len(body), _sketch(body if len(body) >= LONG else title + body)
        self.digest = hash((title, body)) if len(body) >= SHINGLE else None
        echoed = set(_plain(unquote_plus(re.sub(r"(^|&)[^=&]*=", " ", query))).split())
        own_words = filterfalse(echoed.__contains__, title.split() + body.split())
        self.templates = [hash((site, path, *own_words))]
        """Shared by the pages that only repeat their query or name their dates, as an empty calendar's do."""
        undated, dates = DATES.subn(b"", b" %s | %s " % (title, body) if len(body) < CALENDAR_BYTES else b"")
        if dates:
            self.templates.append(hash((pattern(node), undated)))
        # Many sites name their home page as the canonical URL of every page.
        is_mistake = canonical and HOME.fullmatch(parts(canonical)[1]) and not HOME.fullmatch(path)
        self.claim = (host_name(node), node if is_mistake or not canonical else canonical)
        """No host can have another's page taken for a copy of its own."""

    def resemblance(self, other: "Fingerprint") -> float:
        """An estimate of the share of the two pages' shingles that are in both."""
        both = np.sort(np.concatenate([self.sketch, other.sketch]))
        repeats = np.flatnonzero(both[1:] == both[:-1])
        shared = np.count_nonzero(repeats - np.arange(len(repeats)) < SKETCH)
        return float(shared / max(1, min(SKETCH, len(both) - len(repeats))))


class DuplicateIndex:
    """Pages with different labels are never copies of each other, so no hit is lost to a miss like it."""

    def __init__(self) -> None:
        self._nodes: set[str] = set()
        self._index: defaultdict[object, deque[Fingerprint]] = defaultdict(partial(deque, maxlen=PAGES_A_KEY))

    def add(self, page: Fingerprint, target: bool | None) -> None:
        page.target = target
        self._nodes.add(page.node)
        for key in (page.claim, page.digest, *page.templates, *page.sketch[:KEYS].tolist()):
            if key is not None:
                self._index[key].append(page)

    def original(self, page: Fingerprint, target: bool | None, links: Collection[str]) -> str:
        """The id of the first page that said the same. If that is this one, it is added."""
        if page.node not in self._nodes:
            for other in self._likes(page, links):
                if target is None or other.target in (None, target):
                    return other.node
            self.add(page, target)
        return page.node

    def _likes(self, page: Fingerprint, links: Collection[str]) -> Iterator[Fingerprint]:
        for other in self._index.get(page.claim, ()):
            if min(page.length, other.length) < LONG or page.resemblance(other) >= RELATED:
                yield other
        yield from self._index.get(page.digest, ())
        alike = [other for template in page.templates for other in self._index.get(template, ())]
        if alike and _is_in_series(page.node, links):
            yield from alike
        if page.length >= SHINGLE:
            near = (other for key in page.sketch[:KEYS].tolist() for other in self._index.get(key, ()))
            yield from (other for other in dict.fromkeys(near) if page.resemblance(other) >= NEAR)


def _is_in_series(node: str, links: Collection[str]) -> bool:
    path, family = node.partition("?")[0], pattern(node)
    return any(link.partition("?")[0] == path or pattern(link) == family for link in links)


def _plain(text: str) -> bytes:
    """Without letter case, ASCII's punctuation and the layout."""
    return b" ".join(text.lower().replace("\xa0", " ").encode().translate(SEPARATORS).split())


def _sketch(text: bytes) -> NDArray[np.uint32]:
    if len(text) < SHINGLE:
        return np.zeros(0, np.uint32)
    halves: NDArray[np.uint64] = np.ndarray(len(text) - 7, np.uint64, text, strides=(1,))
    mixed = halves[:-8] * MIXER
    hashes = np.sort((((mixed ^ (mixed >> 32)) + halves[8:]) * MIXER >> 32).astype(np.uint32))
    return np.array(hashes[np.append(True, hashes[1:] != hashes[:-1])][:SKETCH])
