"""The rows' groups (`by`) and sampling weights."""

from collections.abc import Hashable

import numpy as np

from mice.arrays import Floats, Ints
from mice.data.numbers import to_numbers
from mice.display import plural
from mice.errors import MiceError
from mice.lazy import pd


def read_groups(frame: pd.DataFrame, by: tuple[Hashable, ...]) -> dict[Hashable, Ints]:
    """Each group's rows. Without `by` there is one group, named None."""
    if not by:
        return {None: np.arange(len(frame))}
    for name in by:
        require_complete(frame, name, "by")
    keys = [frame[name].to_numpy(dtype=object) for name in by]
    groups = pd.Series(np.arange(len(frame))).groupby(keys, sort=False).indices
    return {key: np.asarray(rows, dtype=np.intp) for key, rows in groups.items()}


def read_weights(frame: pd.DataFrame, name: Hashable | None) -> Floats | None:
    """The weights, scaled to a mean of 1."""
    if name is None:
        return None
    require_complete(frame, name, "weights")
    weights = to_numbers(frame[name])
    if weights is None or not np.isfinite(weights).all() or weights.min() < 0 or not weights.any():
        raise MiceError(
            f"The weights in column {name!r} must be finite numbers, none negative and not all "
            "zero. Correct them, or name another column."
        )
    return weights / float(weights.mean())


def require_complete(frame: pd.DataFrame, name: Hashable, option: str) -> None:
    if gaps := int(frame[name].isna().sum()):
        raise MiceError(
            f"{option} names {name!r}, which has {plural(gaps, 'gap')}. It must be complete: fill "
            "it in, or drop those rows first."
        )
