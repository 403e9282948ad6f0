"""A budget for a Scrapy spider: its requests become links, and the session says which of them to send."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, Self
from urllib.parse import urlsplit

import scrapy
from scrapy import Request, signals
from scrapy.crawler import Crawler as ScrapyCrawler
from scrapy.downloadermiddlewares.offsite import OffsiteMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.settings import BaseSettings
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.utils.request import request_from_dict
from twisted.python.failure import Failure

from harvest.client.clients import AsyncClient, AsyncRemoteSession
from harvest.client.headers import retry_after
from harvest.crawling.fetching import Skipped
from harvest.crawling.judges import Document
from harvest.crawling.loop import Crawler
from harvest.errors import SourcePaused
from harvest.session import Session
from harvest.sources.web.content import hint
from harvest.sources.web.pages import read_html
from harvest.sources.web.urls import canonical
from harvest.wire import MAX_BATCH, Link, Observation

__all__ = ["BudgetedSpider"]

NODE = "harvest_node"
"""The key, in a request's meta, of the node that it was leased for. Redirects and retries keep it."""
OUTAGE_PAGES = 10
PAUSE_SECONDS = 60.0


class BudgetedSpider(scrapy.Spider):
    """Put this first among a spider's bases. Each attribute can also be set with `scrapy crawl -a`."""

    budget: int | str = 1000
    """The most pages to fetch."""
    strategy: object = "default"
    server: str | None = None
    """The URL of a harvest server to keep the session on. Without one it is kept in memory."""

    def is_target(self, response: Response, items: list[Any]) -> bool:
        """Whether a page is one of those sought, given the items that its callback yielded."""
        return bool(items)

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        # Nearest to the engine, it sees requests after the depth and length limits have had their say.
        middlewares = settings.getdict("SPIDER_MIDDLEWARES") | {BudgetMiddleware: 1}
        # Above every other source of settings, or one of them would silently lift the budget.
        settings.set("SPIDER_MIDDLEWARES", middlewares, priority=100)


