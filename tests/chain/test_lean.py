"""Large tables are held in a leaner form, which must not show in the result."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import mice
from mice.chain import decoding, program, specification
from tests.support import assert_same, correlated, with_gaps


def make_lean(monkeypatch):
    for module in (specification, decoding):
        monkeypatch.setattr(module, "MOST_HELD", 0)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"by": "group", "weights": "weight"},
        {"cluster": "site"},
        {"analysis": "a ~ b * c"},
        {"derived": {"ab": lambda d: d.a * d.b}, "bounds": {"a": (-9, 9)}, "shift": {"b": 1}},
    ],
)
def test_the_values_are_the_same(monkeypatch, options):
    rows = np.arange(300)
    frame = with_gaps(correlated(300)).assign(group=rows % 2, weight=1 + rows % 3, site=rows // 10)
    frame["whole"] = (3 * frame.c).round().astype("Int64").shift(1)
    held = mice.impute(frame, m=2, iterations=2, seed=1, **options)
    make_lean(monkeypatch)
    assert_same(mice.impute(frame, m=2, iterations=2, seed=1, **options), held)


def test_a_chain_needs_less_than_four_times_the_frame(monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(20_000, 30))).mask(rng.random((20_000, 30)) < 0.15)
    mice.impute(frame[:300], m=1, iterations=1)
    make_lean(monkeypatch)
    monkeypatch.setattr(program, "_CACHED", 0)  # a table that large runs one chain at a time
    tracemalloc.start()
    mice.impute(frame, m=2, iterations=1, seed=1, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    private_copy = pd.__version__.startswith("2.")
    assert (peak - 2 * 8 * frame.isna().sum().sum()) / frame.memory_usage().sum() < 4 + private_copy
