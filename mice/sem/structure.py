"""The moments that a model implies, and their derivatives.

The model is v = intercepts + paths @ v + e, with cov(e) = covs (McArdle and McDonald, 1984).
The fit works on standardised variables, so that units and origins cannot upset it. Parameters in
those units (`cells`) are affine in the free vector `theta`, in a way that keeps fixed values and
equality constraints true in the user's units (`values`).
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from mice.arrays import Floats, Mask
from mice.errors import MiceError
from mice.likelihood.normal import triangle
from mice.sem.expressions import Dual
from mice.sem.specification import Specification


def complex_step(function: Callable[[Any], Floats], theta: Floats) -> Floats:
    """A function's Jacobian, by steps along the imaginary axis, which suffer no cancellation."""
    steps = [function(theta + 1e-30j * step).imag for step in np.eye(len(theta))]
    return np.reshape(steps, (len(theta), len(function(theta)))).T / 1e-30


class Structure:
    """A specification, laid out in matrices for observed variables with these centres and scales.

    Attributes
    ----------
    stand_ins
        For each variable, the observed one that sets its scale, and the sign of their relation.
    """

    def __init__(self, spec: Specification, centre: Floats, scale: Floats) -> None:
        self.spec, self.p = spec, len(spec.observed)
        self.names = spec.observed + spec.latent
        self.size = len(self.names)
        place = {name: at for at, name in enumerate(self.names)} | {"": 0}
        parameters = spec.parameters
        self.heads = np.array([place[each.cell[0]] for each in parameters])
        self.tails = np.array([place[each.cell[1]] for each in parameters])
        self.paths = np.flatnonzero([each.is_path for each in parameters])
        self.covs = np.flatnonzero([each.operator == "~~" for each in parameters])
        self.intercepts = np.flatnonzero([not each.right for each in parameters])
        self.stand_ins, self.scale = self._scales(scale)
        self.centre = np.append(centre, np.zeros(len(spec.latent)))
        # A parameter in the user's units is its cell times this, apart from centring.
        self.units = self.scale[self.heads]
        self.units[self.paths] /= self.scale[self.tails[self.paths]]
        self.units[self.covs] *= self.scale[self.tails[self.covs]]
        self._value_map, own = self._free_directions()
        self._cell_map = self._value_map / self.units[:, None]
        # Centring moves each intercept by a linear function of the paths into its variable.
        into = self.heads[self.intercepts, None] == self.heads[self.paths]
        moved = (into * self.centre[self.tails[self.paths]]) @ self._value_map[self.paths]
        moved[:, -1] -= self.centre[self.heads[self.intercepts]]
        self._floating = self._floating_factors(own)
        mine = own[self.intercepts]
        tied = ~mine & ~self._floating[self.heads[self.intercepts]]
        self._value_map[self.intercepts[mine]] -= moved[mine]
        self._cell_map[self.intercepts[tied]] += (
            moved[tied] / self.units[self.intercepts[tied], None]
        )
        self.cell_basis: Floats = np.ascontiguousarray(self._cell_map[:, :-1])
        self.k = self.cell_basis.shape[1]

    def cells(self, theta: Floats) -> Floats:
        return np.asarray(self.cell_basis @ theta + self._cell_map[:, -1])

    def values(self, theta: Floats) -> Floats:
        values = self._value_map[:, :-1] @ theta + self._value_map[:, -1]
        if self._floating.any():
            # The fit centred these factors' predictors; their indicators' intercepts undo that.
            paths = np.zeros((self.size, self.size), dtype=values.dtype)
            paths[self.heads[self.paths], self.tails[self.paths]] = values[self.paths]
            into = paths[self._floating]
            among = np.eye(len(into)) - into[:, self._floating]
            moved = paths[:, self._floating] @ np.linalg.solve(among, into @ self.centre)
            values[self.intercepts] -= (moved * ~self._floating)[self.heads[self.intercepts]]
        return np.asarray(values)

    def value_gradients(self, theta: Floats) -> Floats:
        if self._floating.any():
            return complex_step(self.values, theta)
        return self._value_map[:, :-1]

    def _floating_factors(self, own: Mask) -> Mask:
        """Factors with a fixed intercept, whose origin the intercepts below them can absorb."""
        absorbs, floating = np.zeros((2, self.size), dtype=bool)
        absorbs[self.heads[self.intercepts]] = own[self.intercepts]
        floating[self.heads[self.intercepts]] = ~self._value_map[self.intercepts, :-1].any(axis=1)
        floating[: self.p] = False
        heads, tails = self.heads[self.paths], self.tails[self.paths]
        for _ in self.spec.latent:
            floating[tails[~(absorbs | floating)[heads]]] = False
        return np.asarray(floating)

    def with_labels(self, values: Floats, gradients: Floats) -> dict[str, Dual]:
        """Every label's and defined effect's value and gradient, given those of the parameters."""
        known: dict[str, Dual] = {}
        for parameter, value, gradient in zip(self.spec.parameters, values, gradients, strict=True):
            known.setdefault(parameter.label, (value, gradient))
        with np.errstate(all="ignore"):
            for name, expression in self.spec.definitions.items():
                value, slopes = expression.evaluate(known)
                blank = 0.0 if np.isfinite(value) else np.nan
                known[name] = value, slopes + np.full(gradients.shape[1], blank)
        return known

    def _scales(self, observed: Floats) -> tuple[list[tuple[int, float]], Floats]:
        known = {name: (at, 1.0, float(observed[at])) for at, name in enumerate(self.spec.observed)}

        def resolve(name: str, above: tuple[str, ...]) -> tuple[int, float, float]:
            if name in above:
                raise MiceError(f"The factor {name!r} is its own indicator. Remove the loop.")
            if name not in known:
                own = [each for each in self.spec.parameters if each.left == name]
                loadings = [each for each in own if each.operator == "=~"]
                marker = next((each for each in loadings if each.fixed), loadings[0])
                at, sign, scale = resolve(marker.right, (*above, name))
                variance = next((each.fixed for each in own if each.right == name), None)
                if marker.fixed:
                    sign, scale = sign * np.sign(marker.fixed), scale / abs(marker.fixed)
                elif variance:
                    scale = np.sqrt(2 * abs(variance))
                known[name] = at, sign, scale
            return known[name]

        resolved = [resolve(name, ()) for name in self.names]
        return [each[:2] for each in resolved], np.array([each[2] for each in resolved])

    def _free_directions(self) -> tuple[Floats, Mask]:
        """The matrix that takes (theta, 1) to values, and which parameters are unconstrained."""
        parameters = self.spec.parameters
        pinned: dict[str, float] = {}
        for each in parameters:
            if not each.label or each.fixed is None:
                continue
            if pinned.setdefault(each.label, each.fixed) != each.fixed:
                raise MiceError(f"The label {each.label!r} is fixed at two different values.")
        groups: dict[str | int, list[int]] = {}
        offset = np.zeros(len(parameters))
        for at, each in enumerate(parameters):
            fixed = pinned.get(each.label, each.fixed)
            if fixed is None:
                groups.setdefault(each.label or at, []).append(at)
            else:
                offset[at] = fixed
        basis = np.zeros((len(parameters), len(groups)))
        own = np.zeros(len(parameters), dtype=bool)
        for column, members in enumerate(groups.values()):
            basis[members, column] = self.units[members[0]]
            own[members[0]] = len(members) == 1
        if self.spec.constraints:
            slopes, levels = self._linear_constraints(basis, offset)
            bound = slopes.any(axis=0)
            own &= ~basis[:, bound].any(axis=1)
            solution = np.linalg.lstsq(slopes, -levels)[0]
            if not np.allclose(slopes @ solution, -levels):
                raise MiceError("The model's constraints contradict each other. Remove one.")
            offset = offset + basis @ solution
            if bound.any():
                kept = linalg.null_space(slopes[:, bound])
                kept[np.abs(kept).max(axis=1, initial=0) < 1e-15] = 0.0
                basis = np.hstack([basis[:, ~bound], basis[:, bound] @ kept])
        return np.column_stack([basis, offset]), own

    def _linear_constraints(self, basis: Floats, offset: Floats) -> tuple[Floats, Floats]:
        at_zero = self.with_labels(offset, basis)
        elsewhere = self.with_labels(offset + basis @ np.sqrt(2 + np.arange(basis.shape[1])), basis)
        rows = []
        for constraint in self.spec.constraints:
            with np.errstate(all="ignore"):
                level, slopes = constraint.evaluate(at_zero)
                linear = np.allclose(slopes, constraint.evaluate(elsewhere)[1], atol=0)
            if not (linear and np.isfinite(level)):
                raise constraint.token.error(
                    "only linear constraints are supported, such as a == 2*b or a + b == 1."
                )
            row = np.append(slopes + np.zeros(basis.shape[1]), level)
            rows.append(row / (np.abs(slopes).max() or 1.0))
        return np.array(rows)[:, :-1], np.array(rows)[:, -1]


