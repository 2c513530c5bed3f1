"""The randomness that a draw may use."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from mice.arrays import Floats, Ints
from mice.stacks import Random


class Noise(Protocol):
    """Random numbers for a set of rows. Each call gives fresh ones, one per row."""

    def uniform(self) -> Floats:
        """Uniform on [0, 1)."""

    def normal(self) -> Floats:
        """Standard normal."""

    def subset(self, rows: Ints) -> Noise:
        """The noise for some of the rows."""

    def generators(self) -> Iterator[tuple[slice, np.random.Generator]]:
        """Runs of rows, each with a generator, for code that needs one."""


class StreamNoise:
    """Noise from a chain's generator, or a stack of it from several chains'."""

    __slots__ = ("_rng", "_rows")

    def __init__(self, rng: Random, rows: int) -> None:
        self._rng, self._rows = rng, rows

    def uniform(self) -> Floats:
        return self._rng.random(self._rows)

    def normal(self) -> Floats:
        return self._rng.standard_normal(self._rows)

    def subset(self, rows: Ints) -> StreamNoise:
        return StreamNoise(self._rng, len(rows))

    def generators(self) -> Iterator[tuple[slice, np.random.Generator]]:
        assert isinstance(self._rng, np.random.Generator)
        yield slice(None), self._rng


def pick(count: Ints | int, noise: Noise) -> Ints:
    """For each row, one of 0, ..., count - 1."""
    return (noise.uniform() * count).astype(np.intp)


def pick_level(weights: Floats, noise: Noise) -> Ints:
    """For each row of `weights`, a position with probability proportional to its weight."""
    cumulative = weights.mT.swapaxes(0, -2).cumsum(axis=0)
    positions: Ints = (cumulative[:-1] <= noise.uniform() * cumulative[-1]).sum(axis=0)
    return positions
