"""Posterior draws of the random intercepts of a linear or logistic two-level model."""

import math

import numpy as np

from mice.arrays import Floats, Ints
from mice.models.cholesky import colour, factorise, solve
from mice.models.lattice import step_nearby

_FIRST_ROUNDS, _ROUNDS = 12, 3
# The scales of the half-normal priors on the intercepts' SD: standardised units, and log-odds.
_LINEAR_SCALE, _LOGISTIC_SCALE = 1.0, 3.0
_SLOPE_PRECISION = 0.04


class Clusters:
    """Each row's cluster, counted from 0. Arrays hold one variable per row of their own."""

    def __init__(self, codes: Ints) -> None:
        self.codes, self.sizes = codes, np.bincount(codes)
        self._starts = self.sizes.cumsum() - self.sizes
        self._order = None if (np.diff(codes) >= 0).all() else codes.argsort(kind="stable")

    def sums(self, values: Floats) -> Floats:
        grouped = values if self._order is None else values.take(self._order, axis=-1)
        return np.add.reduceat(grouped, self._starts, axis=-1)

    def means(self, values: Floats) -> Floats:
        return np.asarray(self.sums(values) / self.sizes)

    def spread(self, per_cluster: Floats) -> Floats:
        return per_cluster.take(self.codes, axis=-1)


def linear_intercepts(
    design: Floats,
    y: Floats,
    fitted: Floats,
    clusters: Clusters,
    state: Floats | None,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Each cluster's intercept, and the state to go on from. `fitted` is 1 where y counts, or 0."""
    joint = _scaled(design, y, fitted, np.empty((len(design) + 1, len(y))))
    products, sums = joint @ joint.T, clusters.sums(joint)
    tau, variance = (0.5, 0.5) if state is None else state
    for _ in range(_FIRST_ROUNDS if state is None else _ROUNDS):
        coef, tau, effects = _round(products / variance, sums / variance, tau, _LINEAR_SCALE, rng)
        line = np.append(-coef, 1.0)
        rss = line @ products @ line - 2 * effects @ (line @ sums) + sums[0] @ effects**2
        variance = (max(rss, 0.0) + 1e-6 * products[0, 0]) / rng.chisquare(products[0, 0] + 1)
    return effects, np.array([tau, variance])


def logistic_intercepts(
    design: Floats,
    y: Floats,
    fitted: Floats,
    clusters: Clusters,
    state: Floats | None,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """The same for y of 0 or 1. Polya-gamma weights make each round a linear one.

    See Polson, Scott and Windle (2013).
    """
    p = len(design)
    if state is None:
        share = (y @ fitted + 0.5) / (fitted.sum() + 1)
        tau, effects = 1.0, np.zeros(len(clusters.sizes))
        coef = np.append(math.log(share / (1 - share)), np.zeros(p - 1))
    else:
        tau, coef, effects = state[0], state[1 : p + 1], state[p + 1 :]
    joint = np.empty((p + 1, len(y)))
    for _ in range(_FIRST_ROUNDS if state is None else _ROUNDS - 1):
        weights = _polya_gamma(coef @ design + clusters.spread(effects), rng)
        root = np.sqrt(weights) * fitted
        _scaled(design, (y - 0.5) / weights, root, joint)
        products = joint @ joint.T
        joint *= root
        sums = clusters.sums(joint)
        coef, tau, effects = _round(products, sums, tau, _LOGISTIC_SCALE, rng)
    return effects, np.concatenate(([tau], coef, effects))


def _scaled(design: Floats, y: Floats, scales: Floats, into: Floats) -> Floats:
    np.multiply(design, scales, into[:-1])
    np.multiply(y, scales, into[-1])
    return into


def _round(
    products: Floats, sums: Floats, tau: float, scale: float, rng: np.random.Generator
) -> tuple[Floats, float, Floats]:
    """Draw the coefficients and the SD with the intercepts integrated out, then the intercepts.

    `products` and the cluster `sums` are those of [design, y], weighted by each row's precision.
    """
    precisions = sums[0]
    shrunk = sums / np.sqrt(precisions + 1 / tau**2)
    marginal = products - shrunk @ shrunk.T
    ridge = _SLOPE_PRECISION + 1e-10 * products[0, 0]
    factor = factorise(marginal[:-1, :-1] + ridge * np.eye(len(products) - 1))
    coef = solve(factor, marginal[-1, :-1]) + colour(factor, rng.standard_normal(len(factor)))
    residuals = sums[-1] - coef @ sums[:-1]

    def log_density(log_tau: Floats) -> Floats:
        variance = np.exp(2 * log_tau)
        inflation = 1 + variance * precisions
        fit = (variance * residuals**2 / inflation - np.log(inflation)).sum(axis=1, keepdims=True)
        return np.asarray((fit - variance / scale**2) / 2 + log_tau)

    spacing = rng.uniform(0.3, 1.5) / math.sqrt(len(precisions))
    tau = math.exp(step_nearby(np.log([tau]), spacing, 16, log_density, rng)[0])
    posterior = precisions + 1 / tau**2
    return coef, tau, residuals / posterior + rng.standard_normal(len(posterior)) / posterior**0.5


def _polya_gamma(eta: Floats, rng: np.random.Generator) -> Floats:
    """PG(1, eta): the first terms of its series at random, and the rest at their mean."""
    terms = 1 / (2 * np.pi**2 * np.arange(0.5, 5)[:, None] ** 2 + eta**2 / 2)
    size = np.abs(eta) + 1e-9
    noise = (terms * (rng.standard_exponential(terms.shape) - 1)).sum(axis=0)
    return np.asarray(np.tanh(size / 2) / (2 * size) + noise)
