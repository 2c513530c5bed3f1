"""Deciding what kind of column a series is."""

from collections.abc import Collection, Hashable

import numpy as np

from mice.arrays import Floats, Ints
from mice.data.column import MODELLED, Column, Kind
from mice.data.frames import cells_of
from mice.data.labels import check_labels, looks_like_identifier
from mice.data.numbers import to_numbers
from mice.errors import MiceError
from mice.lazy import pd


def read_column(
    name: Hashable, series: pd.Series, wanted: Collection[Kind] = ()
) -> tuple[Column, Floats]:
    """The column's encoding, and its encoded values with NaN for gaps.

    `wanted` holds the kinds that the user's own choice of method or bounds calls for. It settles
    what the values leave open: whole numbers may be levels, and two numbers may be a quantity.
    """
    numbers = to_numbers(series)
    if numbers is None:
        return _read_labels(name, series, wanted)
    return _read_numbers(name, series, numbers, wanted)


def carried_column(name: Hashable, series: pd.Series) -> tuple[Column, Floats]:
    """A column that no model sees. Its encoded values only mark its gaps."""
    column = Column(name, Kind.TEXT, cells_of(series)[:0], np.empty(0))
    return column, np.where(series.isna(), np.nan, 0.0)


def _read_numbers(
    name: Hashable, series: pd.Series, numbers: Floats, wanted: Collection[Kind]
) -> tuple[Column, Floats]:
    # A frame made from a 2-D array spreads each column over all its memory, so fetch it just once.
    numbers = np.ascontiguousarray(numbers)
    if infinite := np.count_nonzero(np.isinf(numbers)):
        raise MiceError(
            f"Column {name!r} has {infinite} infinite value(s) (inf). Correct them, or turn them "
            "into gaps with df.replace([np.inf, -np.inf], np.nan)."
        )
    rows = np.flatnonzero(~np.isnan(numbers))
    observed = numbers[rows]
    # Plain floats are their own cells, and sorting is three times as fast as finding the order.
    order = None if series.dtype == np.float64 else observed.argsort()
    ordered = np.sort(observed) if order is None else observed[order]
    is_new = ordered > np.concatenate(([-np.inf], ordered))[:-1]
    values = ordered[is_new]
    distinct = values if order is None else cells_of(series).take(rows[order[is_new]])
    possible = [Kind.BINARY] if len(values) == 2 else []
    possible += [Kind.NUMERIC, Kind.NOMINAL, Kind.ORDINAL]
    kind = _settle(possible, len(values), wanted)
    if kind is not Kind.NUMERIC:
        codes = np.where(np.isnan(numbers), np.nan, values.searchsorted(numbers))
        return Column(name, kind, distinct, np.arange(len(values), dtype=np.float64)), codes
    # Unlike the mean, the median has no rounding error for a change of origin to alter.
    centre = float(ordered[len(ordered) // 2])
    # Dividing first keeps the squares of very large or small numbers in range.
    spread = float(values[-1] - values[0])
    del rows, order, ordered  # a long column's copies are slow to fetch, so let the next reuse them
    observed -= centre
    observed /= spread or 1.0
    scale = spread * float(observed.std()) or 1.0
    whole = bool((values == np.rint(values)).all())
    column = Column(name, kind, distinct, values, centre, scale, whole)
    return column, column.standardise(numbers)


def _read_labels(
    name: Hashable, series: pd.Series, wanted: Collection[Kind]
) -> tuple[Column, Floats]:
    if series.dtype.kind == "c":
        return carried_column(name, series)
    try:
        codes = _sorted_codes(series)
    except TypeError, NotImplementedError:  # lists, dictionaries and the like have no levels
        return carried_column(name, series)
    rows = np.flatnonzero(codes >= 0)
    _, first, counts = np.unique(codes[rows], return_index=True, return_counts=True)
    distinct = cells_of(series).take(rows[first])
    declared = isinstance(series.dtype, pd.CategoricalDtype)
    remark = "" if declared else check_labels(name, list(distinct), counts)
    ordered = declared and series.dtype.ordered
    if not (wanted or ordered) and looks_like_identifier(counts):
        return carried_column(name, series)
    possible = [Kind.BINARY] if len(first) == 2 else []
    if declared:  # only declared categories have an order to use
        possible += [Kind.ORDINAL, Kind.NOMINAL] if ordered else [Kind.NOMINAL, Kind.ORDINAL]
    kind = _settle([*possible, Kind.NOMINAL], len(first), wanted)
    column = Column(name, kind, distinct, np.arange(len(first), dtype=np.float64), remark=remark)
    return column, np.where(codes < 0, np.nan, codes)


def _sorted_codes(series: pd.Series) -> Ints:
    if isinstance(series.dtype, pd.ArrowDtype):
        series = series.astype(object)
    codes, labels = pd.factorize(series)
    try:
        order = labels.argsort()
    except TypeError:
        order = labels.map(str).argsort()
    return np.asarray(np.append(np.argsort(order), -1)[codes])


def _settle(possible: list[Kind], distinct: int, wanted: Collection[Kind]) -> Kind:
    if distinct == 0:
        return Kind.EMPTY
    if distinct == 1 and not wanted:
        return Kind.CONSTANT
    if distinct == 1:
        possible = [*possible, Kind.BINARY]
    return next((kind for kind in possible if kind in (wanted or MODELLED)), possible[0])
