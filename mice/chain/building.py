"""Preparing each column's draws: the cells to fit and to fill, and the rules that apply."""

import itertools
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mice.arrays import Ints, Mask
from mice.chain.bounds import Bounds
from mice.chain.clusters import Copy, Nesting
from mice.chain.compatible.adapting import make_compatible
from mice.chain.deduction import Deduce, Deductions
from mice.chain.draw import Draw, Factor
from mice.chain.gates import read_follow_ups
from mice.chain.groups import read_groups, read_weights
from mice.chain.lean import LeanObserved, LeanValues
from mice.chain.specification import ColumnModel, Specification
from mice.chain.table import Place, Table, make_table
from mice.data.column import Column, Kind
from mice.data.numbers import limits_of
from mice.errors import MiceError
from mice.imputers import PMM, Count, Imputer, Normal, Sample
from mice.imputers.box_cox import BoxCox
from mice.imputers.choice import default_imputer
from mice.imputers.observed import Observed
from mice.parallel.columns import map_columns

# Keeping the cross-products current takes as long as this many multiplications, at the least.
_UPKEEP = 200_000
# A linear model with more than this share of the variables reads whole rows.
_MOST_OF_THE_DESIGN = 0.6


class Part(NamedTuple):
    """Those of a column's gaps that share a model."""

    observed: Observed
    rows: Ints
    moved: list[Deduce]  # what is deduced from these cells
    members: Ints  # the rows of their group


class Builder:
    def __init__(self, spec: Specification, cores: int = 1) -> None:
        self.spec, self.table = spec, _table_of(spec, cores)
        self.groups = read_groups(spec.frame, spec.options.by)
        self.weights = read_weights(spec.frame, spec.options.weights)
        self.deductions = Deductions(self.table, spec.relations)
        self.follow_ups, self.events = read_follow_ups(self.table)
        self.drawn = [name for name in spec.models if name in self.table.gaps]
        self._copies: dict[Hashable, Copy] = {}
        self._keys = itertools.count(-1, -1)  # in a chain's memory; draws use their positions
        parts = map_columns(lambda name: list(self._parts(name)), self.drawn, cores)
        self.parts = dict(zip(self.drawn, parts, strict=True))
        self.copies = [self._copies[name] for name in self.drawn if name in self._copies]

    def _parts(self, name: Hashable) -> Iterator[Part]:
        fillable = np.zeros(self.table.rows, dtype=bool)
        fillable[self.table.gaps[name].rows] = True
        if follow_up := self.follow_ups.get(name):
            fillable &= follow_up.possible
        if self.spec.nesting is not None and name in self.spec.nesting.upper:
            fillable = self._copy_within_clusters(name, fillable, self.spec.nesting)
        for group, members in self.groups.items():
            parts = self.deductions.free_rows(name, members.compress(fillable[members]))
            if not parts:
                continue
            observed = self.observed(name, members)
            if observed is None:
                raise MiceError(_nothing_to_fit(name, group, follow_up is not None))
            yield from (Part(observed, gaps, moved, members) for gaps, moved in parts)

    def _copy_within_clusters(self, name: Hashable, fillable: Mask, nesting: Nesting) -> Mask:
        """Fill the rows whose cluster has a value; return those that still need one."""
        shared = nesting.shared_values(self.table.values[name])
        if len(rows := np.flatnonzero(fillable & ~np.isnan(shared))):
            self._copies[name] = Copy(self.table.gaps[name].part(rows), shared[rows])
        fillable = fillable & np.isnan(shared)
        codes = nesting.clusters.codes
        homes = [np.unique(codes[members[fillable[members]]]) for members in self.groups.values()]
        if sum(map(len, homes)) > len(np.unique(codes[fillable])):
            raise MiceError(
                f"Column {name!r} has one value per cluster, but clusters span the groups of by=, "
                "which would each impute their own. Drop by= or cluster=."
            )
        return fillable

    def extend(self, draw: Draw, part: Part, starting: bool) -> Draw:
        """The draw, with what an analysis formula or clusters add to it."""
        nesting = self.spec.nesting
        if not starting:
            draw = make_compatible(
                self.spec, draw, part.members, part.moved, self.weights, self._keys
            )
        if nesting is not None and (draw.name in nesting.upper or not starting):
            draw = nesting.adapt(draw, self.spec.layout, self.weights, self._keys)
        return draw

    def observed(self, name: Hashable, members: Ints) -> Observed | None:
        """The cells among these rows that the column's model is fitted to, if there are any."""
        values = self.deductions.settled(name)
        known = ~np.isnan(values[members])
        if follow_up := self.follow_ups.get(name):
            known &= follow_up.answered[members]
        if self.weights is not None:
            known &= self.weights[members] > 0
        rows = members.compress(known)
        weights = None if self.weights is None else self.weights[rows]
        column, is_as_given = self.spec.columns[name], name not in self.deductions.steps
        if len(rows) == 0:
            return None
        if isinstance(self.spec.values, LeanValues) and column.kind is Kind.NUMERIC and is_as_given:
            return LeanObserved(column, rows, values, self.spec.values, weights)
        return Observed(column, rows, values[rows], weights)

    def draw(
        self,
        name: Hashable,
        observed: Observed,
        rows: Ints,
        moved: list[Deduce],
        predictors: tuple[Hashable, ...],
        starting: bool,
    ) -> Draw:
        model, column = self.spec.models[name], self.spec.columns[name]
        excluded = {step.name for step in moved}
        variables = self.spec.layout.variables(p for p in predictors if p not in excluded)
        default = default_imputer(column, observed.count, len(variables))
        # Observed values start a chain inside the domain of any formula.
        as_planned = isinstance(model.imputer, Normal) and self.spec.analysis is None
        first = model.imputer if as_planned or not starting else default
        if starting and len(variables) == 1 and first == PMM() and model.offset is None:
            first = Sample()  # matching without predictors is the same, and slower
        imputers = [first, *([] if first == default else [default]), Sample()]

        factors: list[Factor] = [
            follow_up
            for follow_up in self.follow_ups.values()
            if name in follow_up.roots and follow_up.informs_gate
        ]
        if not starting:
            bounds = {other: m.bounds for other, m in self.spec.models.items()} if moved else {}
            factors += self.deductions.factors(name, moved, bounds)
        no_gaps = Place(rows, slice(0), self.spec.layout.blocks.get(name), False)
        draw = Draw(
            name,
            imputers,
            observed,
            self.table.gaps.get(name, no_gaps).part(rows),
            variables,
            offset=model.offset and model.offset.at(rows),
            bounds=_bounds(column, model),
            whole=_needs_rounding(column, model, self.spec.analysis is not None),
            gated=name in self.follow_ups,
            factors=factors,
        )
        self._share_products(draw, first, starting)
        return draw

    def _share_products(self, draw: Draw, imputer: Imputer, starting: bool) -> None:
        """Take the cross-products from the chain's own where that beats summing the fitted rows."""
        fitted, width, rows = draw.observed.count, self.spec.layout.width, self.table.rows
        upkeep = (rows - fitted) * width**2 + _UPKEEP
        is_paid_for = starting and isinstance(imputer, Normal)  # by the sweeps, or else undone
        cheaper = is_paid_for or upkeep < fitted * (len(draw.predictors) + 8) ** 2
        linear = isinstance(imputer, PMM | Normal) and self.weights is None
        if not (linear and cheaper and fitted > rows / 2 and draw.place.block):
            return
        draw.shared_entries = np.append(draw.predictors, draw.place.block.start)
        is_broad = len(draw.predictors) > _MOST_OF_THE_DESIGN * width
        draw.uses_whole_rows = is_broad and type(imputer) in (PMM, Normal)
        if fitted + len(draw.place.rows) < rows:
            draw.unfitted = np.setdiff1d(np.arange(rows), draw.observed.rows, assume_unique=True)


