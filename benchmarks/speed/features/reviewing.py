"""Looking at the gaps, the chains and the completed tables."""

from functools import partial

import mice
from benchmarks.speed.features.case import FORMULA, Case, timed


def gaps(setting):
    plain, codes = setting.plain, setting.codes
    yield Case(
        "patterns", partial(mice.patterns, plain), "R mice", "md.pattern(data, plot = FALSE)"
    )
    yield Case("mcar_test", partial(mice.mcar_test, codes), "naniar", "naniar::mcar_test(codes)")
    yield Case(
        "describe",
        partial(mice.describe, plain),
        "R mice, counts only",
        "list(flux(data), md.pairs(data), md.pattern(data, plot = FALSE))",
    )
    # R's defaults: half of the rows lose one cell, at random given the other cells.
    whole, patterns = codes.fillna(0), [[name] for name in codes]
    job = partial(mice.ampute, whole, 0.5, mechanism="MAR", patterns=patterns, seed=1)
    yield Case("ampute", job, "R mice", "ampute(whole)")


def tables(setting):
    imp, numbers = setting.imp, list(setting.plain.columns[3:])

    def by_group():
        return [t.groupby("v0", observed=True)[numbers].agg(["mean", "std"]) for t in imp]

    def correlated():
        return [t[numbers].corr() for t in imp]

    yield Case("all five tables", lambda: list(imp), "R mice", "complete(imp, 'all')")
    yield Case("to_long", imp.to_long, "R mice", "complete(imp, 'long', include = TRUE)")
    yield Case("from_long", partial(mice.from_long, imp.to_long()), "R mice", "as.mids(long)")
    call = "convergence(imp, diagnostic = 'ac')"  # its R-hat would need rstan
    yield Case("convergence", imp.convergence, "R mice, autocorrelation only", call)
    job = partial(imp.table_one, by="v0")
    yield Case("table_one", job, "pandas, means and SDs only", timed(by_group))
    job = partial(imp.correlations, numbers)
    yield Case("correlations", job, "pandas, not pooled", timed(correlated))
    yield Case("report", partial(mice.report, imp, FORMULA))
