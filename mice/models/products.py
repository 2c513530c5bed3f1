"""Weighted cross-products of a design."""

import math

import numpy as np

from mice.arrays import Floats, Reals
from mice.stacks import diagonal, gram, matvec

_CACHED_ROWS = 4096
_BLOCK, _PIECES = 16_384, 32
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


def weighted_contrast(columns: Floats, weights: Floats, contrast: Floats) -> Floats:
    """X' diag(weights) X contrast, where `columns` is X'. A long X leaves memory only once."""
    if columns.shape[-1] <= _BLOCK:
        values = matvec(columns.mT, contrast)
        values *= weights
        return matvec(columns, values)
    sums = np.zeros_like(contrast)
    # Backwards, so that the next pass finds the first rows still in the cache.
    for start in reversed(range(0, columns.shape[-1], _BLOCK)):
        block = columns[..., start : start + _BLOCK]
        values = contrast[..., None, :] @ block
        values *= weights[..., None, start : start + _BLOCK]
        sums += np.vecdot(_in_pieces(block), _in_pieces(values)).sum(-1)
    return sums


def _in_pieces(values: Floats) -> Floats:
    """NumPy lets other threads run during a product only if it has many results."""
    return values.reshape(*values.shape[:-1], math.gcd(values.shape[-1], _PIECES), -1)
