"""Taking a user's table in, and putting filled cells back into its columns."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from mice.arrays import Cells, Ints
from mice.errors import MiceError, listing, suggestion
from mice.lazy import pd


def as_frame(data: Any) -> pd.DataFrame:
    """A private pandas copy of a DataFrame, a Polars or Arrow table, or a 2-D array."""
    if isinstance(data, pd.DataFrame):
        frame = private_copy(data)
    elif isinstance(data, np.ndarray) and data.ndim == 2:
        frame = pd.DataFrame(data, copy=True)
    else:
        frame = _from_other_library(data)
    if frame.empty:
        raise MiceError(
            f"The table is empty ({len(frame)} rows, {frame.shape[1]} columns). "
            "Pass at least one row and one column; check the step that read or filtered it."
        )
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise MiceError(
            f"Duplicate column labels: {listing(repeated)}. Rename or drop the repeated columns."
        )
    return frame


def private_copy(frame: pd.DataFrame) -> pd.DataFrame:
    """From pandas 3 on, tables can share their memory until one of them is written to."""
    return frame.copy(deep=pd.__version__.startswith("2."))


def require_columns(frame: Iterable[Hashable], names: Iterable[Hashable], option: str) -> None:
    """Refuse a name that is not among the labels of `frame`, a table or a list of labels."""
    labels = list(frame)
    for name in names:
        if name not in labels:
            raise MiceError(
                f"{option} names {name!r}, which is not a column. {suggestion(name, labels)}"
            )


def as_names(frame: Iterable[Hashable], names: Any, option: str) -> tuple[Hashable, ...]:
    """The columns that an option names, given as None, one label or several."""
    if names is None:
        return ()
    is_label = isinstance(names, tuple) and names in list(frame)
    several = pd.api.types.is_list_like(names) and not is_label
    labels = list(names) if several else [names]
    require_columns(frame, labels, option)
    return tuple(dict.fromkeys(labels))


def cells_of(series: pd.Series) -> Cells:
    return series.values if isinstance(series.dtype, np.dtype) else series.array


def as_series(cells: Cells, index: pd.Index | None = None) -> pd.Series:
    # Without the dtype, pandas would turn object text into str and object dates into datetime64.
    return pd.Series(cells, index=index, dtype=cells.dtype, copy=False)


def frame_of(columns: Iterable[Cells], labels: Any, index: pd.Index | None = None) -> pd.DataFrame:
    """A table of copies of these columns."""
    columns = list(columns)
    if columns and all(type(c) is np.ndarray and c.dtype == np.float64 for c in columns):
        return pd.DataFrame(np.array(columns).T, index, labels, copy=False)
    # Only object cells need a Series, which is slow to make, to keep their dtype.
    arrays = (as_series(cells) if cells.dtype == object else cells for cells in columns)
    frame = pd.DataFrame(dict(enumerate(arrays)))
    frame.columns = labels
    if index is not None:
        frame.index = index
    return frame


def with_cells(original: Cells, rows: Ints, cells: Cells) -> Cells:
    """A copy of `original` that holds `cells` at `rows`."""
    if isinstance(original, np.ndarray):
        result = original.copy()
        result[rows] = cells
        return result
    # Some extension arrays (sparse, Arrow dictionaries) cannot be assigned to.
    positions = np.arange(len(original))
    positions[rows] = len(original) + np.arange(len(rows))
    return type(original)._concat_same_type([original, cells]).take(positions)


def joined(parts: Sequence[Cells]) -> Cells:
    """Cells one after another, in a dtype that holds them all."""
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    if all(part.dtype is parts[0].dtype or part.dtype == parts[0].dtype for part in parts):
        return type(parts[0])._concat_same_type(parts)
    return cells_of(pd.concat([as_series(part) for part in parts], ignore_index=True))


def _from_other_library(data: Any) -> pd.DataFrame:
    import narwhals

    table = narwhals.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(table, narwhals.DataFrame):
        raise MiceError(
            f"Expected a DataFrame (pandas, Polars or Arrow) or a 2-D array; got "
            f"{type(data).__name__}. Build a table first, for example with pandas.DataFrame(...), "
            "mice.read(path) or, for a lazy frame, .collect()."
        )
    try:
        arrow = table.to_arrow()
    except ImportError as error:
        raise MiceError("This kind of table needs pyarrow: pip install pyarrow.") from error
    frame = arrow.to_pandas(date_as_object=False)
    for position, column in enumerate(arrow.columns):
        # Plain conversion turns whole numbers and booleans with gaps into floats and objects.
        if column.null_count and pd.ArrowDtype(column.type).kind in "iub":
            frame.isetitem(position, pd.array(column.to_pylist(), dtype=_nullable(column.type)))
    return frame


def _nullable(arrow_type: Any) -> Any:
    return pd.array(np.empty(0, arrow_type.to_pandas_dtype())).dtype
