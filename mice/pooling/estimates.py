"""What pooling needs to know about one fit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mice.arrays import Floats
from mice.errors import MiceError, listing


@dataclass(frozen=True, init=False, eq=False)
class Estimates:
    """The estimates from one completed table.

    Parameters
    ----------
    names
        One name per term.
    values
        The estimates, shape (k,).
    cov
        Their covariance matrix, shape (k, k), or only their variances, shape (k,).
    df_complete
        The degrees of freedom that the analysis has on complete data.
    """

    names: tuple[str, ...]
    values: Floats
    cov: Floats
    df_complete: float

    def __init__(
        self, names: Sequence[str], values: ArrayLike, cov: ArrayLike, df_complete: float = math.inf
    ) -> None:
        terms = (names,) if isinstance(names, str) else tuple(map(str, names))
        point = np.array(values, dtype=np.float64, ndmin=1)
        spread = np.array(cov, dtype=np.float64, ndmin=1)
        k = len(terms)
        if point.shape != (k,) or spread.shape not in ((k,), (k, k)):
            raise MiceError(
                f"{k} term(s) need estimates of shape ({k},) and variances of shape ({k},) or "
                f"({k}, {k}); got {point.shape} and {spread.shape}."
            )
        if len(set(terms)) < k:
            raise MiceError(f"Every term needs a name of its own; got {listing(terms)}.")
        if not df_complete > 0:
            raise MiceError(f"df_complete must be positive; got {df_complete!r}.")
        if spread.ndim == 1:
            # Covariances that were not given are unknown, not zero.
            spread = np.where(np.eye(k, dtype=bool), spread, np.nan)
        object.__setattr__(self, "names", terms)
        object.__setattr__(self, "values", point)
        object.__setattr__(self, "cov", spread)
        object.__setattr__(self, "df_complete", float(df_complete))
