"""A PDF's text and links. It needs the `pdf` extra."""

import logging
from io import BytesIO

from pypdf import PageObject, PdfReader

from harvest.sources.web.content import MAX_LINKS, TITLE_CHARACTERS, Content, one_line
from harvest.sources.web.urls import absolute
from harvest.wire.base import MAX_TEXT_LENGTH

MAX_PAGES = 2000

# It warns of each flaw that it works around, which a crawl's user can do nothing about.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def read_pdf(body: bytes, url: str) -> Content | None:
    """None if the file is broken, cut short or locked."""
    content, texts, length = Content(), [], 0
    try:
        reader = PdfReader(BytesIO(body))
        for page in reader.pages[:MAX_PAGES]:
            texts.append(page.extract_text())
            _add_links(page, content, url)
            if (length := length + len(texts[-1])) > MAX_TEXT_LENGTH:
                break
        title = str(reader.metadata.title or "") if reader.metadata else ""
    except Exception:  # A broken file can make pypdf raise nearly anything.
        return None
    content.body = "\n\n".join(texts).strip().encode(errors="replace").decode()
    content.title = one_line(title or content.body.partition("\n")[0], TITLE_CHARACTERS)
    return content


def _add_links(page: PageObject, content: Content, url: str) -> None:
    for annotation in page.annotations or ():
        entry = annotation.get_object()
        if "/A" in entry and "/URI" in entry["/A"] and len(content.links) < MAX_LINKS:
            content.link(absolute(str(entry["/A"]["/URI"]), url))
