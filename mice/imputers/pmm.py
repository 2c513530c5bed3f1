"""Predictive mean matching (Little 1988), corrected so that its intervals cover."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mice.arrays import Floats, Ints
from mice.data.column import Kind
from mice.errors import require_choice, require_count
from mice.imputers.matching import CorrectedPool, DonorPool
from mice.imputers.noise import Noise
from mice.imputers.protocol import Conditional, Imputer
from mice.imputers.task import Task
from mice.models.cholesky import solve, whiten
from mice.models.linear import LinearFit, fit_linear
from mice.stacks import Random, Scalars, flat, matvec, scatter, spread

_ROWS_PER_PARAMETER = 20


@dataclass(frozen=True)
class PMM(Imputer):
    """Impute observed values from rows with a similar linear prediction.

    Parameters
    ----------
    donors
        How many of the nearest rows to pick from.
    matching
        "corrected" resamples the donors, and moves each donated value by the gap between the two
        predictions before rounding it to an observed value. "classic" is type-1 matching, for
        reproducing published work; its intervals are too short when donors are scarce.
    """

    donors: int = 5
    matching: Literal["corrected", "classic"] = "corrected"

    donates = True

    def __post_init__(self) -> None:
        require_count("donors", self.donors)
        require_choice("matching", self.matching, ("corrected", "classic"))

    @property
    def name(self) -> str:
        return "pmm" if self.matching == "corrected" else "pmm (classic)"

    @property
    def kinds(self) -> frozenset[Kind]:
        return frozenset({Kind.NUMERIC, Kind.BINARY, Kind.ORDINAL})

    def fit(self, task: Task, rng: Random) -> Conditional:
        fit, count = fit_linear(task.cross_products()), len(task.y)
        if self.matching == "classic":
            rows = rng.permutation(count) if task.weights is None else task.resample(rng)
            fitted = task.predict(fit.coefficients()).take(flat(rows, count))
            pool = DonorPool(fitted, task.y.take(rows), self.donors)
            return Match(fit.draw(rng)[0], pool)
        coef, predictions, donated, widening = _resample(task, fit, rng)
        support = task.observed.support
        return Match(coef, CorrectedPool(predictions, donated, self.donors, support, widening))


def _resample(task: Task, fit: LinearFit, rng: Random) -> tuple[Floats, Floats, Floats, Scalars]:
    """A bootstrap sample's coefficients, predictions and values, and its residuals' widening.

    The coefficients are one Newton step from the fit towards the sample's own.
    """
    rows, size, coef = task.resample(rng), task.observed.size, fit.coefficients()
    sample = flat(rows, len(task.y))
    inflation = np.sqrt(size / np.maximum(size - fit.parameters, 1.0))
    counts = _count(sample, len(task.y))
    if fit.shrunk:
        counts -= 1 if task.weights is None else task.weights
    coef += spread(inflation) * solve(fit.factor, task.project_residuals(coef, counts))
    predictions = task.predict(coef)
    widening, few = None, max(2, size / _ROWS_PER_PARAMETER)
    if fit.shrunk:
        predictions -= _own_influence(task, fit, spread(inflation) * counts)
    elif coef.shape[-1] > few:
        # The donors have been fitted twice over, which leaves their residuals too small.
        widening = (inflation * inflation - 1) * (fit.parameters > few)
    return coef, predictions.take(sample), task.y.take(rows), widening


def _count(sample: Ints, size: int) -> Floats:
    """How often each item's sample holds each of its `size` rows."""
    shape = *sample.shape[:-1], size
    return np.bincount(sample.ravel(), None, math.prod(shape)).reshape(shape).astype(np.float64)


def _own_influence(task: Task, fit: LinearFit, extra_counts: Floats) -> Floats:
    """How far each row has pulled its own prediction. Recipients have no such advantage."""
    whitened = np.ascontiguousarray(whiten(fit.factor, task.X.mT))
    reach = (whitened * whitened).sum(axis=-2)
    leverage = np.minimum(reach if task.weights is None else reach * task.weights, 1 - 1e-9)
    residuals = task.y - task.predict(fit.coefficients())
    influence: Floats = residuals * (leverage / (1 - leverage) + reach * extra_counts)
    return influence


@dataclass(slots=True)
class Match(Conditional):
    coef: Floats
    pool: DonorPool

    def among(self, predictors: Ints, width: int) -> Match:
        """The same model for wider rows, which hold its predictors at these positions."""
        return Match(scatter(self.coef, predictors, width), self.pool)

    def draw(self, rows: Floats, noise: Noise) -> Floats:
        return self.pool.draw(matvec(rows, self.coef), noise)
