"""From a table's raw cells to columns of numbers, dates, booleans and labels."""

import datetime
import re
import unicodedata
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mice.arrays import Ints
from mice.data.frames import as_series, cells_of
from mice.errors import MiceError, MiceWarning, listing, warn
from mice.io.formulas import unguard
from mice.io.readers.dates import date_readings, refuse_stray_dates
from mice.io.readers.grid import Table
from mice.io.readers.numbers import number_readings, refuse_stray_numbers
from mice.io.readers.settings import GAP_AMONG_NUMBERS, GAP_WORDS, QUOTED, Settings

_MOST_LEVELS = 250
_BOOLEANS = {"true": True, "false": False}
_QUESTIONS = {
    "decimal": "Say which mark is the decimal one: decimal='.' or ',' (--decimal)",
    "dayfirst": "Say which comes first: dayfirst=True or False (--day-first, --month-first)",
}


@dataclass(frozen=True)
class Readings:
    """A column's distinct values, under each value of `option` that makes sense of them all."""

    codes: Ints  # each row's position among the values; -1 for a gap
    values: Mapping[Any, pd.Series]
    option: str = ""
    written: NDArray[Any] | None = None


def read_columns(
    table: Table, settings: Settings, *, points_are_usual: bool, guarded: bool
) -> pd.DataFrame:
    restore = unguard if guarded else str
    names = [restore(name.removeprefix(QUOTED)) for name in table.names]
    settings.require_names(names)
    readings = {
        name: _readings(name, cells, settings, restore)
        for name, cells in zip(names, table.cells.T, strict=True)
    }
    columns = {}
    for name, column in readings.items():
        values = _choose(name, column, readings, table, points_are_usual)
        columns[name] = _spread(values, column.codes, name, settings)
    frame = pd.DataFrame(columns)
    if names[0]:
        return frame
    return frame.set_index("").rename_axis(None)


def reads_back(labels: pd.Series) -> bool:
    """Whether these distinct texts would be read as they are, without `text=`."""
    try:
        with warnings.catch_warnings(action="ignore", category=MiceWarning):
            column = _readings("", labels.to_numpy(object), Settings(), str)
    except MiceError:
        return False
    return [*next(iter(column.values.values()))] == [*labels]


def _readings(
    name: str,
    cells: NDArray[Any],
    settings: Settings,
    restore: Callable[[str], str],
) -> Readings:
    if name not in settings.text and (plain := _plain_numbers(name, cells, settings)):
        return plain
    codes, distinct = pd.factorize(cells)

    def without(gaps: Any) -> None:
        nonlocal codes, distinct
        gaps = np.asarray(gaps, dtype=bool)
        codes = np.append(np.where(gaps, -1, np.cumsum(~gaps) - 1), -1)[codes]
        distinct = distinct[~gaps]

    def as_labels() -> Readings:
        labels = [restore(_written(cell).removeprefix(QUOTED)) for cell in distinct]
        return Readings(codes, {None: pd.Series(labels)})

    if name in settings.text:
        without([cell in ("", *settings.codes(name)) for cell in distinct])
        return as_labels()
    distinct = np.array([c.strip() if type(c) is str else c for c in distinct], dtype=object)
    gap_words = {*GAP_WORDS, *settings.codes(name), *(QUOTED + c for c in settings.codes(name))}
    without([cell in gap_words for cell in distinct])
    if pd.api.types.infer_dtype(distinct) != "string":
        if (typed := _typed(distinct)) is not None:
            return Readings(codes, {None: typed})
        distinct = np.array([_written(cell) for cell in distinct], dtype=object)
    if not all(map(str.isascii, distinct)):
        distinct = np.array([unicodedata.normalize("NFC", c) for c in distinct], dtype=object)

    # Few cells are short and without a digit, so only those need a closer look.
    gaps = np.array([len(c) < 9 and c > "." and not c[-1].isdigit() for c in distinct], dtype=bool)
    gaps[gaps] = [c[0] == QUOTED or bool(GAP_AMONG_NUMBERS.fullmatch(c)) for c in distinct[gaps]]
    if len(values := distinct[~gaps]):
        if numbers := number_readings(name, values, settings.decimal):
            without(gaps)
            return Readings(codes, numbers, "decimal", values)
        if dates := date_readings(name, values, settings.dayfirst):
            without(gaps)
            return Readings(codes, dates, "dayfirst", values)
        if all(cell.lower() in _BOOLEANS for cell in values):
            without(gaps)
            return Readings(codes, {None: pd.Series([_BOOLEANS[c.lower()] for c in values])})
        refuse_stray_numbers(name, values)
        refuse_stray_dates(name, values)
    _warn_of_doubtful_labels(name, distinct, "NA" not in settings.codes(name) and "NA" in cells)
    return as_labels()


