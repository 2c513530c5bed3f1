"""The cells that a column's model is fitted to."""

from functools import cached_property

import numpy as np

from mice.arrays import Floats, Ints
from mice.data.column import CATEGORICAL, Column
from mice.imputers.support import Support


def effective_weights(weights: Floats) -> Floats:
    """Scaled to sum to Kish's effective sample size, so that posteriors are not too narrow."""
    return weights * float(weights.sum() / (weights @ weights))


class Observed:
    """The known cells of one column. They stay the same from sweep to sweep."""

    def __init__(self, column: Column, rows: Ints, values: Floats, weights: Floats | None) -> None:
        self.column, self._rows, self._y = column, rows, values
        self.weights = None
        self.count, self.size = len(rows), float(len(rows))  # the size is the effective count
        if weights is not None:
            self.weights = effective_weights(weights)
            self.size = float(self.weights.sum())
        # The column's codes of the levels seen in these rows; y counts those from 0.
        self.levels = np.empty(0, dtype=np.intp)
        if column.kind in CATEGORICAL:
            codes = values.astype(np.intp)
            seen = np.bincount(codes) > 0
            self.levels = np.flatnonzero(seen)
            self._y = (seen.cumsum() - 1.0).take(codes)
        self._y.flags.writeable = False

    @property
    def rows(self) -> Ints:
        return self._rows

    @property
    def y(self) -> Floats:
        return self._y

    def y_from(self, design: Floats, variable: int) -> Floats:
        """`y`, for a caller whose design, or stack of them, holds it in this variable."""
        return self._y

    @cached_property
    def codes(self) -> Ints:
        return self.y.astype(np.intp)

    @cached_property
    def counts(self) -> Floats:
        return np.bincount(self.codes, self.weights).astype(np.float64)

    @cached_property
    def support(self) -> Support:
        return Support(self.y, self.column.support)

    @cached_property
    def cumulative_weights(self) -> Floats | None:
        return None if self.weights is None else self.weights.cumsum()
