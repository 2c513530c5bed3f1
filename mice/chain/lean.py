"""Holding less of a large table: what is quick to compute again is not kept."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mice.arrays import Cells, Floats, Ints
from mice.data.column import Column, Kind
from mice.imputers.observed import Observed
from mice.lazy import pd

# Up to this many cells, a second copy of them costs less than computing it again.
MOST_HELD = 5_000_000


class LeanValues(Mapping[Hashable, Floats]):
    """Encoded columns. Plain numbers are encoded anew from the table whenever they are read."""

    def __init__(self, frame: pd.DataFrame, columns: Mapping[Hashable, Column]) -> None:
        """A column must be among `columns` by the time that its values are set."""
        self._columns = columns
        self._floats = {n: s.to_numpy() for n, s in frame.items() if s.dtype == np.float64}
        self._arrays: dict[Hashable, Floats | None] = {}

    def __setitem__(self, name: Hashable, encoded: Floats) -> None:
        is_plain = name in self._floats and self._columns[name].kind is Kind.NUMERIC
        self._arrays[name] = None if is_plain else encoded

    def __getitem__(self, name: Hashable) -> Floats:
        return self.thinned(name, 1)

    def thinned(self, name: Hashable, step: int) -> Floats:
        if (held := self._arrays[name]) is not None:
            return held[::step]
        return self._columns[name].standardise(self._floats[name][::step])

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)


def thinned(values: Mapping[Hashable, Floats], name: Hashable, step: int) -> Floats:
    """`values[name][::step]`, without encoding the rows in between."""
    return values.thinned(name, step) if isinstance(values, LeanValues) else values[name][::step]


class LeanObserved(Observed):
    """A numeric column's known cells, held as one bit per row."""

    def __init__(
        self, column: Column, rows: Ints, values: Floats, table: LeanValues, weights: Floats | None
    ) -> None:
        """`values` is the whole column, which is not kept."""
        super().__init__(column, rows, values[rows], weights)
        del self._rows, self._y
        known = np.zeros(len(values), dtype=bool)
        known[rows] = True
        self._table, self._bits = table, np.packbits(known)

    @property
    def rows(self) -> Ints:
        return np.flatnonzero(np.unpackbits(self._bits).view(bool))

    @property
    def y(self) -> Floats:
        return self._table[self.column.name].take(self.rows)

    def y_from(self, design: Floats, variable: int) -> Floats:
        # A frame's own column may lie spread over all of its memory.
        values: Floats = design[..., variable, :].reshape(-1, design.shape[-1])[0].take(self.rows)
        return values


@dataclass(frozen=True, eq=False)
class LeanCells(Sequence[Cells]):
    """Each table's cells of one column, decoded whenever they are read."""

    decode: Callable[[Floats], Cells]
    encoded: list[Floats]

    def __len__(self) -> int:
        return len(self.encoded)

    def __getitem__(self, number: Any) -> Cells:
        if isinstance(number, slice):
            return LeanCells(self.decode, self.encoded[number])
        return self.decode(self.encoded[number])
