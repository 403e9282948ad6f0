"""The one reader of delimited text: any usual separator, comments, a title, and a header or none."""

import gzip
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice, pairwise
from os import PathLike
from pathlib import Path

from harvest.errors import InvalidInput
from harvest.formats.layout import HEAD_ROWS, SEPARATORS, TOTAL, Layout, records
from harvest.formats.layout import Row as Row
from harvest.formats.numbers import MISSING, holds_numbers

File = str | PathLike[str]
MOST_LEFT_OUT = 200
"""The empty cells at the end of a row that need not be written."""
UNIT = re.compile(r"-*|\(.*\)|\[.*\]")


@dataclass(frozen=True)
class Table:
    """Iterate for the data rows. Cells are stripped, and every row has `width` of them."""

    source: str
    header: list[str] | None
    width: int
    rows: Callable[[], Iterator[Row]]
    skipped: dict[int, str] = field(default_factory=dict)
    """The lines that were taken for neither header nor data, each with the reason."""

    def __iter__(self) -> Iterator[Row]:
        return self.rows()

    @cached_property
    def names(self) -> list[str]:
        """The header or, without one, the columns' numbers."""
        return self.header or [str(place + 1) for place in range(self.width)]

    def column(self, *names: str) -> int | None:
        """The place of the first of these names that the header has, however it is cased or spaced."""
        keys = [name_key(cell) for cell in self.header or ()]
        return next((keys.index(key) for key in map(name_key, names) if key in keys), None)

    def find(self, name: str) -> int:
        """The place of the column that a user means by this name or number."""
        place = self.names.index(name) if name in self.names else self.column(name)
        if place is None and not (name.isdecimal() and 1 <= int(name) <= self.width):
            raise InvalidInput(f"{self.source} has no column {name!r}; it has {listing(self.names)}")
        return int(name) - 1 if place is None else place

    def head(self) -> dict[int, list[str]]:
        """The first cells of each column that has any, by its place."""
        columns = zip(*(cells for _, cells in islice(self, HEAD_ROWS)), strict=True)
        return {place: list(cells) for place, cells in enumerate(columns) if any(cells)}

    def describe(self, roles: Mapping[int, str]) -> str:
        """How each column was read, given the role of those that were used, and which lines were skipped."""
        columns: dict[str, list[str]] = {}
        for place, name in enumerate(self.header or [""] * self.width):
            if name or not self.header or place in roles:
                columns.setdefault(roles.get(place, "unused"), []).append(name or str(place + 1))
        parts = [f"{listing(names, 'column ')}: {role}" for role, names in columns.items()]
        parts += [f"line {line}: skipped as {why}" for line, why in islice(self.skipped.items(), 5)]
        return f"{self.source}: {'; '.join(parts)}."

    def error(self, line: int | None, cause: str) -> InvalidInput:
        return InvalidInput(f"{self.source}{f', line {line}' if line else ''}: {cause}")


def name_key(name: str) -> str:
    """`Node ID`, `node_id` and `#NodeId` name the same column."""
    return re.sub(r"[\W_]+", "", name).casefold()


def listing(names: list[str], before_number: str = "") -> str:
    """The first few names, for a message."""
    shown = [before_number + name if name.isdecimal() else repr(name[:40]) for name in names[:12]]
    return ", ".join(shown) + (", ..." if len(names) > 12 else "") or "none"


def read_bytes(path: File) -> bytes:
    """The content of a file, or of standard input for `-`, unpacked if it is gzip."""
    data = sys.stdin.buffer.read() if str(path) == "-" else Path(path).read_bytes()
    try:
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InvalidInput(f"{path} is a damaged gzip file: {error}") from None


def decode(data: bytes, source: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"{source} is not UTF-8 text: save it as CSV or plain text in UTF-8") from None


def read_text(path: File) -> str:
    return decode(read_bytes(path), str(path))


def parse_table(text: str, source: str, names: Iterable[str | None] = (), advice: str = "") -> Table:
    """The table in a text, which messages call `source`. A fault in a row is raised when the row is reached.

    The header is a row near the top that holds some of `names`, the column names that the caller knows, or
    else a row of words above a column of numbers. What stands above the header is a title. `advice` ends the
    message about a row that is too long.
    """
    known = {name_key(name) for name in names if name and not name.isdecimal()}
    layouts = (Layout(text, separator, lambda cell: name_key(cell) in known) for separator in SEPARATORS)
    layout = max(layouts, key=lambda each: each.fit)
    separator, width, top, header = layout.separator, layout.width, layout.top, layout.header
    numbered = 0 in layout.numeric

    def rows() -> Iterator[Row]:
        for row, following in pairwise(chain(records(text, separator, source), [None])):
            line, cells = row or (0, [])
            first = cells[0] or next(filter(None, cells))
            if line < top:
                table.skipped[line] = "a title"
            elif line == top or cells == header:  # files that were joined repeat their header
                continue
            elif top and line == top + 1 and all(map(UNIT.fullmatch, cells)):
                table.skipped[line] = "units"
            elif first[0] in "#%" and (numbered or len(cells) != width) and not MISSING.fullmatch(first):
                continue  # in a full row of words, it would be a hashtag
            elif first[0] in "TGStgs" and _is_total(cells, following is None, numbered):
                table.skipped[line] = "totals"
            elif len(cells) == width:
                yield line, cells
            elif len(cells) < width - MOST_LEFT_OUT:
                raise table.error(line, f"{len(cells)} cells where the table has {width}")
            elif any(cells[width:]):
                cause = f"{len(cells)} cells where the table has {width}"
                raise table.error(line, f"{cause}: put quotes around a cell that holds {separator!r}{advice}")
            else:
                yield line, (cells + [""] * width)[:width]

    table = Table(source, header, width, rows)
    return table


def _is_total(cells: list[str], last: bool, among_numbers: bool) -> bool:
    """In the middle of a table, a lower-case "total" is a word like any other."""
    label, *sums = filter(None, cells)
    labelled = TOTAL.fullmatch(label) and (last or label[0].isupper())
    return bool(labelled and (among_numbers or holds_numbers([cell.split()[0] for cell in sums])))
