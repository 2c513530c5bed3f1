"""`mice.impute`: from a table to its imputations."""

import secrets
from typing import Any

import numpy as np
import pandas as pd

from mice.chain.compiling import compile_program
from mice.chain.crew import cores_at_once
from mice.chain.decoding import decode_chains
from mice.chain.events import warn_of
from mice.chain.imputations import Imputations, Run
from mice.chain.memory import require_memory
from mice.chain.options import Options, read_options
from mice.chain.review import describe_plan, review
from mice.chain.runner import run_chains
from mice.chain.sampler import ChainState, new_chain
from mice.chain.specification import specify
from mice.chain.traces import Traces
from mice.data.frames import as_frame
from mice.errors import MiceError, require_count
from mice.parallel.backends import check_n_jobs
from mice.parallel.threads import single_threaded


def impute(
    data: Any,
    m: int = 20,
    *,
    iterations: int | str = "auto",
    methods: Any = None,
    predictors: Any = None,
    skip: Any = (),
    derived: Any = None,
    only_if: Any = None,
    bounds: Any = None,
    shift: Any = None,
    by: Any = None,
    weights: Any = None,
    cluster: Any = None,
    analysis: str | None = None,
    family: str = "gaussian",
    seed: int | np.random.Generator | None = None,
    n_jobs: int | str | None = "auto",
    progress: bool | str = "auto",
) -> Imputations:
    """Fill a table's gaps m times by chained equations.

    Parameters
    ----------
    data
        A pandas, Polars or Arrow table, or a 2-D array. It is not changed.
    m
        The number of completed tables. Each comes from a chain of its own.
    iterations
        Sweeps per chain. "auto" runs at least 10, and up to 100 while the chains drift; with one
        incomplete column, one is enough.
    methods
        One method for every column that it suits, or {column: method}. A method is a name such as
        "pmm", an object from `mice.imputers`, a scikit-learn estimator, or a function
        ``f(y_observed, X_observed, X_missing, rng)``. The default depends on the column's kind.
    predictors
        {column: [columns]}, or "screen" to choose them by correlation. Default: all columns.
    skip
        Columns to carry along: neither imputed nor used to predict.
    derived
        {column: function of the table}, for columns that are computed from others.
    only_if
        {column: function of the table}; where that gives False, the column stays missing.
    bounds
        {column: (low, high)}. A limit is a number, a date, a column's name or None.
    shift
        {column: number or `mice.Shift`}, to impute as if the gaps were not at random.
    by
        One or more complete columns. Each of their groups gets models of its own.
    weights
        The column of sampling weights.
    cluster
        The column that groups the rows, such as a school or a person, for two-level imputation.
    analysis, family
        The formula that will be fitted, and its family: "gaussian", "binomial", "poisson" or
        "cox". The imputations then respect its products, powers, ratios and splines.
    seed
        Makes the result repeatable, whatever `n_jobs` is. One is chosen and recorded if None.
    n_jobs
        The number of cores. "auto" uses all of them where that is faster.
    progress
        "auto" shows a bar in terminals and notebooks once a run has taken two seconds.

    Returns
    -------
    Imputations
    """
    frame, m = as_frame(data), require_count("m", m)
    if isinstance(iterations, str) and iterations != "auto":
        raise MiceError(f"iterations must be 'auto' or a number of sweeps; got {iterations!r}.")
    sweeps = None if iterations == "auto" else require_count("iterations", iterations)
    options = read_options(
        frame,
        methods=methods,
        predictors=predictors,
        skip=skip,
        derived=derived,
        only_if=only_if,
        bounds=bounds,
        shift=shift,
        by=by,
        weights=weights,
        cluster=cluster,
        analysis=analysis,
        family=family,
    )
    return run(frame, options, read_seed(seed), [], m, sweeps, n_jobs, progress)


def read_seed(seed: Any, option: str = "seed") -> int:
    if isinstance(seed, np.random.Generator | np.random.RandomState):
        return int(seed.random() * 2**32)
    return secrets.randbits(32) if seed is None else require_count(option, seed, least=0)


def run(
    frame: pd.DataFrame,
    options: Options,
    seed: int,
    chains: list[ChainState],
    m: int,
    sweeps: int | None,
    n_jobs: Any,
    progress: Any,
) -> Imputations:
    """Bring `chains`, and new ones up to m, to `sweeps` sweeps (None: until they settle)."""
    check_n_jobs(n_jobs)
    readers = cores_at_once(len(frame), n_jobs)
    with single_threaded():
        spec = specify(frame, options, cores=readers)
        cells = sum(spec.missing[name] for name in spec.models)
        affordable = require_memory(len(frame), spec.layout.width, cells, m)
        program = compile_program(spec, readers)
    chains = [*chains, *(new_chain(seed, number) for number in range(len(chains), m))]
    chains, unsettled, cores = run_chains(program, chains, sweeps, n_jobs, affordable, progress)
    filled, undefined = decode_chains(program, chains, cores)
    events = review(spec) + program.events + undefined + unsettled
    events += [event for chain in chains for event in chain.events]
    warn_of(events)
    traces = Traces(program.watch.statistics, np.array([chain.trace for chain in chains]))
    new_columns = tuple(name for name in spec.frame if name not in frame.columns)
    record = Run(options, seed, tuple(chains), traces, new_columns)
    return Imputations(spec.frame, filled, m, describe_plan(spec), events, record)
