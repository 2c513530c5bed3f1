"""Putting the steps of a sweep in order, with all bookkeeping done beforehand."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mice.chain.building import Builder
from mice.chain.clusters import Copy
from mice.chain.deduction import Deduce
from mice.chain.dependencies import in_order
from mice.chain.derive import Derive
from mice.chain.draw import Draw
from mice.chain.events import Event
from mice.chain.extended import ExtendedDraw
from mice.chain.specification import Specification
from mice.chain.table import Table
from mice.chain.traces import Watch, watch
from mice.imputers import Count, Nearest, Normal
from mice.imputers.box_cox import BoxCox
from mice.imputers.choice import STACKING

type Step = Draw | Deduce | Derive | Copy

_QUICK = STACKING | {BoxCox, Count, Nearest}
_MOST_IN_STEP, _LEAST_OVERLAID = 50, 4
_SWEEPS_PER_REFRESH = 10
# A stack's designs and working copies of a column should stay in the cache. It counts numbers.
_CACHED, _WORKING_COPIES = 800_000, 20


@dataclass(frozen=True, eq=False)
class Program:
    table: Table
    start: list[Step]
    sweep: list[Step]
    finish: list[Step]  # run on a copy of the chain, for the result
    keeps_products: bool
    one_pass_is_exact: bool
    watch: Watch
    events: list[Event]

    @cached_property
    def by_rows(self) -> bool:
        return self.table.mostly_changes and all(
            isinstance(step, Draw) and step.uses_whole_rows and type(step.imputers[0]) is Normal
            for step in self.sweep
        )

    @cached_property
    def design_is_fixed(self) -> bool:
        """Whether one column is drawn from complete ones, and nothing else happens."""
        only_draws = not self.start and all(type(step) is Draw for step in self.sweep)
        return self.one_pass_is_exact and len(self.table.gaps) == 1 and only_draws

    def overlays(self, chains: int) -> bool:
        """Whether a stack of so many chains is faster with one design between them."""
        return chains >= _LEAST_OVERLAID and self._can_overlay

    @cached_property
    def _can_overlay(self) -> bool:
        table, steps = self.table, (*self.start, *self.sweep)
        draws = [step for step in steps if isinstance(step, Draw) and _needs_no_design(step)]
        fill_all = len(draws) == len(steps) and {draw.name for draw in draws} == {*table.gaps}
        if not (self.by_rows and fill_all):
            return False
        # In a sweep, each of a row's filled cells is laid over it once for each of them.
        gaps = np.bincount(np.concatenate([place.rows for place in table.gaps.values()]))
        return bool(gaps @ gaps < 2 * table.rows * table.layout.width)

    def refreshes_after(self, sweep: int) -> bool:
        """Whether the cross-products are computed anew after this sweep."""
        # A huge derived value leaves much rounding behind. Normal draws alone leave next to none.
        return not self.by_rows or sweep % _SWEEPS_PER_REFRESH == 0

    @cached_property
    def most_in_step(self) -> int:
        """How many chains gain from running in lockstep."""
        draws = [step for step in self.sweep if isinstance(step, Draw)]
        # Beside a slow method the gain is small, and single chains share out over cores better.
        are_quick = all(type(draw.imputers[0]) in _QUICK for draw in draws)
        if not (are_quick and any(draw.can_stack() for draw in draws)):
            return 1
        overlaid = _CACHED // self._size(max(len(draw.place.rows) for draw in draws))
        if self.overlays(overlaid):
            return min(_MOST_IN_STEP, overlaid)
        size = self._size(self.table.rows)
        # Steps by rows read only the gaps' rows, so more fit. A few long ones would gain nothing.
        room = 3 * _CACHED if self.by_rows and size < 0.75 * _CACHED else _CACHED
        return max(1, min(_MOST_IN_STEP, room // size))

    def _size(self, rows: int) -> int:
        """The numbers that a chain works on, if it holds so many rows of the design."""
        width = self.table.layout.width
        return (rows + 4 * width) * (width + _WORKING_COPIES)


def _needs_no_design(draw: Draw) -> bool:
    """Whether the cross-products and the gaps' rows are all that the step reads."""
    return type(draw.imputers[0]) is Normal and draw.can_stack() and draw.shared_entries is not None


