"""Proportional-odds regression: P(y <= k) = expit(threshold_k - x'slopes)."""

from functools import cache

import numpy as np

from mice.arrays import Floats, Ints, Reals
from mice.models.products import weighted_products
from mice.stacks import Scalars, Subset, diagonal, matmul, matvec

_FAR = 40.0  # the product of two such odds still fits in single precision


class ProportionalOddsModel:
    """The log-likelihood of [slopes, thresholds]. X has no intercept.

    A row's probability factors as expit(upper) * expit(-lower) * (1 - exp(-gap)): two logistic
    terms, and one that depends only on the gap between its level's thresholds. X may be a stack.
    Each row's terms are computed in its precision.
    """

    def __init__(self, X: Reals, codes: Ints, levels: int, weights: Floats | None) -> None:
        self.columns, self.codes, self.rows = X.mT, codes, len(codes)
        self.weights = (np.ones(len(codes)) if weights is None else weights).astype(X.dtype)
        self._members = (codes == np.arange(levels)[:, None]) * self.weights
        self._inner_counts = self._members[1:-1].sum(axis=1, dtype=np.float64)

    def evaluate(self, params: Floats, items: Subset = ...) -> tuple[Scalars, Floats]:
        columns, members = self.columns[items], self._members
        slopes, thresholds = params[..., : columns.shape[-2]], params[..., columns.shape[-2] :]
        gaps = thresholds[..., 1:] - thresholds[..., :-1]
        crossed = gaps <= 0
        gaps[crossed] = 1.0
        eta = matvec(columns.mT, slopes.astype(columns.dtype))
        cuts = np.empty((*params.shape[:-1], len(members) + 1), columns.dtype)
        cuts[..., 0], cuts[..., 1:-1], cuts[..., -1] = -np.inf, thresholds, np.inf
        above = np.exp(np.minimum(eta - cuts[..., 1:].take(self.codes, -1), _FAR))
        below = np.exp(np.minimum(cuts.take(self.codes, -1) - eta, _FAR))
        over, under = 1 + above, 1 + below
        by_gap = np.log(-np.expm1(-gaps))
        by_gap[crossed] = -np.inf
        loglik = (self._inner_counts * by_gap).sum(-1)
        loglik -= (self.weights * np.log(over * under)).astype(np.float64).sum(-1)
        above /= over
        below /= under
        gap_slopes = 1 / np.expm1(np.minimum(gaps, _FAR))
        self._evaluated = columns, above, below, gap_slopes

        push = self._inner_counts * gap_slopes
        by_threshold = matvec(members[:-1], above) - matvec(members[1:], below)
        by_threshold = by_threshold.astype(np.float64)
        by_threshold[..., 1:] += push
        by_threshold[..., :-1] -= push
        by_slope = matvec(columns, self.weights * (below - above))
        return loglik, np.concatenate((by_slope, by_threshold), -1)

    def information(self, among: Subset = ...) -> Floats:
        columns, above, below, gap_slopes = (part[among] for part in self._evaluated)
        p, k = columns.shape[-2], len(self._members) - 1
        upper, lower = above * (1 - above), below * (1 - below)
        by_threshold = self._members[:-1] * upper[..., None, :]
        by_threshold += self._members[1:] * lower[..., None, :]
        differences = _differences(k)
        stiffness = self._inner_counts * gap_slopes * (1 + gap_slopes)
        thresholds = (differences.T * stiffness[..., None, :]) @ differences
        diagonal(thresholds)[...] += by_threshold.astype(np.float64).sum(-1)
        information = np.empty((*columns.shape[:-2], p + k, p + k))
        information[..., :p, :p] = weighted_products(columns, self.weights * (upper + lower))
        information[..., p:, :p] = across = -matmul(by_threshold, columns.mT)
        information[..., :p, p:], information[..., p:, p:] = across.mT, thresholds
        return information


@cache
def _differences(thresholds: int) -> Floats:
    return np.diff(np.eye(thresholds), axis=0)
