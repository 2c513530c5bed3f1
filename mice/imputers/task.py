"""What an imputer is given to fit. Everything costly is computed only when asked for."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mice.arrays import Floats, Ints, Reals
from mice.imputers.observed import Observed
from mice.models.products import weighted_contrast, weighted_products
from mice.stacks import Random, gram, matvec, scatter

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
        outcome: int | None = None,
    ) -> None:
        """`outcome` is the design's variable that holds y, if one does."""
        self.observed = observed
        self.weights, self.column = observed.weights, observed.column
        self.levels = len(observed.levels)
        self.warm_start = warm_start
        self.notes: list[str] = []
        self._design, self._predictors, self._units = design, predictors, units
        self._shared_products, self._outcome = shared_products, outcome
        self._y: Floats | None = None
        self._known_rows: Ints | None = None
        self._joint: Floats | None = None  # [X, y], transposed, once something has asked for it

    @property
    def y(self) -> Floats:
        if self._y is None:
            observed, held = self.observed, self._outcome
            self._y = observed.y if held is None else observed.y_from(self._design, held)
        return self._y

    @property
    def _rows(self) -> Ints:
        if self._known_rows is None:
            self._known_rows = self.observed.rows
        return self._known_rows

    @property
    def X(self) -> Floats:
        return self._with_outcome()[..., :-1, :].mT

    def single_precision_X(self) -> Reals:
        """A copy of X for iterative fits, which it makes about twice as fast."""
        columns: Reals = self._gather(np.float32, 0)
        return columns.mT

    @property
    def predictor_units(self) -> Floats:
        """Each predictor's centre and scale: X * scale + centre is in the table's own units."""
        return self._units[:, self._predictors]

    def cross_products(self) -> Floats:
        """The (weighted) cross-products of [X, y]."""
        if self._shared_products is not None:
            return self._shared_products()
        joint = self._with_outcome()
        return gram(joint) if self.weights is None else weighted_products(joint, self.weights)

    def predict(self, coef: Floats) -> Floats:
        """X @ coef, without building X where that is faster."""
        if self._joint is not None:
            return matvec(self.X, coef)
        padded = scatter(coef, self._predictors, self._design.shape[-2])
        return np.asarray(matvec(self._design.mT, padded).take(self._rows, -1))

    def project(self, values: Floats) -> Floats:
        """X' @ values, without building X where that is faster."""
        if self._joint is not None:
            return matvec(self.X.mT, values)
        padded = scatter(values, self._rows, self._design.shape[-1])
        return np.asarray(matvec(self._design, padded).take(self._predictors, -1))

    def project_residuals(self, coef: Floats, weights: Floats) -> Floats:
        """X' @ (weights * (y - X @ coef)), in one pass over the table where that is faster."""
        if self._joint is not None or self._outcome is None:
            return self.project(weights * (self.y - self.predict(coef)))
        width, length = self._design.shape[-2:]
        contrast = scatter(-coef, self._predictors, width)
        contrast[..., self._outcome] = 1
        padded = scatter(weights, self._rows, length)
        return weighted_contrast(self._design, padded, contrast).take(self._predictors, -1)

    def resample(self, rng: Random) -> Ints:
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

    def _gather(self, dtype: type, spare: int) -> Any:
        """X, transposed, with room for some more variables."""
        design, variables, rows = self._design, self._predictors, self._rows
        *chains, width, length = design.shape
        gathered: Reals = np.empty((*chains, len(variables) + spare, len(rows)), dtype)
        into = gathered[..., : len(variables), :]
        if len(rows) > _MANY_ROWS:  # one at a time, so that no copy in between leaves the cache
            for chain in np.ndindex(*chains):
                for variable, room in zip(variables, into[chain], strict=True):
                    room[:] = design[chain][variable].take(rows)
        elif len(variables) * length < width * len(rows):
            into[:] = design.take(variables, -2).take(rows, -1)
        else:
            into[:] = design.take(rows, -1).take(variables, -2)
        return gathered

    def _with_outcome(self) -> Floats:
        if self._joint is None:
            self._joint = self._gather(np.float64, 1)
            self._joint[..., -1, :] = self.y
        return self._joint
