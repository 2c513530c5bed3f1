"""Arranging imputations as the tables of one or more files, in a format's own names and types."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np
import pandas as pd

from mice.arrays import Cells
from mice.chain.imputations import Filled, Imputations
from mice.chain.long import row_labels
from mice.data.frames import as_series, cells_of, joined, with_cells
from mice.errors import MiceError
from mice.io.origin import Origin
from mice.io.writers.writer import Field, Table, Writer

LAYOUTS = ("long", "wide", "separate")


@dataclass(frozen=True)
class Layout:
    name: str
    include_original: bool
    imputation: str
    row: str


@dataclass(frozen=True, eq=False)
class _Column:
    """A file's column: its cells in the incomplete table, and what each table fills in."""

    field: Field
    incomplete: Cells
    filled: Filled | None
    number: int | None = None  # in the wide layout, the table that it shows

    def cells(self, number: int) -> Cells:
        number = number if self.number is None else self.number
        if number == 0 or self.filled is None:
            return self.incomplete
        return with_cells(self.incomplete, self.filled.rows, self.filled.tables[number - 1])


@dataclass(frozen=True, eq=False)
class Arranged:
    layout: Layout
    columns: list[_Column]
    height: int
    numbers: range
    renamed: dict[Hashable, str]
    imputed: dict[str, list[str]]  # each imputed column and, in the wide layout, its copies

    @property
    def fields(self) -> list[Field]:
        tag = [Field(self.layout.imputation, "whole")] if self.layout.name == "long" else []
        return [*tag, *(column.field for column in self.columns)]

    @property
    def rows(self) -> int:
        return self.height * (len(self.numbers) if self.layout.name == "long" else 1)

    def files(self) -> Iterator[Iterable[Table]]:
        """Each file's tables, which are built one at a time."""
        if self.layout.name == "long":
            yield map(self._table, self.numbers)
        else:
            for number in self.numbers if self.layout.name == "separate" else [0]:
                yield [self._table(number)]

    def _table(self, number: int) -> Table:
        cells = [column.cells(number) for column in self.columns]
        if self.layout.name == "long":
            cells.insert(0, np.full(self.height, number, dtype=np.int32))
        return cells


def arrange(imp: Imputations, writer: Writer, layout: Layout) -> Arranged:
    data, origin = imp._data, Origin.of(imp._data)
    is_long, index = layout.name == "long", data.index
    labels = row_labels(index)
    is_plain = index.equals(pd.RangeIndex(len(data))) and index.name is None
    tags = [layout.imputation, layout.row] if is_long else [layout.row] * (not is_plain)
    for tag in tags:
        if not isinstance(tag, str) or writer.allowed(tag) != tag or tags.count(tag) > 1:
            raise MiceError(f"A tag cannot be named {tag!r} in this format. Choose another name.")

    # An index that does not identify the rows is data, and is written as columns.
    levels = range(0 if labels is index else index.nlevels)
    level_names = [index.names[k] if index.names[k] is not None else f"index_{k}" for k in levels]
    names = _Names(writer, tags)
    own = names.take_all([*data.columns])
    columns: list[_Column] = []
    imputed: dict[str, list[str]] = {}

    def add(name: str, label: Hashable, series: pd.Series, filled: Filled | None = None) -> _Column:
        description = origin.descriptions.get(str(label), "" if name == label else str(label))
        field = Field(name, description=description, known_codes=origin.codes.get(str(label), {}))
        return _prepared(writer, field, cells_of(series), filled)

    if tags:
        columns.append(add(layout.row, layout.row, labels.to_series()))
    for k, label in enumerate(level_names):
        values = index.get_level_values(k).to_series()
        columns.append(add(names.take(str(label)), label, values))
    for name, (label, series) in zip(own, data.items(), strict=True):
        if (filled := imp.filled.get(label)) is None:
            columns.append(add(name, label, series))
            continue
        column = add(name, label, series, filled)
        imputed[name] = []
        if layout.name != "wide" or layout.include_original:
            columns.append(column)
        if layout.name == "wide":
            imputed[name] = [names.take(name, f"_{k + 1}") for k in range(len(imp))]
            columns += [
                replace(column, field=replace(column.field, name=copy), number=number)
                for number, copy in enumerate(imputed[name], 1)
            ]
    renamed = {old: new for old, new in zip(data.columns, own, strict=True) if str(old) != new}
    for name, copies in imputed.items():
        usual = (f"{name}_{number}" for number in range(1, len(copies) + 1))
        changed = ((old, new) for old, new in zip(usual, copies, strict=True) if old != new)
        renamed |= {f"{old} (imputed)": new for old, new in changed}
    numbers = range(0 if layout.include_original else 1, len(imp) + 1)
    return Arranged(layout, columns, len(data), numbers, renamed, imputed)


def _prepared(writer: Writer, field: Field, incomplete: Cells, filled: Filled | None) -> _Column:
    parts = [incomplete, *(filled.tables if filled else ())]
    pool = as_series(joined(parts))
    field, prepared = writer.prepare(field, pool, filled is not None and len(filled.rows) > 0)
    # Cells that need no change are written from where they are, so that no copy of them is kept.
    if prepared is pool and all(part.dtype == pool.dtype for part in parts):
        return _Column(field, incomplete, filled)
    cells, edges = cells_of(prepared), accumulate(map(len, parts), initial=0)
    incomplete, *tables = (cells[start:stop] for start, stop in pairwise(edges))
    return _Column(field, incomplete, filled and Filled(filled.rows, tables))


class _Names:
    """Hands out names that the format allows, each once."""

    def __init__(self, writer: Writer, tags: list[str]) -> None:
        self._writer = writer
        self._taken = {writer.key(tag) for tag in tags}

    def take_all(self, labels: list[Hashable]) -> list[str]:
        """Names that can stay as they are choose first."""
        texts = ["_".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in labels]
        order = sorted(range(len(texts)), key=lambda k: not self._is_free(labels[k]))
        names = {k: self.take(texts[k]) for k in order}
        return [names[k] for k in range(len(texts))]

    def take(self, text: str, suffix: str = "") -> str:
        name, attempt = self._writer.allowed(text, suffix), 1
        while not self._is_free(name):
            attempt += 1
            name = self._writer.allowed(text, f"{suffix}_{attempt}")
        self._taken.add(self._writer.key(name))
        return name

    def _is_free(self, name: Hashable) -> bool:
        is_allowed = isinstance(name, str) and self._writer.allowed(name) == name
        return is_allowed and self._writer.key(str(name)) not in self._taken
