"""Fitting a formula, or a user's function, to every completed table."""

import copy
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from mice.analysis.adapters import as_estimates, dropped_rows, flipped_event, has_converged
from mice.analysis.designs import Designs
from mice.analysis.families import Regression, fit_design
from mice.analysis.fits import Fits
from mice.analysis.guard import require_allowed
from mice.analysis.model import FormulaModel
from mice.analysis.sampling import INHERIT, Sampling, choose_sampling
from mice.analysis.tables import select_rows
from mice.arrays import Floats, Ints
from mice.chain.imputations import Imputations
from mice.display import plural
from mice.errors import MiceError, listing, require_choice, warn
from mice.formulas.outcomes import FAMILIES
from mice.formulas.parsing import parse_formula
from mice.parallel.backends import check_n_jobs, for_joblib, on_cluster, received, shared
from mice.parallel.threads import single_threaded
from mice.pooling.estimates import Estimates

# Threads pay once a fit takes this many seconds: by then NumPy does nearly all of the work.
_WORTH_THREADS = 0.02


def analyze_imputations(
    imp: Imputations,
    model: Any,
    family: str = "gaussian",
    *,
    subset: Any = None,
    weights: Any = INHERIT,
    cluster: Any = INHERIT,
    robust: bool = False,
    check: bool = True,
    n_jobs: Any = "auto",
) -> Fits:
    """Fit one model to every table.

    Parameters
    ----------
    model
        A formula, or a function of one completed table that returns a fitted model or a
        `mice.Estimates`.
    family
        For a formula: "gaussian", "binomial", "poisson", or "cox" with "Surv(time, event) ~ x".
    subset
        The rows to use: a function of a completed table, or a mask.
    weights, cluster
        For a formula: the columns of sampling weights and of clusters, which both give sandwich
        standard errors. Default: those given to `mice.impute`. None turns them off.
    robust
        For a formula: sandwich standard errors without weights or clusters.
    check
        False fits a formula whose terms the imputations did not allow for, and silences the
        warning about a function's identical fits.
    n_jobs
        "auto" fits a slow formula in threads. A function runs in other processes only if a
        number is given or Dask is joblib's back end, since its side effects would be lost there.
    """
    require_choice("family", family, FAMILIES)
    require_choice("robust", robust, (True, False))
    check_n_jobs(n_jobs)
    sampling = choose_sampling(imp, weights, cluster, robust)
    if isinstance(model, str):
        parsed, selections = parse_formula(model, imp.plan), select_rows(imp, subset)
        designs = Designs(imp, parsed, family, selections, sampling)
        if check:
            require_allowed(imp, parsed, family, selections[0])
        return _fit_formula(designs, n_jobs)
    if not callable(model):
        raise MiceError(
            "The model must be a formula such as 'y ~ x', or a function of one completed table; "
            f"got {type(model).__name__}."
        )
    if robust or any(option is not INHERIT and option is not None for option in (weights, cluster)):
        raise MiceError(
            "weights, cluster and robust apply to formulas. A function must apply them itself."
        )
    fits, estimates = _fit_function(imp, model, select_rows(imp, subset), n_jobs)
    _review(fits, estimates, should_differ=check and bool(imp.filled))
    return Fits(fits, estimates, _reminder(sampling))


def _fit_formula(designs: Designs, n_jobs: Any) -> Fits:
    formula, elsewhere = designs.formula, on_cluster(n_jobs)
    sent = shared(designs) if elsewhere else designs

    def fit(stacks: list[range], near: Floats | None, parallel: bool) -> list[Regression]:
        if not (stacks and (parallel or elsewhere)):
            return [each for stack in stacks for each in _fit_stack(designs, stack, near)]
        from joblib import Parallel, delayed

        run = Parallel(for_joblib(n_jobs), require=None if elsewhere else "sharedmem")
        return [*chain(*run(delayed(_fit_elsewhere)(sent, stack, near) for stack in stacks))]

    with single_threaded():
        start, stacks = time.thread_time(), designs.stacks()
        fits = fit(stacks[:1], None, parallel=False)
        is_slow = time.thread_time() - start > _WORTH_THREADS
        parallel = is_slow if n_jobs == "auto" else n_jobs not in (1, None)
        fits += fit(stacks[1:], fits[0].estimates.values, parallel)
    heading = [f"{FAMILIES[formula.family]} regression: {formula.parsed.text}"]
    if formula.outcome.event:
        heading.append(f"Models the odds of {formula.outcome.event}.")
    heading += designs.sampling.describe()
    estimates = tuple(fit.estimates for fit in fits)
    return Fits(estimates, estimates, tuple(heading), FormulaModel(designs, tuple(fits)))


