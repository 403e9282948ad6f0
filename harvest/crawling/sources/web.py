"""The web as a graph: a page's neighbours are the pages that it links to, with the links' texts as hints."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from time import monotonic
from typing import Self
from urllib.parse import urlsplit

from protego import Protego
from w3lib.encoding import html_to_unicode
from w3lib.url import safe_url_string

from harvest.crawling.headers import USER_AGENT, retry_after
from harvest.crawling.judges import Document
from harvest.crawling.loop import Skipped, log
from harvest.crawling.sources.download import Download, Downloader, PrivateAddress, Unreachable, is_text
from harvest.crawling.sources.hosts import Host, Hosts
from harvest.crawling.sources.pages import Page, canonical, hint, join
from harvest.errors import InvalidInput, SourcePaused
from harvest.wire import Link, Observation

MAX_REDIRECTS = 5
ROBOTS_BYTES = 512 * 1024
ROBOTS_SECONDS = 24 * 3600
OVERLOADED = (429, 502, 503, 504)
TRIES = 3
OFFLINE_HOSTS = 10
"""When this many hosts in a row give no answer, the fault is likelier to be in the crawler's network."""


@dataclass(frozen=True)
class Robots:
    rules: Protego | None
    """None for a site that is given up on."""
    expires: float


class Web:
    """The source. `fetched` and `frontier` are pages that earlier runs of the session fetched and saw."""

    def __init__(
        self,
        seeds: Collection[str],
        *,
        domains: Iterable[str] = (),
        fetched: Iterable[str] = (),
        frontier: Iterable[str] = (),
        delay: float = 1.0,
        timeout: float = 30.0,
        max_bytes: int = 5_000_000,
    ) -> None:
        self._seeds = set(seeds)
        self._seed_hosts = {urlsplit(seed).hostname or "" for seed in seeds}
        self._domains = tuple(f".{domain_name(domain)}" for domain in domains)
        self._downloader, self._max_bytes = Downloader(self._seed_hosts, timeout), max_bytes
        self._hosts = Hosts(delay)
        self._robots: dict[str, Robots] = {}
        self._asked = set(fetched)
        self._strikes: Counter[str] = Counter()
        """How often each page has been put off, and each robots.txt has failed."""
        self._failing: defaultdict[str, set[str]] = defaultdict(set)
        """By host, the pages that failed since it last served one."""
        self._silent: set[str] = set()
        for url in filter(None, map(canonical, self._asked)):
            self._hosts.of(url).has_served = True
        self._expect(filter(None, map(canonical, (*seeds, *frontier))))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._downloader.close()

    async def __call__(self, node: str) -> Document | Observation:
        if (start := canonical(node)) is None:
            raise Skipped("it is no http or https URL")
        self._asked.add(start)
        self._hosts.of(start).unfetched.discard(start)
        url = start
        for hop in range(MAX_REDIRECTS + 1):
            try:
                download = await self._get(url)
            except Unreachable as error:
                log.info("Could not fetch %s: %s", url, error)
                return Observation(node=node, outcome="retry")
            except (Skipped, PrivateAddress) as reason:
                if hop:  # A fetch was made, so it counts.
                    log.info("Skipped %s, to which %s leads: %s", url, node, reason)
                    break
                if start in self._seeds:
                    log.warning("Skipped the seed %s: %s", start, reason)
                raise Skipped(str(reason)) from None
            if download.location is None:
                if download.status // 100 != 2 or not is_text(download.headers):
                    break
                return await self._document(node, url, download)
            if not (url := _destination(url, download.location)):
                break
        return Observation(node=node, outcome="gone")

    async def _document(self, node: str, url: str, download: Download) -> Document:
        kind, final = download.headers.get("Content-Type", ""), canonical(url) or node
        same_as = final if final != node else None
        self._asked.add(final)
        self._hosts.of(final).unfetched.discard(final)
        _, text = html_to_unicode(kind, download.body)
        if kind.lower().startswith("text/plain"):
            return Document(node, "", text, same_as=same_as)
        page = await asyncio.to_thread(Page, text, url)
        links = [link for link in page.links if self._may_follow(link)]
        self._expect(links)
        neighbors: list[Link] = [hint(link, page.links[link]) for link in links]
        title = page.title[:1000]
        return Document(node, title, page.text, {"title": title}, neighbors, same_as=same_as)

    def _expect(self, urls: Iterable[str]) -> None:
        for url in urls:
            if url not in self._asked:
                self._hosts.of(url).unfetched.add(url)

    def _is_allowed(self, url: str) -> bool:
        name = urlsplit(url).hostname or ""
        return not self._domains or f".{name}".endswith(self._domains)

    def _may_follow(self, url: str) -> bool:
        if not self._is_allowed(url):
            return False
        robots = self._robots.get(_robots_url(url))
        return not (robots and robots.rules) or robots.rules.can_fetch(url, USER_AGENT)

    async def _get(self, url: str) -> Download:
        """One answer that is neither an error of the server nor a request to wait."""
        host = self._hosts.of(url)
        if not (self._is_allowed(url) or urlsplit(url).hostname in self._seed_hosts):
            raise Skipped("it is outside the allowed domains")
        while True:
            if (rules := self._rules(url)) and not rules.can_fetch(url, USER_AGENT):
                raise Skipped("robots.txt forbids it")
            async with self._hosts.turn(host):
                # Another worker may have read or dropped the rules while this one waited.
                if (rules := self._rules(url)) is None:
                    await self._read_robots(host, _robots_url(url))
                elif rules.can_fetch(url, USER_AGENT) and (download := await self._request(host, url)):
                    return download

    async def _request(self, host: Host, url: str) -> Download | None:
        """The page, or None if the host asks to be left alone for now."""
        try:
            download = await self._downloader.get(url, self._max_bytes)
        except Unreachable:
            self._blame(host, url, "gives no answer", overloaded=False)
            raise
        status = download.status
        if status < 500 and status not in (408, 429):
            host.has_served, host.backoff = True, Host.backoff
            self._failing.pop(host.name, None)
            return download
        wait = retry_after(download.headers.get("Retry-After"))
        if wait is None and status != 429:
            self._blame(host, url, f"answers {status}", overloaded=status in OVERLOADED)
        else:
            host.close(f"answers {status}", wait)
            self._strikes[url] += 1
            if self._strikes[url] <= TRIES:
                return None
        raise Unreachable(f"the answer is {status}")

    def _blame(self, host: Host, url: str, trouble: str, overloaded: bool) -> None:
        # The rules are read again before the next page, which shows whether the whole site is down.
        self._robots.pop(_robots_url(url), None)
        failing = self._failing[host.name]
        if (overloaded and failing) or (len(failing) > TRIES and url not in failing):
            host.close(trouble)
        failing.add(url)

    def _rules(self, url: str) -> Protego | None:
        robots = self._robots.get(_robots_url(url))
        if robots is None or robots.expires < monotonic():
            return None
        if robots.rules is None:
            raise Unreachable("its robots.txt cannot be read")
        return robots.rules

    async def _read_robots(self, host: Host, url: str) -> None:
        """As RFC 9309 has it, a 4xx allows everything, and a 5xx or no answer forbids everything."""
        try:
            download = await self._downloader.get(place := url, ROBOTS_BYTES, any_type=True)
            for _ in range(MAX_REDIRECTS):
                if download.location and (place := _destination(place, download.location)):
                    download = await self._downloader.get(place, ROBOTS_BYTES, any_type=True)
        except Unreachable as error:
            return self._no_robots(host, url, f"gives no answer ({error})", None)
        self._silent.clear()
        if download.status >= 500 or download.status == 429:
            wait = retry_after(download.headers.get("Retry-After"))
            return self._no_robots(host, url, f"answers {download.status} for robots.txt", wait)
        rules = Protego.parse(download.body.decode("utf-8-sig", "replace"))
        self._robots[url] = Robots(rules, monotonic() + ROBOTS_SECONDS)
        host.crawl_delay = min(rules.crawl_delay(USER_AGENT) or 0, ROBOTS_SECONDS)
        return None

    def _no_robots(self, host: Host, url: str, trouble: str, wait: float | None) -> None:
        if host.has_served or wait:
            return host.close(trouble, wait or None)
        # A site that never served a page is likelier dead than down, and must not hold up the crawl.
        self._silent.add(host.name)
        if len(self._silent) >= OFFLINE_HOSTS:
            self._silent.clear()
            raise SourcePaused("no host answers, so the network may be down", 60)
        self._strikes[url] += 1
        if self._strikes[url] >= TRIES:
            self._robots[url] = Robots(None, monotonic() + 600)
            log.warning("Giving up on %s: it %s", host.name, trouble)
        raise Unreachable(f"{host.name} {trouble}")


def domain_name(text: str) -> str:
    """The host's name in a domain as users write it: bare, with a wildcard, or as a URL."""
    url = canonical(text if "://" in text else f"http://{text.lstrip('*.')}")
    if url is None:
        raise InvalidInput(f"{text!r} is no domain: write it like example.org")
    return urlsplit(url).hostname or ""


def _robots_url(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}/robots.txt"


def _destination(url: str, location: str) -> str:
    """Where a redirect leads, or nothing if that is no web page.

    Its query stays as the server wrote it: in canonical form, it might be redirected again without end.
    """
    target = join(url, location)
    page = canonical(target)
    if page is None:
        return ""
    query = urlsplit(safe_url_string(target)).query
    return page.partition("?")[0] + (f"?{query}" if query else "")
