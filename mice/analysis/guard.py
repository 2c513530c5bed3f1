"""Refusing an analysis that is richer than the model that made the imputations."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mice.analysis.shapes import CompletedProbe, Probe, Shape, spans
from mice.arrays import Floats, Ints, Mask
from mice.chain.imputations import Imputations
from mice.chain.options import FrameFunction
from mice.errors import MiceError, MissingFunction, listing
from mice.formulas.parsing import Expression, ParsedFormula, parse_formula

_TOLERATED_SHARE = 0.05


@dataclass(frozen=True)
class NonlinearTerm:
    """`columns` are the root columns: a computed column counts as its sources."""

    name: str
    columns: tuple[Hashable, ...]
    factors: tuple[Expression, ...]


def nonlinear_terms(
    parsed_formula: ParsedFormula,
    frame: pd.DataFrame,
    derived_functions: Mapping[Hashable, FrameFunction] | None = None,
    by: Sequence[Hashable] = (),
) -> list[NonlinearTerm]:
    """The products, ratios, powers and splines, which chained equations do not allow for.

    A term passes if it is linear in its columns, or is one column's classes or its only monotone
    transform: x**2 is a curve beside x, even where x is positive. Products with the `by` columns
    pass. `frame` may have gaps, and may lack the derived columns.
    """
    computed = derived_functions or {}
    if _is_plain(parsed_formula, computed):
        return []
    return _nonlinear(parsed_formula, Probe(frame, computed, by))


def require_allowed(imp: Imputations, parsed: ParsedFormula, family: str, rows: Ints) -> None:
    """Raise unless the imputations allow for the formula, or hardly touch its non-linear terms."""
    if imp.run is None or not imp.filled:
        return
    options = imp.run.options
    computed = {**options.derived, **{name: rule.function for name, rule in imp.assigned}}
    if _is_plain(parsed, computed) or parsed.text == options.analysis:
        return
    data = imp.data
    model = None if options.analysis is None else parse_formula(options.analysis, imp.plan)
    try:
        probe = Probe(data, computed, options.by)
    except MissingFunction:
        sources = {name: imp.plan[name].predictors for name in computed}
        probe = CompletedProbe(imp[0], sources, options.by)
    outcome_gaps = _imputed(imp, probe, parsed.outcome_columns, len(data))
    shares = {}
    for term in _nonlinear(parsed, probe):
        read = [column for factor in term.factors for column in factor.columns]
        touched = _imputed(imp, probe, read, len(data))
        if not _predicted_the_outcome(imp, probe, parsed, term):
            touched |= outcome_gaps
        share = float(touched[rows].mean())
        if share > _TOLERATED_SHARE and not _was_modelled(model, probe, parsed, term):
            shares[term.name] = share
    if shares:
        raise _refusal(imp, parsed, family, shares)


def _is_plain(parsed: ParsedFormula, computed: Mapping[Hashable, FrameFunction]) -> bool:
    return all(
        len(term.factors) == 1 and factor.is_column and factor.columns[0] not in computed
        for term in parsed.terms
        for factor in term.factors
    )


def _nonlinear(parsed: ParsedFormula, probe: Probe) -> list[NonlinearTerm]:
    shapes = {}
    for term in parsed.terms:
        factors = tuple(f for f in term.factors if not probe.is_free(f.columns))
        if factors:
            shape = probe.factor_shape(factors[0], parsed.context) if not factors[1:] else None
            shapes[NonlinearTerm(term.name, probe.roots(term.columns), factors)] = shape
    smooth = {t.factors[0] for t, s in shapes.items() if s in (Shape.LINEAR, Shape.MONOTONE)}
    forms = Counter(frozenset(probe.roots(factor.columns)) for factor in smooth)

    def is_curve(term: NonlinearTerm) -> bool:
        return forms[frozenset(probe.roots(term.factors[0].columns))] > 1

    return [
        term
        for term, shape in shapes.items()
        if shape in (None, Shape.OTHER) or (shape is Shape.MONOTONE and is_curve(term))
    ]


def _imputed(imp: Imputations, probe: Probe, columns: Sequence[Hashable], n: int) -> Mask:
    """The rows with an imputed cell. One that is computed from observed cells is not imputed."""
    touched = np.zeros(n, dtype=bool)
    for column in columns:
        if column in imp.filled:
            rows, sources = imp.filled[column].rows, probe.sources(column)
            touched[rows] |= _imputed(imp, probe, sources, n)[rows] if sources else True
    return touched


def _predicted_the_outcome(
    imp: Imputations, probe: Probe, parsed: ParsedFormula, term: NonlinearTerm
) -> bool:
    """Whether the term is a derived column, and as such was in the outcome's own model."""
    if len(term.factors) > 1 or not term.factors[0].is_column:
        return False
    drawn = [name for name in probe.roots(parsed.outcome_columns) if name in imp.filled]
    return all(term.factors[0].columns[0] in imp.plan[name].predictors for name in drawn)


def _was_modelled(
    model: ParsedFormula | None, probe: Probe, parsed: ParsedFormula, term: NonlinearTerm
) -> bool:
    """Whether the `analysis=` model of the same outcome spans the term, however it is written."""
    if model is None:
        return False
    if {*probe.roots(model.outcome_columns)} != {*probe.roots(parsed.outcome_columns)}:
        return False
    if any({*term.factors} == {*other.factors} for other in model.terms):
        return True
    related = [t for t in model.terms if {*probe.roots(t.columns)} <= {*term.columns}]
    allowed = [_product(probe, model, other.factors) for other in related]
    X = np.column_stack([np.ones(probe.size), *allowed])
    return spans(X, _product(probe, parsed, term.factors))


def _product(probe: Probe, parsed: ParsedFormula, factors: Sequence[Expression]) -> Floats:
    product = np.ones((probe.size, 1))
    for factor in factors:
        matrix = probe.evaluate(factor, parsed.context)[0].matrix
        product = (product[:, :, None] * matrix[:, None]).reshape(len(product), -1)
    return product


def _refusal(
    imp: Imputations, parsed: ParsedFormula, family: str, shares: dict[str, float]
) -> MiceError:
    arguments = f"analysis={parsed.text!r}" + f", family={family!r}" * (family != "gaussian")
    if assigned := [name for name, _ in imp.assigned if name in parsed.columns]:
        arguments += ", derived={" + ", ".join(f"{name!r}: ..." for name in assigned) + "}"
    return MiceError(
        f"The imputations did not allow for {listing(shares)} (a product, ratio, power or spline), "
        f"and {max(shares.values()):.0%} of rows have an imputed cell in that term or in the "
        "outcome, so its estimate would be biased, usually towards zero. Impute with "
        f"mice.impute(data, {arguments}), or pass check=False to fit it anyway."
    )
