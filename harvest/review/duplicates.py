"""Which records are one paper. In doubt they stay apart: that costs a reading, a wrong merge a study."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import Generic, TypeVar

from harvest.formats.references.record import Reference
from harvest.text.tokens import unaccented, words

Key = TypeVar("Key", bound=Hashable)

COMPARED = 50
"""How many of the latest records with one title or id a record is compared with. It keeps the work linear."""
TELLING_WORDS = 4
"""A title with this many words, common ones aside, names one paper unless something speaks against it."""
COMMON_WORDS = frozenset(
    words(
        "a an and by for from in of on the this to with s abstract abstracts acknowledgements al "
        "announcement announcements article author authors board book books case chapter chief comment "
        "commentary comments conclusion conclusions contents correction correspondence corrigendum cover "
        "discussion editor editorial editors erratum et foreword front guest highlights index information "
        "introduction invited issue letter letters matter message news note notes obituary overview poster "
        "preface presentations proceedings reply report research respond response review reviews section "
        "session special summary table title untitled "
    )
)


class ReferenceIndex(Generic[Key]):
    """Records under keys of the caller's, among which another record's duplicate is found."""

    def __init__(self) -> None:
        self.records: dict[Key, Reference] = {}
        self._alike: defaultdict[Hashable, dict[Key, None]] = defaultdict(dict)

    def add(self, key: Key, reference: Reference) -> None:
        """Keep the record under this key, in place of any earlier one."""
        self.records[key] = reference
        for mark in _marks(reference):
            self._alike[mark][key] = None

    def find(self, reference: Reference, besides: Key | None = None) -> Key | None:
        """The key of a record of the same paper, if there is one other than `besides`."""
        for mark in _marks(reference):
            for key, _ in zip(reversed(self._alike.get(mark, {})), range(COMPARED), strict=False):
                if key != besides and same_paper(reference, self.records[key]):
                    return key
        return None


def _marks(reference: Reference) -> Iterator[Hashable]:
    """What a duplicate shares with the record, at least one of."""
    yield from reference.keys
    if title := _letters(reference.title):
        yield (title, _first_page(reference), reference.year) if not telling_words(reference.title) else title
    elif reference.abstract:
        yield _letters(reference.abstract)
    if reference.volume and (page := _first_page(reference)):
        yield reference.year, reference.volume, page


def same_paper(a: Reference, b: Reference) -> bool:
    """Whether two records describe one publication. A preprint and its article, with a DOI each, are two."""
    if a.openalex and a.openalex == b.openalex:
        return True
    same_title = _letters(a.title) == _letters(b.title)
    if set(a.keys) & set(b.keys):
        # Against two DOIs a PubMed id is not enough: OpenAlex gives some to the wrong paper.
        return (same_title or not (a.title and b.title)) if _differ(a.doi, b.doi) else not seem_two(a, b)

    authors, years = _share_authors(a, b), abs(a.year - b.year) if a.year and b.year else None
    venue, telling = _share_venue(a, b), len(telling_words(a.title))
    pages = _first_page(a), _first_page(b)
    same_place = bool(a.volume and pages[0]) and (a.volume, pages[0], a.year) == (b.volume, pages[1], b.year)
    # A journal may publish online a year ahead of print, but elsewhere it is another report.
    if authors is False or _differ(a.pmid, b.pmid) or (years or 0) > (venue is not False):
        return False
    if _differ(a.doi, b.doi):
        return same_title and same_place and bool(authors) and telling >= TELLING_WORDS
    if not same_title:
        return same_place and bool(authors) and _overlap(a.title, b.title) >= 0.8
    # Some databases number every online article's pages from 1, and others give its number.
    if _differ(a.volume, b.volume) or (_differ(*pages) and all(p.isdecimal() and p != "1" for p in pages)):
        return False
    if telling >= TELLING_WORDS or (len(a.abstract) > 100 and _letters(a.abstract) == _letters(b.abstract)):
        return True
    if not telling:
        return same_place and bool(authors or venue)
    return (bool(authors) and not years) or (years == 0 and venue is not False)


def seem_two(a: Reference, b: Reference) -> bool:
    """Whether two records may be different papers despite an identifier in common.

    A DOI may be mistyped, or be that of a whole supplement. With the same authors, a title is translated.
    """
    are_telling = all(len(telling_words(one.title)) >= 3 for one in (a, b))
    return titles_differ(a, b) and are_telling and not _share_authors(a, b)


def contradict(a: Reference, b: Reference) -> bool:
    """Whether their authors or years confirm that."""
    years_differ = bool(a.year and b.year and abs(a.year - b.year) > 1)
    return seem_two(a, b) and (_share_authors(a, b) is False or years_differ)


def titles_differ(a: Reference, b: Reference) -> bool:
    """Whether both have a title, and the two have little in common."""
    return (
        bool(a.title and b.title)
        and _letters(a.title) != _letters(b.title)
        and _overlap(a.title, b.title) < 0.5
    )


def telling_words(title: str) -> set[str]:
    """The words that tell one title from another."""
    return {word for word in _words(title) if word not in COMMON_WORDS and not word.isdecimal()}


@lru_cache(maxsize=1024)
def _words(text: str) -> list[str]:
    """Without what databases add to a title: a retraction, or Ovid's `[Review] [12 refs]`."""
    bare = re.sub(r"^\W*retracted( article)?\s*[:\]]|(?<=.) \[(review|\d+ refs)\]", "", unaccented(text))
    return words(bare.replace("&", " and "))


def _letters(text: str) -> str:
    return "".join(_words(text))


def _overlap(a: str, b: str) -> float:
    """The share of the shorter text's words that the other has. A subtitle may be left out."""
    first, second = telling_words(a), telling_words(b)
    return len(first & second) / max(1, min(len(first), len(second)))


def _share_authors(a: Reference, b: Reference) -> bool | None:
    """Whether the first authors have a name in common, in whichever order it is written. None if unknown."""
    first, second = (
        {word for word in _words(" ".join(one.authors[:3])) if len(word) > 1} - {"anonymous", "et", "al"}
        for one in (a, b)
    )
    return not first.isdisjoint(second) if first and second else None


def _share_venue(a: Reference, b: Reference) -> bool | None:
    """Whether the venues have a word in common, if abbreviated. None if unknown."""
    first, second = (telling_words(one.venue) - {"j", "journal"} for one in (a, b))
    return (
        any(x.startswith(y) or y.startswith(x) for x in first for y in second) if first and second else None
    )


def _first_page(reference: Reference) -> str:
    return reference.pages.partition("-")[0].lower()


def _differ(a: str, b: str) -> bool:
    return bool(a and b) and a != b
