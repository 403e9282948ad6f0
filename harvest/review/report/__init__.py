"""A review's report: the PRISMA 2020 counts and flow diagram, the TARCiS items, and the stopping evidence."""

from collections.abc import Callable

from harvest.review.report.counts import ReviewReport, review_report
from harvest.review.report.diagram import flow_diagram
from harvest.review.report.documents import html, markdown

WRITERS: dict[str, Callable[[ReviewReport], str]] = {
    "md": markdown,
    "html": html,
    "svg": flow_diagram,
    "json": lambda report: report.model_dump_json(indent=2) + "\n",
}

__all__ = ["WRITERS", "ReviewReport", "review_report"]
