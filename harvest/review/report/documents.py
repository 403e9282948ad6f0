"""The report in words, as Markdown or as a page with the flow diagram."""

import re
from collections.abc import Iterator
from html import escape
from typing import NamedTuple

from harvest.estimates.sentences import advice_sentence, left_sentence, recall_test_sentence
from harvest.review.report.counts import NO_REASON, CitationSearching, CitedPaper, ReviewReport
from harvest.review.report.diagram import flow_diagram
from harvest.review.screening import Agreement

FLOW = {
    "identified": "Records identified",
    "duplicates": "Duplicate records removed",
    "outside_years": "Removed as outside the years",
    "unavailable": "Removed as there is no record to read",
    "not_screened": "Not screened",
    "screened": "Records screened",
    "excluded": "Records excluded",
    "undecided": "Awaiting a decision",
    "included": "Included, and so sought for retrieval",
}
DIRECTIONS = {
    "both": "Backward and forward",
    "backward": "Backward",
    "forward": "Forward",
    "none": "Switched off since",
}
STYLE = (
    "body{font:15px/1.5 system-ui,sans-serif;max-width:76rem;margin:2rem auto;padding:0 1rem}"
    "svg{max-width:100%;height:auto}table{border-collapse:collapse;margin:1rem 0}"
    "td,th{border-bottom:1px solid #ccc;padding:.3rem 1.5rem .3rem 0;text-align:left;vertical-align:top}"
)


class Section(NamedTuple):
    heading: str
    text: str
    rows: list[list[str]]
    """A table under its header, or nothing."""


def markdown(report: ReviewReport) -> str:
    def plain(text: str) -> str:
        return re.sub(r"[\\`*<\[|]|(?<!\w)_", r"\\\g<0>", " ".join(text.split()))

    parts = [f"# {plain(_title(report))}"]
    for heading, text, rows in _sections(report):
        cells = [list(map(plain, row)) for row in rows]
        widths = [min(max(map(len, column)), 60) for column in zip(*cells, strict=True)]
        cells[1:1] = [["-" * width for width in widths]] * bool(rows)
        table = "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
        parts += filter(None, (f"## {heading}", plain(text), table))
    return "\n\n".join(parts) + "\n"


