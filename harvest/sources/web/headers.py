"""The user's own headers, each kept to the sites that it was meant for."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from harvest.errors import InvalidInput
from harvest.sources.web.urls import absolute, host_name, parts

HEADER = re.compile(r"(?:(?P<site>https?://\S+) +)?(?P<name>[\w-]+):(?!//) *(?P<value>[ -~]*)", re.ASCII)
NO_SECRET = ("Accept", "Accept-Language", "From", "User-Agent")


def headers_by_site(lines: Iterable[str], seeds: Collection[str]) -> dict[str, dict[str, str]]:
    """The headers to send, by scheme, host and port. No message quotes a line, which may hold a secret."""
    headers: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for line in filter(None, map(str.strip, lines)):
        match = HEADER.fullmatch(line)
        named = absolute(match["site"]) if match and match["site"] else None
        if not match or (match["site"] and not named):
            raise InvalidInput("--header: write 'Name: value' or 'https://example.org Name: value', in ASCII")
        name, urls = match["name"].title(), [named] if named else seeds
        if name not in NO_SECRET and len(set(map(host_name, urls))) > 1:
            raise InvalidInput(
                f"--header: the seeds are on several hosts, so say which gets {name}, "
                f"as in 'https://example.org {name}: ...'"
            )
        for site, _, _ in map(parts, urls):
            headers[site][name] = headers[site.replace("http:", "https:", 1)][name] = match["value"]
    return dict(headers)
