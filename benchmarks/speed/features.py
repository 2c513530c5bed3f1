"""Every other feature through the call that users make, beside the nearest thing in a peer.

Ten columns, three of them categorical, with 15% missing; m = 5 and 10 sweeps, on one core.
Run with Rscript on the PATH: python -m benchmarks.speed.features [ROWS...]
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

import mice
from benchmarks.speed import peers
from benchmarks.speed.measuring import ONE_THREAD, cpu_seconds, peak_megabytes, run_r
from benchmarks.speed.tables import table

M, FORMULA = 5, "v9 ~ v1 + v5 + v6"
impute = partial(mice.impute, m=M, iterations=peers.SWEEPS, seed=1, n_jobs=1)
R_RATIO = (
    "impute(transform(data, ratio = v5 / (9 + v6)), "
    "method = c(make.method(data), ratio = '~ I(v5 / (9 + v6))'))"
)
R_BOUNDS = (
    "impute(data, post = replace(make.post(data), 'v5', "
    "'imp[[j]][, i] <- squeeze(imp[[j]][, i], c(-9, 9))'))"
)


def imputing(plain):
    """Each feature's name, our call, the peer's name, and what gives the peer's seconds."""
    rows, rng = len(plain), np.random.default_rng(0)
    grouped = plain.assign(group=rng.integers(5, size=rows))
    levels = plain.assign(level=pd.Categorical(rng.integers(100, size=rows)).map("l{}".format))
    nullable = plain.astype(dict.fromkeys(plain.columns[:3], "string")).convert_dtypes()
    sparse = plain.mask(rng.random(plain.shape) < 0.65)
    cases = {
        "impute": (plain, {}, None),
        "  a predictor of 100 levels": (levels, {}, None),
        "  70% missing": (sparse, {}, None),
        "  heavy ties": (plain.round(), {}, None),
        "  text and nullable dtypes": (nullable, {}, None),
        "  by=": (grouped, {"by": "group"}, "lapply(split(data[1:10], data$group), impute)"),
        "  derived=": (plain, {"derived": {"ratio": lambda d: d.v5 / (9 + d.v6)}}, R_RATIO),
        "  bounds=": (plain, {"bounds": {"v5": (-9, 9)}}, R_BOUNDS),
    }

    def in_r(frame, call):
        sweeps = peers.SWEEPS if rows <= 2_000 else 1
        return peers.r_mice(frame, 1, sweeps, call or "impute(data)")[0] * M * peers.SWEEPS

    for name, (frame, options, call) in cases.items():
        yield name, partial(impute, frame, **options), "R mice", partial(in_r, frame, call)


def reviewing(plain, imp):
    def in_r(call):
        return "R mice", lambda: run_r("features.R", plain, call)[0]

    def by_hand():
        return [t.groupby("v0", observed=True)[plain.columns[3:]].agg(["mean", "std"]) for t in imp]

    codes = plain.apply(lambda s: s.cat.codes.where(s.notna()) if s.dtype == "category" else s)
    ours, theirs = (
        mice.MICEImputer(random_state=1, n_jobs=1).fit(plain),
        IterativeImputer().fit(codes),
    )
    yield "all five tables", lambda: list(imp), *in_r("complete(imp, 'all')")
    yield "convergence", imp.convergence, None, None
    yield "patterns", partial(mice.patterns, plain), *in_r("md.pattern(data, plot = FALSE)")
    yield (
        "mcar_test",
        partial(mice.mcar_test, codes),
        "naniar",
        lambda: run_r("features.R", codes, "naniar::mcar_test(data)")[0],
    )
    yield "describe", partial(mice.describe, plain), None, None
    yield "table_one", partial(imp.table_one, by="v0"), "pandas, means and SDs only", timed(by_hand)
    yield (
        "transform",
        partial(ours.transform, plain),
        "IterativeImputer",
        timed(theirs.transform, codes),
    )
    yield "report", partial(mice.report, imp, FORMULA), None, None


def filing(imp, folder):
    def stacked():
        return imp.to_long(imputation="imputation", row="row_id")

    formats = {
        "csv": (
            lambda path: stacked().to_csv(path),
            partial(pd.read_csv, float_precision="round_trip"),
        ),
        "parquet": (lambda path: stacked().to_parquet(path), pd.read_parquet),
        "dta": (lambda path: stacked().to_stata(path, version=118), pd.read_stata),
        "sav": (lambda path: pyreadstat.write_sav(stacked(), path), pd.read_spss),
        "xlsx": (lambda path: stacked().to_excel(path), partial(pd.read_excel, engine="calamine")),
    }
    for extension, (write, read) in formats.items():
        ours, theirs = (folder / f"{name}.{extension}" for name in ("ours", "theirs"))
        yield f"export .{extension}", partial(imp.export, ours), "pandas", timed(write, theirs)
        yield f"read .{extension}", partial(mice.read, ours), "pandas", timed(read, ours)
    saved = folder / "saved.mice"
    yield "save", partial(imp.save, saved), None, None
    yield "load", partial(mice.load, saved), None, None


def timed(call, *arguments):
    return partial(cpu_seconds, partial(call, *arguments), at_least=0.3)


def command_line(plain, folder):
    """Wall time from the shell, with the interpreter's start, reading, imputing and pooling."""
    file = folder / "in.csv"
    plain.to_csv(file, index=False)
    m, sweeps = (M, peers.SWEEPS) if len(plain) <= 2_000 else (2, 5)
    script = (
        f"suppressMessages(library(mice)); d <- read.csv('{file}', stringsAsFactors = TRUE, "
        f"na.strings = ''); imp <- mice(d, m = {m}, maxit = {sweeps}, printFlag = FALSE); "
        f"summary(pool(with(imp, lm({FORMULA}))))"
    )
    options = ["-m", str(m), "--iterations", str(sweeps), "--jobs", "1"]

    def seconds(*command):
        start = time.perf_counter()
        subprocess.check_output(command, env=os.environ | ONE_THREAD)
        return time.perf_counter() - start

    ours = seconds(Path(sys.executable).with_name("mice"), "analyze", file, FORMULA, *options)
    return summary(ours, np.nan, "Rscript", seconds("Rscript", "-e", script))


def summary(ours, peak, peer, theirs):
    return {"seconds": ours, "MB": peak, "peer": peer or "", "times faster": theirs / ours}


def measure(rows, folder, warmed):
    plain, results = table(rows, 10, 3), {}
    imp = impute(plain)
    for name, job, peer, their_seconds in chain(
        imputing(plain), reviewing(plain, imp), filing(imp, folder)
    ):
        if name not in warmed:  # the first call pays for the imports
            warmed.add(name)
            job()
        ours, peak = cpu_seconds(job, at_least=0.3), peak_megabytes(job)
        results[name] = summary(ours, peak, peer, their_seconds() if peer else np.nan)
    results["mice analyze FILE"] = command_line(plain, folder)
    return pd.DataFrame.from_dict(results, orient="index")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    called = set()
    for size in map(int, sys.argv[1:] or (500, 10_000)):
        with tempfile.TemporaryDirectory() as scratch:
            shown = measure(size, Path(scratch), called)
        print(
            f"\n{size:,} rows", shown.to_string(float_format="{:.3g}".format, na_rep=""), sep="\n"
        )
