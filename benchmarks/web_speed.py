"""Pages a CPU-second on a whole site: the web source beside Scrapy with the same extractor.

Each crawl has a process of its own, whose start is not counted. This one serves the site on loopback.
It prints the table under Speed in docs/web-crawl.md.
"""

import argparse
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time

import scrapy
from resiliparse.extract.html2text import extract_plain_text
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor

from benchmarks.manuals import MANUALS, served
from harvest import Session, crawl
from harvest.crawling.criteria import Criteria
from harvest.crawling.job import Job
from harvest.crawling.judges import Judged, Matching
from harvest.sources import Starts
from harvest.sources.web.fetcher import WebFetcher
from harvest.sources.web.options import WebOptions
from service.cli.connection import connect

KEYWORD = "socket"
WARM_UP = 40
"""The pages of a first crawl, which loads the compiled kernels."""


class Corpus(scrapy.Spider):
    name = "corpus"

    async def start(self):
        self.marks.append(process_time())
        yield scrapy.Request(self.home)

    def parse(self, response):
        if isinstance(response, HtmlResponse):
            text = extract_plain_text(response.text, main_content=True)
            yield {"url": response.url, "text": text, "target": bool(re.search(KEYWORD, text, re.I))}
            yield from response.follow_all(self.links.extract_links(response))
            self.marks.append(process_time())


def with_scrapy(site, home, pages, folder):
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
    process.crawl(Corpus, home=home, links=links, marks=marks)
    process.start()
    return (len(marks) - 1) / (marks[-1] - marks[0])


def in_memory(site, home, pages, folder):
    def run(budget):
        seeds = [home]
        fetcher = WebFetcher(seeds, WebOptions(domain=[site], delay=0))
        session = Session(budget, seeds, directed=True, encoder=None, random_seed=0)
        return crawl(session, Judged(fetcher, Matching([KEYWORD]), 2), 2)

    return rate(run, pages)


def as_the_command(site, home, pages, folder):
    """The server and its database are in the same process, so their time counts."""

    def run(budget):
        options, starts = {"domain": [site], "delay": 0}, Starts([home], random_seed=0)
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


def measure(contender, site, home, pages):
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(contender, site, home, pages, folder).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--site", action="append", choices=MANUALS)
    parser.add_argument("--pages", type=int, default=2000, help="the most pages of a site")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()

    print("| Site | Scrapy | harvest, in memory | Ratio | harvest, with its database | Ratio |")
    print("|---|---|---|---|---|---|")
    for name in options.site or MANUALS:
        with served(name) as site:
            home = site + MANUALS[name].home
            runs = [
                [
                    measure(contender, site, home, options.pages)
                    for contender in (with_scrapy, in_memory, as_the_command)
                ]
                for _ in range(options.runs)
            ]
        rival, *ours = map(median, zip(*runs, strict=True))
        cells = " | ".join(f"{pages:.0f} | {pages / rival:.2f}" for pages in ours)
        print(f"| {name} | {rival:.0f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
