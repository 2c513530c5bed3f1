"""Where each column sits in the design matrix, and how its values are spread over it."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from mice.arrays import Floats, Ints
from mice.data.column import MODELLED, Column, Kind

MOST_INDICATORS = 250
_MOST_ORDERED_INDICATORS = 30


@dataclass(frozen=True, eq=False)
class Block:
    """One column's variables. A categorical column has one column of `table` per level."""

    start: int
    stop: int
    table: Floats | None

    def expand(self, values: Floats) -> Floats:
        """Shape (variables, rows), or a stack of that. The values must have no gaps."""
        if self.table is None:
            return values[..., None, :]
        return self.table.take(values.astype(np.intp), axis=1).swapaxes(0, -2)

    def expand_gaps(self, values: Floats) -> Floats:
        """Like `expand`; gaps become zero, which is the centre."""
        present = np.isfinite(values)
        if present.all():
            return self.expand(values)
        values = values.copy()
        values.put(np.flatnonzero(~present), 0.0)
        expanded = self.expand(values)
        return expanded if self.table is None else expanded * present[..., None, :]


@dataclass(frozen=True, eq=False)
class Layout:
    """The design holds one variable per row. The first is all ones."""

    blocks: dict[Hashable, Block]
    units: Floats  # each variable's centre and scale

    @property
    def width(self) -> int:
        return int(self.units.shape[1])

    def variables(self, names: Iterable[Hashable]) -> Ints:
        """The intercept, then the variables of these columns."""
        return np.fromiter(chain((0,), *map(self._ranges.__getitem__, names)), np.intp)

    @cached_property
    def _ranges(self) -> dict[Hashable, range]:
        return {name: range(block.start, block.stop) for name, block in self.blocks.items()}


def can_predict(column: Column) -> bool:
    too_wide = column.kind is Kind.NOMINAL and len(column.support) > MOST_INDICATORS
    return column.kind in MODELLED and len(column.numbers) > 1 and not too_wide


def make_layout(columns: Iterable[Column], values: Mapping[Hashable, Floats]) -> Layout:
    blocks, units = {}, [(0.0, 1.0)]
    for column in columns:
        start, table = len(units), None
        if column.kind is Kind.NUMERIC:
            units.append((column.centre, column.scale))
        else:
            table, centres, scale = _level_table(column, values[column.name])
            units.extend((centre, scale) for centre in centres)
        blocks[column.name] = Block(start, len(units), table)
    return Layout(blocks, np.array(units).T)


def _level_table(column: Column, codes: Floats) -> tuple[Floats, Floats, float]:
    levels = len(column.support)
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=levels)
    shares, scale = counts / max(int(counts.sum()), 1), 1.0
    if column.kind is Kind.ORDINAL and levels > _MOST_ORDERED_INDICATORS:
        table, scale = column.support[None, :], float(column.support.std())
    else:
        # Priors shrink every level towards the reference, so that is the commonest one.
        table = np.delete(np.eye(levels), counts.argmax() if levels > 2 else 0, axis=0)
    centres = table @ shares
    return (table - centres[:, None]) / scale, centres, scale
