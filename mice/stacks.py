"""Arrays that hold one item or, along a leading axis, one for each of several chains.

On a small table, calling NumPy costs more than its arithmetic, so chains share their calls. An item
must come out the same, to the last digit, whatever else is in its stack.
"""

from collections.abc import Callable, Sequence
from types import EllipsisType
from typing import Any, cast

import numpy as np

from mice.arrays import Floats, Ints, Reals, counting, look_up

# One number per item: a scalar for all or, for a stack, a vector.
type Scalars = Any
# The positions of some items, or `...` for all.
type Subset = Ints | EllipsisType
_LONG = 600
# NumPy keeps the interpreter's lock while it sums a stack to a small result, but not an item.
# From this many terms on, that would hold other threads up.
_LONG_SUM = 20_000


class Streams:
    """The chains' generators as one. Every draw has a leading axis of chains."""

    def __init__(self, generators: Sequence[np.random.Generator]) -> None:
        self._generators = generators

    def random(self, size: int) -> Floats:
        return self._fill(np.random.Generator.random, size)

    def standard_normal(self, size: int) -> Floats:
        return self._fill(np.random.Generator.standard_normal, size)

    def chisquare(self, df: Scalars) -> Floats:
        pairs = zip(self._generators, np.full(len(self._generators), df).tolist(), strict=True)
        return np.array([generator.chisquare(own) for generator, own in pairs])

    def permutation(self, size: int) -> Ints:
        return np.array([generator.permutation(size) for generator in self._generators])

    def _fill(self, draw: Callable[..., Any], size: int) -> Floats:
        drawn = np.empty((len(self._generators), size))
        for generator, row in zip(self._generators, drawn, strict=True):
            draw(generator, out=row)
        return drawn


type Random = np.random.Generator | Streams


def spread(numbers: Scalars) -> Any:
    """Each item's number, shaped to combine with that item's vector."""
    return numbers[:, None] if getattr(numbers, "ndim", 0) else numbers


def flat(positions: Ints, size: int) -> Ints:
    """Positions among each item's `size` values, as positions for `take` on the whole stack."""
    if positions.ndim == 1:
        return positions
    starts: Ints = size * counting(len(positions), np.intp)
    return positions + starts[:, None]


def put(into: Floats, positions: Ints, values: Floats) -> None:
    """`into[..., positions] = values`, which for long items is three times as fast one by one."""
    if into.ndim > 1 and len(positions) > _LONG:
        for item, own in zip(into, values, strict=True):
            put(item, positions, own)
    else:
        into.T[positions] = values.T


def scatter(values: Floats, positions: Ints, size: int) -> Floats:
    """For each item, `size` zeros with its values at the same positions."""
    padded = np.zeros((*values.shape[:-1], size))
    put(padded, positions, values)
    return padded


def search(ordered: Floats, targets: Floats) -> Ints:
    """`searchsorted`, item by item."""
    if ordered.ndim == 1:
        return look_up(ordered.searchsorted, targets)
    pairs = zip(ordered, targets, strict=True)
    return np.array([look_up(own.searchsorted, wanted) for own, wanted in pairs])


def sum_runs(values: Floats, starts: Ints) -> Floats:
    """The sums along the last axis from each start to the next."""
    if values.ndim > 1 and values.shape[-1] > _LONG_SUM:
        return np.array([sum_runs(item, starts) for item in values])
    return np.add.reduceat(values, starts, -1)


# Unlike `@`, `dot` lets other threads run however small its result is, and starts faster.
def matmul[Real: Reals](left: Real, right: Real) -> Real:
    if left.ndim == right.ndim == 3 and left.shape[-1] > _LONG_SUM:
        return cast(Real, np.array([matmul(*pair) for pair in zip(left, right, strict=True)]))
    return cast(Real, left.dot(right) if left.ndim == right.ndim == 2 else left @ right)


def matvec[Real: Reals](matrix: Real, vector: Real) -> Real:
    if matrix.ndim + vector.ndim == 3 and len(matrix) < _LONG_SUM:  # `dot` first zeroes its result
        return cast(Real, matrix.dot(vector))
    return cast(Real, (matrix @ vector[..., None])[..., 0])


def gram[Real: Reals](columns: Real) -> Real:
    """X'X, where `columns` is X'."""
    return matmul(columns, columns.mT)


def diagonal(matrices: Floats) -> Floats:
    """A view, to write to, of the diagonal of each C-contiguous matrix."""
    return matrices.reshape(*matrices.shape[:-2], -1)[..., :: matrices.shape[-1] + 1]
