"""`mice.impute` beside its peers on one core, per chain and sweep, with set-up included.

Run with Rscript on the PATH: python -m benchmarks.speed.impute [CASES]
"""

import argparse
import shutil
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pandas as pd

import mice
from benchmarks.speed import peers
from benchmarks.speed.measuring import cpu_seconds, peak_megabytes
from benchmarks.speed.peers import SWEEPS
from benchmarks.speed.tables import boys, table

R, ITERATIVE = "R mice", "IterativeImputer"
R_METHODS = {None: "NULL", "normal": "'norm'", "cart": "'cart'", "forest": "'rf'"}


@dataclass(frozen=True)
class Case:
    make: Callable
    target: int
    m: int
    # R's chains, and all peers' sweeps, which are fewer where they would take minutes.
    peer_run: tuple[int, int]
    method: str | None = None
    against: str = R


CASES = {
    "small": Case(partial(table, 500, 3), 10, 20, (20, 10)),
    "boys": Case(boys, 25, 20, (5, 10)),
    "medium": Case(partial(table, 10_000, 20), 30, 5, (1, 3)),
    "long": Case(partial(table, 200_000, 20), 25, 2, (1, 1)),
    "wide": Case(partial(table, 2_000, 200), 100, 2, (1, 1)),
    "mixed": Case(partial(table, 10_000, 20, 10), 60, 5, (1, 2)),
    "normal": Case(partial(table, 10_000, 20), 40, 5, (1, 10), "normal", ITERATIVE),
    "normal-20": Case(partial(table, 10_000, 20), 40, 20, (1, 10), "normal", ITERATIVE),
    "cart": Case(partial(table, 2_000, 10, 3), 2, 2, (1, 10), "cart"),
    "forest": Case(partial(table, 2_000, 10, 3), 2, 1, (1, 10), "forest"),
}


def measure(case, with_peers, with_others):
    frame, (chains, sweeps) = case.make(), case.peer_run
    impute = partial(mice.impute, frame, case.m, methods=case.method, seed=1, n_jobs=1)
    # A first, small run pays for the imports.
    mice.impute(frame.sample(300, random_state=1), 1, iterations=1, methods=case.method)

    def per_sweep(at_least):
        return cpu_seconds(partial(impute, iterations=SWEEPS), at_least) / (case.m * SWEEPS)

    ours = per_sweep(4)
    row = {"table": f"{len(frame):,} x {frame.shape[1]}", "m": case.m, "ms": 1000 * ours}
    row["MB"] = peak_megabytes(partial(impute, iterations=1))
    if not with_peers:
        return row
    call = f"impute(data, method = {R_METHODS[case.method]})"
    seconds, row["R's MB"] = peers.r_mice(frame, chains, sweeps, call)
    theirs, is_numeric = {R: seconds}, all(dtype.kind == "f" for dtype in frame.dtypes)
    if case.against == ITERATIVE:  # a close target, so drift in the machine's speed must cancel
        pairs = (peers.iterative_imputer(frame, sweeps) / per_sweep(1) for _ in range(11))
        theirs[ITERATIVE] = ours * statistics.median(pairs)
    elif with_others and is_numeric:
        theirs[ITERATIVE] = peers.iterative_imputer(frame, sweeps)
    if with_others and is_numeric and case.method is None:
        theirs["statsmodels"] = peers.statsmodels(frame, sweeps)
    if with_others and case.method in (None, "forest"):
        theirs["miceforest"] = peers.miceforest(frame, min(sweeps, 2))
    row |= {name: seconds / ours for name, seconds in theirs.items()}
    return row | {"target": f"{case.target} x {case.against}"}


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.speed.impute", description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)} (default: all)")
    parser.add_argument("--alone", action="store_true", help="run no peer")
    parser.add_argument("--targets", action="store_true", help="run only the peers of the targets")
    args = parser.parse_args()
    names = args.cases or list(CASES)
    if unknown := set(names) - set(CASES):
        parser.error(f"Unknown cases {sorted(unknown)}. Choose from {', '.join(CASES)}.")
    if not shutil.which("Rscript") and (not args.alone or "boys" in names):
        parser.error("The peers and the boys data need Rscript on the PATH, with the package mice.")
    rows = [measure(CASES[name], not args.alone, not args.targets) for name in names]
    results = pd.DataFrame(rows, names)
    print(results.to_string(float_format="{:.2f}".format, na_rep=""))
    print(f"\nCPU milliseconds per chain and sweep of a {SWEEPS}-sweep run, and peak megabytes.")
    if not args.alone:
        print("Under each peer: how many times as long it takes.")
        ratios = results[R][[name for name in names if not CASES[name].method]]
        if len(ratios) > 1:
            print(f"Geometric mean under default methods: {statistics.geometric_mean(ratios):.0f}x")


if __name__ == "__main__":
    main()
