"""Labels of any type as arrays, and their distribution under a sampling design."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from estimation.arrays import Ints
from estimation.designs import Jackknife, Uniform
from harvest.estimates import wire

Value = bool | int | float | str | None
Design = Jackknife | Uniform


@dataclass(frozen=True)
class Labels:
    """Visit `visits[j]` has the value `values[codes[j]]`. One with a list of tags has several."""

    values: list[Value]
    codes: Ints
    visits: Ints
    classes: Ints
    """For each visit, a number that it shares with those whose values are all the same."""

    @classmethod
    def of(cls, labels: Sequence[Value | list[str]]) -> Self:
        # Python takes True for 1, so a value's key says whether it is a boolean.
        known: dict[tuple[bool, Value], int] = {}
        combinations: dict[frozenset[int], int] = {}
        codes: list[int] = []
        visits, classes = [], []
        for visit, label in enumerate(labels):
            values: Sequence[Value] = (label or [None]) if isinstance(label, list) else [label]
            own = frozenset(
                known.setdefault((isinstance(value, bool), value), len(known)) for value in values
            )
            codes += own
            visits += [visit] * len(own)
            classes.append(combinations.setdefault(own, len(combinations)))
        return cls([value for _, value in known], *(np.array(each, int) for each in (codes, visits, classes)))

    def numbers(self) -> list[float] | None:
        """The values, if every one is a number of at least 0."""
        numbers = [float(v) for v in self.values if isinstance(v, int | float) and not isinstance(v, bool)]
        return numbers if len(numbers) == len(self.values) and min(numbers) >= 0 else None


def label_distribution(
    design: Design, labels: Labels, method: Literal["uniform"] | wire.Estimator, most: int | None = None
) -> wire.LabelDistribution:
    """The `most` common values, by falling share; or in their own order if they are numbers."""
    shares = design.shares(labels.codes, len(labels.values), labels.visits)
    numbers = labels.numbers()
    order = sorted(range(len(shares)), key=lambda code: -shares[code].estimate)[:most]
    if numbers:
        order.sort(key=numbers.__getitem__)
    return wire.LabelDistribution(
        method=method,
        samples=len(labels.classes),
        notes=[],
        distribution=[
            wire.Share(
                label=labels.values[code],
                probability=shares[code].estimate,
                low=shares[code].low,
                high=shares[code].high,
            )
            for code in order
        ],
        mean=wire.Estimate(**vars(design.mean(np.array(numbers)[labels.codes]))) if numbers else None,
    )
