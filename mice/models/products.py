"""Weighted cross-products of a design."""

import numpy as np

from mice.arrays import Floats, Reals
from mice.stacks import diagonal, gram

_CACHED_ROWS = 4096
# More than the relative rounding error of a sum over so many rows in single precision.
_SINGLE_ROUNDING = 3e-5


def weighted_products(columns: Reals, weights: Reals) -> Floats:
    """X' diag(weights) X, where `columns` is X'. One operand lets BLAS use the symmetry."""
    roots = np.sqrt(weights, dtype=columns.dtype)[..., None, :]
    products: Floats = gram(columns[..., :_CACHED_ROWS] * roots[..., :_CACHED_ROWS]).astype(
        np.float64, copy=False
    )
    for start in range(_CACHED_ROWS, roots.shape[-1], _CACHED_ROWS):
        part = slice(start, start + _CACHED_ROWS)
        products += gram(columns[..., part] * roots[..., part])
    if columns.itemsize < 8:  # collinear columns must not round to a negative eigenvalue
        diagonal(products)[...] *= 1 + _SINGLE_ROUNDING
    return products