def _table_of(spec: Specification, cores: int) -> Table:
    filled = [
        name
        for name in spec.columns
        if spec.missing[name] and (name in spec.models or name in spec.rules.derived)
    ]
    rows = map_columns(lambda name: np.flatnonzero(np.isnan(spec.values[name])), filled, cores)
    gaps = dict(zip(filled, rows, strict=True))
    bounds = (model.bounds for model in spec.models.values())
    return make_table(spec.columns, spec.values, gaps, spec.layout, spec.rules, bounds, spec.frame)


def _bounds(column: Column, model: ColumnModel) -> Bounds | None:
    """The user's bounds and, for a method that makes new values, those of the dtype."""
    low, high = limits_of(column.dtype)
    if isinstance(model.imputer, BoxCox) and column.whole:
        low = max(low, 1.0)
    invents = not model.imputer.donates or model.offset is not None
    if column.kind is not Kind.NUMERIC or not invents or low < -1e15:
        return model.bounds
    bounds = model.bounds or Bounds()
    return replace(bounds, low=max(bounds.low, low), high=min(bounds.high, high))


def _needs_rounding(column: Column, model: ColumnModel, compatible: bool) -> bool:
    if not column.whole:
        return False
    keeps_whole = model.imputer.donates or isinstance(model.imputer, Count)
    if keeps_whole:
        return model.offset is not None or model.bounds is not None
    return compatible or column.dtype.kind in "iuM"


def _nothing_to_fit(name: Hashable, group: Hashable, gated: bool) -> str:
    if group is not None:
        return (
            f"Column {name!r} has no observed value in the group {group!r} of by=. Merge that "
            "group with another, drop by=, or say with only_if= that the column does not apply."
        )
    where = "its only_if rule holds" if gated else "the weights are positive"
    return (
        f"Column {name!r} has no observed value where {where}. Check the rule or skip the column."
    )
