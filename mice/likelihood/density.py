"""Any density that the user can write down, integrated numerically."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from mice.arrays import Floats, Ints, Mask
from mice.display import Summary, plural
from mice.errors import MiceError
from mice.likelihood.model import Model, Weight, log_or_minus_infinity
from mice.likelihood.quadrature import integrate, require_few

_OFFSETS = np.geomspace(1e-9, 1e12, 500)


class Density(Model):
    """A continuous distribution given by its density, whose marginals are found by quadrature.

    Parameters
    ----------
    pdf
        Takes one complete record, a 1-D array, and returns its density.
    support
        One pair (low, high) for each coordinate. An open end is ``None`` or infinite.
    """

    def __init__(
        self, pdf: Callable[[Floats], Any], support: Sequence[tuple[float | None, float | None]]
    ) -> None:
        if not callable(pdf):
            raise MiceError(f"pdf must be a function of one record; got {type(pdf).__name__}.")
        problem = MiceError(
            "support must give one (low, high) pair for each coordinate, with low < high, as in "
            f"[(0, np.inf), (-1, 1)]; got {support!r}."
        )
        try:
            ends = np.array(support, dtype=np.float64, ndmin=2)
        except TypeError, ValueError:
            raise problem from None
        if ends.shape[1:] != (2,):
            raise problem
        self.pdf, self.dimension = pdf, len(ends)
        self.support: Floats = np.where(np.isnan(ends), [-np.inf, np.inf], ends)
        if not (self.support[:, 0] < self.support[:, 1]).all():
            raise problem

    def require_integrable(self, gaps: Mask, purpose: str) -> None:
        require_few(gaps, purpose)

    def log_integrals(self, records: Floats, observed: Mask, weight: Weight | None) -> Floats:
        low, high = self.support.T
        gaps = np.flatnonzero(~observed)
        inside = ~((records < low) | (records > high)).any(axis=1)
        values, region = np.zeros(len(records)), None
        for row in np.flatnonzero(inside):
            record = records[row]
            if len(gaps) == 0:
                values[row] = self._height(record.copy(), weight)
                continue
            if region is not None:
                values[row] = self._integral(record, gaps, weight, region)
            # Where the last record had its mass, this one may have none.
            if values[row] == 0 and (own := self._locate(record, gaps)) is not None:
                region = own
                values[row] = self._integral(record, gaps, weight, region)
        if len(gaps) and inside.any() and region is None:
            self._require_mass()
        return log_or_minus_infinity(values)

    def _height(self, x: Floats, weight: Weight | None) -> float:
        returned = self.pdf(x)
        height = float(np.sum(returned)) if isinstance(returned, np.ndarray) else returned
        if getattr(returned, "size", 1) != 1 or height is None or not height >= 0:
            raise MiceError(
                f"pdf must return one non-negative number, but gave {returned!r} at {x}. Check it, "
                "and that the support holds only values where it is defined."
            )
        return float(height * weight(x) if weight and height else height)

    def _integral(
        self, record: Floats, gaps: Ints, weight: Weight | None, region: tuple[Floats, Floats]
    ) -> float:
        def function(filling: Floats) -> float:
            x = record.copy()
            x[gaps] = filling
            return self._height(x, weight)

        with np.errstate(over="ignore"):
            return integrate(function, self.support[gaps], *region)

    def _locate(self, record: Floats, gaps: Ints) -> tuple[Floats, Floats] | None:
        """Roughly where the gaps' mass lies, and how widely: quadrature alone can miss it."""
        for start in self._starts(record):
            x, scale = start, np.zeros(self.dimension)
            for axis in np.tile(gaps, 2):
                x[axis], scale[axis] = self._scan(x.copy(), axis)
            if (scale[gaps] > 0).all():
                return x[gaps], scale[gaps]
        return None

    def _starts(self, record: Floats) -> Iterator[Floats]:
        """The record with its gaps filled by ever wilder guesses."""
        low, high = self.support.T
        gaps, bounded = np.isnan(record), np.isfinite(low) & np.isfinite(high)
        first, last = np.where(bounded, low, 0.0), np.where(bounded, high, 0.0)
        anchor = np.where(bounded, (first + last) / 2, np.clip(0.0, low + 1, high - 1))
        yield np.where(gaps, anchor, record)
        # The coordinates of one record are often alike in size.
        for guess in record[~gaps]:
            yield np.where(gaps, np.where((low < guess) & (guess < high), guess, anchor), record)
        # Mass that no axis meets, such as that of ordered coordinates.
        shares = np.random.default_rng(0).random((2000, self.dimension))
        wide = anchor + np.abs(record[~gaps]).max(initial=1.0) * np.tan(np.pi * (shares - 0.5))
        for point in np.where(bounded, first + shares * (last - first), wide):
            x = np.where(gaps, point, record)
            if ((low <= x) & (x <= high)).all() and self._probe(x) > 0:
                yield x

    def _probe(self, x: Floats) -> float:
        """The density at a point that may lie so far out that its arithmetic fails."""
        try:
            with np.errstate(all="ignore"):
                return float(np.sum(self.pdf(x.copy())))
        except OverflowError:
            return 0.0

    def _scan(self, x: Floats, axis: int) -> tuple[float, float]:
        """The median and spread along one axis through x; no spread if nothing is found."""
        start, (low, high) = x[axis], self.support[axis]
        parts = [x[axis] - _OFFSETS, x[axis : axis + 1], x[axis] + _OFFSETS]
        parts += [low + _OFFSETS[:250:5], high - _OFFSETS[:250:5]]
        if math.isfinite(high - low):
            parts.append(np.linspace(low, high, 500))
        grid = np.unique(np.concatenate(parts))
        grid = grid[(low < grid) & (grid < high)]
        heights = np.zeros(len(grid))
        for place, value in enumerate(grid):
            x[axis] = value
            heights[place] = self._probe(x)
        if (heights < 0).any():
            x[axis] = grid[heights.argmin()]
            self._height(x, None)
        mass = np.cumsum(np.where(np.isfinite(heights), heights, 0.0) * np.gradient(grid))
        if not mass[-1] > 0:
            return start, 0.0
        first, median, last = mass.searchsorted(mass[-1] * np.array([0.16, 0.5, 0.84]))
        return grid[median], (grid[min(last + 1, len(grid) - 1)] - grid[max(first - 1, 0)]) / 2

    def _require_mass(self) -> None:
        if self._locate(np.full(self.dimension, np.nan), np.arange(self.dimension)) is None:
            raise MiceError(
                "pdf is zero or undefined wherever it was tried. Check it, and narrow the support "
                "to the range that holds its mass."
            )

    def summary(self) -> Summary:
        ranges = " x ".join(f"({low:g}, {high:g})" for low, high in self.support)
        return Summary((f"Density of {plural(self.dimension, 'coordinate')} on {ranges}",))
