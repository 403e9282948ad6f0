"""A page has an address, which is fetched as it was linked, and an id, which all its addresses share."""

import re
import string
from urllib.parse import quote, unquote

from ada_url import join_url

from harvest.wire import MAX_ID_LENGTH

WEB_URL = re.compile(r"(?P<site>https?://[^/@]+(?<!:0))(?P<path>/[^?]*)\??(?P<query>.*)")
PLAIN = re.compile(r"[\w:/.~-]+")
SESSION_NAMES = r"(?:j|php|asp)?sess(?:ion)?[_-]?id|aspsessionid[a-z]{8}|cfid|cftoken|oscsid|zenid"
VISITOR_PARAMETER = re.compile(
    rf"(?:utm_\w+|fbclid|gclid|msclkid|mc_[ce]id|_ga|_gl|jsessionid|phpsessid|cfid|cftoken)="
    # These names can also be a page's key, as that of a conference's session is. A visitor's is long.
    rf"|(?:{SESSION_NAMES}|sid)=[\w.%-]{{16,}}$",
    re.IGNORECASE,
)
VISITOR_IN_PATH = re.compile(rf";(?:{SESSION_NAMES}|sid)=[^/;]*|/\(S\([a-z0-9]{{24}}\)\)", re.IGNORECASE)
UNRESERVED = string.ascii_letters + string.digits + "-._~"
NUMBER = re.compile(r"[0-9a-f-]{16,}|-?\d+", re.IGNORECASE)
REPEATED_SEGMENTS = re.compile(r"((?:/[^/]+){1,3}?)\1+(?=/|$)")


def absolute(href: str, base: str | None = None) -> str | None:
    """The address that a browser would fetch for a link, or None if it is no http or https URL."""
    try:
        address: str = join_url(base or href, href).partition("#")[0]
    except ValueError:
        return None
    return address if len(address) <= MAX_ID_LENGTH and WEB_URL.match(address) else None


def canonical(url: str) -> str | None:
    """The id of the page at a URL, or None if it is no http or https URL."""
    return page_id(address) if (address := absolute(url)) else None


def page_id(address: str) -> str:
    """Only escapes that RFC 3986 calls needless are undone, since a server may tell `%2B` from `+`."""
    if PLAIN.fullmatch(address):
        return address
    site, path, query = parts(impersonal(address))
    path = re.sub("%[0-9a-fA-F]{2}", _plain_escape, quote(path, safe="%/:@!$&'()*+,;=|[]"))
    query = "&".join(sorted(query.split("&"), key=lambda parameter: parameter.partition("=")[0]))
    node = f"{site}{path}?{query}" if query else site + path
    return node if len(node) <= MAX_ID_LENGTH else address


def impersonal(address: str) -> str:
    """The address without what only tracks the visitor."""
    site, path, query = parts(address)
    query = "&".join(part for part in query.split("&") if part and not VISITOR_PARAMETER.match(part))
    return site + (VISITOR_IN_PATH.sub("", path) or "/") + (f"?{query}" if query else "")


def parts(address: str) -> tuple[str, str, str]:
    """The site (scheme, host and port), the path and the query of an address or an id."""
    match = WEB_URL.match(address)
    assert match, address
    return match["site"], match["path"], match["query"]


def host_name(address: str) -> str:
    return re.sub(r":\d+$", "", address.split("/", 3)[2]).strip("[]")


def port(address: str) -> int:
    given = re.search(r":(\d+)$", parts(address)[0])
    return int(given[1]) if given else 443 if address.startswith("https") else 80


def pattern(node: str) -> str:
    """What the pages of a generated series share: the id without numbers, repeats and the query's values."""
    site, path, query = parts(node)
    names = {parameter.partition("=")[0] for parameter in query.split("&")}
    path = REPEATED_SEGMENTS.sub(r"\1", NUMBER.sub("0", path))
    return f"{site}{path}?{'&'.join(sorted(names))}"


def _plain_escape(match: re.Match[str]) -> str:
    return character if (character := unquote(match[0])) in UNRESERVED else match[0].upper()
