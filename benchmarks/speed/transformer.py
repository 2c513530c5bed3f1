"""`mice.MICEImputer` beside scikit-learn's `IterativeImputer`, in CPU time on one thread.

Run: python -m benchmarks.speed.transformer
"""

import pickle
import statistics
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import IterativeImputer

import mice
from benchmarks.speed.measuring import cpu_seconds


def table(rows=10_000, columns=20, labelled=0):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(rows, 4)) @ rng.normal(size=(4, columns))
    frame = pd.DataFrame(values + rng.normal(size=values.shape)).add_prefix("v")
    for name in frame.columns[:labelled]:
        frame[name] = pd.qcut(frame[name], 3, labels=["a", "b", "c"]).cat.as_unordered()
    return frame.mask(rng.random(frame.shape) < 0.15)


def seconds(call, *arguments):
    return cpu_seconds(partial(call, *arguments))


def whole_table():
    frame = table()
    ours = statistics.median(seconds(mice.MICEImputer().fit_transform, frame) for _ in range(3))
    default = statistics.median(seconds(IterativeImputer().fit_transform, frame) for _ in range(3))
    posterior = sum(
        seconds(IterativeImputer(sample_posterior=True, random_state=seed).fit_transform, frame)
        for seed in range(5)
    )
    print(f"fit_transform on 10,000 x 20: {ours:.2f} s")
    print(f"  five posterior runs of IterativeImputer: {posterior:.2f} s, {posterior / ours:.1f}x")
    print(f"  one default run of IterativeImputer: {default:.2f} s, {default / ours:.1f}x")
    print("  targets: 5x and 1x")


def single_rows():
    print("One row (target: 10 ms)")
    results = {}
    tables = {"numbers": table(), "half labels": table(labelled=10), "60 columns": table(5_000, 60)}
    for kind, frame in tables.items():
        imputer = mice.MICEImputer(random_state=1).fit(frame)
        rows = [frame.iloc[[row]] for row in range(200)]
        for mode, draw in {"expected": False, "draw": True}.items():
            times = [1000 * seconds(imputer.set_params(draw=draw).transform, row) for row in rows]
            results[kind, mode] = {
                "median (ms)": statistics.median(times),
                "95th percentile (ms)": np.quantile(times, 0.95),
                "pickle (MB)": len(pickle.dumps(imputer)) / 1e6,
            }
    print(pd.DataFrame(results).T.to_string(float_format="{:.1f}".format))


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)
    whole_table()
    single_rows()


if __name__ == "__main__":
    main()
