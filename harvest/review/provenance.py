"""What a review notes of its own doings, for resuming and for the report."""

import json
from collections.abc import Mapping
from datetime import UTC, date, datetime
from typing import Self

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from harvest.review.protocol import Years
from harvest.wire import Attributes

SOURCES_KEY = "review.sources"
DIRECT = "Given directly"
"""The source of a record that no file, search or citation brought."""
SEARCHES = ("backward", "forward")


class CitationSearch(BaseModel):
    """The reading of one paper's references, or of the works that cite it."""

    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    years: Years
    listed: int
    """How many the index has."""
    read: int
    missing: int = 0
    """Of those read, the ones that the index has deleted."""
    outside_years: int = 0


class Provenance(BaseModel):
    """How one record came into the review. It is kept in attributes that start with `_`: no learner's."""

    sources: list[str] = []
    """The files and searches that have it, each as often as it has it."""
    added: date | None = None
    round: int = 0
    """The round of citation searching that found it, or 0."""
    looked_up: bool = False
    """Whether OpenAlex was asked for it in every way."""
    backward: CitationSearch | None = None
    forward: CitationSearch | None = None
    left_out: list[str] = []
    """The works that it cites and that were not put on offer."""

    @property
    def searches(self) -> list[CitationSearch]:
        return [search for search in (self.backward, self.forward) if search]

    @property
    def is_cut(self) -> bool:
        """Whether more works cite it than were read."""
        return bool(self.forward and self.forward.read < self.forward.listed)

    @classmethod
    def of(cls, attributes: Attributes | None) -> Self:
        noted = {name[1:]: value for name, value in (attributes or {}).items() if name.startswith("_")}
        try:
            return cls.model_validate(noted | {n: json.loads(str(noted[n])) for n in SEARCHES if n in noted})
        except (ValidationError, json.JSONDecodeError):  # Another crawler's attributes of the same names.
            return cls()

    def attributes(self) -> Attributes:
        noted = self.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        return {f"_{name}": json.dumps(value) if name in SEARCHES else value for name, value in noted.items()}


class SourceNote(BaseModel):
    """What the records of a file or a search do not tell of it."""

    unreadable: int = 0
    """The records that have no text, in the file or in OpenAlex."""
    query: str | None = None
    years: Years = Years()
    searched: date | None = None
    results: int | None = None
    read: int = 0
    cursor: str | None = None
    """Where the search goes on, if not all its results were read."""


_NOTES = TypeAdapter(dict[str, SourceNote])


def source_notes(metadata: Mapping[str, str]) -> dict[str, SourceNote]:
    """The notes in a session's metadata, by the source's name."""
    return _NOTES.validate_json(metadata.get(SOURCES_KEY, "{}"))


def source_metadata(notes: dict[str, SourceNote]) -> dict[str, str]:
    kept = {name: note for name, note in notes.items() if note.query or note.unreadable}
    return {SOURCES_KEY: _NOTES.dump_json(kept, exclude_defaults=True).decode()}
