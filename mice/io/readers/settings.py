"""The options of `mice.read`, and the codes for missing values that it knows or is given."""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from mice.data.frames import require_columns

GAP_WORDS = (
    *("", ".", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "<NA>", "NULL", "null"),
    *("#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"),
)
# Among labels, "Na" and "Nan" may be sodium and a name. Stata writes .a to .z.
GAP_AMONG_NUMBERS = re.compile(r"n[./]?a\.?|nan|null|\.[a-z]", re.I)
# Marks a gap word that the file quotes as a label. It is one of Unicode's non-characters.
QUOTED = "\ufdd0"


@dataclass(frozen=True)
class Settings:
    na: Any = ()
    text: list[Hashable] = field(default_factory=list)
    sheet: str | int | None = None
    header: int | None = None
    footer: int | None = None
    delimiter: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    encoding: str | None = None

    def require_names(self, names: Iterable[Hashable]) -> None:
        names = list(names)
        require_columns(names, self.text, "text")
        if isinstance(self.na, Mapping):
            require_columns(names, [name for name in self.na if name is not None], "na")

    def codes(self, name: Hashable) -> list[str]:
        """The user's codes for a gap in this column, as text."""
        by_column = self.na if isinstance(self.na, Mapping) else {None: self.na}
        return [str(code).strip() for key in (None, name) for code in as_list(by_column.get(key))]

    def blank_codes(self, name: Hashable, series: pd.Series) -> pd.Series:
        """The column with gaps for those codes. Numbers match by value: -99 is also -99.0."""
        codes = self.codes(name)
        if not codes or series.dtype.kind in "bm":
            return series
        if series.dtype.kind == "M":
            return series.mask(series.astype(str).str[:10].isin(codes))
        numbers = pd.to_numeric(pd.Series(codes), errors="coerce").dropna()
        if series.dtype.kind in "iuf":
            coded = series.isin(numbers.astype(series.dtype if series.dtype == "f4" else float))
            if series.dtype.kind in "iu" and coded.any() and series.abs().max() > 2**53:
                series = series.convert_dtypes()
            return series.mask(coded)
        if isinstance(series.dtype, pd.CategoricalDtype):
            levels = series.cat.categories
            return series.cat.set_categories(levels[~levels.isin([*codes, *numbers])])
        return series.mask(series.isin([*codes, *numbers]))


def as_list(items: Any) -> list[Any]:
    if items is None:
        return []
    return list(items) if pd.api.types.is_list_like(items) else [items]
