"""Finding out, by trying it, how a factor or a computed column depends on the table's columns."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd

from mice.analysis.tables import plain_column
from mice.arrays import Floats
from mice.chain.options import FrameFunction
from mice.chain.rules import Rule, compute_new_columns, probe_frame, read_rule
from mice.formulas.factors import Factor
from mice.formulas.parsing import Expression

_PROBE_ROWS = 5000
_EXACT = 1e-6  # relative; leaves room for float32


class Shape(IntEnum):
    LINEAR = 0
    STEPS = 1  # one column cut into classes
    MONOTONE = 2
    OTHER = 3


@dataclass(frozen=True, eq=False)
class Sample:
    """Numbers of shape (n, k) or, if `labelled`, codes of shape (n,)."""

    values: Any
    labelled: bool

    @property
    def matrix(self) -> Floats:
        if self.labelled:
            return np.asarray(self.values[:, None] == np.unique(self.values), dtype=np.float64)
        return np.asarray(self.values)

    def __getitem__(self, rows: Any) -> Sample:
        return Sample(self.values[rows], self.labelled)


class Probe:
    """Some of a table's rows, with arbitrary values in the gaps and computed columns recomputed.

    Shapes are judged within the groups of the `free` columns, which may enter in any way.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        computed: Mapping[Hashable, FrameFunction],
        free: Sequence[Hashable] = (),
    ) -> None:
        self._rng, self.size = np.random.default_rng(0), min(len(frame), _PROBE_ROWS)
        self._rows = np.sort(self._rng.choice(len(frame), self.size, replace=False, shuffle=False))
        if computed:  # a function may read any column; otherwise they are filled when asked for
            given = frame.drop(columns=[name for name in computed if name in frame.columns])
            frame = probe_frame(given).iloc[self._rows].reset_index(drop=True)
            compute_new_columns(frame, computed)
        self.frame = frame
        self._values: dict[Hashable, Any] = {}
        self._levels: dict[Hashable, list[Any]] = {}
        self._computed, self._free = computed, set(free)
        self._rules: dict[Hashable, Rule] = {}

    def sources(self, column: Hashable) -> tuple[Hashable, ...]:
        """What a column is computed from; nothing if it is given."""
        return self._rule(column).sources if column in self._computed else ()

    def roots(self, columns: Sequence[Hashable]) -> tuple[Hashable, ...]:
        """The given columns from which these follow."""
        found = (self.roots(self.sources(c)) or (c,) for c in columns)
        return tuple(dict.fromkeys(root for some in found for root in some))

    def is_free(self, columns: Sequence[Hashable]) -> bool:
        return all(c in self._free or self._free.issuperset(self.roots([c])) for c in columns)

    def evaluate(self, expression: Expression, context: dict[str, Any]) -> tuple[Sample, bool]:
        """A factor's values, and whether each follows from its own row."""
        values = {column: self._read(column) for column in expression.columns}
        factor = Factor(expression, context, values, self._levels)
        return Sample(factor(values), factor.levels is not None), factor.row_wise

    def factor_shape(self, expression: Expression, context: dict[str, Any]) -> Shape:
        if expression.is_column and not self.sources(expression.columns[0]):
            return Shape.LINEAR
        return self._shape(*self.evaluate(expression, context), expression.columns)

    def column_shape(self, column: Hashable) -> Shape:
        if column not in self._computed or column in self._free:
            return Shape.LINEAR
        rule = self._rule(column)
        row_wise = rule(self.frame.iloc[::2].copy()).equals(self.frame[column].iloc[::2])
        return self._shape(self._sample(column), row_wise, rule.sources)

    def _shape(self, result: Sample, row_wise: bool, columns: Sequence[Hashable]) -> Shape:
        free = [self._sample(c).values for c in columns if self.is_free([c])]
        columns = [c for c in columns if not self.is_free([c])]
        sources = [self._sample(column) for column in columns]
        parts = [part.values for part in (result, *sources)]
        usable = np.isfinite(np.column_stack(parts)).all(axis=1)
        if not (sources and usable.any()):
            return Shape.LINEAR
        group = np.zeros(len(usable), dtype=np.intp)
        if free:
            group = np.unique(np.column_stack(free), axis=0, return_inverse=True)[1].ravel()
        groups = (usable & (group == number) for number in np.unique(group[usable]))
        own = max(_shape_of(result[g], [s[g] for s in sources], row_wise) for g in groups)
        inner = max(self.column_shape(column) for column in columns)
        return own if own is Shape.STEPS and inner is not Shape.OTHER else max(own, inner)

    def _rule(self, column: Hashable) -> Rule:
        if column not in self._rules:
            others = self.frame.drop(columns=[column])
            self._rules[column] = read_rule(f"derived[{column!r}]", self._computed[column], others)
        return self._rules[column]

    def _sample(self, column: Hashable) -> Sample:
        values = self._read(column)
        return Sample(values, True) if column in self._levels else Sample(values[:, None], False)

    def _read(self, column: Hashable) -> Any:
        if column not in self._values:
            values, levels = plain_column(self.frame[column])
            if not self._computed:
                known = ~np.isnan(values) if levels is None else values >= 0
                donors = self._rng.choice(values[known] if known.any() else values, self.size)
                values = np.where(known[self._rows], values[self._rows], donors)
            self._values[column] = values
            if levels is not None:
                self._levels[column] = levels
        return self._values[column]


