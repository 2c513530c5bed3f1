"""The values that a column was seen to take, and rounding to them."""

import numpy as np

from mice.arrays import Floats, Ints, Mask, counting, look_up

_LEAST_SPIKE = 5
_SPIKE_RATIO = 3


class Grid:
    """Sorted values, with rounding that keeps the expectation."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        self._positions = counting(len(values), np.float64)

    def round(self, targets: Floats, uniform: Floats) -> Floats:
        """The value just below or just above each target; the nearest end for those beyond it."""
        position = look_up(self._position, targets.ravel()).reshape(targets.shape)
        position += uniform
        return self.values.take(position.astype(np.intp), mode="clip")

    def _position(self, targets: Floats) -> Floats:
        position: Floats = np.interp(targets, self.values, self._positions)
        return position


class Support(Grid):
    """Observed values, with spikes (zeros, round numbers) told from the rest."""

    def __init__(self, observed: Floats, known: Floats | None = None) -> None:
        """`known` is reused if it lists just the observed values, which saves a copy."""
        values, counts = np.unique(observed, return_counts=True)
        super().__init__(known if known is not None and np.array_equal(values, known) else values)
        padded = np.concatenate(([0], counts, [0]))
        neighbours = np.maximum(padded[:-2], padded[2:])
        is_spike = (counts >= _LEAST_SPIKE) & (counts >= _SPIKE_RATIO * neighbours)
        if np.count_nonzero(is_spike) > 1:
            is_spike |= _in_step(values, values[is_spike], values[(counts * is_spike).argmax()])
        self._spikes = self._rest = None
        if is_spike.any() and not is_spike.all():
            self._spikes, self._rest = Grid(values[is_spike]), Grid(values[~is_spike])

    def round_like(self, donors: Floats, targets: Floats, uniform: Floats) -> Floats:
        """Round each target among the spikes if its donor is one, else among the other values."""
        if self._spikes is None or self._rest is None:
            return self.round(targets, uniform)
        nearest: Ints = self._spikes.values.searchsorted(donors)
        from_spike = self._spikes.values.take(nearest, mode="clip") == donors
        return np.where(
            from_spike, self._spikes.round(targets, uniform), self._rest.round(targets, uniform)
        )


def _in_step(values: Floats, spikes: Floats, tallest: float) -> Mask:
    """The values at the spikes' usual spacing: round numbers too rare to stand out by count."""
    spacings = np.sort(np.diff(spikes))
    steps = (values - tallest) / spacings[(len(spacings) - 1) // 2]
    in_step: Mask = np.abs(steps - np.rint(steps)) < 1e-4
    return in_step
