"""Turning the ordinary draw of a formula column into a compatible one."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import numpy as np

from mice.arrays import Floats, Ints
from mice.chain.clusters import ClusterEffects
from mice.chain.compatible.auxiliary import AuxiliaryFactor
from mice.chain.compatible.model import AnalysisModel
from mice.chain.compatible.outcome import OutcomeFactor, TwoLevel
from mice.chain.deduction import Deduce
from mice.chain.draw import Draw
from mice.chain.extended import ExtendedDraw
from mice.chain.screening import Screen
from mice.chain.specification import Specification
from mice.chain.workspace import Workspace
from mice.imputers import BoxCox, Count
from mice.imputers.logs import Logs
from mice.models.risk_sets import RiskSets

_ROWS_PER_AUXILIARY = 8


def make_compatible(
    spec: Specification,
    draw: Draw,
    members: Ints,
    moved: list[Deduce],
    weights: Floats | None,
    keys: Iterator[int],
) -> Draw:
    """`members` are the rows of the draw's group, and `moved` what is deduced from its cells."""
    model, name, layout, nesting = spec.analysis, draw.name, spec.layout, spec.nesting
    if model is None or name not in model.predictors | model.outcomes:
        return draw
    donated = frozenset(other for other, m in spec.models.items() if m.imputer.donates)
    extended = ExtendedDraw.of(draw, weights)
    if name in model.outcomes:
        # With the formula's terms and the auxiliaries as predictors, a regression on the observed
        # rows is the product of the two factors that hold the outcome.
        extended.extras.append(FormulaTerms(model, name, donated))
        return extended

    deduced = {step.name for step in moved}
    usable = [other for other in spec.models[name].predictors if other not in deduced]
    in_formula = model.predictors | model.outcomes
    others = [other for other in usable if other in model.predictors]
    extended.predictors = layout.variables(others)
    if not isinstance(draw.imputers[0], BoxCox | Count):  # these take the logarithms themselves
        extended.extras += _logged_predictors(spec, others)
    members = members if weights is None else members[weights[members] > 0]
    is_gap = np.isnan(spec.values[name][members])
    extended.refitted = np.union1d(draw.observed.rows, members[is_gap])

    per_cluster, two_level = nesting is not None and name in nesting.upper, None
    if nesting is not None:
        predictors = layout.variables(n for n in layout.blocks if n in model.predictors)
        effects = ClusterEffects(nesting.clusters, [next(keys)])
        two_level = TwoLevel(nesting.means(layout, predictors), effects, per_cluster)
    is_member = np.isin(np.arange(len(spec.frame)), members)
    following = [step for step in moved if step.name in model.variables]
    extended.factors = [
        *draw.factors,
        OutcomeFactor(model, name, is_member, weights, following, donated, next(keys), two_level),
    ]

    auxiliaries = [
        other
        for other in usable
        if in_formula.isdisjoint(spec.rules.roots([other]))
        and not (nesting is not None and other in nesting.upper and not per_cluster)
    ]
    units = len(nesting.clusters.sizes) if nesting is not None and per_cluster else len(members)
    if len(layout.variables(auxiliaries)) - 1 > (room := units // _ROWS_PER_AUXILIARY):
        auxiliaries = Screen(layout, spec.values).strongest(name, auxiliaries, room)
    if auxiliaries and name in layout.blocks:
        given = [n for n in layout.blocks if n in in_formula and n != name and n not in deduced]
        extended.factors.append(
            AuxiliaryFactor(
                layout.variables([name, *given]),
                layout.variables(auxiliaries)[1:],
                members,
                weights,
                None if nesting is None else nesting.clusters,
                per_cluster,
            )
        )
    return extended


def _logged_predictors(spec: Specification, names: list[Hashable]) -> list[LoggedPredictors]:
    layout = spec.layout
    given = [np.ones(len(spec.frame))]
    for name in names:
        values = spec.values[name]
        # An observed value stands in for the gaps, so that an indicator keeps to its two values.
        middle = np.nanquantile(values, 0.5, method="lower")
        given.append(layout.blocks[name].expand(np.where(np.isnan(values), middle, values)))
    X = np.vstack(given).T
    logs = Logs.of(X, layout.units[:, layout.variables(names)])
    return [LoggedPredictors(logs)] if len(logs.positions) else []


@dataclass(frozen=True, eq=False)
class LoggedPredictors:
    """A model that is linear in a skewed predictor would go far astray in its long tail."""

    logs: Logs

    @property
    def most(self) -> int:
        return len(self.logs.positions)

    def variables(self, workspace: Workspace, design: Floats, *_: object) -> Floats:
        return self.logs(design.T).T


@dataclass(frozen=True, eq=False)
class FormulaTerms:
    """The formula's terms, standardised, and for a Cox model the cumulative hazard."""

    model: AnalysisModel
    name: Hashable
    donated: frozenset[Hashable]

    @property
    def most(self) -> int:
        return len(self.model.formula.names) + 2  # with an offset and a hazard

    def variables(self, workspace: Workspace, design: Floats, *_: object) -> Floats:
        formula, changed = self.model.formula, self.model.changed_by({self.name})
        arrays, _absent = self.model.current(workspace, self.donated)
        in_design = {(str(name),) for name in workspace.table.layout.blocks}
        parts = [np.broadcast_to(formula.offset(arrays), (1, design.shape[1]))][
            : len(formula.offsets)
        ]
        parts += [
            term(arrays).T
            for term in formula.terms
            if term.columns and changed.isdisjoint(term.columns) and term.factors not in in_design
        ]
        if formula.family == "cox":
            time, event = np.nan_to_num(formula.outcome(arrays)).T
            if self.name != formula.outcome.columns[0]:  # the time must not predict itself
                parts.append(RiskSets(time, event).cumulative_hazard(np.zeros(len(time)))[None])
        terms = np.vstack([design[:0], *parts])
        defined = np.isfinite(terms)
        terms = np.where(defined, terms, 0.0)
        terms = (
            terms - terms.sum(axis=1, keepdims=True) / defined.sum(axis=1, keepdims=True).clip(1)
        ) * defined
        return np.asarray(terms / terms.std(axis=1, keepdims=True).clip(1e-300))
