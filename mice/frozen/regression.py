"""The expected value of a linear method's draws, free of the noise in its drawn parameters."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mice.arrays import Floats
from mice.imputers import PMM, Imputer, Normal, Task
from mice.models.linear import fit_linear

_MOST_BINS = 12
_ROWS_PER_BIN = 30
_ROWS_FOR_EDGES = 1000


@dataclass(frozen=True, eq=False)
class Regression:
    """A linear prediction, plus how far donors with that prediction lie from it on average."""

    coef: Floats
    knots: Floats
    bends: Floats
    low: float
    high: float

    def mean(self, rows: Floats) -> Floats:
        linear = rows @ self.coef
        bent = linear + np.interp(linear, self.knots, self.bends)
        values: Floats = np.minimum(np.maximum(bent, self.low), self.high)
        return values


def fit_regression(imputer: Imputer, tasks: Iterable[Task]) -> Regression | None:
    """From all chains' tasks for one column. None unless the method predicts a number linearly."""
    if type(imputer) not in (PMM, Normal):
        return None
    products = []
    for task in tasks:
        if task.levels:
            return None
        products.append(task.cross_products())
    coef = fit_linear(np.mean(products, axis=0), shrink=True).coefficients()
    if not imputer.donates:
        return Regression(coef, np.zeros(1), np.zeros(1), -np.inf, np.inf)
    return Regression(coef, *_bends(task, task.predict(coef)), task.y.min(), task.y.max())


def _bends(task: Task, fitted: Floats) -> tuple[Floats, Floats]:
    """Mean residuals in bins of the prediction, shrunk as far as chance could explain them."""
    bins = min(_MOST_BINS, int(task.observed.size) // _ROWS_PER_BIN)
    if bins < 3:
        return np.zeros(1), np.zeros(1)
    sample = np.sort(fitted[:: 1 + len(fitted) // _ROWS_FOR_EDGES])
    # The margin keeps tied predictions in one bin despite rounding.
    edges = sample[np.arange(1, bins) * len(sample) // bins] + 1e-9
    which = (fitted > edges[:, None]).sum(axis=0, dtype=np.uint8).astype(np.intp)
    weights = np.ones(len(fitted)) if task.weights is None else task.weights
    residuals = task.y - fitted
    sizes = np.bincount(which, weights)
    knots, bends, squares = (
        np.bincount(which, weights * values)[sizes > 0] / sizes[sizes > 0]
        for values in (fitted, residuals, residuals**2)
    )
    signal = float(sizes[sizes > 0] @ bends**2)
    return knots, bends * max(0.0, 1 - float(squares.sum()) / max(signal, 1e-300))
