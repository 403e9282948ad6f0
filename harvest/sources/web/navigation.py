"""From an address to what is there, through redirects, refreshes and sitemap indexes."""

import asyncio
from collections import deque
from contextlib import suppress
from functools import lru_cache

from harvest.crawling.fetching import log
from harvest.errors import SourcePaused
from harvest.sources import Postponed, Skipped
from harvest.sources.web.content import Content, Outlink
from harvest.sources.web.download import MAX_REDIRECTS, Unreachable, WebResponse
from harvest.sources.web.guard import PrivateAddress
from harvest.sources.web.listings import MAX_ENTRIES
from harvest.sources.web.pages import refresh_target
from harvest.sources.web.polite import PoliteDownloader
from harvest.sources.web.reading import READS_PDF, read
from harvest.sources.web.scope import NOT_A_PAGE, Scope
from harvest.sources.web.urls import host_name, page_id, parts

REDIRECT_SECONDS = 5
"""A refresh that comes as soon as this is a redirect. A later one is a link."""
MAX_SITEMAPS = 50


class Gone(Exception):
    """There is an answer, but no page in it."""


class Navigator:
    def __init__(self, downloader: PoliteDownloader, scope: Scope) -> None:
        self._downloader, self._objection = downloader, lru_cache(20_000)(scope.objection)
        self.unread_pdfs: set[str] = set()

    async def visit(self, start: str, is_seed: bool) -> tuple[WebResponse, Content]:
        """The page at the end of any redirects. A seed's may leave the scope if they keep its host."""
        url = start
        for hop in range(MAX_REDIRECTS + 1):
            try:
                is_exempt = is_seed and host_name(url) == host_name(start)
                if not is_exempt and (objection := self._objection(url)):
                    raise Skipped(objection)
                download = await self._downloader.get(url)
            except (Skipped, PrivateAddress) as reason:
                if hop:  # A fetch was made, so it counts.
                    raise Gone(f"it leads to {url}, but {reason}") from None
                raise
            if download.redirect:
                url = download.redirect
                continue
            content = await asyncio.to_thread(_content, download)
            seconds, target = refresh_target(download.header("Refresh") or content.refresh, url)
            if not target or page_id(target) == page_id(url):
                return download, content
            if seconds > REDIRECT_SECONDS or not self._is_wanted(target):
                content.link(target)
                return download, content
            url = target
        raise Gone("it redirects too often")

    def wanted(self, links: dict[str, Outlink]) -> dict[str, Outlink]:
        """Those that lead to a page which may be fetched, as far as is known before trying."""
        return {node: link for node, link in links.items() if self._is_wanted(link.address)}

    async def entries(self, index: Content, url: str) -> dict[str, Outlink]:
        """The wanted pages of the sitemaps that the index at `url` lists, and the sitemaps left unread."""
        unread, queue = dict(index.links), deque(index.links)
        pages: dict[str, Outlink] = {}
        for _ in range(MAX_SITEMAPS):
            if not queue or len(pages) >= MAX_ENTRIES:
                break
            sitemap = queue.popleft()
            with suppress(Gone, Unreachable, Skipped, PrivateAddress, Postponed, SourcePaused):
                # A site's own sitemaps seldom lie in the folder that the crawl keeps to.
                _, content = await self.visit(unread[sitemap].address, host_name(sitemap) == host_name(url))
                if content.lists == "sitemaps":
                    queue += (node for node in content.links if node not in unread)
                    unread |= content.links
                elif content.lists:
                    pages |= self.wanted(content.links)
                del unread[sitemap]
        later = self.wanted(unread)
        if lost := [node for node in unread if node not in later]:
            log.warning("Sitemaps were left unread (%d), such as %s: give them as seeds", len(lost), lost[0])
        return pages | later

    def _is_wanted(self, address: str) -> bool:
        path = parts(address)[1]
        if NOT_A_PAGE.search(path) or self._objection(address) or self._downloader.robots.forbids(address):
            return False
        if not READS_PDF and path.lower().endswith(".pdf"):
            self.unread_pdfs.add(address)
            return False
        return True


def _content(download: WebResponse) -> Content:
    if download.status // 100 != 2:
        raise Gone(f"the answer is {download.status}")
    media = download.header("Content-Type")
    if download.kind and (content := read(download.kind, media, download.body(), download.url)):
        return content
    advice = ": install graph-harvest[pdf]" if "pdf" in media and not READS_PDF else ""
    raise Gone(f"it cannot be read ({media or 'of no type'}){advice}")
