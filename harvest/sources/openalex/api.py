"""The questions that a review asks of OpenAlex. One work is free, a list costs a call, and a search ten."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

from harvest.formats.references.identifiers import find_pmid, find_work
from harvest.formats.references.record import Reference, plain
from harvest.review.protocol import Years
from harvest.sources.jsonapi import CallFailed, Json
from harvest.sources.openalex.requests import Requester

PAGE = 100
"""The most works on a page, and the most ids in a filter."""
FILTER_BYTES = 3600
"""OpenAlex refuses an address of more than 4,094 bytes."""
FEW = 5
"""So many identifiers are looked up one by one, which is free."""
THREADS = 4
FIELDS = (
    "id,doi,ids,title,publication_year,type,abstract_inverted_index,authorships,primary_location,biblio,"
    "is_retracted,referenced_works,cited_by_count"
)


class Work(NamedTuple):
    record: Reference
    references: list[str]
    """The ids of the works that it cites."""
    cited_by: int


class WorkPage(NamedTuple):
    """One page of a list."""

    works: list[Work]
    total: int
    cursor: str | None
    """That of the next page."""


class OpenAlex:
    """Threads may share it. Any call may raise `SourcePaused`, `SourceError` or `CallFailed`."""

    def __init__(self, requester: Requester) -> None:
        self.requester = requester

    def work(self, key: str) -> Work | None:
        """The work with this key (`W...`, `doi:...` or `pmid:...`), or the one that it was merged into."""
        path = f"/works/{quote(key, safe=':/')}"
        answer = self.requester.get(path, {"select": FIELDS}, missing=(400, 403, 404, 410))
        return _work(answer) if answer else None

    def works(self, keys: Iterable[str], few: int = FEW) -> dict[str, Work]:
        """The works that exist, by key, in one list call for each hundred keys of a kind."""
        kinds: dict[str, list[str]] = {}
        for key in dict.fromkeys(keys):
            # These characters mean something in a filter.
            kind = "" if set(key) & set(',|+"! ') else "openalex" if find_work(key) else key.partition(":")[0]
            kinds.setdefault(kind, []).append(key)
        singles = [key for kind, own in kinds.items() if not kind or len(own) <= few for key in own]
        batches = [
            f"{kind}:{'|'.join(batch)}"
            for kind, own in kinds.items()
            if kind and len(own) > few
            for batch in packed([key.removeprefix(f"{kind}:") for key in own], PAGE, FILTER_BYTES)
        ]
        found: dict[str, Work] = {}
        with ThreadPoolExecutor(THREADS) as threads:
            for works in threads.map(self._batch, batches):
                for work in works:
                    found |= {key: work for key in work.record.keys if key not in found}
            # A batch leaves out a work that was merged, but its own address may lead to the other.
            singles += [key for key in kinds.get("openalex", ()) if key not in found and key not in singles]
            answers = zip(singles, threads.map(self._work_or_none, singles), strict=True)
            return found | {key: work for key, work in answers if work}

    def citing(self, work: str, years: Years) -> Iterator[WorkPage]:
        """The pages of the works that cite this one."""
        return self._pages("*", filter=",".join([f"cites:{work}", *_published(years)]))

    def search(self, query: str, years: Years, cursor: str = "*") -> Iterator[WorkPage]:
        """The pages of the works whose title or abstract matches, the most relevant first."""
        # OpenAlex takes wildcards only where it does not stem.
        field = "search.title_and_abstract" + (".exact" if "*" in query else "")
        limits = {"filter": ",".join(published)} if (published := _published(years)) else {}
        return self._pages(cursor, **{field: query}, **limits)

    def titled(self, phrases: list[str], years: Years) -> WorkPage:
        """The first page of the works whose title has one of these phrases."""
        limits = {"filter": ",".join(published)} if (published := _published(years)) else {}
        query = " OR ".join(f'"{phrase}"' for phrase in phrases)
        return self._list(**{"search.title": query}, **limits)

    def sample(self, size: int, seed: int) -> list[str]:
        """Works drawn uniformly from the core corpus. The seed keeps the pages to one draw."""
        pages = range(1, -(-size // PAGE) + 1)
        drawn = (self._list(sample=size, seed=seed, page=page, select="id").works for page in pages)
        return [work.record.openalex for works in drawn for work in works][:size]

    def _work_or_none(self, key: str) -> Work | None:
        with suppress(CallFailed):  # One bad work must not hold up the others.
            return self.work(key)
        return None

    def _batch(self, filter: str) -> list[Work]:
        # A work may be outside the core corpus, to which lists are otherwise confined.
        first = self._list(filter=filter, corpus="all")
        if first.total <= len(first.works):
            return first.works
        # Several works may have one DOI.
        return first.works + self._list(filter=filter, corpus="all", page=2).works

    def _pages(self, cursor: str | None, **query: str) -> Iterator[WorkPage]:
        used, empty, listed = set(), 0, 0
        while cursor and cursor not in used and empty < 10:
            used.add(cursor)
            results = self._list(cursor=cursor, **query)
            empty, listed = empty + (not results.works), listed + len(results.works)
            # The last full answer still has a cursor, to an empty page that would cost a call.
            cursor = None if listed == results.total else results.cursor
            yield results._replace(cursor=cursor)

    def _list(self, **query: str | int) -> WorkPage:
        answer = self.requester.get("/works", {"select": FIELDS, "per_page": PAGE, **query}) or {}
        works, meta = list(map(_work, answer["results"])), answer.get("meta") or {}
        return WorkPage(works, meta.get("count", len(works)), meta.get("next_cursor"))


def packed(texts: list[str], most: int, size: int) -> Iterator[list[str]]:
    """In runs of at most `most`, each of which takes at most `size` bytes of an address."""
    run: list[str] = []
    taken = 0
    for text in texts:
        needed = len(quote(text, safe=" ")) + 3
        if run and (len(run) == most or taken + needed > size):
            yield run
            run, taken = [], 0
        run.append(text)
        taken += needed
    if run:
        yield run


def _published(years: Years) -> list[str]:
    first = [f"from_publication_date:{years.first}-01-01"] if years.first else []
    return first + ([f"to_publication_date:{years.last}-12-31"] if years.last else [])


def _work(work: Json) -> Work:
    index, biblio = work.get("abstract_inverted_index") or {}, work.get("biblio") or {}
    abstract = sorted((place, word) for word, places in index.items() for place in places)
    authors = ((entry.get("author") or {}).get("display_name") for entry in work.get("authorships") or ())
    pages = dict.fromkeys(plain(biblio.get(end)) for end in ("first_page", "last_page"))
    record = Reference(
        title=plain(work.get("title")),
        abstract=plain(" ".join(word for _, word in abstract)),
        authors=tuple(map(plain, filter(None, authors))),
        year=work.get("publication_year"),
        type=work.get("type") or "",
        venue=plain(((work.get("primary_location") or {}).get("source") or {}).get("display_name")),
        volume=plain(biblio.get("volume")),
        issue=plain(biblio.get("issue")),
        pages="-".join(filter(None, pages)),
        doi=(work.get("doi") or "").lower().removeprefix("https://doi.org/"),
        pmid=find_pmid((work.get("ids") or {}).get("pmid") or "", bare=True),
        openalex=_short(work["id"]),
        retracted=bool(work.get("is_retracted")),
    )
    references = list(dict.fromkeys(map(_short, work.get("referenced_works") or ())))
    return Work(record, references, work.get("cited_by_count") or 0)


def _short(url: str) -> str:
    return url.rpartition("/")[2]
