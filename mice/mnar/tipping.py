"""Where on a grid of shifts a conclusion changes."""

import numpy as np

from mice.arrays import Floats


def margins(low: Floats, high: Floats, null: float, origin: tuple[int, ...]) -> Floats:
    """For each grid point, by how much the conclusion at `origin` holds; negative where it fails.

    The conclusion is that the interval lies above `null`, lies below it, or holds it.
    """
    if low[origin] > null:
        return low - null
    if high[origin] < null:
        return null - high
    return np.minimum(null - low, high - null)


def crossings(shifts: Floats, margin: Floats) -> Floats:
    """The shifts at which the margin is zero, by linear interpolation between neighbours."""
    at = np.flatnonzero((margin[:-1] >= 0) != (margin[1:] >= 0))
    found: Floats = shifts[at] + np.diff(shifts)[at] * margin[at] / (margin[at] - margin[at + 1])
    return found


def boundary(first: Floats, second: Floats, margin: Floats) -> Floats:
    """The crossings along both axes of a grid, shape (points, 2), the nearest to no shift first."""
    points = [(x, y) for k, y in enumerate(second) for x in crossings(first, margin[:, k])]
    points += [(x, y) for k, x in enumerate(first) for y in crossings(second, margin[k])]
    found = np.array(points, dtype=np.float64).reshape(-1, 2)
    return np.asarray(found[np.argsort(np.hypot(*found.T), kind="stable")])
