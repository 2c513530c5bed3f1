"""From a fitted model of another library to `Estimates`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mice.errors import MiceError
from mice.pooling.estimates import Estimates
from mice.pooling.explained import Explained


def as_estimates(fit: Any) -> Estimates:
    if isinstance(fit, Estimates):
        return fit
    if callable(getattr(fit, "estimates", None)):
        return as_estimates(fit.estimates())
    if hasattr(fit, "params_") and hasattr(fit, "variance_matrix_"):
        return _lifelines(fit)
    if not (hasattr(fit, "params") and hasattr(fit, "cov_params")):
        hint = " Call .fit() on the model, and return that." if hasattr(fit, "fit") else ""
        raise MiceError(
            f"Cannot pool a {type(fit).__name__}: expected a fitted model with .params and "
            f".cov_params(), a lifelines regression, or a mice.Estimates.{hint}"
        )
    special = {
        "MNLogit": _multinomial,
        "OrderedModel": _ordered,
        "MixedLM": _mixed,
        "GEE": _gee,
        "PHReg": _proportional_hazards,
    }
    return next((special[kind] for kind in model_kinds(fit) if kind in special), _general)(fit)


def model_kinds(fit: Any) -> list[str]:
    """The names of a statsmodels fit's model class and its bases, without importing any."""
    return [kind.__name__ for kind in type(getattr(fit, "model", None)).__mro__]


def explained_by(fits: Sequence[Any]) -> Explained | None:
    if not all("WLS" in model_kinds(fit) for fit in fits):  # OLS is one too
        return None
    return Explained(*np.array([(fit.rsquared, fit.rsquared_adj, fit.nobs) for fit in fits]).T)


def dropped_rows(fit: Any) -> int:
    """How many incomplete rows statsmodels left out without a word."""
    data = getattr(getattr(fit, "model", None), "data", None)
    return len(getattr(data, "missing_row_idx", ()))


def has_converged(fit: Any) -> bool:
    report = getattr(fit, "mle_retvals", None) or {}
    return bool(report.get("converged", getattr(fit, "converged", True)))


def flipped_event(fit: Any) -> str | None:
    """The first of two labels, where a binomial GLM has made it the event."""
    if "GLM" not in model_kinds(fit):
        return None
    names = fit.model.endog_names
    is_labels = isinstance(names, list) and all(str(name).endswith("]") for name in names)
    return str(names[0]) if is_labels and len(names) == 2 else None


def _general(fit: Any) -> Estimates:
    params = fit.params  # statsmodels builds a new Series at every look
    values = np.asarray(params, dtype=np.float64)
    return Estimates(_names(fit, params), values, _covariance(fit, params), _residual_df(fit))


def _names(fit: Any, params: Any) -> list[Any]:
    if isinstance(params, pd.Series):
        return list(params.index.tolist())
    names = getattr(getattr(fit, "model", None), "exog_names", None) or ()
    size = np.size(params)
    return list(names) if len(names) == size else [f"x{position}" for position in range(size)]


def _covariance(fit: Any, params: Any) -> Any:
    cov = fit.cov_params()
    if isinstance(cov, pd.DataFrame) and isinstance(params, pd.Series):
        order, rows, columns = params.index.tolist(), cov.index.tolist(), cov.columns.tolist()
        if (
            not order == rows == columns
            and cov.index.is_unique
            and {*rows} == {*columns} == {*order}
        ):
            cov = cov.loc[params.index, params.index]
    return np.asarray(cov, dtype=np.float64)


def _residual_df(fit: Any) -> float:
    """Cluster-robust fits have their own, the number of clusters less one."""
    for name in ("df_resid_inference", "df_resid"):
        if getattr(fit, name, None) is not None:
            return float(getattr(fit, name))
    return math.inf


def _multinomial(fit: Any) -> Estimates:
    model = fit.model
    levels = [str(model._ynames_map[code]) for code in range(1, model.J)]
    levels = [level.removeprefix(f"{model.endog_names}[") for level in levels]
    levels = [level[:-1] if level.count("]") > level.count("[") else level for level in levels]
    names = [f"{term}[{model.endog_names}={k}]" for k in levels for term in model.exog_names]
    values = np.asarray(fit.params).ravel(order="F")
    return Estimates(names, values, np.asarray(fit.cov_params()), _residual_df(fit))


def _ordered(fit: Any) -> Estimates:
    """With the thresholds themselves: statsmodels reports the first, and then log-increments."""
    raw, first = _general(fit), fit.model.k_vars
    values, slopes = raw.values.copy(), np.eye(len(raw.names))
    steps = np.exp(values[first + 1 :])
    values[first + 1 :] = values[first] + np.cumsum(steps)
    slopes[first:, first:] = np.tril(np.tile([1, *steps], (len(steps) + 1, 1)))
    return Estimates(raw.names, values, slopes @ raw.cov @ slopes.T, raw.df_complete)


def _mixed(fit: Any) -> Estimates:
    """The fixed effects. The variances in `params` are rescaled, and far from normal."""
    raw, k = _general(fit), fit.model.k_fe
    return Estimates(raw.names[:k], raw.values[:k], raw.cov[:k, :k], _between_df(fit.model))


def _gee(fit: Any) -> Estimates:
    raw = _general(fit)
    return Estimates(raw.names, raw.values, raw.cov, _between_df(fit.model))


def _between_df(model: Any) -> float:
    """Groups, less the coefficients that only compare groups: exact for those, safe for others."""
    groups = pd.DataFrame(model.exog).groupby(np.asarray(model.groups))
    between = int((groups.max() == groups.min()).all().sum())
    if groups.ngroups == 1:  # crossed effects, written as variance components of one group
        return float(len(model.exog) - model.exog.shape[1])
    return float(max(groups.ngroups - max(between, 1), 1))


def _proportional_hazards(fit: Any) -> Estimates:
    names, groups = _names(fit, fit.params), getattr(fit.model, "groups", None)
    df = _survival_df(np.count_nonzero(fit.model.status), len(names), groups)
    return Estimates(names, fit.params, fit.cov_params(), df)


def _lifelines(fit: Any) -> Estimates:
    names = [f"{n[1]}[{n[0]}]" if isinstance(n, tuple) else n for n in fit.params_.index]
    cov = np.asarray(fit.variance_matrix_)
    variances = fit.summary["se(coef)"].reindex(fit.params_.index).to_numpy() ** 2
    if not np.allclose(cov.diagonal(), variances, rtol=1e-8, atol=0):
        cov = variances  # a robust fit: lifelines keeps only the sandwich's diagonal
    events = np.count_nonzero(fit.event_observed)
    size = events if "Cox" in type(fit).__name__ else len(fit.event_observed)
    clusters = fit._clusters if getattr(fit, "cluster_col", None) else None
    return Estimates(names, fit.params_, cov, _survival_df(size, len(names), clusters))


def _survival_df(size: Any, coefficients: int, clusters: Any) -> float:
    df = size - coefficients
    return float(df if clusters is None else min(df, len(pd.unique(np.asarray(clusters))) - 1))
