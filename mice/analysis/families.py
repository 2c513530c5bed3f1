"""Fitting a stack of tables: linear, logistic, Poisson and Cox regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import linalg

from mice.analysis.designs import Design
from mice.analysis.likelihoods import Joint
from mice.analysis.sampling import unit_influence
from mice.arrays import Floats
from mice.errors import MiceError, listing
from mice.models.cholesky import solve
from mice.models.newton import maximise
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
) -> list[Regression]:
    """`near` holds another table's coefficients, from which fewer steps are needed."""
    weights, (tables, p, rows) = design.weights, design.columns.shape
    n = rows if weights is None else int(np.count_nonzero(weights))
    counted, unit = (n, "rows") if design.risk is None else (design.risk.events, "events")
    if p == 0:
        raise MiceError("The model has no coefficients. Add a predictor to the formula.")
    if (size := np.min(counted)) <= p:
        raise MiceError(f"The model has {p} coefficients for {size} {unit}. It needs more {unit}.")
    basis, triangle = _orthonormal(design, names)
    explained, spread = np.full((tables, 2), np.nan), np.full(tables, np.nan)
    if family == "gaussian":
        y = design.y - design.offset
        weighted = basis if weights is None else basis * weights
        coef = np.vecdot(weighted, y[:, None])
        residuals = y - (coef[:, None] @ basis)[:, 0]
        spread = _mean(residuals**2, weights)
        explained = _explained(y, weighted, weights, spread, n)
        cov = np.eye(p) * (np.ones(tables) if sandwich else spread * n / (n - p))[:, None, None]
    else:
        joint = Joint(design, family, basis)
        found = None if near is None else _maximum_likelihood(joint, triangle @ near)
        found = found or _maximum_likelihood(joint, _start(design, family, basis))
        if found is None:
            raise MiceError(
                "The estimates are infinite: some predictors separate the outcome perfectly, as "
                "when a level has no events, or do not vary within strata. Merge such levels, or "
                "remove the predictor."
            )
        coef, cov = found
    df = np.full(tables, counted - p, dtype=np.float64)
    if sandwich:
        is_linear = family == "gaussian"
        scores = (weighted * residuals[:, None]).mT if is_linear else joint.scores()
        for own, own_scores in zip(cov, scores, strict=True):
            influence, most_df = unit_influence(own_scores @ own, weights, design.clusters)
            own[:], df = influence.T @ influence, np.minimum(df, most_df)
    back = np.linalg.inv(triangle)
    coef, cov = np.vecdot(back, coef[:, None]), back @ cov @ back.mT
    return [
        Regression(Estimates(names, coef[k], cov[k], df.item(k)), n, tuple(explained[k]), spread[k])
        for k in range(tables)
    ]


def _orthonormal(design: Design, names: Sequence[str]) -> tuple[Floats, Floats]:
    """Each table's X as basis.T @ triangle, where the weighted rows of the basis are orthonormal.

    This basis keeps the precision when columns differ in scale or are nearly collinear.
    """
    columns, weights, p = design.columns, design.weights, len(names)
    basis = columns.copy() if design.risk is None else columns - columns[..., :1]
    if weights is not None:
        basis *= np.sqrt(weights)
    triangle = np.empty((len(basis), p, p))
    # In place and straight from LAPACK: on small tables SciPy's wrapper takes longer than the work.
    for X, own in zip(basis.mT, triangle, strict=True):
        reflections = linalg.lapack.dgeqrf(X, 64 * p, overwrite_a=True)[1]
        own[:] = X[:p]
        linalg.lapack.dorgqr(X, reflections, 64 * p, overwrite_a=True)
    triangle *= _upper(p)
    squares = triangle * triangle
    aliased = (squares.diagonal(0, 1, 2) <= _COLLINEAR**2 * squares.sum(axis=1)).any(axis=0)
    if aliased.any():
        raise MiceError(
            f"The term {listing(np.array(names)[aliased])} is constant, or follows from the terms "
            "before it. Remove it from the formula, or merge rare levels."
        )
    if weights is not None:  # rows of no weight add nothing to any sum, so any value will do
        basis /= np.sqrt(np.where(weights > 0, weights, np.inf))
    return basis, triangle


@lru_cache(maxsize=8)
def _upper(size: int) -> Floats:
    return np.triu(np.ones((size, size)))


def _mean(values: Floats, weights: Floats | None) -> Floats:
    total = values.sum(-1) if weights is None else values.dot(weights)
    return np.asarray(total / values.shape[-1])


def _explained(
    y: Floats, weighted: Floats, weights: Floats | None, spread: Floats, n: int
) -> Floats:
    """R squared: about the mean if the columns span a constant, and otherwise about zero."""
    _, p, rows = weighted.shape
    has_constant = (weighted.sum(-1) ** 2).sum(-1) > rows * (1 - 1e-9)
    total = _mean((y - (_mean(y, weights) * has_constant)[:, None]) ** 2, weights)
    left = spread / np.where(total > 0, total, np.nan)
    return np.column_stack([1 - left, 1 - left * (n - has_constant) / (n - p)])


def _start(design: Design, family: str, basis: Floats) -> Floats:
    if family == "cox":
        return np.zeros(basis.shape[:2])
    guess = np.log(design.y + 0.5) if family == "poisson" else 4 * design.y - 2
    weighted = (guess - design.offset) * (1 if design.weights is None else design.weights)
    return np.asarray(np.vecdot(basis, weighted[:, None]))


def _maximum_likelihood(joint: Joint, start: Floats) -> tuple[Floats, Floats] | None:
    tables, p = start.shape
    try:
        mode = maximise(joint, start.ravel(), None, exact=True)
    except np.linalg.LinAlgError:
        return None
    cov = solve(mode.factor, np.concatenate([np.eye(p)] * tables)).reshape(tables, p, p)
    is_finite = mode.converged and cov.trace(0, 1, 2).max() < _UNBOUNDED
    return (mode.params.reshape(tables, p), cov) if is_finite else None
