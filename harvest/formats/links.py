"""A graph's links from a table: an edge list, or an adjacency list."""

import re
from array import array
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice

from harvest.errors import InvalidInput
from harvest.formats.layout import records
from harvest.formats.numbers import MISSING, NUMBER, holds_numbers
from harvest.formats.tables import Table, name_key, parse_table

SOURCE_NAMES = ("source", "src", "from", "from_node_id", "source_id", "from_id", "citing", "node1", "id1")
TARGET_NAMES = ("target", "dst", "to", "to_node_id", "target_id", "to_id", "cited", "node2", "id2")
END_NAMES = SOURCE_NAMES + TARGET_NAMES
ID_NAMES = ("id", "node", "node_id", "vertex")
NOT_END_NAMES = ("id", "edgeid", "weight", "time", "timestamp", "date", "year", "type")
NAME_THE_ENDS = "head a link's two ends with source and target, or name their columns with --ends"
ADJACENCY = "an adjacency list needs --kind adjacency"
IS_DIRECTED = {"directed": True, "asym": True, "undirected": False, "mutual": False, "sym": False}
DECLARATION = re.compile(r"^(?:% *(a?sym|bip)\b|# *((?:un)?directed) graph\b)", re.IGNORECASE | re.MULTILINE)
"""What KONECT and SNAP say of a graph in its first lines."""
AS_FLOAT = re.compile(r"\d{1,20}\.0|\d(\.\d+)?e\+[01]\d")
"""A whole number as pandas, NumPy or R may write it in one column, and not in the next."""
ROUNDED = re.compile(r"\d[.,]\d{1,5}E\+[12]\d")
SEVERAL = re.compile(r"\[?\d+([\s,;|]+\d+)+\]?")
SIDES = ("left:", "right:")


@dataclass
class LinkList:
    """The links that a file holds, and what it says of their direction and of the nodes."""

    places: dict[str, int] = field(default_factory=dict)
    """Each id's number, in order of appearance."""
    ends: "array[int]" = field(default_factory=lambda: array("i"))
    """The numbers of each link's start and end, in turn."""
    directed: bool | None = None
    """None if the file does not say."""
    bipartite: bool = False
    """Whether starts and ends are numbered apart in the file. Their ids then begin with one of `SIDES`."""
    nodes: Table | None = None
    reading: str = ""
    """How the file was understood."""

    def add(self, links: Iterable[tuple[str, str, bool | None]]) -> "LinkList":
        """Add links, each with whether it is directed. If any is, the undirected ones run both ways."""
        places, ends, two_way = self.places, self.ends, array("i")
        for start, end, directed in links:
            if self.bipartite:
                start, end = SIDES[0] + start, SIDES[1] + end
            pair = places.setdefault(start, len(places)), places.setdefault(end, len(places))
            ends.extend(pair)
            if directed is not None:
                self.directed = self.directed or directed
                two_way.extend(() if directed else pair[::-1])
        if self.directed:
            ends.extend(two_way)
        return self


def plain_id(cell: str) -> str:
    """An id as written, except that 12.0 is 12."""
    if AS_FLOAT.fullmatch(cell) and (number := Decimal(cell)) == int(number):
        return str(int(number))
    return cell


def is_row_number(name: str) -> bool:
    """Whether a data frame's row numbers go by this name."""
    return name_key(name) in ("", "unnamed0", "index")


def is_declared(table: Table, text: str) -> bool:
    """Whether the header or a comment says that these are links."""
    named = None not in (table.column(*SOURCE_NAMES), table.column(*TARGET_NAMES))
    return named or bool(DECLARATION.search(text[:1000]))


def edge_table(text: str, source: str, names: Iterable[str | None]) -> Table:
    """The table in a text that may be an edge list. NetworkX ends each link with a dict, which is dropped."""
    text = re.sub(r"(?m)[ \t]\{('[^{\n]*)?\}(?=\r?$)", "", text)
    return parse_table(text, source, names, advice=f"; {ADJACENCY}")


