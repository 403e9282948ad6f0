"""The web as a graph: a page's neighbours are the pages that it links to, with the links' texts as hints."""

import asyncio
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import Self
from urllib.parse import urlsplit

from w3lib.encoding import html_to_unicode

from harvest.client.headers import retry_after
from harvest.crawling.fetching import Skipped, log
from harvest.crawling.judges import Document
from harvest.errors import InvalidInput
from harvest.sources.web.download import (
    MAX_REDIRECTS,
    Download,
    Downloader,
    PrivateAddress,
    Unreachable,
    is_text,
)
from harvest.sources.web.hosts import Host, Hosts
from harvest.sources.web.pages import hint, read_html
from harvest.sources.web.robots import Robots
from harvest.sources.web.urls import absolute, canonical
from harvest.wire import Link, Observation

OVERLOADED = (429, 502, 503, 504)
TRIES = 3
NOT_A_PAGE = re.compile(
    r"\.(7z|apk|avi|avif|bmp|bz2|css|deb|dmg|docx?|epub|exe|flac|gif|gz|ico|iso|jar|jpe?g|m4a|mkv|mov|mp[34]"
    r"|msi|od[pst]|ogg|pdf|png|pptx?|ps|rar|rpm|svg|tar|tgz|tiff?|ttf|wav|web[mp]|whl|woff2?|xlsx?|xz|zip)$"
    r"|/_sources/.*\.txt$",
    re.IGNORECASE,
)


class Gone(Exception):
    """There is an answer, but no page in it."""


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
        self._robots = Robots(self._downloader)
        self._asked = set(fetched)
        self._strikes: Counter[str] = Counter()
        """How often each page has been put off."""
        self._failing: defaultdict[str, set[str]] = defaultdict(set)
        """By host, the pages that failed since it last served one."""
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
        self._note_asked(start)
        # A seed that fails is likely the user's mistake, and may be all there is to crawl.
        level = logging.WARNING if start in self._seeds else logging.INFO
        try:
            return await self._document(node, *await self._follow(start))
        except (Skipped, PrivateAddress) as reason:
            log.log(level, "Skipped %s: %s", start, reason)
            raise Skipped from None
        except (Gone, Unreachable) as reason:
            log.log(level, "Could not fetch %s: %s", start, reason)
            return Observation(node=node, outcome="gone" if isinstance(reason, Gone) else "retry")

    async def _follow(self, url: str) -> tuple[str, Download]:
        """The page at the end of any redirects, and its address."""
        download = await self._get(url)
        for _ in range(MAX_REDIRECTS):
            if not (download.location and (target := absolute(download.location, url))):
                break
            try:
                url, download = target, await self._get(target)
            except (Skipped, PrivateAddress) as reason:  # A fetch was made, so it counts.
                raise Gone(f"it leads to {target}, but {reason}") from None
        if download.status // 100 != 2:
            raise Gone(f"the answer is {download.status}")
        if not is_text(download.headers):
            raise Gone("it is neither HTML nor plain text")
        return url, download

    async def _document(self, node: str, url: str, download: Download) -> Document:
        kind, final = download.headers.get("Content-Type", ""), canonical(url) or node
        same_as = final if final != node else None
        self._note_asked(final)
        _, text = html_to_unicode(kind, download.body)
        if kind.lower().startswith("text/plain"):
            return Document(node, "", text, same_as=same_as)
        page = await asyncio.to_thread(read_html, text, url)
        links = [
            link
            for link in page.links
            if not NOT_A_PAGE.search(link) and self._is_allowed(link) and not self._robots.forbids(link)
        ]
        if any(re.match("(?i)robots:.*(nofollow|none)", rule) for rule in page.robots):
            links = []
        self._expect(links)
        neighbors: list[Link] = [hint(link, page.links[link].texts) for link in links]
        title = page.title[:1000]
        return Document(node, title, page.text, {"title": title}, neighbors, same_as=same_as)

    def _note_asked(self, url: str) -> None:
        self._asked.add(url)
        self._hosts.of(url).unfetched.discard(url)

    def _expect(self, urls: Iterable[str]) -> None:
        for url in urls:
            if url not in self._asked:
                self._hosts.of(url).unfetched.add(url)

    def _is_allowed(self, url: str) -> bool:
        name = urlsplit(url).hostname or ""
        return not self._domains or f".{name}".endswith(self._domains)

    async def _get(self, url: str) -> Download:
        """One answer that is neither an error of the server nor a request to wait."""
        host = self._hosts.of(url)
        if not (self._is_allowed(url) or urlsplit(url).hostname in self._seed_hosts):
            raise Skipped("it is outside the allowed domains")
        while True:
            if self._robots.is_current(url) and self._robots.forbids(url):
                raise Skipped("robots.txt forbids it")
            async with self._hosts.turn(host):
                # Another worker may have read or dropped the rules while this one waited.
                if not self._robots.is_current(url):
                    await self._robots.read(host, url)
                elif not self._robots.forbids(url) and (download := await self._request(host, url)):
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
        self._robots.expire(url)
        failing = self._failing[host.name]
        if (overloaded and failing) or (len(failing) > TRIES and url not in failing):
            host.close(trouble)
        failing.add(url)


def domain_name(text: str) -> str:
    """The host's name in a domain as users write it: bare, with a wildcard, or as a URL."""
    url = canonical(text if "://" in text else f"http://{text.lstrip('*.')}")
    if url is None:
        raise InvalidInput(f"{text!r} is no domain: write it like example.org")
    return urlsplit(url).hostname or ""
