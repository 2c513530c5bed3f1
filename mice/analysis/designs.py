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
from mice.formulas.compiled import CompiledFormula, compile_formula
from mice.formulas.factors import Values
from mice.formulas.parsing import ParsedFormula
from mice.models.risk_sets import RiskSets, RiskSetsOfEach, RiskSums

# Tables are fitted together up to these totals: the arrays then stay in the processor's cache,
# and the joint information matrix is quick to factorise.
_STACKED_CELLS, _STACKED_COEFFICIENTS = 2**15, 128


@dataclass(frozen=True, eq=False)
class Design:
    """Some tables' arrays. Weights have a mean of 1, and clusters are numbered from 0.

    `columns` has shape (tables, p, n). `y` and `offset` have a row for each table, and the tables
    share the rest.
    """

    y: Floats
    columns: Floats
    offset: Floats | float
    strata: Ints | None
    weights: Floats | None
    clusters: Ints | None
    risk: RiskSums | None  # of a survival outcome


class Designs:
    """Builds the tables' arrays on request. `selections` holds each table's rows, or one set."""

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
        self._outcome = None
        if not self.tables.vary(parsed.outcome_columns):
            self._outcome = self.formula.outcome(first)
        strata = [column for factor in self.formula.stratifiers for column in factor.columns]
        # Tables can be stacked if they have the same rows and strata. A Cox model's sandwich also
        # needs the same outcome.
        needs_outcome = family == "cox" and sampling.sandwich
        self._alike = not self.tables.vary(
            [*strata, *(parsed.outcome_columns if needs_outcome else ())]
        )
        self._risk: RiskSums | None = None

    def __len__(self) -> int:
        return len(self.tables)

    def stacks(self) -> list[range]:
        """The tables in groups that can be fitted together."""
        p, n = max(len(self.formula.names), 1), len(self.tables.rows(0))
        most = max(min(_STACKED_CELLS // n, _STACKED_COEFFICIENTS) // p, 1) if self._alike else 1
        size = math.ceil(len(self) / math.ceil(len(self) / most))
        return [range(len(self))[start : start + size] for start in range(0, len(self), size)]

    def build(self, numbers: Sequence[int]) -> Design:
        """The arrays of one table, or of one of the `stacks`."""
        formula, tables = self.formula, [self.tables[number] for number in numbers]
        rows, fixed = self.tables.rows(numbers[0]), self._outcome
        y = np.array([formula.outcome(values) if fixed is None else fixed for values in tables])
        columns = np.empty((len(tables), len(formula.names), len(rows)))
        for term in formula.terms:
            if self.tables.vary(term.columns):
                for own, values in zip(columns, tables, strict=True):
                    own[term.positions] = term(values).T
            else:
                columns[:, term.positions] = term(tables[0]).T
        offset = np.array([formula.offset(values) for values in tables]) if formula.offsets else 0.0
        if not math.isfinite(y.sum() + columns.sum() + np.sum(offset)):
            for number, values in zip(numbers, tables, strict=True):
                _require_finite(formula, values, number)
        strata, weights = formula.strata(tables[0]), self.weights_of(numbers[0])
        risk = self._risk_sets(y, weights, strata) if formula.family == "cox" else None
        return Design(y, columns, offset, strata, weights, self.sampling.clusters_in(rows), risk)

    def weights_of(self, number: int) -> Floats | None:
        return self.sampling.weights_in(self.tables.rows(number))

    def _risk_sets(self, y: Floats, weights: Floats | None, strata: Ints | None) -> RiskSums:
        each = (RiskSets(time, event, weights, strata) for time, event in y.mT)
        if self._alike and self._outcome is not None:
            self._risk = self._risk or next(each)
            return self._risk
        return next(each) if len(y) == 1 else RiskSetsOfEach(list(each))


def _require_finite(formula: CompiledFormula, values: Values, number: int) -> None:
    parts = {formula.outcome.name: formula.outcome(values)}
    parts |= {term.name: term(values) for term in formula.terms if term.names}
    parts |= {factor.text: factor(values) for factor in formula.offsets}
    bad = {
        name: ~np.isfinite(part.reshape(len(part), -1)).all(axis=1) for name, part in parts.items()
    }
    if not (rows := int(np.any(list(bad.values()), axis=0).sum())):
        return
    raise MiceError(
        f"The term {listing(name for name in bad if bad[name].any())} has no finite value in "
        f"{plural(rows, 'row')} of imputation {number}: a value is outside its domain, or is a "
        "level that imputation 0 lacks. Change the term, or keep the imputations in range with "
        "bounds=."
    )
