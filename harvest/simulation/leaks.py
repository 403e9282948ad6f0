"""Find the label under another name. As a hint, it would show the targets before they are fetched."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harvest.wire import Attributes

TargetMask = NDArray[np.bool_]
Columns = dict[str, list[Any]]

AGREEMENT = 0.99
# A value that few nodes hold, such as a name, agrees with the label by chance.
FEWEST_HOLDERS = 5


def as_columns(attributes: Sequence[Attributes | None], texts: Sequence[str | None]) -> Columns:
    """Every node's value in each column, under a phrase that names the column. Tags and words are tuples."""
    columns: Columns = defaultdict(lambda: [None] * len(texts))
    for place, (values, text) in enumerate(zip(attributes, texts, strict=True)):
        for name, value in (values or {}).items():
            columns[f"the column {name!r}"][place] = tuple(value) if isinstance(value, list) else value
        if text:
            columns["the text"][place] = tuple(text.casefold().split())
    return columns


def restating_column(targets: TargetMask, columns: Columns) -> str | None:
    """A column from whose value the label can simply be read."""
    for name, column in columns.items():
        if _by_value(targets, column) or _by_threshold(targets, column):
            return name
    return None


def telling_tag(targets: TargetMask, columns: Columns) -> str | None:
    """One tag or word, among a node's others, that the targets have and no other node does."""
    enough = max(FEWEST_HOLDERS, AGREEMENT * targets.sum())
    for name, column in columns.items():
        tags = [dict.fromkeys(value if isinstance(value, tuple) else ()) for value in column]
        hits = Counter(tag for place in np.flatnonzero(targets) for tag in tags[place])
        for tag, count in hits.items():
            if count >= enough and count >= AGREEMENT * sum(tag in held for held in tags):
                return f"{tag!r} in {name}"
    return None


def _by_value(targets: TargetMask, column: list[Any]) -> bool:
    holders = Counter(column)
    hits = Counter(column[place] for place in np.flatnonzero(targets))
    revealed = sum(n for value, n in hits.items() if n >= max(FEWEST_HOLDERS, AGREEMENT * holders[value]))
    return bool(revealed >= AGREEMENT * targets.sum() > 0)


def _by_threshold(targets: TargetMask, column: list[Any]) -> bool:
    if not all(isinstance(value, int | float) for value in column):
        return False
    hits, others = np.array(column, float)[targets], np.array(column, float)[~targets]
    if min(len(hits), len(others)) < FEWEST_HOLDERS:
        return False
    return bool(hits.min() > others.max() or hits.max() < others.min())
