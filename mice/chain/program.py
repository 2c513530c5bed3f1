"""A run's steps, and what follows from them for how chains are best run."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mice.chain.clusters import Copy
from mice.chain.deduction import Deduce
from mice.chain.derive import Derive
from mice.chain.draw import Draw
from mice.chain.events import Event
from mice.chain.table import Table
from mice.chain.traces import Watch
from mice.imputers import Cart, Count, Forest, Nearest, Normal
from mice.imputers.box_cox import BoxCox
from mice.imputers.choice import LIBRARIES, STACKING

type Step = Draw | Deduce | Derive | Copy

_QUICK = STACKING | {BoxCox, Count, Nearest}
_MOST_IN_STEP, _LEAST_OVERLAID = 50, 4
_SWEEPS_PER_REFRESH = 10
_LARGE_TREE = 800  # rows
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

    @cached_property
    def has_plain_steps(self) -> bool:
        """Whether each step is one fit and one draw. The others make many short calls."""
        return all(type(step) is Draw and not step.factors for step in self.sweep)

    @cached_property
    def grows_large_trees(self) -> bool:
        """Whether nearly all of a sweep is spent in scikit-learn's compiled code."""
        return self.has_plain_steps and all(
            type(step.imputers[0]) in (Cart, Forest) and step.observed.count >= _LARGE_TREE
            for step in self.sweep
            if isinstance(step, Draw)
        )

    @property
    def libraries(self) -> set[str]:
        """The slow imports that the methods make in their first step."""
        methods = {type(step.imputers[0]) for step in self.sweep if isinstance(step, Draw)}
        return {library for method, library in LIBRARIES.items() if method in methods}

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
