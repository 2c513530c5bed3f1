"""The long layout: all tables stacked, each row tagged with its imputation and its row."""

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from mice.arrays import Ints, Mask
from mice.chain.dependencies import blank_out, same_cells
from mice.chain.imputations import Filled, Imputations
from mice.chain.plan import ColumnPlan, Plan
from mice.data.frames import as_frame, cells_of, frame_of, require_columns
from mice.errors import MiceError, warn

R_TAGS = (".imp", ".id")
STATA_TAGS = ("imputation", "row_id")
SPSS_TAGS = ("Imputation_", "row_id")
# Those above, then Stata's mi and ice, and SPSS's own files, which do not identify their rows.
_KNOWN_TAGS = (
    *(R_TAGS, STATA_TAGS, SPSS_TAGS),
    *(("_mi_m", "_mi_id"), ("_mj", "_mi"), ("Imputation_", None)),
)
_STATA_INCOMPLETE = "_mi_miss"


def to_long(imp: Imputations, include_original: bool, imputation: str, row: str) -> pd.DataFrame:
    """The tables, numbered from 1, after the incomplete data as number 0.

    The `row` column holds the index labels or, if those do not identify the rows, their positions.
    A column that has a tag's name already is renamed, with a warning.
    """
    if imputation == row:
        raise MiceError(f"imputation= and row= are both {row!r}. Give each a name of its own.")
    data = imp.data
    numbers = np.arange(0 if include_original else 1, len(imp) + 1)
    long = pd.concat([*([data] if include_original else []), *imp], ignore_index=True)
    for tag in (imputation, row):
        if tag in long.columns:
            name = unused_name(tag, [*long.columns.get_level_values(0), imputation, row])
            long = long.rename(columns={tag: name}, level=0)
            warn(
                f"Column {tag!r} is called {name!r} in the long table, because a tag has its name. "
                "To keep it, name the tags otherwise, with imputation= and row=."
            )
    labels = row_labels(data.index).take(np.tile(np.arange(len(data)), len(numbers)))
    blanks = ("",) * (long.columns.nlevels - 1)
    for tag, values in ((row, labels), (imputation, numbers.repeat(len(data)))):
        long.insert(0, (tag, *blanks) if blanks else tag, values)
    return long


def row_labels(index: pd.Index) -> pd.Index:
    """The index itself if it identifies the rows, else their positions."""
    identifies = index.nlevels == 1 and index.is_unique and not index.hasnans
    return index if identifies else pd.RangeIndex(len(index))


def unused_name(name: str, taken: Collection[Hashable]) -> str:
    while name in taken:
        name += "_"
    return name


def _known_tags(columns: Collection[Hashable]) -> tuple[str, str | None] | None:
    """The tags of a long table from this package, R, Stata or SPSS, if these columns have them."""
    return next((tags for tags in _KNOWN_TAGS if all(t in columns for t in tags if t)), None)


def holds_imputations(frame: pd.DataFrame) -> bool:
    """Whether a table has known tags, and rows that recur under them."""
    tags = _known_tags(frame.columns)
    return tags is not None and not frame[tags[1] or tags[0]].is_unique


def from_long(
    data: Any, imputation: Hashable = ".imp", row: Hashable | None = ".id"
) -> Imputations:
    """Read imputations from the long layout, whichever program made them.

    Parameters
    ----------
    data
        The stacked tables, in any row order. Imputation 0, if there is one, is the incomplete
        data; without it, the cells in which the tables differ count as imputed.
    imputation
        The column that numbers the tables. The names that Stata, SPSS and `Imputations.export`
        use are found without being given.
    row
        The column that identifies a row within each table. It becomes the index. With None, the
        rows must be in the same order in every table.
    """
    long = as_frame(data)
    if imputation == R_TAGS[0] and imputation not in long and (tags := _known_tags(long.columns)):
        imputation, row = tags[0], tags[1] if row == R_TAGS[1] else row
    if row == R_TAGS[1] and row not in long:
        row = next((tags[1] for tags in _KNOWN_TAGS if tags[0] == imputation), row)
        row = None if imputation == SPSS_TAGS[0] and row not in long else row
    tag_names = [name for name in (imputation, row) if name is not None]
    for option, name in zip(("imputation=", "row="), tag_names, strict=False):
        if name not in long:
            require_columns(long, [name], option)
    if imputation == row:
        raise MiceError(f"imputation= and row= both name {row!r}. Name two columns, or row=None.")
    numbers, index, positions = _arrange(long, imputation, row)
    has_original = numbers[0] == 0
    if len(numbers) == has_original:
        raise MiceError(f"Column {imputation!r} holds only 0, so there is no completed table.")

    for name in (*tag_names, *([_STATA_INCOMPLETE] if _is_from_stata(long, imputation) else [])):
        del long[name]
    columns, filled, plans = [], {}, []
    for name, series in long.items():
        first, *others = (series.iloc[rows] for rows in positions)
        differs = np.array([_differs(first, other) for other in others]).reshape(-1, len(first))
        gaps = np.asarray(differs.any(axis=0))
        if has_original and (changed := differs & first.notna().to_numpy()).any():
            table, position = np.argwhere(changed)[0]
            raise MiceError(
                f"Column {name!r} is observed in row {index.tolist()[position]!r}, but imputation "
                f"{numbers[table + 1]} holds another value there. Observed cells must be the same "
                "in every table; check that row= names a column that identifies the rows."
            )
        if gaps.any():
            tables = others if has_original else [first, *others]
            filled[name] = Filled(np.flatnonzero(gaps), tuple(cells_of(t[gaps]) for t in tables))
        column = blank_out(first, gaps)
        columns.append(cells_of(column))
        method = "imported" if gaps.any() else ""
        plans.append(ColumnPlan(name, "imported", int(column.isna().sum()), method))
    frame = frame_of(columns, long.columns, index)
    frame.attrs = long.attrs
    return Imputations(frame, filled, len(numbers) - int(has_original), Plan(tuple(plans)))


