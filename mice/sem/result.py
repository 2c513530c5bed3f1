"""A fitted path model: its tables, tests and summary."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mice.arrays import Floats
from mice.display import Printable, Summary, format_number, plural
from mice.errors import MiceError, listing
from mice.pooling.estimates import Estimates
from mice.pooling.wald import HypothesisTest, wald_table
from mice.sem.indices import TEST_INDICES
from mice.sem.structure import Implied, Structure, complex_step

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Solution:
    """The free vector at the maximum. Response coefficients follow the structure's own."""

    structure: Structure
    theta: Floats
    cov: Floats
    response_names: list[str]
    response_basis: Floats

    def terms(self, *, standardized: bool = False) -> tuple[list[str], Floats, Floats]:
        """The names, estimates and covariance (by the delta method) of all that is reported."""
        s, theta = self.structure, self.theta[: self.structure.k]
        if standardized:
            values = _standardized(s, theta)
            gradients = complex_step(partial(_standardized, s), theta)
            gradients[np.abs(gradients) < 1e-13] = 0.0
        else:
            values, gradients = s.values(theta), s.value_gradients(theta)
        known = s.with_labels(values, gradients)
        rows = {
            parameter.name: (values[at], gradients[at])
            for at, parameter in enumerate(s.spec.parameters)
            if parameter.shown
        } | {name: known[name] for name in s.spec.definitions}
        names, estimates = list(rows), np.array([row[0] for row in rows.values()])
        slopes = np.zeros((len(rows), len(self.theta)))
        slopes[:, : s.k] = [row[1] for row in rows.values()]
        if not standardized:
            names += self.response_names
            estimates = np.append(estimates, self.response_basis @ self.theta)
            slopes = np.vstack([slopes, self.response_basis])
        return names, estimates, slopes @ self.cov @ slopes.T


def _standardized(s: Structure, theta: Floats) -> Floats:
    """The parameters with every variable at unit variance; covariances become correlations."""
    cells = s.cells(theta)
    implied = Implied(s, cells)
    residual = implied.covs.diagonal()
    with np.errstate(all="ignore"):
        variances = implied.all_covs.diagonal()
        sd = np.sqrt(np.where(variances.real > 0, variances, np.nan))
        residual_sd = np.sqrt(residual * np.sign(residual.real))
        result = cells / sd[s.heads]
        result[s.paths] *= sd[s.tails[s.paths]]
        one, other = s.heads[s.covs], s.tails[s.covs]
        spread = np.where(one == other, variances[one], residual_sd[one] * residual_sd[other])
        result[s.covs] = cells[s.covs] / spread
        result[s.intercepts] = (s.values(theta) / s.units / sd[s.heads])[s.intercepts]
    return np.asarray(result)


