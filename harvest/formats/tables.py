"""The one reader of delimited text: any usual separator, comments, a title, and a header or none."""

import gzip
import re
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec, module_from_spec
from io import StringIO
from itertools import chain, islice, pairwise
from os import PathLike
from pathlib import Path
from typing import Any

from harvest.errors import InvalidInput

File = str | PathLike[str]
Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

WHOLE_LINE = "\0"
# In order of preference: commas and spaces occur inside cells more often than the others do.
SEPARATORS = ("\t", ";", ",", "|", " ", WHOLE_LINE)
HEAD_ROWS = 200
TITLE_ROWS = 20
MOST_LEFT_OUT = 200
"""The empty cells at the end of a row that need not be written."""
COMMENT = re.compile(r"\s*([#%]( |[#%]|$)|```|sep=.\s*$)")
NUMBER = re.compile(r"[-+]?[\d.,]*\d\.?([eE][-+]?\d+)?")
MISSING = re.compile(r"#(N/?[ADV]|[¡¿]?[A-Z][A-Z/0]+[!?])|N/?A|n/a|NaN|nan|NULL")
"""What a spreadsheet leaves of a failed formula (#N/A, #DIV/0!), and other tools of a missing number."""
PLAIN = str.maketrans("\uff0b\uff0c\uff0d\uff0e", "+,-.", "\xa0\u202f")
UNIT = re.compile(r"-*|\(.*\)|\[.*\]")
TOTAL = re.compile(r"((grand |sub)?totals?|sum):?", re.IGNORECASE)

# The limit on a cell's length belongs to the module. Lifting it in a private copy leaves the process's alone.
_spec: Any = find_spec("_csv")
_csv: Any = module_from_spec(_spec)
_spec.loader.exec_module(_csv)
_csv.field_size_limit(2**31 - 1)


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


def plain_digits(cell: str) -> str:
    """A number without full-width signs, or no-break spaces between its thousands."""
    return cell if cell.isascii() else cell.translate(PLAIN)


def holds_numbers(cells: Iterable[str]) -> bool:
    """Whether this is a column of numbers, if with a rare slip for its reader to report."""
    values = {cell for cell in cells if cell and not MISSING.fullmatch(cell)}
    return (
        bool(values)
        and sum(not NUMBER.fullmatch(plain_digits(value)) for value in values) <= len(values) // 25
    )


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
    layout = max((_Layout(text, separator, known) for separator in SEPARATORS), key=lambda each: each.fit)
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


def lines_of(text: str) -> Iterator[str]:
    """The lines, with their ends, a block at a time. `str.splitlines` would also break at other marks."""
    blocks = re.finditer(r"(?s).{1,65536}[^\n]*\n?", text)
    return chain.from_iterable(StringIO(block[0], newline="") for block in blocks)


def records(text: str, separator: str, source: str | None = None) -> Iterator[Row]:
    """The rows that are neither empty nor comments. Without a `source` to blame, bad quotes are let pass."""
    lines = enumerate(lines_of(text), 1)
    for number, line in lines:
        if not line[0].isdigit() and COMMENT.match(line):
            continue
        if '"' not in line:
            cells = line.split(None if separator == " " else separator)
        else:
            line = line.expandtabs(1).strip() + "\n" if separator == " " else line
            rest = chain([line], (line for _, line in lines))
            try:
                # Strict, because an unclosed quote would swallow the rest of the file without a word.
                cells = next(_csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=source))
            except _csv.Error:
                raise InvalidInput(
                    f"{source}, line {number}: a cell opens with a quote and does not end with one; "
                    "put quotes around the whole cell, and double those inside it"
                ) from None
        if any(cells := list(map(str.strip, cells))):
            yield number, cells


def _is_total(cells: list[str], last: bool, among_numbers: bool) -> bool:
    """In the middle of a table, a lower-case "total" is a word like any other."""
    label, *sums = filter(None, cells)
    labelled = TOTAL.fullmatch(label) and (last or label[0].isupper())
    return bool(labelled and (among_numbers or holds_numbers(sums)))


class _Layout:
    """What one separator makes of the top of a text, and how well it fits."""

    def __init__(self, text: str, separator: str, known: set[str]) -> None:
        self.separator, self.known = separator, known
        self.head = list(islice(records(text, separator), HEAD_ROWS))
        body = [cells for _, cells in self.head[min(len(self.head) // 2, TITLE_ROWS) :]]  # below any title
        self.width, even = Counter(map(len, body)).most_common(1)[0] if body else (1, 0)
        body = [cells for cells in body if len(cells) == self.width and not TOTAL.fullmatch(cells[0])]
        self.numeric = [place for place, cells in enumerate(zip(*body, strict=True)) if holds_numbers(cells)]
        self.filled = min(2, max((sum(map(bool, cells)) for cells in body), default=1))
        found = self._named_header(text) or self._words_above_numbers()
        self.top = found[0] if found else 0
        self.header = found[1] if found else None
        names = self._names(self.header or [])
        splits = len(self.header or ()) > 1 if names else self.width > 1 and 2 * even > len(self.head) // 2
        share = sum(len(cells) == self.width for _, cells in self.head) / max(len(self.head), 1)
        if separator == WHOLE_LINE:
            self.fit = (names, 0.5, 0.0)
        else:
            self.fit = (names, 1 if separator == " " else 2, share) if splits else (-1, 0, 0.0)
        self.width = len(self.header or ()) or self.width

    def _names(self, cells: list[str]) -> int:
        return len(self.known.intersection(map(name_key, cells)))

    def _is_full(self, cells: list[str]) -> bool:
        """Whether the row is more than a title. A data frame's header has no name for its first column."""
        fits = len(cells) == self.width or (len(cells) > self.width and self.separator != " ")
        return fits and (sum(map(bool, cells)) >= self.filled or not cells[0])

    def _named_header(self, text: str) -> Row | None:
        # SNAP and NumPy write the header as the last comment above the data.
        above = islice(lines_of(text), self.head[0][0] - 1 if self.head else 0)
        last = [line.lstrip("#% ") for line in above if line.strip()][-1:]
        commented = [(0, row) for _, row in records("".join(last), self.separator) if len(row) == self.width]
        rows = self.head[:TITLE_ROWS]
        # R's `write.table` numbers the rows, and gives that column no cell in the header.
        numbered = all(cells[0] == str(number) for number, (_, cells) in enumerate(self.head[1:], 1))
        if rows and numbered and len(rows[0][1]) == self.width - 1 > 1:
            rows[0] = rows[0][0], ["", *rows[0][1]]
        for line, cells in [*rows, *commented]:
            if self._names(cells) > 1 and (self._is_full(cells) or self.separator != " "):
                return line, cells
        # One name may be a mere word in the data, so it counts only where a header would stand.
        first = [row for row in rows if self._is_full(row[1])][:1]
        after_gap = [row for before, row in pairwise(rows) if row[0] > before[0] + 1][:1]
        for line, cells in [*first, *after_gap, *commented]:
            if self._names(cells) and self._is_full(cells) and not any(map(NUMBER.fullmatch, cells)):
                return line, cells
        return None

    def _words_above_numbers(self) -> Row | None:
        def is_data(cells: list[str]) -> bool:
            words = " ".join(cells[place] for place in self.numeric if place < len(cells)).split()
            return any(NUMBER.fullmatch(word) or MISSING.fullmatch(word) for word in words)

        for (line, cells), (_, below) in pairwise(self.head[:TITLE_ROWS]):
            if self._is_full(cells) and is_data(cells):
                break
            if self._is_full(cells) and is_data(below) and any(cells[place] for place in self.numeric):
                return line, cells
        return None
