"""Fitting every column's model to the chains' completed tables."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from mice.arrays import Ints
from mice.chain.building import Builder
from mice.chain.draw import Draw
from mice.chain.events import Event
from mice.chain.gates import Habits
from mice.chain.relations import Relations
from mice.chain.sampler import FALLBACK, ChainState
from mice.chain.snapshot import Snapshot
from mice.chain.specification import Specification
from mice.chain.workspace import Workspace
from mice.data.column import Kind
from mice.errors import MiceError
from mice.frozen.model import ALL_ROWS, Equation, GroupModel
from mice.frozen.regression import fit_regression
from mice.frozen.start import fit_start
from mice.imputers import Conditional, Imputer
from mice.imputers.observed import Observed

_NO_ROWS = np.empty(0, dtype=np.intp)
# In a relation, every pair of gaps gets a model of its own while their donors stay affordable.
_MOST_PAIRS = 500
_MOST_PAIRS_TIMES_ROWS = 500_000


class Freezer:
    def __init__(self, spec: Specification, chains: list[ChainState], seed: int) -> None:
        self._spec, self._builder = spec, Builder(spec)
        table = self._builder.table
        self._workspaces = [Workspace(table, c.cells, True) for c in chains if c.cells is not None]
        self._rng = np.random.default_rng(seed)
        self._exclusions = {
            name: found for group in spec.relations for name, found in _exclusions(spec, group)
        }
        self.fallbacks: list[Event] = []

    def groups(self) -> dict[Hashable, GroupModel]:
        members = {ALL_ROWS: np.arange(len(self._spec.frame)), **self._builder.groups}
        return {group: self._group(group, rows) for group, rows in members.items()}

    def habits(self) -> dict[Hashable, Habits]:
        habits = {}
        for name, follow_up in self._builder.follow_ups.items():
            if not follow_up.uncertain.any():  # no gate is missing here, so learn from all rows
                follow_up = replace(follow_up, uncertain=~follow_up.uncertain)
            gates = (Snapshot(w.table, w.cells).applies(name) for w in self._workspaces)
            chances = [follow_up.chances(is_open, self._rng) for is_open in gates]
            habits[name] = replace(follow_up.habits, chances=np.mean(chances, axis=0))
        return habits

    def _group(self, group: Hashable, rows: Ints) -> GroupModel:
        spec, equations = self._spec, {}
        for name in spec.models:
            if name in spec.options.by and group is not ALL_ROWS:
                continue
            if observed := self._builder.observed(name, rows):
                equations[name] = list(self._equations(name, observed))
            elif group is ALL_ROWS:
                raise MiceError(
                    f"Column {name!r} has no observed value where the weights are positive and "
                    "any only_if rule holds, so it has no model. Check those, or skip the column."
                )
        predictors = {name: model.predictors for name, model in spec.models.items()}
        predictors |= {name: rule.sources for name, rule in spec.rules.derived.items()}
        weights = self._builder.weights
        roots = 1.0 if weights is None else np.sqrt(weights[rows])
        designs = (workspace.at(rows) * roots for workspace in self._workspaces)
        products = np.mean([design @ design.T for design in designs], axis=0)
        totals = [name for relation in spec.relations for name in relation.totals]
        return GroupModel(fit_start(spec.layout, predictors, products, totals), equations)

    def _equations(self, name: Hashable, observed: Observed) -> Iterator[Equation]:
        # Drawing needs only the values that occur, not the rows that they came from.
        values = observed.levels if len(observed.levels) else observed.support.values
        distinct = Observed(observed.column, _NO_ROWS, values.astype(np.float64), None)
        for without in self._exclusions.get(name, [frozenset()]):
            predictors = tuple(p for p in self._spec.models[name].predictors if p not in without)
            draw = self._builder.draw(name, observed, _NO_ROWS, [], predictors, False)
            tasks = (draw.task(workspace, None, None) for workspace in self._workspaces)
            regression = fit_regression(draw.imputers[0], tasks)
            bare = replace(draw, observed=distinct, factors=[], unfitted=None, shared_entries=None)
            yield Equation(bare, self._conditionals(draw), regression, without)

    def _conditionals(self, draw: Draw) -> tuple[tuple[Imputer, Conditional], ...]:
        """Each chain's fit, by the column's method or else by what it falls back on."""
        fits, failures, warm_start = [], [], None
        for workspace in self._workspaces:
            for imputer in draw.imputers:
                task, is_first = draw.task(workspace, None, warm_start), imputer is draw.imputers[0]
                try:
                    fits.append((imputer, imputer.fit(task, self._rng)))
                    warm_start = task.warm_start if is_first else None
                    break
                except Exception as error:
                    if isinstance(error, MiceError) or imputer is draw.imputers[-1]:
                        raise
                    warm_start = None
                    failures += [error] if is_first else []
        details = [
            f"the method {draw.imputers[0].name!r} failed ({type(error).__name__}: {error})"
            for error in failures
        ]
        if len(failures) > len(fits) / 2:
            raise MiceError(
                f"Column {draw.name!r}: {details[0]}, and cannot be kept for new rows. Mend the "
                "method, or name another for this column."
            ) from failures[0]
        self.fallbacks += [Event(draw.name, FALLBACK, f"{d}, so another stood in") for d in details]
        return tuple(fits)


def _exclusions(
    spec: Specification, group: Relations
) -> Iterator[tuple[Hashable, list[frozenset[Hashable]]]]:
    """For each member of a relation, the sets of deduced columns that its models must do without.

    They are those of the likely patterns of gaps. The last set is all members, and suits any.
    """
    members, size = group.members, len(group.members)
    seen = np.unique(group.gaps_in(spec.values), axis=0)
    patterns = [*seen, np.ones(size, dtype=bool)]
    # Indicators of one variable, which go missing together, are the usual all-binary relation.
    if any(spec.columns[name].kind is Kind.NUMERIC for name in members):
        affordable = min(_MOST_PAIRS, _MOST_PAIRS_TIMES_ROWS / len(spec.frame))
        every_pair = size * (size - 1) / 2 <= max(affordable, 2 * size)
        patterns += [
            np.isin(np.arange(size), pair)
            for pair in combinations(range(size), 2)
            if every_pair or members[pair[0]] in group.totals
        ]
    found = [{frozenset(members) - {name}: None} for name in members]
    for pattern in patterns:
        solution = group.solve(pattern)
        for free in set(np.flatnonzero(pattern).tolist()) - set(solution):
            found[free][frozenset(members[d] for d in solution if solution[d][free])] = None
    return ((name, sorted(sets, key=len)) for name, sets in zip(members, found, strict=True))
