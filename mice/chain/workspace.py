"""One chain's current table: the filled cells, the design matrix, and its cross-products."""

from collections.abc import Hashable

import numpy as np

from mice.arrays import Floats, Ints
from mice.chain.table import Place, Table


class Workspace:
    def __init__(self, table: Table, cells: Floats, keeps_products: bool) -> None:
        self.table, self.cells = table, cells
        # What steps keep from one sweep to the next, such as a fit to start from.
        self.memory: dict[int, Floats] = {}
        self.design = np.empty((table.layout.width, table.rows))
        self.design[0] = 1
        for name, block in table.layout.blocks.items():
            self.design[block.start : block.stop] = block.expand_gaps(self.column(name))
        self.products: Floats | None = None
        if keeps_products:
            self.products = self.design.dot(self.design.T)
            if not table.mostly_changes:  # to the last digit as after a sweep
                self.refresh()

    def column(self, name: Hashable) -> Floats:
        """The column's current encoded values, not to be written to."""
        values, place = self.table.values[name], self.table.gaps.get(name)
        if place is not None:
            values = values.copy()
            values[place.rows] = self.cells[place.slots]
        return values

    def at(self, rows: Ints) -> Floats:
        """A copy of the design at these rows."""
        return self.design.take(rows, 1, None, "wrap")  # the fastest mode; no row is out of range

    def refresh(self) -> None:
        """Recompute the cross-products, so that rounding cannot build up."""
        changing = self.table.changing
        if self.products is not None and self.table.mostly_changes:
            self.products = self.design.dot(self.design.T)
        elif self.products is not None:
            self.products[changing] = renewed = self.design.take(changing, 0).dot(self.design.T)
            self.products[:, changing] = renewed.T

    def write(self, place: Place, values: Floats, nearby: Floats | None = None) -> None:
        """Fill cells. `nearby` is a copy of the design at their rows, if the caller has one."""
        self.cells[place.slots] = values
        block = place.block
        if block is None:
            return
        own = block.start if block.table is None else slice(block.start, block.stop)
        expanded = block.expand_gaps(values) if place.may_stay_empty else block.expand(values)
        if self.products is not None:
            if nearby is None:
                nearby = self.at(place.rows)
            changed, step = self.products[own], expanded - nearby[own]
            changed += step.dot(nearby.T)
            self.products[own, own] += expanded.dot(step.T)
            self.products[:, own] = changed.T
        if block.table is None:
            self.design[own][place.rows] = expanded
        else:
            self.design[own, place.rows] = expanded
