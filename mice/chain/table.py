"""What all chains share: the encoded columns, and where their gaps are."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mice.arrays import Floats, Ints
from mice.chain.bounds import Bounds
from mice.chain.dependencies import Dependencies
from mice.data.column import Column
from mice.data.layout import Block, Layout
from mice.lazy import pd


class Place(NamedTuple):
    """Some of a column's gaps: their rows, and their slots among a chain's filled cells."""

    rows: Ints
    slots: slice | Ints
    block: Block | None
    may_stay_empty: bool

    def part(self, rows: Ints) -> Place:
        """Some of the rows of a place that holds all of a column's gaps."""
        assert isinstance(self.slots, slice)
        if len(rows) == len(self.rows):
            return self
        return self._replace(rows=rows, slots=self.slots.start + self.rows.searchsorted(rows))


@dataclass(frozen=True, eq=False)
class Table:
    rows: int
    columns: dict[Hashable, Column]
    values: Mapping[Hashable, Floats]
    gaps: dict[Hashable, Place]  # of the columns that are filled in
    layout: Layout
    rules: Dependencies
    originals: "dict[Hashable, pd.Series]"  # of the columns that rules and bounds read

    @cached_property
    def cells(self) -> int:
        return sum(len(place.rows) for place in self.gaps.values())

    @cached_property
    def changing(self) -> Ints:
        """The design variables of the columns that are filled in."""
        return self.layout.variables(name for name, place in self.gaps.items() if place.block)[1:]

    @cached_property
    def mostly_changes(self) -> bool:
        return 3 * len(self.changing) > self.layout.width


def make_table(
    columns: dict[Hashable, Column],
    values: Mapping[Hashable, Floats],
    gaps: Mapping[Hashable, Ints],
    layout: Layout,
    rules: Dependencies,
    bounds: Iterable[Bounds | None],
    series: pd.DataFrame | Mapping[Hashable, pd.Series],
) -> Table:
    """`gaps` holds the rows to fill in each column, and `series` the columns as they were given."""
    places, used = {}, 0
    for name, rows in gaps.items():
        slots, used = slice(used, used + len(rows)), used + len(rows)
        places[name] = Place(rows, slots, layout.blocks.get(name), bool(rules.sources(name)))
    read = {other for name in columns for other in rules.sources(name)} | {*rules.derived}
    read.update(name for each in bounds if each for name in each.columns)
    originals = {name: series[name].reset_index(drop=True) for name in read}
    size = len(next(iter(values.values())))
    return Table(size, columns, values, places, layout, rules, originals)
