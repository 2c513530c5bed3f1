"""Linear regression from cross-products, safe with collinear or too many predictors."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from mice.arrays import Floats
from mice.models.cholesky import colour, factorise

# Both are per row, on standardised columns.
_RIDGE = 1e-10
_ALIASED = 1e-7
_LEAST_DF = 3.0
_R_SQUARED = special.expit(np.arange(-6.0, 12.0, 0.5))


class LinearFit(NamedTuple):
    coef: Floats
    factor: Floats  # of the penalised X'X
    rss: float  # the residual variance is distributed as rss / chi-square(df)
    df: float
    parameters: float  # the rank or, if shrunk, the effective degrees of freedom
    shrunk: bool

    def draw(self, rng: np.random.Generator) -> tuple[Floats, float]:
        """Coefficients and residual SD from their posterior."""
        sigma = math.sqrt(self.rss / rng.chisquare(self.df))
        noise = rng.normal(0.0, sigma, len(self.coef))
        if self.parameters < len(noise):
            # The data say nothing on an aliased coefficient: give it a prior SD of sigma.
            pivots = self.factor.diagonal()
            noise *= np.where(pivots**2 < _ALIASED * pivots[0] ** 2, pivots, 1.0)
        return self.coef + colour(self.factor, noise), sigma


def fit_linear(products: Floats, *, shrink: bool = False) -> LinearFit:
    """Regress y on X, given the cross-products of [X, y]. X's first column is the intercept."""
    n, p = products.item(0), len(products) - 1
    if shrink or p - 1 > n / 4:
        penalty, parameters = _choose_penalty(products)
        coef, factor, rss = _solve_ridge(products, penalty)
        df, shrunk = n - 1, True
    else:
        coef, factor, rss = _solve_ridge(products, _RIDGE * n)
        least = math.sqrt(_ALIASED * n)
        parameters = len([pivot for pivot in factor.diagonal().tolist() if pivot > least])
        df, shrunk = n - parameters, False
    if df < _LEAST_DF:  # lend the missing degrees of freedom at the column's own variance
        rss, df = rss + _LEAST_DF - df, _LEAST_DF
    return LinearFit(coef, factor, rss, df, parameters, shrunk)


def ridge_factor(products: Floats, penalty: float) -> Floats:
    """The Cholesky factor after a penalty on every column but the intercept."""
    penalised, step = products.copy(), len(products) + 1
    diagonal = penalised.ravel()[step::step]
    diagonal += penalty
    return factorise(penalised, overwrite=True)


def _solve_ridge(products: Floats, penalty: float) -> tuple[Floats, Floats, float]:
    # The factor of [X, y] holds the whole fit: its last row is L^-1 X'y and the root of the RSS.
    joint = ridge_factor(products, penalty)
    factor = joint[:-1, :-1].copy("F")
    rss = max(joint.item(-1) ** 2 - penalty, 0.0)
    return colour(factor, joint[-1, :-1]), factor, rss


def _choose_penalty(products: Floats) -> tuple[float, float]:
    """The ridge penalty by marginal likelihood, under a uniform prior on R squared."""
    n, sums = products[0, 0], products[0, 1:]
    centred = products[1:, 1:] - np.outer(sums, sums) / n
    strengths, axes = np.linalg.eigh(centred[:-1, :-1])
    strengths = strengths.clip(0)
    signal = (centred[-1, :-1] @ axes) ** 2
    penalties = max(strengths.sum() / n, 1e-3) * (1 - _R_SQUARED) / _R_SQUARED
    totals = strengths + penalties[:, None]
    rss = (centred[-1, -1] - (signal / totals).sum(axis=1)).clip(_RIDGE * n)
    deviance = (n - 1) * np.log(rss) + np.log(totals / penalties[:, None]).sum(axis=1)
    posterior = special.softmax(np.log(_R_SQUARED * (1 - _R_SQUARED)) - deviance / 2)
    penalty = max(math.exp(posterior @ np.log(penalties)), _RIDGE * n)
    return penalty, 1 + float((strengths / (strengths + penalty)).sum())
