"""`imp.analyze(formula).pool().table` beside R mice's with() and pool(), on the same tables.

Run with Rscript on the PATH: python -m benchmarks.speed.analysis [CASES]
"""

import sys
from functools import partial

import numpy as np
import pandas as pd

import mice
from benchmarks.speed.measuring import cpu_seconds, run_r

WIDE = " + ".join(f"x{k}" for k in range(12)) + " + g"
# Rows, m, family, formula and, where there is one, the target.
CASES = {
    "linear": (500, 20, "gaussian", "y ~ x0 + x1", 8),
    "terms": (500, 20, "gaussian", "y ~ poly(x2, 2) + log(time) + x1 + g * x0", 8),
    "logistic": (500, 20, "binomial", "dead ~ x0 + x1 + g", 8),
    "cox": (500, 20, "cox", "Surv(time, dead) ~ x0 + x1 + g", 8),
    "cox-imputed-event": (500, 20, "cox", "Surv(time, y > 0) ~ x0 + x1 + g", 8),
    "long-linear": (50_000, 5, "gaussian", f"y ~ {WIDE}", None),
    "long-logistic": (50_000, 5, "binomial", f"dead ~ {WIDE}", None),
    "long-cox": (50_000, 5, "cox", f"Surv(time, dead) ~ {WIDE}", None),
}
# Such terms need compatible imputations. A larger model leaves the check of that all its work.
IMPUTED_FOR = {"terms": f"{CASES['terms'][3]} + x3"}
R_CALLS = {"gaussian": "lm({})", "binomial": "glm({}, binomial)", "cox": "coxph({})"}


def imputations(rows, m, analysis=None):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(rows, 12))).add_prefix("x")
    eta = 0.5 * frame.x0 - 0.3 * frame.x1
    frame = frame.assign(
        g=rng.choice(list("abcd"), rows),
        y=eta + rng.normal(size=rows),
        time=np.ceil(365 * rng.exponential(np.exp(-eta))),
        dead=1 * (eta + rng.logistic(size=rows) > 0),
    ).round(4)
    for name in ("x0", "g", "y"):
        frame[name] = frame[name].mask(rng.random(rows) < 0.2)
    return mice.impute(frame, m, iterations=2, analysis=analysis, seed=1, n_jobs=1)


def pooled(imp, formula, family):
    return imp.analyze(formula, family, n_jobs=1).pool().table


def main():
    if unknown := set(sys.argv[1:]) - set(CASES):
        sys.exit(f"Unknown cases {sorted(unknown)}. Choose from {', '.join(CASES)}.")
    rows = {}
    for name in sys.argv[1:] or CASES:
        n, m, family, formula, target = CASES[name]
        imp, repeats = imputations(n, m, IMPUTED_FOR.get(name)), 15 if n < 10_000 else 2
        job = partial(pooled, imp, formula, family)
        error, ours = job()["std_error"].iloc[-1], cpu_seconds(job, at_least=1)
        call = R_CALLS[family].format(formula)
        theirs, their_error = run_r("analysis.R", imp.to_long(), call, repeats)
        rows[name] = {
            "rows": n,
            "m": m,
            "ms": 1000 * ours,
            "R ms": 1000 * theirs,
            "times faster": theirs / ours,
            "target": target,
            "SE / R's": error / their_error,
        }
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(table.to_string(float_format="{:.4g}".format, na_rep=""))


if __name__ == "__main__":
    main()
