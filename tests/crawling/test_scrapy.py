import json
import subprocess
import sys

from tests.crawling.sites import Site, in_turn, page
from tests.servers import clean_environment

SHOP = """
import scrapy
from harvest.crawling.scrapy import BudgetedSpider as _Budgeted

class Shop(_Budgeted):
    name = "shop"
    allowed_domains = ["127.0.0.1"]

    async def start(self):
        yield scrapy.Request(self.home)

    def parse(self, response):
        for link in response.css("a::attr(href)").getall():
            yield response.follow(link, self.product, cb_kwargs={"shelf": "top"})

    async def product(self, response, shelf):
        if "Owl" in response.text:
            yield {"url": response.url, "shelf": shelf}
"""
RULES = """
from scrapy import linkextractors, spiders
from harvest.crawling import scrapy

class Chain(scrapy.BudgetedSpider, spiders.CrawlSpider):
    name = "chain"
    rules = [spiders.Rule(linkextractors.LinkExtractor(), "item", follow=True)]

    def __init__(self, home, **arguments):
        super().__init__(start_urls=[home], **arguments)

    def item(self, response):
        return {"url": response.url}

    def is_target(self, response, items):
        return response.url.endswith(("2", "4"))
"""


def run(folder, spider, *options, errors=0):
    (folder / "spider.py").write_text(spider)
    settings = ["TELNETCONSOLE_ENABLED=0", "REMOTE_CONTROL_ENABLED=0", "ROBOTSTXT_OBEY=1", "DOWNLOAD_DELAY=0"]
    command = [
        sys.executable,
        "-m",
        "scrapy",
        "runspider",
        "spider.py",
        "-O",
        "items.json",
        "-a",
        "strategy=bfs",
    ]
    command += [word for setting in settings for word in ("-s", setting)]
    environment = clean_environment(no_proxy="*")
    done = subprocess.run(
        [*command, *options], cwd=folder, env=environment, capture_output=True, text=True, timeout=180
    )
    assert done.returncode == 0 and done.stderr.count("Traceback") == errors, done.stderr
    return json.loads((folder / "items.json").read_text()), done.stderr


def test_a_spider_keeps_its_callbacks_and_its_rules(tmp_path):
    with Site() as site, Site({"/": page("Owl")}, "127.0.0.2") as elsewhere:
        site.pages = {
            "/robots.txt": "User-agent: *\nDisallow: /private",
            "/": page(
                "Shop", "/owl", "/old", "/lark", "/flaky", "/missing", "/private", "/exit", elsewhere.url
            ),
            "/owl": page("Owl"),
            "/old": (301, {"Location": "/owl"}, ""),
            "/lark": page("Lark"),
            "/flaky": in_turn((500, {}, ""), page("Owl")),
            "/exit": (302, {"Location": elsewhere.url}, ""),
        }
        items, log = run(tmp_path, SHOP, "-a", f"home={site.url}/")
    assert {(item["url"], item["shelf"]) for item in items} == {
        (site.url + path, "top") for path in ("/owl", "/flaky")
    }
    assert "/private" not in site.paths and not elsewhere.seen
    for stat in ("'harvest/found': 2", "'harvest/spent': 7", "'harvest/status': 'exhausted'"):
        assert stat in log


def test_an_offsite_policy_of_ones_own_decides_links_and_redirects(tmp_path):
    policy = """
    stock = "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware"
    custom_settings = {"DOWNLOADER_MIDDLEWARES": {stock: None, "spider.Policy": 50}}

class Policy(_offsite.OffsiteMiddleware):
    def should_follow(self, request, spider):
        return "barred" not in request.url
"""
    spider = f"from scrapy.downloadermiddlewares import offsite as _offsite\n{SHOP}{policy}"
    with Site() as site, Site({"/": page("Owl")}, "127.0.0.2") as elsewhere:
        site.pages = {
            "/": page("Shop", "/barred", "/exit", elsewhere.url),
            "/exit": (302, {"Location": "/barred-too"}, ""),
        }
        run(tmp_path, spider, "-a", f"home={site.url}/")
    assert (site.paths, elsewhere.paths) == (["/", "/exit"], ["/"])


def test_a_callback_that_fails_costs_one_download(tmp_path):
    spider = SHOP + '        assert "Odd" not in response.text\n'
    pages = {
        "/": page("Shop", "/odd", "/odd-owl", "mailto:"),
        "/odd": page("Odd"),
        "/odd-owl": page("Odd Owl"),
    }
    with Site(pages) as site:
        items, log = run(tmp_path, spider, "-a", f"home={site.url}/", errors=3)
    assert sorted(site.paths) == sorted(pages) and len(items) == 1
    assert "'harvest/found': 1" in log and "'harvest/spent': 3" in log


def test_an_outage_pauses_a_spider_and_labels_nothing(tmp_path):
    spider = f"{SHOP}\nimport harvest.crawling.scrapy as _module\n_module.PAUSE_SECONDS = 0.1\n"
    pages = {f"/{number}": in_turn((500, {}, "Down"), page("Owl")) for number in range(12)}
    with Site(pages | {"/": page("Shop", *pages)}) as site:
        options = ["-a", f"home={site.url}/", "-s", "RETRY_ENABLED=0", "-s", "HTTPERROR_ALLOW_ALL=1"]
        _, log = run(tmp_path, spider, *options)
    assert "Paused until" in log and "'harvest/found': 12" in log and "'harvest/spent': 13" in log


def test_a_crawl_spider_stops_at_its_budget_and_resumes(tmp_path, client):
    with Site({f"/{number}": page("Page", "/0", f"/{number + 1}") for number in range(20)}) as site:
        options = ["-a", f"home={site.url}/0", "-a", f"server={client.url}", "-s", "JOBDIR=job"]
        run(tmp_path, RULES, *options, "-a", "budget=3")
        assert site.paths == ["/0", "/1", "/2"]
        items, _ = run(tmp_path, RULES, *options, "-a", "budget=5")
    assert site.paths[3:] == ["/3", "/4"] and items == [{"url": site.url + path} for path in ("/3", "/4")]
    assert [(info.spent, info.found) for info in client.sessions(name="chain").items] == [(5, 2)]
