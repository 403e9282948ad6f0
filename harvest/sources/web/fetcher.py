"""The web as a graph: a page's neighbours are the pages that it links to, with the links' texts as hints."""

import logging
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from itertools import accumulate
from typing import Self

from harvest.crawling.fetching import log
from harvest.sources import Document, Skipped
from harvest.sources.web.content import Content, Outlink, hint
from harvest.sources.web.download import Downloader, Unreachable, WebResponse
from harvest.sources.web.duplicates import DuplicateIndex, Fingerprint
from harvest.sources.web.guard import PrivateAddress
from harvest.sources.web.navigation import Gone, Navigator
from harvest.sources.web.options import WebOptions
from harvest.sources.web.polite import PoliteDownloader
from harvest.sources.web.robots import directives
from harvest.sources.web.scope import Scope
from harvest.sources.web.traps import Traps
from harvest.sources.web.urls import absolute, canonical, impersonal, page_id
from harvest.wire import Attributes, Link, NodeInfo, Observation

MAX_LINK_CHARACTERS = 6_000_000
"""Of one page. A long base URL can make its links a thousand times its size, and too large to report."""
SPELLINGS = "_link_spellings"
"""The attribute in which a page keeps, for later runs, the addresses of its links that are not their ids."""


class WebFetcher:
    """The function that fetches a page. With `allow_private` false, not even a seed may be private."""

    def __init__(self, seeds: Collection[str], options: WebOptions, *, allow_private: bool = True) -> None:
        self.offer: Callable[[list[Link]], object] | None = None
        """Makes candidates of the entries of a seed that is a sitemap or feed. Without it they are links."""
        self._addresses: dict[str, str] = {}
        """By id, every page that was linked or fetched, as it was first spelled."""
        self._seeds = set(self._learn(filter(None, map(absolute, seeds))))
        self._downloader = Downloader(options, self._seeds, allow_private)
        polite = PoliteDownloader(self._downloader, options.delay)
        self._hosts = polite.hosts
        self.navigator = Navigator(polite, Scope(options.domain, options.include, options.exclude))
        self._duplicates, self._traps = DuplicateIndex(), Traps(options.delay)
        self._await(list(self._seeds))

    def resume(self, fetched: Iterable[NodeInfo], frontier: Mapping[str, str | None]) -> None:
        """Take in what earlier runs fetched, and what they saw, each with the page that led to it."""
        done: set[str] = set()
        for page in fetched:
            if page.outcome == "parked" or canonical(page.node) is None:
                continue
            attributes = page.attributes or {}
            spellings, declared = attributes.get(SPELLINGS), attributes.get("_canonical")
            urls = [page.node, *page.aliases, *(spellings if isinstance(spellings, list) else ())]
            self._learn(filter(None, map(absolute, urls)))
            done.update(page.aliases, [page.node])
            self._hosts.of(page.node).has_served = True
            if page.text:
                fingerprint = Fingerprint(page.node, page.text, canonical(str(declared)))
                self._duplicates.add(fingerprint, page.target)
        for waiting, via in frontier.items():
            if node := canonical(waiting):
                self._await([node], canonical(via or ""))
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
        self._hosts.of(start).unfetched.discard(start)
        # A seed that fails is likely the user's mistake, and may be all there is to crawl.
        level = logging.WARNING if start in self._seeds else logging.INFO
        result: Document | Observation
        try:
            address = self._addresses.get(start) or absolute(node) or start
            download, content = await self.navigator.visit(address, start in self._seeds)
            result = await self._document(node, start, download, content)
        except (Skipped, PrivateAddress) as reason:
            log.log(level, "Skipped %s: %s", start, reason)
            self._settle(start)
            raise Skipped from None
        except (Gone, Unreachable) as reason:
            log.log(level, "Could not fetch %s: %s", start, reason)
            result = Observation(node=node, outcome="gone" if isinstance(reason, Gone) else "retry")
        self._settle(start)
        return result

    async def _document(self, node: str, start: str, download: WebResponse, content: Content) -> Document:
        final = page_id(download.url)
        is_seed_list = content.lists is not None and start in self._seeds
        rules = directives([*download.response.headers.getall("X-Robots-Tag", ()), *content.robots])
        if is_seed_list and content.lists == "sitemaps":
            links = await self.navigator.entries(content, download.url)
        elif is_seed_list:
            links = self.navigator.wanted(content.links)
        else:
            links = {} if "nofollow" in rules else _reportable(self.navigator.wanted(content.links))
        self._learn([download.url])
        new = self._learn(link.address for other, link in links.items() if other not in self._addresses)
        self._await(new, start)
        # The pages of a long index differ only in their links.
        self._traps.read(
            start, " ".join([content.text, *(text for link in new for text in links[link].texts)])
        )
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
        amend = partial(self._merge, fingerprint, links.keys())
        title, text, html = content.title, content.text, content.html
        return Document(node, title, text, attributes, neighbors, same_as=same_as, html=html, amend=amend)

    def _offer_links(self, observation: Observation) -> Observation:
        if self.offer is None:
            return observation
        self.offer(observation.neighbors)
        return observation.model_copy(update={"neighbors": []})

    def _merge(self, page: Fingerprint, links: Collection[str], observation: Observation) -> Observation:
        original = self._duplicates.original(page, observation.target, links)
        self._traps.label(page.node, original == page.node and observation.target is not False)
        return observation.model_copy(update={"same_as": None if original == observation.node else original})

    def _learn(self, addresses: Iterable[str]) -> list[str]:
        """Keep the spellings of the pages that were not known, and return their ids."""
        new = []
        for address in addresses:
            if (node := page_id(address)) not in self._addresses:
                self._addresses[node] = node if address == node else address
                new.append(node)
        return new

    def _await(self, nodes: list[str], parent: str | None = None) -> None:
        self._hosts.expect(nodes)
        self._traps.expect(nodes, parent)

    def _settle(self, node: str) -> None:
        self._hosts.of(node).unfetched.discard(node)
        self._traps.settle(node)


def _reportable(links: dict[str, Outlink]) -> dict[str, Outlink]:
    totals = accumulate(len(link.address) + sum(map(len, link.texts)) for link in links.values())
    return {
        node: links[node] for node, total in zip(links, totals, strict=True) if total <= MAX_LINK_CHARACTERS
    }
