"""Cholesky factors and solves, straight from LAPACK: checked wrappers cost more than a sweep.

Each takes one matrix or a stack of them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtrs

from mice.arrays import Floats


def factorise(matrix: Floats, *, overwrite: bool = False) -> Floats:
    """The lower triangle L with L L' = matrix."""
    if matrix.ndim > 2:  # on copies, since an item's alignment in the stack can change its rounding
        return np.array([factorise(item).T for item in matrix]).mT
    factor: Floats
    factor, failed = dpotrf(matrix.T, 1, 1, overwrite)
    if failed:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return factor


def solve(factor: Floats, vector: Floats) -> Floats:
    """(L L')^-1 vector."""
    return _solve(dpotrs, factor, vector, 1)


def whiten(factor: Floats, vector: Floats) -> Floats:
    """L^-1 vector."""
    return _solve(dtrtrs, factor, vector, 1)


def colour(factor: Floats, vector: Floats) -> Floats:
    """L'^-1 vector, which gives standard normal noise the covariance (L L')^-1."""
    return _solve(dtrtrs, factor, vector, 1, 1)


def _solve(routine: Callable[..., Any], factor: Floats, vector: Floats, *flags: int) -> Floats:
    if factor.ndim == 2:
        solution: Floats = routine(factor, vector, *flags)[0]
        return solution
    return np.array([routine(*pair, *flags)[0] for pair in zip(factor, vector, strict=True)])
