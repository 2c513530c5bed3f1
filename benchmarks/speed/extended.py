"""What a compatible sweep costs beside an ordinary one, and a two-level sweep beside R mice's.

Run with Rscript on the PATH: python -m benchmarks.speed.extended
"""

import io
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import mice
from benchmarks.speed.measuring import cpu_seconds
from benchmarks.speed.tables import table
from benchmarks.validity.designs import compatible as designs

SWEEPS = 10
RATIO = {"derived": {"r": lambda d: d.a / d.b}}
MODELS = [
    (designs.all_incomplete, "y ~ x * z + w", "gaussian", {}),
    (designs.quadratic, "y ~ bs(x, df=5)", "gaussian", {}),
    (designs.ratio, "y ~ r", "gaussian", RATIO),
    (designs.logistic, "y ~ x * z", "binomial", {}),
    (designs.survival, "Surv(time, event) ~ x + z", "cox", {}),
    (lambda _, n: table(n, 20, 10), "v19 ~ v10 * v11 + v1 * v12 + v2 + v13", "gaussian", {}),
]


def per_sweep(frame, m, **options):
    """CPU milliseconds per chain and sweep, with set-up included."""
    mice.impute(frame, 1, iterations=1, seed=1, **options)  # pays for the imports
    job = partial(mice.impute, frame, m, iterations=SWEEPS, seed=1, n_jobs=1, **options)
    return 1000 * cpu_seconds(job, at_least=0.3) / (m * SWEEPS)


def compatible():
    rows = []
    for simulate, model, family, options in MODELS:
        for n, m in ((500, 10), (20_000, 2)):
            frame = simulate(np.random.default_rng(1), n)
            ordinary = per_sweep(frame, m, **options)
            ours = per_sweep(frame, m, analysis=model, family=family, **options)
            rows.append((model, family, n, ordinary, ours, ours / ordinary))
    return pd.DataFrame(rows, columns=["model", "family", "n", "ordinary ms", "ms", "ratio"])


def two_level():
    """Pupils in schools (Brandsma and Knuver 1989), as R mice ships them."""
    output = subprocess.check_output(["Rscript", Path(__file__).with_suffix(".R")], text=True)
    seconds, data = output.split("\n", 1)
    ours = per_sweep(pd.read_csv(io.StringIO(data)), 3, cluster="sch", skip="pup")
    theirs = 1000 * float(seconds)
    return f"brandsma: {ours:.0f} ms a sweep, R mice {theirs:.0f} ms: {theirs / ours:.0f}x faster"


if __name__ == "__main__":
    print(compatible().to_string(index=False, float_format="{:.1f}".format))
    print(two_level())
