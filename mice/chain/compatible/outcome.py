"""The factor p(outcome | predictors): the analysis model's likelihood of a candidate value."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

import numpy as np

from mice.arrays import Floats, Ints, Mask
from mice.chain.clusters import ClusterEffects, ClusterMeans
from mice.chain.compatible.model import AnalysisModel, Arrays
from mice.chain.deduction import Deduce
from mice.chain.proposal import FORBIDDEN, LogWeights
from mice.chain.table import Place
from mice.chain.workspace import Workspace
from mice.formulas.compiled import Term
from mice.imputers.observed import effective_weights
from mice.models.cox import Cox
from mice.models.glm import BinomialGlm, PoissonGlm
from mice.models.linear import fit_linear
from mice.models.newton import Likelihood, maximise
from mice.models.random_intercept import Clusters
from mice.models.risk_sets import RiskSets

_SLOPE_PRECISION = 0.04
_SPLINES = ("bs(", "ns(", "cr(", "cs(", "cc(")
_GRID, _WIDEST_GRID = 2048, 30.0  # points, and SDs
# From linear predictors and outcomes to each row's log-likelihood, its slope and its curvature.
type RowTerms = Callable[[Floats, Floats], Iterator[Floats]]


@dataclass(frozen=True, eq=False)
class TwoLevel:
    """What the outcome's model gains in clustered data."""

    means: ClusterMeans
    effects: ClusterEffects
    per_cluster: bool  # whether the drawn column has one value per cluster


