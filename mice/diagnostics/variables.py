"""A column's observed and imputed cells as plain floats, wherever the imputations were made."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mice.arrays import Floats, Ints
from mice.chain.imputations import Imputations
from mice.data.column import CATEGORICAL, MODELLED, Kind
from mice.data.frames import as_names, as_series, joined
from mice.data.numbers import to_numbers
from mice.data.schema import read_column
from mice.errors import MiceError, listing

COMPUTED = ("derived", "assigned")  # the plan's methods that draw nothing
_TIMES = {"datetime", "datetime64", "date", "period"}


@dataclass(frozen=True, eq=False)
class Variable:
    """Numbers in the column's units (days, for times), or positions in `levels`.

    Attributes
    ----------
    values
        One per row, with NaN for gaps.
    rows
        The gaps that were filled.
    imputed
        Shape (m, len(rows)), with NaN where a table leaves the cell as not applicable.
    """

    name: Hashable
    kind: Kind
    levels: list[Any]
    values: Floats
    rows: Ints
    imputed: Floats
    is_date: bool = False

    @cached_property
    def observed(self) -> Floats:
        return present(self.values)

    def completed(self, number: int) -> Floats:
        values = self.values.copy()
        values[self.rows] = self.imputed[number]
        return values


def present(values: Floats) -> Floats:
    kept: Floats = values[~np.isnan(values)]
    return kept


def imputed_names(imp: Imputations, columns: Any = None) -> list[Hashable]:
    """The named columns, which must have imputed cells; by default all that have."""
    if columns is None:
        return [name for name in imp.plan if name in imp.filled]
    names = as_names(imp.plan, columns, "columns")
    if unfilled := [name for name in names if name not in imp.filled]:
        raise MiceError(
            f"Nothing was imputed in {listing(unfilled)}. Imputed columns: "
            f"{listing(imp.filled, most=12) or 'none'}."
        )
    return list(names)


def read_variable(
    imp: Imputations, series: pd.Series, *, as_levels: bool = False, insist: bool = False
) -> Variable:
    """`series` is a column of `imp.data`.

    `as_levels` reads numbers as labels. `insist` reads labels that look like identifiers too;
    otherwise they get the kind TEXT and no values.
    """
    name, filled = series.name, imp.filled.get(series.name)
    rows = np.empty(0, dtype=np.intp) if filled is None else filled.rows
    parts = [series] if filled is None else [series, as_series(joined(filled.tables))]
    planned = next((kind for kind in MODELLED if kind == imp.plan[name].kind), None)
    is_date, levels = False, []
    if planned is Kind.NUMERIC and not as_levels and imp.plan[name].method != "derived":
        kind = Kind.NUMERIC
    else:
        wanted = [planned] if planned in CATEGORICAL else []
        if as_levels or insist:
            wanted = wanted or [*(CATEGORICAL if as_levels else MODELLED)]
        # Levels that only some tables hold count too, but not twice towards "these labels repeat".
        is_first = np.arange(len(imp) * len(rows)) < len(rows)
        seen = [series, *(part[is_first | ~part.duplicated()] for part in parts[1:])]
        known = [kept for part in seen if len(kept := part.dropna())] or [series]
        column, _ = read_column(name, pd.concat(known, ignore_index=True), wanted)
        kind, levels = column.kind, column.levels
    if kind is Kind.NUMERIC:
        is_date = pd.api.types.infer_dtype(series, skipna=True) in _TIMES
        numbers = [to_numbers(part) for part in parts]
        encoded = [
            np.full(len(part), np.nan) if each is None else each
            for part, each in zip(parts, numbers, strict=True)
        ]
    elif kind in CATEGORICAL:
        encoded = [column.encode(part) for part in parts]
    else:
        encoded = [np.full(len(part), np.nan) for part in parts]
    imputed = np.array(encoded[1:]).reshape(len(imp), len(rows))
    return Variable(name, kind, levels, encoded[0], rows, imputed, is_date)


def labels_index(labels: Any, name: str) -> pd.Index:
    return pd.Index(list(labels), dtype=object, name=name, tupleize_cols=False)


def tidy_level(level: Any) -> Any:
    """Codes in a column with gaps are stored as floats, but read better as 1 than as 1.0."""
    return int(level) if isinstance(level, float) and level.is_integer() else level


def format_share(share: float) -> str:
    """A percentage that never rounds a few cells to none, or nearly all of them to all."""
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"
