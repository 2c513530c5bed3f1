"""Linear regression from cross-products, safe with collinear or too many predictors."""

import math
from typing import NamedTuple

import numpy as np

from mice.arrays import Floats
from mice.lazy import special
from mice.models.cholesky import colour, factorise
from mice.stacks import Random, Scalars, diagonal, spread

# On standardised columns: the penalty per row, and the SD below which a column adds nothing.
_RIDGE = 1e-10
_ALIASED = math.sqrt(1e-7)
_LEAST_DF = 3.0
_LOGIT_R_SQUARED = np.arange(-6.0, 12.0, 0.5)


class LinearFit(NamedTuple):
    factor: Floats  # L, of the penalised X'X
    effects: Floats  # L^-1 X'y
    rss: Scalars  # the residual variance is distributed as rss / chi-square(df)
    df: Scalars
    parameters: Scalars  # the rank or, if shrunk, the effective degrees of freedom
    shrunk: bool

    def coefficients(self) -> Floats:
        return colour(self.factor, self.effects)

    def draw(self, rng: Random) -> tuple[Floats, Scalars]:
        """Coefficients and residual SD from their posterior."""
        sigma, size = np.sqrt(self.rss / rng.chisquare(self.df)), self.effects.shape[-1]
        noise = rng.standard_normal(size)
        noise *= spread(sigma)
        if np.count_nonzero(self.parameters < size):
            # The data say nothing on an aliased coefficient: give it a prior SD of sigma.
            pivots = self.factor.diagonal(0, -2, -1)
            noise *= np.where(pivots <= _ALIASED * pivots[..., :1], pivots, 1.0)
        noise += self.effects
        return colour(self.factor, noise), sigma


def fit_linear(products: Floats, *, shrink: bool = False) -> LinearFit:
    """Regress y on X, given the cross-products of [X, y], or a stack of them on the same rows.

    X's first column is the intercept.
    """
    n, p = products.item(0), products.shape[-1] - 1
    shrunk = shrink or p - 1 > n / 4
    penalty, parameters = _choose_penalty(products) if shrunk else (_RIDGE * n, p)
    # The factor of [X, y] holds the whole fit: its last row is L^-1 X'y and the root of the RSS.
    joint = ridge_factor(products, penalty)
    factor, pivots = joint.mT[..., :-1, :-1].copy().mT, joint.diagonal(0, -2, -1).T
    rss = abs(pivots[-1] * pivots[-1] - penalty)  # negative only by rounding
    if not shrunk:
        aliased = pivots[:-1] <= _ALIASED * math.sqrt(n)
        parameters = p - aliased.sum(0) if np.count_nonzero(aliased) else p
    df = n - (1 if shrunk else parameters)
    if n - p < _LEAST_DF:  # lend the missing degrees of freedom at the column's own variance
        rss, df = rss + np.maximum(_LEAST_DF - df, 0.0), np.maximum(df, _LEAST_DF)
    return LinearFit(factor, joint[..., -1, :-1], rss, df, parameters, shrunk)


def ridge_factor(products: Floats, penalty: Scalars) -> Floats:
    """The Cholesky factor after a penalty on every column but the intercept."""
    penalised = products.copy()
    slopes = diagonal(penalised)[..., 1:]
    slopes += spread(penalty)
    return factorise(penalised, overwrite=True)


def _choose_penalty(products: Floats) -> tuple[Scalars, Scalars]:
    """The ridge penalty by marginal likelihood, under a uniform prior on R squared."""
    n, sums = products.item(0), products[..., :1, 1:]
    centred = products[..., 1:, 1:] - sums.mT * sums / n
    strengths, axes = np.linalg.eigh(centred[..., :-1, :-1])
    strengths = np.maximum(strengths, 0.0)
    signal = (centred[..., -1:, :-1] @ axes) ** 2
    r_squared = special.expit(_LOGIT_R_SQUARED)
    penalties = spread(np.maximum(strengths.sum(-1) / n, 1e-3)) * (1 - r_squared) / r_squared
    totals = strengths[..., None, :] + penalties[..., None]
    rss = np.maximum(centred[..., -1, -1:] - (signal / totals).sum(-1), _RIDGE * n)
    deviance = (n - 1) * np.log(rss) + np.log(totals / penalties[..., None]).sum(-1)
    posterior = special.softmax(np.log(r_squared * (1 - r_squared)) - deviance / 2, -1)
    log_penalty = np.vecdot(posterior, np.log(penalties))
    penalty = np.maximum(np.exp(log_penalty), _RIDGE * n)
    return penalty, 1 + (strengths / (strengths + spread(penalty))).sum(-1)
