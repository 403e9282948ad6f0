"""Observed sizes from a text: a list of them, a histogram, or the links of which they are the degrees."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from harvest.errors import InvalidInput
from harvest.formats import links
from harvest.formats.numbers import NUMBER, holds_numbers, plain_digits
from harvest.formats.tables import Table

SampleKind = Literal["sizes", "histogram", "edges", "adjacency"]
Degree = Literal["in", "out", "undirected"]

DEGREE_NAMES = ("degree", "degrees", "in_degree", "out_degree", "k")
SIZE_NAMES = ("size", "sizes", "set_size", "observed_size", *DEGREE_NAMES)
COUNT_NAMES = ("count", "counts", "frequency", "freq", "sets", "nodes")
NAMES = SIZE_NAMES + COUNT_NAMES + links.END_NAMES + links.ID_NAMES
ID = re.compile(r"(?i:(.*[ _])?id|node|vertex)|.*[a-z]I[dD]")
GROUPED = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")


@dataclass(frozen=True)
class SizeCounts:
    counts: dict[int, int]
    """The number of sets of each size."""
    reading: str
    """How the text was understood."""


def parse_sizes(
    text: str,
    source: str,
    *,
    kind: SampleKind | None = None,
    degree: Degree | None = None,
    size: str | None = None,
    count: str | None = None,
    ends: tuple[str, str] | None = None,
) -> SizeCounts:
    """The sample in a text, which messages call `source`. `size`, `count` and `ends` name columns.

    Without a `kind`, those or the header decide. A text that could be two things is refused.
    """
    if re.match(r"\s*(\{|\[\s*[\d\]])", text):
        return _from_json(text, source)
    if kind == "adjacency":
        return _degrees(links.adjacency_list(text, source), degree)
    table = links.edge_table(text, source, (*NAMES, size, count, *(ends or ())))
    if not (head := table.head()):
        raise InvalidInput(f"there is no data in {source}")
    sizes = table.find(size) if size else table.column(*([f"{degree}_degree"] if degree else SIZE_NAMES))
    counts = table.find(count) if count else table.column(*COUNT_NAMES)
    ids = [place for place in head if ID.fullmatch(table.names[place])]
    # An unnamed column is a data frame's row number, except beside the counts of `value_counts`.
    if sizes is not None or counts is None:
        head = {place: cells for place, cells in head.items() if not links.is_row_number(table.names[place])}
    known = {*ids, sizes, counts, *map(table.column, DEGREE_NAMES)}
    numbers = [place for place in head if place not in known and holds_numbers(head[place])]
    distinct = [cells for cells in head.values() if len(set(cells)) == len(cells)]
    words = [cells for cells in head.values() if sum(map(_has_letter, cells)) > len(cells) / 2]
    one_row = len(head) > 2 and not table.header and all(len(cells) == 1 for cells in head.values())
    linked = links.is_declared(table, text) or (degree and table.column(*SIZE_NAMES) is None)

    def evident_kind() -> SampleKind:
        if ends or (linked and not (size or count)):
            return "edges"
        if count or (sizes is not None and counts is not None and not ids):
            return "histogram"
        named = (ids or not numbers) if sizes is not None else (ids and counts is not None)
        if size or degree or named or one_row or len(head) == 1:
            return "sizes"
        if len(head) == 2 and len(words) == 1 and words[0] in distinct:
            return "sizes"  # a name and a number for each set
        if len(head) == 2 and (len(words) == 2 or not (distinct or table.header)):
            return "edges"  # neither sizes nor their ids could repeat like this
        raise InvalidInput(
            f"{source} may hold a size for each id, a histogram, or links: say which with --kind (sizes, "
            "histogram, edges or adjacency), or with a header (id,size or size,count or source,target)"
        )

    match kind or evident_kind():
        case "edges":
            return _degrees(links.edge_list(table, text, ends, sure=bool(kind)), degree)
        case _ if degree and sizes is None:
            raise InvalidInput(f"--degree goes with an edge list, or with a column named {degree}_degree")
        case "histogram":
            return _histogram(table, sizes, counts, [place for place in head if place not in (sizes, counts)])
    if len(head) == 1 or one_row:
        numbers = list(head)
    elif len(numbers) == len(head) == 2 and head[numbers[0]] in distinct:
        del numbers[0]  # id, size
    places = [place for place in (sizes, counts) if place is not None][:1] or numbers
    if len(places) != 1 and not one_row:
        raise InvalidInput(f"{source} does not show which column has the sizes: name it with --size")
    return _sizes(table, places)


def _has_letter(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and not NUMBER.fullmatch(cell)


def _sizes(table: Table, places: list[int]) -> SizeCounts:
    sizes = [_whole(table, line, cells[place]) for line, cells in table for place in places]
    if len(sizes) > 4 and 2 * sizes[-1] == sum(sizes) > 40:
        raise table.error(None, f"the last size, {sizes[-1]}, is the sum of the rest: remove or move it")
    return SizeCounts(Counter(sizes), table.describe(dict.fromkeys(places, "the size of one set")))


def _histogram(table: Table, sizes: int | None, counts: int | None, others: list[int]) -> SizeCounts:
    unnamed = [sizes, counts].count(None)
    if len(others) != unnamed if unnamed else sizes == counts:
        raise table.error(None, "a histogram has two columns: name them with --size and --count")
    sizes, counts = (others.pop(0) if place is None else place for place in (sizes, counts))
    rows = [(_whole(table, line, cells[sizes]), _whole(table, line, cells[counts])) for line, cells in table]
    if unnamed == 2 and rows != sorted(dict(rows).items()):  # `uniq -c` puts the counts first
        raise table.error(None, "the first column does not rise: name the sizes with --size")
    found: Counter[int] = Counter()
    for size, count in rows:
        found[size] += count
    return SizeCounts(found, table.describe({sizes: "a size", counts: "the number of sets of that size"}))


def _degrees(network: links.LinkList, degree: Degree | None) -> SizeCounts:
    degree = degree or ("undirected" if network.directed is False else "in")
    pairs = np.array(network.ends, np.int64).reshape(-1, 2)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    if degree == "undirected":
        pairs.sort(axis=1)
    starts, ends = np.divmod(np.unique(pairs[:, 0] << 32 | pairs[:, 1]), 2**32)
    degrees = np.bincount({"in": ends, "out": starts, "undirected": np.r_[starts, ends]}[degree])
    name = "degrees" if degree == "undirected" else f"{degree}-degrees"
    reading = f"{network.reading} The sizes are the {name} of {len(starts):,} distinct links."
    return SizeCounts(Counter(degrees[degrees > 0].tolist()), reading)


def _from_json(text: str, source: str) -> SizeCounts:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{source} starts like JSON, but is not: {error}") from None
    table, found = Table(source, None, 0, lambda: iter(())), Counter[int]()
    for size, count in data.items() if isinstance(data, dict) else ((size, 1) for size in data):
        found[_whole(table, None, str(size))] += _whole(table, None, str(count))
    return SizeCounts(found, f"{source}: JSON, {'counts by size' if isinstance(data, dict) else 'sizes'}.")


def _whole(table: Table, line: int | None, cell: str) -> int:
    if cell.isdecimal() and len(cell) <= 12:
        return int(cell)
    if GROUPED.fullmatch(cell):
        raise table.error(line, f"{cell} may have decimals or thousands: save the numbers as plain digits")
    try:
        number = float(plain_digits(cell).replace(",", "."))
    except ValueError:
        number = -1
    if not (0 <= number <= 1e12 and number.is_integer()):
        advice = f"; {links.ADJACENCY}" * (len(cell.split()) > 1 and holds_numbers(cell.split()))
        raise table.error(line, f"expected a whole number from 0 to 10^12, not {cell[:40]!r}{advice}")
    return int(number)
