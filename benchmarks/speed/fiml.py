"""`mice.fiml` beside lavaan, each with standard errors and fit indices: CPU time on one thread.

Run with Rscript on the PATH: python -m benchmarks.speed.fiml
"""

from functools import partial

import numpy as np
import pandas as pd

import mice
from benchmarks.speed.measuring import cpu_seconds, peak_megabytes, run_r


def lecture():
    rng = np.random.default_rng(1)
    x1 = rng.normal(size=500)
    x2 = 0.5 * x1 + rng.normal(size=500)
    frame = pd.DataFrame({"x1": x1, "x2": x2, "y": 0.3 * x1 + 0.55 * x2 + rng.normal(size=500)})
    frame = mice.ampute(frame, {"x2": 0.18, "y": 0.28}, mechanism="MAR", seed=rng)
    return frame, "x2 ~ x1; y ~ x1 + x2"


def wide(rows=10_000, columns=20):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(rows, columns))
    equations = []
    for j in range(1, columns):
        before = range(max(j - 2, 0), j)
        values[:, j] += 0.35 * values[:, before].sum(axis=1)
        equations.append(f"v{j} ~ " + " + ".join(f"v{i}" for i in before))
    frame = pd.DataFrame(values).add_prefix("v")
    return mice.ampute(frame, 0.15, seed=rng), "; ".join(equations)


def main():
    rows = {}
    for (frame, model), repeats, target in [(lecture(), 21, 5), (wide(), 1, 50)]:
        job = partial(mice.fiml, frame, model)
        fit, ours = job(), cpu_seconds(job, at_least=1.5)
        theirs, loglik = run_r("fiml.R", frame, model, repeats)
        rows[f"{len(frame):,} x {frame.shape[1]}"] = {
            "patterns": fit.n_patterns,
            "mice (s)": ours,
            "peak MB": peak_megabytes(job),
            "lavaan (s)": theirs,
            "times faster": theirs / ours,
            "target": target,
            "log-likelihood gap": fit.loglik - loglik,
        }
    print(pd.DataFrame(rows).T.to_string(float_format="{:.4g}".format))


if __name__ == "__main__":
    main()
