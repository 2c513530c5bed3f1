"""Imputing with each option, and the features that run the chains again."""

import math
from functools import cache, partial

import numpy as np
import pandas as pd
from sklearn.impute import IterativeImputer

import mice
from benchmarks.speed.features.case import FORMULA, Case, M, impute, timed
from benchmarks.speed.peers import SWEEPS, r_mice

R_RATIO = (
    "impute(transform(data, ratio = v5 / (9 + v6)), "
    "method = c(make.method(data), ratio = '~ I(v5 / (9 + v6))'))"
)
R_BOUNDS = (
    "impute(data, post = replace(make.post(data), 'v5', "
    "'imp[[j]][, i] <- squeeze(imp[[j]][, i], c(-9, 9))'))"
)
PATHS = "v6 ~ v5; v9 ~ v5 + v6"


def options(setting):
    plain, rng = setting.plain, np.random.default_rng(0)
    rows = len(plain)
    grouped = plain.assign(group=rng.integers(5, size=rows))
    levels = plain.assign(level=pd.Categorical(rng.integers(100, size=rows)).map("l{}".format))
    nullable = plain.astype(dict.fromkeys(plain.columns[:3], "string")).convert_dtypes()
    sparse = plain.mask(rng.random(plain.shape) < 0.65)
    cases = {
        "impute": (plain, {}),
        "impute, a predictor of 100 levels": (levels, {}),
        "impute, 70% missing": (sparse, {}),
        "impute, heavy ties": (plain.round(), {}),
        "impute, text and nullable dtypes": (nullable, {}),
        "impute, by=": (grouped, {"by": "group"}, "lapply(split(data[1:10], data$group), impute)"),
        "impute, derived=": (plain, {"derived": {"ratio": lambda d: d.v5 / (9 + d.v6)}}, R_RATIO),
        "impute, bounds=": (plain, {"bounds": {"v5": (-9, 9)}}, R_BOUNDS),
    }
    for name, (frame, given, *call) in cases.items():
        theirs = partial(chains_in_r, setting, M, frame, *call)
        yield Case(name, partial(impute, frame, **given), "R mice", theirs)


def reruns(setting):
    plain, imp, (m, sweeps) = setting.plain, setting.imp, setting.short_run
    extend = partial(imp.extend, iterations=2, n_jobs=1)
    yield Case("extend", extend, "R mice", "mice.mids(started, maxit = 2, printFlag = FALSE)")

    run = {"m": m, "iterations": sweeps, "seed": 1, "n_jobs": 1}
    job = partial(mice.sensitivity, plain, FORMULA, "v9", [-1, 1], **run)
    yield Case("sensitivity", job, "R mice, post", f"lapply(-1:1, shifted, {m}, {sweeps})")

    # Each run has 20 chains and hides a fifth of the observed cells, up to 2,000 in all.
    runs = min(5, math.ceil(2_000 / (plain.count().min() / 5)))
    hidden = plain.mask(np.random.default_rng(0).random(plain.shape) < 0.2)
    theirs = partial(chains_in_r, setting, 20 * runs, hidden)
    yield Case("overimpute", partial(imp.overimpute, n_jobs=1), "R mice, the runs only", theirs)

    job = partial(mice.compare, plain, PATHS, m=M, seed=1)
    yield Case("compare", job, "lavaan and R mice", f"compared('{PATHS}')")


def transformer(setting):
    fitted = cache(lambda: mice.MICEImputer(random_state=1, n_jobs=1).fit(setting.plain))
    yield Case(
        "transform",
        lambda: fitted().transform(setting.plain),
        "IterativeImputer",
        lambda: timed(IterativeImputer().fit(setting.codes).transform, setting.codes)(),
        prepare=fitted,
    )


def chains_in_r(setting, chains, frame, call="impute(data)"):
    """The seconds of so many chains, from those of one."""
    return r_mice(frame, 1, 1 if setting.is_large else SWEEPS, call)[0] * chains * SWEEPS
