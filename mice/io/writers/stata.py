"""Stata's .dta, in format 118, which Stata 14 and later read."""

import io
import re
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from mice.chain.long import STATA_TAGS
from mice.data.frames import frame_of
from mice.io.writers.labelled import Labelled, word_characters
from mice.io.writers.writer import Field, Table

if TYPE_CHECKING:
    from mice.io.layouts import Arranged

_RESERVED = re.compile(
    r"_all|_b|byte|_coef|_cons|double|float|if|in|int|long|_n|_N|_pi|_pred|_rc|_se|_skip|strL"
    r"|str\d+|using|with|_mi_(m|id|miss)|_r_\w+"
)
# The map lists where each of the file's 14 sections starts. These are positions in it.
_MAP, _FORMATS, _DATA, _AFTER_DATA = struct.Struct("<14Q"), 5, 9, 10
_FORMAT_BYTES = 57
_DISPLAY = {"date": b"%td", "time": b"%tc"}


class Stata(Labelled):
    program = "Stata"
    tags = STATA_TAGS
    most_columns = 32_767
    epoch = np.datetime64("1960-01-01")
    units: ClassVar[dict[str, str]] = {"date": "D", "time": "ms", "duration": "s"}
    label_bytes = 32_000

    def __init__(self) -> None:
        super().__init__()
        # pandas renames more words than Stata reserves.
        self._words = pd.io.stata.StataWriterUTF8(io.BytesIO(), pd.DataFrame()).RESERVED_WORDS

    def allowed(self, name: str, suffix: str = "") -> str:
        name = word_characters(name)
        if not re.match(r"[^\W\d]", name):
            name = f"v{name}"
        elif name + suffix in self._words or _RESERVED.fullmatch(name + suffix):
            name = f"v_{name}"
        return name[: 32 - len(suffix)] + suffix

    def prepare(self, field: Field, pool: pd.Series, imputed: bool) -> tuple[Field, pd.Series]:
        field, pool = super().prepare(field, pool, imputed)
        if field.kind == "duration":
            self.note(field, "is written in seconds, because Stata has no durations")
        return field, pool

    def write(self, path: Path, fields: list[Field], tables: Iterable[Table]) -> None:
        """pandas writes each table; the records of the later ones go into the first one's file."""
        head, tail, rows = bytearray(), b"", 0
        with path.open("wb") as file:
            for table in tables:
                content = _as_file(table, fields)
                at = content.index(b"<map>") + len(b"<map>")
                starts = _MAP.unpack_from(content, at)
                first, last = starts[_DATA] + len(b"<data>"), starts[_AFTER_DATA] - len(b"</data>")
                if not head:
                    head, tail, first_starts = bytearray(content[:first]), content[last:], starts
                    end_of_first = last
                    file.write(head)
                file.write(content[first:last])
                rows += len(table[0])
            added = file.tell() - end_of_first
            file.write(tail)
            moved = (start + added * (k >= _AFTER_DATA) for k, start in enumerate(first_starts))
            _MAP.pack_into(head, at, *moved)
            struct.pack_into("<Q", head, head.index(b"</K><N>") + len(b"</K><N>"), rows)
            for k, field in enumerate(fields):
                if field.kind in _DISPLAY:
                    place = first_starts[_FORMATS] + len(b"<formats>") + k * _FORMAT_BYTES
                    struct.pack_into(f"{_FORMAT_BYTES}s", head, place, _DISPLAY[field.kind])
            file.seek(0)
            file.write(head)

    def command(self, path: Path, arranged: "Arranged") -> str:
        layout, imputed = arranged.layout, arranged.imputed
        if layout.name == "separate" or not imputed:
            return ""
        if layout.name == "long":
            options = f"flong, m({layout.imputation}) id({layout.row}) imputed({' '.join(imputed)})"
        else:
            sets = " ".join(f"{name} = {' '.join(copies)}" for name, copies in imputed.items())
            options = f"wide, imputed({sets}) drop"
        return f'In Stata, after use "{path.name}": mi import {options} clear'


def _as_file(table: Table, fields: list[Field]) -> bytes:
    labels: dict[Any, Any] = {field.name: field.labels for field in fields if field.labels}
    buffer = io.BytesIO()
    frame_of(table, [field.name for field in fields]).to_stata(
        buffer,
        version=118,
        byteorder="<",
        write_index=False,
        value_labels=labels,
        variable_labels={field.name: field.description[:80] for field in fields},
    )
    return buffer.getvalue()
