"""Giving a column of new rows a dtype that holds both its own cells and those that will fill it."""

from typing import Any

import numpy as np
import pandas as pd

from mice.arrays import Cells
from mice.data.column import Column, Kind
from mice.data.frames import as_series, cells_of
from mice.data.numbers import holds_any_number, limits_of, to_numbers


def make_room(series: pd.Series, column: Column, trained: Any, fractional: bool) -> pd.Series:
    """The series, in its own dtype if that will do. `fractional` says that fills are means."""
    dtype = series.dtype
    both_numbers = dtype.kind == "f" and trained.kind in "iuf"
    # A column without a value, as in a single row, has whatever dtype pandas guessed.
    if dtype != trained and not both_numbers and series.isna().all():
        series = blank(trained, series.index)
    if column.kind is Kind.NUMERIC or (dtype.kind in "iu" and trained.kind in "iuf"):
        return _for_numbers(series, column, trained, fractional)
    if series.dtype == trained:
        return series
    if isinstance(series.dtype, pd.CategoricalDtype):
        known = trained.categories if isinstance(trained, pd.CategoricalDtype) else column.distinct
        levels, own = pd.Index(known), series.cat.categories
        if levels.isin(own).all():
            return series
        return series.cat.set_categories(levels.append(own[~own.isin(levels)]))
    return series if _survive(column.distinct, series.dtype) else series.astype(object)


def blank(dtype: Any, index: pd.Index) -> pd.Series:
    """Gaps alone, in this dtype or its nullable twin."""
    cells = cells_of(pd.Series([], dtype=dtype))
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iub":
        cells = pd.array(cells)
    positions = np.full(len(index), -1)
    return as_series(pd.api.extensions.take(cells, positions, allow_fill=True), index)


def _for_numbers(series: pd.Series, column: Column, trained: Any, fractional: bool) -> pd.Series:
    dtype = series.dtype
    if dtype.kind in "iu":
        whole = not (fractional and column.kind is Kind.NUMERIC)
        if whole and (dtype == trained or _fit_in(column.distinct, dtype)):
            return series
        return series.astype("float64[pyarrow]" if isinstance(dtype, pd.ArrowDtype) else "Float64")
    if holds_any_number(dtype) or not holds_any_number(trained):
        return series
    if trained.kind in "iuf":
        return as_series(to_numbers(series), series.index)
    return series.astype(trained)


def _fit_in(cells: Cells, dtype: Any) -> bool:
    numbers, (low, high) = to_numbers(as_series(cells)), limits_of(dtype)
    return numbers is not None and bool((numbers == np.rint(numbers.clip(low, high))).all())


def _survive(cells: Cells, dtype: Any) -> bool:
    series = as_series(cells)
    try:
        return list(series.astype(dtype)) == list(series)
    except TypeError, ValueError:
        return False
