"""A formula's arrays for each completed table, all on one basis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mice.analysis.sampling import Sampling
from mice.analysis.tables import Tables
from mice.arrays import Floats, Ints
from mice.chain.imputations import Imputations
from mice.display import plural
from mice.errors import MiceError, listing
from mice.formulas.compiled import compile_formula
from mice.formulas.parsing import ParsedFormula
from mice.models.cox import RiskSets


@dataclass(frozen=True, eq=False)
class Design:
    """One table's arrays. Weights have a mean of 1, and clusters are numbered from 0."""

    y: Floats
    X: Floats
    offset: Floats | float = 0.0
    strata: Ints | None = None
    weights: Floats | None = None
    clusters: Ints | None = None
    risk: RiskSets | None = None  # of a survival outcome, where it is already known

    def risk_sets(self) -> RiskSets:
        return self.risk or RiskSets(self.y[:, 0], self.y[:, 1], self.weights, self.strata)


class Designs:
    """`designs[i]` builds table i's arrays. `selections` holds each table's rows, or one set."""

    def __init__(
        self,
        imp: Imputations,
        parsed: ParsedFormula,
        family: str,
        selections: Sequence[Ints],
        sampling: Sampling,
    ) -> None:
        self.sampling, self.tables = sampling, Tables(imp, parsed.columns, selections)
        first = self.tables[0]
        self.formula = compile_formula(parsed, first, self.tables.levels, family)
        self._risk: RiskSets | None = None
        self._outcome: Floats | None = None
        if not self.tables.vary(parsed.outcome_columns):
            self._outcome = self.formula.outcome(first)
        strata = [column for factor in self.formula.stratifiers for column in factor.columns]
        if family == "cox" and self._outcome is not None and not self.tables.vary(strata):
            self._risk = self[0].risk_sets()

    def __len__(self) -> int:
        return len(self.tables)

    def __getitem__(self, number: int) -> Design:
        formula, values, rows = self.formula, self.tables[number], self.tables.rows(number)
        y = formula.outcome(values) if self._outcome is None else self._outcome
        X, offset = formula.design(values), formula.offset(values)
        if not math.isfinite((y.T + offset).sum() + X.sum()):
            parts = {formula.outcome.name: y} | {t.name: X[:, t.positions] for t in formula.terms}
            raise _not_finite(parts | {f.text: f(values) for f in formula.offsets}, number)
        weights, clusters = self.weights_of(number), self.sampling.clusters_in(rows)
        return Design(y, X, offset, formula.strata(values), weights, clusters, self._risk)

    def weights_of(self, number: int) -> Floats | None:
        return self.sampling.weights_in(self.tables.rows(number))


def _not_finite(parts: dict[str, Floats], number: int) -> MiceError:
    bad = {
        name: ~np.isfinite(part.reshape(len(part), -1)).all(axis=1) for name, part in parts.items()
    }
    rows = int(np.any(list(bad.values()), axis=0).sum())
    return MiceError(
        f"The term {listing(name for name in bad if bad[name].any())} has no finite value in "
        f"{plural(rows, 'row')} of imputation {number}: a value is outside its domain, or is a "
        "level that imputation 0 lacks. Change the term, or keep the imputations in range with "
        "bounds=."
    )
