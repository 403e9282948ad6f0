"""Pages a CPU-second on a whole site: the web source beside Scrapy with the same extractor.

Each crawl has a process of its own, whose start is not counted. This one serves the site on loopback.
It prints the table under Speed in docs/web-crawl.md.
"""

import argparse
import multiprocessing
import re
import threading
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time

import scrapy
from resiliparse.extract.html2text import extract_plain_text
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor

from harvest import Session, crawl
from harvest.crawling.criteria import Criteria
from harvest.crawling.job import Job
from harvest.crawling.judges import Judged, Matching
from harvest.sources import Starts
from harvest.sources.web.fetcher import WebFetcher
from harvest.sources.web.options import WebOptions
from service.cli.connection import connect

SITES = {"Python": "/usr/share/doc/python3/html", "PostgreSQL": "/usr/share/doc/postgresql-doc-15/html"}
KEYWORD = "socket"
WARM_UP = 40
"""The pages of a first crawl, which loads the compiled kernels."""


class Files(SimpleHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *_):
        pass


class Quiet(ThreadingHTTPServer):
    def handle_error(self, *_):
        """A crawler hung up on what is not a page."""


class Corpus(scrapy.Spider):
    name = "corpus"

    async def start(self):
        self.marks.append(process_time())
        yield scrapy.Request(f"{self.site}/index.html")

    def parse(self, response):
        if isinstance(response, HtmlResponse):
            text = extract_plain_text(response.text, main_content=True)
            yield {"url": response.url, "text": text, "target": bool(re.search(KEYWORD, text, re.I))}
            yield from response.follow_all(self.links.extract_links(response))
            self.marks.append(process_time())


def with_scrapy(site, pages, folder):
    settings = {
        "LOG_LEVEL": "ERROR",
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "HTTPPROXY_ENABLED": False,
        "DOWNLOAD_DELAY": 0,
        "CLOSESPIDER_PAGECOUNT": pages,
        "FEEDS": {f"{folder}/pages.jsonl": {"format": "jsonlines"}},
    }
    process, marks = AsyncCrawlerProcess(settings), []
    links = LinkExtractor(allow=f"^{re.escape(site)}/", deny="/_sources/")
    process.crawl(Corpus, site=site, links=links, marks=marks)
    process.start()
    return (len(marks) - 1) / (marks[-1] - marks[0])


def in_memory(site, pages, folder):
    def run(budget):
        seeds = [f"{site}/index.html"]
        fetcher = WebFetcher(seeds, WebOptions(domain=[site], delay=0))
        session = Session(budget, seeds, directed=True, encoder=None, random_seed=0)
        return crawl(session, Judged(fetcher, Matching([KEYWORD]), 2), 2)

    return rate(run, pages)


def as_the_command(site, pages, folder):
    """The server and its database are in the same process, so their time counts."""

    def run(budget):
        options, starts = {"domain": [site], "delay": 0}, Starts([f"{site}/index.html"], random_seed=0)
        job = Job("web", options, starts, Criteria(keywords=[KEYWORD]), budget=budget, encoder=None)
        job.start(client)
        job.fill()
        return job.run()

    with connect(None, f"sqlite:///{folder}/harvest.db") as client:
        return rate(run, pages)


def rate(run, pages):
    run(WARM_UP)
    started = process_time()
    info = run(pages)
    return (info.spent - info.gone) / (process_time() - started)


def measure(contender, site, pages):
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(contender, site, pages, folder).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--site", action="append", type=Path, help="a folder with an index.html")
    parser.add_argument("--pages", type=int, default=2000, help="the most pages of a site")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()

    print("| Site | Scrapy | harvest, in memory | Ratio | harvest, with its database | Ratio |")
    print("|---|---|---|---|---|---|")
    for name, folder in ({str(site): site for site in options.site} if options.site else SITES).items():
        with Quiet(("127.0.0.1", 0), partial(Files, directory=folder)) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            site = f"http://127.0.0.1:{server.server_port}"
            runs = [
                [
                    measure(contender, site, options.pages)
                    for contender in (with_scrapy, in_memory, as_the_command)
                ]
                for _ in range(options.runs)
            ]
            server.shutdown()
        rival, *ours = map(median, zip(*runs, strict=True))
        cells = " | ".join(f"{pages:.0f} | {pages / rival:.2f}" for pages in ours)
        print(f"| {name} | {rival:.0f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
