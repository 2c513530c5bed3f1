"""Proportional-odds regression: P(y <= k) = expit(threshold_k - x'slopes)."""

from functools import cache

import numpy as np

from mice.arrays import Floats, Ints, Reals
from mice.models.products import weighted_products

_FAR = 40.0  # the product of two such odds still fits in single precision


class ProportionalOddsModel:
    """The log-likelihood of [slopes, thresholds]. X has no intercept.

    A row's probability factors as expit(upper) * expit(-lower) * (1 - exp(-gap)): two logistic
    terms, and one that depends only on the gap between its level's thresholds. Each row's
    terms are computed in the precision of X.
    """

    def __init__(self, X: Reals, codes: Ints, levels: int, weights: Floats | None) -> None:
        self.columns, self.codes, self.rows = X.T, codes, len(codes)
        self.weights = (np.ones(len(codes)) if weights is None else weights).astype(X.dtype)
        self._members = (codes == np.arange(levels)[:, None]) * self.weights
        self._inner_counts = self._members[1:-1].sum(axis=1, dtype=np.float64)

    def evaluate(self, params: Floats) -> tuple[float, Floats]:
        p = len(self.columns)
        thresholds = params[p:]
        gaps = thresholds[1:] - thresholds[:-1]
        if (gaps <= 0).any():
            return -np.inf, params
        eta = params[:p].astype(self.columns.dtype).dot(self.columns)
        cuts = np.concatenate(([-np.inf], thresholds, [np.inf]), dtype=self.columns.dtype)
        above = np.exp(np.minimum(eta - cuts[1:].take(self.codes), _FAR))
        below = np.exp(np.minimum(cuts.take(self.codes) - eta, _FAR))
        over, under = 1 + above, 1 + below
        loglik = self._inner_counts.dot(np.log(-np.expm1(-gaps)))
        loglik -= (self.weights * np.log(over * under)).sum(dtype=np.float64)
        self._above, self._below = above / over, below / under
        self._gap_slopes = 1 / np.expm1(np.minimum(gaps, _FAR))

        push = self._inner_counts * self._gap_slopes
        by_threshold = self._members[:-1].dot(self._above) - self._members[1:].dot(self._below)
        by_threshold = by_threshold.astype(np.float64)
        by_threshold[1:] += push
        by_threshold[:-1] -= push
        by_slope = self.columns.dot(self.weights * (self._below - self._above))
        return float(loglik), np.concatenate((by_slope, by_threshold))

    def information(self) -> Floats:
        p, k = len(self.columns), len(self._members) - 1
        upper, lower = self._above * (1 - self._above), self._below * (1 - self._below)
        by_threshold = self._members[:-1] * upper + self._members[1:] * lower
        differences = _differences(k)
        stiffness = self._inner_counts * self._gap_slopes * (1 + self._gap_slopes)
        information = np.empty((p + k, p + k))
        information[:p, :p] = weighted_products(self.columns, self.weights * (upper + lower))
        information[p:, :p] = -by_threshold.dot(self.columns.T)
        information[:p, p:] = information[p:, :p].T
        information[p:, p:] = (differences.T * stiffness) @ differences
        information[p:, p:] += np.diag(by_threshold.sum(axis=1, dtype=np.float64))
        return information


@cache
def _differences(thresholds: int) -> Floats:
    return np.diff(np.eye(thresholds), axis=0)
