"""Finding a reviewer's records in OpenAlex: by its own id, by DOI, by PubMed id, or by title and year."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from harvest.formats.references.record import Reference
from harvest.review.duplicates import ReferenceIndex, contradict, telling_words, titles_differ
from harvest.review.protocol import Years
from harvest.sources.openalex.api import OpenAlex, Work, packed

SEARCH_BYTES = 1300
"""A search takes 1,500 characters, with the quotes and the ORs."""
TITLES = 15
RESERVE = 200
"""Searches leave this many of the day's list calls for following citations."""


def by_identifier(api: OpenAlex, records: Sequence[Reference]) -> dict[int, Work]:
    """The works that were found, by the record's place, those with the record's title first.

    A further identifier is tried if one fails.
    """
    found: dict[int, Work] = {}
    doubtful: dict[int, Work] = {}
    for turn in range(3):
        keys = {
            n: record.keys[turn] for n, record in enumerate(records) if n not in found and record.keys[turn:]
        }
        works = api.works(keys.values())
        for place, key in keys.items():
            record, work = records[place], works.get(key)
            if work and not titles_differ(record, work.record):
                found[place] = work
            elif work and not contradict(record, work.record):
                doubtful.setdefault(place, work)
    return found | doubtful | found


def has_searchable_title(record: Reference) -> bool:
    return len(telling_words(record.title)) >= 2


def by_title(api: OpenAlex, records: Sequence[Reference]) -> Iterator[dict[int, Work | None]]:
    """For each search, what it found for its records, by their places. It ends when the allowance is low."""
    places: dict[str, list[int]] = {}
    for place, record in enumerate(records):
        places.setdefault(_phrase(record.title), []).append(place)
    for phrases in packed(list(places), TITLES, SEARCH_BYTES):
        if api.requester.allowance < RESERVE:
            return
        results = api.titled(phrases, Years())
        found = {place: _same(records[place], results.works) for text in phrases for place in places[text]}
        if results.total > len(results.works):  # A short title is part of many others.
            for place in [place for place, work in found.items() if not work]:
                year = records[place].year
                near = Years(year - 1, year + 1) if year else Years()
                found[place] = _same(records[place], api.titled([_phrase(records[place].title)], near).works)
        yield found


def _phrase(title: str) -> str:
    """Without what a search would read as an operator."""
    return " ".join(re.sub(r"[^\w'.\u2019-]+", " ", title.lower()).strip(". ").split()[:25])[:300]


def _same(record: Reference, works: list[Work]) -> Work | None:
    """Of the works that are this paper, the one of its year that has most references."""
    listed = ReferenceIndex[int]()
    for place, work in sorted(
        enumerate(works), key=lambda w: (w[1].record.year == record.year, len(w[1].references))
    ):
        listed.add(place, work.record)
    # Any identifier that the record has was not found, and so may be mistyped.
    found = listed.find(replace(record, doi="", pmid="", openalex=""))
    return None if found is None else works[found]
