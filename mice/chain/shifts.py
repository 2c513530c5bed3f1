"""Not-at-random offsets to a column's imputations."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np

from mice.arrays import Floats, Ints, Mask
from mice.chain.groups import require_complete
from mice.chain.options import Shift
from mice.chain.rules import probe_frame, read_rule
from mice.data.column import Column, Kind
from mice.data.frames import require_columns
from mice.data.numbers import to_number
from mice.data.schema import read_column
from mice.errors import MiceError, listing, require_choice
from mice.imputers import PMM, Imputer, Nearest
from mice.imputers.function import Function
from mice.lazy import pd, special


@dataclass(frozen=True)
class Responded:
    """The name of the predictor that tells whether a shifted column was observed."""

    column: Hashable

    def __str__(self) -> str:
        return f"observed({self.column})"


@dataclass(frozen=True, eq=False)
class Offset:
    """A shift for each row: in standardised units, or in log-odds."""

    amounts: Floats
    level: int | None = None  # None, for a categorical column: every cumulative log-odds

    def at(self, rows: Ints) -> Offset:
        return Offset(self.amounts[rows], self.level)

    def tilt(self, shares: Floats, levels: Ints) -> Floats:
        """Shift probabilities whose columns stand for `levels`."""
        if self.level is not None:
            odds = np.exp(np.outer(self.amounts.clip(-300, 300), levels == self.level))
            tilted = shares.clip(1e-100) * odds
            return np.asarray(tilted / tilted.sum(axis=1, keepdims=True))
        below = special.logit(shares[:, :-1].cumsum(axis=1).clip(0, 1)) - self.amounts[:, None]
        return np.asarray(np.diff(special.expit(below), axis=1, prepend=0.0, append=1.0))


def describe_shift(shift: Shift) -> str:
    if isinstance(shift.delta, Mapping):
        parts = (f"{delta} where {shift.by} is {group}" for group, delta in shift.delta.items())
        amount = " and ".join(parts)
    else:
        amount = str(shift.delta)
    subject = "shifted" if shift.level is None else f"log-odds of {shift.level} shifted"
    return f"{subject} by {amount}" + (" in some rows" if shift.where else "")


def shifted_rows(
    frame: pd.DataFrame, name: Hashable, shift: Shift
) -> dict[Hashable, tuple[float, Mask]]:
    """Each group's shift and rows. Without `shift.by` there is one group, named None."""
    option = f"shift[{name!r}]"
    picked = _where(frame, shift, f"{option}.where")
    if not isinstance(shift.delta, Mapping) and shift.by is None:
        return {None: (read_delta(option, shift.delta), picked)}
    if not isinstance(shift.delta, Mapping) or shift.by is None:
        raise MiceError(
            f"{option} needs both the groups' shifts and their column, as in "
            "mice.Shift({'active': -2, 'control': -1}, by='arm'), or else one number."
        )
    require_columns(frame, [shift.by], f"{option}.by")
    require_complete(frame, shift.by, f"{option}.by")
    codes, labels = pd.factorize(frame[shift.by])
    present, groups = list(labels), {}
    for group, delta in shift.delta.items():
        require_choice(f"value of {shift.by!r}", group, present)
        groups[group] = read_delta(option, delta), picked & (codes == present.index(group))
    return groups


def read_response(frame: pd.DataFrame, name: Hashable, shift: Shift) -> tuple[Column, Floats]:
    """The predictor that tells observed rows from gaps, and each shifted group's gaps apart.

    Without it, other columns' models would blur the shift and feed that back.
    """
    codes = np.ones(len(frame), dtype=np.intp)
    for number, (_, rows) in enumerate(shifted_rows(frame, name, shift).values()):
        codes[rows] = 2 + number
    codes[frame[name].notna().to_numpy()] = 0
    return read_column(Responded(name), pd.Series(codes), [Kind.BINARY, Kind.NOMINAL])


def read_delta(option: str, received: object) -> float:
    delta = None if isinstance(received, date | np.datetime64) else to_number(received)
    if delta is None or not math.isfinite(delta):
        raise MiceError(f"{option} must be a finite number or a duration; got {received!r}.")
    return delta


def _where(frame: pd.DataFrame, shift: Shift, option: str) -> Mask:
    if shift.where is None:
        return np.ones(len(frame), dtype=bool)
    if not callable(shift.where):
        raise MiceError(f"{option} must be a function, such as lambda d: d.arm == 'b'.")
    probe = probe_frame(frame)
    rule = read_rule(option, shift.where, probe)
    if gappy := [name for name in rule.sources if frame[name].isna().any()]:
        raise MiceError(f"{option} reads {listing(gappy)}, which has gaps. Use complete columns.")
    picked = rule.holds(probe)
    if not picked.any():
        raise MiceError(
            f"{option} is true in no row, so nothing would be shifted. Check the values of "
            f"{listing(rule.sources)} that it names."
        )
    return picked


def read_shift(frame: pd.DataFrame, column: Column, imputer: Imputer, shift: Shift) -> Offset:
    option, amounts = f"shift[{column.name!r}]", np.zeros(len(frame))
    for delta, rows in shifted_rows(frame, column.name, shift).values():
        amounts[rows] = delta
    if column.kind is Kind.NUMERIC:
        if shift.level is not None:
            raise MiceError(f"{option} names a level, but the column is numeric. Remove level=.")
        return Offset(amounts / column.scale)
    if isinstance(imputer, PMM | Nearest | Function):
        raise MiceError(
            f"{option} moves log-odds, which the method {imputer.name!r} does not have. "
            "Use 'logistic', 'multinomial' or 'ordinal' for this column."
        )
    if shift.level is not None:
        require_choice(f"level of {column.name!r}", shift.level, column.levels)
        return Offset(amounts, column.levels.index(shift.level))
    if column.kind is Kind.NOMINAL:
        raise MiceError(
            f"{option} must say whose log-odds move: mice.Shift({shift.delta!r}, level=...), "
            f"with one of {listing(column.levels)}."
        )
    return Offset(amounts, len(column.levels) - 1 if column.kind is Kind.BINARY else None)
