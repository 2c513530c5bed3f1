"""Proportional-odds regression (McCullagh 1980), with a weak prior and drawn coefficients."""

from dataclasses import dataclass

import numpy as np

from mice.arrays import Floats
from mice.data.column import Column, Kind
from mice.imputers.multinomial import too_many_levels
from mice.imputers.noise import Noise
from mice.imputers.priors import FLAT, slope_penalty
from mice.imputers.protocol import Imputer, LevelConditional
from mice.imputers.task import Task
from mice.lazy import special
from mice.models.newton import maximise
from mice.models.proportional_odds import ProportionalOddsModel
from mice.stacks import Random, matvec


@dataclass(frozen=True)
class Ordinal(Imputer):
    """Draw ordered levels from a proportional-odds model."""

    @property
    def kinds(self) -> frozenset[Kind]:
        return frozenset({Kind.ORDINAL, Kind.BINARY})

    def objection(self, column: Column) -> str | None:
        return super().objection(column) or too_many_levels(column)

    def fit(self, task: Task, rng: Random) -> CumulativeConditional:
        X, counts = task.single_precision_X()[..., 1:], task.observed.counts
        *chains, _, p = X.shape
        if task.levels == 1:
            return CumulativeConditional(np.zeros((*chains, p)), np.empty((*chains, 0)))
        penalty = np.full(p + task.levels - 1, FLAT)
        penalty[:p] = slope_penalty(counts.sum() - counts.max(), p)
        start = task.warm_start
        if start is None or start.shape[-1] != penalty.size:
            start = np.zeros((*chains, penalty.size))
            start[..., p:] = special.logit(counts.cumsum()[:-1] / counts.sum())
        model = ProportionalOddsModel(X, task.observed.codes, task.levels, task.weights)
        task.warm_start = params = (mode := maximise(model, start, penalty)).params

        deviation = mode.deviation(rng)
        thresholds = _move_in_order(params.T[p:], deviation.T[p:], int(counts[1:].argmax())).T
        return CumulativeConditional(params[..., :p] + deviation[..., :p], thresholds)


def _move_in_order(thresholds: Floats, deviation: Floats, anchor: int) -> Floats:
    """Move the gaps between thresholds, along the first axis, on the log scale, so none closes."""
    gaps = np.maximum(thresholds[1:] - thresholds[:-1], 1e-9)
    stretch = np.minimum(np.maximum((deviation[1:] - deviation[:-1]) / gaps, -5.0), 5.0)
    steps = np.zeros(thresholds.shape)
    steps[1:] = (gaps * np.exp(stretch)).cumsum(0)
    moved: Floats = steps + (thresholds[anchor] + deviation[anchor] - steps[anchor])
    return moved


@dataclass(slots=True)
class CumulativeConditional(LevelConditional):
    slopes: Floats
    thresholds: Floats

    def draw(self, rows: Floats, noise: Noise) -> Floats:
        latent = matvec(rows[..., 1:], self.slopes) + special.logit(noise.uniform())
        passed = self.thresholds[..., None] <= latent[..., None, :]
        return np.asarray(passed.sum(-2), dtype=np.float64)

    def probabilities(self, rows: Floats) -> Floats:
        cuts = np.concatenate(([-np.inf], self.thresholds, [np.inf]))
        cumulative: Floats = special.expit(cuts[:, None] - rows[:, 1:] @ self.slopes)
        return (cumulative[1:] - cumulative[:-1]).T
