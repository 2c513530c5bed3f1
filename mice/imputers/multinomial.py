"""Logistic and multinomial logistic regression, with a weak prior and drawn coefficients."""

from dataclasses import dataclass

import numpy as np

from mice.arrays import Floats, Reals
from mice.data.column import CATEGORICAL, Column, Kind
from mice.imputers.priors import FLAT, slope_penalty
from mice.imputers.protocol import Imputer, LevelConditional
from mice.imputers.task import Task
from mice.models.newton import maximise
from mice.models.softmax import SoftmaxModel, softmax_shares
from mice.stacks import Random, matmul, matvec

MOST_LEVELS = 100
_TINY = 1e-25


@dataclass(frozen=True)
class Multinomial(Imputer):
    """Draw unordered levels from a multinomial logistic regression."""

    @property
    def kinds(self) -> frozenset[Kind]:
        return CATEGORICAL

    def objection(self, column: Column) -> str | None:
        return super().objection(column) or too_many_levels(column)

    def fit(self, task: Task, rng: Random) -> SoftmaxConditional:
        X, counts = task.single_precision_X(), task.observed.counts
        *chains, _, p = X.shape
        coef = np.zeros((*chains, task.levels, p))
        if task.levels == 1:
            return SoftmaxConditional(coef)
        reference = int(counts.argmax())
        others = np.flatnonzero(np.arange(task.levels) != reference)
        penalty = np.full((len(others), p), FLAT)
        penalty[:, 1:] = slope_penalty(counts[others], p - 1)[:, None]
        start = task.warm_start
        if start is None or start.shape[-1] != penalty.size:
            coef[..., 0] = np.log(counts / counts[reference])
            start = coef.take(others, -2).reshape(*chains, -1)
        model = SoftmaxModel(X, task.observed.codes, others, reference, task.weights)
        mode = maximise(model, start, penalty.ravel())
        task.warm_start = mode.params

        deviation = mode.deviation(rng)
        coef[..., others, :] = (mode.params + deviation).reshape(*chains, -1, p)
        change = np.zeros(coef.shape[:-1])
        change[..., others] = matvec(mode.factor, matvec(mode.factor.mT, deviation))[..., ::p]
        change[..., reference] = -change.sum(-1)
        # Taking off half the variance keeps a rare level's mean count at the one observed.
        totals = counts * np.exp((change - 0.5) / np.maximum(counts, 1.0))
        coef[..., 0] += _intercept_correction(task, X, coef, totals)
        return SoftmaxConditional(coef)


@dataclass(frozen=True)
class Logistic(Multinomial):
    """Draw one of two levels from a logistic regression."""

    @property
    def kinds(self) -> frozenset[Kind]:
        return frozenset({Kind.BINARY})


def too_many_levels(column: Column) -> str | None:
    if len(column.support) <= MOST_LEVELS:
        return None
    return f"it has {len(column.support)} levels, and the method takes at most {MOST_LEVELS}"


def _intercept_correction(task: Task, X: Reals, coef: Floats, totals: Floats) -> Floats:
    """Move the intercepts until the levels' expected totals are those that the draw implies.

    Noise in many slopes would otherwise raise the share of every rare level, which the exact
    posterior does not do.
    """
    shares = softmax_shares(matmul(coef.astype(X.dtype), X.mT))
    weights = 1.0 if task.weights is None else task.weights.astype(X.dtype)
    totals = totals * (task.observed.size / totals.sum(-1, keepdims=True))
    odds = np.ones(totals.shape)
    for _ in range(3):
        expected = matvec(shares, weights / (matvec(shares.mT, odds.astype(X.dtype)) + _TINY))
        odds = totals / (expected + _TINY)
    return np.log(odds)


@dataclass(slots=True)
class SoftmaxConditional(LevelConditional):
    coef: Floats

    def probabilities(self, rows: Floats) -> Floats:
        return np.asarray(softmax_shares(self.coef @ rows.mT).mT)
