"""Cutting a text into cells, and finding its separator and its header."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from importlib.util import find_spec, module_from_spec
from io import StringIO
from itertools import chain, islice, pairwise
from typing import Any

from harvest.errors import InvalidInput
from harvest.formats.numbers import MISSING, NUMBER, holds_numbers

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

WHOLE_LINE = "\0"
# In order of preference: commas and spaces occur inside cells more often than the others do.
SEPARATORS = ("\t", ";", ",", "|", " ", WHOLE_LINE)
HEAD_ROWS = 200
TITLE_ROWS = 20
COMMENT = re.compile(r"\s*([#%]( |[#%]|$)|```|sep=.\s*$)")
TOTAL = re.compile(r"((grand |sub)?totals?|sum):?", re.IGNORECASE)

# The limit on a cell's length belongs to the module. Lifting it in a private copy leaves the process's alone.
_spec: Any = find_spec("_csv")
_csv: Any = module_from_spec(_spec)
_spec.loader.exec_module(_csv)
_csv.field_size_limit(2**31 - 1)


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


class Layout:
    """What one separator makes of the top of a text.

    `header` is None or the cells of line `top`, and `numeric` has the places of the columns of numbers.
    The layout with the greatest `fit` is the best: it finds the most known names, or else cuts most evenly.
    """

    def __init__(self, text: str, separator: str, is_known: Callable[[str], bool]) -> None:
        self.separator, self.is_known = separator, is_known
        self.head = list(islice(records(text, separator), HEAD_ROWS))
        body = [cells for _, cells in self.head[min(len(self.head) // 2, TITLE_ROWS) :]]  # below any title
        self.width, rows = Counter(map(len, body)).most_common(1)[0] if body else (1, 0)
        even = self.width > 1 and rows >= len(body) / 2
        body = [cells for cells in body if len(cells) == self.width and not TOTAL.fullmatch(cells[0])]
        self.numeric = [place for place, cells in enumerate(zip(*body, strict=True)) if holds_numbers(cells)]
        self.filled = min(2, max((sum(map(bool, cells)) for cells in body), default=1))
        found = self._named_header(text) or self._words_above_numbers()
        self.top = found[0] if found else 0
        self.header = found[1] if found else None
        names = self._names(self.header or [])
        splits = len(self.header or ()) > 1 if names else even
        share = sum(len(cells) == self.width for _, cells in self.head) / max(len(self.head), 1)
        # A real separator goes before spaces, and those before no separator at all.
        if separator == WHOLE_LINE:
            self.fit = (names, 0, 0.0)
        else:
            self.fit = (names, 1 if separator == " " else 2, share) if splits else (-1, 0, 0.0)
        self.width = len(self.header or ()) or self.width

    def _names(self, cells: list[str]) -> int:
        return sum(map(self.is_known, set(cells)))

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
