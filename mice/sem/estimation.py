"""Fitting a specification to standardised data, and refusing fits that cannot be trusted."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from mice.arrays import Floats, Mask
from mice.errors import MiceError, listing
from mice.likelihood.em import Moments, normal_moments, require_room
from mice.likelihood.normal import Grouped, triangle
from mice.missingness.coding import standardise
from mice.sem.newton import NormalPoint, Point, maximise
from mice.sem.starts import starting_values
from mice.sem.structure import Implied, Structure


@dataclass(frozen=True)
class Sample:
    """The standardised observed variables, and their unrestricted maximum-likelihood moments."""

    values: Floats
    centre: Floats
    scale: Floats
    grouped: Grouped
    saturated: Moments

    @classmethod
    def of(cls, raw: Floats) -> Sample:
        require_room(np.isnan(raw))
        values, centre, scale = standardise(raw)
        grouped = Grouped(values)
        saturated = normal_moments(grouped, tolerance=1e-8, most_steps=1000)
        return cls(values, centre, scale, grouped, saturated)

    @cached_property
    def rows(self) -> Grouped:
        return Grouped(self.values, compress=False)

    @cached_property
    def covered(self) -> Mask:
        """Which moments the data bear on: all but covariances of columns never seen together."""
        masks = self.grouped.masks.astype(np.float64)
        a, b, _ = triangle(self.grouped.p)
        return np.append(masks.any(axis=0), (masks.T @ masks)[a, b] > 0)

    @cached_property
    def collinear(self) -> Mask:
        return self.saturated.collinear()

    @property
    def log_scale(self) -> float:
        """What standardising added to the log-likelihood."""
        return float(self.grouped.counts @ self.grouped.masks @ np.log(self.scale))


def climb(structure: Structure, sample: Sample) -> tuple[NormalPoint, bool]:
    """Fit the saturated moments as if they came from complete data, then the data themselves."""
    mean, cov, data = sample.saturated.mean, sample.saturated.cov, sample.grouped
    if sample.collinear.any():
        cov = cov + 0.05 * np.eye(data.p)
    start = starting_values(structure, mean, cov)
    # Least squares already solves a saturated path model.
    if structure.k < len(sample.covered) or structure.spec.latent:
        complete = partial(NormalPoint, structure, Grouped.from_moments(mean, cov, data.n))
        start = maximise(complete, start, scoring=True, tolerance=1e-2, most_steps=50)[0].theta
    return maximise(partial(NormalPoint, structure, data), start)


def fit_normal(structure: Structure, sample: Sample) -> NormalPoint:
    """The maximum of the normal likelihood, or an error that says why there is none."""
    if structure.k > len(sample.covered):
        raise MiceError(
            f"The model is not identified: it has {structure.k} free parameters, but the data give "
            f"only {len(sample.covered)} means, variances and covariances. Fix or remove some."
        )
    point, converged = climb(structure, sample)
    if sample.collinear.any() and (
        not converged or np.linalg.eigvalsh(point.implied.cov)[0] < 1e-8
    ):
        names = np.array(structure.spec.observed)[sample.collinear]
        raise MiceError(
            f"The likelihood has no maximum, because {listing(names)} are collinear in the rows "
            "where they are observed together. Leave one out, or use more rows."
        )
    _require_identified(structure, sample, point.implied, converged)
    if not converged:
        raise MiceError(
            "The fit did not converge: the likelihood keeps rising without reaching a maximum. "
            "The model may suit the data badly, or be barely identified. Simplify it, or give "
            "starting values as in y ~ start(0.5)*x."
        )
    return point


def sampling_covariance(point: Point, scores: Floats | None) -> tuple[Floats, float]:
    """The covariance of theta, and the number of parameters in effect.

    With the rows' `scores` these are the sandwich, and the trace that scales robust tests.
    """
    information = point.information
    try:
        root = np.linalg.inv(np.linalg.cholesky(information))
    except np.linalg.LinAlgError:
        raise MiceError(
            "The model is not identified by these data: the likelihood has no single peak at the "
            "solution, so there are no standard errors. Simplify the model."
        ) from None
    cov = root.T @ root
    if scores is None:
        return cov, len(cov)
    spread = cov @ (scores.T @ scores)
    return spread @ cov, float(np.trace(spread))


def _require_identified(s: Structure, sample: Sample, implied: Implied, converged: bool) -> None:
    loose = _loose_parameters(s, implied.jacobian[sample.covered])
    if not loose:
        return
    problem = "is not identified" if converged else "did not converge, and seems not identified"
    advice = "Fix or remove some of them; a factor needs a scale and, alone, three indicators."
    if (alike := sample.saturated.collinear(below=1e-5)).any():
        advice = f"{listing(np.array(s.spec.observed)[alike])} are all but collinear: drop one."
    elif not _loose_parameters(s, implied.jacobian):
        a, b, _ = triangle(s.p)
        apart = [
            f"{s.names[a[at]]} with {s.names[b[at]]}"
            for at in np.flatnonzero(~sample.covered[s.p :])
        ]
        advice = (
            f"It needs columns that are never observed together: {listing(apart)}. Leave one of "
            "each pair out, or fix their relation."
        )
    raise MiceError(f"The model {problem}: the data cannot determine {listing(loose)}. {advice}")


def _loose_parameters(s: Structure, jacobian: Floats) -> list[str]:
    """The parameters that can move together while no moment changes."""
    lengths = np.maximum(np.linalg.norm(jacobian, axis=0), 1e-7)
    square = np.linalg.qr(jacobian / lengths, mode="r")
    _, strengths, directions = np.linalg.svd(square)
    flat = directions[int((strengths > 1e-7).sum()) :]
    involved = np.abs(flat).max(axis=0, initial=0) > 1e-3
    moving = np.asarray(s.cell_basis[:, involved].any(axis=1))
    return [each.name for each, moves in zip(s.spec.parameters, moving, strict=True) if moves]
