"""A page's main text, by Resiliparse's extractor."""

import re

from resiliparse.extract.html2text import extract_plain_text
from turbohtml import Element, Text

UNSEEN = "script, style, template, noscript, svg, img, input, audio, video, object, dialog:not([open])"
FURNITURE = """nav, menu, [role=navigation], [role=menu], [role=menubar], [role=banner], [role=contentinfo],
    [role=complementary], [role=search], footer:not(blockquote *), .navheader, .navfooter, .docnav,
    header:not(:has(h1, h2), :is(article, main, section, [role=main]) *), [style*="display:none" i],
    [style*="display: none" i], [style*="visibility:hidden" i], [style*="visibility: hidden" i]"""
"""What the extractor misses in some places, or on elements without a class."""
NAMED_BY_HEADING = (
    ":is(section:not([class]):has(> :is(h1, h2, h3, h4, h5, h6)), div.section, dt, h2, h3, h4)[id]"
)
BOXED_NOTES = ".sidebar:has(> .titlepage)"
RENAMED = {
    "ul, ol, li, summary, legend, aside:is(.footnote, .footnote-list, .topic)": "section",
    "time, h1 a, :is(h2, h3, h4) > button": "span",
}
"""The extractor drops dates, footnotes, an accordion's headings and many lists, indents the code in the other
lists, and joins a summary to the next word."""
HIDDEN_IF_NARROW = re.compile(
    r"\bhidden-(?:xs|sm)\b|(?<!\S)hidden(?= (?:.* )?(?:sm|md|lg):(?:block|flex|grid))"
)
"""Bootstrap's and Tailwind's classes for what a desktop's screen shows."""

TOO_COMPLEX = "/".join("*" * 100) + " | .//*[@*[100]]"
"""The extractor's time grows with the square of a tree's depth, and of an element's attributes."""

START, END = "\x02", "\x03"
"""Control characters that mark the text of links while it passes through the extractor."""
LINK = re.compile(f"{START}[^{END}]{{0,500}}{END}")
MARK = re.compile(f"[{START}{END}](?:(?<![^ \n].) )?")
LETTER = re.compile(r"[^\W\d_]")


def main_text(body: Element, links: list[Element]) -> str:
    """The text of a page's body, with its line breaks. The tree is changed on the way.

    `links` lead to other pages. A line of them alone is left out: like a menu, it is about those pages.
    """
    _prepare(body)
    outward = set(links)
    for link in body.select("a"):
        if link in outward:
            link.insert(0, Text(START))
            link.append(Text(END))
        else:
            link.tag = "span"
    return _without_link_lines(extract_plain_text(body.html, main_content=True, list_bullets=False))


def _prepare(body: Element) -> None:
    body.remove(f"{UNSEEN}, {FURNITURE}")
    for element in body.xpath_iter(TOO_COMPLEX):
        assert isinstance(element, Element)
        element.replace_with(Element("pre", children=[Text(element.to_text())]))
    for code in body.select("pre:not(:has(br, div, p))"):  # A highlighter's classes could pass for furniture.
        code.set_text(code.text)
    for element in body.select("[class*=hidden]"):
        element.attrs["class"] = HIDDEN_IF_NARROW.sub("", element.attr("class") or "")
    for mark in body.select("sup:has(a), a > sup"):  # A footnote's number is no part of the word before it.
        mark.insert(0, Text(" "))
    for selector, tag in RENAMED.items():
        for element in body.select(selector):
            element.tag = tag
    # The extractor takes names such as "cookie" and "sidebar" for furniture, but these are content.
    for element in body.select(NAMED_BY_HEADING):
        del element.attrs["id"]
    for element in (*body.select(BOXED_NOTES), *_wrappers(body)):
        element.attrs.pop("id", None)
        element.attrs.pop("class", None)
    body.attrs.clear()


def _wrappers(body: Element) -> list[Element]:
    """The elements around the headline that hold most of the page. They are named for its layout."""
    headline, half = body.select_one("main, [role=main], h1"), len(body.text) / 2
    around = headline.ancestors if headline else ()
    return [element for element in around if isinstance(element, Element) and len(element.text) > half]


def _without_link_lines(text: str) -> str:
    unlinked = LINK.sub(lambda link: "\n".join(START * (link[0].count("\n") + 1)), text)
    kept, dropping = [], False
    for line, rest in zip(text.split("\n"), unlinked.split("\n"), strict=True):
        # The blank lines after it go with it.
        dropping = not LETTER.search(rest) and (START in rest or (dropping and not line))
        if not dropping:
            kept.append(line)
    return MARK.sub("", "\n".join(kept)).lstrip("\n").rstrip()
