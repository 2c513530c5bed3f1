"""Logarithms of skewed, positive predictors."""

from dataclasses import dataclass

import numpy as np

from mice.arrays import Floats, Ints

# The variance of a column, over that of its logarithm times its geometric mean. A log-normal
# column passes this if its logarithm has an SD above 0.35.
_SKEWED = 1.2


@dataclass(frozen=True, eq=False)
class Logs:
    positions: Ints  # among the predictors
    units: Floats  # their centres and scales
    least: Floats
    log_units: Floats

    @classmethod
    def of(cls, X: Floats, units: Floats) -> Logs:
        """Of those standardised predictors, shape (rows, variables), that are nearer log-normal."""
        centre, scale = units
        least = X.min(axis=0) * scale + centre
        positive = np.flatnonzero(least[1:] > 1e-12 * scale[1:]) + 1
        numbers = X[:, positive] * scale[positive] + centre[positive]
        logs = np.log(numbers)
        log_units = np.array([logs.mean(axis=0), logs.std(axis=0)])
        spread = np.exp(log_units[0]) * log_units[1]
        is_skewed = (numbers.std(axis=0) > np.sqrt(_SKEWED) * spread) & (log_units[1] > 1e-6)
        chosen = positive[is_skewed]
        return cls(chosen, units[:, chosen], least[chosen], log_units[:, is_skewed])

    def __call__(self, rows: Floats) -> Floats:
        """Standardised, one column each. A value far below those seen counts as a tenth of them."""
        numbers = rows[:, self.positions] * self.units[1] + self.units[0]
        logs = np.log(np.maximum(numbers, self.least / 10))
        return np.asarray((logs - self.log_units[0]) / self.log_units[1])
