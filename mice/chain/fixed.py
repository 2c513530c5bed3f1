"""One design for all chains, where no model reads a filled cell."""

from collections.abc import Callable
from copy import copy
from functools import partial
from operator import call

import numpy as np

from mice.arrays import Floats, Ints
from mice.chain.draw import Draw
from mice.chain.program import Program
from mice.chain.table import Place
from mice.chain.workspace import Workspace
from mice.imputers import PMM
from mice.parallel.columns import map_columns


class FixedWorkspace(Workspace):
    """Its design leaves the gaps empty and never changes, so turns and threads share it."""

    def __init__(self, program: Program, chains: int, cores: int = 1) -> None:
        empty = np.full((chains, program.table.cells), np.nan)
        super().__init__(program.table, empty, program.keeps_products, program.by_rows, cores=cores)
        self.design.flags.writeable = False
        self._at_gaps: dict[tuple[int, int], Floats] = {}

    def prepare(self, program: Program, cores: int) -> None:
        """Share out what each thread's first chain would otherwise work out for itself."""
        chain, draws = self.of_chain(0, {}), [s for s in program.sweep if isinstance(s, Draw)]
        chores: list[Callable[[], object]] = [
            *(partial(chain.at, draw.place.rows, briefly=True) for draw in draws),
            *(partial(getattr, d.observed, "support") for d in draws if type(d.imputers[0]) is PMM),
        ]
        list(map_columns(call, chores, cores))

    def holding(self, cells: Floats) -> FixedWorkspace:
        """The same design, for as many other chains."""
        view = copy(self)
        view.cells = cells
        return view

    def at(self, rows: Ints, *, briefly: bool = False) -> Floats:
        if not briefly:
            return super().at(rows)
        key = id(rows), self.design.ndim  # a step's rows last as long as the program
        if key not in self._at_gaps:
            self._at_gaps[key] = super().at(rows)
        return self._at_gaps[key]

    def refresh(self) -> None:
        """Cross-products that never change gather no rounding."""

    def write(self, place: Place, values: Floats, nearby: Floats | None = None) -> None:
        self.cells[..., place.slots] = values
