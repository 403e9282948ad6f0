"""The pages of links that have been read, so that none is asked for twice."""

from harvest.engine.records import Record
from harvest.wire import Observation

BROKEN = ""
"""In place of a next cursor, where a list broke off. No source's cursor is empty."""


def following(seen: Observation) -> str | None:
    """What comes after this report's links: a cursor, `BROKEN`, or None at the end of the list."""
    return seen.more or (BROKEN if seen.outcome == "gone" or seen.complete is False else None)


class PagesRead(dict[int, dict[str, str | None]]):
    """By vertex, each cursor that was answered, with what follows it."""

    def __init__(self) -> None:
        super().__init__()
        self.nbytes = 0

    def has(self, vertex: int, cursor: str) -> bool:
        return cursor in self.get(vertex, ())

    def note(self, vertex: int, record: Record, seen: Observation) -> Record:
        """Take in a further report's cursors. Returns the record, with the page to read next."""
        if not seen.cursor:
            return self.resumed(vertex, record, seen.more) if self.starts(vertex, record, seen) else record
        read = self.setdefault(vertex, {})
        # A page's first answer stands: a source may name the same next page differently each time.
        if read.get(seen.cursor, BROKEN) == BROKEN:
            read[seen.cursor] = following(seen)
            self.nbytes += 200 + len(seen.cursor) + len(seen.more or "")
        return self.resumed(vertex, record, record.more or seen.cursor)

    def starts(self, vertex: int, record: Record, seen: Observation) -> bool:
        """Whether a further report's `more` begins a list's pages, or takes up a list that broke off."""
        if seen.cursor or not seen.more or record.more:
            return False
        return not self.has(vertex, seen.more) and (record.cut or vertex not in self)

    def resumed(self, vertex: int, record: Record, cursor: str | None) -> Record:
        """The record, with the first page from this cursor on that is not read."""
        read, passed = self.get(vertex, {}), {BROKEN}
        while cursor is not None and cursor in read and cursor not in passed:
            passed.add(cursor)
            cursor = read[cursor]
        # A source that repeats a cursor would lead round in a circle.
        return record._replace(more=None if cursor in passed else cursor, cut=cursor in passed)
