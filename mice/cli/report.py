"""Impute and analyse a file, and write one HTML page with the checks and the results."""

import argparse

from mice.cli.modelling import add_model_arguments, given_options, table_or_imputations


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="OUT.html", help="the page to write")
    add("--title", help="the page's heading")


def run(options: argparse.Namespace) -> None:
    from mice.reporting.page import report  # it loads matplotlib, which other commands do not need

    given, data = given_options(options), table_or_imputations(options)
    settings = {name: getattr(options, name) for name in ("family", "alpha", "title")}
    result = report(data, options.formula, options.output, **settings, **given)
    print(f"{result.pooled.summary()}\n\nWrote {options.output}.")
