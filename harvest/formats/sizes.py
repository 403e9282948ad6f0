"""Observed sizes from a file: a list of them, a histogram, or the edge list in which they are degrees."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain, filterfalse, islice, pairwise
from os import PathLike
from typing import Literal

from harvest.errors import InvalidInput
from harvest.formats.tables import MISSING, NUMBER, Row, Table, open_table
from harvest.simulation.files import ID_NAMES, SOURCE_NAMES, TARGET_NAMES

Kind = Literal["sizes", "histogram", "edges"]
Degree = Literal["in", "out", "undirected"]
Columns = dict[int, list[str]]
"""The first cells of each column that holds data, by its place."""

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
AS_FLOAT = re.compile(r"\d{1,20}\.0+|\d(\.\d+)?[eE]\+\d\d")
"""A whole number as pandas, NumPy or R may write it in one column, and not in the next."""
ROUNDED = re.compile(r"\d[.,]\d{1,5}E\+[12]\d")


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
        columns = _columns(table, head)
        if not columns:
            raise InvalidInput(f"there is no data in {path}")
        kind = kind or _named_kind(table) or ("edges" if degree else _shaped_kind(table, columns))
        rows = chain(head, table)
        if kind == "edges":
            return _degrees(table, rows, columns, degree or "in")
        if degree and table.column(f"{degree}_degree") is None:
            raise InvalidInput(f"--degree goes with an edge list, or with a column named {degree}_degree")
        names = (f"{degree}_degree",) if degree else SIZE_NAMES
        return (_histogram if kind == "histogram" else _sizes)(
            table, filterfalse(_is_total, rows), columns, names
        )


def _columns(table: Table, head: list[Row]) -> Columns:
    """A column with no name in a header is a data frame's row number; one with no cells, padding."""
    rows = [row[1] for row in head if not _is_total(row)]
    return {
        place: list(cells)
        for place, cells in enumerate(zip(*rows, strict=True))
        if (table.header[place] if table.header else any(cells))
    }


def _is_total(row: Row) -> bool:
    return next(filter(None, row[1])).rstrip(":").casefold() in TOTAL_NAMES


def _named_kind(table: Table) -> Kind | None:
    source, target, node, size, count = (
        table.column(*names) is not None
        for names in (SOURCE_NAMES, TARGET_NAMES, ID_NAMES, SIZE_NAMES, COUNT_NAMES)
    )
    if source and target:
        return "edges"
    if size and count and not node:
        return "histogram"
    return "sizes" if node and (size or count) else None


def _shaped_kind(table: Table, columns: Columns) -> Kind:
    first, *others = columns.values()
    if not others or _is_one_row(table, columns):
        return "sizes"
    second, numeric = others[0], list(filter(_are_numbers, columns.values()))
    if len(numeric) < len(columns) and table.column(*SIZE_NAMES) is not None:
        return "sizes"
    if len(columns) == 2:
        if len(numeric) == 1 and _are_distinct(second if numeric[0] is first else first):
            return "sizes"
        if _is_histogram(first, second) or _is_histogram(second, first):
            return "histogram"
    repeated = all(1 < len(set(cells)) < len(cells) for cells in (first, second))
    if (repeated or not _are_numbers(second)) and table.column(*SIZE_NAMES, *COUNT_NAMES) is None:
        return "edges"
    raise InvalidInput(
        f"{table.source} may be a histogram, ids with their sizes, or an edge list: say which with --kind, "
        "or give it a header (size,count or id,size or source,target)"
    )


def _is_one_row(table: Table, columns: Columns) -> bool:
    return not table.header and all(len(cells) == 1 for cells in columns.values())


def _are_distinct(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells)


def _are_numbers(cells: list[str]) -> bool:
    # A stray word is reported later, with its line.
    return sum(bool(NUMBER.fullmatch(cell)) for cell in cells) > len(cells) / 2


