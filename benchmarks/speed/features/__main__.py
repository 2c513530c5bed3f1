"""Every other feature through the call that users make, beside the nearest thing in a peer.

Ten columns, three of them categorical, with 15% missing; m = 5 and 10 sweeps, on one core.
Run with Rscript on the PATH: python -m benchmarks.speed.features [CASES] [--rows ROWS...]
"""

import argparse
import math
import sys
import tempfile
import warnings
from pathlib import Path

import pandas as pd

from benchmarks.speed.features import analysing, command_line, filing, imputing, plotting, reviewing
from benchmarks.speed.features.case import FORMULA, Setting, impute, wall_seconds
from benchmarks.speed.measuring import cpu_seconds, peak_megabytes, run_r
from benchmarks.speed.tables import table

GROUPS = (
    *(imputing.options, imputing.reruns, imputing.transformer, reviewing.gaps, reviewing.tables),
    *(analysing.functions, analysing.formulas, plotting.plots, filing.files, command_line.commands),
)


def choose(setting, starts):
    cases = [case for group in GROUPS for case in group(setting)]
    names = [case.name for case in cases]
    if unknown := [s for s in starts if not any(name.startswith(s) for name in names)]:
        sys.exit(f"Unknown cases {unknown}. Choose from: {'; '.join(names)}.")
    return [case for case in cases if case.name.startswith(tuple(starts) or "")]


def measure(setting, cases, warmed):
    # R takes seconds to start, so one process times all of its calls.
    calls = [case.theirs for case in cases if isinstance(case.theirs, str)]
    in_r = iter(run_r("features.R", setting.plain, FORMULA, *calls) if calls else ())
    for case in cases:
        if case.prepare:
            case.prepare()
        if case.name not in warmed:  # the first call pays for the imports
            warmed.add(case.name)
            case.job()
        if case.another_process:
            ours, peak = wall_seconds(case.job), math.nan
        else:
            ours, peak = cpu_seconds(case.job, at_least=0.3), peak_megabytes(case.job)
        if isinstance(case.theirs, str):
            theirs = next(in_r)
        else:
            theirs = case.theirs() if case.theirs else math.nan
        yield case.name, ours, peak, case.peer, theirs, theirs / ours


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="the starts of names, such as plot or 'read, csv'")
    parser.add_argument("--rows", nargs="+", type=int, default=[500, 10_000])
    options, warmed = parser.parse_args(), set()
    warnings.simplefilter("ignore")
    for rows in options.rows:
        plain = table(rows, 10, 3)
        with tempfile.TemporaryDirectory() as folder:
            setting = Setting(plain, impute(plain), Path(folder))
            results = list(measure(setting, choose(setting, options.cases), warmed))
        columns = ["", "seconds", "MB", "peer", "its seconds", "times faster"]
        shown = pd.DataFrame(results, columns=columns).set_index("").rename_axis(None)
        print(f"\n{rows:,} rows\n{shown.to_string(float_format='{:.3g}'.format, na_rep='')}")


if __name__ == "__main__":
    main()
