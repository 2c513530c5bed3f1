"""`mice.analyze`: impute, fit and pool in one call."""

from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import pandas as pd

from mice.analysis.guard import nonlinear_terms
from mice.analysis.shapes import Probe, Shape
from mice.chain.imputations import Imputations
from mice.chain.imputing import impute
from mice.chain.options import Options, read_options
from mice.data.frames import as_frame
from mice.errors import UnsuitableFormula, require_choice, require_count, require_share
from mice.formulas.outcomes import FAMILIES
from mice.formulas.parsing import ParsedFormula, parse_formula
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

    If a formula has products, powers, ratios, splines or logs, or is a Cox model, the imputations
    are made compatible with it.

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
    if isinstance(model, str):
        described = read_options(frame, derived=options.get("derived"), by=options.get("by"))
        parsed = parse_formula(model, dict.fromkeys([*frame.columns, *described.derived]))
        compatible: dict[str, Any] = {"analysis": model, "family": family} | options
        if _needs_compatibility(frame, parsed, family, described):
            return impute(frame, m, **compatible)
        if "analysis" not in options and _gains_from_compatibility(
            frame, parsed, family, described, options.get("methods")
        ):
            with suppress(UnsuitableFormula):  # such as a rank, which is still a fair analysis
                return impute(frame, m, **compatible)
    return impute(frame, m, **options)


def _needs_compatibility(
    frame: pd.DataFrame, parsed: ParsedFormula, family: str, described: Options
) -> bool:
    if family == "cox":
        return _has_gaps(frame, parsed.columns)
    terms = nonlinear_terms(parsed, frame, described.derived, described.by)
    # Even a product of complete columns must predict the gaps in the model's other columns.
    used = [*parsed.columns, *(column for term in terms for column in term.columns)]
    return bool(terms) and _has_gaps(frame, used)


def _gains_from_compatibility(
    frame: pd.DataFrame, parsed: ParsedFormula, family: str, described: Options, methods: Any
) -> bool:
    """Whether a monotone transform, such as a log, meets gaps whose methods are left to us."""
    factors = [factor for term in parsed.terms for factor in term.factors]
    factors += [parsed.outcome] if family == "gaussian" else []
    factors = [f for f in factors if not f.is_column or f.columns[0] in described.derived]
    if not factors or not (methods is None or isinstance(methods, Mapping)):
        return False
    probe = Probe(frame, described.derived, described.by)
    columns = probe.roots(parsed.columns)
    return (
        _has_gaps(frame, columns)
        and not any(name in (methods or ()) for name in columns)
        and any(probe.factor_shape(f, parsed.context) is Shape.MONOTONE for f in factors)
    )


def _has_gaps(frame: pd.DataFrame, names: Iterable[Hashable]) -> bool:
    return any(name not in frame or frame[name].isna().any() for name in names)