class FIMLResult(Printable):
    """What `mice.fiml` returns.

    Attributes
    ----------
    table
        The estimates, indexed as ``"y ~ x"``, ``"f =~ x"``, ``"y ~~ y"``, ``"y ~ 1"``, or by a
        defined effect's name. A fixed parameter has a standard error of zero.
    loglik
        The observed-data log-likelihood.
    fit_indices
        A Series: ``chisq, df, p_value, cfi, tli, rmsea, srmr, aic, bic`` and more.
    n, n_patterns, n_parameters
        The numbers of rows used, of their missingness patterns, and of free parameters.
    notes
        What the reader of the table should know.
    """

    def __init__(
        self,
        solution: Solution,
        *,
        loglik: float,
        n: int,
        n_patterns: int,
        tests: dict[str, float],
        effective: float | None,
        fingerprint: dict[str, bytes],
        alpha: float,
        notes: list[str],
    ) -> None:
        self._solution, self._effective, self._fingerprint = solution, effective, fingerprint
        self._terms = solution.terms()
        self.loglik, self.n, self.n_patterns = loglik, n, n_patterns
        self.n_parameters = k = len(solution.theta)
        self.robust, self.alpha, self.notes = effective is not None, alpha, tuple(notes)
        self.table = self._table(*self._terms)
        names, values, _ = self._terms
        if undefined := [names[at] for at in np.flatnonzero(~np.isfinite(values))]:
            self.notes += (f"Undefined at these estimates: {listing(undefined)}.",)
        criteria = {"aic": 2 * k - 2 * loglik, "bic": k * np.log(n) - 2 * loglik}
        self.fit_indices = pd.Series(dict.fromkeys(TEST_INDICES, np.nan) | criteria | tests)

    def _table(self, names: list[str], values: Floats, cov: Floats) -> pd.DataFrame:
        errors = np.sqrt(np.maximum(cov.diagonal(), 0.0))
        table = wald_table(names, values, errors, np.full(len(names), np.inf), self.alpha)
        if (errors == 0).any():
            table.loc[errors == 0, ["statistic", "p_value"]] = np.nan
        return table

    @cached_property
    def standardized(self) -> pd.DataFrame:
        """The table with all variables at unit variance (lavaan's ``std.all``)."""
        return self._table(*self._solution.terms(standardized=True))

    @property
    def cov(self) -> pd.DataFrame:
        """The sampling covariance of the table's estimates."""
        return pd.DataFrame(self._terms[2], self.table.index, self.table.index, copy=True)

    @property
    def r_squared(self) -> pd.Series:
        """The explained share of variance of each variable that a path leads to."""
        paths = [each for each in self._solution.structure.spec.parameters if each.is_path]
        heads, estimate = [each.cell[0] for each in paths], self.standardized["estimate"]
        return pd.Series({name: 1 - estimate[f"{name} ~~ {name}"] for name in heads}, dtype=float)

    def estimates(self) -> Estimates:
        """The free parameters and defined effects, in the form that pooling takes."""
        names, values, cov = self._terms
        free = np.flatnonzero(cov.diagonal() != 0)
        return Estimates([names[at] for at in free], values[free], cov[np.ix_(free, free)])

    def compare(self, smaller: FIMLResult) -> HypothesisTest:
        """The likelihood-ratio test of a model nested in this one.

        Robust fits give Satorra and Bentler's (2001) scaled difference. That one model is a
        special case of the other is for the caller to ensure.
        """
        if not isinstance(smaller, FIMLResult):
            raise MiceError(f"Expected another result of mice.fiml; got {type(smaller).__name__}.")
        if unshared := sorted(self._fingerprint.keys() ^ smaller._fingerprint.keys()):
            raise MiceError(
                f"Likelihoods compare only on the same variables, but one model lacks "
                f"{listing(unshared)}. Keep them in it, with paths fixed at zero: y ~ 0*x."
            )
        if self._fingerprint != smaller._fingerprint:
            raise MiceError(
                "The two models were fitted to different data. Refit them on one table."
            )
        if self.robust != smaller.robust or self._selected != smaller._selected:
            raise MiceError("Fit both models with the same robust= and the same selected columns.")
        df = self.n_parameters - smaller.n_parameters
        statistic = 2 * (self.loglik - smaller.loglik)
        if df <= 0 or statistic < -1e-4:
            raise MiceError(
                f"The second model is not nested in the first: it has {smaller.n_parameters} free "
                f"parameters against {self.n_parameters}, and a log-likelihood of "
                f"{smaller.loglik:.2f} against {self.loglik:.2f}. Call larger.compare(smaller), "
                "or compare other models by AIC or BIC."
            )
        if self._effective is None or smaller._effective is None:
            return HypothesisTest("Likelihood-ratio test", max(statistic, 0.0), df)
        factor = (self._effective - smaller._effective) / df
        if factor <= 0:
            raise MiceError(
                "The scaled test is undefined here, because its scaling factor is negative. "
                "Use the robust Wald tests in .table instead."
            )
        return HypothesisTest("Scaled likelihood-ratio test", max(statistic, 0.0) / factor, df)

    @property
    def _selected(self) -> set[str]:
        return {name for name in self._solution.response_names if name.endswith(" ~ 1")}

    def plot(self, *, standardized: bool = False, ax: "Axes | None" = None) -> "Axes":
        """Draw the path diagram, with the estimates on its arrows."""
        from mice.plots.paths import plot_paths

        table = self.standardized if standardized else self.table
        return plot_paths(self._solution.structure.spec, table, ax)

    def summary(self, *, standardized: bool = False) -> Summary:
        """The estimates, standardised on request, with the fit and any notes."""
        kind = "robust (MLR)" if self.robust else "observed-information"
        table = self.standardized if standardized else self.table
        fit = self.fit_indices
        suffix = "_scaled" if "chisq_scaled" in fit else ""
        lines = [f"Log-likelihood {self.loglik:.2f}, AIC {fit['aic']:.2f}, BIC {fit['bic']:.2f}"]
        if fit["df"] == 0:
            lines.append("The model is saturated (0 df), so its fit cannot be tested.")
        elif fit["df"] > 0:
            title = "Scaled test of fit" if suffix else "Test of fit"
            lines.append(repr(HypothesisTest(title, fit["chisq" + suffix], fit["df"])))
            shown = {name: fit[name + suffix] for name in ("cfi", "tli", "rmsea")}
            shown["srmr"] = fit["srmr"]
            lines.append(", ".join(f"{name.upper()} {value:.3f}" for name, value in shown.items()))
        heading = (
            f"FIML on {plural(self.n, 'row')} in {plural(self.n_patterns, 'missingness pattern')}: "
            f"{'standardised ' if standardized else ''}estimates, {kind} standard errors, "
            f"{format_number(100 * (1 - self.alpha))}% intervals"
        )
        return Summary((heading, table.drop(columns="df"), *lines, *self.notes))
