"""A formula compiled on one completed table, and then evaluated on plain arrays for any rows."""

import itertools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from mice.arrays import Floats, Ints
from mice.errors import MiceError
from mice.formulas.factors import MOST_LEVELS, Factor, Levels, Values
from mice.formulas.outcomes import Outcome
from mice.formulas.parsing import Expression, ParsedFormula, ParsedTerm


class CodedFactor:
    """A factor's columns: all of them or, if `reduced`, those that the intercept does not span."""

    def __init__(self, factor: Factor, reduced: bool) -> None:
        self.factor, self._first = factor, int(reduced)
        self._coding: Floats | None = None
        fields, layout = factor.fields and factor.fields[self._first :], "{name}[{field}]"
        if factor.levels is not None:
            coding, fields, layout = _contrast_coding(factor, factor.levels, reduced)
            self._coding = np.vstack([coding, np.full(len(fields), np.nan)]).T.copy()
        self.names = [factor.text]
        if fields is not None:
            self.names = [layout.format(name=factor.text, field=field) for field in fields]

    def __call__(self, values: Values) -> Floats:
        """Shape (k, n)."""
        if self._coding is None:
            return self.factor(values).T[self._first :]
        return np.asarray(self._coding.take(self.factor(values), axis=1))


@dataclass(frozen=True, eq=False)
class Term:
    """Call it with arrays to get its columns, shape (n, k), with NaN outside its domain.

    Attributes
    ----------
    columns
        The table's columns that it reads.
    factors
        Its factors' expressions, such as ("log(x)", "g"). The intercept has none.
    names, positions
        Its coefficients' names, and where they stand among all.
    """

    name: str
    columns: tuple[Hashable, ...]
    factors: tuple[str, ...]
    names: tuple[str, ...]
    positions: slice
    _products: tuple[tuple[CodedFactor, ...], ...]
    _scale: float

    def __call__(self, values: Values) -> Floats:
        blocks = []
        for product in self._products:
            block = product[0](values) if product else np.ones((1, _length(values)))
            for factor in product[1:]:  # the first factor's columns vary fastest
                block = (factor(values)[:, None] * block).reshape(-1, block.shape[1])
            blocks.append(block)
        if len(blocks) != 1:
            blocks = [np.concatenate([np.empty((0, _length(values))), *blocks])]
        return blocks[0].T if self._scale == 1 else self._scale * blocks[0].T


@dataclass(frozen=True, eq=False)
class CompiledFormula:
    """`outcome(values)`, `design(values)`, `offset(values)` and `strata(values)`, on one basis."""

    parsed: ParsedFormula
    family: str
    levels: Levels
    outcome: Outcome
    terms: tuple[Term, ...]
    offsets: tuple[Factor, ...]
    stratifiers: tuple[Factor, ...]
    factors: dict[Expression, Factor]  # all those of the right-hand side

    @cached_property
    def names(self) -> list[str]:
        return [name for term in self.terms for name in term.names]

    @property
    def row_wise(self) -> bool:
        """False if a term, such as a rank or a lag, can only be evaluated on a whole table."""
        return all(factor.row_wise for factor in (self.outcome.factor, *self.factors.values()))

    def design(self, values: Values) -> Floats:
        X = np.empty((_length(values), len(self.names)), order="F")
        for term in self.terms:
            X[:, term.positions] = term(values)
        return X

    def offset(self, values: Values) -> Floats | float:
        return sum((factor(values)[:, 0] for factor in self.offsets), 0.0)

    def strata(self, values: Values) -> Ints | None:
        """A Cox model's stratum for each row, as a code; None without strata()."""
        codes: Ints | None = None
        for factor in self.stratifiers:
            size = len(factor.levels or ()) + 1
            codes = factor(values) + (0 if codes is None else size * codes)
        return codes


def compile_formula(
    parsed: ParsedFormula, values: Values, levels: Levels, family: str = "gaussian"
) -> CompiledFormula:
    """Freeze a formula's levels, knots and centres on one completed table.

    Parameters
    ----------
    values
        An array for each of `parsed.columns`: numbers in their own units, or level codes.
    levels
        For each labelled column, the labels of codes 0, 1, ... False and True count as 0 and 1.
    """
    expressions = dict.fromkeys(factor for term in parsed.terms for factor in term.factors)
    factors = {each: Factor(each, parsed.context, values, levels) for each in expressions}
    outcome = Outcome(Factor(parsed.outcome, parsed.context, values, levels), family, values)
    special: dict[str, list[Factor]] = {"offset": [], "strata": []}
    ordinary = []
    for term in parsed.terms:
        if not any(factor.function in special for factor in term.factors):
            ordinary.append(term)
        elif len(term.factors) == 1:
            special[term.factors[0].function].append(factors[term.factors[0]])
        else:
            raise MiceError(f"offset() and strata() cannot be in a product; got {term.name!r}.")
    if special["strata"] and family != "cox":
        raise MiceError("strata() belongs to family='cox'. Use C() for a factor.")
    if any(factor.levels is not None or factor.fields for factor in special["offset"]):
        raise MiceError("offset() needs one number per row, as in offset(log(exposure)).")
    if family == "cox":  # the baseline hazard plays the intercept's part
        ordinary = [ParsedTerm(()), *(term for term in ordinary if term.factors)]
    terms = _build_terms(ordinary, factors, with_intercept=family != "cox")
    offsets, stratifiers = tuple(special["offset"]), tuple(special["strata"])
    return CompiledFormula(parsed, family, levels, outcome, terms, offsets, stratifiers, factors)


