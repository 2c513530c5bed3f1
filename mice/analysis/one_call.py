"""`mice.analyze`: impute, fit and pool in one call."""

from collections.abc import Hashable, Iterable
from typing import Any

import pandas as pd

from mice.analysis.guard import nonlinear_terms
from mice.chain.imputations import Imputations
from mice.chain.imputing import impute
from mice.chain.options import read_options
from mice.data.frames import as_frame
from mice.errors import require_choice, require_count, require_share
from mice.formulas.outcomes import FAMILIES
from mice.formulas.parsing import parse_formula
from mice.pooling.pooled import Pooled


def analyze(
    data: Any,
    model: Any,
    family: str = "gaussian",
    *,
    m: int = 20,
    subset: Any = None,
    robust: bool = False,
    check: bool = True,
    alpha: float = 0.05,
    **options: Any,
) -> Pooled:
    """Impute a table, fit a model to each completed table, and pool the fits.

    If a formula has products, powers, ratios or splines, or is a Cox model, the imputations are
    made compatible with it.

    Parameters
    ----------
    data
        The incomplete table. All of its columns help to impute, whether in the model or not.
    model, family, subset, robust, check
        As for `Imputations.analyze`.
    m
        The number of imputations.
    alpha
        Intervals have level 1 - alpha.
    **options
        Passed to `mice.impute`, such as `seed`.
    """
    require_share("alpha", alpha)
    imp = impute_for(data, model, family, m=m, **options)
    n_jobs = 1 if options.get("n_jobs") == 1 else "auto"
    fits = imp.analyze(model, family, subset=subset, robust=robust, check=check, n_jobs=n_jobs)
    return fits.pool(alpha)


def impute_for(
    data: Any, model: Any, family: str = "gaussian", *, m: int = 20, **options: Any
) -> Imputations:
    """Imputations that suit a model."""
    frame = as_frame(data)
    require_choice("family", family, FAMILIES)
    require_count("m, to pool,", m, least=2)
    if isinstance(model, str) and _needs_compatibility(frame, model, family, options):
        options = {"analysis": model, "family": family} | options
    return impute(frame, m, **options)


def _needs_compatibility(
    frame: pd.DataFrame, formula: str, family: str, options: dict[str, Any]
) -> bool:
    described = read_options(frame, derived=options.get("derived"), by=options.get("by"))
    parsed = parse_formula(formula, dict.fromkeys([*frame.columns, *described.derived]))

    def has_gaps(names: Iterable[Hashable]) -> bool:
        return any(name not in frame or frame[name].isna().any() for name in names)

    if family == "cox":
        return has_gaps(parsed.columns)
    terms = nonlinear_terms(parsed, frame, described.derived, described.by)
    # Even a product of complete columns must predict the gaps in the model's other columns.
    return bool(terms) and has_gaps([*parsed.columns, *(c for t in terms for c in t.columns)])
