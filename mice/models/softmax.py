"""Multinomial logistic regression."""

from itertools import combinations

import numpy as np

from mice.arrays import Floats, Ints, Reals
from mice.models.products import weighted_products
from mice.stacks import Scalars, Subset, matmul


class SoftmaxModel:
    """The log-likelihood, with one row of coefficients for each level but the reference.

    X may be a stack. Each row's terms are computed in its precision.
    """

    def __init__(
        self, X: Reals, codes: Ints, others: Ints, reference: int, weights: Floats | None
    ) -> None:
        self.columns, self.rows = X.mT, len(codes)
        self.weights = None if weights is None else weights.astype(X.dtype)
        self.others, self.reference = others, reference
        self._indicators = (codes == others[:, None]).astype(X.dtype)

    def evaluate(self, params: Floats, items: Subset = ...) -> tuple[Scalars, Floats]:
        self._evaluated = columns = self.columns[items]
        coef = params.astype(columns.dtype).reshape(*params.shape[:-1], len(self.others), -1)
        eta = matmul(coef, columns)
        top = eta.max(axis=-2, initial=0.0, keepdims=True)
        own = (eta * self._indicators).sum(axis=-2, keepdims=True)
        eta -= top
        odds = np.exp(eta, out=eta)
        reference = np.exp(-top)
        total = odds.sum(axis=-2, keepdims=True) + reference
        odds /= total
        self._shares = odds, reference / total
        loglik = self._weighted(own - top - np.log(total))[..., 0, :].astype(np.float64).sum(-1)
        gradient = matmul(columns, self._weighted(self._indicators - odds).mT)
        return loglik, gradient.mT.reshape(params.shape).astype(np.float64)

    def information(self, among: Subset = ...) -> Floats:
        # Each pair of levels gives X' diag(p_k p_l) X, and the diagonal blocks are their sums.
        columns, k = self._evaluated[among], len(self.others)
        *items, p, _ = columns.shape
        shares = [share for part in self._shares for share in part[among].swapaxes(0, -2)]
        blocks = np.zeros((*items, k + 1, p, k + 1, p))
        for first, second in combinations(range(k + 1), 2):
            pair = weighted_products(columns, self._weighted(shares[first] * shares[second]))
            blocks[..., first, :, second, :] = blocks[..., second, :, first, :] = -pair
            blocks[..., first, :, first, :] += pair
            blocks[..., second, :, second, :] += pair
        return blocks[..., :k, :, :k, :].reshape(*items, k * p, k * p)

    def _weighted(self, values: Reals) -> Reals:
        return values if self.weights is None else values * self.weights


def softmax_shares[Real: Reals](eta: Real) -> Real:
    """Probabilities from log-odds of shape (levels, rows), or a stack. Overwrites `eta`."""
    np.subtract(eta, eta.max(axis=-2, keepdims=True), out=eta)
    np.exp(eta, out=eta)
    np.divide(eta, eta.sum(axis=-2, keepdims=True), out=eta)
    return eta
