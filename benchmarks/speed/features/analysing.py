"""Functions as models, and what follows from a formula's fits."""

from functools import partial

import statsmodels.formula.api as smf

from benchmarks.speed.features.case import FORMULA, Case, timed


def functions(setting):
    imp, completed = setting.imp, list(setting.imp)

    def fit(table):
        return smf.ols(FORMULA, table).fit()

    def job():
        return imp.analyze(fit).pool().table

    def fits_alone():
        return [fit(table).cov_params() for table in completed]

    yield Case("function", job, "R mice", f"summary(pool(with(imp, lm({FORMULA}))))")
    yield Case("function, beside its fits", job, "statsmodels, not pooled", timed(fits_alone))


def formulas(setting):
    imp = setting.imp
    larger, smaller = imp.analyze(FORMULA), imp.analyze("v9 ~ v5")
    for method in ("D1", "D3"):
        job = partial(larger.compare, smaller, method)
        yield Case(f"joint test, {method}", job, "R mice", f"{method}(larger, smaller)")
    pooled, call = (
        larger.pool(),
        "predict_mi(larger, first, se.fit = TRUE, interval = 'confidence')",
    )
    yield Case("predict", partial(pooled.predict, imp[0]), "R mice", call)
    yield Case("marginal_effects", pooled.marginal_effects)
    curves = "Surv(exp(v9), v8 > 0) ~ v1"
    call = f"with(imp, survfit({curves}))"
    yield Case("kaplan_meier", partial(imp.kaplan_meier, curves), "survival, not pooled", call)
