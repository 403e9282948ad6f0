"""Which links a crawl follows."""

import re
from collections.abc import Iterable
from typing import NamedTuple, Self

import regex

from harvest.errors import InvalidInput, SourceError
from harvest.sources.web.urls import canonical, host_name, page_id, parts, port

NOT_A_PAGE = re.compile(
    r"\.(7z|apk|avi|avif|bmp|bz2|css|deb|dmg|docx?|epub|exe|flac|(?<!\.xml\.)gz|gif|ico|iso|jar|jpe?g|m4a|mkv"
    r"|mov|mp[34]|msi|od[pst]|ogg|png|pptx?|ps|rar|rpm|svg|tar|tgz|tiff?|ttf|wav|web[mp]|whl|woff2?|xlsx?|xz"
    r"|zip)$"
    r"|/_sources/.*\.txt$",  # Sphinx's copy of each page, in a markup too different to be told by its text.
    re.IGNORECASE,
)
MATCH_SECONDS = 1.0


class Domain(NamedTuple):
    """A host with its subdomains, and perhaps only one port and one folder of them."""

    host: str
    port: int | None
    folder: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """From a domain as users write it: bare, with a wildcard, or as a URL."""
        scheme, _, rest = text.strip().rpartition("://")
        url = canonical(f"{scheme or 'http'}://{rest.lstrip('*.').rstrip('*')}")
        if url is None or parts(url)[2] or re.search(r"[*,;]", host_name(url)):
            raise InvalidInput(f"{text!r} is no domain: write one, like example.org or example.org/docs")
        has_port = re.match(r"[^/]*:\d+(/|$)", rest)
        folder = re.sub(r"/(index\.\w+)?$", "", parts(url)[1])
        return cls(host_name(url), port(url) if has_port else None, folder)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}{self.folder}" if self.port else host + self.folder

    def holds(self, node: str) -> bool:
        return (
            f".{host_name(node)}".endswith(f".{self.host}")
            and self.port in (None, port(node))
            and f"{parts(node)[1]}/".startswith(f"{self.folder}/")
        )


def url_pattern(text: str) -> "regex.Pattern[str]":
    try:
        return regex.compile(text)
    except regex.error as error:
        raise InvalidInput(f"{text!r} is no regular expression ({error}): write .* for any text") from None


class Scope:
    def __init__(self, domains: Iterable[str], include: Iterable[str], exclude: Iterable[str]) -> None:
        self._domains = list(map(Domain.parse, domains))
        self._include, self._exclude = list(map(url_pattern, include)), list(map(url_pattern, exclude))

    def objection(self, address: str) -> str | None:
        """Why the address is out of bounds, if it is."""
        node = page_id(address)
        if self._domains and not any(domain.holds(node) for domain in self._domains):
            return "it is outside the allowed domains"
        if _finds(self._exclude, address, node):
            return "it matches --exclude"
        if self._include and not _finds(self._include, address, node):
            return "it matches no --include"
        return None


def _finds(patterns: "list[regex.Pattern[str]]", *spellings: str) -> bool:
    for pattern in patterns:
        try:
            if any(pattern.search(url, timeout=MATCH_SECONDS) for url in set(spellings)):
                return True
        except TimeoutError:
            raise SourceError(f"the pattern {pattern.pattern!r} is too slow on {spellings[0]}") from None
    return False
