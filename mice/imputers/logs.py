"""Logarithms of skewed predictors.

On its own scale, such a predictor enters a log-linear model exponentially. Its long tail then gives
huge imputations, which feed back through the other columns' models.
"""

from dataclasses import dataclass

import numpy as np

from mice.arrays import Floats, Ints

# The SD of a column, over that of its logarithm times its geometric mean. A log-normal column
# passes this if its logarithm has an SD above 0.35.
_SKEWED = 1.095
_ZERO = 1e-12  # in SDs
_ADDED_TO_ZEROS = 0.25  # of the mean


@dataclass(frozen=True, eq=False)
class Logs:
    positions: Ints  # among the predictors
    origins: Floats  # standardised
    floors: Floats
    units: Floats  # the logarithms' centres and scales

    @classmethod
    def of(cls, X: Floats, units: Floats) -> Logs:
        """Of the predictors in X that are never negative, and are nearer log-normal than normal."""
        zero, least = -units[0] / units[1], X.min(axis=0)
        found = np.flatnonzero(least > zero - _ZERO)
        X, zero, least = X[:, found], zero[found], least[found]
        mean, sd = X.mean(axis=0), X.std(axis=0)
        # Only a variable of two values, such as an indicator, has the most variance for its range.
        varies = sd**2 < 0.999 * (X.max(axis=0) - mean) * (mean - least)
        origins = np.where(least > zero + _ZERO, zero, zero - _ADDED_TO_ZEROS * (mean - zero))
        logs = np.log(X[:, varies] - origins[varies])
        centre, scale = logs.mean(axis=0), logs.std(axis=0)
        is_skewed = (sd[varies] > _SKEWED * np.exp(centre) * scale) & (scale > 1e-6)
        kept = np.flatnonzero(varies)[is_skewed]
        floors = (least - origins)[kept] / 10
        return cls(found[kept], origins[kept], floors, np.array([centre, scale])[:, is_skewed])

    def __call__(self, rows: Floats) -> Floats:
        """Standardised, one column each. A value far below those seen counts as a tenth of them."""
        logs = np.log(np.maximum(rows[:, self.positions] - self.origins, self.floors))
        return np.asarray((logs - self.units[0]) / self.units[1])

    def beside(self, rows: Floats) -> Floats:
        """The predictors, and then these."""
        return np.vstack([rows.T, self(rows).T]).T if len(self.positions) else rows