def edge_list(
    table: Table,
    text: str = "",
    ends: tuple[str, str] | None = None,
    listed: Collection[str] = (),
    sure: bool = False,
) -> LinkList:
    """The links in a table, whose `text` may declare their kind.

    `ends` names the two columns, `listed` has a node table's ids, and `sure` rules out an adjacency list.
    """
    head = table.head()
    if len(head) < 2:
        raise InvalidInput(f"{table.source} has no links in two columns: {ADJACENCY}")
    declared = DECLARATION.search(text[:1000])
    word = (declared[1] or declared[2]).lower() if declared else ""
    if not (sure or ends or word in ("sym", "asym", "bip")) and _may_list_neighbors(table, head):
        raise InvalidInput(
            f"{table.source} may be an edge list with further columns (--kind edges), an adjacency list "
            "(--kind adjacency), or a matrix (save that as Matrix Market)"
        )
    start, end = map(table.find, ends) if ends else _ends(table, head, listed)
    if start == end:
        raise InvalidInput("--ends takes two different columns")
    roles = {start: "a link's start", end: "its end"}
    kind = table.column("type")
    if kind is not None and IS_DIRECTED.keys() & map(str.casefold, head.get(kind, ())):
        roles[kind] = "its direction"
    else:
        kind = None
    numbered = {place: holds_numbers(cells) or holds_numbers(cells[1:]) for place, cells in head.items()}
    if listed and all(map(str.isdecimal, listed)):
        numbered = dict.fromkeys(numbered, True)

    def node(line: int, cells: list[str], place: int) -> str:
        if (cell := cells[place]).isdecimal() or cell in listed:
            return cell
        # Among words, `NA` may well be an id. Anywhere else it would gather links into a false hub.
        if not cell or (numbered.get(place) and not cell[0].isdigit() and not NUMBER.fullmatch(cell)):
            raise table.error(line, f"a link needs two ids, but one is {cell[:40]!r}")
        if SEVERAL.fullmatch(cell):
            raise table.error(line, f"{cell[:40]!r} is not one id: {ADJACENCY}")
        if ROUNDED.fullmatch(cell) or (cell[0] == "#" and MISSING.fullmatch(cell)):
            raise table.error(line, f"a spreadsheet has spoilt the id {cell}: save the ids as text")
        return plain_id(cell)

    def direction(line: int, cell: str) -> bool | None:
        if cell and cell.casefold() not in IS_DIRECTED:
            raise table.error(line, f"the type {cell[:40]!r} is neither Directed nor Undirected")
        return IS_DIRECTED.get(cell.casefold())

    skip = not (table.header or ends) and _hides_header(table, start, end, listed)
    network = LinkList(directed=IS_DIRECTED.get(word), bipartite=word == "bip").add(
        (node(line, row, start), node(line, row, end), None if kind is None else direction(line, row[kind]))
        for line, row in islice(table, skip, None)
    )
    network.reading = table.describe(roles)
    return network


def adjacency_list(text: str, source: str) -> LinkList:
    """Each line has a node, perhaps with a colon, and then its neighbours."""
    text = re.sub(r"(?m)^#.*", "", text)
    separator = next((mark for mark in "\t,;" if mark in text), " ")
    text = re.sub(r"(?m)^([^\s,;]+):(?=\s|$)", rf"\1{separator}", text)
    rows = (
        [node for cell in cells for node in (re.findall(r"\d+", cell) if SEVERAL.fullmatch(cell) else [cell])]
        for place, (_, cells) in enumerate(records(text, separator, source))
        if place or name_key(cells[0]) not in map(name_key, ID_NAMES + SOURCE_NAMES)
    )
    network = LinkList(reading=f"{source}: a node and its neighbours on each line.")
    return network.add((start, end, None) for start, *others in rows for end in others if start and end)


def _may_list_neighbors(table: Table, head: dict[int, list[str]]) -> bool:
    """Whether the columns after the second could hold links too, and not only weights or times."""
    first, second, *further = head.values()
    cells = [cell for column in further for cell in column if cell]
    if not cells or is_declared(table, ""):
        return False
    if (matrix := {*second, *cells} == {"0", "1"}) or table.header:
        return matrix
    if holds_numbers(first):
        return all(map(str.isdecimal, cells)) and len(set(first)) == len(first)
    return not holds_numbers(cell[:4] for cell in cells)  # a date starts with a number


def _ends(table: Table, head: dict[int, list[str]], listed: Collection[str]) -> tuple[int, int]:
    """The columns that are named as a link's ends, or else the first two unless the header says otherwise."""
    source, target = table.column(*SOURCE_NAMES), table.column(*TARGET_NAMES)
    if source is not None and target is not None:
        return source, target
    named = [place for place in head if not is_row_number(table.names[place])]
    first, second, *others = named if len(named) > 1 else head
    keys = {name_key(table.names[first]), name_key(table.names[second])}
    if others and (source in others or target in others or keys.intersection(NOT_END_NAMES)):
        raise InvalidInput(f"{table.source} does not show which columns hold the links: {NAME_THE_ENDS}")
    if table.header and all(cell in listed for cell in table.header):  # "open source"
        raise InvalidInput(f"{table.source}: {table.header} may be a header or a link: {NAME_THE_ENDS}")
    return (second, first) if source == second or target == first else (first, second)


def _hides_header(table: Table, start: int, end: int, listed: Collection[str]) -> bool:
    """Above ids that are words, a header of unknown names shows only by naming no node."""
    rows = iter(table)
    line, first = next(rows)
    words = {first[start], first[end]}
    if any(not word or NUMBER.fullmatch(word) or word in listed for word in words):
        return False
    if any(cells[start] in words or cells[end] in words for _, cells in rows):
        return False
    if not listed:
        raise table.error(line, f"this may be a header or a link: {NAME_THE_ENDS} (1 2 if it is a link)")
    table.skipped[line] = "a header, since it names no node"
    return True
