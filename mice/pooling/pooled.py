"""Pooled estimates, and what follows from them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd
from scipy import special

from mice.arrays import Floats
from mice.display import Printable, Summary
from mice.errors import MiceError, listing, require_choice
from mice.pooling.contrasts import evaluate_contrasts
from mice.pooling.explained import Explained, RSquared, pool_r_squared
from mice.pooling.joint import d1, d2
from mice.pooling.rules import average, rubin_table, transform_back
from mice.pooling.terms import Groups, find_coefficients, group_by_name
from mice.pooling.wald import HypothesisTest

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Von Hippel's target: standard errors that vary by 5% from one seed to the next.
_SE_VARIATION = 0.05


class Model(Protocol):
    """What a formula analysis knows beyond its estimates."""

    @property
    def groups(self) -> Groups: ...

    @property
    def ratio_name(self) -> str | None: ...

    def predict(self, pooled: Pooled, new: Any, scale: str, interval: str) -> pd.DataFrame: ...

    def marginal_effects(self, pooled: Pooled, columns: Any) -> Pooled: ...


@dataclass(frozen=True, eq=False, repr=False)
class Pooled(Printable):
    """The result of pooling m fits.

    Attributes
    ----------
    estimates
        Each table's estimates, shape (m, k).
    covariances
        Each table's covariance matrix, shape (m, k, k).
    heading
        Lines that say what was fitted.
    """

    terms: tuple[str, ...]
    estimates: Floats
    covariances: Floats
    df_complete: float
    alpha: float = 0.05
    heading: tuple[str, ...] = ()
    model: Model | None = None
    explained: Explained | None = None

    @property
    def m(self) -> int:
        return len(self.estimates)

    @cached_property
    def mean(self) -> Floats:
        return average(self.estimates)

    @cached_property
    def within(self) -> Floats:
        within: Floats = self.covariances.mean(axis=0)
        return within

    @cached_property
    def between(self) -> Floats:
        deviations = self.estimates - self.mean
        return np.asarray(deviations.T @ deviations / (self.m - 1))

    @property
    def groups(self) -> Groups:
        """Each term's coefficients."""
        return self.model.groups if self.model else group_by_name(self.terms)

    @property
    def cov(self) -> pd.DataFrame:
        """The total covariance of the pooled estimates."""
        total = self.within + (1 + 1 / self.m) * self.between
        return pd.DataFrame(total, index=list(self.terms), columns=list(self.terms))

    @property
    def table(self) -> pd.DataFrame:
        """One row per coefficient.

        `riv` is the relative increase in variance due to the gaps, `lambda` the share of variance
        due to them, `fmi` the fraction of missing information, and `mc_error` the standard error
        of the estimate over reruns with other seeds.
        """
        variances = self.covariances.diagonal(axis1=1, axis2=2)
        return rubin_table(self.terms, self.estimates, variances, self.df_complete, self.alpha)

    @property
    def ratios(self) -> pd.DataFrame:
        """Odds, rate or hazard ratios: exp() of the pooled estimates and of their intervals."""
        with np.errstate(over="ignore"):
            return transform_back(self.table, np.exp)

    @property
    def r_squared(self) -> RSquared:
        """A linear model's R squared: a number that also has `.conf_low` and `.conf_high`."""
        return pool_r_squared(self._explained.plain, self._explained.rows, self.alpha)

    @property
    def adjusted_r_squared(self) -> RSquared:
        return pool_r_squared(self._explained.adjusted, self._explained.rows, self.alpha)

    @property
    def recommended_m(self) -> int:
        """The m at which every standard error varies by at most 5% between seeds.

        It is von Hippel's (2020) rule, at the upper 95% limit of the largest `fmi`.
        """
        table = self.table
        fmi = np.max(table["fmi"].to_numpy(), where=table["riv"].to_numpy() > 0, initial=0)
        upper = special.expit(special.logit(fmi) + special.ndtri(0.975) * math.sqrt(2 / self.m))
        return max(math.ceil(1 + (upper / _SE_VARIATION) ** 2 / 2), 2)

    def test(self, terms: Any = None, *, method: str = "D1") -> HypothesisTest:
        """Test that all the coefficients of some terms are zero.

        Parameters
        ----------
        terms
            A term such as "region" or "x:z", a coefficient, or a list of them. Default: all but
            the intercept.
        method
            "D1", the pooled Wald test with Reiter's small-sample df, or "D2".
        """
        require_choice("method", method, ("D1", "D2"))
        terms = self._main_terms() if terms is None else terms
        at = find_coefficients(terms, self.terms, self.groups)
        title = f"{method} test of {listing(self.terms[position] for position in at)}"
        estimates, covariances = self.estimates[:, at], self.covariances[:, at][:, :, at]
        if method == "D2":
            return d2(title, estimates, covariances)
        return d1(title, estimates, covariances, self.df_complete)

    def tests(self, *, method: str = "D1") -> pd.DataFrame:
        """Each term's test, given all the other terms: statistic, df1, df2 and p_value."""
        terms = self._main_terms()
        tests = (self.test(term, method=method) for term in terms)
        rows = [(test.statistic, test.df1, test.df2, test.p_value) for test in tests]
        columns = ["statistic", "df1", "df2", "p_value"]
        return pd.DataFrame(rows, pd.Index(terms, name="term"), columns)

    def contrast(self, contrasts: Any) -> Pooled:
        """Pool functions of the coefficients, each evaluated in every table.

        Parameters
        ----------
        contrasts
            Text such as ``"g[T.b] - g[T.c]"``; weights, as ``{"a": 1, "b": -1}`` or a row of
            numbers; or a function of the coefficients, as ``lambda b: b["a"] / b["b"]``, which
            gets the delta method. For several, pass a list, or a dictionary of named ones.
        """
        from mice.pooling.rubin import pool_arrays

        parts = evaluate_contrasts(contrasts, self.terms, self.estimates, self.covariances)
        return pool_arrays(*parts, self.df_complete, self.alpha, self.heading)

    def predict(
        self, new: Any, *, scale: str = "response", interval: str = "confidence"
    ) -> pd.DataFrame:
        """Predictions with intervals, pooled on the scale of the linear predictor.

        Parameters
        ----------
        new
            A table, or a dictionary of columns, with the model's predictors.
        scale
            "response" gives means, probabilities, counts or, for Cox, hazard ratios against the
            average row. "link" gives the linear predictor.
        interval
            "confidence" for the mean or, in a linear model, "prediction" for one new outcome.
        """
        return self._formula_model("predict").predict(self, new, scale, interval)

    def marginal_effects(self, columns: Any = None) -> Pooled:
        """Average marginal effects on the outcome's mean, for some or all predictor columns.

        A number's effect is its average slope. Labels, C() terms and numbers with two values are
        compared with their first level.
        """
        return self._formula_model("marginal_effects").marginal_effects(self, columns)

    def plot(
        self, terms: Any = None, *, exp: bool | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """A forest plot of some terms or, by default, of all but the intercept.

        `exp` shows ratios on a log axis; it is the default for logistic, Poisson and Cox formulas.
        """
        from mice.plots.forest import forest

        at = find_coefficients(
            self._main_terms() if terms is None else terms, self.terms, self.groups
        )
        ratio_name = self.model.ratio_name if self.model else None
        exp = ratio_name is not None if exp is None else exp
        name = (ratio_name or "exp(estimate)") if exp else "estimate"
        return forest((self.ratios if exp else self.table).iloc[at], name, self.alpha, exp, ax)

    def summary(self, exp: bool = False) -> Summary:
        """The main columns. `exp` turns log-odds, log-rates and log-hazards into ratios."""
        columns = ["estimate", "std_error", "df", "p_value", "conf_low", "conf_high", "fmi"]
        if exp:
            name = (self.model and self.model.ratio_name) or "exp(estimate)"
            table = self.ratios[["estimate", *columns[2:]]].rename(columns={"estimate": name})
        else:
            table = self.table[columns]
        line = f"Pooled over {self.m} imputations, with {100 * (1 - self.alpha):g}% intervals."
        return Summary((*self.heading, line, table.rename_axis(None)))

    @property
    def _explained(self) -> Explained:
        if self.explained is None:
            raise MiceError(
                "R squared needs a linear model: a formula of the gaussian family, or statsmodels' "
                "OLS or WLS."
            )
        return self.explained

    def _main_terms(self) -> list[str]:
        return [term for term in self.groups if term not in ("Intercept", "const")] or [
            *self.groups
        ]

    def _formula_model(self, call: str) -> Model:
        if self.model is None:
            raise MiceError(
                f".{call}() needs a formula analysis, such as imp.analyze('y ~ x'). For another "
                "model, have your function return the quantities as a mice.Estimates."
            )
        return self.model
