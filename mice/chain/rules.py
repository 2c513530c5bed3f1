"""Users' functions of the table: calling them, and finding out which columns they read."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mice.arrays import Cells, Mask
from mice.chain.options import FrameFunction
from mice.data.frames import cells_of, frame_of, with_cells
from mice.errors import MiceError, MissingFunction
from mice.lazy import pd

_PROBE_ROWS = 200


@dataclass(frozen=True)
class Rule:
    label: str  # for messages, such as "derived['bmi']"
    function: FrameFunction
    sources: tuple[Hashable, ...] = ()

    def __call__(self, frame: pd.DataFrame) -> pd.Series:
        """One value per row of `frame`, which the function may change."""
        try:
            with np.errstate(all="ignore"):
                result = self.function(frame)
        except MissingFunction:
            raise
        except Exception as error:
            raise MiceError(
                f"{self.label} failed with {type(error).__name__}: {error}. It is called with a "
                "pandas DataFrame; check the column names that it uses."
            ) from error
        if np.ndim(result) != 1 or len(result) != len(frame):
            raise MiceError(
                f"{self.label} must return one value per row; got shape {np.shape(result)} for "
                f"{len(frame)} rows."
            )
        if not isinstance(result, pd.Series):
            return pd.Series(result, index=frame.index)
        if result.index.equals(frame.index):
            return result
        reordered = result.index.is_unique and result.index.isin(frame.index).all()
        return result.reindex(frame.index) if reordered else result.set_axis(frame.index)

    def table(self, columns: Iterable[Cells]) -> pd.DataFrame:
        """What the function is called with, given its sources' cells."""
        return frame_of(columns, self._labels)

    @cached_property
    def _labels(self) -> pd.Index:
        labels = pd.Index(list(self.sources))
        labels.get_loc(labels[0])  # pandas builds its lookup table now, before threads share it
        return labels

    def holds(self, frame: pd.DataFrame) -> Mask:
        """The rows where the function gives True."""
        result = self(frame)
        if pd.api.types.infer_dtype(result, skipna=True) not in ("boolean", "empty"):
            raise MiceError(
                f"{self.label} must return True or False for each row; got {result.dtype} values. "
                "Write a comparison, such as lambda d: d.smoker == 'yes'."
            )
        return np.asarray(result.to_numpy(dtype=bool, na_value=False))


def read_rule(label: str, function: FrameFunction, probe: pd.DataFrame) -> Rule:
    """Find a function's sources: the columns without which it fails or differs."""
    rule = Rule(label, function)
    expected = rule(probe.copy())

    def needed(frame: pd.DataFrame) -> tuple[Hashable, ...]:
        answer = rule(frame.copy())
        return tuple(n for n in frame if not _gives(rule, frame.drop(columns=[n]), answer))

    sources = needed(probe.iloc[:: max(1, len(probe) // _PROBE_ROWS)].reset_index(drop=True))
    if not _gives(rule, probe[list(sources)].copy(), expected):
        sources = needed(probe)
    if not sources or not _gives(rule, probe[list(sources)].copy(), expected):
        raise MiceError(
            f"{label} does not depend on its table in a repeatable way. Compute it from its "
            "argument's columns, by name, and without randomness."
        )
    return Rule(label, function, sources)


def probe_frame(frame: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """The table with arbitrary observed values in its gaps, for trying functions on."""
    rng, columns = np.random.default_rng(seed), []
    for _, series in frame.items():
        cells, gaps = cells_of(series), series.isna().to_numpy()
        if gaps.any() and not gaps.all():
            donors = rng.choice(np.flatnonzero(~gaps), gaps.sum())
            cells = with_cells(cells, np.flatnonzero(gaps), cells.take(donors))
        columns.append(cells)
    return frame_of(columns, frame.columns)


def compute_new_columns(
    probe: pd.DataFrame, derived: Mapping[Hashable, FrameFunction]
) -> list[Hashable]:
    """Add to `probe` the derived columns that it lacks or holds no value of; return their names."""
    blank = [name for name in derived if name in probe.columns and probe[name].isna().all()]
    for name in blank:
        del probe[name]
    pending = [name for name in derived if name not in probe.columns]
    added: list[Hashable] = []
    while pending:
        failures = []
        for name in pending:
            try:
                probe[name] = Rule(f"derived[{name!r}]", derived[name])(probe.copy())
                added.append(name)
            except MissingFunction:
                raise
            except MiceError as error:  # it may need one that comes later
                failures.append(error)
        if len(failures) == len(pending) > 1:
            raise MiceError(
                f"{failures[0]} If the derived columns {pending} need each other, they form a "
                "cycle: compute one of them from other columns."
            ) from failures[0]
        if len(failures) == len(pending):
            raise failures[0]
        pending = [name for name in pending if name not in added]
    return added


def _gives(rule: Rule, frame: pd.DataFrame, expected: pd.Series) -> bool:
    try:
        return bool(rule(frame).equals(expected))
    except MiceError:
        return False
