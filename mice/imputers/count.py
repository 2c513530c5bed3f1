"""Poisson regression, or negative binomial regression when the counts are overdispersed."""

import math
from dataclasses import dataclass

import numpy as np

from mice.arrays import Floats
from mice.data.column import Column, Kind
from mice.imputers.logs import Logs
from mice.imputers.noise import Noise
from mice.imputers.priors import FLAT, slope_penalty
from mice.imputers.protocol import Conditional, Imputer
from mice.imputers.task import Task
from mice.lazy import special
from mice.models.glm import NegativeBinomialGlm, PoissonGlm
from mice.models.newton import maximise

_LOG_SIZES = (-5.0, 14.0)
# Half the 10% point of the likelihood-ratio test, on the boundary: doubt favours overdispersion.
_LEAST_GAIN = 0.82


@dataclass(frozen=True)
class Count(Imputer):
    """Draw counts from a log-linear model. Values may exceed the largest observed one."""

    @property
    def kinds(self) -> frozenset[Kind]:
        return frozenset({Kind.NUMERIC})

    def objection(self, column: Column) -> str | None:
        if objection := super().objection(column):
            return objection
        if column.whole and column.unstandardise(column.support[:1])[0] > -0.5:
            return None
        return "it holds negative or fractional values, which are not counts"

    def fit(self, task: Task, rng: np.random.Generator) -> CountConditional:
        skewed, column = Logs.of(task.X, task.predictor_units), task.column
        X = skewed.beside(task.X)
        y, p = np.rint(column.unstandardise(task.y)), X.shape[1]
        penalty = np.full(p, FLAT)
        penalty[1:] = slope_penalty(np.array(np.count_nonzero(y) + 1.0), p - 1)
        start = task.warm_start
        if start is None or start.size != p:
            start = np.append(math.log(y.mean() + 0.5 / len(y)), np.zeros(p - 1))
        mode = maximise(PoissonGlm(X, y, task.weights), start, penalty)
        task.warm_start = mode.params

        model, size = NegativeBinomialGlm(X, y, task.weights), math.inf
        log_size, _, gain = _fit_size(model, mode.params)
        if gain > _LEAST_GAIN:
            model.size = math.exp(log_size)
            mode = maximise(model, mode.params, penalty)
            log_size, sd, _ = _fit_size(model, mode.params)
            size = math.exp(rng.normal(log_size, sd))
        # A log link turns one outlying predictor into an absurd count, which would then spread.
        ceiling = math.log(2 * y.max() + 1)
        coef = mode.params + mode.deviation(rng)
        return CountConditional(coef, size, ceiling, column.centre, column.scale, skewed)


def _fit_size(model: NegativeBinomialGlm, coef: Floats) -> tuple[float, float, float]:
    """The best log size, its standard error, and its gain in log-likelihood over the Poisson."""
    from scipy.optimize import minimize_scalar

    eta = coef @ model.columns
    values, positions = np.unique(model.y, return_inverse=True)
    weights = np.ones(len(positions)) if model.weights is None else model.weights
    counts = np.bincount(positions, weights)

    def loss(log_size: float) -> float:
        size, log_odds = math.exp(log_size), eta - log_size
        kernel = model.y * log_odds - (model.y + size) * np.logaddexp(0, log_odds)
        constant = special.gammaln(values + size) - special.gammaln(size)
        return -float(weights @ kernel + counts @ constant)

    best = minimize_scalar(loss, bounds=_LOG_SIZES, method="bounded", options={"xatol": 1e-3})
    curvature = (loss(best.x - 0.1) - 2 * best.fun + loss(best.x + 0.1)) / 0.01
    return best.x, 1 / math.sqrt(max(curvature, 1.0)), loss(_LOG_SIZES[1]) - best.fun


@dataclass(slots=True)
class CountConditional(Conditional):
    coef: Floats
    size: float
    ceiling: float
    centre: float
    scale: float
    skewed: Logs

    def mean(self, rows: Floats) -> Floats:
        return (self._expected(rows) - self.centre) / self.scale

    def draw(self, rows: Floats, noise: Noise) -> Floats:
        from scipy import stats

        rate = self._expected(rows)
        if math.isfinite(self.size):
            rate = rate * special.gammaincinv(self.size, noise.uniform()) / self.size
        counts: Floats = stats.poisson.ppf(noise.uniform(), rate).clip(0)
        return (counts - self.centre) / self.scale

    def _expected(self, rows: Floats) -> Floats:
        return np.asarray(np.exp(np.minimum(self.skewed.beside(rows) @ self.coef, self.ceiling)))
