"""One download from a stranger's server: bounded in size and time, and never from a private address."""

import asyncio
import string
from collections.abc import Collection
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from io import BytesIO
from typing import Self
from urllib.parse import quote

import aiohttp
import httpx
import urllib3
from yarl import URL

from harvest.errors import InvalidInput, SourceError, SourcePaused
from harvest.sources.web.guard import Guard, PrivateAddress
from harvest.sources.web.headers import headers_by_site
from harvest.sources.web.options import WebOptions
from harvest.sources.web.reading import Kind, kind_of
from harvest.sources.web.urls import absolute, host_name, parts
from harvest.sources.web.warc import WarcFile

MAX_REDIRECTS = 5
MAX_HEADER_BYTES = 65_536
ROBOTS_BYTES = 512 * 1024
LARGE = 10
"""A PDF is of no use unless it is whole, and the protocol lets a sitemap have 50 MB."""
PROXY_PAUSE_SECONDS = 30
GZIP = b"\x1f\x8b"


class Unreachable(Exception):
    """There was no complete answer in time."""


@dataclass(frozen=True)
class WebResponse:
    url: str
    response: aiohttp.ClientResponse
    kind: Kind | None
    """None unless the answer is a success, of a type that can be read."""
    at: datetime
    raw: bytes
    """The body as it was sent."""
    limit: int
    """The most bytes to read, and to unpack."""

    def body(self) -> bytes:
        body = _unpacked(self.raw, self.header("Content-Encoding"), self.limit)
        return _unpacked(body, "gzip", self.limit) if body.startswith(GZIP) else body  # As in sitemap.xml.gz.

    @property
    def status(self) -> int:
        return self.response.status

    def header(self, name: str) -> str:
        return self.response.headers.get(name, "")

    @property
    def redirect(self) -> str | None:
        if self.status not in (301, 302, 303, 307, 308) or not (location := self.header("Location")):
            return None
        return absolute(quote(location, safe=string.punctuation, errors="surrogateescape"), self.url)


class Downloader:
    """It keeps cookies and follows no redirect. Only the hosts of the seeds and the proxy may be private,
    and they only with `allow_private`."""

    def __init__(self, options: WebOptions, seeds: Collection[str], allow_private: bool) -> None:
        self._options, self._allow_private = options, allow_private
        self._trusted = set(map(host_name, seeds)) if allow_private else set()
        self._headers = headers_by_site((line.get_secret_value() for line in options.header), seeds)
        self._proxy = _proxy_url(options.proxy.get_secret_value()) if options.proxy else None
        self._warc = WarcFile(options.warc, options.user_agent) if options.warc else None
        self._exits = AsyncExitStack()

    async def __aenter__(self) -> Self:
        self._guard = resolver = Guard(self._trusted)
        if self._proxy:
            resolver = await self._proxy_guard(self._proxy.raw_host or "")
        if self._warc:
            self._exits.enter_context(self._warc)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                resolver=resolver, ssl=httpx.create_ssl_context(), limit=0, keepalive_timeout=4
            ),
            cookie_jar=aiohttp.CookieJar(unsafe=True, quote_cookie=False),  # Also those of an IP address.
            headers={
                "User-Agent": self._options.user_agent,
                "Accept": "text/html, */*;q=0.5",
                "Accept-Encoding": "gzip",
            },
            auto_decompress=False,
            proxy=self._proxy,
            timeout=aiohttp.ClientTimeout(),
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
        )
        await self._exits.enter_async_context(self._session)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exits.aclose()

    async def get(self, url: str, *, robots: bool = False) -> WebResponse:
        """The answer at an address that `absolute` gave. A robots.txt is read whatever its type."""
        try:
            async with asyncio.timeout(self._options.timeout):
                download = await self._get(url, robots)
        except TimeoutError:
            raise Unreachable(f"no whole answer in {self._options.timeout:g} s") from None
        except aiohttp.ClientHttpProxyError as error:
            self._check_proxy_status(error.status)
            raise Unreachable(f"the proxy answers {error.status}") from None
        except aiohttp.ClientProxyConnectionError:
            raise SourcePaused("the proxy gives no answer", PROXY_PAUSE_SECONDS) from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise Unreachable(str(error) or type(error).__name__) from None
        self._check_proxy_status(download.status)
        if self._warc:
            self._warc.add(url, download.response, download.raw, len(download.raw) >= download.limit)
        return download

    async def _get(self, url: str, robots: bool) -> WebResponse:
        target = URL(url, encoded=True)
        host = target.raw_host or ""
        self._guard.check_literal(host)
        if self._proxy and host not in self._trusted:
            await self._guard.resolve(host)
        headers = self._headers.get(parts(url)[0])
        async with self._session.get(target, headers=headers, allow_redirects=False) as response:
            kind = kind_of(response.headers.get("Content-Type", ""), url)
            kind = None if response.status // 100 != 2 else "text" if robots else kind
            limit = ROBOTS_BYTES if robots else self._options.max_bytes
            limit *= LARGE if kind in ("pdf", "xml") else 1
            body = bytearray()
            while (kind or self._warc) and len(body) < limit and not response.content.at_eof():
                body += await response.content.read(limit - len(body))
            return WebResponse(url, response, kind, datetime.now(UTC), bytes(body), limit)

    async def _proxy_guard(self, host: str) -> Guard:
        """A guard of its own, since trust in the proxy is no reason to fetch pages from its host."""
        guard = Guard([host] if self._allow_private else [])
        try:
            await guard.resolve(host)
        except (PrivateAddress, OSError) as error:
            raise InvalidInput(f"--proxy: {host} cannot be used: {error}") from None
        return guard

    def _check_proxy_status(self, status: int) -> None:
        if self._proxy and status == 407:
            raise SourceError("the proxy wants a name and a password: give http://NAME:PASSWORD@HOST:PORT")


def _unpacked(body: bytes, encoding: str, limit: int) -> bytes:
    if encoding:
        with suppress(urllib3.exceptions.DecodeError):  # Some servers name an encoding that they did not use.
            headers = {"Content-Encoding": encoding}
            return urllib3.HTTPResponse(BytesIO(body), headers, preload_content=False).read(limit)
    return body


def _proxy_url(text: str) -> URL:
    with suppress(ValueError):
        url = URL(text if "://" in text else f"http://{text}")
        if url.scheme in ("http", "https") and url.host:
            return url
    raise InvalidInput("--proxy: give the URL of an HTTP proxy, such as http://proxy.example.org:3128")
