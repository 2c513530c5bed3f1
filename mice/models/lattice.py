"""A Gibbs step on a lattice through the current value: exact, vectorised, and free of tuning."""

from collections.abc import Callable

import numpy as np

from mice.arrays import Floats

# From candidates, shape (points, n), to their log-densities.
type LogDensity = Callable[[Floats], Floats]
_AT_ONCE = 40_000  # candidates; more would leave the cache


def step_nearby(
    current: Floats, spacing: float, points: int, log_density: LogDensity, rng: np.random.Generator
) -> Floats:
    """Choose among evenly spaced points. The current one's place in the window is random."""
    before = rng.integers(points, size=len(current))
    return _choose(current + spacing * (np.arange(points)[:, None] - before), log_density, rng)


def step_across(
    current: Floats, reach: float, points: int, log_density: LogDensity, rng: np.random.Generator
) -> Floats:
    """Choose among evenly spaced points from -reach to reach. Values beyond that stay."""
    spacing = 2 * reach / points
    first = (current + reach) % spacing - reach
    chosen = _choose(first + spacing * np.arange(points)[:, None], log_density, rng)
    return np.where(np.abs(current) < reach, chosen, current)


def _choose(candidates: Floats, log_density: LogDensity, rng: np.random.Generator) -> Floats:
    step = max(1, _AT_ONCE // candidates.shape[1])
    parts = range(0, len(candidates), step)
    weights = np.concatenate([log_density(candidates[first : first + step]) for first in parts])
    cumulative = weights - weights.max(axis=0)
    np.exp(np.maximum(cumulative, -700, out=cumulative), out=cumulative)
    for point in range(1, len(cumulative)):  # much faster than cumsum along this axis
        cumulative[point] += cumulative[point - 1]
    chosen = (cumulative[:-1] <= rng.random(cumulative.shape[1]) * cumulative[-1]).sum(axis=0)
    values: Floats = candidates[chosen, np.arange(len(chosen))]
    return values
