"""A chain's cells as the user's own columns, for the user's functions."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from mice.arrays import Cells, Floats, Mask
from mice.chain.dependencies import blank_out
from mice.chain.rules import Rule
from mice.chain.table import Table
from mice.data.frames import as_series, cells_of, frame_of, with_cells
from mice.errors import MiceError, listing


class Snapshot:
    def __init__(self, table: Table, cells: Floats) -> None:
        self._table, self._cells = table, cells
        self._columns: dict[Hashable, pd.Series] = {}

    def column(self, name: Hashable) -> pd.Series:
        if name not in self._columns:
            series, place = self._table.originals[name], self._table.gaps.get(name)
            if place is not None:
                series = as_series(with_cells(cells_of(series), place.rows, self.filled(name)))
            self._columns[name] = series
        return self._columns[name]

    def filled(self, name: Hashable) -> Cells:
        """What fills the column's gaps, in its own dtype."""
        place, rule = self._table.gaps[name], self._table.rules.derived.get(name)
        if rule is None:
            return self._table.columns[name].decode(self._cells[place.slots])
        computed = rule(self.frame(rule)).iloc[place.rows]
        empty = (
            np.isinf(computed.to_numpy(float, na_value=0)) if computed.dtype.kind == "f" else False
        )
        if name in self._table.rules.gates:
            empty = empty | ~self.applies(name)[place.rows]
        if np.any(empty):
            computed = blank_out(computed, np.asarray(empty))
        return _cast(computed, self._table.originals[name], rule)

    def applies(self, name: Hashable) -> Mask:
        gate = self._table.rules.gates[name]
        return gate.holds(self.frame(gate))

    def frame(self, rule: Rule) -> pd.DataFrame:
        return frame_of((cells_of(self.column(name)) for name in rule.sources), list(rule.sources))


def _cast(computed: pd.Series, original: pd.Series, rule: Rule) -> Cells:
    """Computed values in their column's dtype, unless that would alter them."""
    dtype, misfits = original.dtype, computed[:0]
    if computed.dtype == dtype:
        return cells_of(computed)
    if isinstance(dtype, pd.CategoricalDtype):
        misfits = computed[~computed.isin(dtype.categories)].dropna()
    elif dtype.kind in "iub" and computed.dtype.kind == "f":
        misfits = computed[(computed - computed.round()).abs() > 1e-9].dropna()
        computed = computed.round()
    try:
        if len(misfits) == 0:
            return cells_of(computed.astype(dtype))
    except (TypeError, ValueError):
        misfits = computed
    raise MiceError(
        f"{rule.label} gives values such as {listing(misfits.unique(), 3)}, which the column's "
        f"dtype {dtype} cannot hold. Convert the column, or round or relabel the result."
    )