def _fit_stack(designs: Designs, numbers: range, near: Floats | None) -> list[Regression]:
    formula, design, sandwich = designs.formula, designs.build(numbers), designs.sampling.sandwich
    try:
        with _naming(numbers[0]):
            return fit_design(design, formula.names, formula.family, sandwich, near)
    except MiceError:
        if len(numbers) == 1:
            raise
    # One by one, to find the table that is at fault.
    return [fit for k in numbers for fit in _fit_stack(designs, range(k, k + 1), near)]


def _fit_elsewhere(sent: Any, numbers: range, near: Floats | None) -> list[Regression]:
    with single_threaded():
        return _fit_stack(received(sent), numbers, near)


def _fit_function(
    imp: Imputations, function: Callable[..., Any], selections: list[Ints], n_jobs: Any
) -> tuple[tuple[Any, ...], tuple[Estimates, ...]]:
    numbers = range(len(imp))
    if n_jobs in ("auto", 1, None) and not on_cluster(n_jobs):
        results = [_call(function, imp, selections, number) for number in numbers]
    else:
        from joblib import Parallel, delayed

        # The chains' states are of no use to a fit, and as large as the filled cells.
        sent, n_jobs = shared(replace(imp, run=None)), for_joblib(n_jobs)
        jobs = (delayed(_call_elsewhere)(function, sent, selections, k) for k in numbers)
        results = []
        for result, messages in Parallel(n_jobs)(jobs):
            results.append(result)
            for message in messages:
                warnings.warn(message, stacklevel=4)
    return tuple(fit for fit, _ in results), tuple(estimates for _, estimates in results)


def _call(
    function: Callable[..., Any], imp: Imputations, selections: list[Ints], number: int
) -> tuple[Any, Estimates]:
    table, rows = received(imp)[number], selections[number % len(selections)]
    with _naming(number):
        fit = function(table if len(rows) == len(table) else table.iloc[rows].copy())
        if dropped := dropped_rows(fit):
            raise MiceError(
                f"statsmodels left out {plural(dropped, 'row')} in which a term has no value, and "
                "rows are never dropped silently. Have those gaps imputed, or choose the rows "
                "with subset=."
            )
        # A lifelines fitter returns itself, so a reused one would be overwritten by the next fit.
        return copy.copy(fit) if hasattr(fit, "params_") else fit, as_estimates(fit)


def _call_elsewhere(*arguments: Any) -> tuple[tuple[Any, Estimates], list[Any]]:
    """Another process's warnings would be lost."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return _call(*arguments), [warning.message for warning in caught]


def _review(fits: Sequence[Any], estimates: Sequence[Estimates], should_differ: bool) -> None:
    first, *others = estimates
    if should_differ and others and all(np.array_equal(e.values, first.values) for e in others):
        warn(
            "All the fits are identical, although the tables differ in their imputed cells. The "
            "function probably ignores its argument, as in lambda d: ols('y ~ x', df). If its "
            "model uses no imputed cell, pass check=False."
        )
    if stuck := [number for number, fit in enumerate(fits) if not has_converged(fit)]:
        warn(
            f"The fit did not converge in imputation {listing(stuck)}, so the pooled result may be "
            "wrong. Allow more iterations, or simplify the model."
        )
    if event := flipped_event(fits[0]):
        warn(
            f"statsmodels models the odds of the first level, {event}, which flips every sign. "
            "Make the outcome 0 or 1, or use a formula with family='binomial'."
        )


def _reminder(sampling: Sampling) -> tuple[str, ...]:
    named = [f"weights ({sampling.weights})"] if sampling.weights is not None else []
    named += [f"clusters ({sampling.cluster})"] if sampling.cluster is not None else []
    return (f"The {' and '.join(named)} count only if the function used them.",) if named else ()


@contextmanager
def _naming(number: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = str(error) if isinstance(error, MiceError) else f"{type(error).__name__}: {error}"
        raise MiceError(f"The fit to imputation {number} failed. {cause}") from error
