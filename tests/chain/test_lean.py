"""Large tables are held in a leaner form, which must not show in the result."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import mice
from mice.chain import crew, decoding, program, specification
from mice.data.column import Column
from mice.parallel import columns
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


@pytest.mark.parametrize(
    "options", [{"derived": {"ab": lambda d: d.a * d.b}}, {"cluster": "site"}, {"by": "half"}]
)
def test_setting_up_and_decoding_in_threads_give_the_same_cells(monkeypatch, options):
    sites = np.arange(300) // 10
    frame = with_gaps(correlated(300).assign(area=np.sin(sites), age=np.cos(3 * sites)))
    frame = frame.assign(label=(frame.b > 0).mask(frame.index % 7 == 0), site=sites, half=sites % 2)
    options = {"m": 2, "iterations": 2, "seed": 1, **options}
    monkeypatch.setattr(decoding, "_WORTH_THREADS", 0)
    monkeypatch.setattr(crew, "_ALWAYS_THREADS", 0)
    with mock.patch.object(columns, "ThreadPoolExecutor", wraps=ThreadPoolExecutor) as pool:
        assert_same(*(mice.impute(frame, n_jobs=cores, **options) for cores in (1, 2)))
    assert pool.call_args_list == [mock.call(2)] * 4


def test_reading_in_threads_reports_the_first_bad_column(monkeypatch):
    monkeypatch.setattr(crew, "_ALWAYS_THREADS", 0)
    frame = with_gaps(correlated(300))
    frame.loc[5, ["b", "c"]] = np.inf
    with pytest.raises(mice.MiceError, match="'b' has 1 infinite"):
        mice.impute(frame, n_jobs=2)


@pytest.mark.parametrize("methods", ["pmm", "normal"])
def test_sweeps_do_not_encode_a_column_again(monkeypatch, methods):
    make_lean(monkeypatch)
    frame, calls = with_gaps(correlated(3000, [*"abcdefgh"])), []
    for iterations in (1, 4):
        with mock.patch.object(
            Column, "standardise", autospec=True, side_effect=Column.standardise
        ) as encode:
            lean = mice.impute(frame, m=3, iterations=iterations, methods=methods, seed=1, n_jobs=1)
        calls.append(encode.call_count)
    assert calls[0] == calls[1]
    monkeypatch.undo()
    assert_same(lean, mice.impute(frame, m=3, iterations=4, methods=methods, seed=1, n_jobs=1))


@pytest.mark.parametrize("dtype", ["float64", "float32", "Float64", "double[pyarrow]"])
def test_normal_draws_need_no_search_among_the_observed_values(monkeypatch, dtype):
    frame = with_gaps(correlated(300)).astype(dtype)
    options = {"m": 2, "iterations": 2, "seed": 1, "methods": "normal"}
    with mock.patch.object(Column, "decode", side_effect=AssertionError("searched")):
        direct = mice.impute(frame, **options)
    monkeypatch.setattr(decoding, "_invented", lambda *_: set())
    assert_same(direct, mice.impute(frame, **options))