def _is_from_stata(long: pd.DataFrame, imputation: Hashable) -> bool:
    return imputation == "_mi_m" and _STATA_INCOMPLETE in long


def _differs(first: pd.Series, other: pd.Series) -> Mask:
    try:
        return ~same_cells(first, other)
    except TypeError, NotImplementedError:  # lists and the like cannot be hashed
        return ~same_cells(first.astype(object).map(repr), other.astype(object).map(repr))


def _arrange(
    long: pd.DataFrame, imputation: Hashable, row: Hashable | None
) -> tuple[Ints, pd.Index, Ints]:
    """The tables' numbers, the rows' labels, and where each table's rows are in `long`."""
    # SPSS gives 0 a value label.
    written = long[imputation].astype(object)
    written = written.mask(written.astype(str).str.lower() == "original data", 0)
    tags = pd.to_numeric(written, errors="coerce").to_numpy(float)
    identifiers = long[row] if row is not None else pd.Series(tags).groupby(tags).cumcount()
    if not ((tags >= 0) & (np.floor(tags) == tags) & (tags < 2**31)).all():
        raise MiceError(
            f"Column {imputation!r} must hold a whole number from 0 up in every row. Fill in or "
            "drop the other rows."
        )
    if identifiers.isna().any():
        raise MiceError(f"Column {row!r} must identify every row, but has gaps. Fill them in.")
    numbers, table = np.unique(tags.astype(np.intp), return_inverse=True)
    code, labels = pd.factorize(identifiers)
    if isinstance(labels.dtype, np.dtype) and labels.dtype.kind == "f" and not any(labels % 1):
        labels = labels.astype(np.int64)  # SPSS has no integers

    # Stata's mlong style repeats only the rows that have gaps.
    needed = np.ones(len(labels), dtype=bool)
    if _is_from_stata(long, imputation) and numbers[0] == 0:
        needed[code[(table == 0) & (long[_STATA_INCOMPLETE] == 0).to_numpy()]] = False
    keys = pd.Index(table * len(labels) + code)
    wrong = keys[keys.duplicated()][:1].tolist()
    short = np.bincount(table[needed[code]], minlength=len(numbers)) < needed.sum()
    if not wrong and short.any():
        absent = np.setdiff1d(np.flatnonzero(needed), code[table == short.argmax()])
        wrong = [short.argmax() * len(labels) + absent[0]]
    if wrong:
        number, label = divmod(wrong[0], len(labels))
        raise MiceError(
            f"Row {labels.tolist()[label]!r}{'' if row is None else f' of {row!r}'} appears "
            f"{(keys == wrong[0]).sum()} times in imputation {numbers[number]}. Every table must "
            "hold each row once."
        )
    positions = np.full((len(numbers), len(labels)), -1, dtype=np.intp)
    positions[table, code] = np.arange(len(long))
    # An order that all tables share is the data's own; shuffled rows are sorted by their labels.
    is_shared = all((np.diff(own[own >= 0]) > 0).all() for own in positions)
    order = np.arange(len(labels)) if is_shared else _sorted(labels)
    positions = np.where(positions < 0, positions[0], positions)
    return numbers, labels[order].rename(None), positions[:, order]


def _sorted(labels: pd.Index) -> Ints:
    try:
        return np.asarray(labels.argsort())
    except TypeError:
        return np.asarray(labels.map(str).argsort())
