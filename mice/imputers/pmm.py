"""Predictive mean matching (Little 1988), corrected so that its intervals cover."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mice.arrays import Floats
from mice.data.column import Kind
from mice.errors import require_choice, require_count
from mice.imputers.matching import CorrectedPool, DonorPool
from mice.imputers.noise import Noise
from mice.imputers.protocol import Conditional, Imputer
from mice.imputers.task import Task
from mice.models.cholesky import solve, whiten
from mice.models.linear import LinearFit, fit_linear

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

    def fit(self, task: Task, rng: np.random.Generator) -> Conditional:
        fit = fit_linear(task.cross_products())
        if self.matching == "classic":
            fitted = task.predict(fit.coef)
            rows = rng.permutation(len(fitted)) if task.weights is None else task.resample(rng)
            pool = DonorPool(fitted[rows], task.y[rows], self.donors)
            return ClassicMatch(fit.draw(rng)[0], pool)
        coef, predictions, donated, widening = _resample(task, fit, rng)
        support = task.observed.support
        return Match(coef, CorrectedPool(predictions, donated, self.donors, support, widening))


def _resample(
    task: Task, fit: LinearFit, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats, float]:
    """A bootstrap sample's coefficients, predictions and values, and its residuals' widening.

    The coefficients are one Newton step from the fit towards the sample's own.
    """
    rows, size, residuals = task.resample(rng), task.observed.size, task.y - task.predict(fit.coef)
    inflation = math.sqrt(size / max(size - fit.parameters, 1.0))
    pulls: Any = np.bincount(rows, residuals.take(rows), len(residuals))
    if fit.shrunk:
        pulls -= residuals if task.weights is None else task.weights * residuals
    coef = fit.coef + inflation * solve(fit.factor, task.project(pulls))
    predictions = task.predict(coef)
    widening = 0.0
    if fit.shrunk:
        predictions -= _own_influence(task, fit, residuals, inflation * pulls)
    elif fit.parameters > max(2, size / _ROWS_PER_PARAMETER):
        # The donors have been fitted twice over, which leaves their residuals too small.
        widening = inflation**2 - 1
    return coef, predictions.take(rows), task.y.take(rows), widening


def _own_influence(task: Task, fit: LinearFit, residuals: Floats, pulls: Floats) -> Floats:
    """How far each row has pulled its own prediction. Recipients have no such advantage."""
    reach = (whiten(fit.factor, task.X.T) ** 2).sum(axis=0)
    leverage = (reach if task.weights is None else reach * task.weights).clip(max=1 - 1e-9)
    influence: Floats = residuals * leverage / (1 - leverage) + reach * pulls
    return influence


@dataclass(slots=True)
class Match(Conditional):
    coef: Floats
    pool: CorrectedPool

    def draw(self, rows: Floats, noise: Noise) -> Floats:
        return self.pool.draw(rows.dot(self.coef), noise)


@dataclass(slots=True)
class ClassicMatch(Conditional):
    coef: Floats
    pool: DonorPool

    def draw(self, rows: Floats, noise: Noise) -> Floats:
        return self.pool.values.take(self.pool.nearest(rows.dot(self.coef), noise))
