"""One design for a stack of chains, each of which lays its own cells over the rows that it reads.

Chains differ only in their filled cells, so one design stays in the cache where many would not.
"""

from copy import copy

import numpy as np

from mice.arrays import Floats, Ints
from mice.chain.table import Place, Table
from mice.chain.workspace import Workspace
from mice.stacks import gram


class OverlaidWorkspace(Workspace):
    """For steps that draw numbers, and read nothing but the cross-products and `at`."""

    def __init__(self, table: Table) -> None:
        super().__init__(table, np.zeros(table.cells), keeps_products=False, by_rows=True)
        self._common = self.design.mT
        self._filled = self.cells  # with zeros for the cells that have no value yet
        # Each cell's position in the design, and the other way round.
        self._positions = np.empty(table.cells, np.intp)
        for rows, slots, block, _ in table.gaps.values():
            assert block is not None
            self._positions[slots] = rows * table.layout.width + block.start
        self._slots = np.full(self._common.shape, -1, np.int32)
        self._slots.put(self._positions, np.arange(table.cells))
        self._overlays: dict[int, tuple[Ints, Ints]] = {}

    def holding(self, cells: Floats, products: Floats | None) -> OverlaidWorkspace:
        """The same design, for other chains. `products` are those of their cells, if known."""
        view, (rows, width) = copy(self), self._common.shape
        view.cells, view._filled = cells, np.where(np.isnan(cells), 0.0, cells)
        view.design = np.broadcast_to(np.nan, (len(cells), width, rows))  # no chain has its own
        view.products = view._new_products() if products is None else products
        return view

    def at(self, rows: Ints, *, briefly: bool = False) -> Floats:
        positions, slots = self._overlay(rows)
        taken = np.empty((len(self.cells), len(rows), self._common.shape[1]))
        first = self._common.take(rows, 0, taken[0], "wrap")
        for own, cells in zip(taken, self._filled, strict=True):
            own[:] = first
            own.ravel()[positions] = cells.take(slots, mode="wrap")
        return taken.mT

    def refresh(self) -> None:
        assert self.products is not None
        self.products[:] = self._new_products()

    def _write_design(self, place: Place, own: slice, expanded: Floats) -> None:
        self._filled[:, place.slots] = expanded[:, 0]

    def _overlay(self, rows: Ints) -> tuple[Ints, Ints]:
        """Where the design at these rows has filled cells, and which they are."""
        if id(rows) not in self._overlays:  # a step's rows last as long as the program
            slots = self._slots.take(rows, 0).ravel()
            positions = np.flatnonzero(slots >= 0)
            self._overlays[id(rows)] = positions, slots.take(positions).astype(np.intp)
        return self._overlays[id(rows)]

    def _new_products(self) -> Floats:
        if not self._filled.any():  # new chains are all alike
            return np.array([self._products_of(self._filled[0])] * len(self._filled))
        return np.array([self._products_of(cells) for cells in self._filled])

    def _products_of(self, cells: Floats) -> Floats:
        self._common.ravel()[self._positions] = cells
        return gram(self._common.T)
