"""Keeps a stranger's links from reaching the crawler's own network."""

import socket
from collections.abc import Collection
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from aiohttp import ThreadedResolver
from aiohttp.abc import ResolveResult

NAT64 = ip_network("64:ff9b::/96")


class PrivateAddress(Exception):
    def __init__(self, host: str) -> None:
        super().__init__(f"{host} is a private address, which this crawl may not reach")


def is_public(text: str) -> bool:
    """Whether an IP address belongs to the public internet, and so does any IPv4 address wrapped in it."""
    address: IPv4Address | IPv6Address = ip_address(text)
    if isinstance(address, IPv6Address):
        if address.is_site_local:
            return False
        translated = IPv4Address(int(address) & 0xFFFFFFFF) if address in NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    return address.is_global and not (address.is_multicast or address.is_reserved)


class Guard(ThreadedResolver):
    """Connections go to the very addresses that it checked, so a name cannot point elsewhere in between."""

    def __init__(self, trusted: Collection[str]) -> None:
        super().__init__()
        self.trusted = trusted

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        if host not in self.trusted and not all(is_public(entry["host"]) for entry in found):
            raise PrivateAddress(host)
        return found

    def check_literal(self, host: str) -> None:
        """Check a host that is an IP address, for which aiohttp asks no resolver."""
        is_literal = ":" in host or host.replace(".", "").isdigit()
        if is_literal and host not in self.trusted and not is_public(host):
            raise PrivateAddress(host)
