"""The sources that come with the package, and all that is needed to write another."""

from harvest.crawling.fetching import Postponed, Skipped
from harvest.crawling.judges import Document, FetchDocument
from harvest.crawling.options import Handling, SourceOptions
from harvest.crawling.source import Feedback, Source, Starts

__all__ = [
    "Document",
    "Feedback",
    "FetchDocument",
    "Handling",
    "Postponed",
    "Skipped",
    "Source",
    "SourceOptions",
    "Starts",
]
