"""Local servers that stand in for web sites."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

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