class Implied:
    """The means and covariances of all variables, at given cells. Observed ones come first."""

    def __init__(self, structure: Structure, cells: Floats) -> None:
        self.structure = s = structure
        self.paths, self.covs = np.zeros((2, s.size, s.size), dtype=cells.dtype)
        intercepts = np.zeros(s.size, dtype=cells.dtype)
        self.paths[s.heads[s.paths], s.tails[s.paths]] = cells[s.paths]
        one, other = s.heads[s.covs], s.tails[s.covs]
        self.covs[one, other] = self.covs[other, one] = cells[s.covs]
        intercepts[s.heads[s.intercepts]] = cells[s.intercepts]
        self.effects = np.linalg.inv(np.eye(s.size) - self.paths)
        self.all_means = self.effects @ intercepts
        self.all_covs = self.effects @ self.covs @ self.effects.T
        self.mean, self.cov = self.all_means[: s.p], self.all_covs[: s.p, : s.p]

    @cached_property
    def jacobian(self) -> Floats:
        """The derivatives of the observed moments in theta."""
        s, p = self.structure, self.structure.p
        a, b, _ = triangle(p)
        # Each cell changes the covariance by left @ right.T plus its transpose.
        left = self.effects[:p, s.heads]
        right = np.zeros_like(left)
        right[:, s.paths] = self.all_covs[:p, s.tails[s.paths]]
        right[:, s.covs] = self.effects[:p, s.tails[s.covs]] * self._cov_weights
        carried = np.zeros(len(s.heads))
        carried[s.paths], carried[s.intercepts] = self.all_means[s.tails[s.paths]], 1.0
        in_cells = np.vstack([left * carried, left[a] * right[b] + left[b] * right[a]])
        return np.asarray(in_cells @ s.cell_basis)

    def curvature(self, gradient: Floats) -> Floats:
        """The Hessian in theta of the moments' inner product with a fixed `gradient`."""
        s, p, effects = self.structure, self.structure.p, self.effects
        a, b, weights = triangle(p)
        in_cov = np.empty((p, p))
        in_cov[a, b] = in_cov[b, a] = gradient[p:] / weights
        pulled = effects[:p].T @ in_cov
        by_covs, by_means = pulled @ effects[:p], gradient[:p] @ effects[:p]
        by_paths = pulled @ self.all_covs[:p] + by_means[:, None] * self.all_means
        i, j = s.heads[s.paths, None], s.tails[s.paths, None]
        rows = np.empty((len(s.paths), len(s.heads)))
        chained = by_paths[i, j.T] * effects[j, i.T]
        rows[:, s.paths] = (chained + chained.T + by_covs[i, i.T] * self.all_covs[j, j.T]) / 2
        k, m = s.heads[s.covs], s.tails[s.covs]
        mixed = by_covs[i, k] * effects[j, m] + by_covs[i, m] * effects[j, k]
        rows[:, s.covs] = self._cov_weights * mixed
        rows[:, s.intercepts] = by_means[i] * effects[j, s.heads[s.intercepts]]
        half = s.cell_basis[s.paths].T @ rows @ s.cell_basis
        return np.asarray(half + half.T)

    @property
    def _cov_weights(self) -> Floats:
        s = self.structure
        return np.where(s.heads[s.covs] == s.tails[s.covs], 0.5, 1.0)
