"""One column's kind, and its translation to floats and back."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from mice.arrays import Cells, Floats, look_up
from mice.data.frames import as_series, with_cells
from mice.data.numbers import from_numbers, holds_any_number, to_numbers
from mice.errors import MiceError
from mice.lazy import pd

# Standardised values this close to an observed one are that value.
_SAME = 1e-9


class Kind(StrEnum):
    NUMERIC = "numeric"
    BINARY = "binary"
    NOMINAL = "nominal"
    ORDINAL = "ordinal"
    TEXT = "text"
    CONSTANT = "constant"
    EMPTY = "empty"


CATEGORICAL = frozenset({Kind.BINARY, Kind.NOMINAL, Kind.ORDINAL})
MODELLED = CATEGORICAL | {Kind.NUMERIC}


@dataclass(frozen=True, eq=False)
class Column:
    """A column's encoding: numbers are standardised, and levels are counted from 0.

    Attributes
    ----------
    distinct
        The distinct observed values in order, in the column's own dtype.
    numbers
        Those as floats or, for levels, their codes.
    centre, scale
        A number is encoded as (number - centre) / scale.
    whole
        Whether every observed number is a whole one.
    remark
        Something about the column that its owner should hear.
    """

    name: Hashable
    kind: Kind
    distinct: Cells
    numbers: Floats
    centre: float = 0.0
    scale: float = 1.0
    whole: bool = False
    remark: str = ""

    @cached_property
    def support(self) -> Floats:
        """The distinct values, encoded. A complete column seldom needs this copy."""
        return self.standardise(self.numbers)

    @property
    def dtype(self) -> Any:
        return self.distinct.dtype

    @property
    def levels(self) -> list[Any]:
        """The observed levels in order; none for a numeric column."""
        return list(as_series(self.distinct)) if self.kind in CATEGORICAL else []

    def encode(self, series: pd.Series) -> Floats:
        """Floats, with NaN for gaps and for levels that this column has not seen."""
        if self.kind is not Kind.NUMERIC:
            cells = series.array
            if isinstance(cells, pd.Categorical):
                positions, labels = cells.codes, cells.categories.tolist()
            else:
                positions, labels = pd.factorize(np.asarray(cells.astype(object)))
            codes = [self._codes.get(label, np.nan) for label in labels]
            return np.asarray(np.take([*codes, np.nan], positions))
        numbers = to_numbers(series)
        if numbers is None and series.isna().all():
            return np.full(len(series), np.nan)
        if numbers is None:
            raise MiceError(
                f"Column {self.name!r} should hold numbers, but has dtype {series.dtype}. "
                "Convert it with pandas.to_numeric."
            )
        return self.standardise(numbers)

    def standardise(self, numbers: Floats) -> Floats:
        values = numbers - self.centre
        values /= self.scale
        return values

    def unstandardise(self, values: Floats) -> Floats:
        numbers = values * self.scale
        numbers += self.centre
        return numbers

    def decode(self, values: Floats) -> Cells:
        """Cells in the column's own dtype. Observed values come back exactly; NaN stays a gap."""
        gaps = np.isnan(values)
        if gaps.any():
            present = self.decode(values[~gaps])
            positions = np.where(gaps, -1, np.cumsum(~gaps) - 1)
            return pd.api.extensions.take(present, positions, allow_fill=True)
        if self.kind is not Kind.NUMERIC:
            return self.distinct.take(values.astype(np.intp))
        if holds_any_number(self.dtype):
            nearest = look_up(self.support[:-1].searchsorted, values - _SAME)
        else:
            nearest = look_up(((self.support[1:] + self.support[:-1]) / 2).searchsorted, values)
        cells = self.distinct.take(nearest)
        new = np.flatnonzero(np.abs(self.support[nearest] - values) > _SAME)
        if len(new) == 0 or not holds_any_number(self.dtype):
            return cells
        return with_cells(cells, new, self.decode_new(values[new]))

    def decode_new(self, values: Floats) -> Cells:
        """Like `decode`, for numbers that were not observed, if the dtype holds any number."""
        numbers = self.unstandardise(values)
        if self.whole:
            rounded = np.rint(numbers)
            numbers = np.where(np.abs(rounded - numbers) < 1e-6, rounded, numbers)
        return from_numbers(numbers, self.dtype)

    @cached_property
    def _codes(self) -> dict[Hashable, float]:
        return {label: float(code) for code, label in enumerate(as_series(self.distinct))}
