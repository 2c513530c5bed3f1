"""Writing and reading files."""

from functools import partial

import pandas as pd
import pyreadstat

import mice
from benchmarks.speed.features.case import Case, timed


def files(setting):
    imp, folder = setting.imp, setting.folder

    def stacked():
        return imp.to_long(imputation="imputation", row="row_id")

    formats = {
        "csv": (
            lambda path: stacked().to_csv(path),
            partial(pd.read_csv, float_precision="round_trip"),
        ),
        "parquet": (lambda path: stacked().to_parquet(path), pd.read_parquet),
        "dta": (lambda path: stacked().to_stata(path, version=118), pd.read_stata),
        "sav": (lambda path: pyreadstat.write_sav(stacked(), path), pd.read_spss),
        "xlsx": (lambda path: stacked().to_excel(path), partial(pd.read_excel, engine="calamine")),
    }
    for extension, (write, read) in formats.items():
        ours, theirs = (folder / f"{name}.{extension}" for name in ("ours", "theirs"))
        yield Case(
            f"export, {extension}", partial(imp.export, ours), "pandas", timed(write, theirs)
        )
        job, prepare = partial(mice.read, ours), partial(write_once, imp.export, ours)
        yield Case(f"read, {extension}", job, "pandas", timed(read, ours), prepare)
    saved = folder / "saved.mice"
    yield Case("save", partial(imp.save, saved), "R, saveRDS", "saveRDS(imp, saved)")
    prepare = partial(write_once, imp.save, saved)
    yield Case("load", partial(mice.load, saved), "R, readRDS", "readRDS(saved)", prepare)


def write_once(write, path):
    if not path.exists():
        write(path)