def _plain_numbers(name: str, cells: NDArray[Any], settings: Settings) -> Readings | None:
    """The commonest kind of column, for which tidying each cell would only cost time."""
    try:
        text = "\n".join(cells)
    except TypeError:
        return None
    if not text.isascii() or text.encode().translate(None, b"0123456789.,+-eENA\n"):
        return None
    # Fresh copies lie together in memory, while the rows' own cells are far apart.
    copies = np.array(text.split("\n"), dtype=object)
    present = ~np.any([copies == word for word in ("", "NA", ".", *settings.codes(name))], axis=0)
    if len(copies) != len(cells) or not present.any():
        return None
    values = copies[present]
    if not (numbers := number_readings(name, values, settings.decimal)):
        return None
    codes = np.where(present, np.cumsum(present) - 1, -1)
    return Readings(codes, numbers, "decimal", values if len(numbers) > 1 else None)


def _warn_of_doubtful_labels(name: str, labels: NDArray[Any], has_na: bool) -> None:
    spellings: dict[str, set[str]] = {}
    for label in labels if len(labels) <= _MOST_LEVELS else ():
        plain = " ".join(unicodedata.normalize("NFKC", label).split()).removesuffix(".")
        spellings.setdefault(plain, set()).add(label)
    if twins := [label for group in spellings.values() if len(group) > 1 for label in group]:
        warn(
            f"Column {name!r} has labels that look alike, and count as different ones: "
            f"{listing(sorted(twins))}. If they mean the same, spell them the same."
        )
    if has_na and len(labels) > 2 and all(re.fullmatch("[A-Z]{2}", label) for label in labels):
        warn(
            f"Column {name!r} holds two-letter codes, and NA was read as missing. If it is a code, "
            f"pass text=[{name!r}] (--text); to confirm that it is a gap, na='NA' (--na)."
        )


def _typed(cells: NDArray[Any]) -> pd.Series | None:
    """A workbook's cells, if it stores them all as one type."""
    types = set(map(type, cells))
    if types == {bool}:
        return pd.Series(cells, dtype=bool)
    if types <= {int, float}:
        numbers = cells.astype(np.float64)
        whole = len(numbers) and (np.abs(numbers) < 2**53).all() and not (numbers % 1).any()
        return pd.Series(numbers.astype(np.int64) if whole else numbers)
    if types <= {datetime.date, datetime.datetime}:
        return pd.Series(cells.astype("datetime64[us]"))
    if types == {datetime.timedelta}:
        return pd.Series(cells.astype("timedelta64[us]"))
    return None


def _written(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _choose(
    name: str, column: Readings, file: Mapping[str, Readings], table: Table, points_are_usual: bool
) -> pd.Series:
    """Where a column can be read in two ways, the file's other columns settle it."""
    first, *others = column.values.values()
    if not others:
        return first
    settled = {
        key
        for other in file.values()
        if other.option == column.option and len(other.values) == 1
        for key in other.values
    } - {None}
    assert column.written is not None
    position = int(np.argmax(first != others[0]))
    example = column.written[position]
    is_point = column.option == "decimal" and "." in example
    if is_point and points_are_usual:  # decimal commas elsewhere only raise a doubt
        settled = set() if settled == {","} else {"."}
    if len(settled) == 1:
        return column.values[settled.pop()]
    line = table.lines[int(np.argmax(column.codes == position))]
    both = (str(values[position]).removesuffix(" 00:00:00") for values in (first, others[0]))
    raise MiceError(
        f"{example!r} in column {name!r} ({table.unit} {line}) may be {' or '.join(both)}. "
        f"{_QUESTIONS[column.option]}."
    )


def _spread(values: pd.Series, codes: Ints, name: str, settings: Settings) -> pd.Series:
    if (codes < 0).any():
        if values.dtype.kind == "b":
            values = values.astype("boolean")
        elif values.dtype.kind in "iu" and values.abs().max() > 2**53:
            values = values.convert_dtypes()
    series = as_series(pd.api.extensions.take(cells_of(values), codes, allow_fill=True))
    return settings.blank_codes(name, series)
