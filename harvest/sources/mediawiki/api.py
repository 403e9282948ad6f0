"""A MediaWiki as a graph: an article's neighbours are the articles that it links to. Its id is its title."""

import html
import re
from collections.abc import Iterator, Sequence
from typing import Any

import lxml.html

from harvest.errors import SourceError
from harvest.sources import Document
from harvest.sources.jsonapi import CallFailed, Json, JsonApi
from harvest.wire import Link, Neighbor, Observation

TITLES_A_CALL = 50
SEARCH_RESULTS = 50
MAX_CONTINUATIONS = 200
"""Far more than the links of the longest page need."""
BUSY = ("maxlag", "ratelimited")
FURNITURE = (
    "//style | //figure | //*[@id='toc' or contains(@class, 'navbox') or contains(@class, 'mw-editsection')"
    " or contains(@class, 'reference')]"
)


class MediaWiki:
    """The fetch function. Making it asks the wiki what it has."""

    def __init__(self, api: JsonApi, url: str) -> None:
        self._api, self._url = api, url
        self._unfinished: dict[str, dict[str, Json]] = {}
        """The answers so far for each article, so that a pause does not start its fetch again."""
        site = self._call({"meta": "siteinfo", "siprop": "namespaces|extensions"}).get("query")
        if not isinstance(site, dict) or "namespaces" not in site:
            raise SourceError(f"{url} is not the api.php of a MediaWiki")
        self._namespaces = "|".join(
            str(space["id"]) for space in site["namespaces"].values() if space.get("content")
        )
        self._has_extracts = any(
            extension.get("name") == "TextExtracts" for extension in site.get("extensions", ())
        )

    def __call__(self, node: str) -> Document | Observation:
        answers = self._unfinished.setdefault(node, {})
        page = self._page(node, answers) if is_title(node) else None
        fetched = self._document(node, page, answers) if page else Observation(node=node, outcome="gone")
        self._unfinished.pop(node, None)
        return fetched

    def resolve(self, titles: Sequence[str]) -> dict[str, str]:
        """The article that each of up to `TITLES_A_CALL` titles leads to. Those without one are left out."""
        query = self._call({"titles": "|".join(titles), "redirects": 1, "converttitles": 1}).get("query", {})
        steps = {
            step["from"]: step["to"]
            for kind in ("normalized", "converted", "redirects")
            for step in query.get(kind, ())
        }
        existing = {page["title"] for page in query.get("pages", ()) if _exists(page)}
        found = {}
        for given in titles:
            title = given
            for _ in steps:  # Redirects may form a ring.
                title = steps.get(title, title)
            if title in existing:
                found[given] = title
        return found

    def search(self, words: str) -> list[Neighbor]:
        """The best articles for a search, each with the passage that matched."""
        query = {"list": "search", "srsearch": words, "srwhat": "text", "srprop": "snippet"}
        answer = self._call(query | {"srnamespace": self._namespaces, "srlimit": SEARCH_RESULTS})
        return [
            _hint(result["title"], html.unescape(re.sub(r"<[^>]*>", "", result.get("snippet", ""))))
            for result in answer.get("query", {}).get("search", ())
        ]

    def _page(self, title: str, answers: dict[str, Json]) -> Json | None:
        query = {
            "titles": title,
            "prop": "info|categories" + "|extracts" * self._has_extracts,
            "inprop": "url",
            "clshow": "!hidden",
            "cllimit": "max",
            "explaintext": 1,
            "exsectionformat": "plain",
        }
        page: Json = {}
        for part in self._pages(query, answers):
            page |= part | {"categories": page.get("categories", []) + part.get("categories", [])}
        return page if _exists(page) else None

    def _document(self, node: str, page: Json, answers: dict[str, Json]) -> Document:
        title = page["title"]
        text = page.get("extract", "") if self._has_extracts else self._rendered(title, answers)
        categories = [category["title"].partition(":")[2] for category in page["categories"]]
        return Document(
            node,
            title,
            f"{title}\n\n{text}".strip(),
            {"title": title, "url": page.get("fullurl"), "categories": categories},
            self._links(title, answers),
            same_as=title if title != node else None,
        )

    def _links(self, title: str, answers: dict[str, Json]) -> list[Link]:
        # Unlike `prop=links`, a generator resolves redirects and shows which links are red.
        query = {"titles": title, "generator": "links", "gplnamespace": self._namespaces, "gpllimit": "max"}
        descriptions: dict[str, str] = {}
        for page in self._pages(query | {"prop": "description"}, answers):
            if _exists(page) and page["title"] != title and str(page["ns"]) in self._namespaces.split("|"):
                descriptions[page["title"]] = page.get("description") or descriptions.get(page["title"], "")
        return [_hint(link, description) for link, description in descriptions.items()]

    def _rendered(self, title: str, answers: dict[str, Json]) -> str:
        """The text of an article on a wiki without the extension that gives plain text."""
        answer = self._call({"action": "parse", "page": title, "prop": "text"}, answers)
        body = lxml.html.fragment_fromstring(answer["parse"]["text"], create_parent=True)
        for element in body.xpath(FURNITURE):
            element.drop_tree()
        return str(body.text_content()).strip()

    def _pages(self, query: dict[str, Any], answers: dict[str, Json]) -> Iterator[Json]:
        """The pages of a query and of its continuations. A page may come several times, in parts."""
        following: Json = {}
        for _ in range(MAX_CONTINUATIONS):
            answer = self._call(query | {"redirects": 1} | following, answers)
            yield from answer.get("query", {}).get("pages", ())
            if not (following := answer.get("continue", {})):
                return
        raise CallFailed(f"the wiki's answer on {query['titles']!r} does not end")

    def _call(self, query: dict[str, Any], answers: dict[str, Json] | None = None) -> Json:
        answers, key = {} if answers is None else answers, repr(query)
        if key not in answers:
            query = {"action": "query", "format": "json", "formatversion": 2, "maxlag": 5} | query
            _, answer = self._api.get(self._url, query, lambda body: _error(body).get("code") in BUSY)
            if error := _error(answer):
                message = f"the wiki answers {error.get('code')}: {error.get('info')!s:.300}"
                raise SourceError(message) if error.get("code") == "readapidenied" else CallFailed(message)
            answers[key] = answer
        return answers[key]


def is_title(text: str) -> bool:
    """Whether the API would take the text for one title, and not for several or none."""
    return bool(text.strip()) and not re.search(r"[|\x00-\x1f]", text) and len(text) <= 255


def _exists(page: Json) -> bool:
    return "pageid" in page and not page.get("missing")


def _error(body: Json) -> Json:
    error = body.get("error")
    return error if isinstance(error, dict) else {}


def _hint(title: str, description: str) -> Neighbor:
    return {"node": title, "text": f"{title}\n\n{description}".strip()}
