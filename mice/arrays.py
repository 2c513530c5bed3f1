"""The array types that the package passes around, and two shortcuts."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Reals = NDArray[np.floating[Any]]  # of single or double precision
type Ints = NDArray[np.intp]
type Mask = NDArray[np.bool_]
# A NumPy or pandas array in the dtype of one of the user's columns.
type Cells = Any

_FEW_TARGETS = 200
# Adding this leaves a number from -8 to 8, in steps of 1/4096, in the lowest 16 bits.
_TO_LOW_BITS = 2.0**40 + 8


def counting(size: int, dtype: type) -> NDArray[Any]:
    """0, 1, ..., size - 1, not to be written to. All callers share the memory."""
    return _counting(size.bit_length(), dtype)[:size]


@cache
def _counting(bits: int, dtype: type) -> NDArray[Any]:
    return np.arange(2**bits, dtype=dtype)


def look_up[Found: (Floats, Ints)](find: Callable[[Floats], Found], targets: Floats) -> Found:
    """`find(targets)`, for a search of standardised values. In rough order it is much faster."""
    if len(targets) < _FEW_TARGETS:
        return find(targets)
    order = (targets + _TO_LOW_BITS).view(np.int64).astype(np.uint16).argsort(kind="stable")
    in_order = find(targets.take(order))
    found = np.empty_like(in_order)
    found[order] = in_order
    return found
