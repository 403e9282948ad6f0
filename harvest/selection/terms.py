"""Text and schema-free attributes, as terms that models can count."""

import math
from collections import Counter

from harvest.features import TRAITS
from harvest.text.tokens import MAX_WORD_LENGTH
from harvest.wire import Attributes

MAX_TAGS = 256
"""The most that count of any one attribute."""


def attribute_terms(attributes: Attributes | None) -> list[str]:
    """`name=value` for each category and tag, and `name~size` for each number.

    An attribute whose name starts with `_` is the caller's bookkeeping, and has none.
    """
    found: list[str] = []
    for name, value in (attributes or {}).items():
        if name[:1] == "_":
            continue
        if isinstance(value, list):
            found += [f"{name}={tag}"[-MAX_WORD_LENGTH:] for tag in value[:MAX_TAGS]]
        elif isinstance(value, str | bool):
            found.append(f"{name}={value}"[-MAX_WORD_LENGTH:])
        elif value is not None:
            found += [f"{name}~{size}"[-MAX_WORD_LENGTH:] for size in _sizes(value)]
    return found


def readable(term: str) -> str:
    """Without the marks that tell a number's precisions apart."""
    return term.rstrip("+") if "~" in term else term


def _sizes(number: float) -> list[str]:
    """The number at several precisions, so that near numbers share terms whatever their scale."""
    if not number:
        return ["0"]
    sign, octaves = "-" * (number < 0), math.log2(min(abs(number), 1e300))
    return [
        f"{sign}{2 ** (math.floor(octaves * steps) / steps):.4g}" + "+" * rank
        for rank, steps in enumerate((256, 16, 2, 0.5))
    ]


class Traits:
    """Gives a feature column to each of the first attribute values that turn out to be common."""

    def __init__(self) -> None:
        self._columns: dict[str, int] = {}
        self._seen: Counter[str] = Counter()

    def of(self, attributes: Attributes | None) -> list[int]:
        if not attributes:
            return []
        found = attribute_terms(attributes)
        if len(self._columns) < TRAITS:
            if len(self._seen) > 4096:  # Titles and other unique values would pile up without end.
                self._seen.clear()
            for term in dict.fromkeys(found):
                self._seen[term] += 1
                if self._seen[term] >= 3 and len(self._columns) < TRAITS:
                    self._columns.setdefault(term, len(self._columns))
        return [self._columns[term] for term in self._columns.keys() & found]
