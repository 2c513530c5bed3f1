"""Random numbers that follow from a row's key alone, whichever rows stand beside it."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import special

from mice.arrays import Floats, Ints

type Keys = NDArray[np.uint64]

_TICKS = 2.0**20
# The constants of SplitMix64 (Steele, Lea and Flood 2014). NumPy takes arrays faster than numbers.
_STEP, _FIRST, _SECOND = (
    np.array(odd, np.uint64) for odd in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)
_SHIFTS = tuple(np.array(bits, np.uint64) for bits in (30, 27, 31))


def row_keys(values: Floats, seed: int) -> Keys:
    """A hash of the seed and each row's encoded values, of shape (columns, rows)."""
    # Rounding keeps the key through a change of unit. NaN and zero each have several spellings.
    bits = np.where(np.isnan(values), np.inf, np.rint(values * _TICKS) + 0.0).view(np.uint64)
    start = np.random.SeedSequence(seed).generate_state(1, np.uint64).astype(np.uint64)
    salts = branch(start, np.arange(len(values)))
    return _mix(_mix(bits ^ salts[:, None]).sum(axis=0, dtype=np.uint64) + start)


def branch(keys: Keys, label: int | Ints) -> Keys:
    """Keys that are independent of these, and of those for any other label."""
    return _mix(keys ^ _mix((np.atleast_1d(label).astype(np.uint64) + np.uint64(1)) * _STEP))


def normals(keys: Keys, count: int) -> Floats:
    """Standard normal numbers, shape (count, rows)."""
    values: Floats = special.ndtri(_unit(branch(keys, np.arange(count)[:, None])))
    return values


class KeyedNoise:
    """One stream per row. A stream moves on only when its own row asks for a number.

    Each run of `copies` rows holds copies of one row, and so may share a generator.
    """

    def __init__(self, keys: Keys, copies: int = 1) -> None:
        self._states, self._rows, self._copies = keys.copy(), np.arange(len(keys)), copies

    def uniform(self) -> Floats:
        return _unit(self._next())

    def normal(self) -> Floats:
        values: Floats = special.ndtri(self.uniform())
        return values

    def subset(self, rows: Ints) -> KeyedNoise:
        part = KeyedNoise(self._states[:0])
        part._states, part._rows = self._states, self._rows[rows]
        return part

    def generators(self) -> Iterator[tuple[slice, np.random.Generator]]:
        seeds = self._next()
        for first in range(0, len(seeds), self._copies):
            yield slice(first, first + self._copies), np.random.default_rng(seeds[first])

    def _next(self) -> Keys:
        self._states[self._rows] = states = self._states[self._rows] + _STEP
        return _mix(states)


def _mix(keys: Keys) -> Keys:
    keys = (keys ^ (keys >> _SHIFTS[0])) * _FIRST
    keys = (keys ^ (keys >> _SHIFTS[1])) * _SECOND
    return keys ^ (keys >> _SHIFTS[2])


def _unit(keys: Keys) -> Floats:
    """Strictly between 0 and 1, so that quantile functions stay finite."""
    values: Floats = ((keys >> np.uint64(12)) + 0.5) * 2.0**-52
    return values
