"""The analysis formula, evaluated on a chain's current values or on candidates for its gaps."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from mice.arrays import Cells, Floats, Mask
from mice.chain.dependencies import Dependencies, in_order
from mice.chain.rules import Rule
from mice.chain.workspace import Workspace
from mice.data.column import MODELLED, Column, Kind
from mice.data.frames import as_series
from mice.data.numbers import to_numbers
from mice.data.schema import read_column
from mice.display import plural
from mice.errors import UnsuitableFormula, listing
from mice.formulas.compiled import CompiledFormula, Term, compile_formula
from mice.formulas.outcomes import Outcome
from mice.formulas.parsing import parse_formula
from mice.lazy import pd

type Arrays = dict[Hashable, Floats]


class Variable:
    """A column as formulas take it: numbers in their own units, or level codes."""

    def __init__(self, column: Column, encoded: Floats) -> None:
        self.column, self.gaps = column, np.isnan(encoded)
        self._numbers = to_numbers(as_series(column.distinct))
        self.labels = column.levels if self._numbers is None else None
        self.known = self.from_encoded(np.nan_to_num(encoded), exactly=True)

    def from_encoded(self, values: Floats, exactly: bool) -> Floats:
        """`exactly` restores observed values to the last digit, for terms such as I(x == 0.5)."""
        if self._numbers is None:
            return values
        if self.column.kind is not Kind.NUMERIC:
            return self._numbers.take(np.rint(values).astype(np.intp), mode="clip")
        numbers, support = self.column.unstandardise(values), self.column.support
        if exactly:
            inside = (values >= support[0]) & (values <= support[-1])
            return np.where(inside, np.interp(values, support, self._numbers), numbers)
        if self.column.whole:
            return np.where(np.abs(np.rint(numbers) - numbers) < 1e-6, np.rint(numbers), numbers)
        return numbers

    def from_series(self, series: pd.Series) -> Floats:
        numbers = None if self.labels is not None else to_numbers(series)
        return np.nan_to_num(self.column.encode(series)) if numbers is None else numbers

    def as_cells(self, array: Floats) -> Cells:
        if self._numbers is None:
            return self.column.decode(array)
        if self.column.dtype.kind in "iuf":
            return array
        return self.column.distinct.take(
            self._numbers.searchsorted(array).clip(max=len(self._numbers) - 1)
        )


@dataclass(frozen=True, eq=False)
class AnalysisModel:
    formula: CompiledFormula
    variables: dict[Hashable, Variable]  # the formula's columns, and what they are derived from
    derived: dict[Hashable, Rule]  # each after those that it reads
    predictors: frozenset[Hashable]  # as columns that are not derived
    outcomes: frozenset[Hashable]

    def current(
        self, workspace: Workspace, donated: frozenset[Hashable]
    ) -> tuple[Arrays, dict[Hashable, Mask]]:
        """Every variable's array, and for each follow-up a mask of the rows that lack it."""
        arrays, absent = {}, {}
        for name, variable in self.variables.items():
            arrays[name], place = variable.known, workspace.table.gaps.get(name)
            if name in workspace.table.rules.gates:
                absent[name] = np.isnan(workspace.column(name))
            if place is not None and name not in self.derived:
                arrays[name] = arrays[name].copy()
                cells = np.nan_to_num(workspace.cells[place.slots])
                arrays[name][place.rows] = variable.from_encoded(cells, name in donated)
        gaps = {name: self.variables[name].gaps for name in self.derived}
        return _derive(self.variables, self.derived, arrays, gaps), absent

    def changed_by(self, names: set[Hashable]) -> set[Hashable]:
        changed = set(names)
        for name, rule in self.derived.items():
            if not changed.isdisjoint(rule.sources):
                changed.add(name)
        return changed

    def rederive(self, arrays: Arrays, gaps: Mapping[Hashable, Mask]) -> Arrays:
        return _derive(self.variables, self.derived, arrays, gaps)


