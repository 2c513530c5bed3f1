"""Weighted cross-products of a design."""

import numpy as np

from mice.arrays import Floats, Reals

_CACHED_ROWS = 4096
# More than the relative rounding error of a sum over so many rows in single precision.
_SINGLE_ROUNDING = 3e-5


def weighted_products(columns: Reals, weights: Reals) -> Floats:
    """X' diag(weights) X, where `columns` is X'. One operand lets BLAS use the symmetry."""
    roots = np.sqrt(weights, dtype=columns.dtype)
    scaled = columns[:, :_CACHED_ROWS] * roots[:_CACHED_ROWS]
    products: Floats = scaled.dot(scaled.T).astype(np.float64, copy=False)
    for start in range(_CACHED_ROWS, len(roots), _CACHED_ROWS):
        part = slice(start, start + _CACHED_ROWS)
        scaled = columns[:, part] * roots[part]
        products += scaled.dot(scaled.T)
    if columns.itemsize < 8:  # collinear columns must not round to a negative eigenvalue
        products.reshape(-1)[:: len(products) + 1] *= 1 + _SINGLE_ROUNDING
    return products
