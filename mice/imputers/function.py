"""A plain function as an imputation method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mice.arrays import Floats, Ints
from mice.data.column import Column, Kind
from mice.data.numbers import to_numbers
from mice.errors import listing
from mice.imputers.noise import Noise
from mice.imputers.protocol import Conditional, Imputer
from mice.imputers.task import Task
from mice.lazy import pd


@dataclass(frozen=True)
class Function(Imputer):
    """Call `function(y_observed, X_observed, X_missing, rng)` for the values.

    It works in the table's own terms: `y_observed` and the result hold numbers (days, for dates
    and durations) or labels; the predictors are numbers and 0/1 indicators, with no intercept.
    """

    function: Callable[..., Any]

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def fit(self, task: Task, rng: np.random.Generator) -> Call:
        column, levels, units = task.column, task.observed.levels, task.predictor_units
        encoded = levels[task.observed.codes].astype(np.float64) if task.levels else task.y
        cells = column.decode(encoded)
        y = np.asarray(cells) if task.levels else to_numbers(pd.Series(cells))
        return Call(self.function, y, _in_own_units(task.X, units), units, column, levels)


@dataclass(slots=True)
class Call(Conditional):
    function: Callable[..., Any]
    y: Any
    X: Floats
    units: Floats
    column: Column
    levels: Ints

    def draw(self, rows: Floats, noise: Noise) -> Floats:
        missing, values = _in_own_units(rows, self.units), np.empty(len(rows))
        for part, rng in noise.generators():
            result = np.asarray(self.function(self.y.copy(), self.X.copy(), missing[part], rng))
            if result.shape != values[part].shape:
                raise ValueError(
                    f"it returned shape {result.shape} for {len(values[part])} missing cells; "
                    "return one value per row of X_missing"
                )
            values[part] = self._encode(result)
        return values

    def _encode(self, result: Any) -> Floats:
        if self.column.kind is Kind.NUMERIC:
            return self.column.standardise(result.astype(np.float64))
        codes = self.column.encode(pd.Series(result))
        if (unknown := ~np.isin(codes, self.levels)).any():
            raise ValueError(
                f"it returned {listing(pd.unique(result[unknown]))}; return only observed "
                f"levels ({listing(self.column.levels)})"
            )
        return self.levels.searchsorted(codes).astype(np.float64)


def _in_own_units(X: Floats, units: Floats) -> Floats:
    centre, scale = units[:, 1:]
    values: Floats = X[:, 1:] * scale + centre
    # Rounding error would spoil tests such as X == 1.
    whole = np.rint(values)
    return np.where(np.abs(values - whole) < 1e-12 * scale, whole, values)
