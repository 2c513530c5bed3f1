"""The EM algorithm (Dempster, Laird and Rubin, 1977), and its step for the normal model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mice.arrays import Floats, Mask
from mice.errors import MiceError
from mice.likelihood.normal import Conditioned, Grouped
from mice.missingness.response import group_rows

MOST_STEPS = 3000
_MOST_COLUMNS, _MOST_ENTRIES = 500, 100_000_000
# Keeps the precision matrix finite when standardised columns are collinear.
RIDGE = 1e-9
# A direction of the standardised data with less variance than this has none.
_NO_VARIANCE = 5e-8

# From parameters to the next ones, the log-likelihood before the step, and whether to stop.
type Step = Callable[[Floats], tuple[Floats, float, bool]]


def run_em(step: Step, start: Floats, most_steps: int) -> tuple[Floats, int, bool]:
    """The fixed point of `step`, the number of steps taken, and whether they converged.

    Every third step starts from an extrapolation (SQUAREM; Varadhan and Roland, 2008), which is
    kept only if it is a valid distribution with no lower a likelihood.
    """
    current, steps, reach = start, 0, 4.0
    while steps < most_steps:
        first, _, done = step(current)
        if done:
            return first, steps + 1, True
        second, loglik, done = step(first)
        if done:
            return second, steps + 2, True
        steps += 3
        change, bend = first - current, second - 2 * first + current
        length = float(np.clip(np.sqrt(change @ change / (bend @ bend + 1e-300)), 1.0, reach))
        try:
            jumped, reached, _ = step(current + 2 * length * change + length**2 * bend)
        except np.linalg.LinAlgError:
            jumped, reached = second, -np.inf
        if reached >= loglik - 1e-12 * abs(loglik):
            current, reach = jumped, reach * (2 if length == reach else 1)
        else:
            current, reach = second, max(length / 2, 2.0)
    return current, steps, False


@dataclass(frozen=True)
class Moments:
    """The maximum-likelihood mean and covariance of standardised columns."""

    mean: Floats
    cov: Floats
    steps: int
    converged: bool

    def null_space(self, below: float = _NO_VARIANCE) -> Floats:
        """Orthonormal columns that span the combinations without variance."""
        variances, directions = np.linalg.eigh(self.cov)
        return np.asarray(directions[:, variances < below], dtype=np.float64)

    def collinear(self, below: float = _NO_VARIANCE) -> Mask:
        """Which columns take part in a combination without variance."""
        return np.asarray(np.abs(self.null_space(below)).max(axis=1, initial=0) > 1e-2)


def require_room(gaps: Mask) -> None:
    """Refuse data whose patterns' conditional covariances would take over about 2 GB."""
    masks = group_rows(gaps)[0]
    if gaps.shape[1] > _MOST_COLUMNS or (masks.sum(axis=1) ** 2).sum() > _MOST_ENTRIES:
        raise MiceError(
            f"The table is too large for the normal model: {gaps.shape[1]:,} columns, counting one "
            f"for each level of a label (the limit is {_MOST_COLUMNS}), in {len(masks):,} "
            "patterns. Use fewer columns, and leave out labels with many levels."
        )


def normal_moments(
    data: Grouped, *, tolerance: float = 1e-9, most_steps: int = MOST_STEPS
) -> Moments:
    p = data.p
    ridge = RIDGE * np.eye(p)

    def step(parameters: Floats) -> tuple[Floats, float, bool]:
        given = Conditioned(data, parameters[:p], parameters[p:].reshape(p, p) + ridge)
        shift = data.ones @ given.residuals / data.n
        cov = given.scatter / data.n - shift[:, None] * shift
        updated = np.concatenate([parameters[:p] + shift, cov.ravel()])
        rounding = 1e-15 * given.precision.max()
        change = updated - parameters
        done = np.abs(change).max() < max(tolerance, rounding)
        if done:
            # A variance on its way to zero changes little, but much for its size.
            relative = given.precision @ change[p:].reshape(p, p)
            done = (relative * relative.T).sum() < 1e-5
        return updated, given.loglik, done

    start = np.append(np.zeros(p), np.eye(p))
    found, steps, converged = run_em(step, start, most_steps)
    cov = found[p:].reshape(p, p)
    return Moments(found[:p], (cov + cov.T) / 2, steps, converged)
