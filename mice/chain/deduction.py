"""Keeping exact relations exact: which cells are deduced, and which stay free to be drawn.

In each row, as many gaps as the relations settle are deduced, totals first. The others are drawn
without the deduced ones as predictors, since those would only hand back their last values.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from mice.arrays import Floats, Ints
from mice.chain.bounds import Bounds
from mice.chain.proposal import FORBIDDEN, LogWeights
from mice.chain.relations import Relations
from mice.chain.table import Place, Table
from mice.chain.workspace import Workspace
from mice.data.column import Kind


@dataclass(frozen=True, eq=False)
class Deduce:
    """The step that computes one column's cells from the other members of its relations."""

    name: Hashable
    place: Place
    members: tuple[Hashable, ...]
    weights: Floats  # per member and then the constant, for each row

    def compute(self, table: Table, members: list[Floats]) -> Floats:
        known = np.nan_to_num([values[self.place.rows] for values in members])
        values: Floats = (known * self.weights[:-1]).sum(axis=0) + self.weights[-1]
        column = table.columns[self.name]
        if column.kind is Kind.BINARY:
            return np.rint(values)
        # Rounding error would hide that a deduced value equals an observed one.
        above = column.support.searchsorted(values - 1e-9).clip(max=len(column.support) - 1)
        return np.where(
            np.abs(column.support[above] - values) < 1e-9, column.support[above], values
        )

    def current(self, workspace: Workspace) -> Floats:
        return self.compute(workspace.table, [workspace.column(name) for name in self.members])

    def run(self, workspace: Workspace) -> None:
        values = self.current(workspace)
        is_binary = workspace.table.columns[self.name].kind is Kind.BINARY
        workspace.write(self.place, values.clip(0, 1) if is_binary else values)

    def following(
        self, workspace: Workspace, source: Hashable, place: Place
    ) -> Callable[[Floats], Floats]:
        """From candidates for some of another member's cells to what would be deduced."""
        slope = self.weights_on(source, workspace.table.rows)[place.rows]
        deduced = self.current(workspace)[self.place.rows.searchsorted(place.rows)]
        rest = deduced - slope * workspace.cells[place.slots]
        return lambda candidates: rest + slope * candidates

    def weights_on(self, name: Hashable, rows: int) -> Floats:
        """For every row of the table, how far this column moves with another."""
        weights = np.zeros(rows)
        weights[self.place.rows] = self.weights[self.members.index(name)]
        return weights


@dataclass(frozen=True, eq=False)
class InRange:
    """The factor that keeps a deduced item from taking up an impossible remainder."""

    deduce: Deduce
    source: Hashable
    low: float
    high: float

    def prepare(self, workspace: Workspace, place: Place, rng: np.random.Generator) -> LogWeights:
        deduced = self.deduce.following(workspace, self.source, place)

        def log_weights(candidates: Floats) -> Floats:
            values = deduced(candidates)
            excess = np.maximum(self.low - values, values - self.high)
            return np.where(excess > 1e-6, FORBIDDEN * (1 + excess), 0.0)

        return log_weights


class Deductions:
    """The deductions of one table."""

    def __init__(self, table: Table, relations: list[Relations]) -> None:
        self._table = table
        self._totals = {name for group in relations for name in group.totals}
        self.steps = {step.name: step for group in relations for step in _steps(table, group)}

    def settled(self, name: Hashable) -> Floats:
        """The column's values, with those that follow from observed cells alone filled in."""
        values, step = self._table.values[name], self.steps.get(name)
        if step is None:
            return values
        members = [self._table.values[member] for member in step.members]
        unknown = np.isnan(np.array([member[step.place.rows] for member in members]))
        certain = ~(unknown & (step.weights[:-1] != 0)).any(axis=0)
        deduced = step.compute(self._table, members)[certain]
        is_binary = self._table.columns[name].kind is Kind.BINARY
        values = values.copy()
        values[step.place.rows[certain]] = deduced.clip(0, 1) if is_binary else deduced
        return values

    def free_rows(self, name: Hashable, rows: Ints) -> list[tuple[Ints, list[Deduce]]]:
        """Those of a column's gaps that are drawn, split by which columns move with them."""
        if name in self.steps:
            rows = np.setdiff1d(rows, self.steps[name].place.rows)
        related = [step for step in self.steps.values() if name in step.members]
        if len(rows) == 0 or not related:
            return [(rows, [])] if len(rows) else []
        moves = np.array([step.weights_on(name, self._table.rows)[rows] != 0 for step in related])
        patterns, which = np.unique(moves.T, axis=0, return_inverse=True)
        return [
            (rows[which.ravel() == number], [related[i] for i in np.flatnonzero(pattern)])
            for number, pattern in enumerate(patterns)
        ]

    def factors(
        self, name: Hashable, moved: list[Deduce], bounds: Mapping[Hashable, Bounds | None]
    ) -> list[InRange]:
        factors = []
        for step in moved:
            column, given = self._table.columns[step.name], bounds.get(step.name) or Bounds()
            low, high = column.standardise(np.array([given.low, given.high]))
            if step.name not in self._totals or column.kind is Kind.BINARY:
                low, high = max(low, column.support[0]), min(high, column.support[-1])
            if np.isfinite([low, high]).any():
                factors.append(InRange(step, name, low, high))
        return factors


def _steps(table: Table, group: Relations) -> list[Deduce]:
    missing = group.gaps_in(table.values)
    rows = np.flatnonzero(missing.any(axis=1))
    patterns, which = np.unique(missing[rows], axis=0, return_inverse=True)
    solutions = [group.solve(pattern) for pattern in patterns]
    steps, unsolved = [], np.zeros(len(group.members) + 1)
    for member, name in enumerate(group.members):
        deduced = np.array([member in solution for solution in solutions], dtype=bool)[
            which.ravel()
        ]
        if deduced.any():
            weights = np.array([solution.get(member, unsolved) for solution in solutions])
            place = table.gaps[name].part(rows[deduced])
            steps.append(Deduce(name, place, group.members, weights[which.ravel()[deduced]].T))
    return steps
