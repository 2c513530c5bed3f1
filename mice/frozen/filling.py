"""Sweeps of frozen equations over new rows.

No row may influence another. So the number of sweeps is fixed, noise is keyed on the row, and
deduced and derived cells are brought up to date after every visit, needed by a row or not.
"""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mice.arrays import Floats, Ints
from mice.chain.bounds import numbers_in
from mice.chain.deduction import Deduce, Deductions
from mice.chain.dependencies import in_order
from mice.chain.derive import Derive
from mice.chain.draw import Draw, Factor, weigh_together
from mice.chain.gates import read_follow_ups
from mice.chain.proposal import LogWeights
from mice.chain.relations import Relations
from mice.chain.table import Place
from mice.chain.workspace import Workspace
from mice.data.column import MODELLED, Kind
from mice.errors import MiceError
from mice.frozen.expectation import level_shares, means, nearest_allowed
from mice.frozen.model import Equation
from mice.frozen.noise import KeyedNoise, Keys, branch, row_keys
from mice.frozen.rows import NewRows

_SWEEPS_TO_EXPECT = 3
_SWEEPS_TO_DRAW = 5
# Frozen factors draw nothing, but their protocol passes a generator.
_UNUSED = np.random.default_rng(0)


class _Part(NamedTuple):
    """Gaps of one column that share an equation."""

    equation: Equation
    place: Place
    factors: list[Factor]
    makeshift: bool  # the equation leaves out more predictors than these gaps require


class Filler:
    """Fills one set of new rows, as often as asked. Each fill returns a chain's encoded cells."""

    def __init__(self, rows: NewRows) -> None:
        self._rows, self._model, table = rows, rows.model, rows.table
        # An unseen level is no gap. Deductions and gates tell the two apart by NaN.
        known = {
            name: np.where(np.isnan(values) & ~rows.missing[name], 0.0, values)
            for name, values in table.values.items()
        }
        for name, (positions, numbers) in rows.between.items():
            known[name][positions] = numbers
        self._table = table = replace(table, values=known)
        self._deductions = Deductions(table, self._model.relations)
        self._follow_ups = read_follow_ups(table, self._model.habits)[0]
        derived = {n: table.rules.sources(n) for n in table.rules.derived if n in table.gaps}
        self._derived = [Derive(name) for name in in_order(derived)]
        self._places = {
            name: table.gaps[name].part(self._fillable(name))
            for name in self._model.bounds
            if name in table.gaps
        }
        self._visits = {name: self._plan_visit(name) for name in self._places}

    def keys(self, seed: int) -> Keys:
        """A key per row, from the cells that the models see."""
        table = self._table
        values = [table.values[n] for n, c in table.columns.items() if c.kind in MODELLED]
        return row_keys(np.array(values).reshape(-1, table.rows), seed)

    def expect(self) -> Floats:
        """Expected values, and the likeliest levels."""
        return self._fill(self.keys(self._model.seed), None)

    def draw(self, keys: Keys, chains: Ints | int) -> Floats:
        """A draw for each row, from the equations of its chain."""
        return self._fill(keys, np.broadcast_to(chains, len(keys)))

    def _fillable(self, name: Hashable) -> Ints:
        rows, follow_up = self._table.gaps[name].rows, self._follow_ups.get(name)
        return rows if follow_up is None else rows[follow_up.possible[rows]]

    def _plan_visit(self, name: Hashable) -> tuple[list[_Part], list[Deduce | Derive]]:
        """The column's parts, and the steps that follow from them."""
        fillable = np.zeros(self._table.rows, dtype=bool)
        fillable[self._places[name].rows] = True
        gates: list[Factor] = [f for f in self._follow_ups.values() if name in f.roots]
        parts, moving = [], {}
        for group, members in self._rows.groups.items():
            for rows, moved in self._deductions.free_rows(name, members[fillable[members]]):
                equation = self._model.equation(group, name, {step.name for step in moved})
                factors = [*gates, *self._deductions.factors(name, moved, self._model.bounds)]
                place, makeshift = (
                    self._table.gaps[name].part(rows),
                    len(equation.without) > len(moved),
                )
                parts.append(_Part(equation, place, factors, makeshift))
                moving.update({step.name: step for step in moved})
        changed, rules = {name, *moving}, self._table.rules
        stale = [step for step in self._derived if rules.upstream(step.name) & changed]
        return parts, [*moving.values(), *stale]

    def _fill(self, keys: Keys, chains: Ints | None) -> Floats:
        if not self._table.gaps:
            return np.empty(0)
        workspace = self._start(None if chains is None else branch(keys, 0))
        sweeps = _SWEEPS_TO_EXPECT if chains is None else _SWEEPS_TO_DRAW
        labels = {name: 1 + position for position, name in enumerate(self._model.columns)}
        for sweep in range(sweeps):
            for name, (parts, consequences) in self._visits.items():
                label = sweep * len(labels) + labels[name]
                for part in parts:
                    own = branch(keys[part.place.rows], label)
                    try:
                        if chains is None:
                            _expect(workspace, part, own)
                        else:
                            _draw(workspace, part, own, chains[part.place.rows])
                    except MiceError:
                        raise
                    except Exception as error:
                        raise _failure(name, part.equation, error) from error
                for step in consequences:
                    step.run(workspace)
        return workspace.cells

    def _start(self, keys: Keys | None) -> Workspace:
        blocks = self._table.layout.blocks
        # The design takes unseen levels as gaps do: at the centre.
        workspace = Workspace(self._rows.table, np.full(self._table.cells, np.nan), False)
        workspace.table, design = self._table, workspace.design
        for name, (rows, numbers) in self._rows.between.items():
            if (block := blocks.get(name)) and block.table is not None:
                design[block.start, rows] = block.table[0, 0] + numbers

        unknown = np.zeros(design.shape, dtype=bool)
        for place in (self._table.gaps | self._places).values():
            if place.block:
                unknown[place.block.start : place.block.stop, place.rows] = True
        for group, rows in self._rows.groups.items():
            start, own = self._model.groups[group].start, None if keys is None else keys[rows]
            design[:, rows] = start.solve(design[:, rows], unknown[:, rows], own)
        for name, place in self._places.items():
            self._write_start(workspace, name, place, drawing=keys is not None)
        if keys is None:
            for relation in self._model.relations:
                self._start_one_hot(workspace, relation)
        steps: list[Deduce | Derive] = [*self._deductions.steps.values(), *self._derived]
        for step in steps:
            step.run(workspace)
        return workspace

    def _start_one_hot(self, workspace: Workspace, relation: Relations) -> None:
        """Among indicators that sum to 1, start the likeliest at 1. Sweeps could not move it."""
        table, names, (equation, *others) = self._table, relation.members, relation.matrix
        binary = all(table.columns[name].kind is Kind.BINARY for name in names)
        if others or not (binary and np.allclose(equation[:-1], -equation[-1])):
            return
        blocks = [table.layout.blocks[name] for name in names]
        shares = np.array([workspace.design[b.start] - b.expand(np.zeros(1))[0] for b in blocks])
        values = np.array([table.values[name] for name in names])
        likeliest = np.where(np.isnan(values), shares, np.where(values, np.inf, -np.inf)).argmax(0)
        for number, name in enumerate(names):
            if place := self._places.get(name):
                workspace.write(place, 1.0 * (likeliest[place.rows] == number))

    def _write_start(
        self, workspace: Workspace, name: Hashable, place: Place, *, drawing: bool
    ) -> None:
        """Turn the linear solution into values that the column can take."""
        column, block = self._table.columns[name], place.block
        if block is None:
            workspace.write(place, np.full(len(place.rows), column.support[0]))
            return
        solved = workspace.design[block.start : block.stop, place.rows]
        if block.table is not None:
            distances = (block.table**2).sum(axis=0)[:, None] - 2 * block.table.T @ solved
            values = distances.argmin(axis=0) * 1.0
        elif drawing:
            values = column.support.take(column.support.searchsorted(solved[0]), mode="clip")
        else:
            values = solved[0].clip(column.support[0], column.support[-1])
        if (bounds := self._model.bounds[name]) and column.kind is Kind.NUMERIC:
            limiting = {c: numbers_in(self._table.originals[c])[place.rows] for c in bounds.columns}
            values = values.clip(*map(column.standardise, bounds.per_row(len(values), limiting)))
        if drawing or block.table is None:
            workspace.write(place, values)
        else:
            workspace.cells[place.slots] = values


