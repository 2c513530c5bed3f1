"""Log-likelihoods of the logistic, Poisson and negative binomial regressions."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from mice.arrays import Floats
from mice.lazy import special
from mice.models.products import weighted_products
from mice.stacks import matvec

_LARGEST_LOG = 300.0


class Glm(ABC):
    """A likelihood in which each row depends on one linear predictor.

    X may be a stack of designs, each with its own row of parameters. Their log-likelihoods add up.
    """

    def __init__(
        self, X: Floats, y: Floats, weights: Floats | None = None, offset: Floats | float = 0.0
    ) -> None:
        self.columns, self.y, self.rows = X.mT, y, y.shape[-1]
        self.weights, self.offset = weights, offset

    @abstractmethod
    def terms(self, eta: Floats) -> Iterator[Floats]:
        """Per row: the log-likelihood up to a constant, its slope, and its negative curvature.

        Each is computed only when it is asked for.
        """

    def evaluate(self, params: Floats) -> tuple[float, Floats]:
        terms = self.terms(matvec(self.columns.mT, params) + self.offset)
        loglik, self._slope, self._curvature = (
            terms if self.weights is None else (term * self.weights for term in terms)
        )
        return float(loglik.sum()), matvec(self.columns, self._slope)

    def information(self) -> Floats:
        return weighted_products(self.columns, self._curvature)

    def scores(self) -> Floats:
        """Each row's weighted share of the gradient at the last point, in the shape of X."""
        return (self.columns * self._slope[..., None, :]).mT


class BinomialGlm(Glm):
    def terms(self, eta: Floats) -> Iterator[Floats]:
        # One exponential serves all three, and is several times faster than expit and logaddexp.
        odds, is_likely = np.copysign(eta, -1.0), (eta > 0).astype(np.float64)
        total, surprise = 1 + np.exp(odds, out=odds), self.y - is_likely
        loglik = surprise * eta
        loglik -= np.log(total)
        yield loglik
        lesser = odds / total
        yield surprise + np.copysign(lesser, is_likely - 0.5)
        yield lesser / total


class PoissonGlm(Glm):
    def terms(self, eta: Floats) -> Iterator[Floats]:
        mean = np.exp(np.minimum(eta, _LARGEST_LOG))
        yield self.y * eta - mean
        yield from (self.y - mean, mean)


class NegativeBinomialGlm(Glm):
    """Counts with variance mean + mean^2 / size."""

    size: float

    def terms(self, eta: Floats) -> Iterator[Floats]:
        log_odds = eta - np.log(self.size)
        share, total = special.expit(log_odds), self.y + self.size
        yield self.y * log_odds - total * np.logaddexp(0, log_odds)
        yield from (self.y - total * share, total * share * (1 - share))
