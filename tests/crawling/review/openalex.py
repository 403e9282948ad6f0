"""A local server that stands in for OpenAlex."""

import gzip
import json
import re
from collections import defaultdict
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.crawling.sites import Site


class FakeOpenAlex(Site):
    """The parts of the API that the source uses, with its documented limits.

    `fault` may answer in its place: it is given each request's path and query.
    """

    def __init__(self, key=None):
        super().__init__()
        self.works, self.merged, self.outside_core, self.key = {}, {}, set(), key
        self.fault = lambda path, query: None
        self.allowance = 10_000
        self._by_key = defaultdict(list)

    def add(self, number, title="A study", cites=(), abstract=None, doi=None, pmid=None, year=2020, **fields):
        index = {}
        for place, word in enumerate((abstract or "").split()):
            index.setdefault(word, []).append(place)
        author = fields.pop("author", "A. Author")
        work = {
            "id": f"https://openalex.org/W{number}",
            "doi": None if doi == "" else f"https://doi.org/{doi or f'10.1000/w{number}'}",
            "ids": {"pmid": f"https://pubmed.ncbi.nlm.nih.gov/{pmid}"} if pmid else {},
            "title": title,
            "publication_year": year,
            "type": "article",
            "abstract_inverted_index": index or None,
            "authorships": [{"author": {"display_name": author}}],
            "primary_location": {"source": {"display_name": "A Journal"}} if number % 2 else None,
            "referenced_works": [f"https://openalex.org/W{cited}" for cited in cites],
        }
        self.serve(work | fields)

    def serve(self, work):
        node = _last(work["id"])
        self.works[node] = work
        keys = [f"openalex:{node}", *(f"cites:{_last(url)}" for url in work["referenced_works"])]
        keys.append((work["doi"] or "").lower().replace("https://doi.org/", "doi:"))
        keys.append(f"pmid:{_last(work.get('ids', {}).get('pmid') or '')}")
        for key in keys:
            if node not in self._by_key[key]:
                self._by_key[key].append(node)

    def serve_review(self, path):
        """Serve a file of real works, and return them."""
        with gzip.open(path, "rt") as lines:
            works = [json.loads(line) for line in lines]
        for work in works:
            self.serve(work)
        return works

    @property
    def paid_calls(self):
        return sum(path.startswith("/works?") for path in self.paths)

    def answer(self, request):
        url = urlsplit(request.path)
        path, query = unquote(url.path), dict(parse_qsl(url.query))
        if request.headers["Authorization"] not in (None, f"Bearer {self.key}"):
            return 401, {}, {"error": "Unauthorized", "message": f"Bad {request.headers['Authorization']}"}
        if len(request.path) > 4094:
            return 400, {}, {"error": "Request URL too long"}
        if fault := self.fault(path, query):
            return fault
        if path == "/works":
            return self._list(query)
        key = path.removeprefix("/works/")
        if key in self.merged:
            return 301, {"Location": f"{self.url}/works/{self.merged[key]}?{url.query}"}, ""
        nodes = self._by_key.get(key if ":" in key else f"openalex:{key}")
        return (200, {}, self._selected(nodes[0], query)) if nodes else (404, {}, {"error": "Not Found"})

    def _list(self, query):
        filters = dict(part.split(":", 1) for part in query.get("filter", "").split(",") if part)
        first = int(filters.pop("from_publication_date", "0000")[:4])
        last = int(filters.pop("to_publication_date", "9999")[:4])
        field, values = next(((field, value.split("|")) for field, value in filters.items()), (None, []))
        scope, search = next(((name, text) for name, text in query.items() if "search" in name), (None, ""))
        size = int(query.get("per_page", 25))
        if max(size, len(values)) > 100 or len(search) > 1500 or field not in FILTERS or len(filters) > 1:
            return 400, {}, {"error": "Invalid query", "message": "Past a limit"}
        if self.allowance < (cost := 10 if scope else 1):
            return 429, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "3600"}, {}
        self.allowance -= cost

        listed = (node for value in values for node in self._by_key.get(f"{field}:{value}", ()))
        phrases = [f" {_words(phrase)} " for phrase in search.split(" OR ")]
        nodes = [
            node
            for node in (dict.fromkeys(listed) if field else self.works)
            if (node not in self.outside_core or query.get("corpus") == "all")
            and first <= (self.works[node]["publication_year"] or first) <= last
            and (not scope or any(map(self._searched(node, scope).__contains__, phrases)))
        ]
        nodes = nodes[: int(query.get("sample", len(nodes)))]
        cursor = query.get("cursor")
        start = int(cursor.replace("*", "0")) if cursor else (int(query.get("page", 1)) - 1) * size
        results = [self._selected(node, query) for node in nodes[start : start + size]]
        meta = {"count": len(nodes), "next_cursor": str(start + size) if cursor and results else None}
        return 200, {"X-RateLimit-Remaining": str(self.allowance)}, {"meta": meta, "results": results}

    def _searched(self, node, scope):
        work = self.works[node]
        abstract = (work["abstract_inverted_index"] or ()) if "abstract" in scope else ()
        return f" {_words(' '.join([work['title'] or '', *abstract]))} "

    def _selected(self, node, query):
        work = self.works[node] | {"cited_by_count": len(self._by_key.get(f"cites:{node}", ()))}
        return {field: work.get(field) for field in query["select"].split(",")}


FILTERS = (None, "openalex", "doi", "pmid", "cites")


def _last(url):
    return url.rpartition("/")[2]


def _words(text):
    return " ".join(re.findall(r"\w+", re.sub(r"</?\w+>", "", text).lower()))
