"""New rows, read with a training table's encodings."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mice.arrays import Cells, Floats, Ints, Mask
from mice.chain.bounds import read_bounds
from mice.chain.events import Event
from mice.chain.groups import read_groups
from mice.chain.snapshot import Snapshot
from mice.chain.table import Table, make_table
from mice.data.column import CATEGORICAL, MODELLED, Column, Kind
from mice.data.frames import as_series, cells_of, with_cells
from mice.data.numbers import to_numbers
from mice.display import plural
from mice.errors import MiceError, listing
from mice.frozen.dtypes import blank, make_room
from mice.frozen.model import ALL_ROWS, FrozenModel


class NewRows:
    """A table to fill. `frame` has the training table's columns, in their order.

    Attributes
    ----------
    series
        Each column as given, but in a dtype that can hold what will fill it.
    missing
        Each column's gaps.
    between
        For two-valued numeric columns, the rows with a third number, and its place on the scale
        on which the two are 0 and 1.
    """

    def __init__(self, model: FrozenModel, frame: pd.DataFrame, *, fractional: bool) -> None:
        self.model, self.index, self.events = model, frame.index, list[Event]()
        self.series: dict[Hashable, pd.Series] = dict(frame.items())
        for name in list(model.columns)[len(model.inputs) :]:
            self.series[name] = blank(model.dtypes[name], frame.index)
        self.missing: dict[Hashable, Mask] = {}
        self.between: dict[Hashable, tuple[Ints, Floats]] = {}
        self._plain: dict[Hashable, Any] = {}  # dtypes that are nullable only while gaps remain
        self.table = self._read(fractional)
        self.groups = self._groups(frame)
        if model.options.bounds:
            read_bounds(pd.DataFrame(self.series), model.columns, model.options.bounds)

    def filled(self, cells: Floats) -> dict[Hashable, Cells]:
        """What a chain's cells put in each column's gaps."""
        snapshot = Snapshot(self.table, cells)
        filled = {name: snapshot.filled(name) for name in self.table.gaps}
        return filled | {name: self._constant(name) for name in self._constants}

    def completed(self, cells: Floats) -> dict[Hashable, Cells]:
        """Every column in full."""
        columns = {name: cells_of(series) for name, series in self.series.items()}
        for name, filled in self.filled(cells).items():
            rows = np.flatnonzero(self.missing[name])
            (columns[name],) = self.plainly(name, [with_cells(columns[name], rows, filled)])
        return columns

    def plainly(self, name: Hashable, tables: list[Cells]) -> list[Cells]:
        """The cells in the training dtype, if only their gaps kept them from it."""
        if name not in self._plain or any(pd.isna(cells).any() for cells in tables):
            return tables
        return [cells.to_numpy(self._plain[name]) for cells in tables]

    def _read(self, fractional: bool) -> Table:
        model, rules = self.model, self.model.rules
        columns, values, gaps = dict(model.columns), {}, {}
        self._constants: list[Hashable] = []
        for name, column in model.columns.items():
            self.missing[name] = np.asarray(pd.isna(cells_of(self.series[name])))
            values[name], rows = self._encode(column), np.flatnonzero(self.missing[name])
            if len(rows) == 0:
                continue
            if name in model.constants:
                self._constants.append(name)
            elif name in model.bounds or name in rules.derived:
                gaps[name] = rows
            else:
                self._leave(name, len(rows))
                continue
            columns[name] = self._make_room(column, fractional)

        series = dict(self.series)
        for name in self._constants:
            rows = np.flatnonzero(self.missing[name])
            series[name] = as_series(with_cells(cells_of(series[name]), rows, self._constant(name)))
        return make_table(columns, values, gaps, model.layout, rules, model.bounds.values(), series)

    def _encode(self, column: Column) -> Floats:
        name, series, missing = column.name, self.series[column.name], self.missing[column.name]
        if missing.all():
            return np.full(len(series), np.nan)
        if column.kind not in MODELLED:
            if column.kind is Kind.CONSTANT and column.dtype.kind not in "iufmM":
                self._note_unseen(name, np.isnan(column.encode(series)) & ~missing, "is kept")
            return np.where(missing, np.nan, 0.0)
        if column.dtype.kind in "iufmM" and series.dtype.kind in "iufmM":
            _require_same_measure(column, series.dtype)
        values = column.encode(series)
        if column.kind in CATEGORICAL:
            self._read_unseen(column, np.isnan(values) & ~missing)
        elif np.isinf(values).any():
            raise _infinite(name, values)
        return values

    def _read_unseen(self, column: Column, unseen: Mask) -> None:
        if not unseen.any():
            return
        name, rule = column.name, "is kept, and predicts other columns as the average level would"
        if column.dtype.kind in "iuf" and len(column.support) == 2:
            numbers = to_numbers(self.series[name][unseen])
            if numbers is not None:
                if np.isinf(numbers).any():
                    raise _infinite(name, numbers)
                low, high = np.asarray(column.distinct, dtype=np.float64)
                self.between[name] = np.flatnonzero(unseen), (numbers - low) / (high - low)
                rule = "is kept, and predicts other columns as the number that it is"
        if name not in self.model.options.by:
            self._note_unseen(name, unseen, rule)

    def _note_unseen(self, name: Hashable, unseen: Mask, rule: str) -> None:
        if unseen.any():
            levels = listing(pd.unique(self.series[name][unseen]))
            detail = f"{levels} did not occur in training; an unseen level {rule}"
            self.events.append(Event(name, "unseen level", detail))

    def _leave(self, name: Hashable, gaps: int) -> None:
        planned = self.model.plan[name]
        # Fitting has warned of the columns that had gaps then.
        if not planned.missing and name not in self.model.options.skip:
            detail = f"{plural(gaps, 'gap')} left, as the column has no model ({planned.note})"
            self.events.append(Event(name, "left", detail))

    def _make_room(self, column: Column, fractional: bool) -> Column:
        """Convert the column's series, and give an encoding that decodes to the same dtype."""
        name, trained = column.name, self.model.dtypes[column.name]
        given = self.series[name].dtype
        self.series[name] = series = make_room(self.series[name], column, trained, fractional)
        was_plain = isinstance(given, np.dtype) or name not in self.model.inputs
        if was_plain and isinstance(trained, np.dtype) and hasattr(series.dtype, "numpy_dtype"):
            self._plain[name] = series.dtype.numpy_dtype
        if series.dtype == column.dtype or name in self.model.rules.derived:
            return column
        return replace(column, distinct=cells_of(as_series(column.distinct).astype(series.dtype)))

    def _constant(self, name: Hashable) -> Cells:
        value = as_series(self.model.columns[name].distinct).astype(self.series[name].dtype)
        return cells_of(value).take(np.zeros(self.missing[name].sum(), dtype=np.intp))

    def _groups(self, frame: pd.DataFrame) -> dict[Hashable, Ints]:
        """The rows of each group that has models; the others use those of all training rows."""
        by, rest = self.model.options.by, np.ones(len(frame), dtype=bool)
        groups = {}
        if by:
            known = np.flatnonzero(~np.any([self.missing[name] for name in by], axis=0))
            found = read_groups(frame.iloc[known], by)
            groups = {key: known[rows] for key, rows in found.items() if key in self.model.groups}
            if unseen := [key for key in found if key not in groups]:
                detail = (
                    f"{listing(unseen)} did not occur in training; an unseen group is filled by "
                    "models of all training rows"
                )
                self.events.append(Event(by[0] if len(by) == 1 else by, "unseen level", detail))
        for rows in groups.values():
            rest[rows] = False
        return groups | ({ALL_ROWS: np.flatnonzero(rest)} if rest.any() else {})


def _require_same_measure(column: Column, dtype: Any) -> None:
    if column.dtype.kind != dtype.kind and {column.dtype.kind, dtype.kind} & {"m", "M"}:
        raise MiceError(
            f"Column {column.name!r} had dtype {column.dtype} in training, but has {dtype} now. "
            "Convert it to the training dtype."
        )


def _infinite(name: Hashable, values: Floats) -> MiceError:
    return MiceError(
        f"Column {name!r} is infinite (inf) in {plural(np.isinf(values).sum(), 'row')}. Correct "
        "those cells, or make them gaps."
    )
