"""The tables that the timings share."""

import subprocess

import numpy as np
import pandas as pd


def table(rows, columns, categorical=0, complete=0):
    """Correlated columns with 15% of cells missing; categorical ones have 2, 3 or 4 levels.

    The last `complete` columns have no gaps.
    """
    rng = np.random.default_rng(1)
    values = rng.normal(size=(rows, 1)) + rng.normal(size=(rows, columns))
    frame = pd.DataFrame(values).add_prefix("v")
    for number, name in enumerate(frame.columns[:categorical]):
        levels = 2 + number % 3
        codes = pd.qcut(frame[name], levels, labels=False)
        frame[name] = pd.Categorical.from_codes(codes, [*"abcd"][:levels])
    gaps = rng.random(frame.shape) < 0.15
    gaps[:, columns - complete :] = False
    return frame.mask(gaps)


def boys():
    """The Fourth Dutch Growth Study (Fredriks and others 2000), as R mice ships it."""
    code = 'write.csv(mice::boys, row.names = FALSE, na = "")'
    with subprocess.Popen(["Rscript", "-e", code], stdout=subprocess.PIPE) as process:
        frame = pd.read_csv(process.stdout)
    ordered = pd.CategoricalDtype(ordered=True)
    return frame.astype({"gen": ordered, "phb": ordered, "reg": "category"})
