"""`mice.read`: a table from a file."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from mice.errors import MiceError, listing, require_choice, require_count, suggestion
from mice.io.files import FilePath, as_path
from mice.io.origin import Origin, fingerprint
from mice.io.readers.arrow import read_arrow
from mice.io.readers.delimited import read_delimited
from mice.io.readers.labelled import LABELLED, read_labelled
from mice.io.readers.settings import Settings, as_list
from mice.io.readers.workbook import read_workbook

_READERS: dict[str, Callable[[Path, Settings], pd.DataFrame]] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".dat", ".gz", ""), read_delimited),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".parquet", ".feather", ".arrow"), read_arrow),
    **dict.fromkeys(LABELLED, read_labelled),
}


def read(
    path: FilePath,
    *,
    na: Any = (),
    text: Any = (),
    sheet: str | int | None = None,
    header: int | None = None,
    footer: int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, Stata, SPSS or SAS file, by its extension.

    The options are needed only for missing-value codes, and where the file is ambiguous; the
    error then names the one to give.

    Parameters
    ----------
    path
        The file.
    na
        Codes that mean missing, such as -99 or [-99, "refused"], or {column: codes}; there, the
        key None stands for every column. Empty cells, NA, N/A, NaN, NULL, a full stop and the
        file's own declared codes always do. "None" is a label.
    text
        Columns to keep exactly as written. In these, only empty cells and `na` are missing.
    sheet
        A workbook's sheet, by name or by number from 1. Default: the one that holds a table.
    header
        The line with the column names, counted from 1; 0 if there is none.
    footer
        The number of rows to leave out at the end, such as totals and notes.
    delimiter
        The character between the cells of a text file.
    decimal
        The decimal mark, "." or ",".
    dayfirst
        Whether 01/02/2024 is the first of February.
    encoding
        The name of the file's encoding, such as "cp1250".

    Returns
    -------
    pandas.DataFrame
        Variables with value labels are categorical, in the order of their codes.
    """
    file = as_path(path)
    require_choice("decimal", decimal, [".", ",", None])
    require_choice("dayfirst", dayfirst, [True, False, None])
    settings = Settings(
        na,
        as_list(text),
        sheet,
        None if header is None else require_count("header", header, 0),
        None if footer is None else require_count("footer", footer, 0),
        delimiter,
        decimal,
        dayfirst,
        encoding,
    )
    try:
        frame = _reader(file)(file, settings)
    except MiceError as error:
        raise MiceError(f"Cannot read {file}: {error}") from error
    except MemoryError, Warning:
        raise
    except Exception as error:  # each format's library has errors of its own
        cause = getattr(error, "strerror", None) or f"it is damaged, or of another format ({error})"
        raise MiceError(f"Cannot read {file}: {cause}.") from error
    replace(Origin.of(frame), source=fingerprint(file)).attach(frame)
    return frame


def _reader(file: Path) -> Callable[[Path, Settings], pd.DataFrame]:
    suffix = file.suffix.lower()
    if file.is_dir() and suffix != ".parquet":
        raise MiceError("it is a folder. Name a file in it.")
    if not file.exists():
        others = os.listdir(file.parent) if file.parent.is_dir() else []
        hint = suggestion(file.name, others)
        raise MiceError("there is no such file." + (f" {hint}" if hint.endswith("?") else ""))
    if suffix == ".mice":
        raise MiceError("it holds saved imputations. Open it with mice.load or `mice analyze`.")
    if suffix not in _READERS:
        raise MiceError(
            f"the extension {suffix!r} is unknown. Use {listing(filter(None, _READERS), 30)}."
        )
    if file.is_file() and file.stat().st_size == 0:
        raise MiceError("the file is empty. Save or export it again.")
    return _READERS[suffix]
