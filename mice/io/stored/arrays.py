"""Each kind of pandas array and index as plainer values, and back."""

import importlib.util
import zoneinfo
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from mice.arrays import Cells
from mice.data.frames import cells_of, frame_of
from mice.io.files import library

_MASKED = {
    **dict.fromkeys("iu", pd.arrays.IntegerArray),
    "f": pd.arrays.FloatingArray,
    "b": pd.arrays.BooleanArray,
}


def take_apart(value: Any) -> tuple[str, Any]:
    """A tag and the parts that `BUILDERS[tag]` takes; no tag if it is of no kind known here."""
    if isinstance(value, pd.Index):
        return _index(value)
    if type(value) is pd.DataFrame:
        return "frame", [[cells_of(s) for _, s in value.items()], value.columns, value.index]
    if isinstance(value, np.ndarray) and value.dtype == object:
        return "objects", [list(value.shape), value.ravel().tolist()]
    if not isinstance(value, pd.api.extensions.ExtensionArray):
        return "", None
    dtype = value.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return "categorical", [value.codes, dtype.categories, bool(dtype.ordered)]
    if isinstance(dtype, pd.StringDtype):
        # Not pandas.factorize, which ends a text at its first NUL.
        codes: dict[Any, int] = {None: -1}
        cells = value.to_numpy(dtype=object, na_value=None)
        numbers = np.array([codes.setdefault(cell, len(codes) - 1) for cell in cells], np.int64)
        storage = dtype.storage.removesuffix("_numpy")
        return "strings", [numbers, list(codes)[1:], storage, dtype.na_value is pd.NA]
    if type(value) in _MASKED.values():
        return "masked", [value.to_numpy(dtype.numpy_dtype, na_value=dtype.type(0)), value.isna()]
    if isinstance(dtype, pd.DatetimeTZDtype):
        return "zoned", [value.tz_convert(None).to_numpy(), dtype.tz]
    if isinstance(dtype, pd.PeriodDtype):
        return "periods", [value.asi8, value.freqstr]
    if isinstance(dtype, pd.IntervalDtype):
        return "intervals", [value.left, value.right, value.closed]
    if isinstance(dtype, pd.SparseDtype):
        return "sparse", [value.to_dense(), dtype.fill_value, value.kind]
    return "", None


def _index(index: pd.Index) -> tuple[str, Any]:
    if isinstance(index, pd.MultiIndex):
        return "multi_index", [list(index.levels), list(index.codes), list(index.names)]
    if isinstance(index, pd.RangeIndex):
        return "range_index", [index.start, index.stop, index.step, index.name]
    cells = index.to_numpy() if isinstance(index.dtype, np.dtype) else index.array
    is_regular = isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) and index.freq is not None
    return "index", [cells, index.name, is_regular and index.freqstr]


def _build_index(cells: Cells, name: Any, frequency: Any) -> pd.Index:
    index = pd.Index(cells, dtype=cells.dtype, name=name, tupleize_cols=False)
    try:
        return type(index)(index, freq=frequency) if frequency else index
    except ValueError:  # a calendar of the user's own has no full name; the labels are all there
        return index


def _objects(shape: list[int], items: list[Any]) -> Cells:
    return np.fromiter(items, dtype=object, count=len(items)).reshape(shape)


def _strings(codes: Cells, texts: list[str], storage: str, uses_na: bool) -> Cells:
    cells = np.array([*texts, np.nan], dtype=object)[codes]
    storage = storage if importlib.util.find_spec("pyarrow") else "python"
    return pd.array(cells, dtype=pd.StringDtype(storage, pd.NA if uses_na else np.nan))


def _zoned(instants: Cells, zone: Any) -> Cells:
    # By name, so that pandas uses its own choice of library for zones.
    zone = zone.key if type(zone) is zoneinfo.ZoneInfo else zone
    return pd.array(instants).tz_localize("UTC").tz_convert(zone)


def to_arrow_stream(cells: Cells) -> bytes:
    import pyarrow

    table, sink = pyarrow.table({"cells": cells.__arrow_array__()}), pyarrow.BufferOutputStream()
    with pyarrow.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return bytes(sink.getvalue())


def from_arrow_stream(content: bytes) -> Cells:
    pyarrow = library("pyarrow", "arrow", "A table with Arrow dtypes")
    return pd.arrays.ArrowExtensionArray(pyarrow.ipc.open_stream(content).read_all().column(0))


BUILDERS: dict[str, Callable[..., Any]] = {
    "frame": frame_of,
    "objects": _objects,
    "categorical": lambda codes, levels, ordered: pd.Categorical.from_codes(codes, levels, ordered),
    "strings": _strings,
    "masked": lambda values, gaps: _MASKED[values.dtype.kind](values, gaps),
    "zoned": _zoned,
    "periods": lambda ordinals, unit: pd.arrays.PeriodArray(ordinals, dtype=pd.PeriodDtype(unit)),
    "intervals": pd.arrays.IntervalArray.from_arrays,
    "sparse": lambda cells, fill, kind: pd.arrays.SparseArray(
        cells, dtype=pd.SparseDtype(cells.dtype, fill), kind=kind
    ),
    "index": _build_index,
    "range_index": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "multi_index": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
}
