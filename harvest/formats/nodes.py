"""A table of nodes: each one's id, classes, text and attributes."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from harvest.errors import InvalidInput
from harvest.formats.links import ID_NAMES, is_row_number, plain_id
from harvest.formats.numbers import MISSING, holds_numbers, parse_number
from harvest.formats.tables import Table, listing
from harvest.wire import Attributes

CLASS_NAMES = ("class", "label", "category", "target")
TEXT_NAMES = ("text", "title", "abstract", "description", "name")
TAG_NAMES = ("attributes", "tags", "keywords", "features")
NODE_NAMES = ID_NAMES + CLASS_NAMES + TEXT_NAMES + TAG_NAMES
BLANKS = {"", "na", "n/a", "nan", "null", "none", "-", "inf", "-inf"}
LIST_MARK = re.compile(r"\s*[|;]\s*")
GROUPED_DIGITS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")


@dataclass(frozen=True)
class NodeTable:
    """Each list has an entry for each node."""

    ids: list[str]
    classes: list[list[str]]
    """The cells of the class column, one for each of the node's rows."""
    attributes: list[Attributes | None]
    texts: list[str | None]
    class_column: str
    reading: str
    """How each column was read."""


def read_nodes(
    table: Table,
    label: str | None = None,
    id: str | None = None,
    text: Collection[str] = (),
    tags: Collection[str] = (),
    ignore: Collection[str] = (),
) -> NodeTable:
    """The nodes of a table. The other arguments name columns; `label` is the one that has the classes."""
    classes = table.find(label) if label else table.column(*CLASS_NAMES)
    key = table.find(id) if id else _id_column(table, classes)
    # A column with no name in a header is a data frame's row number, or a spreadsheet's padding.
    places = [place for place, name in enumerate(table.names) if name and place != key]
    names = [table.names[place] for place in places]
    if len(set(names)) < len(names):
        raise InvalidInput(f"{table.source} has two columns of the same name")
    if classes is None:
        if not places or (table.header and len(places) > 1):
            raise InvalidInput(f"give --target as COLUMN=VALUE; besides the id there are {listing(names)}")
        classes = places[0]
    roles = {table.find(name): role for role, named in (("text", text), ("tags", tags)) for name in named}
    hidden = dict.fromkeys(map(table.find, ignore), "ignored") | {key: "the id", classes: "the class"}
    shown = [place for place in places if place not in hidden]

    rows: dict[str, list[str]] = {}
    labels: dict[str, list[str]] = {}
    for line, cells in table:
        if not (node := plain_id(cells[key])):
            raise table.error(line, "the id is empty")
        labels.setdefault(node, []).append(cells[classes])
        if (first := rows.setdefault(node, cells)) is not cells:
            for place in shown:
                if cells[place] and first[place] not in ("", cells[place]):
                    cause = f"the node {node!r} has another {table.names[place]!r} in an earlier row"
                    raise table.error(
                        line, f"{cause}: only its class may differ, or a column that you --ignore"
                    )
                first[place] = first[place] or cells[place]
    if not rows:
        raise InvalidInput(f"{table.source} has no nodes")

    attributes: list[Attributes] = [{} for _ in rows]
    prose = []
    for place in shown:
        name, cells = table.names[place], [cells[place] for cells in rows.values()]
        roles[place] = roles.get(place) or _role(name, cells)
        if roles[place] == "text":
            prose.append(cells)
            continue
        for values, value in zip(attributes, _values(name, roles[place], cells), strict=True):
            if value not in (None, "", []):
                values[name] = value
    return NodeTable(
        list(rows),
        list(labels.values()),
        [values or None for values in attributes],
        ["\n".join(filter(None, parts)) or None for parts in zip(*prose, strict=True)] or [None] * len(rows),
        table.names[classes],
        table.describe(roles | hidden),
    )


def _id_column(table: Table, classes: int | None) -> int:
    """The column that is named as the id, or else the first."""
    if (named := table.column(*ID_NAMES)) is not None:
        return named
    second = table.head().get(1, [])
    numbered = is_row_number(table.names[0]) and table.width > 2 and classes != 1
    if classes == 0 or (numbered and len(set(second)) == len(second)):
        raise InvalidInput(f"{table.source} does not show which column has the ids: name it with --id")
    return 0


def _role(name: str, cells: list[str]) -> str:
    """What a column's name says (`page_name` is a name) or, failing that, what its cells allow."""
    *others, last_word = map(str.casefold, re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name))
    if last_word in TEXT_NAMES + TAG_NAMES and not (others and holds_numbers(cells)):  # not `num_tags`
        return "text" if last_word in TEXT_NAMES else "tags"
    filled = [cell for cell in cells if not _is_blank(cell)]
    phrases = {cell for cell in filled if " " in cell}
    if listed := next(filter(LIST_MARK.search, filled), None):
        if phrases and sum("|" in cell for cell in filled) <= len(filled) / 2:
            raise InvalidInput(
                f"the column {name!r} may hold text or lists, as in {listed[:40]!r}: "
                "name it with --text, --tags or --ignore"
            )
        return "tags"
    if holds_numbers(filled):
        return "a number"
    if len(phrases) > len(filled) / 2:
        return "tags" if holds_numbers(" ".join(filled[:100]).split()) else "text"
    return "a category"


def _values(name: str, role: str, cells: list[str]) -> Sequence[Any]:
    if role == "tags":
        if any(map(LIST_MARK.search, cells)):
            return [list(filter(None, LIST_MARK.split(cell))) for cell in cells]
        return [cell.replace(",", " ").split() for cell in cells]
    if role == "a category":
        return cells
    numbers = {cell: parse_number(cell) for cell in dict.fromkeys(cells) if not _is_blank(cell)}
    faults = [f"{cell[:40]!r} is not one" for cell, number in numbers.items() if number is None]
    if (with_comma := [cell for cell in numbers if "," in cell]) and all(
        map(GROUPED_DIGITS.fullmatch, with_comma)
    ):
        faults.append(f"{with_comma[0]} may mark decimals or thousands")
    if faults:
        raise InvalidInput(f"the column {name!r} holds numbers, but {faults[0]}: correct it, or --ignore it")
    return [numbers.get(cell) for cell in cells]


def _is_blank(cell: str) -> bool:
    return cell.casefold() in BLANKS or bool(MISSING.fullmatch(cell))
