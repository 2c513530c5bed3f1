"""Kaplan-Meier curves, pooled on the complementary log-log scale (Marshall et al. 2009)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mice.analysis.sampling import INHERIT, choose_sampling, count_units
from mice.analysis.tables import Tables, select_rows
from mice.arrays import Floats, Ints
from mice.chain.imputations import Imputations
from mice.display import Printable, Summary
from mice.errors import MiceError
from mice.formulas.factors import Factor
from mice.formulas.outcomes import Outcome
from mice.formulas.parsing import parse_formula
from mice.pooling.rubin import require_several
from mice.pooling.rules import rubin_table, transform_back

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_GROUPS = 50
_COLUMNS = ["estimate", "conf_low", "conf_high"]


@dataclass(frozen=True, eq=False, repr=False)
class SurvivalCurves(Printable):
    """`table` has each group's pooled survival at its event times and at its end of follow-up."""

    table: pd.DataFrame
    heading: tuple[str, ...]
    time_name: str

    @property
    def curves(self) -> dict[str, pd.DataFrame]:
        return {group: self.table.loc[group] for group in self.table.index.unique("group")}

    def at(self, times: Any) -> pd.DataFrame:
        """Survival at the given times. It is unknown after follow-up, unless it reached zero."""
        wanted = pd.Index(np.array(times, dtype=np.float64, ndmin=1), name="time")
        parts = {}
        for group, curve in self.curves.items():
            part = curve[_COLUMNS].reindex(wanted, method="ffill")
            part[wanted < curve.index[0]] = 1.0
            if curve["estimate"].iloc[-1] > 0:
                part[wanted > curve.index[-1]] = np.nan
            parts[group] = part
        return pd.concat(parts, names=["group"])

    @property
    def median(self) -> pd.DataFrame:
        """The times at which each curve and its limits first reach one half; NaN if never."""
        rows = {
            group: [curve.index[curve[column] <= 0.5 + 1e-12].min() for column in _COLUMNS]
            for group, curve in self.curves.items()
        }
        return pd.DataFrame.from_dict(rows, "index", columns=_COLUMNS).rename_axis("group")

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """The curves with their pointwise intervals."""
        from mice.plots.survival import survival_plot

        return survival_plot(self.curves, self.time_name, ax)

    def summary(self) -> Summary:
        medians = self.median.rename_axis(None).rename(columns={"estimate": "median"})
        return Summary((*self.heading, medians, "See .at(times), .table and .plot()."))


def kaplan_meier(
    imp: Imputations,
    formula: str,
    *,
    subset: Any = None,
    weights: Any = INHERIT,
    cluster: Any = INHERIT,
    alpha: float = 0.05,
) -> SurvivalCurves:
    """Pooled survival curves.

    Parameters
    ----------
    formula
        "Surv(time, event) ~ 1" or, for a curve per group, "Surv(time, event) ~ group".
    subset, weights, cluster
        As for `Imputations.analyze`.
    """
    require_several(len(imp))
    if not isinstance(formula, str) or "Surv(" not in formula:
        raise MiceError(f"Expected a formula such as 'Surv(time, event) ~ group'; got {formula!r}.")
    parsed, sampling = parse_formula(formula, imp.plan), choose_sampling(imp, weights, cluster)
    tables = Tables(imp, parsed.columns, select_rows(imp, subset))
    first = tables[0]
    outcome = Outcome(Factor(parsed.outcome, parsed.context, first, tables.levels), "cox", first)
    expressions = dict.fromkeys(factor for term in parsed.terms for factor in term.factors)
    factors = [Factor(each, parsed.context, first, tables.levels) for each in expressions]
    found: dict[tuple[float, ...], list[Floats]] = {}
    df = np.inf
    for number, values in enumerate(tables):
        y, rows = outcome(values), tables.rows(number)
        w, clusters = sampling.weights_in(rows), sampling.clusters_in(rows)
        w = np.ones(len(rows)) if w is None else w
        keys = np.column_stack([np.zeros(len(y)), *(factor(values) for factor in factors)])
        if np.isnan(y).any() or np.isnan(keys).any():
            raise MiceError(f"The formula {formula!r} has no value in some rows. Check its terms.")
        groups = np.zeros(len(y), dtype=np.intp)
        for key in keys.T[1:]:
            groups = pd.factorize(len(y) * groups + pd.factorize(key)[0])[0]
        if groups.max() >= _MOST_GROUPS:
            raise MiceError(
                f"The formula gives {groups.max() + 1:,} groups, and at most {_MOST_GROUPS} get "
                "curves. Cut numbers into classes, as in I(age > 60)."
            )
        for group in np.unique(groups[w > 0]):
            own = (groups == group) & (w > 0)
            curve = _curve(y[own], w[own], None if clusters is None else clusters[own])
            found.setdefault(tuple(keys[own.argmax(), 1:].tolist()), []).append(curve)
        if clusters is not None:
            df = max(count_units(len(y), w, clusters) - 1, 1)
    pooled = {}
    for key, curves in sorted(found.items()):
        name = ", ".join(map(_label, factors, key, strict=False)) or "all"
        if len(curves) < len(imp):
            raise MiceError(f"The group {name} is empty in some imputations. Merge rare levels.")
        pooled[name] = _pool(curves, df, alpha)
    level = f"Pooled over {len(imp)} imputations, with {100 * (1 - alpha):g}% intervals."
    heading = (f"Kaplan-Meier curves: {formula}", *sampling.describe(), level)
    table = pd.concat(pooled, names=["group"])
    return SurvivalCurves(table, heading, str(parsed.outcome_columns[0]))


