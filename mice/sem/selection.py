"""Selection models: the normal likelihood times a logistic model for the response indicator.

A row's density is the integral of f(x) g(r | x) over its gaps (Diggle and Kenward, 1994). That is
the normal density of its observed cells, times the mean of g under the conditional distribution
of the selected columns that it lacks.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import product
from typing import Any

import numpy as np
from scipy import special

from mice.arrays import Floats, Ints
from mice.errors import MiceError, listing
from mice.likelihood.normal import Conditioned, Grouped, triangle
from mice.missingness.response import group_rows, rows_by_group
from mice.sem.estimation import Sample
from mice.sem.newton import NormalPoint, maximise
from mice.sem.specification import Specification
from mice.sem.structure import Implied, Structure
from mice.sem.tokens import Tokens
from mice.sem.variables import Variables

# Nodes on each axis, by the number of selected columns that a row lacks.
_NODES = {1: 71, 2: 35}
# Log-odds per standard deviation beyond which the response curve is a step.
_STEEPEST = 15.0


def read_selection(
    selection: Any, spec: Specification, variables: Variables
) -> dict[str, list[str]]:
    """Each selected column, with the terms that predict its response."""
    if not isinstance(selection, Mapping) or not all(
        isinstance(v, str) for v in selection.values()
    ):
        raise MiceError(
            "selection must map a column to the predictors of its response, as in "
            f"{{'y': 'y + x1'}}; got {selection!r}."
        )
    if len(selection) > len(_NODES):
        raise MiceError(
            f"selection names {len(selection)} columns, but at most {len(_NODES)} can be "
            "integrated out. Keep the ones that matter most, or use mice.sensitivity."
        )
    models = {}
    for column, text in selection.items():
        name = str(column)
        if name not in spec.observed:
            numeric = [each for each in spec.observed if not variables.is_indicator(each)]
            raise MiceError(
                f"selection names {column!r}, which is not a numeric variable of the model. "
                f"Choose from {listing(numeric)}."
            )
        if not np.isnan(variables.matrix([name])).any():
            raise MiceError(f"Column {column!r} has no gaps to model. Remove it from selection.")
        tokens = Tokens(text)
        terms: list[str] = []
        while not terms or tokens.accept("+"):
            token = tokens.take() if tokens.peek().text == "1" else tokens.name("a column")
            terms += ["1"] if token.kind == "number" else variables.terms(token)
        if tokens.take().kind != "end" or not tokens.exhausted:
            raise tokens.peek(-1).unexpected("'+', as in 'y + x1'")
        models[name] = [term for term in dict.fromkeys(terms) if term != "1"]
        for term in models[name]:
            if term != name and (gaps := int(np.isnan(variables.matrix([term])).sum())):
                raise MiceError(
                    f"The response model of {name!r} uses {variables.source(term)!r}, which has "
                    f"{gaps} gap(s). Apart from {name!r} itself, its predictors must be complete: "
                    "leave that column out of selection."
                )
    return models


@dataclass(frozen=True)
class _Response:
    column: int
    predictors: Ints
    place: slice
    # An intercept and the predictors, with zeros where the column itself is missing.
    design: Floats
    # Marks the column's own coefficient, if it has one.
    own: Floats


class Selection:
    """Response models for a sample. Their coefficients follow the structure's theta."""

    def __init__(self, models: dict[str, list[str]], structure: Structure, sample: Sample) -> None:
        self.structure, self.sample = structure, sample
        self.responses: list[_Response] = []
        self.names: list[str] = []
        for name, terms in models.items():
            column, first = structure.names.index(name), structure.k + len(self.names)
            predictors = np.array([structure.names.index(term) for term in terms], dtype=np.intp)
            design = np.insert(np.nan_to_num(sample.values[:, predictors]), 0, 1.0, axis=1)
            place, own = slice(first, first + len(terms) + 1), np.append(0.0, predictors == column)
            self.responses.append(_Response(column, predictors, place, design, own))
            self.names += [f"observed({name}) ~ {term}" for term in ["1", *terms]]
        self.columns = np.array([each.column for each in self.responses])
        self.seen = ~np.isnan(sample.values[:, self.columns])
        masks, member, counts = group_rows(self.seen)
        groups = zip(masks, rows_by_group(member, counts), strict=True)
        self.lacking = [(np.flatnonzero(~mask), rows) for mask, rows in groups if not mask.all()]
        self.sorted_place = np.argsort(sample.rows.order)

    def value_basis(self) -> Floats:
        """The matrix that takes theta to the response coefficients in the user's units."""
        size = self.structure.k + len(self.names)
        basis = np.eye(size)
        for each in self.responses:
            block = basis[each.place, each.place]
            block[1:, 1:] /= self.sample.scale[each.predictors]
            block[0, 1:] = -(self.sample.centre / self.sample.scale)[each.predictors]
        return basis[self.structure.k :]

    def fit(self, at_random: NormalPoint) -> SelectionPoint:
        """The best of the maxima reached from both signs of each column's own coefficient."""
        evaluate, reached = partial(SelectionPoint, self), []
        for slopes in product(*[(-1.0, 1.0) if r.own.any() else (0.0,) for r in self.responses]):
            start = np.append(at_random.theta, np.zeros(len(self.names)))
            for each, slope, seen in zip(self.responses, slopes, self.seen.T, strict=True):
                start[each.place] = slope * each.own
                start[each.place.start] = special.logit(seen.mean())
            reached.append(self._quasi_newton(evaluate(start)))
        best = max(reached, key=lambda point: point.loglik)
        point, converged = maximise(evaluate, best.theta, tolerance=1e-9, most_steps=30)
        steepest = max(
            np.abs(point.theta[each.place][1:]).max(initial=0) for each in self.responses
        )
        if not converged or steepest > _STEEPEST:
            raise MiceError(
                "The selection model did not converge: the data cannot determine the response "
                "model, or its predictors separate the observed rows from the missing ones. "
                "Use fewer predictors of the response, or try mice.sensitivity."
            )
        return point

    def _quasi_newton(self, start: SelectionPoint) -> SelectionPoint:
        from scipy import optimize

        strengths, axes = np.linalg.eigh(start.safe_information)
        unit = axes / np.sqrt(np.maximum(strengths, 1.0))

        def objective(position: Floats) -> tuple[float, Floats]:
            try:
                with np.errstate(all="ignore"):
                    point = SelectionPoint(self, start.theta + unit @ position)
                    if np.isfinite(point.loglik) and np.isfinite(point.gradient).all():
                        return start.loglik - point.loglik, -point.gradient @ unit
            except np.linalg.LinAlgError:
                pass
            return 1e10, np.zeros(len(position))

        options = {"gtol": 1e-3, "maxiter": 300}
        found = optimize.minimize(objective, np.zeros(len(unit)), jac=True, options=options)
        return SelectionPoint(self, start.theta + unit @ found.x)


