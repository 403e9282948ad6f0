"""Numbers as spreadsheets and programs write them in a table."""

import re
from collections.abc import Iterable

NUMBER = re.compile(r"[-+]?[\d.,]*\d\.?([eE][-+]?\d+)?")
MISSING = re.compile(r"#(N/?[ADV]|[¡¿]?[A-Z][A-Z/0]+[!?])|N/?A|n/a|NaN|nan|NULL")
"""What a spreadsheet leaves of a failed formula (#N/A, #DIV/0!), and other tools of a missing number."""
PLAIN = str.maketrans("\uff0b\uff0c\uff0d\uff0e", "+,-.", "\xa0\u202f")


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


def parse_number(cell: str) -> float | None:
    """The last of a number's commas and points marks its decimals; the other kind groups its digits."""
    digits = plain_digits(cell)
    grouping = "." if digits.rfind(",") > digits.rfind(".") and digits.count(",") == 1 else ","
    try:
        number = float(digits.replace(grouping, "").replace(",", "."))
    except ValueError:
        return None
    return number if abs(number) < 1e100 else None
