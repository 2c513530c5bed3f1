"""Print how much of a file is missing, in which patterns, and what predicts the gaps."""

import argparse

from mice.cli.options import add_file_arguments, read_file
from mice.errors import MiceError
from mice.likelihood.little import mcar_test
from mice.missingness.description import describe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser)


def run(options: argparse.Namespace) -> None:
    data = read_file(options)
    description = describe(data)
    print(description, flush=True)
    if description.n_complete < description.n_rows:
        try:
            print(f"\n{mcar_test(data)}")
        except MiceError as reason:
            print(f"\nLittle's MCAR test was not run. {reason}")