class SelectionPoint:
    """The joint likelihood of the observed cells and the selected columns' indicators."""

    def __init__(self, selection: Selection, theta: Floats) -> None:
        self.selection, self.theta = selection, theta
        s, rows = selection.structure, selection.sample.rows
        self.implied = Implied(s, s.cells(theta[: s.k]))
        self._given = Conditioned(rows, self.implied.mean, self.implied.cov)
        responses, seen = selection.responses, selection.seen
        self._odds = np.column_stack([each.design @ theta[each.place] for each in responses])
        self._slopes = np.array([each.own @ theta[each.place] for each in responses])
        self.loglik = self._given.loglik + float(special.log_expit(self._odds[seen]).sum())
        # Derivatives of each row's response term: in the log-odds, and in the own coefficients.
        self._by_odds = np.where(seen, special.expit(-self._odds), 0.0)
        self._by_slope = np.zeros(seen.shape)
        self._by_moments = [self._integrate(*group) for group in selection.lacking]

    def _integrate(self, lacked: Ints, rows: Ints) -> Floats:
        """Add these rows' response terms, and return their derivatives in the moments."""
        given, place = self._given, self.selection.sorted_place[rows]
        columns, slopes = self.selection.columns[lacked], self._slopes[lacked]
        across = given.gap_covariances(columns)[given.data.member[place]]
        mean = self.implied.mean[columns] + given.residuals[place][:, columns]
        root = np.linalg.cholesky(across[:, :, columns])
        nodes, weights = _grid(len(lacked))
        centre = self._odds[rows][:, lacked] + slopes * mean
        absent = special.expit(-centre[:, :, None] - (slopes[:, None] * root) @ nodes.T)
        posterior = weights * absent.prod(axis=1)
        total = posterior.sum(axis=1)
        self.loglik += float(np.log(total).sum())
        pull = (absent - 1) * (posterior / total[:, None])[:, None, :]
        by_centre, by_spread = pull.sum(axis=2), pull @ nodes
        self._by_odds[np.ix_(rows, lacked)] = by_centre
        self._by_slope[np.ix_(rows, lacked)] = by_centre * mean + (by_spread * root).sum(axis=2)
        # Back through the Cholesky factor (Murray, 2016), then through the conditioning.
        inner = np.tril(root.mT @ (slopes[:, None] * by_spread))
        inner = inner + np.tril(inner, -1).mT
        reach = across @ given.precision
        scaled = np.linalg.solve(root, reach)
        by_mean = np.einsum("ij,ijk->ik", slopes * by_centre, reach)
        by_cov = by_mean[:, :, None] * given.whitened[place][:, None, :]
        by_cov = by_cov + by_cov.mT + scaled.mT @ inner @ scaled
        a, b, halves = triangle(given.data.p)
        return np.hstack([by_mean, halves * by_cov[:, a, b]])

    def _response_scores(self) -> Floats:
        return np.hstack(
            [
                each.design * self._by_odds[:, [at]] + each.own * self._by_slope[:, [at]]
                for at, each in enumerate(self.selection.responses)
            ]
        )

    @cached_property
    def gradient(self) -> Floats:
        in_moments = self._given.gradient() + sum(part.sum(axis=0) for part in self._by_moments)
        return np.append(in_moments @ self.implied.jacobian, self._response_scores().sum(axis=0))

    def row_scores(self, rows: Grouped) -> Floats:
        jacobian = self.implied.jacobian
        scores = Conditioned(rows, self.implied.mean, self.implied.cov).row_scores(jacobian)
        for (_, lacking), part in zip(self.selection.lacking, self._by_moments, strict=True):
            scores[lacking] += part @ jacobian
        return np.hstack([scores, self._response_scores()])

    @cached_property
    def safe_information(self) -> Floats:
        scores = self.row_scores(self.selection.sample.rows)
        return np.asarray(scores.T @ scores)

    @cached_property
    def information(self) -> Floats:
        """Central differences of the analytic gradient."""
        steps = 1e-4 / np.sqrt(np.maximum(self.safe_information.diagonal(), 1.0))
        differences = [
            SelectionPoint(self.selection, self.theta - step).gradient
            - SelectionPoint(self.selection, self.theta + step).gradient
            for step in np.diag(steps)
        ]
        matrix = np.array(differences) / (2 * steps[:, None])
        return (matrix + matrix.T) / 2


@lru_cache
def _grid(dimensions: int) -> tuple[Floats, Floats]:
    """Evenly spaced nodes with normal weights, which follow a steep logistic curve better than
    Gauss-Hermite nodes do."""
    axis = np.linspace(-7.0, 7.0, _NODES[dimensions])
    nodes = np.array(list(product(axis, repeat=dimensions)))
    squares = (nodes**2).sum(axis=1)
    weights = np.exp(-squares[squares < 50] / 2)
    return nodes[squares < 50], weights / weights.sum()
