"""Limits on a column's imputations: constants, or other columns row by row."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mice.arrays import Floats
from mice.chain.events import Event
from mice.data.column import Column, Kind
from mice.data.frames import require_columns
from mice.data.numbers import to_number, to_numbers
from mice.display import plural
from mice.errors import MiceError
from mice.lazy import pd


@dataclass(frozen=True)
class Bounds:
    """In the column's own units. A gap in a bounding column sets no limit."""

    low: float = -np.inf
    high: float = np.inf
    above: tuple[Hashable, ...] = ()
    below: tuple[Hashable, ...] = ()

    @property
    def columns(self) -> tuple[Hashable, ...]:
        return self.above + self.below

    def per_row(self, rows: int, numbers: Mapping[Hashable, Any]) -> tuple[Floats, Floats]:
        low, high = np.full(rows, self.low), np.full(rows, self.high)
        for name in self.above:
            low = np.fmax(low, numbers[name])
        for name in self.below:
            high = np.fmin(high, numbers[name])
        return low, high

    def __str__(self) -> str:
        lows = [*([f"{self.low:g}"] if self.low > -np.inf else []), *map(str, self.above)]
        highs = [*([f"{self.high:g}"] if self.high < np.inf else []), *map(str, self.below)]
        sides = (("at least", lows), ("at most", highs))
        return " and ".join(f"{word} {', '.join(limits)}" for word, limits in sides if limits)


def read_bounds(
    frame: pd.DataFrame,
    columns: Mapping[Hashable, Column],
    given: Mapping[Hashable, tuple[Any, Any]],
) -> tuple[dict[Hashable, Bounds], list[Event]]:
    bounds = {name: _read(frame, name, pair) for name, pair in given.items()}
    events = [event for name, b in bounds.items() for event in _check(frame, columns[name], b)]
    # If a <= b, then b >= a: an observed a must limit an imputed b too.
    for name, own in list(bounds.items()):
        for other in own.columns:
            if columns[other].kind is Kind.NUMERIC:
                theirs = bounds.get(other, Bounds())
                if other in own.above:
                    bounds[other] = replace(theirs, below=(*theirs.below, name))
                else:
                    bounds[other] = replace(theirs, above=(*theirs.above, name))
    return bounds, events


def _read(frame: pd.DataFrame, name: Hashable, pair: tuple[Any, Any]) -> Bounds:
    option = f"bounds[{name!r}]"
    constants = [-np.inf, np.inf]
    named: list[tuple[Hashable, ...]] = [(), ()]
    for side, limit in enumerate(pair):
        number = to_number(limit)
        if number is not None and not np.isnan(number):
            constants[side] = number
        elif limit is not None and number is None:
            if not isinstance(limit, Hashable):
                raise MiceError(f"{option} takes numbers, dates, column names or None as limits.")
            require_columns(frame, [limit], option)
            named[side] = (limit,)
    for column in (name, *named[0], *named[1]):
        if to_numbers(frame[column]) is None and frame[column].notna().any():
            raise MiceError(f"{option} needs numbers or dates, but {column!r} holds labels.")
    if name in (*named[0], *named[1]):
        raise MiceError(f"{option} names the column itself. Name another column, or a number.")
    if constants[0] > constants[1]:
        raise MiceError(f"{option} has its low limit above its high one: {pair!r}. Swap them.")
    return Bounds(constants[0], constants[1], named[0], named[1])


def _check(frame: pd.DataFrame, column: Column, bounds: Bounds) -> list[Event]:
    numbers = {name: numbers_in(frame[name]) for name in (column.name, *bounds.columns)}
    low, high = bounds.per_row(len(frame), numbers)
    own = numbers[column.name]
    empty = np.ceil(low) > np.floor(high) if column.dtype.kind in "iu" else low > high
    if (impossible := empty & np.isnan(own)).any():
        raise MiceError(
            f"No value of {column.name!r} can be {bounds} in {plural(impossible.sum(), 'row')}, "
            f"such as row {frame.index[impossible.argmax()]!r}. Correct those rows or the bounds."
        )
    if outside := int(((own < low) | (own > high)).sum()):
        detail = f"kept {plural(outside, 'observed value')} outside its bounds ({bounds})"
        return [Event(column.name, "outside bounds", detail)]
    return []


def numbers_in(series: pd.Series) -> Floats:
    numbers = to_numbers(series)
    return np.full(len(series), np.nan) if numbers is None else numbers
