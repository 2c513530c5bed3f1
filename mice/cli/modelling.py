"""What the commands that fit a formula share. Their file may hold imputations already."""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd

from mice.chain.imputations import Imputations
from mice.chain.long import from_long, holds_imputations
from mice.cli.options import (
    add_file_arguments,
    add_imputation_arguments,
    imputation_options,
    read_file,
)
from mice.formulas.outcomes import FAMILIES
from mice.io.archive import load


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser)
    add = parser.add_argument
    add("formula", metavar="FORMULA", help='such as "y ~ x1 + x2" or "Surv(time, event) ~ x"')
    add("--family", choices=FAMILIES, default="gaussian", help="default: gaussian")
    add("--alpha", type=float, default=0.05, help="0.05 gives 95%% intervals")
    add_imputation_arguments(parser)
    parser.set_defaults(m=None)
    parser.epilog = "A FILE that holds imputations (.mice, or a long table) is used as it is."


def given_options(options: argparse.Namespace) -> dict[str, Any]:
    return {name: v for name, v in imputation_options(options).items() if v is not None}


def table_or_imputations(options: argparse.Namespace) -> pd.DataFrame | Imputations:
    if Path(options.file).suffix.lower() == ".mice":
        return load(options.file)
    data = read_file(options)
    return from_long(data) if holds_imputations(data) else data
