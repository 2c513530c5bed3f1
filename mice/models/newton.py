"""Newton's method for a concave log-likelihood with a normal prior."""

from collections.abc import Generator, Sized
from typing import Any, NamedTuple, Protocol

import numpy as np

from mice.arrays import Floats
from mice.models.cholesky import colour, factorise, solve
from mice.stacks import Random, Scalars, Subset, diagonal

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


class StackedLikelihood(Protocol):
    """The likelihoods of a stack of designs."""

    rows: int

    def evaluate(self, params: Floats, items: Subset = ...) -> tuple[Scalars, Floats]:
        """The log-likelihoods and gradients of these items."""

    def information(self, among: Subset = ...) -> Floats:
        """The negative Hessians of some of the items that were evaluated last."""


class Mode(NamedTuple):
    params: Floats
    factor: Floats  # of the penalised information
    converged: bool

    def deviation(self, rng: Random) -> Floats:
        """A draw from the normal approximation to the posterior, less its mean."""
        size: int = self.params.shape[-1]
        return colour(self.factor, rng.standard_normal(size))


# It yields a point to evaluate, or None to get the factor of the information there, or its result.
type _Search = Generator[Floats | Mode | None, Any]


def maximise(
    model: Likelihood | StackedLikelihood,
    start: Floats,
    penalty: Floats | None,
    *,
    exact: bool = False,
) -> Mode:
    """Find the posterior mode. `penalty` holds each parameter's prior precision, if there is any.

    Unless `exact`, stop well within one posterior SD of the mode, which is all that a draw needs,
    and reuse the information matrix while the steps are short.
    """
    posterior = _Posterior(model, penalty)
    if start.ndim > 1:
        return _search_together(posterior, [_search(own, model.rows, exact) for own in start])
    search = _search(start, model.rows, exact)
    request = next(search)
    while not isinstance(request, Mode):
        request = search.send(posterior.factor() if request is None else posterior.at(request))
    return request


class _Posterior(NamedTuple):
    model: Any
    penalty: Floats | None

    def at(self, params: Floats, *items: Subset) -> tuple[Scalars, Floats]:
        loglik, gradient = self.model.evaluate(params, *items)
        if self.penalty is None:
            return loglik, gradient
        pull = self.penalty * params
        return loglik - 0.5 * np.vecdot(pull, params), gradient - pull

    def factor(self, *among: Subset) -> Floats:
        information = np.ascontiguousarray(self.model.information(*among))
        if self.penalty is not None:
            diagonal(information)[...] += self.penalty
        return factorise(information, overwrite=True)


def _search_together(posterior: _Posterior, searches: list[_Search]) -> Mode:
    """Each search takes the steps that it would take alone, but all share their evaluations."""
    requests: list[Any] = [next(search) for search in searches]
    while active := [item for item, asked in enumerate(requests) if not isinstance(asked, Mode)]:
        points = np.array([requests[item] for item in active])
        values, gradients = posterior.at(points, _subset(active, searches))
        for item, value, gradient in zip(active, values.tolist(), gradients, strict=True):
            requests[item] = searches[item].send((value, gradient))
        if among := [at for at, item in enumerate(active) if requests[item] is None]:
            for at, factor in zip(among, posterior.factor(_subset(among, active)), strict=True):
                requests[active[at]] = searches[active[at]].send(factor)
    params, factors, converged = zip(*requests, strict=True)
    return Mode(np.array(params), np.array([factor.T for factor in factors]).mT, all(converged))


def _subset(some: list[int], whole: Sized) -> Subset:
    return ... if len(some) == len(whole) else np.array(some)


def _search(params: Floats, rows: int, exact: bool) -> _Search:
    size = len(params)
    tolerance = _EXACT if exact else 0.2 + 0.03 * size
    reach = _NEARLY_EXACT if exact else (2 * size + 5) * (rows * size**2 > _CHEAP)

    def is_on_course(remaining: float, before: float) -> bool:
        if exact:  # it must end on the information at its last point
            return tolerance <= remaining < before / 1e3
        return remaining < max(before / 3, tolerance)

    value, gradient = yield params
    factor = yield None
    step = solve(factor, gradient)
    for _ in range(_MOST_STEPS):
        decrement = float(gradient.dot(step))
        if decrement < tolerance:
            yield Mode(params + step, factor, True)
        floor = value - 1e-9 * (1 + abs(value))
        for _halving in range(40):
            value, gradient = yield (moved := params + step)
            if value >= floor:
                break
            step = step / 2
        else:
            break
        params = moved
        if decrement < reach:
            step = solve(factor, gradient)
            if is_on_course(float(gradient.dot(step)), decrement):
                continue
        factor = yield None
        step = solve(factor, gradient)
    yield Mode(params, factor, False)
