"""Array types, and the checks that turn a caller's numbers into them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from estimation.errors import InvalidData

Flags = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]

MAX_COUNT = 10**12


def non_negative(values: ArrayLike, name: str) -> Floats:
    try:
        numbers = np.asarray(values, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise InvalidData(f"{name} must be a list of numbers") from None
    if numbers.ndim != 1:
        raise InvalidData(f"{name} must be a flat list of numbers")
    if not np.isfinite(numbers).all():
        raise InvalidData(f"{name} must be finite")
    if (numbers < 0).any():
        raise InvalidData(f"{name} cannot be negative, but one is {numbers.min():g}")
    return numbers


def whole(values: ArrayLike, name: str) -> Ints:
    numbers = non_negative(values, name)
    if (fractional := numbers[numbers != np.floor(numbers)]).size:
        raise InvalidData(f"{name} must be whole numbers, but one is {fractional[0]}")
    if (numbers > MAX_COUNT).any():
        raise InvalidData(f"{name} cannot exceed {MAX_COUNT:,}, but one is {numbers.max():g}")
    return numbers.astype(np.int64)
