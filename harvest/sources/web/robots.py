"""What sites ask of crawlers. In RFC 9309, a 4xx for robots.txt allows all; a 5xx or no answer nothing."""

import re
from collections import Counter
from collections.abc import Iterable
from time import monotonic

from protego import Protego

from harvest.client.headers import retry_after
from harvest.crawling.fetching import log
from harvest.errors import SourcePaused
from harvest.sources.web.download import MAX_REDIRECTS, Downloader, Unreachable, WebResponse
from harvest.sources.web.hosts import Host
from harvest.sources.web.pages import AGENT
from harvest.sources.web.urls import parts

OUR_GROUP = re.compile(rf"(?<![^\r\n])[ \t]*user.?agent[ \t:]*{AGENT}(?![\w-])[^\r\n]*", re.IGNORECASE)
ALIAS = "~"
"""Protego would apply a group for any prefix of our name, so our groups are given a name that has none."""
VALUED = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")
KEPT_SECONDS = 24 * 3600
TRIES = 3
GIVEN_UP_SECONDS = 600
OFFLINE_HOSTS = 10
"""When this many hosts in a row give no answer, the fault is likelier to be in the crawler's network."""


class Robots:
    """Each method takes the URL of any page of the site."""

    def __init__(self, downloader: Downloader) -> None:
        self._downloader = downloader
        self._rules: dict[str, Protego] = {}
        self._expires: dict[str, float] = {}
        """When to read each file again. One that has a time here, but no rules, is given up on until then."""
        self._failures: Counter[str] = Counter()
        self._silent: set[str] = set()

    def forbids(self, url: str) -> bool:
        """Whether the rules that were last read, if any, forbid this page."""
        rules = self._rules.get(_file(url))
        return rules is not None and not rules.can_fetch(url, ALIAS)

    def is_current(self, url: str) -> bool:
        """Whether the rules may be relied on. Raises `Unreachable` for a site that is given up on."""
        current = self._expires.get(_file(url), 0) > monotonic()
        if current and _file(url) not in self._rules:
            raise Unreachable("its robots.txt cannot be read")
        return current

    def expire(self, url: str) -> None:
        self._expires.pop(_file(url), None)

    async def read(self, host: Host, url: str) -> None:
        """Read the rules; or else close the host for a while, or raise."""
        file = _file(url)
        self._rules.pop(file, None)
        try:
            download = await self._download(file)
        except Unreachable as error:
            self._failed(host, file, f"gives no answer ({error})", None)
            return
        self._silent.clear()
        if download.status >= 500 or download.status == 429:
            wait = retry_after(download.header("Retry-After"))
            self._failed(host, file, f"answers {download.status} for robots.txt", wait)
            return
        text = download.body().decode("utf-8-sig", "replace") if download.kind else ""
        self._rules[file] = rules = Protego.parse(OUR_GROUP.sub(f"User-agent: {ALIAS}", text))
        self._expires[file] = monotonic() + KEPT_SECONDS
        host.crawl_delay = min(rules.crawl_delay(ALIAS) or 0, KEPT_SECONDS)

    async def _download(self, url: str) -> WebResponse:
        for _ in range(MAX_REDIRECTS + 1):
            download = await self._downloader.get(url, robots=True)
            if not (url := download.redirect or ""):
                break
        return download

    def _failed(self, host: Host, file: str, trouble: str, wait: float | None) -> None:
        if host.has_served or wait:
            host.close(trouble, wait or None)
            return
        # A site that never served a page is likelier dead than down, and must not hold up the crawl.
        self._silent.add(host.name)
        if len(self._silent) >= OFFLINE_HOSTS:
            self._silent.clear()
            raise SourcePaused("no host answers, so the network may be down", 60)
        self._failures[file] += 1
        if self._failures[file] >= TRIES:
            self._expires[file] = monotonic() + GIVEN_UP_SECONDS
            log.warning("Giving up on %s: it %s", host.name, trouble)
        raise Unreachable(f"{host.name} {trouble}")


def directives(values: Iterable[str]) -> set[str]:
    """The rules for this crawler in `X-Robots-Tag` headers and robots tags, such as `noindex`."""
    found: set[str] = set()
    for value in values:
        is_ours = True
        for rule in value.lower().split(","):
            if (agent := re.match(r"\s*([\w*-]+)\s*:", rule)) and agent[1] not in VALUED:
                is_ours, rule = agent[1] in (AGENT, "*"), rule[agent.end() :]
            if is_ours and ":" not in rule:
                found.update(re.findall(r"\w+", rule))
    return found | {"noindex", "nofollow"} if "none" in found else found


def _file(url: str) -> str:
    return f"{parts(url)[0]}/robots.txt"
