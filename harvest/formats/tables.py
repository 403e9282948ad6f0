"""Delimited text files as people save them: any usual separator, comments, a title, a header or none."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import BinaryIO, cast

from harvest.errors import InvalidInput

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

# In order of preference: commas occur inside cells (decimals, lists) more often than the others do.
SEPARATORS = "\t;,|"
SAMPLE_LINES = 500
TITLE_ROWS = 20
NUMBER = re.compile(r"[-+]?[\d.,]*\d\.?([eE][-+]?\d+)?")
MISSING = re.compile(r"#(N/?[ADV]|[¡¿]?[A-Z][A-Z/0]+[!?])|N/?A|n/a|NaN|nan|NULL")
"""What a spreadsheet leaves of a failed formula (#N/A, #DIV/0!), and other tools of a missing number."""
COMMENT_MARKS = "#%"
GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class Table:
    """Iterate once for the data rows. Cells are stripped, and every row has `width` of them."""

    source: str
    header: list[str] | None
    width: int
    rows: Iterator[Row]

    def __iter__(self) -> Iterator[Row]:
        return self.rows

    def column(self, *names: str) -> int | None:
        """The place of the first of these names that the header has, however it is cased or spaced."""
        keys = [name_key(cell) for cell in self.header or ()]
        return next((keys.index(key) for key in map(name_key, names) if key in keys), None)

    def error(self, line: int, cause: str) -> InvalidInput:
        return InvalidInput(f"{self.source}, line {line}: {cause}")


def name_key(name: str) -> str:
    """`Node ID`, `node_id` and `#NodeId` name the same column."""
    return re.sub(r"[\W_]+", "", name).casefold()


@contextmanager
def open_bytes(path: str | PathLike[str]) -> Iterator[BinaryIO]:
    """The file's content, unpacked if it is gzip."""
    with Path(path).open("rb") as file:
        try:
            yield cast(BinaryIO, gzip.GzipFile(fileobj=file)) if file.peek(2).startswith(GZIP_MAGIC) else file
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InvalidInput(f"{path} is a damaged gzip file: {error}") from None


@contextmanager
def open_table(path: str | PathLike[str], names: Collection[str] = ()) -> Iterator[Table]:
    """The table in a UTF-8 file, plain or gzip, read as a stream. For `names`, see `parse_table`."""
    with open_bytes(path) as file:
        try:
            yield parse_table(io.TextIOWrapper(file, "utf-8-sig", newline=""), str(path), names)
        except UnicodeDecodeError:
            raise InvalidInput(f"{path} is not UTF-8 text: save it as CSV in UTF-8") from None


def parse_table(lines: Iterable[str], source: str, names: Collection[str] = ()) -> Table:
    """The table in these lines, which errors call `source`.

    The header is the row near the top that holds most of `names`, the column names that the caller knows.
    Failing that, it is a row of words above a column of numbers. What stands above the header is a title.
    """
    csv.field_size_limit(2**31 - 1)
    lines = iter(lines)
    sample = list(islice(lines, SAMPLE_LINES))
    separator, width = _layout(sample)
    records = _records(chain(sample, lines), separator, source)
    head = list(islice(records, SAMPLE_LINES))
    body = [cells for _, cells in head if not _marked(cells)]
    numeric = [place for place in range(width) if _holds_numbers(body, place)]

    def is_comment(cells: list[str]) -> bool:
        # A full row that starts with a hashtag, in a column of words, is data.
        return _marked(cells) and (len(cells) != width or 0 in numeric or not cells[0][1:2].strip("#% "))

    _name_row_numbers(head, names, width)
    top = _named_header(head, names, width)
    if top is None:
        head = [row for row in head if not is_comment(row[1])]
        start = _first_data_row(head, width, numeric)
        if start and len(head[start - 1][1]) == width and _spans(head[start - 1][1], width):
            top = start - 1
    header = None
    if top is not None:
        header, start = _uncommented(head[top][1]), top + 1
        width = len(header)

    def rows() -> Iterator[Row]:
        for line, cells in chain(head[start:], records):
            # Files that were joined repeat their header.
            if cells == header or (_marked(cells) and is_comment(cells)):
                continue
            if len(cells) != width:
                if any(cells[width:]):
                    raise table.error(
                        line,
                        f"{len(cells)} cells where the table has {width}: "
                        f"put quotes around a cell that holds the separator {separator!r}",
                    )
                cells = (cells + [""] * width)[:width]
            yield line, cells

    table = Table(source, header, width, rows())
    return table


def _records(lines: Iterable[str], separator: str, source: str) -> Iterator[Row]:
    if separator == " ":
        lines = (line.expandtabs(1).rstrip() + "\n" for line in lines)
    # Strict, because an unclosed quote would otherwise swallow the rest of the file without a word.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise InvalidInput(
            f"{source}, line {line}: a cell opens with a quote and does not end with one; "
            "put quotes around the whole cell, and double those inside it"
        ) from None


