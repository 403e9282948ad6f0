"""What the columns of a node table mean: the label, text, tags, numbers or categories."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

from harvest.errors import InvalidInput
from harvest.formats.tables import MISSING, NUMBER, name_key
from harvest.wire import Attributes

Columns = dict[str, list[str]]
"""Each column's cells, one for each node."""

LABEL_NAMES = ("class", "label", "category", "target")
TEXT_NAMES = ("text", "title", "abstract", "description", "name")
TAG_NAMES = ("attributes", "tags", "keywords", "features")
BLANKS = {"", "na", "n/a", "nan", "null", "none", "-"}
LIST_MARK = re.compile(r"\s*[|;]\s*")
CLASS_MARK = re.compile(r"\s*[|;,]\s*")
# A column with fewer words than this among its distinct values is one of numbers with a slip in it.
ONE_STRAY_IN = 25
GROUPED_DIGITS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")


def find(columns: Columns, name: str) -> str:
    """The column that a user means by this name."""
    matches = [column for column in columns if name_key(column) == name_key(name)]
    if not matches:
        raise InvalidInput(
            f"the nodes have no column {name!r}; besides the id they have {_list(list(columns))}"
        )
    return name if name in matches else matches[0]


def label_column(columns: Columns) -> str:
    """The column that holds the classes, where the user names none."""
    keys = {name_key(column): column for column in columns}
    # A table without a header has its columns numbered, and the class follows the id.
    column = next((keys[name] for name in (*LABEL_NAMES, "2") if name in keys), None)
    if column is None and len(columns) != 1:
        raise InvalidInput(
            f"give the target as COLUMN=VALUE; besides the id there are {_list(list(columns))}"
        )
    return column or next(iter(columns))


def targets(name: str, cells: list[str], value: str) -> list[bool]:
    """Which cells hold the value, alone or as one of several classes."""
    classes = {cell: {_class_key(part) for part in (cell, *CLASS_MARK.split(cell))} for cell in set(cells)}
    wanted = _class_key(value)
    found = [wanted in classes[cell] for cell in cells]
    if not any(found):
        common = Counter(part for cell in cells for part in CLASS_MARK.split(cell) if part).most_common()
        raise InvalidInput(
            f"no node has {name}={value}; the column holds {_list([part for part, _ in common])}"
        )
    return found


def descriptions(columns: Columns, count: int) -> tuple[list[Attributes | None], list[str | None]]:
    """Each node's attributes and text."""
    attributes: list[Attributes] = [{} for _ in range(count)]
    prose = [cells for name, cells in columns.items() if name_key(name) in TEXT_NAMES]
    for name, cells in columns.items():
        if name_key(name) not in TEXT_NAMES:
            for values, value in zip(attributes, _typed(name, cells), strict=True):
                if value not in (None, "", []):
                    values[name] = value
    texts = ["\n".join(filter(None, parts)) or None for parts in zip(*prose, strict=True)]
    return [values or None for values in attributes], texts or [None] * count


def _typed(name: str, cells: list[str]) -> Sequence[Any]:
    filled = [cell for cell in cells if cell.casefold() not in BLANKS and not MISSING.fullmatch(cell)]
    if any(map(LIST_MARK.search, filled)):
        return [list(filter(None, LIST_MARK.split(cell))) for cell in cells]
    phrases = {cell for cell in filled if " " in cell}
    if name_key(name) in TAG_NAMES or len(phrases) > len(filled) / 2:
        return [cell.replace(",", " ").split() for cell in cells]
    numbers = {cell: _number(cell) for cell in filled}
    words = [cell for cell, number in numbers.items() if number is None]
    if len(words) > len(numbers) // ONE_STRAY_IN:
        return cells
    with_comma = [cell for cell in numbers if "," in cell]
    if words or (with_comma and all(map(GROUPED_DIGITS.fullmatch, with_comma))):
        fault = (
            f"{words[0][:40]!r} is not one" if words else f"{with_comma[0]} may mark decimals or thousands"
        )
        raise InvalidInput(
            f"the column {name!r} holds numbers, but {fault}: correct it, or ignore the column"
        )
    return [numbers.get(cell) for cell in cells]


def _number(cell: str) -> float | None:
    """The last of a number's commas and points marks its decimals; the other kind groups its digits."""
    digits = re.sub("[\xa0\u202f]", "", cell)
    if not NUMBER.fullmatch(digits):
        return None
    grouping = "." if digits.rfind(",") > digits.rfind(".") and digits.count(",") == 1 else ","
    try:
        number = float(digits.replace(grouping, "").replace(",", "."))
    except ValueError:  # such as a version number
        return None
    return number if abs(number) < 1e100 else None


def _class_key(value: str) -> str:
    """Spreadsheets write True as TRUE, and data frames write 34 as 34.0."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", normalize("NFKC", value).strip().casefold())


def _list(names: list[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:12]) + (", ..." if len(names) > 12 else "") or "none"
