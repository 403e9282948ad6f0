"""Array types, growth, and the one way in which kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Int = int | np.int64
"""A kernel is compiled anew for each integer type and literal, so its callers cast theirs to `np.int64`."""

Function = TypeVar("Function", bound=Callable[..., Any])
Scalar = TypeVar("Scalar", bound=np.generic)


def kernel(function: Function) -> Function:
    """Compile with numba. Kernels release the GIL, so that one session's work does not hold up another's."""
    compiled = numba.njit(function, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp"})
    with suppress(RuntimeError, AttributeError):  # No folder can be written to, or NUMBA_DISABLE_JIT is set.
        compiled.enable_caching()
    return cast(Function, compiled)


def grown(array: NDArray[Scalar], rows: int) -> NDArray[Scalar]:
    """The array, or a copy padded with zeros, with at least this many rows."""
    if rows <= len(array):
        return array
    larger = np.zeros((max(rows, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
