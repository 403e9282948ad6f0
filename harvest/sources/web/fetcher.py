"""The web as a graph: a page's neighbours are the pages that it links to, with the links' texts as hints."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Self

from harvest.crawling.fetching import log
from harvest.errors import SourcePaused
from harvest.sources import Document, Postponed, Skipped
from harvest.sources.web.content import Content, hint
from harvest.sources.web.download import MAX_REDIRECTS, Download, Downloader, Unreachable
from harvest.sources.web.duplicates import Duplicates, Fingerprint
from harvest.sources.web.guard import PrivateAddress
from harvest.sources.web.listings import MAX_ENTRIES
from harvest.sources.web.options import WebOptions
from harvest.sources.web.pages import refresh_target
from harvest.sources.web.polite import PoliteDownloader
from harvest.sources.web.reading import READS_PDF, read
from harvest.sources.web.robots import directives
from harvest.sources.web.scope import NOT_A_PAGE, Scope
from harvest.sources.web.traps import Traps
from harvest.sources.web.urls import absolute, canonical, host_name, impersonal, parts
from harvest.wire import Attributes, Link, NodeInfo, Observation

REDIRECT_SECONDS = 5
"""A refresh that comes as soon as this is a redirect. A later one is a link."""
MAX_SITEMAPS = 50
SPELLINGS = "_link_spellings"
"""The attribute in which a page keeps, for later runs, the addresses of its links that are not their ids."""


class Gone(Exception):
    """There is an answer, but no page in it."""


class WebFetcher:
    """The function that fetches a page. With `allow_private` false, not even a seed may be private."""

    def __init__(self, seeds: Collection[str], options: WebOptions, *, allow_private: bool = True) -> None:
        self.offer: Callable[[list[Link]], object] | None = None
        """Makes candidates of the entries of a seed that is a sitemap or feed. Without it they are links."""
        self.unread_pdfs: set[str] = set()
        self._addresses: dict[str, str] = {}
        """By id, every page that was linked or fetched, as it was first spelled."""
        self._seeds = set(self._learn(filter(None, map(absolute, seeds))))
        self._downloader = Downloader(options, self._seeds, allow_private)
        self._polite = PoliteDownloader(self._downloader, options.delay)
        self._objection = lru_cache(20_000)(Scope(options.domain, options.include, options.exclude).objection)
        self._duplicates, self._traps = Duplicates(), Traps(hold_seconds=1 + 2 * options.delay)
        self._await(list(self._seeds))

    def resume(self, fetched: Iterable[NodeInfo], frontier: Iterable[str]) -> None:
        """Take in what earlier runs of the session fetched and saw."""
        done: set[str] = set()
        for page in fetched:
            if page.outcome == "parked" or canonical(page.node) is None:
                continue
            attributes = page.attributes or {}
            spellings, declared = attributes.get(SPELLINGS), attributes.get("_canonical")
            self._learn([page.node, *page.aliases, *(spellings if isinstance(spellings, list) else ())])
            done.update(page.aliases, [page.node])
            self._polite.hosts.of(page.node).has_served = True
            if page.text:
                fingerprint = Fingerprint(page.node, page.text, canonical(str(declared)))
                self._duplicates.add(fingerprint, page.target)
        self._await(list(filter(None, map(canonical, frontier))))
        for node in filter(None, map(canonical, done)):
            self._settle(node)

    async def __aenter__(self) -> Self:
        await self._downloader.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._downloader.__aexit__()

    async def __call__(self, node: str) -> Document | Observation:
        if (start := canonical(node)) is None:
            raise Skipped("it is no http or https URL")
        self._traps.check(start)
        self._polite.hosts.of(start).unfetched.discard(start)
        # A seed that fails is likely the user's mistake, and may be all there is to crawl.
        level = logging.WARNING if start in self._seeds else logging.INFO
        result: Document | Observation
        try:
            address = self._addresses.get(start) or absolute(node) or start
            result = await self._document(node, start, *await self._follow(address, start in self._seeds))
        except (Skipped, PrivateAddress) as reason:
            log.log(level, "Skipped %s: %s", start, reason)
            self._settle(start)
            raise Skipped from None
        except (Gone, Unreachable) as reason:
            log.log(level, "Could not fetch %s: %s", start, reason)
            result = Observation(node=node, outcome="gone" if isinstance(reason, Gone) else "retry")
        self._settle(start)
        return result

    async def _follow(self, start: str, is_seed: bool) -> tuple[Download, Content]:
        """The page at the end of any redirects. A seed's may leave the scope if they keep its host."""
        url = start
        for hop in range(MAX_REDIRECTS + 1):
            try:
                if not (is_seed and host_name(url) == host_name(start)) and (
                    objection := self._objection(url)
                ):
                    raise Skipped(objection)
                download = await self._polite.get(url)
            except (Skipped, PrivateAddress) as reason:
                if hop:  # A fetch was made, so it counts.
                    raise Gone(f"it leads to {url}, but {reason}") from None
                raise
            if download.redirect:
                url = download.redirect
                continue
            content = await self._read(download)
            seconds, target = refresh_target(download.header("Refresh") or content.refresh, url)
            if not target or canonical(target) == canonical(url):
                return download, content
            if seconds > REDIRECT_SECONDS or not self._is_wanted(target):
                content.link(target)
                return download, content
            url = target
        raise Gone("it redirects too often")

    async def _read(self, download: Download) -> Content:
        if download.status // 100 != 2:
            raise Gone(f"the answer is {download.status}")
        kind, media = download.kind, download.header("Content-Type")
        if kind and (
            content := await asyncio.to_thread(lambda: read(kind, media, download.body(), download.url))
        ):
            return content
        advice = ": install graph-harvest[pdf]" if "pdf" in media and not READS_PDF else ""
        raise Gone(f"it cannot be read ({media or 'of no type'}){advice}")

    async def _document(self, node: str, start: str, download: Download, content: Content) -> Document:
        final = canonical(download.url) or start
        is_seed_list = content.lists is not None and start in self._seeds
        if is_seed_list and content.lists == "sitemaps":
            await self._read_sitemaps(content)
        rules = directives([*download.response.headers.getall("X-Robots-Tag", ()), *content.robots])
        links = {} if "nofollow" in rules else content.links
        links = {other: link for other, link in links.items() if self._is_wanted(link.address)}
        self._learn([download.url])
        new = self._learn(link.address for link in links.values())
        self._polite.hosts.expect(new)
        self._traps.observe(start, content, new)
        self._settle(final)

        attributes: Attributes = {}
        if spellings := [address for link in new if (address := impersonal(links[link].address)) != link]:
            attributes[SPELLINGS] = spellings
        neighbors: list[Link] = [hint(other, link.texts) for other, link in links.items()]
        same_as = final if final != node else None
        if content.lists or "noindex" in rules:
            amend = self._offer_links if is_seed_list else None
            return Document(node, "", "", attributes, neighbors, same_as=same_as, target=False, amend=amend)

        attributes |= {"title": content.title, "_fetched_at": download.at.isoformat(timespec="seconds")}
        if content.canonical not in (None, final):
            attributes["_canonical"] = content.canonical
        fingerprint = Fingerprint(final, content.text, content.canonical)
        own_path = final.partition("?")[0]
        amend = partial(self._merge, fingerprint, any(link.partition("?")[0] == own_path for link in links))
        title, text, html = content.title, content.text, content.html
        return Document(node, title, text, attributes, neighbors, same_as=same_as, html=html, amend=amend)

    async def _read_sitemaps(self, index: Content) -> None:
        """Put the entries of an index's sitemaps in their place. One that is not read stays as a link."""
        queue = deque(index.links)
        for _ in range(MAX_SITEMAPS):
            if not queue or len(index.links) >= MAX_ENTRIES:
                return
            sitemap = queue.popleft()
            # The scope is for pages. A site's sitemaps seldom lie in the same folder.
            is_own = any(parts(sitemap)[0] == parts(seed)[0] for seed in self._seeds)
            with suppress(Gone, Unreachable, Skipped, PrivateAddress, Postponed, SourcePaused):
                _, content = await self._follow(index.links[sitemap].address, is_own)
                if content.lists:
                    del index.links[sitemap]
                    if content.lists == "sitemaps":
                        queue += (link for link in content.links if link not in index.links)
                    index.links |= content.links

    def _offer_links(self, observation: Observation) -> Observation:
        if self.offer is None:
            return observation
        self.offer(observation.neighbors)
        return observation.model_copy(update={"neighbors": []})

    def _merge(self, page: Fingerprint, links_to_own_path: bool, observation: Observation) -> Observation:
        original = self._duplicates.original(page, observation.target, links_to_own_path)
        return observation.model_copy(update={"same_as": None if original == observation.node else original})

    def _is_wanted(self, address: str) -> bool:
        path = parts(address)[1]
        if NOT_A_PAGE.search(path) or self._objection(address) or self._polite.robots.forbids(address):
            return False
        if not READS_PDF and path.lower().endswith(".pdf"):
            self.unread_pdfs.add(address)
            return False
        return True

    def _learn(self, addresses: Iterable[str]) -> list[str]:
        """Keep the spellings of the pages that were not known, and return their ids."""
        new = []
        for address in addresses:
            if (node := canonical(address)) and node not in self._addresses:
                self._addresses[node] = node if address == node else address
                new.append(node)
        return new

    def _await(self, nodes: list[str]) -> None:
        self._polite.hosts.expect(nodes)
        self._traps.expect(nodes)

    def _settle(self, node: str) -> None:
        self._polite.hosts.of(node).unfetched.discard(node)
        self._traps.settle(node)