class CompletedProbe(Probe):
    """Judges computed columns by their values in a completed table, for want of their functions."""

    def __init__(
        self,
        table: pd.DataFrame,
        sources: Mapping[Hashable, tuple[Hashable, ...]],
        free: Sequence[Hashable] = (),
    ) -> None:
        super().__init__(table, {}, free)
        self._sources = sources

    def sources(self, column: Hashable) -> tuple[Hashable, ...]:
        return self._sources.get(column, ())

    def column_shape(self, column: Hashable) -> Shape:
        if not self.sources(column) or column in self._free:
            return Shape.LINEAR
        return self._shape(self._sample(column), True, self.sources(column))


def spans(X: Floats, Y: Floats) -> bool:
    """Whether Y's columns are linear in X's and a constant, in the rows where all are finite."""
    rows = np.isfinite(X).all(axis=1) & np.isfinite(Y).all(axis=1)
    return not rows.any() or _is_linear(Y[rows], X[rows], np.zeros(rows.sum()))


def _shape_of(result: Sample, sources: list[Sample], row_wise: bool) -> Shape:
    if len(sources) == 1 and sources[0].labelled:
        return Shape.LINEAR
    if len(sources) == 1 and result.labelled:
        return Shape.STEPS
    Y = result.matrix
    # Group means stand in for one source's dummies; a numeric ID groups a function of other rows.
    labelled = sorted((s for s in sources if s.labelled), key=lambda s: -s.values.max())
    ids = [s for s in sources if not row_wise and 2 * len(np.unique(s.values)) <= len(Y)]
    for grouping in (labelled[0] if labelled else None, *(ids if len(sources) > 1 else ())):
        X = np.column_stack([Y[:, :0], *(s.matrix for s in sources if s is not grouping)])
        if _is_linear(Y, X, np.zeros(len(Y)) if grouping is None else grouping.values.ravel()):
            return Shape.LINEAR
    if len(sources) == Y.shape[1] == 1:
        steps = np.diff(Y[np.lexsort((Y[:, 0], sources[0].values[:, 0])), 0])
        if min(steps.max(), -steps.min()) <= _EXACT * np.ptp(Y):
            return Shape.STEPS if np.count_nonzero(steps) == 1 else Shape.MONOTONE
    return Shape.OTHER


def _is_linear(Y: Floats, X: Floats, groups: Any) -> bool:
    both = np.vstack([Y.T, X.T])
    both -= both.mean(axis=1, keepdims=True)
    both /= np.where(np.ptp(both, axis=1) > 0, both.std(axis=1), np.inf)[:, None]
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    within = np.array([row - (np.bincount(codes, row) / sizes)[codes] for row in both]).T
    Y, X = within[:, : Y.shape[1]], within[:, Y.shape[1] :]
    residuals = Y - X @ np.linalg.lstsq(X, Y, rcond=1e-10)[0]
    return bool((np.sqrt((residuals**2).mean(axis=0)) <= 10 * _EXACT).all())
