"""Draws that stay between limits without piling up on them."""

import numpy as np

from mice.arrays import Floats
from mice.imputers.noise import Noise
from mice.imputers.protocol import Conditional
from mice.lazy import special

_TRIES = 30
_LEAST_SD = 0.05


def truncated_normal(
    mean: Floats, sd: Floats | float, low: Floats, high: Floats, uniform: Floats
) -> Floats:
    """By inversion on the log scale, so limits far in a tail are safe."""
    start, end = (low - mean) / sd, (high - mean) / sd
    # The normal CDF keeps its precision only in the lower tail, so mirror the upper one.
    sign = np.where(start > -end, -1.0, 1.0)
    far, near = np.minimum(sign * start, sign * end), np.maximum(sign * start, sign * end)
    log_near, share = special.log_ndtr(near), uniform.clip(1e-16, 1 - 1e-16)
    ratio = np.exp(special.log_ndtr(far) - log_near)
    deviate = special.ndtri_exp(log_near + np.log(share + (1 - share) * ratio))
    values: Floats = np.clip(mean + sd * sign * deviate, low, high)
    return values


def draw_between(
    conditional: Conditional,
    rows: Floats,
    noise: Noise,
    low: Floats,
    high: Floats,
    support: Floats | None,
) -> Floats:
    """Truncated draws from any conditional. `support` lists the values to keep to, if possible."""
    exact = conditional.draw_between(rows, noise, low, high)
    if exact is not None:
        return exact
    values = np.empty(len(rows))
    pending = np.arange(len(rows))
    sums, squares = np.zeros(len(rows)), np.zeros(len(rows))
    for _ in range(_TRIES):
        values[pending] = drawn = conditional.draw(rows[pending], noise.subset(pending))
        sums[pending] += drawn
        squares[pending] += drawn**2
        pending = pending[(drawn < low[pending]) | (drawn > high[pending])]
        if len(pending) == 0:
            return values
    # These rows' limits lie in a tail: use that of a normal curve through their rejected draws.
    low, high, noise = low[pending], high[pending], noise.subset(pending)
    mean = sums[pending] / _TRIES
    sd = np.sqrt(np.maximum(squares[pending] / _TRIES - mean**2, _LEAST_SD**2))
    tail = truncated_normal(mean, sd, low, high, noise.uniform())
    if support is not None:
        first, last = support.searchsorted(low), support.searchsorted(high, "right") - 1
        position = np.interp(tail, support, np.arange(len(support))) + noise.uniform()
        nearby = support.take(position.astype(np.intp).clip(first, last), mode="clip")
        tail = np.where(first <= last, nearby, tail)
    values[pending] = tail
    return values
