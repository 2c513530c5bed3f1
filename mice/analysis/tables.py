"""Columns of completed tables as the plain arrays that compiled formulas read."""

import itertools
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mice.arrays import Ints
from mice.chain.imputations import Imputations
from mice.chain.rules import Rule
from mice.data.frames import as_series, joined
from mice.data.numbers import to_numbers
from mice.display import plural
from mice.errors import MiceError, listing
from mice.formulas.factors import Values


class Tables:
    """Some columns of every table, in the selected rows. Each table is built when asked for."""

    def __init__(
        self, imp: Imputations, columns: Iterable[Hashable], selections: Sequence[Ints]
    ) -> None:
        self.selections, self._m = selections, len(imp)
        self.levels: dict[Hashable, list[Any]] = {}
        self._observed: dict[Hashable, NDArray[Any]] = {}
        self._filled: dict[Hashable, tuple[Ints, NDArray[Any]]] = {}
        self._whole: set[Hashable] = set()
        for label in columns:
            self._read(imp, label)

    def __len__(self) -> int:
        return self._m

    def __iter__(self) -> Iterator[Values]:
        return (self[number] for number in range(len(self)))

    def __getitem__(self, number: int) -> Values:
        values = {label: self._column(label, number) for label in self._observed}
        return values | {label: values[label].astype(np.int64) for label in self._whole}

    def vary(self, columns: Iterable[Hashable]) -> bool:
        """Whether these columns can differ between the tables."""
        return len(self.selections) > 1 or any(label in self._filled for label in columns)

    def rows(self, number: int) -> Ints:
        return self.selections[number % len(self.selections)]

    def _column(self, label: Hashable, number: int) -> NDArray[Any]:
        column, rows = self._observed[label], self.rows(number)
        if label in self._filled:
            gaps, tables = self._filled[label]
            column = column.copy()
            column[gaps] = tables[number]
        return column if len(rows) == len(column) else column[rows]

    def _read(self, imp: Imputations, label: Hashable) -> None:
        """Convert the observed cells and all tables' filled cells at once."""
        first, filled = imp.column(label, 0), imp.filled.get(label)
        series = as_series(joined([first, *filled.tables]) if filled else first)
        series.name = label
        array, levels = plain_column(series)
        self._observed[label] = array[: len(first)]
        if filled:
            self._filled[label] = filled.rows, array[len(first) :].reshape(len(self), -1)
        is_gap = np.isnan if levels is None else np.signbit
        numbers = range(len(self) if self.vary([label]) else 1)
        for number in numbers if is_gap(array).any() else ():
            if gaps := int(is_gap(self._column(label, number)).sum()):
                raise _gaps_left(imp, label, gaps)
        if levels is not None:
            used = np.zeros(len(levels), dtype=bool)
            for number in numbers:
                used[self._column(label, number)] = True
            self.levels[label] = list(itertools.compress(levels, used))
            array[:] = np.append(np.cumsum(used) - 1, -1)[array]  # the stored arrays are its views
        elif series.dtype.kind in "iu" and not (np.abs(array) > 2**53).any():
            self._whole.add(label)


def plain_column(series: pd.Series) -> tuple[NDArray[Any], list[Any] | None]:
    """Numbers with NaN for gaps, or codes with -1 for gaps and their levels in order."""
    numbers = to_numbers(series)
    if numbers is not None:
        return numbers, None
    if not isinstance(series.dtype, pd.CategoricalDtype):
        is_text = isinstance(series.dtype, pd.StringDtype)
        try:
            cells = series.array if is_text else series.to_numpy(object, na_value=None)
            codes, found = pd.factorize(cells, sort=True)
        except TypeError as error:
            raise MiceError(
                f"Column {series.name!r} holds cells such as lists, which a model cannot use."
            ) from error
        return codes, list(found)
    return series.cat.codes.to_numpy(np.intp, copy=True), series.cat.categories.tolist()


def with_levels(series: pd.Series, levels: Sequence[Any] | None) -> NDArray[Any]:
    """New values of a column, coded as the fitted tables were."""
    if series.isna().any():
        raise MiceError(f"The new values of {series.name!r} have gaps. Fill them in.")
    if levels is None:
        numbers = to_numbers(series)
        if numbers is None:
            raise MiceError(f"{series.name!r} needs numbers; got {listing(series.unique())}.")
        return numbers
    codes = pd.Index(levels, dtype=object).get_indexer(series.astype(object))
    if (codes < 0).any():
        raise MiceError(
            f"{series.name!r} has no level {listing(series[codes < 0].unique())} in the fitted "
            f"rows. Choose from {listing(levels)}."
        )
    return np.asarray(codes)


def select_rows(imp: Imputations, subset: Any) -> list[Ints]:
    """Each table's rows or, if they are the same for all, those rows once."""
    if subset is None:
        return [np.arange(len(imp.data))]
    if isinstance(subset, str):
        raise MiceError("subset must be a function such as lambda d: d.age > 18, or a mask.")
    if callable(subset):
        masks = [Rule("subset", subset).holds(table) for table in imp]
    else:
        masks = [Rule("subset", lambda _: subset).holds(imp.data)]
    if not all(mask.any() for mask in masks):
        raise MiceError("subset selects no rows. Check its condition.")
    same = all((mask == masks[0]).all() for mask in masks)
    return [np.flatnonzero(mask) for mask in (masks[:1] if same else masks)]


def _gaps_left(imp: Imputations, label: Hashable, count: int) -> MiceError:
    note = imp.plan[label].note
    return MiceError(
        f"Column {label!r} still has {plural(count, 'gap')}" + (f" ({note})" if note else "") + ", "
        "and rows are never dropped silently. Have it imputed, leave it out of the model, or "
        "choose the rows with subset=."
    )
