"""Donor matching for categorical columns with too many levels for a regression."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mice.arrays import Floats
from mice.data.column import CATEGORICAL, Kind
from mice.errors import require_count
from mice.imputers.noise import Noise, pick
from mice.imputers.protocol import Conditional, Imputer
from mice.imputers.task import Task
from mice.models.cholesky import colour, whiten
from mice.models.linear import ridge_factor

_MOST_SCORES = 6
# An extra, tiny, random coordinate spreads recipients over all the donors that they tie with.
_JITTER = 1e-6


@dataclass(frozen=True)
class Nearest(Imputer):
    """Take the level of a resampled row that is near on the leading discriminant scores.

    Parameters
    ----------
    donors
        How many of the nearest rows to pick from.
    """

    donors: int = 2

    donates = True

    def __post_init__(self) -> None:
        require_count("donors", self.donors)

    @property
    def kinds(self) -> frozenset[Kind]:
        return CATEGORICAL

    def fit(self, task: Task, rng: np.random.Generator) -> Neighbours:
        from scipy.spatial import KDTree

        rows = task.resample(rng)
        rows = rows[task.y[rows].argsort(kind="stable")]
        X, y = task.X.T.take(rows, axis=1).T, task.y[rows]
        axes = _discriminant_axes(X, y)
        points = np.column_stack([X @ axes, _JITTER * rng.random(len(rows))])
        return Neighbours(axes, KDTree(points), y, min(self.donors, len(rows)))


def _discriminant_axes(X: Floats, ordered_codes: Floats) -> Floats:
    """The directions that best separate the levels, each scaled by how well it does."""
    starts = np.flatnonzero(np.diff(ordered_codes, prepend=-1))
    counts = np.diff(starts, append=len(X))
    factor = ridge_factor(X.T @ X, 1.0)
    between = whiten(factor, np.add.reduceat(X.T, starts, axis=1) / np.sqrt(counts))
    between[0] = 0  # the intercept separates nothing
    axes, correlations, _ = np.linalg.svd(between, full_matrices=False)
    kept = slice(_MOST_SCORES)
    return colour(factor, axes[:, kept] * correlations[kept] ** 2 * np.sqrt(len(X)))


@dataclass(slots=True)
class Neighbours(Conditional):
    axes: Floats
    tree: Any
    values: Floats
    donors: int

    def draw(self, rows: Floats, noise: Noise) -> Floats:
        points = np.column_stack([rows @ self.axes, _JITTER * noise.uniform()])
        _, nearest = self.tree.query(points, k=range(1, self.donors + 1))
        donated: Floats = self.values[nearest[np.arange(len(rows)), pick(self.donors, noise)]]
        return donated
