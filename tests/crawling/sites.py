"""Local servers that stand in for web sites and for OpenAlex."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

HANG_UP = object()


class Seen(NamedTuple):
    path: str
    headers: object
    at: float
    body: bytes


class Site:
    """`pages` maps a path to HTML, to `(status, headers, body)`, or to a function that gives either."""

    def __init__(self, pages=None, host="127.0.0.1"):
        self.pages, self.seen = pages or {}, []
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                site.seen.append(request := Seen(self.path, self.headers, time.monotonic(), body))
                answer = site.answer(request)
                if answer is HANG_UP:
                    return
                status, headers, body = (200, {}, answer) if isinstance(answer, str) else answer
                body = json.dumps(body) if isinstance(body, dict) else body
                body = body.encode() if isinstance(body, str) else body
                with suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in ({"Content-Type": "text/html; charset=utf-8"} | headers).items():
                        self.send_header(name, value)
                    self.end_headers()
                    for chunk in [body] if isinstance(body, bytes) else body:
                        self.wfile.write(chunk)

            do_POST = do_DELETE = do_GET

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 64

        self._server = Server((host, 0), Handler)
        self.url = f"http://{host}:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        page = self.pages.get(request.path, (404, {}, ""))
        return page() if callable(page) else page

    @property
    def paths(self):
        return [request.path for request in self.seen if request.path != "/robots.txt"]


def page(title, *links):
    anchors = "".join(f'<a href="{link}">more</a>' for link in links)
    return f"<title>{title}</title><body>{anchors}"


def in_turn(*answers):
    """A page that gives these answers one after another, and then the last for ever."""
    remaining = list(answers)
    return lambda: remaining.pop(0) if len(remaining) > 1 else remaining[0]


class FakeOpenAlex(Site):
    """The parts of the API that the source uses, with its documented limits.

    `fault` may answer in its place: it is given each request's path and query.
    """

    def __init__(self, key=None):
        super().__init__()
        self.works, self.merged, self.outside_core, self.key = {}, {}, set(), key
        self.fault = lambda path, query: None

    def add(self, number, title="A study", cites=(), abstract=None, doi=None):
        index = {}
        for place, word in enumerate((abstract or "").split()):
            index.setdefault(word, []).append(place)
        self.works[f"W{number}"] = {
            "id": f"https://openalex.org/W{number}",
            "doi": f"https://doi.org/{doi or f'10.1000/w{number}'}",
            "title": title,
            "publication_year": 2020,
            "type": "article",
            "abstract_inverted_index": index or None,
            "authorships": [{"author": {"display_name": "A. Author"}}],
            "primary_location": {"source": {"display_name": "A Journal"}} if number % 2 else None,
            "referenced_works": [f"https://openalex.org/W{cited}" for cited in cites],
        }

    @property
    def paid_calls(self):
        return sum(path.startswith("/works?") for path in self.paths)

    def answer(self, request):
        url = urlsplit(request.path)
        path, query = unquote(url.path), dict(parse_qsl(url.query))
        if request.headers["Authorization"] not in (None, f"Bearer {self.key}"):
            return 401, {}, {"error": "Unauthorized", "message": f"Bad {request.headers['Authorization']}"}
        if fault := self.fault(path, query):
            return fault
        return (
            self._list(query) if path == "/works" else self._single(path.removeprefix("/works/"), query, url)
        )

    def _single(self, key, query, url):
        if key in self.merged:
            return 301, {"Location": f"{self.url}/works/{self.merged[key]}?{url.query}"}, ""
        for node, work in self.works.items():
            if key in (node, work["doi"].replace("https://doi.org/", "doi:")):
                return 200, {}, self._selected(node, query)
        return 404, {}, {"error": "Not Found"}

    def _list(self, query):
        field, _, value = query.get("filter", "").partition(":")
        size, values = int(query.get("per_page", 25)), value.split("|")
        if size > 100 or len(values) > 100 or field not in ("", "openalex", "cites"):
            return 400, {}, {"error": "Invalid query", "message": "Past a limit"}
        nodes = (
            self._citing(value) if field == "cites" else [n for n in self.works if not field or n in values]
        )
        nodes = [node for node in nodes if node not in self.outside_core or query.get("corpus") == "all"]
        nodes = nodes[: int(query.get("sample", len(nodes)))]
        cursor = query.get("cursor")
        start = int(cursor.replace("*", "0")) if cursor else (int(query.get("page", 1)) - 1) * size
        results = [self._selected(node, query) for node in nodes[start : start + size]]
        following = str(start + size) if cursor and results else None
        return 200, {}, {"meta": {"count": len(nodes), "next_cursor": following}, "results": results}

    def _citing(self, node):
        url = f"https://openalex.org/{node}"
        return [other for other, work in self.works.items() if url in work["referenced_works"]]

    def _selected(self, node, query):
        return {
            field: len(self._citing(node)) if field == "cited_by_count" else self.works[node][field]
            for field in query["select"].split(",")
        }
