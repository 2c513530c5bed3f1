"""Holding less of a large table: what is quick to compute again is not kept."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mice.arrays import Cells, Floats, Ints
from mice.data.column import Column, Kind
from mice.imputers.observed import Observed

# Up to this many cells, a second copy of them costs less than computing it again.
MOST_HELD = 5_000_000


class LeanValues(Mapping[Hashable, Floats]):
    """Encoded columns. Plain numbers are encoded anew from the table whenever they are read."""

    def __init__(
        self, frame: pd.DataFrame, columns: Mapping[Hashable, Column], values: Mapping[Any, Floats]
    ) -> None:
        self._numeric = {
            name: column
            for name, column in columns.items()
            if column.kind is Kind.NUMERIC and frame[name].dtype == np.float64
        }
        self._arrays = {
            name: frame[name].to_numpy() if name in self._numeric else encoded
            for name, encoded in values.items()
        }

    def __getitem__(self, name: Hashable) -> Floats:
        array: Floats = self._arrays[name]
        return self._numeric[name].standardise(array) if name in self._numeric else array

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)


class LeanObserved(Observed):
    """A numeric column's known cells, held as a mask."""

    def __init__(
        self, column: Column, rows: Ints, table: LeanValues, weights: Floats | None
    ) -> None:
        values = table[column.name]
        super().__init__(column, rows, values[rows], weights)
        del self._rows, self._y
        self._table, self._known = table, np.zeros(len(values), dtype=bool)
        self._known[rows] = True

    @property
    def rows(self) -> Ints:
        return np.flatnonzero(self._known)

    @property
    def y(self) -> Floats:
        return self._table[self.column.name].compress(self._known)


@dataclass(frozen=True, eq=False)
class LeanCells(Sequence[Cells]):
    """Each table's cells of one column, decoded whenever they are read."""

    column: Column
    encoded: list[Floats]

    def __len__(self) -> int:
        return len(self.encoded)

    def __getitem__(self, number: Any) -> Cells:
        if isinstance(number, slice):
            return LeanCells(self.column, self.encoded[number])
        return self.column.decode(self.encoded[number])
