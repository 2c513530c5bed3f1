"""SPSS's .sav, uncompressed, with the variable Imputation_ that SPSS pools over."""

import shutil
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from mice.chain.long import SPSS_TAGS
from mice.data.frames import frame_of
from mice.errors import MiceError
from mice.io.files import library
from mice.io.writers.labelled import Labelled, cut, word_characters
from mice.io.writers.writer import Field, Table

if TYPE_CHECKING:
    from mice.io.layouts import Arranged

_RESERVED = {"ALL", "AND", "BY", "EQ", "GE", "GT", "LE", "LT", "NE", "NOT", "OR", "TO", "WITH"}
_DISPLAY = {
    "whole": "F16.0",
    "category": "F8.0",
    "date": "SDATE10",
    "time": "DATETIME20",
    "duration": "DTIME12",
}
_MOST_BYTES = 32_767
# Where the header has a record's length, in 8-byte words, and the number of records.
_WORDS_AT, _RECORDS_AT = 68, 80
# This extension record repeats the number of records, in 64 bits.
_RECORDS_AGAIN = struct.pack("=4iq", 7, 16, 8, 2, 1)


class Spss(Labelled):
    program = "SPSS"
    tags = SPSS_TAGS
    most_rows = 2**31 - 1
    epoch = np.datetime64("1582-10-14")
    units: ClassVar[dict[str, str]] = dict.fromkeys(("date", "time", "duration"), "s")
    label_bytes = 120

    def __init__(self) -> None:
        super().__init__()
        self._pyreadstat = library("pyreadstat", "stats", "Writing an SPSS file")

    def allowed(self, name: str, suffix: str = "") -> str:
        name = word_characters(name, ".")
        if not name[:1].isalpha() or (name + suffix).upper() in _RESERVED:
            name = f"v{name}" if name[:1] in "_0123456789" else f"v_{name}"
        name = cut(name, 64 - len(suffix)) + suffix
        return f"{name[:-1]}_" if name.endswith(".") else name

    def key(self, name: str) -> str:
        return name.casefold()

    def prepare(self, field: Field, pool: pd.Series, imputed: bool) -> tuple[Field, pd.Series]:
        field, pool = super().prepare(field, pool, imputed)
        if field.kind == "text" and max(len(text.encode()) for text in pool) > _MOST_BYTES:
            raise MiceError(
                f"Column {field.name!r} has text of over {_MOST_BYTES:,} bytes, which SPSS cannot "
                "hold. Export to .csv or .parquet."
            )
        return field, pool

    def write(self, path: Path, fields: list[Field], tables: Iterable[Table]) -> None:
        """ReadStat writes each table; the later ones' records go into the first one's file."""
        part, head, rows = path.with_suffix(".part"), bytearray(), 0
        with path.open("wb") as file:
            for cells in tables:
                table = frame_of(cells, [field.name for field in fields])
                self._write_one(part, fields, table)
                with part.open("rb") as records:
                    (words,) = struct.unpack_from("=i", records.read(_RECORDS_AT), _WORDS_AT)
                    records.seek(0)
                    own_head = records.read(part.stat().st_size - 8 * words * len(table))
                    if not head:
                        head = bytearray(own_head)
                        file.write(head)
                    shutil.copyfileobj(records, file)
                rows += len(table)
            struct.pack_into("=i", head, _RECORDS_AT, rows)
            struct.pack_into("=q", head, head.rindex(_RECORDS_AGAIN) + len(_RECORDS_AGAIN), rows)
            file.seek(0)
            file.write(head)

    def command(self, path: Path, arranged: "Arranged") -> str:
        if arranged.layout.name != "long" or arranged.layout.imputation != self.tags[0]:
            return ""
        return "In SPSS, to have analyses pooled: SPLIT FILE LAYERED BY Imputation_."

    def _write_one(self, path: Path, fields: list[Field], table: pd.DataFrame) -> None:
        try:
            self._pyreadstat.write_sav(
                table,
                path,
                column_labels={f.name: cut(f.description, 255) for f in fields if f.description},
                variable_value_labels={f.name: dict(f.labels) for f in fields if f.labels},
                variable_measure={f.name: _measure(f) for f in fields},
                variable_format={f.name: _DISPLAY[f.kind] for f in fields if f.kind in _DISPLAY},
            )
        except (self._pyreadstat.ReadstatError, self._pyreadstat.PyreadstatError) as error:
            raise OSError(str(error)) from error


def _measure(field: Field) -> str:
    if field.kind in ("category", "text"):
        return "ordinal" if field.ordered else "nominal"
    return "scale"
