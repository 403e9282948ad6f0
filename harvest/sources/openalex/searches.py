"""OpenAlex searches as a pool. The session notes how far each was read, so that it goes on from there."""

from collections import Counter
from datetime import date

from harvest.review.protocol import Years
from harvest.review.provenance import SourceNote
from harvest.sources.openalex.api import OpenAlex
from harvest.sources.openalex.inputs import Paper


def add_search(notes: dict[str, SourceNote], query: str, years: Years) -> None:
    """Note a search to be run, unless it is noted already."""
    earlier = [(note.query, note.years) for note in notes.values() if note.query]
    if (query, years) not in earlier:
        notes[f"OpenAlex search {len(earlier) + 1}"] = SourceNote(query=query, years=years, cursor="*")


def next_page(api: OpenAlex, name: str, note: SourceNote) -> list[Paper]:
    """The search's next results. The note moves on past them."""
    assert note.query and note.cursor
    page = next(api.search(note.query, note.years, note.cursor))
    note.searched, note.results = note.searched or date.today(), page.total
    note.read += len(page.works)
    note.cursor = page.cursor if page.works and note.read < page.total else None
    return [
        Paper(work.record, Counter([name]), cites=work.references, looked_up=True, is_matched=True)
        for work in page.works
    ]
