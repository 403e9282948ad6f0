"""One download from a stranger's server: bounded in size and time, and never from a private address."""

import asyncio
import socket
import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpcore
import httpx

from harvest.client.headers import USER_AGENT

MAX_REDIRECTS = 5
NAT64 = ip_network("64:ff9b::/96")


class PrivateAddress(Exception):
    pass


class Unreachable(Exception):
    """There was no complete answer in time."""


def is_public(text: str) -> bool:
    """Whether an IP address belongs to the public internet, and so does any IPv4 address wrapped in it."""
    address: IPv4Address | IPv6Address = ip_address(text)
    if isinstance(address, IPv6Address):
        if address.is_site_local:
            return False
        translated = IPv4Address(int(address) & 0xFFFFFFFF) if address in NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    return address.is_global and not (address.is_multicast or address.is_reserved)


class Guard(httpcore.AsyncNetworkBackend):
    """Connects to the very address that it checked, so a name cannot be pointed elsewhere in between."""

    def __init__(self, trusted: Collection[str]) -> None:
        self._trusted, self._backend = trusted, httpcore.AnyIOBackend()

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> httpcore.AsyncNetworkStream:
        if host in self._trusted:
            return await self._backend.connect_tcp(host, port, timeout)
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        *first, last = addresses = [str(entry[4][0]) for entry in found]
        if not all(map(is_public, addresses)):
            raise PrivateAddress(f"{host} is a private address, and no seed is on it")
        for address in first:
            try:
                return await self._backend.connect_tcp(address, port, 3)
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                continue
        return await self._backend.connect_tcp(last, port, timeout)


@dataclass(frozen=True)
class Download:
    status: int
    headers: httpx.Headers
    body: bytes
    """Empty unless the answer is a success, and text."""

    @property
    def location(self) -> str | None:
        return self.headers.get("Location") if self.status in (301, 302, 303, 307, 308) else None


class Downloader:
    """It follows no redirect, keeps no cookie and uses no proxy, behind which the guard would be blind."""

    def __init__(self, trusted: Collection[str], seconds: float) -> None:
        self._seconds = seconds
        self._pool = httpcore.AsyncConnectionPool(
            ssl_context=httpx.create_ssl_context(),
            max_connections=None,
            keepalive_expiry=4,
            network_backend=Guard(trusted),
        )

    async def get(self, url: str, max_bytes: int, *, any_type: bool = False) -> Download:
        headers = {"User-Agent": USER_AGENT, "Accept": "text/html, */*;q=0.5", "Accept-Encoding": "gzip"}
        try:
            headers["Host"] = httpx.URL(url).netloc.decode()
            async with (
                asyncio.timeout(self._seconds),
                self._pool.stream("GET", url, headers=[*headers.items()]) as response,
            ):
                received = httpx.Headers(response.headers)
                wanted = response.status // 100 == 2 and (is_text(received) or any_type)
                body = await _read(response, received, max_bytes) if wanted else b""
                return Download(response.status, received, body)
        except TimeoutError:
            raise Unreachable(f"no whole answer in {self._seconds:g} s") from None
        except (
            httpcore.NetworkError,
            httpcore.ProtocolError,
            httpx.InvalidURL,
            OSError,
            UnicodeError,
            zlib.error,
        ) as error:
            raise Unreachable(str(error) or type(error).__name__) from None

    async def close(self) -> None:
        await self._pool.aclose()


def is_text(headers: httpx.Headers) -> bool:
    kind: str = headers.get("Content-Type", "text/html").lower()
    return kind.startswith(("text/html", "application/xhtml", "text/plain"))


async def _read(response: httpcore.Response, headers: httpx.Headers, max_bytes: int) -> bytes:
    # Unpacked here, where the limit can apply to what comes out.
    packed = headers.get("Content-Encoding", "identity").lower() != "identity"
    unpacker, body = zlib.decompressobj(zlib.MAX_WBITS | 32), bytearray()
    async for chunk in response.aiter_stream():
        room = max_bytes - len(body)
        body += unpacker.decompress(chunk, room) if packed else chunk[:room]
        if len(body) >= max_bytes or unpacker.unused_data:
            break
    return bytes(body)
