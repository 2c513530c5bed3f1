"""Rubin's rules for single numbers, with Barnard and Rubin's (1999) degrees of freedom."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mice.arrays import Floats
from mice.pooling.wald import wald_table

_TRANSFORMED, _KEPT = ("estimate", "conf_low", "conf_high"), ("df", "p_value", "fmi")


def average(estimates: Floats) -> Floats:
    # Measured from the first fit, identical fits give exactly their estimate and no spread.
    mean: Floats = estimates[0] + (estimates - estimates[0]).mean(axis=0)
    return mean


def rubin_table(
    terms: Sequence[Any], estimates: Floats, variances: Floats, df_complete: float, alpha: float
) -> pd.DataFrame:
    """Pool each column of `estimates` and `variances`, both of shape (m, k)."""
    m, mean = len(estimates), average(estimates)
    within, between = variances.mean(axis=0), ((estimates - mean) ** 2).sum(axis=0) / (m - 1)
    added = (1 + 1 / m) * between
    with np.errstate(divide="ignore", invalid="ignore"):
        riv = np.where(added > 0, added / within, 0.0)
        share = np.where(added > 0, added / (within + added), 0.0)
    df = barnard_rubin(share, m, df_complete)
    more = {
        "riv": riv,
        "lambda": share,
        "fmi": share + (1 - share) * 2 / (df + 3),
        "mc_error": np.sqrt(between / m),
    }
    return wald_table(terms, mean, np.sqrt(within + added), df, alpha, more)


def barnard_rubin(share: Floats, m: int, df_complete: float) -> Floats:
    """Degrees of freedom, given the share of variance that is due to the gaps."""
    with np.errstate(divide="ignore"):
        inverse = share**2 / (m - 1)
        if np.isfinite(df_complete):
            inverse += (df_complete + 3) / ((df_complete + 1) * df_complete * (1 - share))
        return 1 / inverse


def transform_back(table: pd.DataFrame, inverse: Any) -> pd.DataFrame:
    """Estimates and intervals, taken from the pooling scale by a monotone function."""
    estimate, low, high = (inverse(table[name].to_numpy()) for name in _TRANSFORMED)
    kept = [table[name].to_numpy() for name in _KEPT]
    values = np.array([estimate, np.minimum(low, high), np.maximum(low, high), *kept])
    return pd.DataFrame(values.T, table.index, [*_TRANSFORMED, *_KEPT], copy=False)
