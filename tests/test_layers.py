"""Imports point the way that the data flow."""

import ast
from pathlib import Path

import pytest

import mice

PACKAGE = Path(mice.__file__).parent
# A module may import from the parts before its own. Only a result's methods, such as .plot() or
# .export(), reach forward, and they import when they are called.
LAYERS = (
    *("version", "lazy", "errors", "arrays", "stacks", "display", "simulate", "parallel", "data"),
    *("models", "formulas", "pooling", "imputers", "chain", "frozen", "analysis", "missingness"),
    *("likelihood", "sem", "diagnostics", "mnar", "comparison", "io", "plots", "reporting"),
    *("sklearn", "testing", "cli"),
)


def imported_parts(file):
    for node in ast.parse(file.read_text("utf-8")).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            paths = (f"{start}{alias.name}.".split(".") for alias in node.names)
            yield from (path[1] for path in paths if path[0] == "mice")


@pytest.mark.parametrize(
    "part", sorted(p.stem for p in PACKAGE.glob("[a-z]*") if p.suffix != ".typed")
)
def test_a_part_imports_only_from_earlier_ones(part):
    files = [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]
    used = {name for file in files for name in imported_parts(file)}
    assert files and used <= set(LAYERS[: LAYERS.index(part) + 1])