def _label(factor: Factor, value: float) -> str:
    if factor.levels is not None:
        return f"{factor.text} = {factor.levels[int(value)]}"
    return f"{factor.text} = {bool(value) if factor.is_flag else format(value, 'g')}"


def _curve(y: Floats, weights: Floats, clusters: Ints | None) -> Floats:
    """Rows of time, survival, the variance of log survival, and the weight at risk.

    The variance is the infinitesimal jackknife's, which for plain rows is Greenwood's.
    """
    order = np.argsort(y[:, 0])
    event, weights = y[order, 1], weights[order]
    times, moment = np.unique(y[order, 0], return_inverse=True)
    deaths = np.bincount(moment, weights * event)
    at_risk = np.cumsum(np.bincount(moment, weights)[::-1])[::-1]
    spared = np.where(at_risk > deaths, at_risk - deaths, np.inf)
    exposure = np.cumsum(deaths / at_risk / spared)
    # At time t a unit's influence is `done` - exposure(t) * `left`, and each row changes both once.
    settled = weights * (event / spared[moment] - exposure[moment])
    done, left = settled, np.zeros(len(y))
    if clusters is not None:
        running = pd.DataFrame({"done": settled, "weight": weights}).groupby(clusters[order])
        done, gone = running.cumsum().to_numpy().T
        left = running["weight"].transform("sum").to_numpy() - gone
    was_done, was_left = done - settled, left + weights

    def up_to(changes: Floats) -> Floats:
        return np.cumsum(np.bincount(moment, changes))

    squares = up_to(was_left**2 - left**2)
    variance = (
        up_to(done**2 - was_done**2)
        - 2 * exposure * up_to(done * left - was_done * was_left)
        + exposure**2 * (squares[-1] - squares)
    )
    survival = np.cumprod(np.maximum(1 - deaths / at_risk, 0))
    return np.array([times, survival, np.maximum(variance, 0), at_risk])


def _pool(curves: list[Floats], df: float, alpha: float) -> pd.DataFrame:
    drops = [curve[0][np.diff(curve[1], prepend=1) < 0] for curve in curves]
    times = np.unique(np.concatenate([*drops, [max(curve[0, -1] for curve in curves)]]))
    stepped = [
        np.column_stack([(1, 0), curve[1:3]])[:, np.searchsorted(curve[0], times, side="right")]
        for curve in curves
    ]
    survival, variance = np.array(stepped).transpose(1, 0, 2)
    # The log-log scale has no place for 0 and 1, so times with those are pooled as they are.
    inside = ((survival > 0) & (survival < 1)).all(axis=0)
    hazard = -np.log(np.where(inside, survival, 0.5))
    estimates = np.where(inside, np.log(hazard), survival)
    variances = variance * np.where(inside, hazard**-2.0, survival**2)

    def as_survival(z: Floats) -> Floats:
        return np.where(inside, np.exp(-np.exp(np.minimum(z, 700))), np.clip(z, 0, 1))

    rows: Any = pd.Index(times)
    pooled = transform_back(rubin_table(rows, estimates, variances, df, alpha), as_survival)
    table = {name: pooled[name].to_numpy() for name in (*_COLUMNS, "df", "fmi")}
    # The change of scale must not make the curve rise, and a variance of 0 is no certainty.
    table["estimate"] = np.minimum.accumulate(table["estimate"])
    table |= {name: np.where(table["estimate"] == 0, np.nan, table[name]) for name in _COLUMNS[1:]}
    at_risk = [np.append(curve[3], 0)[np.searchsorted(curve[0], times)] for curve in curves]
    return pd.DataFrame(table | {"at_risk": np.mean(at_risk, axis=0)}, pd.Index(times, name="time"))
