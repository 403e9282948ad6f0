"""Observed sizes from a file: a list of them, a histogram, or the edge list in which they are degrees."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from os import PathLike
from typing import Literal

from harvest.errors import InvalidInput
from harvest.simulation.files import ID_NAMES, SOURCE_NAMES, TARGET_NAMES
from harvest.tables import NUMBER, Row, Table, open_table

Kind = Literal["sizes", "histogram", "edges"]
Degree = Literal["in", "out", "undirected"]

SIZE_NAMES = (
    "size",
    "sizes",
    "set_size",
    "observed_size",
    "degree",
    "degrees",
    "in_degree",
    "out_degree",
    "k",
)
COUNT_NAMES = ("count", "counts", "frequency", "freq", "sets", "nodes", "n", "number")
TOTAL_NAMES = {"total", "grand total", "sum"}
SAMPLE_ROWS = 10_000
GROUPED = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")


@dataclass(frozen=True)
class Observed:
    counts: dict[int, int]
    """The number of sets of each size."""
    description: str
    """How the file was understood."""


def read_sizes(path: str | PathLike[str], kind: Kind | None = None, degree: Degree | None = None) -> Observed:
    """Without a `kind`, the header decides, or else the shape of the data if it leaves no doubt."""
    with open_table(path, SIZE_NAMES + COUNT_NAMES + SOURCE_NAMES + TARGET_NAMES + ID_NAMES) as table:
        head = list(islice(table, SAMPLE_ROWS))
        if not head:
            raise InvalidInput(f"there is no data in {path}")
        # A column with no name in a header is a data frame's row number; one with no cells, padding.
        columns = [
            place
            for place in range(table.width)
            if (table.header[place] if table.header else any(cells[place] for _, cells in head))
        ]
        kind = kind or ("edges" if degree else _recognise(table, head, columns))
        rows: Iterable[Row] = chain(head, table)
        if kind == "edges":
            return _degrees(table, rows, _pair(table, columns, SOURCE_NAMES, TARGET_NAMES), degree or "in")
        if degree:
            raise InvalidInput("--degree goes with an edge list only")
        rows = (row for row in rows if row[1][0].casefold() not in TOTAL_NAMES)
        if kind == "histogram":
            size, count = _pair(table, columns, SIZE_NAMES, COUNT_NAMES)
            counts: Counter[int] = Counter()
            for line, cells in rows:
                counts[_whole(table, line, cells[size])] += _whole(table, line, cells[count])
            return Observed(counts, "a histogram of sizes")
        named = table.column(*SIZE_NAMES, *COUNT_NAMES)
        if len(head) > 1 or table.header:
            columns = [columns[-1] if named is None else named]
        sizes = (_whole(table, line, cells[place]) for line, cells in rows for place in columns)
        return Observed(Counter(sizes), "a list of sizes")


def _recognise(table: Table, head: list[Row], columns: list[int]) -> Kind:
    def has(names: tuple[str, ...]) -> bool:
        return table.column(*names) is not None

    if has(SOURCE_NAMES) and has(TARGET_NAMES):
        return "edges"
    if has(SIZE_NAMES) and has(COUNT_NAMES) and not has(ID_NAMES):
        return "histogram"
    if len(columns) == 1 or (len(head) == 1 and not table.header):
        return "sizes"
    first, second = ([cells[place] for _, cells in head] for place in columns[:2])
    if has(ID_NAMES) and (has(SIZE_NAMES) or has(COUNT_NAMES)):
        return "sizes"
    if not _are_numbers(second):
        return "sizes" if has(SIZE_NAMES) else "edges"
    if not _are_numbers(first):
        if len(set(first)) == len(first) and len(columns) == 2:
            return "sizes"
    elif len(columns) == 2 and _is_histogram(first, second):
        return "histogram"
    if len(set(first)) < len(first) and len(set(second)) < len(second) and not has(SIZE_NAMES + COUNT_NAMES):
        return "edges"
    raise InvalidInput(
        f"{table.source} may be a histogram, ids with their sizes, or an edge list: say which with --kind, "
        "or give it a header (size,count or id,size or source,target)"
    )


def _are_numbers(cells: list[str]) -> bool:
    # A stray word is reported later, with its line.
    return sum(bool(NUMBER.fullmatch(cell)) for cell in cells) > len(cells) / 2


def _is_histogram(sizes: list[str], counts: list[str]) -> bool:
    """Rising sizes with falling counts, unlike row numbers, which go on for long without a gap."""
    if not all(re.fullmatch(r"[0-9]{1,15}(\.0*)?", cell) for cell in sizes + counts):
        return False
    values, weights, half = list(map(float, sizes)), list(map(float, counts)), len(sizes) // 2
    rising = all(low < high for low, high in pairwise(values))
    numbered = len(values) > 100 and values[-1] - values[0] == len(values) - 1
    return rising and not numbered and sum(weights[:half]) > 4 * sum(weights[-half:])


def _pair(table: Table, columns: list[int], *names: tuple[str, ...]) -> list[int]:
    """The columns with these names, the first of the others standing in for any that is not named."""
    if len(columns) < 2:
        raise InvalidInput(f"{table.source} has one column, so it can only be a list of sizes")
    named = [table.column(*each) for each in names]
    others = (place for place in columns if place not in named)
    return [next(others) if place is None else place for place in named]


def _degrees(table: Table, rows: Iterable[Row], columns: list[int], degree: Degree) -> Observed:
    source, target = columns

    def links() -> Iterator[tuple[str, str]]:
        for line, cells in rows:
            start, end = cells[source], cells[target]
            if not (start and end):
                raise table.error(line, "a link needs two ids")
            if start != end:
                yield (
                    (end, start)
                    if degree == "in" or (degree == "undirected" and end < start)
                    else (start, end)
                )

    distinct = set(links())
    owners = chain.from_iterable(distinct) if degree == "undirected" else (owner for owner, _ in distinct)
    name = "degrees" if degree == "undirected" else f"{degree}-degrees"
    return Observed(Counter(Counter(owners).values()), f"the {name} of {len(distinct):,} distinct links")


def _whole(table: Table, line: int, cell: str) -> int:
    if cell.isdecimal() and len(cell) <= 12:
        return int(cell)
    if GROUPED.fullmatch(cell):
        raise table.error(line, f"{cell} may have decimals or thousands: save the numbers as plain digits")
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        number = -1
    if not (0 <= number <= 1e12 and number.is_integer()):
        raise table.error(line, f"expected a whole number from 0 to 10^12, not {cell[:40]!r}")
    return int(number)
