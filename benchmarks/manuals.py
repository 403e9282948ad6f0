"""Four of Debian's manuals as web sites: served on loopback, or as the web source read them."""

import hashlib
import threading
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from harvest import Observation, Session, crawl
from harvest.sources import web
from harvest.sources.web.fetcher import WebFetcher
from harvest.sources.web.options import WebOptions

HOST = "127.0.0.1"


class Manual(NamedTuple):
    package: str
    folder: str
    home: str = "/index.html"


MANUALS = {
    "Python": Manual("python3-doc", "/usr/share/doc/python3/html"),
    "PostgreSQL": Manual("postgresql-doc-15", "/usr/share/doc/postgresql-doc-15/html"),
    "Debian": Manual("debian-handbook", "/usr/share/doc/debian-handbook/html/en-US"),
    "LibreOffice": Manual(
        "libreoffice-help-en-us", "/usr/share/libreoffice/help", "/en-US/text/shared/guide/main.html"
    ),
}


class Files(SimpleHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *_):
        pass


class FileServer(ThreadingHTTPServer):
    def handle_error(self, *_):
        """A crawler hung up on what is not a page."""


@contextmanager
def served(name):
    """The scheme, host and port of a server of this manual."""
    manual = MANUALS[name]
    if not Path(manual.folder + manual.home).exists():
        raise SystemExit(f"install Debian's package {manual.package}")
    with FileServer((HOST, 0), partial(Files, directory=manual.folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://{HOST}:{server.server_port}"
        server.shutdown()


def home(name):
    """The id of the first page in `pages`."""
    return f"http://{HOST}{MANUALS[name].home}"


@cache
def pages(name):
    """What the source reports of each page within reach, by id, without the port and with no copy merged.

    It is kept in the user's cache folder until the manual or the source's code changes.
    """
    manual = MANUALS[name]
    files = [*sorted(Path(web.__file__).parent.glob("*.py")), Path(manual.folder + manual.home)]
    version = hashlib.sha256(b"".join(file.read_bytes() for file in files if file.exists())).hexdigest()[:12]
    path = user_cache_path("graph-harvest", ensure_exists=True) / f"{manual.package}-{version}.jsonl"
    if not path.exists():
        path.write_bytes("\n".join(_crawled(name)).encode())
    observations = map(Observation.model_validate_json, path.read_bytes().splitlines())
    return {observation.node: observation for observation in observations}


def _crawled(name):
    lines = []

    class Recorder(WebFetcher):
        async def __call__(self, node):
            page = await super().__call__(node)
            if not isinstance(page, Observation):
                attributes = {key: value for key, value in page.attributes.items() if key != "_fetched_at"}
                page = replace(page, attributes=attributes, amend=None).observation(False)
            lines.append(page.model_dump_json().replace(site.removeprefix("http://"), HOST))
            return page

    with served(name) as site:
        seeds = [site + MANUALS[name].home]
        session = Session(100_000, seeds, strategy="bfs", directed=True, encoder=None)
        crawl(session, Recorder(seeds, WebOptions(domain=[site], delay=0)), 1)
    return lines
