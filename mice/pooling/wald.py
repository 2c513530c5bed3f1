"""The columns that every table of estimates shares, and the result of a test."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from mice.arrays import Floats
from mice.display import Printable, Summary, format_number
from mice.errors import require_share


def wald_table(
    terms: Sequence[str],
    estimate: Floats,
    std_error: Floats,
    df: Floats,
    alpha: float,
    more: dict[str, Floats] | None = None,
) -> pd.DataFrame:
    """Estimates with their t tests and intervals. Infinite `df` gives the normal ones."""
    require_share("alpha", alpha)
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = estimate / std_error
    finite_df = np.minimum(df, 1e15)
    half_width = special.stdtrit(finite_df, 1 - alpha / 2) * std_error
    columns = {
        "estimate": estimate,
        "std_error": std_error,
        "statistic": statistic,
        "df": df,
        "p_value": 2 * special.stdtr(finite_df, -np.abs(statistic)),
        "conf_low": estimate - half_width,
        "conf_high": estimate + half_width,
    }
    columns |= more or {}
    values = np.array(np.broadcast_arrays(*columns.values()), dtype=np.float64)
    return pd.DataFrame(values.T, pd.Index(terms, name="term"), list(columns), copy=False)


@dataclass(frozen=True, repr=False)
class HypothesisTest(Printable):
    """An F test or, where `df2` is infinite, a chi-square test not divided by `df1`."""

    title: str
    statistic: float
    df1: float
    df2: float = np.inf

    @property
    def p_value(self) -> float:
        statistic = max(self.statistic, 0.0)
        if np.isinf(self.df2):
            return float(special.chdtrc(self.df1, statistic))
        return float(special.fdtrc(self.df1, self.df2, statistic))

    def summary(self) -> Summary:
        df1, df2 = format_number(self.df1), format_number(self.df2)
        name = f"chi-square({df1})" if np.isinf(self.df2) else f"F({df1}, {df2})"
        value, p_value = format_number(self.statistic), format_number(self.p_value)
        return Summary((f"{self.title}: {name} = {value}, p = {p_value}",))
