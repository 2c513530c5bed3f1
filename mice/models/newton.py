"""Newton's method for a concave log-likelihood with a normal prior."""

from typing import NamedTuple, Protocol

import numpy as np

from mice.arrays import Floats
from mice.models.cholesky import colour, factorise, solve

_MOST_STEPS = 60
# Squared distances from the mode, in standard errors. Within the first, the information is right
# to eight digits; within the second, a step needs no new one to get there.
_EXACT, _NEARLY_EXACT = 1e-13, 0.02
# Below this many operations the information matrix is too cheap to be worth reusing.
_CHEAP = 3e5


class Likelihood(Protocol):
    rows: int

    def evaluate(self, params: Floats) -> tuple[float, Floats]:
        """The log-likelihood and its gradient."""

    def information(self) -> Floats:
        """The negative Hessian at the point evaluated last."""


class Mode(NamedTuple):
    params: Floats
    factor: Floats  # of the penalised information
    converged: bool

    def deviation(self, rng: np.random.Generator) -> Floats:
        """A draw from the normal approximation to the posterior, less its mean."""
        return colour(self.factor, rng.standard_normal(len(self.params)))


def maximise(
    model: Likelihood, start: Floats, penalty: Floats | None, *, exact: bool = False
) -> Mode:
    """Find the posterior mode. `penalty` holds each parameter's prior precision, if there is any.

    Unless `exact`, stop well within one posterior SD of the mode, which is all that a draw needs,
    and reuse the information matrix while the steps are short.
    """
    size = len(start)
    tolerance = _EXACT if exact else 0.2 + 0.03 * size
    reach = _NEARLY_EXACT if exact else (2 * size + 5) * (model.rows * size**2 > _CHEAP)

    def evaluate(params: Floats) -> tuple[float, Floats]:
        loglik, gradient = model.evaluate(params)
        if penalty is None:
            return loglik, gradient
        pull = penalty * params
        return loglik - 0.5 * float(pull.dot(params)), gradient - pull

    def curvature() -> Floats:
        information = model.information()
        if penalty is not None:
            information.flat[:: size + 1] += penalty
        return factorise(information)

    def is_on_course(remaining: float, before: float) -> bool:
        if exact:  # it must end on the information at its last point
            return tolerance <= remaining < before / 1e3
        return remaining < max(before / 3, tolerance)

    params = start
    value, gradient = evaluate(params)
    factor = curvature()
    step = solve(factor, gradient)
    for _ in range(_MOST_STEPS):
        decrement = float(gradient.dot(step))
        if decrement < tolerance:
            return Mode(params + step, factor, True)
        floor = value - 1e-9 * (1 + abs(value))
        for _halving in range(40):
            value, gradient = evaluate(params + step)
            if value >= floor:
                break
            step = step / 2
        else:
            return Mode(params, factor, False)
        params = params + step
        if decrement < reach:
            step = solve(factor, gradient)
            if is_on_course(float(gradient.dot(step)), decrement):
                continue
        factor = curvature()
        step = solve(factor, gradient)
    return Mode(params, factor, False)
