"""Cholesky factors and solves, straight from LAPACK: checked wrappers cost more than a sweep."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtrs

from mice.arrays import Floats


def factorise(matrix: Floats, *, overwrite: bool = False) -> Floats:
    """The lower triangle L with L L' = matrix."""
    factor: Floats
    factor, failed = dpotrf(matrix.T, 1, 1, overwrite)
    if failed:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return factor


def solve(factor: Floats, vector: Floats) -> Floats:
    """(L L')^-1 vector."""
    solution: Floats = dpotrs(factor, vector, 1)[0]
    return solution


def whiten(factor: Floats, vector: Floats) -> Floats:
    """L^-1 vector."""
    solution: Floats = dtrtrs(factor, vector, 1)[0]
    return solution


def colour(factor: Floats, vector: Floats) -> Floats:
    """L'^-1 vector, which gives standard normal noise the covariance (L L')^-1."""
    solution: Floats = dtrtrs(factor, vector, 1, 1)[0]
    return solution