class BudgetMiddleware:
    """Runs the usual worker loop, with a fetch function that hands each request to Scrapy."""

    def __init__(self, crawler: ScrapyCrawler) -> None:
        self._crawler = crawler
        self._requests: dict[str, Request] = {}
        self._leased: asyncio.Queue[Request | None] = asyncio.Queue()
        self._pending: dict[str, asyncio.Future[Observation]] = {}
        self._failing: set[str] = set()
        self._run: asyncio.Task[None] | None = None

    @classmethod
    def from_crawler(cls, crawler: ScrapyCrawler) -> Self:
        middleware = cls(crawler)
        crawler.signals.connect(middleware._scheduled, signals.request_scheduled)
        crawler.signals.connect(middleware._callback_failed, signals.spider_error)
        crawler.signals.connect(middleware._closed, signals.spider_closed)
        return middleware

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        seeds = []
        async for output in start:
            if not isinstance(output, Request):
                yield output
            elif output.dont_filter or self._is_on_site(output):
                seeds.append(self._remember(output))
        self._run = asyncio.create_task(self._crawl(seeds))
        self._run.add_done_callback(lambda _: self._leased.put_nowait(None))
        while request := await self._leased.get():
            yield request
        await self._run

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        items, requests = [], []
        try:
            async for output in result:
                if isinstance(output, Request):
                    requests.append(output)
                elif output is not None:
                    items.append(output)
                    yield output
        except Exception:
            if items or requests:  # As in any spider, what came before the error stands.
                self._parsed(response, items, requests)
            raise
        self._parsed(response, items, requests)

    @property
    def _spider(self) -> BudgetedSpider:
        assert isinstance(self._crawler.spider, BudgetedSpider)
        return self._crawler.spider

    @property
    def _state(self) -> dict[str, Any]:
        """What Scrapy keeps between runs, if JOBDIR is set."""
        return getattr(self._spider, "state", {})

    async def _crawl(self, seeds: list[str]) -> None:
        # No more leases than Scrapy can download at once: a pick that waits in a queue goes stale.
        settings, hosts = self._crawler.settings, {urlsplit(seed).hostname for seed in seeds}
        workers = settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN") * len(hosts)
        workers = max(1, min(workers, settings.getint("CONCURRENT_REQUESTS") or workers, MAX_BATCH))
        async with self._session(seeds) as session:
            info = await Crawler(session, self._fetch, workers).run()
        for name in ("status", "spent", "found"):
            self._crawler.stats.set_value(f"harvest/{name}", getattr(info, name))

    @asynccontextmanager
    async def _session(self, seeds: list[str]) -> AsyncIterator[Session | AsyncRemoteSession]:
        spider, budget = self._spider, int(self._spider.budget)
        settings: dict[str, Any] = {"name": spider.name, "strategy": spider.strategy, "directed": True}
        if spider.server is None:
            yield Session(budget, seeds, **settings)
            return
        async with AsyncClient(spider.server) as client:
            if "harvest_session" in self._state:
                session = await client.open(self._state["harvest_session"])
                await session.update(budget=budget)
            else:
                session = await client.create(budget, seeds, lease_seconds=30, **settings)
                self._state["harvest_session"] = session.id
            yield session

    async def _fetch(self, node: str) -> Observation:
        request = self._requests.get(node)
        if request is None:
            saved = self._state.get("harvest_requests", {}).get(node)
            request = request_from_dict(saved, spider=self._spider) if saved else Request(node)
        errback = partial(self._download_failed, node, request.errback)
        self._pending[node] = answer = asyncio.Future[Observation]()
        self._leased.put_nowait(
            request.replace(dont_filter=True, errback=errback, meta=request.meta | {NODE: node})
        )
        try:
            return await answer
        finally:
            self._pending.pop(node, None)

    def _remember(self, request: Request) -> str:
        """The request's node. Its first request is kept whole, with its callback and its meta."""
        node = canonical(request.url) or request.url
        if request.method != "GET" or request.body:
            node += f"#{self._crawler.request_fingerprinter.fingerprint(request).hex()}"
        if self._requests.setdefault(node, request) is request and hasattr(self._spider, "state"):
            with suppress(ValueError):  # Its callback is no method of the spider.
                self._state.setdefault("harvest_requests", {})[node] = request.to_dict(spider=self._spider)
        return node

    def _document(self, node: str, response: Response, requests: list[Request]) -> Document:
        page = read_html(response.text if isinstance(response, HtmlResponse) else "", response.url)
        links = dict.fromkeys(self._remember(request) for request in requests if self._is_on_site(request))
        neighbors: list[Link] = [
            hint(link, page.links[link].texts if link in page.links else []) for link in links
        ]
        final = canonical(response.url) if response.meta.get("redirect_urls") else node
        return Document(
            node,
            page.title,
            page.text,
            {"title": page.title},
            neighbors,
            same_as=None if final == node else final,
        )

    def _is_on_site(self, request: Request) -> bool:
        # Scrapy's own check lets through whatever skips the duplicate filter, as leased requests must.
        middlewares = self._crawler.engine.downloader.middleware.middlewares
        policies = (each for each in middlewares if isinstance(each, OffsiteMiddleware))
        is_exempt = bool(request.meta.get("allow_offsite"))
        return is_exempt or all(policy.should_follow(request, self._spider) for policy in policies)

    def _settle(self, node: str, result: Observation | Exception) -> None:
        answer = self._pending.pop(node, None)
        if answer and not answer.done():
            answer.set_exception(result) if isinstance(result, Exception) else answer.set_result(result)

    def _scheduled(self, request: Request) -> None:
        if NODE in request.meta and request.meta.get("redirect_urls") and not self._is_on_site(request):
            self._settle(request.meta[NODE], Observation(node=request.meta[NODE], outcome="gone"))
            raise IgnoreRequest(f"the redirect to {request.url} leaves the allowed domains")

    def _download_failed(self, node: str, errback: Callable[[Failure], Any] | None, failure: Failure) -> Any:
        if isinstance(failure.value, HttpError):
            self._refused(node, failure.value.response)
        elif isinstance(failure.value, IgnoreRequest):
            self._settle(node, Skipped())
        else:
            self._failed(node)
        return errback(failure) if errback else failure

    def _parsed(self, response: Response, items: list[Any], requests: list[Request]) -> None:
        if (node := response.meta.get(NODE)) not in self._pending:
            return
        if response.status >= 400:  # The spider asked to see errors, but they are no labels.
            self._refused(node, response)
        else:
            self._failing.clear()
            target = bool(self._spider.is_target(response, items))
            self._settle(node, self._document(node, response, requests).observation(target))

    def _refused(self, node: str, response: Response) -> None:
        status = response.status
        wait = retry_after((response.headers.get("Retry-After") or b"").decode("latin-1"))
        if status == 429 or (status == 503 and wait):
            self._settle(node, SourcePaused(f"{response.url} answers {status}", wait or PAUSE_SECONDS))
        elif status < 500 and status != 408:
            self._settle(node, Observation(node=node, outcome="gone"))
        else:
            self._failed(node)

    def _failed(self, node: str) -> None:
        self._failing.add(node)
        if len(self._failing) < OUTAGE_PAGES:
            self._settle(node, Observation(node=node, outcome="retry"))
        else:
            # The count starts afresh, so that pages that are dead for good still come to be parked.
            self._failing.clear()
            self._settle(node, SourcePaused(f"{OUTAGE_PAGES} pages in a row have failed", PAUSE_SECONDS))

    def _callback_failed(self, response: Response | Failure | None) -> None:
        if isinstance(response, Response) and (node := response.meta.get(NODE)):
            if response.status >= 400:
                self._refused(node, response)
            else:  # Another download would only fail in the same way, and outside the budget.
                self._settle(node, Observation(node=node, outcome="gone"))

    async def _closed(self) -> None:
        if self._run:
            self._run.cancel()
            await asyncio.gather(self._run, return_exceptions=True)
