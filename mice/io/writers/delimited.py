"""CSV and TSV as R writes them: UTF-8, text in quotes, and a bare NA for a gap."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mice.errors import listing
from mice.io.formulas import guard
from mice.io.writers.writer import Field, Table, Writer, to_text, without_levels

if TYPE_CHECKING:
    from mice.io.layouts import Arranged

_CELLS_AT_ONCE = 500_000
# As text a number takes nine times the memory, so beyond this many they are spelled as they go out.
_MOST_SPELLED = 4_000_000


class Csv(Writer):
    program = "a text file"
    delimiter = ","
    r_reader = "read.csv"
    _r_options = ""
    _spelled = 0

    def prepare(self, field: Field, pool: pd.Series, imputed: bool) -> tuple[Field, pd.Series]:
        """Spell each value once, however many tables hold it."""
        field, pool = self.plain(field, pool)
        if field.kind == "category":
            field, pool = self.plain(field, without_levels(pool))
        codes, distinct = pd.factorize(pool)
        gap, values = "NA", pd.Series(distinct)
        if field.kind == "text":
            texts = values.tolist()
            if not self.reads_back(field, values):
                gap, self._r_options = "", ', na.strings = c("", "NA")'
            if risky := [text for text in texts if self.guard_formulas and guard(text) != text]:
                self.note(
                    field,
                    f"has an apostrophe before {listing(risky, 3)}, which a spreadsheet would run "
                    "as a formula; mice.read takes it off, and guard_formulas=False leaves it out",
                )
            texts = [self._quoted(text) for text in texts]
        elif field.kind == "number":
            if self._spelled + len(values) > _MOST_SPELLED:
                return field, pool
            self._spelled += len(values)
            texts = _spell(values.to_numpy())
        elif field.kind == "boolean":
            texts = ["TRUE" if value else "FALSE" for value in values]
        elif field.kind in ("date", "time"):
            texts = values.astype(str).tolist()
        else:
            texts = to_text(values).tolist()
        return field, pd.Series(np.array([*texts, gap], dtype=object)[codes], dtype=object)

    def write(self, path: Path, fields: list[Field], tables: Iterable[Table]) -> None:
        step = 1 + _CELLS_AT_ONCE // len(fields)
        with path.open("w", encoding="utf-8", newline="") as file:
            file.write(self.delimiter.join(self._quoted(field.name) for field in fields) + "\n")
            for table in tables:
                for start in range(0, len(table[0]), step):
                    parts = (column[start : start + step] for column in table)
                    texts = (
                        part.tolist() if part.dtype == object else _spell(part) for part in parts
                    )
                    rows = zip(*texts, strict=True)
                    file.write("\n".join(map(self.delimiter.join, rows)) + "\n")

    def command(self, path: Path, arranged: "Arranged") -> str:
        layout = arranged.layout
        if layout.name != "long" or (layout.imputation, layout.row) != self.tags:
            return ""
        name = json.dumps(path.name, ensure_ascii=False)
        options = f"stringsAsFactors = TRUE{self._r_options}"
        return f"In R: mice::as.mids({self.r_reader}({name}, {options}))"

    def _quoted(self, text: str) -> str:
        return '"' + (guard(text) if self.guard_formulas else text).replace('"', '""') + '"'


def _spell(numbers: NDArray[Any]) -> list[str]:
    # Through float64, so that a float32 is the same number to whoever reads it.
    return [repr(x).removesuffix(".0") if x == x else "NA" for x in numbers.tolist()]


class Tsv(Csv):
    delimiter = "\t"
    r_reader = "read.delim"
