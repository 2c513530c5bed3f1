"""Maximising a log-likelihood by Newton's method."""

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.linalg import lapack

from mice.arrays import Floats
from mice.likelihood.normal import Conditioned, Grouped
from mice.sem.structure import Implied, Structure


class Point(Protocol):
    """A log-likelihood at one value of its parameters. Invalid values raise `LinAlgError`."""

    theta: Floats
    loglik: float

    @property
    def gradient(self) -> Floats: ...
    @property
    def information(self) -> Floats: ...
    @property
    def safe_information(self) -> Floats:
        """A stand-in for the information that is never indefinite."""

    def row_scores(self, rows: Grouped) -> Floats: ...


class NormalPoint:
    """The normal observed-data likelihood of a structural model."""

    def __init__(self, structure: Structure, data: Grouped, theta: Floats) -> None:
        self.theta = theta
        self.implied = Implied(structure, structure.cells(theta))
        self.given = Conditioned(data, self.implied.mean, self.implied.cov)
        self.loglik = self.given.loglik

    @cached_property
    def _moment_gradient(self) -> Floats:
        return self.given.gradient()

    @cached_property
    def gradient(self) -> Floats:
        return np.asarray(self._moment_gradient @ self.implied.jacobian)

    @cached_property
    def information(self) -> Floats:
        jacobian = self.implied.jacobian
        through_moments = jacobian.T @ self.given.information() @ jacobian
        return np.asarray(through_moments - self.implied.curvature(self._moment_gradient))

    @cached_property
    def safe_information(self) -> Floats:
        jacobian = self.implied.jacobian
        return np.asarray(jacobian.T @ self.given.information(expected=True) @ jacobian)

    def row_scores(self, rows: Grouped) -> Floats:
        given = Conditioned(rows, self.implied.mean, self.implied.cov)
        return given.row_scores(self.implied.jacobian)


def maximise[P: Point](
    evaluate: Callable[[Floats], P],
    start: Floats,
    *,
    scoring: bool = False,
    tolerance: float = 1e-11,
    most_steps: int = 200,
) -> tuple[P, bool]:
    """The best point reached, and whether it is stationary.

    `tolerance` bounds the squared distance left to go, in standard errors. With `scoring`, only
    the safe information is used, which is steadier far from the maximum and slower near it.
    """
    point, damping = evaluate(start), 0.0
    for _ in range(most_steps if len(start) else 0):
        matrix = point.safe_information if scoring else point.information
        step = _solve(matrix, point.gradient, 1e-14)
        if step is None:
            matrix = point.safe_information
            step = _solve(matrix, point.gradient, 1e-10)
        left = np.inf if step is None else float(step @ point.gradient)
        if left < tolerance:
            return point, True
        # Levenberg and Marquardt's damping shortens the step, and turns it uphill.
        while True:
            if damping:
                step = _solve(matrix, point.gradient, damping)
            trial = None if step is None else _better(evaluate, point, step)
            if trial is not None:
                break
            damping = max(10 * damping, 1e-6)
            if damping > 1e6 or left < 1e-6:
                # This close, rounding hides any further gain.
                return point, left < 1e-6
        point, damping = trial, damping / 10 if damping > 1e-6 else 0.0
    return point, len(start) == 0


def _better[P: Point](evaluate: Callable[[Floats], P], point: P, step: Floats) -> P | None:
    for length in (1.0, 0.3):
        try:
            with np.errstate(all="ignore"):
                trial = evaluate(point.theta + length * step)
        except np.linalg.LinAlgError:
            continue
        if np.isfinite(trial.loglik) and trial.loglik > point.loglik:
            return trial
    return None


def _solve(matrix: Floats, vector: Floats, damping: float) -> Floats | None:
    diagonal = np.abs(matrix.diagonal())
    damped = matrix + np.diag(damping * np.maximum(diagonal, 1e-12 * diagonal.max()))
    _, solution, failed = lapack.dposv(damped, vector)
    return None if failed else np.asarray(solution)
