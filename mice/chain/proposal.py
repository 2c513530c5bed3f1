"""From an imputer's conditional distribution to cells: shifts, bounds, whole numbers, checks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mice.arrays import Floats, Ints, counting
from mice.chain.shifts import Offset
from mice.imputers.noise import Noise, pick, pick_level
from mice.imputers.observed import Observed
from mice.imputers.protocol import Conditional
from mice.imputers.truncation import draw_between

# A log-weight at or below this rules a value out; lower ones are further from being allowed.
FORBIDDEN = -1e6
_CANDIDATES = 8
_RESCUES = 6

# From candidate values, shape (candidates, rows), to their log-weights.
type LogWeights = Callable[[Floats], Floats]


@dataclass(slots=True)
class Proposal:
    """The distribution of some cells under their column's own model, in encoded values."""

    conditional: Conditional
    rows: Floats
    observed: Observed
    offset: Offset | None = None
    limits: tuple[Floats, Floats] | None = None  # in the column's own units
    whole: bool = False
    donates: bool = False

    def draw(self, noise: Noise) -> Floats:
        levels, column = self.observed.levels, self.observed.column
        if len(levels) and self.offset is not None:
            return levels[pick_level(self._shifted_probabilities(), noise)].astype(np.float64)
        if len(levels):
            return levels.take(self._as_codes(self._plain(noise))).astype(np.float64)
        if self.limits is not None:
            values = self._between(noise, *self.limits)
        elif self.offset is not None:
            values = self._plain(noise) + self.offset.amounts
        else:
            values = self._plain(noise)
        if self.whole:
            numbers = np.floor(column.unstandardise(values) + noise.uniform())
            if self.limits is not None:
                numbers = numbers.clip(np.ceil(self.limits[0]), np.floor(self.limits[1]))
            values = column.standardise(numbers)
        return values

    def probabilities(self) -> Floats | None:
        """Of `observed.levels`, if the column has levels and the method knows them."""
        if len(self.observed.levels) == 0:
            return None
        if self.offset is not None:
            return self._shifted_probabilities()
        return self.conditional.probabilities(self.rows)

    def draw_weighted(self, noise: Noise, log_weights: LogWeights, current: Floats) -> Floats:
        """Draw from this distribution times further factors. `current` is NaN at the start.

        Levels are enumerated. Other values compete with the current one in an importance
        resampling step, which leaves the product invariant (Andrieu, Doucet and Holenstein 2010).
        """
        shares = self.probabilities()
        if shares is not None:
            levels = np.tile(self.observed.levels[:, None] * 1.0, len(self.rows))
            return _choose(levels, np.log(shares.T + 1e-100) + log_weights(levels), noise)[0]
        drawn = [self.draw(noise) for _ in range(_CANDIDATES)]
        stale = np.isnan(current)
        if self.limits is not None:
            numbers = self.observed.column.unstandardise(current)
            stale |= (numbers < self.limits[0]) | (numbers > self.limits[1])
        candidates = np.array([np.where(stale, drawn[0], current), *drawn])
        values, weight = _choose(candidates, log_weights(candidates), noise)
        for _ in range(_RESCUES):
            stuck = weight < FORBIDDEN / 2
            if not stuck.any():
                break
            # The model seldom proposes what these rows require, so try any observed value.
            candidates = np.array([values, *(self._any(noise, values) for _ in drawn)])
            rescued, new_weight = _choose(candidates, log_weights(candidates), noise)
            values, weight = np.where(stuck, rescued, values), np.where(stuck, new_weight, weight)
        return values

    def _plain(self, noise: Noise) -> Floats:
        return self._checked(self.conditional.draw(self.rows, noise))

    def _between(self, noise: Noise, low: Floats, high: Floats) -> Floats:
        if self.whole:
            low, high = np.ceil(low), np.floor(high)
        column, shift = self.observed.column, 0.0 if self.offset is None else self.offset.amounts
        low, high = column.standardise(low), column.standardise(np.maximum(low, high))
        support = self.observed.support.values if self.donates and self.offset is None else None
        drawn = draw_between(self.conditional, self.rows, noise, low - shift, high - shift, support)
        return (self._checked(drawn) + shift).clip(low, high)

    def _any(self, noise: Noise, otherwise: Floats) -> Floats:
        values = self.observed.y[pick(len(self.observed.y), noise)]
        if len(self.observed.levels):
            return self.observed.levels[values.astype(np.intp)].astype(np.float64)
        if self.limits is None:
            return values
        numbers = self.observed.column.unstandardise(values)
        return np.where((numbers < self.limits[0]) | (numbers > self.limits[1]), otherwise, values)

    def _shifted_probabilities(self) -> Floats:
        shares = self.conditional.probabilities(self.rows)
        if shares is None or self.offset is None:
            raise ValueError("it gives no probabilities, which a shift on the log-odds needs")
        return self.offset.tilt(shares, self.observed.levels)

    def _checked(self, drawn: Floats) -> Floats:
        values = np.asarray(drawn, dtype=np.float64)
        if values.shape != self.rows.shape[:-1]:
            raise ValueError(f"it returned shape {values.shape} for {len(self.rows)} missing cells")
        if not np.vdot(values, values) < np.inf:
            raise ValueError("it returned missing or infinite values")
        return values

    def _as_codes(self, values: Floats) -> Ints:
        codes, valid = values.astype(np.intp), counting(len(self.observed.levels), np.float64)
        if np.count_nonzero(valid.take(codes, mode="clip") != values):
            raise ValueError("it returned values that are not level codes")
        return codes


def _choose(candidates: Floats, log_weights: Floats, noise: Noise) -> tuple[Floats, Floats]:
    chosen = pick_level(np.exp(log_weights - log_weights.max(axis=0)).T, noise)
    rows = np.arange(len(chosen))
    return candidates[chosen, rows], log_weights[chosen, rows]
