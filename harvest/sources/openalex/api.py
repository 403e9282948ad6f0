"""OpenAlex as a graph: a work's neighbours are the works that it cites and those that cite it."""

import html
import re
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from itertools import count as endless
from typing import Any
from urllib.parse import quote

import httpx

from harvest.client.headers import USER_AGENT, bearer, retry_after
from harvest.crawling.judges import Document
from harvest.errors import InvalidInput, SourceError, SourcePaused
from harvest.formats.references import lookup_key
from harvest.wire import Attributes, Link, Neighbor, Observation

Json = dict[str, Any]

PAGE = 100
"""The most works on a page, and the most ids in a filter."""
HINT_FIELDS = "id,title,publication_year,type,abstract_inverted_index"
WORK_FIELDS = f"{HINT_FIELDS},doi,authorships,primary_location,referenced_works,cited_by_count"
HINT_CHARACTERS = 1500
CACHED_HINTS = 50_000
TRIES = 3
FIRST_WAIT = 0.5
SHORT_WAIT = 2.0
"""A longer wait pauses the crawl, which tells the user and frees the leases."""
LONGEST_BACKOFF = 900.0


class Unreadable(Exception):
    """One request keeps failing while OpenAlex answers others."""


class OpenAlex:
    """The source. Threads may share it. Single works are free; each page of a list is one paid call."""

    def __init__(self, url: str, key: str | None = None, *, rate: float = 50, max_citing: int = 500) -> None:
        if not re.match(r"https?://\w", url):
            raise InvalidInput("the address of OpenAlex should begin with https://")
        headers = {"User-Agent": USER_AGENT, **bearer(key, "the OpenAlex key")}
        # httpx drops the key when a redirect leads to another origin.
        self._http = httpx.Client(base_url=url, headers=headers, timeout=30, follow_redirects=True)
        self._key, self._interval, self._max_citing = (key or "").strip(), 1 / rate, max_citing
        self._lock = threading.Lock()
        self._hints: OrderedDict[str, Link] = OrderedDict()
        self._next_request = self._paused_until = 0.0
        self._pause_reason, self._backoff = "", 5.0
        self.cut_short: set[str] = set()
        """The works whose citing works were not all read."""

    def __call__(self, node: str) -> Document | Observation:
        try:
            work = self.work(lookup_key(node))
            return self.document(work, node) if work else Observation(node=node, outcome="gone")
        except Unreadable:
            return Observation(node=node, outcome="retry")

    def close(self) -> None:
        self._http.close()

    def work(self, key: str | None) -> Json | None:
        """The work with this key, or the one that it was merged into. None if there is none."""
        if key is None:
            return None
        return self._get(
            f"/works/{quote(key, safe=':/')}", {"select": WORK_FIELDS}, missing=(400, 403, 404, 410)
        )

    def document(self, work: Json, node: str, *, expand: bool = True) -> Document:
        """Without `expand` it costs nothing: references come without hints, and citing works are left out."""
        own, cited_by = work_id(work), work.get("cited_by_count") or 0
        references = [_short(url) for url in dict.fromkeys(work.get("referenced_works") or ())]
        neighbors: list[Link] = list(references)
        if expand:
            citing, total = self._citing(own, cited_by)
            neighbors, cited_by = self._hinted(references) + citing, total
            if len(citing) < total:
                self.cut_short.add(own)
        authors = (entry.get("author") or {} for entry in work.get("authorships") or ())
        venue = (work.get("primary_location") or {}).get("source") or {}
        attributes = _traits(work) | {
            "title": _plain(work.get("title")),
            "doi": re.sub(r"^https?://doi\.org/", "", work.get("doi") or "") or None,
            "authors": [name for author in authors if (name := author.get("display_name"))],
            "venue": venue.get("display_name"),
        }
        cut = len(neighbors) < len(references) + cited_by
        return Document(
            node=node,
            title=_plain(work.get("title")),
            text=_text(work),
            attributes=attributes,
            neighbors=neighbors,
            degree=len(references) + cited_by if cut else None,
            same_as=own if own != node else None,
        )

    def sample(self, size: int, seed: int) -> list[str]:
        """Works drawn uniformly from the core corpus. The seed keeps the pages to one draw."""
        nodes: list[str] = []
        for page in range(1, -(-size // PAGE) + 1):
            answer = self._list(sample=size, seed=seed, page=page, select="id")
            nodes += map(work_id, answer["results"])
        return nodes[:size]

    def _hinted(self, nodes: list[str]) -> list[Link]:
        """A work that a batch leaves out was merged or deleted. Its own fetch will tell which."""
        links = {node: self._hints.get(node) for node in nodes}
        unknown = [node for node, link in links.items() if link is None]
        for start in range(0, len(unknown), PAGE):
            batch = unknown[start : start + PAGE]
            # A work may cite one outside the core corpus, to which lists are otherwise confined.
            answer = self._list(filter=f"openalex:{'|'.join(batch)}", select=HINT_FIELDS, corpus="all")
            links |= self._remember({node: node for node in batch} | _hints(answer["results"]))
        return [links[node] or node for node in nodes]

    def _citing(self, node: str, expected: int) -> tuple[list[Link], int]:
        """The citing works, up to the limit, and how many there are."""
        links: dict[str, Link] = {}
        if expected and self._max_citing:
            for answer in self._pages(f"cites:{node}"):
                links |= self._remember(_hints(answer["results"]))
                expected = answer["meta"].get("count", expected)
                if len(links) >= self._max_citing:
                    break
        return list(links.values())[: self._max_citing], expected

    def _pages(self, filter: str) -> Iterator[Json]:
        cursor, used, empty, listed = "*", set(), 0, 0
        while cursor and cursor not in used and empty < 10:
            used.add(cursor)
            answer = self._list(filter=filter, cursor=cursor, select=HINT_FIELDS)
            yield answer
            cursor, size = answer["meta"].get("next_cursor"), len(answer["results"])
            empty, listed = empty + (not size), listed + size
            # The last full answer still has a cursor, to an empty page that would cost a call.
            if listed == answer["meta"].get("count"):
                return

    def _remember(self, links: Mapping[str, Link]) -> Mapping[str, Link]:
        with self._lock:
            self._hints.update(links)
            while len(self._hints) > CACHED_HINTS:
                self._hints.popitem(last=False)
        return links

    def _list(self, **query: str | int) -> Json:
        answer = self._get("/works", query | {"per_page": PAGE})
        assert answer is not None
        return answer

    def _get(self, path: str, query: Mapping[str, str | int], missing: tuple[int, ...] = ()) -> Json | None:
        for attempt in endless(1):
            response = self._send(path, query)
            status, answer = (0, {}) if response is None else (response.status_code, _json(response))
            if status == 200 and ("results" in answer if path == "/works" else "id" in answer):
                if path == "/works":
                    self._backoff = 5.0
                return answer
            if status in missing and (status != 403 or self._is_up()):
                return None
            if response is not None and 400 <= status < 500 and status not in (408, 429, *missing):
                raise self._refusal(response)
            wait = None if response is None else _asked_wait(response)
            if (wait or 0) > SHORT_WAIT or (attempt == TRIES and status == 429):
                spent = "the OpenAlex allowance is spent, or the rate too high"
                raise self._pause(spent if status == 429 else f"OpenAlex answers {status}", wait)
            if attempt == TRIES:
                break
            time.sleep(wait or FIRST_WAIT * attempt)
        if self._is_up():
            raise Unreadable(f"OpenAlex keeps failing on {path}")
        raise self._pause(f"OpenAlex answers {status}" if status else "OpenAlex is out of reach", None)

    def _send(self, path: str, query: Mapping[str, str | int]) -> httpx.Response | None:
        with self._lock:
            now = time.monotonic()
            if now < self._paused_until:
                raise SourcePaused(self._pause_reason, self._paused_until - now)
            turn = max(now, self._next_request)
            self._next_request = turn + self._interval
        time.sleep(turn - now)
        try:
            return self._http.get(path, params=query)
        except httpx.RequestError:
            return None

    def _is_up(self) -> bool:
        """Whether the simplest list works. That tells one bad work from an outage or a refused key."""
        response = self._send("/works", {"per_page": 1, "select": "id"})
        if response is not None and response.status_code in (401, 403):
            raise self._refusal(response)
        return response is not None and "results" in _json(response)

    def _pause(self, reason: str, seconds: float | None) -> SourcePaused:
        with self._lock:
            now = time.monotonic()
            if seconds is None or seconds <= SHORT_WAIT:
                if now < self._paused_until:
                    return SourcePaused(reason, self._paused_until - now)
                seconds, self._backoff = self._backoff, min(2 * self._backoff, LONGEST_BACKOFF)
            self._paused_until, self._pause_reason = max(self._paused_until, now + seconds), reason
        return SourcePaused(reason, seconds)

    def _refusal(self, response: httpx.Response) -> SourceError:
        status = response.status_code
        if status in (401, 403):
            cause = "refused the API key" if self._key else "asks for an API key"
            return SourceError(f"OpenAlex {cause} ({status}): set OPENALEX_API_KEY to a valid one")
        message = str(_json(response).get("message") or response.reason_phrase)
        message = message.replace(self._key, "[key]") if self._key else message
        return SourceError(f"OpenAlex refused a query ({status}): {message!r:.300}")


def work_id(work: Json) -> str:
    return _short(work["id"])


def _short(url: str) -> str:
    return url.rpartition("/")[2]


def _json(response: httpx.Response) -> Json:
    try:
        answer = response.json()
    except ValueError:
        return {}
    return answer if isinstance(answer, dict) else {}


def _asked_wait(response: httpx.Response) -> float | None:
    wait = retry_after(response.headers.get("Retry-After"))
    if wait is None and response.status_code == 429 and response.headers.get("X-RateLimit-Remaining") == "0":
        return retry_after(response.headers.get("X-RateLimit-Reset"))
    return wait


def _hints(works: list[Json]) -> dict[str, Link]:
    return {
        work_id(work): Neighbor(
            node=work_id(work), text=_text(work)[:HINT_CHARACTERS], attributes=_traits(work)
        )
        for work in works
    }


def _traits(work: Json) -> Attributes:
    return {"year": work.get("publication_year"), "type": work.get("type")}


def _text(work: Json) -> str:
    index = work.get("abstract_inverted_index") or {}
    words = sorted((place, word) for word, places in index.items() for place in places)
    abstract = _plain(" ".join(word for _, word in words))
    return f"{_plain(work.get('title'))}\n\n{abstract}" if abstract else _plain(work.get("title"))


def _plain(text: str | None) -> str:
    """Without the markup that publishers leave in titles and abstracts."""
    bare = re.sub(r"</?(?:i|b|em|strong|su[bp]|scp|p|(?:mml|jats):\w+)(?: [^<>]*)?>", "", text or "")
    return " ".join(html.unescape(bare).encode(errors="replace").decode().split())
