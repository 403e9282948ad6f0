"""Observed sizes from a text: a list of them, a histogram, or the links of which they are the degrees."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from harvest.errors import InvalidInput
from harvest.formats import links
from harvest.formats.tables import Table, holds_numbers, name_key

SampleKind = Literal["sizes", "histogram", "edges", "adjacency"]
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
    if re.match(r"\s*[\[{]", text):
        return _from_json(text, source)
    if kind == "adjacency":
        return _degrees(links.adjacency_list(text, source), degree)
    given = filter(None, (size, count, *(ends or ())))
    names = (
        *SIZE_NAMES,
        *COUNT_NAMES,
        *links.END_NAMES,
        *links.ID_NAMES,
        *(n for n in given if not n.isdecimal()),
    )
    table = links.edge_table(text, source, names)
    if not (head := table.head()):
        raise InvalidInput(f"there is no data in {source}")
    sizes = table.find(size) if size else table.column(*([f"{degree}_degree"] if degree else SIZE_NAMES))
    counts = table.find(count) if count else table.column(*COUNT_NAMES)
    if table.header and not (sizes is None and counts is not None):
        # An unnamed column is a data frame's row number, except beside the counts of `value_counts`.
        head = {
            p: cells for p, cells in head.items() if name_key(table.names[p]) not in links.ROW_NUMBER_NAMES
        }
    sure = kind is not None
    if count:
        kind = kind or "histogram"
    elif ends or links.DECLARATION.search(text[:1000]) or (degree and sizes is None):
        kind = kind or "edges"
    kind = kind or _kind(table, head, sizes, counts)
    if degree and sizes is None and (kind != "edges" or table.column(*SIZE_NAMES) is not None):
        raise InvalidInput(f"--degree goes with an edge list, or with a column named {degree}_degree")
    if kind == "edges":
        return _degrees(links.edge_list(table, text, ends, sure=sure), degree)
    return (_histogram if kind == "histogram" else _sizes)(table, head, sizes, counts)


def _kind(table: Table, head: dict[int, list[str]], sizes: int | None, counts: int | None) -> SampleKind:
    """What the header says or, failing that, the one kind that the cells allow."""
    if None not in (table.column(*links.SOURCE_NAMES), table.column(*links.TARGET_NAMES)):
        return "edges"
    has_ids = any(_names_ids(table.names[place]) for place in head)
    if sizes is not None and counts is not None and not has_ids:
        return "histogram"
    numeric = [place for place in head if holds_numbers(head[place]) and not _names_ids(table.names[place])]
    repeats = [len(set(cells)) < len(cells) for cells in head.values()]
    if len(head) == 1 or (len(head) > 2 and _is_one_row(table, head)):
        return "sizes"
    if sizes is not None:
        if has_ids or len(numeric) < 2 or len(set(head.get(sizes, ()))) < len(head.get(sizes, ())):
            return "sizes"
    elif len(numeric) == 1 and not any(
        again for p, again in zip(head, repeats, strict=True) if p != numeric[0]
    ):
        return "sizes"
    elif not numeric or (all(repeats[:2]) and not table.header):
        return "edges"
    raise InvalidInput(
        f"{table.source} may hold a size for each id, a histogram, or links: say which with --kind "
        "(sizes, histogram, edges or adjacency), or with a header (id,size or size,count or source,target)"
    )


def _names_ids(name: str) -> bool:
    return name_key(name) in map(name_key, links.ID_NAMES) or bool(
        re.search(r"(?i:[ _]id)$|[a-z]I[dD]$", name)
    )


def _is_one_row(table: Table, head: dict[int, list[str]]) -> bool:
    return not table.header and all(len(cells) == 1 for cells in head.values())


def _sizes(table: Table, head: dict[int, list[str]], sizes: int | None, counts: int | None) -> SizeCounts:
    if (named := counts if sizes is None else sizes) is not None:
        places = [named]
    elif len(head) == 1 or _is_one_row(table, head):
        places = list(head)
    else:
        places = [
            place for place in head if holds_numbers(head[place]) and not _names_ids(table.names[place])
        ]
        if len(places) == len(head) == 2 and len(set(head[places[0]])) == len(head[places[0]]):
            del places[0]  # id, size
        if len(places) != 1:
            raise InvalidInput(
                f"{table.source} does not show which column has the sizes: name it with --size"
            )
    found = Counter(_whole(table, line, cells[place]) for line, cells in table for place in places)
    return SizeCounts(found, table.describe(dict.fromkeys(places, "the size of one set")))


def _histogram(table: Table, head: dict[int, list[str]], sizes: int | None, counts: int | None) -> SizeCounts:
    others = [place for place in head if place not in (sizes, counts)]
    unnamed = [sizes, counts].count(None)
    if len(others) != unnamed if unnamed else sizes == counts:
        raise InvalidInput(
            f"{table.source} needs two columns for a histogram: name them with --size and --count"
        )
    sizes, counts = (others.pop(0) if place is None else place for place in (sizes, counts))
    rows = [(_whole(table, line, cells[sizes]), _whole(table, line, cells[counts])) for line, cells in table]
    # `uniq -c` puts the counts first.
    if unnamed == 2 and not all(before < after for (before, _), (after, _) in pairwise(rows)):
        raise InvalidInput(f"the first column of {table.source} does not rise: name the sizes with --size")
    found: Counter[int] = Counter()
    for size, count in rows:
        found[size] += count
    return SizeCounts(found, table.describe({sizes: "a size", counts: "the number of sets of that size"}))


def _degrees(network: links.Network, degree: Degree | None) -> SizeCounts:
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
        number = float(re.sub("[\xa0\u202f]", "", cell).replace(",", "."))
    except ValueError:
        number = -1
    if not (0 <= number <= 1e12 and number.is_integer()):
        raise table.error(line, f"expected a whole number from 0 to 10^12, not {cell[:40]!r}")
    return int(number)
