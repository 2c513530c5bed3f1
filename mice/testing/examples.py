"""Simulated tables for each kind of column, on which any sound method should work."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mice.arrays import Floats
from mice.data.column import Kind
from mice.data.schema import read_column
from mice.imputers.observed import Observed
from mice.imputers.task import Task

_ROWS = 400
# With this much missing, a method that leaves out its own uncertainty covers under 80%.
_MISSING = 0.8
FORMS = ("real", "counts", "positive")
_LABELS = ["low", "middle", "high"]


@dataclass(frozen=True)
class Example:
    """Complete predictors `x` and `z`, and an incomplete column `y` of one kind."""

    kind: Kind
    form: str = "real"  # for numbers: one of FORMS

    def complete(self, rng: np.random.Generator, rows: int = _ROWS) -> pd.DataFrame:
        x, z, error = rng.normal(size=(3, rows))
        latent = 0.6 * x + error
        frame = pd.DataFrame({"x": x, "z": z})
        if self.kind is Kind.NUMERIC and self.form == "counts":
            return frame.assign(y=1.0 * rng.poisson(np.exp(1 + 0.3 * x)))
        if self.kind is Kind.NUMERIC:
            return frame.assign(y=np.exp(latent / 3) if self.form == "positive" else latent)
        cuts = [0.0] if self.kind is Kind.BINARY else [-0.5, 0.5]
        labels, ordered = _LABELS[-len(cuts) - 1 :], self.kind is Kind.ORDINAL
        return frame.assign(y=pd.Categorical.from_codes(np.digitize(latent, cuts), labels, ordered))

    def incomplete(self, rng: np.random.Generator) -> pd.DataFrame:
        frame = self.complete(rng)
        return frame.assign(y=frame["y"].mask(rng.random(_ROWS) < _MISSING))

    def score(self, cells: pd.Series) -> Floats:
        """The numbers themselves, or an indicator of the last level."""
        return np.asarray(cells if self.kind is Kind.NUMERIC else cells == "high", dtype=float)


def task_of(frame: pd.DataFrame) -> tuple[Task, Floats]:
    """What the sampler would hand to an imputer: the task, and the rows to draw for."""
    column, values = read_column("y", frame["y"])
    design = np.vstack([np.ones(len(frame)), frame["x"], frame["z"]])
    known = np.flatnonzero(~np.isnan(values))
    observed = Observed(column, known, values[known], None)
    units = np.array([np.zeros(3), np.ones(3)])
    return Task(observed, design, np.arange(3), units), design.T[np.isnan(values)]