def _is_histogram(sizes: list[str], counts: list[str]) -> bool:
    """Rising sizes with falling counts, unlike row numbers, which go on for long without a gap."""
    if not all(cell.isdecimal() or AS_FLOAT.fullmatch(cell) for cell in sizes + counts):
        return False
    values, weights, half = list(map(float, sizes)), list(map(float, counts)), len(sizes) // 2
    rising = all(low < high for low, high in pairwise(values))
    numbered = len(values) > 100 and values[-1] - values[0] == len(values) - 1
    return rising and not numbered and sum(weights[:half]) > 4 * sum(weights[-half:])


def _pair(table: Table, columns: Columns, *names: tuple[str, ...]) -> list[int]:
    """The columns with these names, the first of the others standing in for any that is not named."""
    if len(columns) < 2:
        raise InvalidInput(f"{table.source} has one column, so it can only be a list of sizes")
    named = [table.column(*each) for each in names]
    others = (place for place in columns if place not in named)
    return [next(others) if place is None else place for place in named]


def _sizes(table: Table, rows: Iterable[Row], columns: Columns, names: tuple[str, ...]) -> Observed:
    places = list(columns)
    if (named := table.column(*names, *COUNT_NAMES)) is not None:
        places = [named]
    elif len(places) > 1 and not _is_one_row(table, columns):
        places = [place for place in places if _are_numbers(columns[place])]
        if len(places) == 2 and _are_distinct(columns[places[0]]):
            del places[0]  # ids
        if len(places) != 1:
            raise InvalidInput(f"{table.source} does not show which column has the sizes: head it with size")
    sizes = Counter(_whole(table, line, cells[place]) for line, cells in rows for place in places)
    origin = f" from the column {table.header[places[0]]!r}" if table.header else ""
    return Observed(sizes, f"a list of sizes{origin}")


def _histogram(table: Table, rows: Iterable[Row], columns: Columns, names: tuple[str, ...]) -> Observed:
    size, count = _pair(table, columns, names, COUNT_NAMES)
    # `uniq -c` puts the counts first. Sizes show by rising, or else by having one row each.
    if table.column(*names, *COUNT_NAMES) is None and (
        _is_histogram(columns[count], columns[size])
        or (_are_distinct(columns[count]) and not _are_distinct(columns[size]))
    ):
        size, count = count, size
    counts: Counter[int] = Counter()
    for line, cells in rows:
        counts[_whole(table, line, cells[size])] += _whole(table, line, cells[count])
    return Observed(counts, f"a histogram with sizes in column {size + 1} and counts in column {count + 1}")


def _degrees(table: Table, rows: Iterable[Row], columns: Columns, degree: Degree) -> Observed:
    source, target = _pair(table, columns, SOURCE_NAMES, TARGET_NAMES)
    numbered = _are_numbers(columns[source] + columns[target])

    def node(line: int, cell: str) -> str:
        if cell.isdecimal():
            return cell
        # Among words, `NA` may well be an id. Anywhere else it would gather links into a false hub.
        if not cell or (MISSING.fullmatch(cell) and (numbered or cell.startswith("#"))):
            raise table.error(line, f"a link needs two ids, but one is {cell or 'empty'}")
        if ROUNDED.fullmatch(cell):
            raise table.error(line, f"a spreadsheet has rounded the id {cell}: save the ids as text")
        return str(int(Decimal(cell))) if numbered and AS_FLOAT.fullmatch(cell) else cell

    links = set()
    for line, cells in rows:
        start, end = node(line, cells[source]), node(line, cells[target])
        if start != end:
            turned = degree == "in" or (degree == "undirected" and end < start)
            links.add((end, start) if turned else (start, end))
    owners = chain.from_iterable(links) if degree == "undirected" else (owner for owner, _ in links)
    name = "degrees" if degree == "undirected" else f"{degree}-degrees"
    return Observed(Counter(Counter(owners).values()), f"the {name} of {len(links):,} distinct links")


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
