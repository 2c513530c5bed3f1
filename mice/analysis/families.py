"""Fitting one table's design: linear, logistic, Poisson and Cox regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import linalg

from mice.analysis.designs import Design
from mice.analysis.sampling import unit_influence
from mice.arrays import Floats
from mice.errors import MiceError, listing
from mice.models.cholesky import solve
from mice.models.cox import Cox
from mice.models.glm import BinomialGlm, Glm, PoissonGlm
from mice.models.newton import Likelihood, maximise
from mice.pooling.estimates import Estimates

_COLLINEAR = 1e-11
# On an orthonormal basis, a variance this large means that an estimate has run off to infinity.
_UNBOUNDED = 1e9


@dataclass(frozen=True, eq=False)
class Regression:
    """One table's fit. A linear one has its plain and adjusted R squared, and its RSS / n."""

    estimates: Estimates
    rows: int
    explained: tuple[float, float]
    spread: float


def fit_design(
    design: Design, names: Sequence[str], family: str, sandwich: bool, near: Floats | None = None
) -> Regression:
    """`near` holds another table's coefficients, from which fewer steps are needed."""
    weights, p = design.weights, len(names)
    n = len(design.X) if weights is None else int(np.count_nonzero(weights))
    size, unit = n, "rows"
    if family == "cox":
        size = int(np.count_nonzero(design.y[:, 1] * (1 if weights is None else weights)))
        unit = "events"
    if p == 0:
        raise MiceError("The model has no coefficients. Add a predictor to the formula.")
    if size <= p:
        raise MiceError(f"The model has {p} coefficients for {size} {unit}. It needs more {unit}.")
    X = design.X - design.X[0] if family == "cox" else design.X
    basis, triangle = _orthonormal(X, names, weights)
    explained, spread = (np.nan, np.nan), np.nan
    if family == "gaussian":
        y = design.y - design.offset
        weighted = basis if weights is None else basis * weights[:, None]
        coef = y @ weighted
        residuals = y - basis @ coef
        spread = _mean(residuals**2, weights)
        explained = _explained(y, weighted, weights, spread, n)
        cov = np.eye(p) if sandwich else np.eye(p) * spread * n / (n - p)
    else:
        model = likelihood(design, family, basis)
        found = None if near is None else _maximum_likelihood(model, triangle @ near)
        found = found or _maximum_likelihood(model, _start(design, family, basis))
        if found is None:
            raise MiceError(
                "The estimates are infinite: some predictors separate the outcome perfectly, as "
                "when a level has no events, or do not vary within strata. Merge such levels, or "
                "remove the predictor."
            )
        coef, cov = found
    df: float = size - p
    if sandwich:
        if family == "gaussian":
            scores = weighted * residuals[:, None]
        else:
            scores = model.scores() if isinstance(model, Cox) else _glm_scores(model, coef)
        influence, most_df = unit_influence(scores @ cov, weights, design.clusters)
        cov, df = influence.T @ influence, min(df, most_df)
    back = linalg.lapack.dtrtri(triangle)[0]
    return Regression(
        Estimates(names, back.dot(coef), back.dot(cov).dot(back.T), df), n, explained, spread
    )


def likelihood(design: Design, family: str, X: Floats) -> Glm | Cox:
    if family == "cox":
        return Cox(X, design.risk_sets(), design.offset)
    model = BinomialGlm if family == "binomial" else PoissonGlm
    return model(X, design.y, design.weights, design.offset)


def _orthonormal(X: Floats, names: Sequence[str], weights: Floats | None) -> tuple[Floats, Floats]:
    """X as basis @ triangle, where the weighted columns of the basis are orthonormal.

    This basis keeps the precision when columns differ in scale or are nearly collinear.
    """
    scaled = X if weights is None else X * np.sqrt(weights)[:, None]
    # Straight from LAPACK: on small tables SciPy's wrapper takes longer than the work.
    packed, reflections = linalg.lapack.dgeqrf(scaled, 64 * len(names))[:2]
    triangle = packed[: len(names)] * _upper(len(names))
    basis = linalg.lapack.dorgqr(packed, reflections, 64 * len(names), overwrite_a=True)[0]
    squares = triangle * triangle
    aliased = squares.diagonal() <= _COLLINEAR**2 * squares.sum(axis=0)
    if aliased.any():
        raise MiceError(
            f"The term {listing(np.array(names)[aliased])} is constant, or follows from the terms "
            "before it. Remove it from the formula, or merge rare levels."
        )
    if weights is None:
        return basis, triangle
    # Rows of no weight add nothing to any sum, so their own values do not matter.
    return basis / np.sqrt(np.where(weights > 0, weights, np.inf))[:, None], triangle


@lru_cache(maxsize=8)
def _upper(size: int) -> Floats:
    return np.triu(np.ones((size, size)))


def _mean(values: Floats, weights: Floats | None) -> float:
    return float(values.sum() if weights is None else values.dot(weights)) / len(values)


def _explained(
    y: Floats, weighted: Floats, weights: Floats | None, spread: float, n: int
) -> tuple[float, float]:
    """R squared: about the mean if the columns span a constant, and otherwise about zero."""
    has_constant = np.sum(weighted.sum(axis=0) ** 2) > len(y) * (1 - 1e-9)
    centre = _mean(y, weights) if has_constant else 0.0
    total = _mean((y - centre) ** 2, weights)
    left = spread / total if total > 0 else np.nan
    return 1 - left, 1 - left * (n - int(has_constant)) / (n - weighted.shape[1])


def _start(design: Design, family: str, basis: Floats) -> Floats:
    if family == "cox":
        return np.zeros(basis.shape[1])
    guess = np.log(design.y + 0.5) if family == "poisson" else 2 * design.y - 1
    return ((guess - design.offset) * (1 if design.weights is None else design.weights)) @ basis


def _maximum_likelihood(model: Likelihood, start: Floats) -> tuple[Floats, Floats] | None:
    p = len(start)
    try:
        mode = maximise(model, start, None, exact=True)
    except np.linalg.LinAlgError:
        return None
    cov = solve(mode.factor, np.eye(p))
    return (mode.params, cov) if mode.converged and cov.trace() < _UNBOUNDED else None


def _glm_scores(model: Glm, coef: Floats) -> Floats:
    _, slope, _ = model.terms(coef @ model.columns + model.offset)
    return (model.columns * (slope * model.weights)).T
