"""Over-imputation: hide observed cells, impute them, and compare."""

import math
import warnings
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mice.arrays import Ints
from mice.chain.dependencies import blank_out
from mice.chain.groups import read_groups
from mice.chain.imputations import Imputations, given_frame
from mice.chain.imputing import read_seed, run
from mice.chain.options import Options
from mice.data.column import MODELLED
from mice.data.frames import as_names
from mice.diagnostics.calibration import Hidden, calibrate
from mice.diagnostics.convergence import require_run
from mice.diagnostics.variables import Variable, labels_index, read_variable
from mice.display import Printable, Summary
from mice.errors import MiceError, MiceWarning, listing, require_count, require_share
from mice.imputers.choice import BUILT_IN

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FALSE_ALARMS = 0.03
_FEW_VALUES = 10
_COLUMNS = [
    *("hidden", "coverage", "bias", "rmse"),
    *("accuracy", "expected_accuracy", "r_squared", "verdict"),
]
_ADVICE = {
    "too narrow": "The imputations of {} vary too little, so intervals will be too short.",
    "few donors": (
        "Each cell of {} draws on the same few donors, so it looks more certain than it is. The "
        "spread across cells, which pooled estimates rest on, shows no loss. To predict single "
        "cells, use more donors or the method 'normal'."
    ),
    "too wide": "The imputations of {} vary more than they need to.",
    "biased": (
        "The imputations of {} are too high or too low in part of the range; a curve or an "
        "interaction may be missing (add it with derived=, or try the method 'cart')."
    ),
    "too few cells": "Too few cells of {} are observed for a verdict.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Overimputation(Printable):
    """What `Imputations.overimpute` returns.

    Attributes
    ----------
    table
        For each column: the number of cells ``hidden``; the ``coverage`` of their intervals; for
        numbers, the ``bias`` and ``rmse`` of the mean imputation; for levels, the ``accuracy`` of
        a draw and the ``expected_accuracy`` of a right model; the ``r_squared`` of the predictions;
        and a ``verdict``.
    cells
        For each column, the true values and their imputations.
    """

    table: pd.DataFrame
    cells: Mapping[Hashable, Hidden]
    level: float

    def plot(self, columns: Any = None, *, ax: Any = None) -> "Axes | Any":
        """Imputed against true values or, for levels, how often each forecast came true."""
        from mice.plots.overimputation import plot_overimputation

        return plot_overimputation(self, columns, ax)

    def summary(self) -> Summary:
        verdicts = self.table["verdict"]
        findings = [
            text.format(listing(verdicts.index[found]))
            for verdict, text in _ADVICE.items()
            if (found := verdicts.str.contains(verdict)).any()
        ]
        shares = dict.fromkeys(["coverage", "accuracy", "expected_accuracy", "r_squared"], 3)
        return Summary(
            (
                f"Observed cells were hidden and imputed. Coverage should be {self.level:g}.",
                self.table.dropna(axis=1, how="all").round(shares).rename_axis(None),
                *(findings or ["No column shows a sign of miscalibration."]),
            )
        )


def overimpute(
    imp: Imputations,
    columns: Any = None,
    *,
    folds: int = 5,
    cells: int = 2000,
    level: float = 0.9,
    seed: int | None = None,
    n_jobs: Any = "auto",
    progress: Any = "auto",
) -> Overimputation:
    """Hide observed cells, impute them with the same models, and report calibration.

    Parameters
    ----------
    columns
        Default: every column that was imputed by a model. Complete columns may be named too.
    folds
        Each run hides at most one in `folds` of a column's observed cells.
    cells
        The most cells to try per column. A large table therefore needs only one run.
    level
        That of the intervals whose coverage is reported.
    seed
        Default: that of the imputations.
    n_jobs, progress
        As for `mice.impute`.
    """
    made = require_run(imp)
    folds, cells = require_count("folds", folds, 2), require_count("cells", cells)
    # With fewer draws, not even their whole range would hold the truth this often.
    m = max(20, math.ceil(round(2 / (1 - require_share("level", level)), 6)) - 1)
    rng = np.random.default_rng(made.seed if seed is None else read_seed(seed))
    # The hidden cells were observed, so a shift for cells that were not does not apply to them.
    frame, options = given_frame(imp), replace(made.options, shift={})
    variables = [read_variable(imp, frame[name]) for name in _choose(imp, frame, options, columns)]
    groups = list(read_groups(frame, options.by).values())
    parts = [_split(variable, groups, folds, cells, rng) for variable in variables]

    draws: list[list[Any]] = [[np.empty((m, 0))] for _ in variables]
    donated = set()
    for fold in range(max(map(len, parts))):
        masked = frame.copy()
        active = [place for place, own in enumerate(parts) if fold < len(own)]
        for place in active:
            gaps = np.zeros(len(frame), dtype=bool)
            gaps[parts[place][fold]] = True
            masked[variables[place].name] = blank_out(frame[variables[place].name], gaps)
        sweeps = None if imp.iterations == 1 else imp.iterations
        with warnings.catch_warnings():  # the table's own oddities have been warned of already
            warnings.simplefilter("ignore", MiceWarning)
            again = run(masked, options, int(rng.integers(2**32)), [], m, sweeps, n_jobs, progress)
        for place in active:
            draws[place].append(_draws(again, masked, variables[place], parts[place][fold]))
        donated |= {name for name in again.filled if _donates(again.plan[name].method)}

    found, rows = {}, []
    for variable, own, drawn in zip(variables, parts, draws, strict=True):
        truth = variable.values[np.concatenate([variable.rows[:0], *own])]
        values = np.hstack(drawn)
        applies = ~np.isnan(values).any(axis=0)
        traits = variable.levels, variable.is_date, variable.name in donated
        hidden = Hidden(truth[applies], values[:, applies], *traits)
        found[variable.name] = hidden
        rows.append(calibrate(hidden, level, _FALSE_ALARMS / len(variables), rng))
    return Overimputation(pd.DataFrame(rows, labels_index(found, "column"), _COLUMNS), found, level)


def _choose(
    imp: Imputations, frame: pd.DataFrame, options: Options, columns: Any
) -> list[Hashable]:
    fixed = {*options.derived, *options.by, options.weights, options.cluster}
    possible = [n for n in frame if imp.plan[n].kind in MODELLED and n not in fixed]
    if columns is None:
        names = [name for name in possible if name in imp.filled]
    else:
        names = list(as_names(imp.plan, columns, "columns"))
    if unusable := [name for name in names if name not in possible]:
        raise MiceError(
            f"No model would impute {listing(unusable)}, so there is none to check. Choose from "
            f"{listing(possible, most=12)}."
        )
    if not names:
        raise MiceError("No column was imputed. Name the columns whose cells are to be hidden.")
    return names


def _split(
    variable: Variable, groups: list[Ints], folds: int, cells: int, rng: np.random.Generator
) -> list[Ints]:
    """The rows to hide in each run. Each level and group keeps a cell, so the models stay alike."""
    rows = rng.permutation(np.flatnonzero(~np.isnan(variable.values)))
    group_of = np.empty(len(variable.values), dtype=np.intp)
    for number, members in enumerate(groups):
        group_of[members] = number
    kept = np.unique(group_of[rows], return_index=True)[1]
    firsts = np.unique(variable.values[rows], return_index=True)[1]
    if variable.levels or len(firsts) <= _FEW_VALUES:
        kept = np.union1d(kept, firsts)
    free = np.delete(rows, kept)
    size = max(1, math.ceil(len(free) / folds))
    chosen = free[:cells]
    return np.array_split(chosen, math.ceil(len(chosen) / size)) if len(chosen) else []


def _donates(method: str) -> bool:
    return any(each.donates and method.startswith(name) for name, each in BUILT_IN.items())


def _draws(again: Imputations, masked: pd.DataFrame, variable: Variable, rows: Ints) -> Any:
    if variable.name not in again.filled:  # too little of the column was left to model it
        return np.full((len(again), len(rows)), np.nan)
    redone = read_variable(again, masked[variable.name])
    return redone.imputed[:, redone.rows.searchsorted(rows)]
