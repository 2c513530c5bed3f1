"""What an imputer is given to fit. Everything costly is computed only when asked for."""

from collections.abc import Callable

import numpy as np

from mice.arrays import Floats, Ints, Reals
from mice.imputers.observed import Observed
from mice.models.products import weighted_products

_MANY_ROWS = 2000


class Task:
    """One column's regression, on the rows where it is known.

    Attributes
    ----------
    y
        The known values: standardised numbers, or level codes counted from 0.
    X
        Their predictors. The first column is all ones, numbers are standardised, and a
        categorical predictor is a set of centred indicators.
    levels
        The number of levels, or 0 for a numeric column.
    weights
        Sampling weights that sum to the effective number of rows, or None.
    column
        The column's encoding, for methods that need its own units.
    warm_start
        An array that this imputer left here in the previous sweep, or None.
    """

    def __init__(
        self,
        observed: Observed,
        design: Floats,
        predictors: Ints,
        units: Floats,
        shared_products: Callable[[], Floats] | None = None,
        warm_start: Floats | None = None,
    ) -> None:
        self.observed = observed
        self.y, self.weights, self.column = observed.y, observed.weights, observed.column
        self.levels = len(observed.levels)
        self.warm_start = warm_start
        self.notes: list[str] = []
        self._design, self._predictors, self._units = design, predictors, units
        self._shared_products = shared_products
        self._rows = observed.rows
        # [X, y] and X, transposed, once something has asked for them.
        self._joint: Floats | None = None
        self._columns: Floats | None = None

    @property
    def X(self) -> Floats:
        return self._with_outcome()[:-1].T

    def single_precision_X(self) -> Reals:
        """A copy of X for iterative fits, which it makes about twice as fast."""
        columns = np.empty((len(self._predictors), len(self._rows)), np.float32)
        self._gather(columns)
        return columns.T

    @property
    def predictor_units(self) -> Floats:
        """Each predictor's centre and scale: X * scale + centre is in the table's own units."""
        return self._units[:, self._predictors]

    def cross_products(self) -> Floats:
        """The (weighted) cross-products of [X, y]."""
        if self._shared_products is not None:
            return self._shared_products()
        joint = self._with_outcome()
        if self.weights is not None:
            return weighted_products(joint, self.weights)
        products: Floats = joint.dot(joint.T)
        return products

    def predict(self, coef: Floats) -> Floats:
        """X @ coef, without building X where that is faster."""
        if self._columns is not None:
            predictions: Floats = coef.dot(self._columns)
        else:
            padded = np.zeros(len(self._design))
            padded[self._predictors] = coef
            predictions = padded.dot(self._design).take(self._rows)
        return predictions

    def project(self, values: Floats) -> Floats:
        """X' @ values, without building X where that is faster."""
        if self._columns is not None:
            sums: Floats = self._columns.dot(values)
        else:
            padded = np.zeros(self._design.shape[1])
            padded[self._rows] = values
            sums = self._design.dot(padded).take(self._predictors)
        return sums

    def resample(self, rng: np.random.Generator) -> Ints:
        """The positions of a bootstrap sample. It respects the weights, so fit it unweighted."""
        size, cumulative = self.observed.size, self.observed.cumulative_weights
        points = rng.random(max(round(size), 1))
        points *= size
        return (
            points.astype(np.intp) if cumulative is None else cumulative[:-1].searchsorted(points)
        )

    def note(self, message: str) -> None:
        """Record something unusual in the run's events."""
        self.notes.append(message)

    def _gather(self, into: Reals) -> None:
        """Copy the predictors at the known rows, one variable per row of `into`."""
        design, variables, rows = self._design, self._predictors, self._rows
        if len(rows) > _MANY_ROWS:  # one at a time, so that no copy in between leaves the cache
            for variable, row in zip(variables, into, strict=True):
                row[:] = design[variable].take(rows)
        elif len(variables) * design.shape[1] < len(design) * len(rows):
            into[:] = design.take(variables, 0).take(rows, 1)
        else:
            into[:] = design.take(rows, 1).take(variables, 0)

    def _with_outcome(self) -> Floats:
        if self._joint is None:
            self._joint = np.empty((len(self._predictors) + 1, len(self._rows)))
            self._columns = self._joint[:-1]
            self._gather(self._columns)
            self._joint[-1] = self.y
        return self._joint
