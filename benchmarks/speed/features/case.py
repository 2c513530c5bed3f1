"""What a timed case is, and the table and imputations that the cases share."""

import statistics
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

import mice
from benchmarks.speed.measuring import cpu_seconds
from benchmarks.speed.peers import SWEEPS

M, FORMULA = 5, "v9 ~ v1 + v5 + v6"
impute = partial(mice.impute, m=M, iterations=SWEEPS, seed=1, n_jobs=1)


@dataclass(frozen=True)
class Setting:
    plain: pd.DataFrame
    imp: mice.Imputations
    folder: Path

    @property
    def is_large(self):
        return len(self.plain) > 2_000

    @property
    def short_run(self):
        """m and sweeps for whole runs, which on a large table would take R minutes."""
        return (2, 5) if self.is_large else (M, SWEEPS)

    @property
    def codes(self):
        """The table with numbers for labels, for the peers that take only numbers."""
        return self.plain.apply(
            lambda s: s.cat.codes.where(s.notna()) if s.dtype == "category" else s
        )


@dataclass(frozen=True)
class Case:
    """`theirs` gives the peer's seconds, or is a call for features.R to time.

    A case that starts `another_process` is timed by the wall clock, and has no peak memory.
    """

    name: str
    job: Callable[[], object]
    peer: str = ""
    theirs: Callable[[], float] | str | None = None
    prepare: Callable[[], object] | None = None
    another_process: bool = False


def wall_seconds(call):
    return statistics.median(timeit.repeat(call, number=1, repeat=3))


def timed(call, *arguments):
    return partial(cpu_seconds, partial(call, *arguments), at_least=0.3)
