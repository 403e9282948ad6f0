"""URLs in canonical form, and what a reader sees on a page."""

import re
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote, urljoin, urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode
from w3lib.url import canonicalize_url, safe_url_string

from harvest.wire import MAX_ID_LENGTH, Neighbor

DEFAULT_PORTS = {"http": 80, "https": 443}
TRACKING = re.compile(r"(utm_\w+|fbclid|gclid|msclkid)=")
NOT_A_PAGE = re.compile(
    r"\.(7z|apk|avi|avif|bmp|bz2|css|deb|dmg|docx?|epub|exe|flac|gif|gz|ico|iso|jar|jpe?g|m4a|mkv|mov|mp[34]"
    r"|msi|od[pst]|ogg|pdf|png|pptx?|ps|rar|rpm|svg|tar|tgz|tiff?|ttf|wav|web[mp]|whl|woff2?|xlsx?|xz|zip)$",
    re.IGNORECASE,
)
UNSEEN = "script, style, noscript, template"
FURNITURE = "nav, [role=navigation], body > footer, [role=contentinfo]"
MAX_LINKS = 5000
HINT_CHARACTERS = 300


@lru_cache(maxsize=20_000)
def canonical(url: str) -> str | None:
    """One spelling for all that name the same page, or None if it is no URL of a page on the web.

    The query's parameters are sorted but not rewritten, since the page is fetched by this spelling.
    """
    try:
        parts = urlsplit(safe_url_string(url.strip()))
        if parts.scheme not in DEFAULT_PORTS or not parts.hostname or "@" in parts.netloc:
            return None
        host = parts.netloc.removesuffix(f":{DEFAULT_PORTS[parts.scheme]}") if parts.port != 0 else ""
        page = canonicalize_url(f"{parts.scheme}://{host}{parts.path}")
    except ValueError:
        return None
    kept = (parameter for parameter in parts.query.split("&") if parameter and not TRACKING.match(parameter))
    query = "&".join(sorted(kept, key=lambda parameter: parameter.partition("=")[0]))
    result = f"{page}?{query}" if query else page
    return result if host and len(result) <= MAX_ID_LENGTH else None


def hint(url: str, texts: list[str]) -> Neighbor:
    """A link as a reader sees it: its text, and the words in its address."""
    parts = urlsplit(url)
    words = re.findall(r"[^\W\d_]{2,}", unquote(f"{parts.path} {parts.query}").lower())
    text = " ".join(dict.fromkeys(filter(None, texts)))[:HINT_CHARACTERS]
    return Neighbor(node=url, text=text, attributes={"url": [parts.netloc, *dict.fromkeys(words[:20])]})


class Page:
    """A parsed HTML page."""

    def __init__(self, html: str, url: str) -> None:
        tree = LexborHTMLParser(html)
        self.title = _words(tree.css_first("title"))
        self.links: dict[str, list[str]] = {}
        """The texts of the links to each other page."""
        _remove(tree, UNSEEN)
        robots = " ".join(meta.attrs.sget("content") for meta in tree.css("meta[name=robots i]"))
        if not re.search(r"\b(nofollow|none)\b(?<!:none)", robots.lower()):
            self._read_links(tree, url)
        # A menu names every topic of a site on each of its pages.
        _remove(tree, FURNITURE)
        self.text = f"{self.title}\n\n{_words(tree.body)}"

    def _read_links(self, tree: LexborHTMLParser, url: str) -> None:
        own = canonical(url)
        if base := tree.css_first("base[href]"):
            url = join(url, base.attrs.sget("href")) or url
        targets: dict[str, str | None] = {}
        for anchor in tree.css("a[href], area[href], frame[src]"):
            attributes = anchor.attributes
            href = (attributes.get("href") or attributes.get("src") or "").partition("#")[0]
            if href not in targets:
                if len(self.links) >= MAX_LINKS:
                    break
                target = canonical(join(url, href))
                is_page = target and target != own and not NOT_A_PAGE.search(urlsplit(target).path)
                targets[href] = target if is_page else None
            if target := targets[href]:
                text = _words(anchor) or (anchor.css_first("img[alt]") or anchor).attrs.sget("alt")
                self.links.setdefault(target, []).extend((text, attributes.get("title") or ""))


def join(base: str, href: str) -> str:
    with suppress(ValueError):
        return urljoin(base, href.strip())
    return ""


def _words(node: LexborNode | None) -> str:
    return " ".join(node.text(separator=" ").split()) if node else ""


def _remove(tree: LexborHTMLParser, selector: str) -> None:
    for node in reversed(tree.css(selector)):  # Inner ones first: a node dies with its parent.
        node.decompose()
