"""`mice analyze FILE` from the shell: the interpreter's start, reading, imputing and pooling."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.speed.features.case import FORMULA, Case, wall_seconds
from benchmarks.speed.measuring import ONE_THREAD


def commands(setting):
    file, (m, sweeps) = setting.folder / "in.csv", setting.short_run
    script = (
        f"suppressMessages(library(mice)); d <- read.csv('{file}', stringsAsFactors = TRUE, "
        f"na.strings = ''); imp <- mice(d, m = {m}, maxit = {sweeps}, printFlag = FALSE); "
        f"summary(pool(with(imp, lm({FORMULA}))))"
    )
    options = ["-m", str(m), "--iterations", str(sweeps), "--jobs", "1"]
    yield Case(
        "command line",
        partial(run, Path(sys.executable).with_name("mice"), "analyze", file, FORMULA, *options),
        "Rscript",
        partial(wall_seconds, partial(run, "Rscript", "-e", script)),
        partial(setting.plain.to_csv, file, index=False),
        another_process=True,
    )


def run(*command):
    subprocess.check_output(command, env=os.environ | ONE_THREAD)
