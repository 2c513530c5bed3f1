"""An Excel workbook of one sheet, written row by row."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mice.errors import MiceError
from mice.io.files import library
from mice.io.writers.writer import Field, Table, Writer, is_too_long, to_floats, without_levels

_MOST_CHARACTERS = 32_767
_EPOCH = np.datetime64("1899-12-30")
# Excel counts a 29 February 1900 that never was, so its days are right only from here on.
_FIRST_DATE = pd.Timestamp("1900-03-01")
_FORMATS = {"date": "yyyy-mm-dd", "time": "yyyy-mm-dd hh:mm:ss", "duration": "[h]:mm:ss"}


class _Exact(float):
    """XlsxWriter formats numbers to 16 digits, and a float can need 17."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self).removesuffix(".0")


class Workbook(Writer):
    program = "Excel"
    most_rows = 1_048_575
    most_columns = 16_384

    def __init__(self) -> None:
        super().__init__()
        self._xlsxwriter = library("xlsxwriter", "excel", "Writing a workbook")

    def prepare(self, field: Field, pool: pd.Series, imputed: bool) -> tuple[Field, pd.Series]:
        field, pool = self.plain(field, pool)
        if field.kind == "category":
            field, pool = self.plain(field, without_levels(pool))
        if field.kind == "zoned":
            return self.as_text(field, pool, "time zones")
        if is_too_long(field, pool, 1e15):
            return self.as_text(field, pool, "whole numbers of over 15 digits")
        if field.kind == "number" and np.isinf(pool).any():
            return self.as_text(field, pool, "infinity")
        if field.kind in ("date", "time") and pool.min() < _FIRST_DATE:
            return self.as_text(field, pool, "dates before March 1900")
        if field.kind == "time" and not pool.dt.floor("ms").equals(pool):
            return self.as_text(field, pool, "fractions of a millisecond")
        if field.kind in _FORMATS:
            elapsed = pool.to_numpy() if field.kind == "duration" else pool.to_numpy() - _EPOCH
            return field, pd.Series(elapsed / np.timedelta64(1, "D"))
        if field.kind != "text":
            return field, to_floats(pool)
        labels = pd.Series(pool.dropna().unique(), dtype=object)
        if max(map(len, labels), default=0) > _MOST_CHARACTERS:
            raise MiceError(
                f"Column {field.name!r} has text of over {_MOST_CHARACTERS:,} characters, which an "
                "Excel cell cannot hold. Export to .csv or .parquet."
            )
        self.reads_back(field, labels)
        return field, pool

    def write(self, path: Path, fields: list[Field], tables: Iterable[Table]) -> None:
        options = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}
        try:
            with self._xlsxwriter.Workbook(path, options) as book:
                _fill(book, fields, tables)
        except self._xlsxwriter.exceptions.FileCreateError as error:
            raise OSError(str(error)) from error


def _fill(book: Any, fields: list[Field], tables: Iterable[Table]) -> None:
    sheet = book.add_worksheet("imputations")
    sheet.freeze_panes(1, 0)
    formats = {kind: book.add_format({"num_format": code}) for kind, code in _FORMATS.items()}

    def write_text(row: int, column: int, text: str) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for markup
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            sheet.write_string(row, column, text)

    def write_number(style: Any, row: int, column: int, number: float) -> None:
        sheet.write_number(row, column, _Exact(number), style)

    writers = []
    for column, field in enumerate(fields):
        write_text(0, column, field.name)
        sheet.set_column(column, column, 19 if field.kind == "time" else 11)
        special = {"text": write_text, "boolean": sheet.write_boolean}
        writers.append(special.get(field.kind, partial(write_number, formats.get(field.kind))))
    rows = (cells for table in tables for cells in zip(*table, strict=True))
    for row, cells in enumerate(rows, 1):
        for column, (write, cell) in enumerate(zip(writers, cells, strict=True)):
            if cell is not None and cell == cell:
                write(row, column, cell)
