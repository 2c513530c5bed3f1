"""`mice.testing.check_imputer`: every check, on every kind of column that a method suits."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mice.data.column import MODELLED, Kind
from mice.display import Printable, Summary
from mice.errors import MiceError, require_choice, require_count
from mice.imputers.choice import as_imputer
from mice.imputers.function import Function
from mice.imputers.protocol import Imputer
from mice.testing.checks import Fault, Trial
from mice.testing.examples import FORMS, Example, task_of


@dataclass(frozen=True, eq=False, repr=False)
class CheckReport(Printable):
    """The checks that a method passed. `table` has one row per kind of column and check."""

    method: str
    table: pd.DataFrame

    def summary(self) -> Summary:
        return Summary((f"The method {self.method!r} passed every check.", self.table))


def check_imputer(
    method: Any, *, kinds: str | Iterable[str] | None = None, runs: int = 200, seed: int = 0
) -> CheckReport:
    """Test an imputation method on simulated tables.

    The checks are: valid values; no change to its inputs or itself; all randomness from the seed;
    draws that depend on their own row alone; pickling; the same imputations in other units; and
    95% intervals that cover in at least 90% of runs, less two Monte Carlo standard errors.

    Parameters
    ----------
    method
        Anything that `methods=` takes for a column.
    kinds
        Some of "numeric", "binary", "nominal" and "ordinal". Default: those that the method suits
        or, for a plain function, "numeric".
    runs
        The number of simulated tables for the coverage of each kind. 0 leaves that check out.
    seed
        The seed of the simulations.

    Raises
    ------
    MiceError
        If any check fails. It lists each failure, with what to mend.
    """
    imputer = as_imputer(method)
    runs, seed = require_count("runs", runs, 0), require_count("seed", seed, 0)
    results, faults = {}, []
    for example in _examples(imputer, kinds):
        failed = False
        for name, check in Trial(imputer, example, runs, seed).checks().items():
            if name == "coverage" and (failed or not runs):
                continue
            try:
                results[str(example.kind), name] = check() or "passed"
            except Exception as error:
                failed = True
                faults.append((f"- {name}, {example.kind} column: {_cause(error)}.", error))
                if name == "values":  # every other check needs them
                    break
    if faults:
        lines, first = "\n".join(line for line, _ in faults), faults[0][1]
        raise MiceError(f"The method {imputer.name!r} failed these checks:\n{lines}") from first
    table = pd.Series(results).rename_axis(["kind", "check"]).to_frame("result")
    return CheckReport(imputer.name, table)


def _examples(imputer: Imputer, kinds: str | Iterable[str] | None) -> list[Example]:
    if kinds is None:
        kinds = [Kind.NUMERIC] if isinstance(imputer, Function) else sorted(imputer.kinds)
    examples = []
    for kind in [kinds] if isinstance(kinds, str) else kinds:
        require_choice("kind", kind, sorted(map(str, MODELLED)))
        for example in (Example(Kind(kind), form) for form in FORMS):
            task, _ = task_of(example.incomplete(np.random.default_rng(0)))
            if (objection := imputer.objection(task.column)) is None:
                examples.append(example)
                break
        else:
            raise MiceError(f"The method {imputer.name!r} refuses the {kind} example: {objection}.")
    if not examples:
        raise MiceError("There is nothing to check. Name at least one kind of column in kinds.")
    return examples


def _cause(error: Exception) -> str:
    if isinstance(error, Fault | MiceError):
        return str(error).rstrip(".")
    advice = "; work on a copy" if "read-only" in str(error) else ""
    return f"it raised {type(error).__name__} ({error}){advice}"