def _build_terms(
    parsed: Sequence[ParsedTerm], factors: dict[Expression, Factor], with_intercept: bool
) -> tuple[Term, ...]:
    listed = list(factors)
    shape = tuple(tuple(listed.index(factor) for factor in term.factors) for term in parsed)
    structure = _structure(shape, tuple(factor.spans_intercept for factor in factors.values()))
    needed = {pair for scopes in structure for scope in scopes for pair in scope}
    coded = {(i, reduced): CodedFactor(factors[listed[i]], reduced) for i, reduced in needed}
    terms, start = [], 0
    for term, scopes in zip(parsed, structure, strict=True):
        if not (term.factors or with_intercept):
            continue
        products = tuple(tuple(coded[pair] for pair in scope) for scope in scopes)
        names = tuple(
            ":".join(reversed(parts)) or "Intercept"
            for product in products
            for parts in itertools.product(*(factor.names for factor in reversed(product)))
        )
        texts = tuple(factor.text for factor in term.factors)
        positions = slice(start, start := start + len(names))
        terms.append(Term(term.name, term.columns, texts, names, positions, products, term.scale))
    return tuple(terms)


@lru_cache(maxsize=256)
def _structure(
    terms: tuple[tuple[int, ...], ...], spans_intercept: tuple[bool, ...]
) -> list[list[list[tuple[int, bool]]]]:
    """Per term, the products of (factor, reduced) that formulaic picks to keep the rank full.

    That choice depends only on which factors span the intercept, so two stand-in rows settle it.
    """
    import pandas as pd
    from formulaic import Formula

    if not terms:
        return []
    stand_ins = {
        f"f{i}": pd.Categorical(["a", "b"]) if spans else [0.0, 1.0]
        for i, spans in enumerate(spans_intercept)
    }
    formula = Formula([":".join(f"f{i}" for i in term) or "1" for term in terms], _ordering="none")
    matrix = formula.get_model_matrix(pd.DataFrame(stand_ins, index=[0, 1]), output="numpy")
    return [
        [[(int(f.factor.expr[1:]), f.reduced) for f in scope.factors] for scope in row.scoped_terms]
        for row in matrix.model_spec.structure
    ]


def _contrast_coding(
    factor: Factor, levels: list[Any], reduced: bool
) -> tuple[Floats, list[Any], str]:
    from formulaic.transforms.contrasts import Contrasts, CustomContrasts, TreatmentContrasts

    if len(levels) > MOST_LEVELS:
        raise MiceError(
            f"The term {factor.text!r} has {len(levels):,} levels, and a formula takes at most "
            f"{MOST_LEVELS:,}. Leave it out, or merge levels."
        )
    if len(levels) == 1 and reduced:
        raise MiceError(
            f"The term {factor.text!r} has only the level {levels[0]!r} in these rows. Remove it "
            "from the formula."
        )
    if factor.contrasts is None:  # the usual case, which needs no DataFrame
        layout = TreatmentContrasts().get_factor_format(levels, reduced)
        return np.eye(len(levels))[:, int(reduced) :], levels[int(reduced) :], layout
    contrasts = factor.contrasts
    try:
        contrasts = contrasts() if isinstance(contrasts, type) else contrasts
        contrasts = contrasts if isinstance(contrasts, Contrasts) else CustomContrasts(contrasts)
        coding = contrasts.get_coding_matrix(levels, reduced_rank=reduced)
    except (ValueError, TypeError, IndexError) as error:
        raise MiceError(f"The contrasts of {factor.text!r} cannot be used: {error}") from error
    fields = list(contrasts.get_coding_column_names(levels, reduced_rank=reduced))
    return coding.to_numpy(np.float64), fields, contrasts.get_factor_format(levels, reduced)


def _length(values: Values) -> int:
    return len(next(iter(values.values())))