def _derive(
    variables: Mapping[Hashable, Variable],
    rules: Mapping[Hashable, Rule],
    arrays: Arrays,
    gaps: Mapping[Hashable, Mask],
) -> Arrays:
    """Recompute the cells that `gaps` marks."""
    for name, rule in rules.items():
        if name in gaps and gaps[name].any():
            sources = (variables[source].as_cells(arrays[source]) for source in rule.sources)
            computed = variables[name].from_series(rule(rule.table(sources)))
            arrays[name] = np.where(gaps[name], computed, arrays[name])
    return arrays


def read_analysis(
    text: str,
    family: str,
    frame: pd.DataFrame,
    columns: Mapping[Hashable, Column],
    values: Mapping[Hashable, Floats],
    rules: Dependencies,
) -> AnalysisModel:
    parsed = parse_formula(text, frame.columns)
    needed = list(parsed.columns)
    for name in needed:  # grows as it goes
        if name in rules.derived:
            needed += [source for source in rules.derived[name].sources if source not in needed]
    variables = {name: _variable(frame[name], columns[name], values[name]) for name in needed}
    order = in_order({n: rules.derived[n].sources for n in needed if n in rules.derived})
    derived = {name: rules.derived[name] for name in order}

    # Knots and centres are settled on a table with arbitrary observed values in its gaps.
    rng, arrays = np.random.default_rng(0), {}
    for name, variable in variables.items():
        donors = variable.known if variable.gaps.all() else variable.known[~variable.gaps]
        arrays[name] = np.where(variable.gaps, rng.choice(donors, len(frame)), variable.known)
    gaps = {name: variables[name].gaps for name in derived}
    arrays = _derive(variables, derived, arrays, gaps)
    levels = {name: v.labels for name, v in variables.items() if v.labels is not None}
    formula = compile_formula(parsed, arrays, levels, family)

    half = _derive(
        variables,
        derived,
        {n: a[::2] for n, a in arrays.items()},
        {n: g[::2] for n, g in gaps.items()},
    )
    if not formula.row_wise or not all(
        np.allclose(half[n], arrays[n][::2], equal_nan=True) for n in derived
    ):
        raise UnsuitableFormula(
            f"analysis={text!r} uses a term or a derived column that looks at other rows, such as "
            "a rank, a lag or a mean. Write it row by row; center(x) and scale(x) are allowed."
        )
    _require_domain(formula, variables, arrays)
    # A stratum has a baseline hazard of its own, which no candidate value could be weighed by.
    strata = rules.roots(name for factor in formula.stratifiers for name in factor.columns)
    predictors = rules.roots(parsed.predictor_columns) - strata
    outcomes = (rules.roots(parsed.outcome_columns) | strata) - predictors
    return AnalysisModel(formula, variables, derived, frozenset(predictors), frozenset(outcomes))


def _variable(series: pd.Series, column: Column, encoded: Floats) -> Variable:
    if column.kind not in MODELLED:
        if gaps := int(np.isnan(encoded).sum()):
            raise UnsuitableFormula(
                f"The analysis uses column {column.name!r}, whose {plural(gaps, 'gap')} are not "
                "imputed. Have it imputed, or leave it out of the model."
            )
        column, encoded = read_column(column.name, series, MODELLED)
    return Variable(column, encoded)


def _require_domain(
    formula: CompiledFormula, variables: Mapping[Hashable, Variable], arrays: Arrays
) -> None:
    terms: list[Outcome | Term] = [formula.outcome, *formula.terms]
    for term in terms:
        undefined = ~np.isfinite(term(arrays).reshape(len(next(iter(arrays.values()))), -1)).all(1)
        for name in term.columns:
            undefined &= ~variables[name].gaps
        if undefined.any():
            raise UnsuitableFormula(
                f"The term {term.name!r} has no finite value in {plural(undefined.sum(), 'row')} "
                f"with {listing(term.columns)} observed. Change the term, or correct those rows."
            )
