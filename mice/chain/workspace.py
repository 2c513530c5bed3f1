"""A chain's current table: the filled cells, the design matrix, and its cross-products."""

from collections.abc import Hashable
from copy import copy

import numpy as np

from mice.arrays import Floats, Ints
from mice.chain.memory import KEPT_BYTES
from mice.chain.table import Place, Table
from mice.parallel.columns import map_columns
from mice.stacks import gram, matmul, put


class Workspace:
    """It holds one chain or, if `cells` has a leading axis, a stack of them."""

    def __init__(
        self,
        table: Table,
        cells: Floats,
        keeps_products: bool,
        by_rows: bool = False,
        spare: Workspace | None = None,
        products: Floats | None = None,
        cores: int = 1,
    ) -> None:
        """`by_rows` keeps each row together in memory, for steps that read only the gaps' rows.

        `spare` is a workspace of the same table that is done with. Only its gaps need filling.
        `products` are those of these cells, if they are known.
        """
        self.table, self.cells, self._by_rows = table, cells, by_rows
        # What steps keep from one sweep to the next, such as a fit to start from.
        self.memory: dict[int, Floats] = {}
        if spare is not None and spare.cells.shape != cells.shape:
            spare = None
        design = self._new_design(cores) if spare is None else self._refilled(spare.design)
        self.design: Floats = design
        self._room = np.empty(0)
        self.products: Floats | None = None
        if keeps_products and products is not None:
            self.products = products
        elif keeps_products and table.mostly_changes:
            self.products = gram(self.design)
        elif keeps_products:  # to the last digit as between sweeps
            settled = None if spare is None else spare.products
            self.products = gram(self.design) if settled is None else settled.copy()
            self.refresh()

    def of_chain(self, position: int, memory: dict[int, Floats]) -> Workspace:
        """A view of one chain of a stack."""
        view = copy(self)
        view.cells, view.design, view.memory = self.cells[position], self.design[position], memory
        view.products = None if self.products is None else self.products[position]
        return view

    def column(self, name: Hashable) -> Floats:
        """The column's current encoded values, not to be written to."""
        given, place = self.table.values[name], self.table.gaps.get(name)
        if place is None:
            return given
        values = np.empty((*self.cells.shape[:-1], len(given)))
        values[:] = given
        put(values, place.rows, self.cells[..., place.slots])
        return values

    def at(self, rows: Ints, *, briefly: bool = False) -> Floats:
        """A copy of the design at these rows. One taken `briefly` lasts until the next such."""
        design, axis = (self.design.mT, -2) if self._by_rows else (self.design, -1)
        into, size = None, design.size // self.table.rows * len(rows)
        if briefly and 8 * size > KEPT_BYTES:  # its pages would be fetched anew for each step
            if len(self._room) < size:
                self._room = np.empty(size)
            shape = [*design.shape]
            shape[axis] = len(rows)
            into = self._room[:size].reshape(shape)
        taken = design.take(rows, axis, into, "wrap")  # the fastest mode; no row is out of range
        return taken.mT if self._by_rows else taken

    def refresh(self) -> None:
        """Recompute the cross-products, so that rounding cannot build up."""
        changing = self.table.changing
        if self.products is not None and self.table.mostly_changes:
            self.products[:] = gram(self.design)
        elif self.products is not None:
            renewed = matmul(self.design.take(changing, -2), self.design.mT)
            self.products[..., changing, :] = renewed
            self.products[..., changing] = renewed.mT

    def write(self, place: Place, values: Floats, nearby: Floats | None = None) -> None:
        """Fill cells. `nearby` is a copy of the design at their rows, if the caller has one."""
        self.cells[..., place.slots] = values
        block = place.block
        if block is None:
            return
        own = slice(block.start, block.stop)
        expanded = block.expand_gaps(values) if place.may_stay_empty else block.expand(values)
        if self.products is not None:
            if nearby is None:
                nearby = self.at(place.rows)
            changed, step = self.products[..., own, :], expanded - nearby[..., own, :]
            changed += matmul(step, nearby.mT)
            changed[..., own] += matmul(expanded, step.mT)
            self.products[..., own] = changed.mT
        self._write_design(place, own, expanded)

    def _write_design(self, place: Place, own: slice, expanded: Floats) -> None:
        put(self.design[..., own, :], place.rows, expanded)

    def _new_design(self, cores: int) -> Floats:
        chains, layout, rows = self.cells.shape[:-1], self.table.layout, self.table.rows
        if self._by_rows:
            design = np.empty((*chains, rows, layout.width)).mT
        else:
            design = np.empty((*chains, layout.width, rows))
        design[..., 0, :] = 1

        def fill(name: Hashable) -> None:
            block = layout.blocks[name]
            design[..., block.start : block.stop, :] = block.expand_gaps(self.column(name))

        list(map_columns(fill, layout.blocks, cores))
        return design

    def _refilled(self, design: Floats) -> Floats:
        for rows, slots, block, _ in self.table.gaps.values():
            if block is not None:
                expanded = block.expand_gaps(self.cells[..., slots])
                put(design[..., block.start : block.stop, :], rows, expanded)
        return design
