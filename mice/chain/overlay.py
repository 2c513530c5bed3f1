"""One design for a stack of chains, each of which lays its own cells over the rows that it reads.

Chains differ only in their filled cells, so one design stays in the cache where many would not.
"""

from copy import copy
from typing import NamedTuple

import numpy as np

from mice.arrays import Floats, Ints
from mice.chain.table import Place, Table
from mice.chain.workspace import Workspace
from mice.stacks import gram

# Keeping every step's rows copies each row of the design once for each of its gaps.
_MOST_COPIES = 4


class _Overlay(NamedTuple):
    """The design at some rows."""

    positions: Ints  # of the filled cells in it
    slots: Ints  # which cells those are
    kept: Floats | None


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
        self._overlays: dict[int, _Overlay] = {}

    def holding(self, cells: Floats, products: Floats | None) -> OverlaidWorkspace:
        """The same design, for other chains. `products` are those of their cells, if known."""
        view, (rows, width) = copy(self), self._common.shape
        view.cells, view._filled = cells, np.where(np.isnan(cells), 0.0, cells)
        view.design = np.broadcast_to(np.nan, (len(cells), width, rows))  # no chain has its own
        view.products = view._new_products() if products is None else products
        return view

    def at(self, rows: Ints, *, briefly: bool = False) -> Floats:
        if id(rows) not in self._overlays:  # a step's rows last as long as the program
            self._overlays[id(rows)] = self._overlay(rows)
        positions, slots, kept = self._overlays[id(rows)]
        common = self._common.take(rows, 0, mode="wrap") if kept is None else kept
        taken = np.empty((len(self.cells), *common.shape))
        for own, cells in zip(taken, self._filled.take(slots, 1, mode="wrap"), strict=True):
            own[:] = common
            own.ravel()[positions] = cells
        return taken.mT

    def refresh(self) -> None:
        assert self.products is not None
        self.products[:] = self._new_products()

    def _write_design(self, place: Place, own: slice, expanded: Floats) -> None:
        self._filled[:, place.slots] = expanded[:, 0]

    def _overlay(self, rows: Ints) -> _Overlay:
        slots = self._slots.take(rows, 0).ravel()
        positions = np.flatnonzero(slots >= 0)
        has_room = self.table.cells <= _MOST_COPIES * self.table.rows
        kept = self._common.take(rows, 0) if has_room else None
        return _Overlay(positions, slots.take(positions).astype(np.intp), kept)

    def _new_products(self) -> Floats:
        if not self._filled.any():  # new chains are all alike
            return np.array([self._products_of(self._filled[0])] * len(self._filled))
        return np.array([self._products_of(cells) for cells in self._filled])

    def _products_of(self, cells: Floats) -> Floats:
        self._common.ravel()[self._positions] = cells
        return gram(self._common.T)
