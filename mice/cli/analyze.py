"""Impute a file, fit a formula to each table, and print the pooled result."""

import argparse

from mice.analysis.one_call import analyze
from mice.chain.imputations import Imputations
from mice.chain.imputing import read_seed
from mice.cli.modelling import add_model_arguments, given_options, table_or_imputations
from mice.errors import MiceError, listing, require_share


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("--exp", action="store_true", help="show odds, rate or hazard ratios")


def run(options: argparse.Namespace) -> None:
    require_share("--alpha", options.alpha)
    given, data = given_options(options), table_or_imputations(options)
    if isinstance(data, Imputations):
        if unused := [name for name in given if name not in ("n_jobs", "progress")]:
            raise MiceError(
                f"{options.file} holds imputations already, so {listing(unused)} cannot apply. "
                "Leave that out, or name the incomplete file."
            )
        result = data.analyze(options.formula, options.family).pool(options.alpha)
        note = f"These are the imputations that {options.file} holds."
    else:
        given["seed"] = read_seed(options.seed)
        result = analyze(data, options.formula, options.family, alpha=options.alpha, **given)
        note = f"To repeat this result, add --seed {given['seed']}." if options.seed is None else ""
    print(result.summary(exp=options.exp))
    if note:
        print(note)
