"""Relevant pages found in a fifth of a real site: the web source beside two Scrapy crawls.

The site is served on loopback. A page is relevant if its text names the topic's keywords at least so many
times. The best-first crawl and the web source are told the keywords, as with `--keyword`.
It prints the table of docs/web-crawl.md.
"""

import argparse
import multiprocessing
import re
import threading
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from statistics import mean

import scrapy
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.http import HtmlResponse

from harvest import Session, crawl
from harvest.crawling.judges import Judged, Matching
from harvest.sources import Feedback, Starts
from harvest.sources.web.options import WebOptions
from harvest.sources.web.pages import read_html
from harvest.sources.web.plugin import WebSource
from harvest.sources.web.scope import NOT_A_PAGE

MENTIONS = (1, 5)
"""One mention is what `--keyword` asks for. A page with five is more likely about the topic."""
TOPICS = [
    "socket*,tcp,udp,ssl,tls,http,smtp,imap,ftp",
    "thread*,asyncio,coroutine*,concurren*,multiprocessing",
    "pyobject,pytypeobject,py_decref,py_incref,py_ssize_t",
]


class Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def copyfile(self, source, destination):
        try:
            super().copyfile(source, destination)
        except ConnectionError:  # A crawler hung up on what is not a page.
            self.close_connection = True


def mentions(topic, text):
    words = topic.replace(",", "|").replace("*", r"\w*")
    return len(re.findall(rf"\b(?:{words})\b", text, re.IGNORECASE))


class Baseline(scrapy.Spider):
    """Breadth-first; or, given a topic, best-first by its keywords in a link's text, address and page."""

    name = "baseline"

    async def start(self):
        yield scrapy.Request(self.home)

    def parse(self, response):
        if len(self.fetched) >= self.budget:
            raise CloseSpider
        if not isinstance(response, HtmlResponse):
            return
        page = read_html(response.text, response.url)
        self.fetched[response.url] = page.text
        on_topic = response.url in self.relevant
        for link, outlink in page.links.items():
            if link.startswith(self.home.rpartition("/")[0] + "/") and not NOT_A_PAGE.search(link):
                named = self.topic and mentions(self.topic, " ".join([link.split("/", 3)[3], *outlink.texts]))
                score = 2 * bool(named) + on_topic
                # A link that is met again in a better light moves up the queue.
                if link != self.home and score > self.scores.get(link, -1):
                    self.scores[link] = score
                    yield scrapy.Request(link, priority=score, dont_filter=True)


class FetchOnce:
    def __init__(self):
        self.sent = set()

    def process_request(self, request):
        if request.url in self.sent:
            raise IgnoreRequest
        self.sent.add(request.url)


def scrapy_crawl(home, budget, topic=None, relevant=()):
    """The texts of the pages by URL, in the order of their fetches."""
    settings = {
        "LOG_LEVEL": "ERROR",
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "HTTPPROXY_ENABLED": False,
        "CONCURRENT_REQUESTS": 1,
        "DOWNLOAD_DELAY": 0,
        "DOWNLOADER_MIDDLEWARES": {FetchOnce: 1},
        "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
    }
    process, fetched = AsyncCrawlerProcess(settings), {}
    process.crawl(
        Baseline, home=home, budget=budget, topic=topic, relevant=relevant, fetched=fetched, scores={}
    )
    process.start()
    return fetched


def in_own_process(function, *arguments):
    """Scrapy's reactor runs once in a process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


class Relevance(Matching):
    """It marks links as `--keyword` does, and gives the verdicts that the Scrapy crawls get."""

    def __init__(self, topic, relevant):
        super().__init__(topic.split(","))
        self.relevant = relevant

    def __call__(self, page):
        return (page.same_as or page.node) in self.relevant


def harvest_crawl(home, budget, judge, strategy, random_seed):
    plan = WebSource(Starts([home]), Feedback())
    source = plan.open(WebOptions(domain=[home.split("/")[2]], delay=0), None)
    session = Session(budget, plan.seeds, strategy=strategy, random_seed=random_seed, **plan.settings)
    fetch = Judged(source, judge, plan.workers)
    return crawl(session, fetch, plan.workers).found


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--site", default="/usr/share/doc/python3/html", help="a folder with an index.html")
    parser.add_argument("--topic", action="append", help="keywords, joined by commas")
    parser.add_argument("--strategy", default="default")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=options.site))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    home = f"http://127.0.0.1:{server.server_port}/index.html"
    site = in_own_process(scrapy_crawl, home, float("inf"))
    budget = len(site) // 5
    print(f"{len(site)} pages, budget {budget}, {options.runs} runs\n")
    print("| Keywords | Mentions | Relevant | Breadth-first | Best-first | harvest | Times breadth-first |")
    print("|---|---|---|---|---|---|---|")
    for topic, least in product(options.topic or TOPICS, MENTIONS):
        relevant = {url for url, text in site.items() if mentions(topic, text) >= least}
        breadth = len(relevant.intersection(list(site)[:budget]))
        best = len(relevant.intersection(in_own_process(scrapy_crawl, home, budget, topic, relevant)))
        judge = Relevance(topic, relevant)
        found = [harvest_crawl(home, budget, judge, options.strategy, run) for run in range(options.runs)]
        ours = f"{mean(found):.1f} ({min(found)} to {max(found)})"
        ratio = f"{mean(found) / breadth:.1f}" if breadth else "-"
        cells = (f"`{topic}`", least, len(relevant), breadth, best, ours, ratio)
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
