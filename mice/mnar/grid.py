"""`mice.sensitivity`: one analysis over a grid of not-at-random shifts."""

import itertools
import math
import warnings
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from mice.analysis.one_call import impute_for
from mice.arrays import Floats
from mice.chain.imputing import read_seed
from mice.chain.options import FrameFunction, Shift
from mice.chain.shifts import read_delta, shifted_rows
from mice.data.frames import as_frame, require_columns
from mice.diagnostics.variables import tidy_level
from mice.errors import MiceError, MiceWarning, require_count, require_share, warn
from mice.mnar.marginal import marginal_differences
from mice.mnar.result import Sensitivity
from mice.parallel.progress import Progress

_MOST_POINTS = 2500


def sensitivity(
    data: Any,
    model: Any,
    column: Hashable,
    shifts: Any,
    family: str = "gaussian",
    *,
    group: Hashable | None = None,
    where: FrameFunction | None = None,
    level: Any = None,
    m: int = 20,
    subset: Any = None,
    alpha: float = 0.05,
    seed: int | np.random.Generator | None = None,
    iterations: int | str = "auto",
    progress: bool | str = "auto",
    **options: Any,
) -> Sensitivity:
    """Repeat an analysis while one column's imputations are shifted by more and more.

    Every grid point uses the same random numbers, so the results differ only through the shift.

    Parameters
    ----------
    data, model, family, m, subset, alpha
        As for `mice.analyze`.
    column
        The incomplete column whose gaps may not be at random.
    shifts
        Numbers, on the column's own scale or, if it has levels, that of log-odds. With `group`, a
        dictionary that gives them for one or two groups; two are crossed. 0 is always included.
    group
        The complete column whose values are the keys of `shifts`, such as a trial's arm.
    where, level
        As for `mice.Shift`.
    iterations
        "auto" lets the largest shift settle, and uses as many sweeps for the others.
    seed, progress, **options
        As for `mice.impute`. `shift` may hold fixed shifts for other columns.

    Returns
    -------
    Sensitivity
        With ``.table``, ``.tipping_point(term)`` and ``.plot(term)``.

    Examples
    --------
    >>> mice.sensitivity(df, "y ~ arm", "y", [-3, -2, -1]).tipping_point("arm[T.drug]")
    >>> mice.sensitivity(df, "y ~ arm", "y", {"drug": [-2, -1], "placebo": [-1, 1]}, group="arm")
    """
    frame = as_frame(data)
    require_columns(frame, [column], "column")
    require_count("m, to pool,", m, least=2)
    require_share("alpha", alpha)
    grid, seed = _read_grid(shifts, group), read_seed(seed)
    fixed = options.pop("shift", None) or {}
    if not isinstance(fixed, Mapping) or column in fixed:
        raise MiceError(
            f"The shifts of {column!r} come from shifts=. Use shift= only for other columns, as a "
            "dictionary."
        )

    def shift_at(point: tuple[float, ...]) -> Shift:
        delta = point[0] if group is None else dict(zip(grid, point, strict=True))
        return Shift(delta, where, level, group)

    points = list(itertools.product(*(values.tolist() for values in grid.values())))
    _require_gaps(frame, column, shift_at(points[0]))
    # The largest shift moves the chains furthest, so it decides the number of sweeps.
    largest = max(points, key=lambda point: math.hypot(*point))
    results, differences = {}, {}
    with _each_warning_once(), Progress(progress, len(points), "shift") as bar:
        for point in [largest, *(point for point in points if point != largest)]:
            settings = {"seed": seed, "iterations": iterations, "progress": False, **options}
            shift = {**fixed, column: shift_at(point)}
            imp = impute_for(frame, model, family, m=m, shift=shift, **settings)
            iterations = imp.iterations or iterations
            try:
                results[point] = imp.analyze(model, family, subset=subset).pool(alpha)
            except MiceError as error:
                at = " and ".join(f"{delta:g}" for delta in point)
                raise MiceError(f"With a shift of {at}: {error}") from error
            table = marginal_differences(imp)
            own = [name == column for name, _ in table.index]
            differences[point] = table[own].droplevel("column")
            bar(1)

    keys = {point: point[0] if len(point) == 1 else point for point in points}
    names = ["shift"] if len(grid) == 1 else list(grid)
    stacked = pd.concat({keys[p]: differences[p] for p in points}, names=[*names, "rows"])
    subject = _describe(column, imp.plan[column].kind, level)
    if group is not None and len(grid) == 1:
        subject += f" where {group} is {next(iter(grid))}"
    return Sensitivity(
        {keys[point]: results[point] for point in points},
        stacked.drop(columns="shift") if len(grid) == 1 else stacked,
        dict(zip(names, grid.values(), strict=True)),
        subject + (" in the selected rows" if where else ""),
        seed,
        int(iterations),
        group,
    )


def _read_grid(shifts: Any, group: Hashable | None) -> dict[Hashable, Floats]:
    if isinstance(shifts, Mapping) != (group is not None):
        raise MiceError(
            "Shifts by group need both the groups' shifts and their column, as in "
            "shifts={'drug': [-2, -1], 'placebo': [-1, 1]}, group='arm'."
        )
    listed = shifts if group is not None else {"shift": shifts}
    if len(listed) not in (1, 2):
        raise MiceError(f"shifts must name one or two groups; got {len(listed)}.")
    grid = {}
    for name, values in listed.items():
        values = values if pd.api.types.is_list_like(values) else [values]
        numbers = np.array([read_delta("Each of shifts", value) for value in values])
        if not numbers.any():
            raise MiceError("shifts needs a value other than 0, as in [-2, -1, 1, 2].")
        # np.arange(-0.3, 0.4, 0.1) misses its round numbers, and 0, by a rounding error.
        digits = 12 - math.ceil(math.log10(np.abs(numbers).max()))
        grid[name] = np.unique([0.0, *(round(x, digits) for x in numbers.tolist())]) + 0.0
    if (size := math.prod(map(len, grid.values()))) > _MOST_POINTS:
        raise MiceError(
            f"The grid has {size:,} points, and the limit is {_MOST_POINTS:,}. Tipping points are "
            "interpolated, so 5 to 10 shifts per group are enough."
        )
    return grid


def _require_gaps(frame: pd.DataFrame, column: Hashable, shift: Shift) -> None:
    gaps = frame[column].isna().to_numpy()
    for group, (_, rows) in shifted_rows(frame, column, shift).items():
        if not gaps[rows].any():
            place = "" if shift.by is None else f" where {shift.by!r} is {group!r}"
            place += " in the rows that where= picks" if shift.where else ""
            raise MiceError(
                f"Column {column!r} has no gaps{place}, so a shift would change nothing. Name a "
                "column and rows that have gaps."
            )


def _describe(column: Hashable, kind: str, level: Any) -> str:
    if kind == "numeric":
        return f"imputed {column}"
    return f"the log-odds of {column}" + ("" if level is None else f" = {tidy_level(level)}")


@contextmanager
def _each_warning_once() -> Iterator[None]:
    caught: list[warnings.WarningMessage] = []
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", MiceWarning)
            yield
    finally:
        for each in {str(each.message): each for each in caught}.values():
            if each.category is MiceWarning:
                warn(str(each.message))
            else:
                warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
