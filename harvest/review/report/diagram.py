"""The PRISMA 2020 flow diagram (Page and others, BMJ 2021), as SVG."""

import re
import textwrap
from collections.abc import Iterator
from html import escape

from harvest.review.report.counts import NO_REASON, Flow, ReviewReport

Lines = list[str]

WIDTH, GAP, LINE, PADDING, MARGIN = 290, 36, 17, 10, 52
CHARACTERS = 38
LISTED = 8
"""The most sources or reasons in a box. The rest are summed."""
OPEN = "(n =      )"
"""For the reviewer to fill in: full texts are assessed elsewhere."""
PHASES = (("Identification", 0, 0), ("Screening", 1, 3), ("Included", 4, 4))


def flow_diagram(report: ReviewReport) -> str:
    """The diagram as a document of its own, which a drawing program or a word processor can edit."""
    sources = {source.name: source.records for source in report.sources}
    columns = {"Identification of studies via databases and registers": _rows(report.databases, sources)}
    if report.citation_searching:
        found = {"Citation searching": report.citations.identified}
        columns["Identification of studies via other methods"] = _rows(report.citations, found)
    final = _wrapped([f"Studies included in review {OPEN}", f"Reports of included studies {OPEN}"])
    heights = [max(_height(box) for rows in columns.values() for box in rows[row]) for row in range(4)]
    heights.append(_height(final))
    tops = [60 + sum(heights[:row]) + row * GAP for row in range(5)]
    width, height = MARGIN + len(columns) * 2 * (WIDTH + GAP) - GAP + 10, tops[4] + heights[4] + 10

    def shapes() -> Iterator[str]:
        for name, first, last in PHASES:
            top, bottom = tops[first] - 8 * (first == last == 4), tops[last] + heights[last] + 8 * (last == 4)
            yield f'<rect x="8" y="{top}" width="28" height="{bottom - top}" rx="8" fill="#a9c8ec"/>'
            yield _heading(name, f'transform="translate(26 {(top + bottom) // 2}) rotate(-90)"')
        for place, (title, rows) in enumerate(columns.items()):
            left = MARGIN + place * 2 * (WIDTH + GAP)
            middle, side = left + WIDTH // 2, left + WIDTH + GAP
            yield f'<rect x="{left}" y="12" width="{2 * WIDTH + GAP}" height="30" rx="8" fill="#ffd766"/>'
            yield _heading(title, f'x="{side - GAP // 2}" y="32"')
            for row, (main, aside) in enumerate(rows):
                top, bottom = tops[row], tops[row] + heights[row]
                yield _box(main, left, top, heights[row]) + _box(aside, side, top, heights[row])
                yield _arrow(f"M{left + WIDTH} {(top + bottom) // 2}H{side}")
                joins = f"V{tops[4] + heights[4] // 2}H{MARGIN + WIDTH}"
                yield _arrow(f"M{middle} {bottom}{joins if place and row == 3 else f'V{tops[row + 1]}'}")
        yield _box(final, MARGIN, tops[4], heights[4])

    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="Arial, Helvetica, sans-serif" font-size="13" role="img">\n'
        "<title>PRISMA 2020 flow diagram</title>\n"
        '<marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" '
        'orient="auto"><path d="M0 0L8 4L0 8z"/></marker>\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(shapes()) + "\n</svg>\n"
    )


def _rows(flow: Flow, sources: dict[str, int]) -> list[tuple[Lines, Lines]]:
    """Each row's box in the flow, and the box of what leaves it there."""
    removed = [
        "Records removed before screening:",
        f"  Duplicate records removed {_n(flow.duplicates)}",
        f"  Marked as ineligible by automation tools: year {_n(flow.outside_years)}",
        f"  Removed for other reasons: no record to read {_n(flow.unavailable)}",
        *[f"  Not screened {_n(flow.not_screened)}"] * bool(flow.not_screened),
    ]
    reasons = _listed(flow.exclusion_reasons) if flow.exclusion_reasons.keys() - {NO_REASON} else []
    undecided = [f"Awaiting a decision {_n(flow.undecided)}"] * bool(flow.undecided)
    rows = [
        ([f"Records identified {_n(flow.identified)} from:", *_listed(sources)], removed),
        (
            [f"Records screened {_n(flow.screened)}"],
            [f"Records excluded {_n(flow.excluded)}", *reasons, *undecided],
        ),
        ([f"Reports sought for retrieval {_n(flow.included)}"], [f"Reports not retrieved {OPEN}"]),
        ([f"Reports assessed for eligibility {OPEN}"], [f"Reports excluded {OPEN}"]),
    ]
    return [(_wrapped(main), _wrapped(aside)) for main, aside in rows]


def _listed(counts: dict[str, int]) -> Lines:
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    if len(ranked) > LISTED:
        ranked[LISTED - 1 :] = [("others", sum(count for _, count in ranked[LISTED - 1 :]))]
    return [f"  {name[:100]} {_n(count)}" for name, count in ranked]


def _n(count: int) -> str:
    return f"(n = {count:,})"


def _wrapped(lines: Lines) -> Lines:
    """A count is never split, and what XML cannot hold becomes a space."""
    whole = (re.sub(r"\(n = [^)]*\)", lambda count: count[0].replace(" ", "\xa0"), line) for line in lines)
    texts = (re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", line) for line in whole)
    return [
        part
        for text in texts
        for part in textwrap.wrap(text, CHARACTERS, subsequent_indent="    " if text[0] == " " else "")
    ]


def _height(lines: Lines) -> int:
    return max(len(lines), 2) * LINE + 2 * PADDING


def _box(lines: Lines, left: int, top: int, height: int) -> str:
    start = top + (height - len(lines) * LINE) // 2 + LINE - 4
    texts = (
        f'<text x="{left + PADDING + 5 * (len(line) - len(line.lstrip()))}" y="{start + place * LINE}">'
        f"{escape(line.strip())}</text>"
        for place, line in enumerate(lines)
    )
    frame = f'<rect x="{left}" y="{top}" width="{WIDTH}" height="{height}" fill="white" stroke="black"/>'
    return frame + "".join(texts)


def _heading(text: str, position: str) -> str:
    return f'<text {position} text-anchor="middle" font-weight="bold">{text}</text>'


def _arrow(path: str) -> str:
    return f'<path d="{path}" fill="none" stroke="black" marker-end="url(#arrow)"/>'
