"""Which responses can be read, and by which reader."""

import re
from importlib.util import find_spec
from typing import Literal

from w3lib.encoding import html_to_unicode

from harvest.sources.web.content import Content
from harvest.sources.web.listings import read_listing
from harvest.sources.web.pages import read_html
from harvest.sources.web.urls import parts

Kind = Literal["html", "text", "xml", "pdf"]

READS_PDF = find_spec("pypdf") is not None
UNTYPED = re.compile(r"(application|binary)/(octet-stream|(x-)?gzip|download)")
EMPTY_XHTML_TAG = re.compile(r"<(a|script|style|title|textarea|iframe|div|span)(\s[^<>]*)?/>")


def kind_of(content_type: str, url: str) -> Kind | None:
    """How to read a response, or None if it is of no use."""
    media, path = content_type.partition(";")[0].strip().lower(), parts(url)[1].lower()
    is_untyped = not media or UNTYPED.fullmatch(media)
    if media in ("application/pdf", "application/x-pdf") or (is_untyped and path.endswith(".pdf")):
        return "pdf" if READS_PDF else None
    if re.search(r"(/|/rss\+|/atom\+|/rdf\+)xml$", media) or (
        is_untyped and re.search(r"\.xml|sitemap", path)
    ):
        return "xml"
    if media.startswith(("text/html", "application/xhtml")) or not media:
        return "html"
    return "text" if media == "text/plain" else None


def read(kind: Kind, content_type: str, body: bytes, url: str) -> Content | None:
    """What the body holds, or None if it is not what its type says."""
    if kind == "pdf":
        from harvest.sources.web.pdf import read_pdf

        return read_pdf(body, url)
    text = html_to_unicode(content_type, body)[1].encode(errors="replace").decode()
    if listing := read_listing(text, url):
        return listing
    if kind == "text":
        return Content(body=text)
    if kind == "xml" and "<html" not in text[:2000]:
        return None
    return read_html(EMPTY_XHTML_TAG.sub(r"<\1\2></\1>", text) if "xml" in content_type else text, url)
