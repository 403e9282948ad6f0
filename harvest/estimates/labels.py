"""Labels of any type as arrays, and their distribution under a sampling design."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from estimation.arrays import Floats, Ints
from estimation.designs import Design
from harvest.estimates import wire

Value = bool | int | float | str | None


@dataclass(frozen=True)
class CodedLabels:
    """Node `owners[j]` has the value `values[codes[j]]`. One with a list of tags has several."""

    values: list[Value]
    codes: Ints
    owners: Ints
    classes: Ints
    """For each node, a number that it shares with those whose values are all the same."""

    @classmethod
    def of(cls, labels: Sequence[Value | list[str]]) -> Self:
        # Python takes True for 1, so a value's key says whether it is a boolean.
        known: dict[tuple[bool, Value], int] = {}
        combinations: dict[frozenset[int], int] = {}
        codes: list[int] = []
        owners, classes = [], []
        for owner, label in enumerate(labels):
            values: Sequence[Value] = (label or [None]) if isinstance(label, list) else [label]
            own = frozenset(
                known.setdefault((isinstance(value, bool), value), len(known)) for value in values
            )
            codes += own
            owners += [owner] * len(own)
            classes.append(combinations.setdefault(own, len(combinations)))
        return cls([value for _, value in known], *(np.array(each, int) for each in (codes, owners, classes)))

    def shares(self, design: Design, most: int | None = None) -> list[wire.Share]:
        """The `most` common values, by falling share; or in their own order if they are numbers."""
        shares, numbers = design.shares(self.codes, len(self.values), self.owners), self._numbers()

        def rank(code: int) -> tuple[float, str, str]:
            return -shares[code].estimate, type(self.values[code]).__name__, str(self.values[code])

        order = sorted((code for code, share in enumerate(shares) if share.estimate), key=rank)[:most]
        if numbers is not None:
            order.sort(key=np.nan_to_num(numbers, nan=np.inf).__getitem__)
        return [
            wire.Share(label=self.values[code], probability=share.estimate, low=share.low, high=share.high)
            for code, share in zip(order, map(shares.__getitem__, order), strict=True)
        ]

    def mean(self, design: Design) -> wire.Estimate | None:
        """Over the nodes that have a value, if every value is a number."""
        if (numbers := self._numbers()) is None:
            return None
        given = ~np.isnan(values := numbers[self.codes])
        mean = design.mean(values[given], self.owners[given])
        return wire.Estimate(**vars(mean)) if mean else None

    @property
    def is_partly_numeric(self) -> bool:
        """Whether numbers are mixed with values that rule out a mean, such as "n/a"."""
        return self._numbers() is None and any(type(value) in (int, float) for value in self.values)

    def _numbers(self) -> Floats | None:
        """The values, with NaN for none, unless some value is no number."""
        for value in self.values:
            if isinstance(value, bool | str) or abs(value or 0) >= wire.MAX_NUMBER:
                return None
        return np.array(self.values, dtype=float)