def _layout(sample: list[str]) -> tuple[str, int]:
    """The separator that cuts the sample most evenly, and the number of columns that it gives."""

    def evenness(separator: str) -> tuple[int, int]:
        widths: Counter[int] = Counter()
        with suppress(InvalidInput):  # the wrong separator, or the sample ends inside a quoted cell
            for _, cells in _records(sample, separator, ""):
                if not (_marked(cells) and not cells[0][1:2].isalpha()):
                    widths[len(cells)] += 1
        # Between equally common widths, the later is the data's and the earlier a title's.
        width, rows = max(reversed(widths.items()), key=lambda item: item[1], default=(1, 0))
        return (rows if width > 1 else 0), width

    for candidates in (SEPARATORS, " "):
        fits = {separator: evenness(separator) for separator in candidates}
        best = max(fits, key=lambda separator: fits[separator][0])
        if fits[best][0]:
            return best, fits[best][1]
    return ",", 1


def _marked(cells: list[str]) -> bool:
    return cells[0] != "" and cells[0][0] in COMMENT_MARKS and not MISSING.fullmatch(cells[0])


def _spans(cells: list[str], width: int) -> bool:
    """Whether the row is more than a title. A data frame's header has no name for its first column."""
    return sum(map(bool, cells)) >= min(width, 2) or (len(cells) == width and bool(cells[-1]))


def _is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or MISSING.fullmatch(cell))


def _uncommented(cells: list[str]) -> list[str]:
    """A header that was written as a comment, as SNAP and NumPy do, without its mark."""
    if not _marked(cells):
        return cells
    first = cells[0].lstrip(COMMENT_MARKS + " ")
    return [first, *cells[1:]] if first else cells[1:]


def _holds_numbers(rows: list[list[str]], place: int) -> bool:
    cells = [row[place] for row in rows if len(row) > place and row[place]]
    lower_half = cells[len(cells) // 2 :]
    return bool(cells) and sum(not _is_value(cell) for cell in lower_half) <= len(lower_half) // 50


def _name_row_numbers(head: list[Row], names: Collection[str], width: int) -> None:
    """R's `write.table` numbers the rows, and gives that column no cell in the header."""
    top, *body = [cells for _, cells in head] or [[]]
    numbered = all(cells[0] == str(number) for number, cells in enumerate(body, 1))
    if numbered and len(top) == width - 1 > 1 and set(map(name_key, top)) & set(map(name_key, names)):
        top.insert(0, "")


def _named_header(head: list[Row], names: Collection[str], width: int) -> int | None:
    keys = set(map(name_key, names))
    best, most = None, 0
    for place, (_, cells) in enumerate(head[:TITLE_ROWS]):
        names_only = _uncommented(cells)
        fits = len(names_only) == width if _marked(cells) else len(cells) >= width
        if fits and _spans(names_only, width):
            matches = len(keys.intersection(map(name_key, names_only)) - _recurring(cells, head))
            if matches > most and not any(map(NUMBER.fullmatch, names_only)):
                best, most = place, matches
            elif not _marked(cells) and all(names_only) and len(cells) == width and (most or place > 2):
                break  # this is data, so a name further down is only a word in it
    return best


def _recurring(row: list[str], head: list[Row]) -> set[str]:
    """The row's cells that recur in their column: values, such as a class called target."""
    others = (cells for _, cells in head if len(cells) == len(row) and cells != row)
    return {name_key(a) for cells in others for a, b in zip(row, cells, strict=True) if a == b}


def _first_data_row(head: list[Row], width: int, numeric: list[int]) -> int:
    def is_data(cells: list[str]) -> bool:
        filled = [cell for cell in cells if cell]
        if all(map(_is_value, filled)):
            return cells != ["", *map(str, range(width - 1))]  # the header of a data frame without names
        if len(filled) < min(width, 2) or len(filled) > width:
            return False
        return not numeric or any(_is_value(cells[place]) for place in numeric if place < len(cells))

    return next((place for place, (_, cells) in enumerate(head[:TITLE_ROWS]) if is_data(cells)), 0)
