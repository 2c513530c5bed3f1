"""Multinomial logistic regression."""

from itertools import combinations
from typing import TypeVar

import numpy as np

from mice.arrays import Floats, Ints, Reals
from mice.models.products import weighted_products

_Real = TypeVar("_Real", bound=Reals)


class SoftmaxModel:
    """The log-likelihood, with one row of coefficients for each level but the reference.

    Each row's terms are computed in the precision of X.
    """

    def __init__(
        self, X: Reals, codes: Ints, others: Ints, reference: int, weights: Floats | None
    ) -> None:
        self.columns, self.rows = X.T, len(codes)
        self.weights = None if weights is None else weights.astype(X.dtype)
        self.others, self.reference = others, reference
        self._indicators = (codes == others[:, None]).astype(X.dtype)

    def evaluate(self, params: Floats) -> tuple[float, Floats]:
        eta = params.astype(self.columns.dtype).reshape(len(self.others), -1).dot(self.columns)
        top, own = eta.max(axis=0, initial=0.0), (eta * self._indicators).sum(axis=0)
        eta -= top
        odds = np.exp(eta, out=eta)
        reference = np.exp(-top)
        total = odds.sum(axis=0) + reference
        odds /= total
        self._shares, self._reference_share = odds, reference / total
        loglik = self._weighted(own - top - np.log(total)).sum(dtype=np.float64)
        gradient = self.columns.dot(self._weighted(self._indicators - odds).T)
        return float(loglik), gradient.ravel("F").astype(np.float64)

    def information(self) -> Floats:
        # Each pair of levels gives X' diag(p_k p_l) X, and the diagonal blocks are their sums.
        k, p = len(self.others), len(self.columns)
        shares = [*self._shares, self._reference_share]
        blocks = np.zeros((k + 1, k + 1, p, p))
        for first, second in combinations(range(k + 1), 2):
            both = self._weighted(shares[first] * shares[second])
            blocks[first, second] = blocks[second, first] = weighted_products(self.columns, both)
        own = np.arange(k)
        blocks[own, own] = -blocks[:k].sum(axis=1)
        return -blocks[:k, :k].transpose(0, 2, 1, 3).reshape(k * p, k * p)

    def _weighted(self, values: Reals) -> Reals:
        return values if self.weights is None else values * self.weights


def softmax_shares(eta: _Real) -> _Real:
    """Probabilities from log-odds, with levels along the first axis. Overwrites `eta`."""
    eta -= eta.max(axis=0)
    np.exp(eta, out=eta)
    eta /= eta.sum(axis=0)
    return eta