@dataclass(frozen=True, eq=False)
class OutcomeFactor:
    model: AnalysisModel
    name: Hashable
    members: Mask  # the rows that the analysis model is fitted to
    weights: Floats | None
    moved: list[Deduce]  # formula columns that are deduced from the drawn one
    donated: frozenset[Hashable]
    key: int
    two_level: TwoLevel | None

    def prepare(self, workspace: Workspace, place: Place, rng: np.random.Generator) -> LogWeights:
        formula, rows = self.model.formula, place.rows
        arrays, absent = self.model.current(workspace, self.donated)
        X, y = formula.design(arrays).T, formula.outcome(arrays)
        offset = np.broadcast_to(formula.offset(arrays), len(y))
        usable = np.isfinite(X.sum(axis=0) + offset + y.reshape(len(y), -1).sum(axis=1))
        usable &= self.members & ~np.any([*absent.values()], axis=0)
        slopes, rest, effects, terms = self._fit(workspace, arrays, X, y, offset, usable, rng)

        changed = self.model.changed_by({self.name, *(step.name for step in self.moved)})
        moving = [term for term in formula.terms if not changed.isdisjoint(term.columns)]
        fixed = np.ones(len(X), dtype=bool)
        for term in moving:
            fixed[term.positions] = False
        rest = rest[rows] + slopes[fixed] @ X[np.ix_(fixed, rows)]
        event = (y[:, 1] if formula.family == "cox" else y)[rows]
        outcome_moves = formula.family != "cox" and not changed.isdisjoint(formula.outcome.columns)
        # A row to which the formula does not apply, or not yet, says nothing about its candidates.
        others = [mask[rows] for name, mask in absent.items() if name != self.name]
        silent = np.any(others, axis=0) | ~np.isfinite(rest + (0 if outcome_moves else event))
        substitute = self._substitution(workspace, place, arrays, changed)

        def log_weights(candidates: Floats) -> Floats:
            values, shape = substitute(candidates), candidates.shape
            eta = formula.offset(values) + sum(self._effect(t, values, slopes) for t in moving)
            eta = rest + np.broadcast_to(eta, candidates.size).reshape(shape)
            with np.errstate(invalid="ignore", over="ignore"):
                outcome = formula.outcome(values).reshape(shape) if outcome_moves else event
                loglik = next(derivatives := terms(eta, outcome))
                if self.two_level is not None and self.two_level.per_cluster:
                    loglik = loglik + self._free_intercepts(rows, effects, *derivatives)
            loglik[~np.isfinite(loglik)] = FORBIDDEN * 1e3
            loglik[:, silent] = 0.0
            return loglik

        return log_weights

    def _effect(self, term: Term, values: Arrays, slopes: Floats) -> Floats:
        """A term's part of the linear predictor. A spline's is interpolated for many candidates."""
        own, column = slopes[term.positions], self.model.variables[term.columns[0]].column
        x = values[column.name]
        is_spline = len(term.columns) == len(term.factors) == 1 and term.factors[0].startswith(
            _SPLINES
        )
        if is_spline and len(x) > 4 * _GRID:
            low, high = x.min(), x.max()
            if 0 < high - low < _WIDEST_GRID * column.scale:
                curve = term({column.name: np.linspace(low, high, _GRID + 1)}) @ own
                position = (x - low) * ((_GRID - 1e-6) / (high - low))
                cell = position.astype(np.intp)
                return np.asarray(curve.take(cell) + (position - cell) * np.diff(curve).take(cell))
        return np.asarray(term(values).dot(own))

    def _substitution(
        self, workspace: Workspace, place: Place, arrays: Arrays, changed: set[Hashable]
    ) -> Callable[[Floats], Arrays]:
        """From candidates to the formula's arrays, with one row for each candidate."""
        variables, rows = self.model.variables, place.rows
        followers = {step.name: step.following(workspace, self.name, place) for step in self.moved}
        at_rows = {name: array[rows] for name, array in arrays.items()}
        gaps = {name: variables[name].gaps[rows] for name in changed if name in self.model.derived}

        def substitute(candidates: Floats) -> Arrays:
            encoded = {self.name: candidates} | {n: f(candidates) for n, f in followers.items()}
            values = {
                name: variables[name].from_encoded(encoded[name].ravel(), name in self.donated)
                if name in encoded
                else np.tile(array, len(candidates))
                for name, array in at_rows.items()
            }
            return self.model.rederive(
                values, {name: np.tile(mask, len(candidates)) for name, mask in gaps.items()}
            )

        return substitute

    def _fit(
        self,
        workspace: Workspace,
        arrays: Arrays,
        X: Floats,
        y: Floats,
        offset: Floats,
        usable: Mask,
        rng: np.random.Generator,
    ) -> tuple[Floats, Floats, Floats, RowTerms]:
        """Draw the parameters: the formula's slopes, each row's further linear predictor, the
        random intercept within that, and the likelihood."""
        family, fitted = self.model.formula.family, np.flatnonzero(usable)
        if len(fitted) < len(y):
            X, offset = np.where(usable, X, 0.0), np.where(usable, offset, 0.0)
            y = np.where(usable, y.T, 0.0).T
        own = X if len(fitted) == len(y) else X[:, fitted]
        centre, scale = own.mean(axis=1), own.std(axis=1)
        scale[scale <= 1e-12 * np.abs(centre)] = np.inf
        design = np.empty((len(X) + 1, len(y)))
        design[0], design[1:] = 1.0, (X - centre[:, None]) / scale[:, None]
        if self.two_level is not None:
            design = np.vstack([design, self.two_level.means.variables(workspace)])
            shown = {"gaussian": y.T - offset, "poisson": np.log(np.abs(y.T) + 0.5) - offset}
            signal = y[:, 1] if family == "cox" else shown.get(family, y)
            binary = family in ("binomial", "cox")
            drawn = self.two_level.effects.draw(
                workspace, design, signal, usable.astype(np.float64), rng, binary
            )
            design = np.vstack([design, drawn])

        weights = None if self.weights is None else effective_weights(self.weights[fitted])
        sample = design if len(fitted) == len(y) else design.take(fitted, axis=1)
        baseline = np.zeros(len(y))
        if family == "gaussian":
            coef, terms = _draw_linear(sample, (y - offset)[fitted], weights, rng)
        elif family == "cox":
            strata = self.model.formula.strata(arrays)
            risk = RiskSets(
                y[fitted, 0], y[fitted, 1], weights, None if strata is None else strata[fitted]
            )
            cox = Cox(sample[1:].T, risk, offset[fitted])
            coef = np.append(0.0, self._draw_slopes(workspace, cox, np.zeros(len(design) - 1), rng))
            hazard = risk.cumulative_hazard(coef @ sample + offset[fitted])
            # Given the baseline hazard, a row's likelihood is that of a Poisson count of 0 or 1.
            baseline[fitted], terms = np.log(hazard + 1e-12), _glm_terms(PoissonGlm)
        else:
            kind = BinomialGlm if family == "binomial" else PoissonGlm
            start = np.zeros(len(design))
            start[0] = np.log((y[fitted].sum() + 0.5) / np.exp(offset[fitted]).sum())
            glm = kind(sample.T, y[fitted], weights, offset[fitted])
            coef, terms = self._draw_slopes(workspace, glm, start, rng, 1), _glm_terms(kind)
        slopes = coef[1 : len(X) + 1] / scale
        rest = coef[0] - slopes @ centre + coef[len(X) + 1 :] @ design[len(X) + 1 :] + baseline
        return slopes, rest, coef[-1] * design[-1], terms

    def _draw_slopes(
        self,
        workspace: Workspace,
        model: Likelihood,
        start: Floats,
        rng: np.random.Generator,
        intercepts: int = 0,
    ) -> Floats:
        penalty = np.full(len(start), _SLOPE_PRECISION)
        penalty[:intercepts] = 1e-6
        mode = maximise(model, workspace.memory.get(self.key, start), penalty)
        workspace.memory[self.key] = mode.params
        return mode.params + mode.deviation(rng)

    def _free_intercepts(
        self, rows: Ints, effects: Floats, slope: Floats, curvature: Floats
    ) -> Floats:
        """Integrate each cluster's intercept out (Laplace), shared among the cluster's rows.

        Held fixed, it would take up whatever a cluster's current value leaves, and pin it.
        """
        assert self.two_level is not None
        clusters = self.two_level.effects.clusters
        among = Clusters(np.unique(clusters.codes[rows], return_inverse=True)[1])
        precision = 1 / (np.mean(clusters.means(effects) ** 2) + 1e-12)
        gradient = among.sums(slope) - precision * among.means(effects[rows])
        information = among.sums(np.broadcast_to(curvature, slope.shape)) + precision
        return among.spread((gradient**2 / information - np.log(information)) / 2 / among.sizes)


def _draw_linear(
    design: Floats, y: Floats, weights: Floats | None, rng: np.random.Generator
) -> tuple[Floats, RowTerms]:
    centre, scale = y.mean(), max(y.std(), 1e-300)
    joint = np.vstack([design, (y - centre) / scale])
    if weights is not None:
        joint *= np.sqrt(weights)
    coef, sigma = fit_linear(joint @ joint.T).draw(rng)
    coef = coef * scale
    coef[0] += centre
    precision = np.array(1 / (max(sigma, 1e-6) * scale) ** 2)

    def terms(eta: Floats, outcome: Floats) -> Iterator[Floats]:
        residuals = outcome - eta
        slope = precision * residuals
        yield from (-0.5 * slope * residuals, slope, precision)

    return coef, terms


def _glm_terms(kind: type[BinomialGlm | PoissonGlm]) -> RowTerms:
    return lambda eta, outcome: kind(eta[None], outcome).terms(eta)