def html(report: ReviewReport) -> str:
    title = escape(_title(report))
    parts = [f'<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>{title}</title>']
    parts += [f"<style>{STYLE}</style><h1>{title}</h1>", flow_diagram(report)]
    for heading, text, rows in _sections(report):
        parts.append(f"<h2>{heading}</h2><p>{escape(text)}</p><table>")
        for place, row in enumerate(rows):
            tag = "td" if place else "th"
            parts.append("<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row))
        parts.append("</table>")
    return "\n".join(parts) + "\n</html>\n"


def agreement_sentence(agreement: Agreement) -> str:
    kappa = "undefined" if agreement.kappa is None else f"{agreement.kappa:.2f}"
    agreed = agreement.both_included + agreement.both_excluded
    return (
        f"{' and '.join(agreement.screeners)} agreed on {agreed:,} of the {agreement.records:,} records that "
        f"both screened, and both included {agreement.both_included:,}. Cohen's kappa is {kappa}."
    )


def _title(report: ReviewReport) -> str:
    return f"Screening report: {report.name}, {report.made}"


def _sections(report: ReviewReport) -> Iterator[Section]:
    flows = {"Files and searches": report.databases, "Citation searching": report.citations}
    counts = {label: [getattr(flow, name) for flow in flows.values()] for name, label in FLOW.items()}
    yield Section(
        "PRISMA 2020 counts",
        "The decisions were made on titles and abstracts. Full texts are not counted here.",
        _totalled(["", *flows], counts),
    )
    reasons = dict.fromkeys(reason for flow in flows.values() for reason in flow.exclusion_reasons)
    if reasons.keys() - {NO_REASON}:
        counts = {
            reason: [flow.exclusion_reasons.get(reason, 0) for flow in flows.values()] for reason in reasons
        }
        yield Section("Reasons for exclusion", "", _totalled(["Reason", *flows], counts))
    yield _sources(report)
    if searching := report.citation_searching:
        yield _tarcis(searching, report)
        yield from _papers("Seed references", searching.seed_references)
        yield from _papers("Seed references whose citing works were not all retrieved", searching.cut_short)
        yield from _papers("Not searched, as not in the index or not read yet", searching.not_searched)
    sentences = [f"A program decided, by {report.criteria}."] * bool(report.criteria)
    sentences += map(agreement_sentence, report.agreements)
    decided = [[by, f"{count:,}"] for by, count in report.screeners.items()]
    yield Section("Screeners", " ".join(sentences), [["Screener", "Records decided"], *decided])
    yield from _papers("Conflicts", report.conflicts)
    yield from _papers("Included papers that are retracted", report.retracted)
    yield _stopping(report)


def _totalled(header: list[str], counts: dict[str, list[int]]) -> list[list[str]]:
    rows = ([name, *(f"{count:,}" for count in (*own, sum(own)))] for name, own in counts.items())
    return [[*header, "Total"], *rows]


def _sources(report: ReviewReport) -> Section:
    searches = [
        f"{source.name}, in titles and abstracts and in the years {source.years}, found "
        f"{source.results or 0:,} records, of which {source.read:,} were retrieved. Its query: {source.query}"
        for source in report.sources
        if source.query
    ]
    rows = [[one.name, f"{one.records:,}", str(one.searched or one.added or "")] for one in report.sources]
    return Section("Sources", " ".join(searches), [["Source", "Records", "Added"], *rows])


def _tarcis(searching: CitationSearching, report: ReviewReport) -> Section:
    protocol, flow = searching.protocol, report.citations
    dates = dict.fromkeys(str(day) for day in (searching.first_date, searching.last_date) if day)
    seeds = (
        "the records included by title and abstract"
        if protocol.snowball_from == "included"
        else "all screened records"
    )
    limit = f"at most {protocol.depth}" if protocol.depth is not None else "no limit"
    items = {
        "Seed references": f"{len(searching.seed_references):,}, listed below: {seeds}",
        "Direction": DIRECTIONS[protocol.snowball],
        "Iterations": f"{searching.rounds} ({limit} by the protocol)",
        "Publication years": str(protocol.years),
        "Citation index": searching.index or "not recorded",
        "Tool": "graph-harvest",
        "Dates of searching": " to ".join(dates) or "none yet",
        "Records retrieved": f"{flow.identified:,}, with {searching.backward:,} noted as backward "
        f"and {searching.forward:,} as forward",
        "Deduplication": f"{flow.duplicates:,} removed automatically, among themselves and against the files "
        "and searches: by identifier, or by title with authors, year, volume and pages",
        "Screening": "By title and abstract, in one queue with the other records, ranked by active learning",
    }
    return Section("Citation searching (TARCiS)", "", [["Item", "Report"], *map(list, items.items())])


def _papers(heading: str, papers: list[CitedPaper]) -> Iterator[Section]:
    if papers:
        yield Section(heading, "", [["Id", "Paper"], *([paper.node, paper.citation] for paper in papers)])


def _stopping(report: ReviewReport) -> Section:
    stopping, left = report.stopping, report.databases.not_screened + report.citations.not_screened
    text = f"Not screened: {left:,}. Screened since the last inclusion: {stopping.since_last_inclusion:,}."
    remaining = stopping.remaining
    rows = [
        ["Kind", "Evidence"],
        ["Estimate, with 95% intervals", left_sentence(remaining)],
        ["Advice", advice_sentence(remaining)],
        ["Test (Callaghan and Müller-Hansen, 2020)", recall_test_sentence(remaining)],
    ]
    return Section("Stopping evidence", " ".join([text, *remaining.notes]), rows)
