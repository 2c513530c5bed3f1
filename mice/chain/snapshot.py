"""A chain's cells as the user's own columns, for the user's functions."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from mice.arrays import Cells, Floats, Mask
from mice.chain.bounds import numbers_in
from mice.chain.dependencies import blank_out
from mice.chain.rules import Rule
from mice.chain.table import Table
from mice.data.frames import as_series, cells_of, with_cells
from mice.errors import MiceError, listing
from mice.lazy import pd


class Snapshot:
    def __init__(self, table: Table, cells: Floats) -> None:
        self._table, self._cells = table, cells
        self._columns: dict[Hashable, Cells] = {}

    def column(self, name: Hashable) -> Cells:
        if name not in self._columns:
            cells, place = cells_of(self._table.originals[name]), self._table.gaps.get(name)
            self._columns[name] = (
                with_cells(cells, place.rows, self.filled(name)) if place else cells
            )
        return self._columns[name]

    def filled(self, name: Hashable) -> Cells:
        """What fills the column's gaps, in its own dtype."""
        place, rule = self._table.gaps[name], self._table.rules.derived.get(name)
        if rule is None:
            return self._table.columns[name].decode(self._cells[place.slots])
        cells = cells_of(rule(self.frame(rule))).take(place.rows)
        empty: Any = False
        if cells.dtype.kind == "f":
            empty = np.isinf(
                cells if isinstance(cells, np.ndarray) else numbers_in(as_series(cells))
            )
        if name in self._table.rules.gates:
            empty = empty | ~self.applies(name)[place.rows]
        if np.count_nonzero(empty):
            cells = cells_of(blank_out(as_series(cells), empty))
        dtype = self._table.originals[name].dtype
        return cells if cells.dtype == dtype else _cast(as_series(cells), dtype, rule)

    def applies(self, name: Hashable) -> Mask:
        gate = self._table.rules.gates[name]
        return gate.holds(self.frame(gate))

    def frame(self, rule: Rule) -> pd.DataFrame:
        return rule.table(map(self.column, rule.sources))


def _cast(computed: pd.Series, dtype: Any, rule: Rule) -> Cells:
    """Computed values in their column's dtype, unless that would alter them."""
    misfits = computed[:0]
    if isinstance(dtype, pd.CategoricalDtype):
        misfits = computed[~computed.isin(dtype.categories)].dropna()
    elif dtype.kind in "iub" and computed.dtype.kind == "f":
        misfits = computed[(computed - computed.round()).abs() > 1e-9].dropna()
        computed = computed.round()
    try:
        if len(misfits) == 0:
            return cells_of(computed.astype(dtype))
    except TypeError, ValueError:
        misfits = computed
    raise MiceError(
        f"{rule.label} gives values such as {listing(misfits.unique(), 3)}, which the column's "
        f"dtype {dtype} cannot hold. Convert the column, or round or relabel the result."
    )
