"""Finding donors whose predictions are near a recipient's."""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from mice.arrays import Floats, Ints, counting
from mice.imputers.noise import Noise, pick
from mice.imputers.support import Support
from mice.stacks import Scalars, flat, matmul, search, spread, sum_runs

# Predictions tie within one tick: identical rows do not always get identical products from BLAS.
# The odd scale keeps round predictions away from the edges of ticks.
_TICKS_PER_SD = 1e9 * math.pi / 3
# Shorter ties are in random order already, and arise from resampling alone.
_LONG_TIE = 10
FURTHEST = 4096.0
_BINS = 20
_WIDEST = 6  # bins
_LEAST_WINDOW = 15  # donors
# The F ratios for lack of fit at which a window loses a bin. Resampling alone gives about 2.
_NARROWER = np.linspace(3.2, 4.8, _WIDEST - 1)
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
    return _Packing._make(map(np.array, (bits, 2**bits - 1, tick, 1 / tick, 4 * tick)))


class DonorPool:
    """Donors in the order of their predictions, or a stack of such pools.

    Predictions are on the standardised scale, and at most about `FURTHEST` from zero. Tied donors
    stay in the order given.
    """

    def __init__(self, predictions: Floats, values: Floats, donors: int) -> None:
        self.size = size = values.shape[-1]
        self._packing = packing = _packing(size.bit_length())
        # One sort of keys that carry the position is stable, and twice as fast as an argsort.
        keys = (predictions * packing.ticks_per_sd).astype(np.int64)
        keys <<= packing.bits
        keys += counting(size, np.int64)
        keys.sort()
        self.values = values.take(flat(keys & packing.mask, size))
        keys >>= packing.bits
        self.predictions: Floats = keys.astype(np.float64)
        self.predictions *= packing.tick
        self.donors = donors = min(donors, size)
        # The window of nearest donors moves on whenever the target passes its midpoint.
        self._midpoints = self.predictions[..., :-donors] + self.predictions[..., donors:]

    def draw(self, predictions: Floats, noise: Noise) -> Floats:
        """The value of one of the nearest donors, for each recipient."""
        position = self._window(predictions) + pick(self.donors, noise)
        return self.values.take(flat(position, self.size))

    def _window(self, predictions: Floats) -> Ints:
        targets = predictions + predictions
        targets -= self._packing.margin  # so that rounding error never decides between two windows
        return search(self._midpoints, targets)


class CorrectedPool(DonorPool):
    """Donors whose values are moved by the gap between their prediction and the recipient's."""

    def __init__(
        self,
        predictions: Floats,
        values: Floats,
        donors: int,
        support: Support,
        widening: Scalars | None = None,
    ) -> None:
        """`widening` is the share that is added to each donor's residual."""
        super().__init__(predictions, values, donors)
        self._widening = widening
        self._support, ordered = support, self.predictions
        tied = ordered[..., _LONG_TIE:] == ordered[..., :-_LONG_TIE]
        self._has_ties = tied.any(-1, keepdims=True) if np.count_nonzero(tied) else None
        self._slopes = _local_slopes(ordered, self.values)

    def draw(self, predictions: Floats, noise: Noise) -> Floats:
        chances = noise.uniform() * self.donors
        rank, size, bins = chances.astype(np.intp), self.size, self._slopes.shape[-1]
        position = self._window(predictions) + rank
        matched = self.predictions.take(flat(position, size))
        if self._has_ties is not None:
            # The rest of the same random number picks within the tie: ties use up no noise.
            first = search(self.predictions, matched)
            tied = search(self.predictions, matched + self._packing.tick / 2) - first
            within = first + ((chances - rank) * tied).astype(np.intp)
            position = np.where(self._has_ties, within, position)
        position = flat(position, size)
        donated = self.values.take(position)
        moved = predictions - matched
        moved *= self._slopes.take(position * bins // size)
        moved += donated
        if self._widening is not None:
            moved += spread(self._widening) * (donated - matched)
        return self._support.round_like(donated, moved, noise.uniform())


def _local_slopes(x: Floats, values: Floats) -> Floats:
    """For each bin of donors, the slope of value on prediction among the donors around it.

    A wide window gives a steady slope, but overshoots where the relation bends. So it narrows as
    the bins' mean residuals show a lack of fit.
    """
    size = values.shape[-1]
    starts, shares, windows = _bins(size)
    residuals = values - x
    # One product at a time, so that a long pool stays in the cache.
    firsts = sum_runs(x, starts), sum_runs(residuals, starts)
    sums = np.array([*firsts, sum_runs(x * x, starts), sum_runs(x * residuals, starts)])

    totals = sums[1]
    between = np.vecdot(totals * totals, shares)
    within = np.maximum(np.vecdot(residuals, residuals) - between, 1e-12)
    narrowing = _NARROWER.searchsorted(between / within * ((size - _BINS) / (_BINS - 2)))
    means = matmul(sums.swapaxes(0, -2), windows[narrowing]).swapaxes(0, -2)
    centre = means[0]
    # The small constant makes the slope 1 where the predictions tie.
    variance = means[2] - centre * centre + _TIED
    slopes: Floats = (means[3] - centre * means[1] + variance) / variance
    return slopes


@lru_cache(maxsize=512)
def _bins(size: int) -> tuple[Ints, Floats, Floats]:
    """The first donor of each bin, one over the bin's size, and the windows from the widest down.

    Each width has a matrix that turns bin sums into the means of the windows around the bins.
    """
    bins = min(_BINS, size)
    edges = -(-np.arange(bins + 1) * size // bins)
    widths = np.arange(_WIDEST, 0, -1)[:, None, None]
    widths = np.minimum(np.maximum(widths, -(-bins * _LEAST_WINDOW // size)), bins)
    first = (np.arange(bins) - widths // 2).clip(0, bins - widths)
    member = np.arange(bins)[:, None]
    inside = (member >= first) & (member < first + widths)
    return edges[:-1], 1 / np.diff(edges), inside / (edges[first + widths] - edges[first])
