"""The approximate Bayesian bootstrap (Rubin and Schenker 1986)."""

from dataclasses import dataclass

import numpy as np

from mice.arrays import Floats
from mice.imputers.noise import Noise, pick
from mice.imputers.protocol import Conditional, Imputer
from mice.imputers.task import Task
from mice.stacks import Random, flat


@dataclass(frozen=True)
class Sample(Imputer):
    """Draw from the column's observed values, ignoring every other column."""

    donates = True

    def fit(self, task: Task, rng: Random) -> Urn:
        return Urn(task.y.take(task.resample(rng)), task.levels)


@dataclass(slots=True)
class Urn(Conditional):
    values: Floats
    levels: int

    def draw(self, rows: Floats, noise: Noise) -> Floats:
        size = self.values.shape[-1]
        return self.values.take(flat(pick(size, noise), size))

    def mean(self, rows: Floats) -> Floats:
        return np.full(len(rows), self.values.mean())

    def probabilities(self, rows: Floats) -> Floats | None:
        if not self.levels:
            return None
        shares = np.bincount(self.values.astype(np.intp), minlength=self.levels) / len(self.values)
        return np.tile(shares, (len(rows), 1))