def _expect(workspace: Workspace, part: _Part, keys: Keys) -> None:
    equation, place = part.equation, part.place
    step, rows = _locate(workspace, equation.draw, place)
    proposal = step.proposal(workspace, *equation.chains[0], rows)
    log_weights = _log_weights(workspace, part.factors, place)
    levels = step.observed.levels
    if len(levels) == 0:
        # The linear start knows more than a makeshift equation does.
        values = workspace.cells[place.slots]
        if not part.makeshift:
            values = means(equation, proposal, keys)
        step.write(workspace, nearest_allowed(values, proposal, log_weights), None)
        return
    shares = level_shares(equation, proposal, keys, log_weights)
    step.write(workspace, levels[shares.argmax(axis=0)] * 1.0, None)
    if (block := place.block) and block.table is not None:
        # Other columns' expected values rest on the probabilities, not on the likeliest level.
        applies = ~np.isnan(workspace.cells[place.slots])
        expected = block.table[:, levels] @ shares * applies
        workspace.design[block.start : block.stop, place.rows] = expected


def _draw(workspace: Workspace, part: _Part, keys: Keys, chains: Ints) -> None:
    column_gaps = workspace.table.gaps[part.equation.draw.name]
    for chain in np.flatnonzero(np.bincount(chains)):
        mine = chains == chain
        place = column_gaps.part(part.place.rows[mine])
        step, rows = _locate(workspace, part.equation.draw, place)
        proposal = step.proposal(workspace, *part.equation.chains[chain], rows)
        noise, log_weights = KeyedNoise(keys[mine]), _log_weights(workspace, part.factors, place)
        if log_weights is None:
            values = proposal.draw(noise)
        else:
            values = proposal.draw_weighted(noise, log_weights, workspace.cells[place.slots])
        step.write(workspace, values, None)


def _locate(workspace: Workspace, draw: Draw, place: Place) -> tuple[Draw, Floats]:
    return replace(draw, place=place), workspace.at(place.rows).take(draw.predictors, 0).T


def _log_weights(workspace: Workspace, factors: list[Factor], place: Place) -> LogWeights | None:
    return weigh_together(factors, workspace, place, _UNUSED) if factors else None


def _failure(name: Hashable, equation: Equation, error: Exception) -> MiceError:
    return MiceError(
        f"Column {name!r} could not be filled: the method {equation.chains[0][0].name!r} failed "
        f"({type(error).__name__}: {error}). Check these rows for extreme values, mend the method, "
        "or name another for this column."
    )
