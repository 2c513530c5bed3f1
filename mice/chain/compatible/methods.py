"""Which method gives a formula column its own model."""

from dataclasses import replace

import numpy as np

from mice.arrays import Floats
from mice.chain.compatible.model import AnalysisModel
from mice.data.column import Column, Kind
from mice.data.numbers import holds_any_number
from mice.errors import MiceError
from mice.imputers import PMM, Cart, Count, Estimator, Forest, Imputer, Normal
from mice.imputers.box_cox import BoxCox
from mice.imputers.function import Function

_MOST_DISCRETE = 20
_LEAST_SPIKE_SHARE = 0.15
_LEAST_DONORS = 30
_MOST_SKEWNESS = 1.0


def compatible_imputer(
    model: AnalysisModel, column: Column, values: Floats, named: Imputer | None, insist: bool
) -> Imputer | None:
    """A column's method, or None for the usual one. With `insist`, `named` is meant for it."""
    if column.name not in model.predictors:
        is_outcome = column.name in model.outcomes and column.kind is Kind.NUMERIC
        return named or (_for_outcome(model, column, values) if is_outcome else None)
    # The likelihood can only choose among what is proposed, so a few donors are too few.
    donors = max(_LEAST_DONORS, len(values) // 4)
    is_narrow = isinstance(named, Cart | Forest | Function) or (
        isinstance(named, Estimator) and column.kind is Kind.NUMERIC
    )
    if named is not None and is_narrow and insist:
        raise MiceError(
            f"Column {column.name!r} is a predictor in the analysis, so its method must offer its "
            f"whole distribution, and {named.name!r} does not. Use 'normal', 'box-cox', 'pmm' or "
            "'count' for numbers, and 'logistic', 'multinomial' or 'ordinal' for levels."
        )
    if isinstance(named, PMM):
        return replace(named, donors=max(donors, named.donors), matching="corrected")
    if named is not None and not is_narrow:
        return named
    if column.kind is not Kind.NUMERIC:
        return None
    if not _is_continuous(column, values):
        return PMM(donors)
    if not BoxCox().objection(column):
        return BoxCox()
    known = values[~np.isnan(values)]
    skewness = np.mean((known - known.mean()) ** 3) / known.std() ** 3
    return PMM(donors) if abs(skewness) > _MOST_SKEWNESS else Normal()


def _for_outcome(model: AnalysisModel, column: Column, values: Floats) -> Imputer | None:
    family, is_plain = (
        model.formula.family,
        model.formula.outcome.name.strip("`") == str(column.name),
    )
    if family == "poisson" and is_plain and holds_any_number(column.dtype):
        return None if Count().objection(column) else Count()
    if family != "gaussian" or not _is_continuous(column, values):
        return None
    if is_plain:
        return Normal()
    return None if BoxCox().objection(column) else BoxCox()


def _is_continuous(column: Column, values: Floats) -> bool:
    counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    repeats = counts.sum() > 2 * len(counts)
    is_discrete = repeats and len(counts) <= _MOST_DISCRETE
    has_spike = counts.max() >= max(5, _LEAST_SPIKE_SHARE * counts.sum())
    return holds_any_number(column.dtype) and not (is_discrete or has_spike)
