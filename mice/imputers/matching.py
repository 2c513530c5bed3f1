"""Finding donors whose predictions are near a recipient's."""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from mice.arrays import Floats, Ints, counting, look_up
from mice.imputers.noise import Noise, pick
from mice.imputers.support import Support

# Predictions tie within one tick: identical rows do not always get identical products from BLAS.
# The odd scale keeps round predictions away from the edges of ticks.
_TICKS_PER_SD = 1e9 * math.pi / 3
# Shorter ties are in random order already, and arise from resampling alone.
_LONG_TIE = 10
FURTHEST = 4096.0
_BINS = 20
_WIDEST = 6  # bins
_LEAST_WINDOW = 15  # donors
# F ratios for lack of fit. Resampling alone gives about 2.
_STRAIGHT, _BENT = 3.0, 5.0
_TIED = np.array(1e-9)


class _Packing(NamedTuple):
    """How a prediction and a position share an integer. NumPy takes arrays faster than numbers."""

    bits: Ints
    mask: Ints
    tick: Floats
    ticks_per_sd: Floats
    margin: Floats


@cache
def _packing(bits: int) -> _Packing:
    tick = max(1 / _TICKS_PER_SD, FURTHEST * 2.0 ** (bits - 62))
    return _Packing(*map(np.array, (bits, 2**bits - 1, tick, 1 / tick, 4 * tick)))


class DonorPool:
    """Donors in the order of their predictions. Tied donors stay in the order given.

    Predictions are on the standardised scale, and at most about `FURTHEST` from zero.
    """

    def __init__(self, predictions: Floats, values: Floats, donors: int) -> None:
        size = len(values)
        self._packing = packing = _packing(size.bit_length())
        # One sort of keys that carry the position is stable, and twice as fast as an argsort.
        keys = (predictions * packing.ticks_per_sd).astype(np.int64)
        keys <<= packing.bits
        keys += counting(size, np.int64)
        keys.sort()
        self.values = values.take(keys & packing.mask)
        keys >>= packing.bits
        self.predictions: Floats = keys.astype(np.float64)
        self.predictions *= packing.tick
        self.donors = min(donors, size)
        # The window of nearest donors moves on whenever the target passes its midpoint.
        self._midpoints = self.predictions[: -self.donors] + self.predictions[self.donors :]

    def nearest(self, predictions: Floats, noise: Noise) -> Ints:
        """The position of one of the nearest donors, for each recipient."""
        targets = predictions + predictions
        targets -= self._packing.margin  # so that rounding error never decides between two windows
        return look_up(self._midpoints.searchsorted, targets) + pick(self.donors, noise)


class CorrectedPool(DonorPool):
    """Donors whose values are moved by the gap between their prediction and the recipient's."""

    def __init__(
        self,
        predictions: Floats,
        values: Floats,
        donors: int,
        support: Support,
        widening: float = 0.0,
    ) -> None:
        """`widening` is the share that is added to each donor's residual."""
        super().__init__(predictions, values, donors)
        self._widening = widening
        self._support, ordered = support, self.predictions
        self._has_ties = np.count_nonzero(ordered[_LONG_TIE:] == ordered[:-_LONG_TIE]) > 0
        self._slopes = _local_slopes(ordered, self.values)

    def draw(self, predictions: Floats, noise: Noise) -> Floats:
        position = self.nearest(predictions, noise)
        matched = self.predictions.take(position)
        if self._has_ties:
            first = look_up(self.predictions.searchsorted, matched)
            beyond = look_up(self.predictions.searchsorted, matched + self._packing.tick / 2)
            position = first + pick(beyond - first, noise)
        donated = self.values.take(position)
        moved = predictions - matched
        moved *= self._slopes.take(position * len(self._slopes) // len(self.values))
        moved += donated
        if self._widening:
            moved += self._widening * (donated - matched)
        return self._support.round_like(donated, moved, noise.uniform())


def _local_slopes(x: Floats, values: Floats) -> Floats:
    """For each bin of donors, the slope of value on prediction among the donors around it.

    A wide window gives a steady slope, but overshoots where the relation bends. So it narrows as
    the bins' mean residuals show a lack of fit.
    """
    size = len(values)
    starts, shares = _bins(size)
    moments = np.empty((4, size))
    moments[0] = x
    residuals = np.subtract(values, x, moments[1])
    np.multiply(x, x, moments[2])
    np.multiply(x, residuals, moments[3])
    sums = np.add.reduceat(moments, starts, 1)

    totals = sums[1]
    between = float((totals * totals).dot(shares))
    within = max(float(residuals.dot(residuals)) - between, 1e-12)
    lack_of_fit = between / within * (size - _BINS) / (_BINS - 2)
    narrowing = min(max((lack_of_fit - _STRAIGHT) / (_BENT - _STRAIGHT), 0.0), 1.0)
    means = sums.dot(_windows(size, _WIDEST - round(narrowing * (_WIDEST - 1))))
    centre = means[0]
    # The small constant makes the slope 1 where the predictions tie.
    variance = means[2] - centre * centre + _TIED
    slopes: Floats = (means[3] - centre * means[1] + variance) / variance
    return slopes


@lru_cache(maxsize=1024)
def _bins(size: int) -> tuple[Ints, Floats]:
    """The first donor of each bin, and one over the bin's size."""
    bins = min(_BINS, size)
    edges = -(-np.arange(bins + 1) * size // bins)
    return edges[:-1], 1 / np.diff(edges)


@lru_cache(maxsize=1024)
def _windows(size: int, width: int) -> Floats:
    """The matrix that turns bin sums into the means of windows that are `width` bins wide."""
    edges = np.append(_bins(size)[0], size)
    bins = len(edges) - 1
    width = min(bins, max(width, -(-bins * _LEAST_WINDOW // size)))
    first = (np.arange(bins) - width // 2).clip(0, bins - width)
    member = np.arange(bins)[:, None]
    inside = (member >= first) & (member < first + width)
    windows: Floats = inside / (edges[first + width] - edges[first])
    return windows
