"""Find a column that is the label under another name."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harvest.wire import Attributes

AGREEMENT = 0.99
# A value that few nodes hold, such as a name, agrees with the label by chance.
FEWEST_HOLDERS = 5


def restated_label(
    targets: NDArray[np.bool_], attributes: Sequence[Attributes | None], texts: Sequence[str | None]
) -> str | None:
    """The description of a column from which the label can simply be read, if there is one."""
    columns: dict[str, list[Any]] = defaultdict(lambda: [None] * len(targets))
    for place, (values, text) in enumerate(zip(attributes, texts, strict=True)):
        for name, value in (values or {}).items():
            columns[f"the column {name!r}"][place] = value
        if text:
            columns["the text"][place] = text.casefold().split()
    labels = targets.tolist()
    for name, column in columns.items():
        whole = [tuple(value) if isinstance(value, list) else value for value in column]
        if _by_value(labels, whole) or _by_one_tag(labels, column) or _by_threshold(targets, column):
            return name
    return None


def _by_value(labels: list[bool], column: Sequence[Hashable]) -> bool:
    holders = Counter(column)
    hits = Counter(value for value, target in zip(column, labels, strict=True) if target)
    revealed = sum(n for value, n in hits.items() if n >= max(FEWEST_HOLDERS, AGREEMENT * holders[value]))
    return revealed >= AGREEMENT * sum(labels) > 0


def _by_one_tag(labels: list[bool], column: list[Any]) -> bool:
    holders: Counter[str] = Counter()
    hits: Counter[str] = Counter()
    for tags, target in zip(column, labels, strict=True):
        if isinstance(tags, list):
            holders.update(set(tags))
            hits.update(set(tags) if target else ())
    enough = max(FEWEST_HOLDERS, AGREEMENT * sum(labels))
    return any(n >= max(enough, AGREEMENT * holders[tag]) for tag, n in hits.items())


def _by_threshold(targets: NDArray[np.bool_], column: list[Any]) -> bool:
    if not all(isinstance(value, int | float) for value in column):
        return False
    hits, others = np.array(column, float)[targets], np.array(column, float)[~targets]
    if min(len(hits), len(others)) < FEWEST_HOLDERS:
        return False
    return bool(hits.min() > others.max() or hits.max() < others.min())