def compile_program(spec: Specification, cores: int = 1) -> Program:
    builder = Builder(spec, cores)
    # A compatible model is fitted to imputed cells too, and would pile each sweep's shift on the
    # last. So there, shifts wait for a last pass.
    late_shifts = set(spec.options.shift) if spec.analysis else set()
    sweep = _Pass(builder, starting=False).over(builder.drawn)
    draws = [step for step in sweep if isinstance(step, Draw)]
    shifted = [n for n in builder.drawn if late_shifts & {n, *spec.rules.upstream(n)}]
    finish = _Pass(builder, starting=False).over(shifted)

    feeds_back = any(draw.factors or isinstance(draw, ExtendedDraw) for draw in draws)
    one_pass = len({draw.name for draw in draws}) <= 1 and not feeds_back
    opening = _Pass(builder, starting=True)
    start = opening.without_draws() if one_pass else opening.over(builder.drawn)
    for step in (*start, *sweep):
        if isinstance(step, Draw) and step.name in late_shifts:
            step.offset = None
    keeps_products = any(draw.shared_entries is not None for draw in draws)
    if not keeps_products:
        for step in (*start, *finish):
            if isinstance(step, Draw):
                step.shared_entries = None
    table = builder.table
    return Program(
        table, start, sweep, finish, keeps_products, one_pass, watch(table), builder.events
    )


class _Pass:
    """One pass over the columns.

    The starting pass predicts each column only from those that are complete or filled already.
    Random starting values would never leave columns that are missing together and nearly collinear.
    """

    def __init__(self, builder: Builder, *, starting: bool) -> None:
        self._builder, self._starting, self._rules = builder, starting, builder.spec.rules
        rules, deductions, gaps = self._rules, builder.deductions.steps, builder.table.gaps
        self._derived = in_order({n: rules.sources(n) for n in rules.derived if n in gaps})
        self._stale = set(self._derived) if starting else set()
        self._unfilled = {name for name in builder.drawn if starting and builder.parts[name]}
        self._steps: list[Step] = [*builder.copies, *deductions.values()] if starting else []
        # The columns whose cells rest on other columns' cells.
        self._needs: dict[Hashable, set[Hashable]] = {}
        for name in (*rules.derived, *rules.gates, *deductions):
            own = {name, *rules.upstream(name)}
            self._needs[name] = own.union(*(deductions[n].members for n in own if n in deductions))

    def over(self, names: Iterable[Hashable]) -> list[Step]:
        for name in names:
            self._visit(name)
        self._catch_up(self._derived)
        return self._steps

    def without_draws(self) -> list[Step]:
        """Only what does not rest on the one drawn column, which may then rest on that."""
        self._unfilled.difference_update(self._builder.deductions.steps)
        self._stale -= self._derived_from(self._unfilled)
        self._unfilled.clear()
        return self.over(())

    def _visit(self, name: Hashable) -> None:
        builder, starting = self._builder, self._starting
        predictors = builder.spec.models[name].predictors
        if starting:
            predictors = tuple(filter(self._is_ready, predictors))
        self._catch_up(predictors)
        for part in builder.parts[name]:
            draw = builder.draw(name, part.observed, part.rows, part.moved, predictors, starting)
            self._steps.append(builder.extend(draw, part, starting))
        moving = {step.name: step for part in builder.parts[name] for step in part.moved}
        self._steps.extend(moving.values())
        self._unfilled.discard(name)
        self._stale |= self._derived_from({name, *moving})

    def _is_ready(self, name: Hashable) -> bool:
        return self._unfilled.isdisjoint(self._needs.get(name, (name,)))

    def _derived_from(self, sources: set[Hashable]) -> set[Hashable]:
        return {name for name in self._derived if self._rules.upstream(name) & sources}

    def _catch_up(self, names: Collection[Hashable]) -> None:
        due = [n for n in self._derived if n in self._stale and n in names and self._is_ready(n)]
        self._steps.extend(Derive(name) for name in due)
        self._stale.difference_update(due)
