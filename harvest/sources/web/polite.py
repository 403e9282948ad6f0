"""Downloads that keep to robots.txt, to each host's pace, and to its requests to wait."""

from collections import Counter, defaultdict

from harvest.client.headers import retry_after
from harvest.sources import Skipped
from harvest.sources.web.download import Downloader, Unreachable, WebResponse
from harvest.sources.web.hosts import Host, Hosts
from harvest.sources.web.robots import Robots

OVERLOADED = (429, 502, 503, 504)
TRIES = 3


class PoliteDownloader:
    def __init__(self, downloader: Downloader, delay: float) -> None:
        self._downloader = downloader
        self.hosts, self.robots = Hosts(delay), Robots(downloader)
        self._strikes: Counter[str] = Counter()
        """How often each page has been put off."""
        self._failing: defaultdict[str, set[str]] = defaultdict(set)
        """By host, the pages that failed since it last served one."""

    async def get(self, url: str) -> WebResponse:
        """One answer that is neither an error of the server nor a request to wait."""
        host = self.hosts.of(url)
        while True:
            if self.robots.is_current(url) and self.robots.forbids(url):
                raise Skipped("robots.txt forbids it")
            async with self.hosts.turn(host):
                # Another worker may have read or dropped the rules while this one waited.
                if not self.robots.is_current(url):
                    await self.robots.read(host, url)
                elif not self.robots.forbids(url) and (download := await self._request(host, url)):
                    return download

    async def _request(self, host: Host, url: str) -> WebResponse | None:
        """The page, or None if the host asks to be left alone for now."""
        try:
            download = await self._downloader.get(url)
        except Unreachable:
            self._blame(host, url, "gives no answer", overloaded=False)
            raise
        status = download.status
        if status < 500 and status not in (408, 429):
            host.has_served, host.backoff = True, Host.backoff
            self._failing.pop(host.name, None)
            return download
        wait = retry_after(download.header("Retry-After"))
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
        self.robots.expire(url)
        failing = self._failing[host.name]
        if (overloaded and failing) or (len(failing) > TRIES and url not in failing):
            host.close(trouble)
        failing.add(url)
