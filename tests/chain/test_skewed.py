"""Skewed, positive columns, and formulas that take their logarithms."""

import numpy as np
import pandas as pd
import pytest

import mice
from benchmarks.validity.designs import skewed as designs
from mice.chain.compiling import compile_program
from mice.chain.options import read_options
from mice.chain.specification import specify
from tests.support import errors_in_se

BY_NAME = {design.name: design for design in designs.DESIGNS}


def table(simulate, n):
    return simulate(np.random.default_rng(0), n)


@pytest.mark.parametrize("name", ["log-log", "log-predictor", "log-count", "log-outcome"])
def test_one_call_recovers_what_ordinary_imputation_misses(name):
    design = BY_NAME[name]
    frame = table(design.simulate, 40_000)
    result = mice.analyze(frame, design.estimand, m=4, seed=0)
    ordinary = mice.analyze(frame, design.estimand, m=4, seed=0, analysis=None)
    assert errors_in_se(result, design.truth).max() < 4 < errors_in_se(ordinary, design.truth).max()


def test_log_normal_columns_keep_their_means_under_box_cox():
    frame = table(designs.elasticities, 5000)
    completed = mice.impute(frame, m=1, iterations=20, methods="box-cox", seed=0)[0]
    mean, sd = np.exp(0.5), np.sqrt(np.e * (np.e - 1))
    se = sd / np.sqrt(frame.count().min())
    assert np.abs(completed[["a", "b", "c"]].mean() - mean).max() < 4 * se


def test_skewed_counts_keep_their_means_under_count():
    rng = np.random.default_rng(0)
    *latent, w = designs.correlated(rng, 10_000)
    a, b, c = 1.0 * rng.poisson(np.exp(np.array(latent) + 2))
    frame = designs.with_gaps(rng, w, a=a, b=b, c=c)
    completed = mice.impute(frame, m=1, iterations=10, methods="count", seed=0)[0]
    se = a.std() / np.sqrt(frame.count().min())
    assert np.abs(completed[["a", "b", "c"]].mean() - np.exp(2.5)).max() < 4 * se


def test_box_cox_does_not_feed_back_through_a_linear_model():
    frame = table(designs.logged_predictor, 20_000)
    methods = {"a": "box-cox", "y": "normal", "z": "normal"}
    completed = mice.impute(frame, m=1, iterations=30, methods=methods, seed=0)[0]
    assert completed.a.max() < 2 * frame.a.max() * np.exp(5)  # the cap, and five SDs


def test_only_skewed_numbers_enter_by_their_logarithms():
    rng = np.random.default_rng(0)
    a, b, c, w = designs.correlated(rng, 1000)
    given = {"a": np.exp(a), "count": np.floor(np.exp(b)), "rare": c > 1.5, "height": 170 + 9 * w}
    frame = designs.with_gaps(rng, w, y=a + b, z=b + c, **given)
    formula = "y ~ z + a + count + rare + height"
    program = compile_program(specify(frame, read_options(frame, analysis=formula)))
    (step,) = (step for step in program.sweep if step.name == "z")
    (extra,) = step.extras
    logged = program.table.layout.variables(["a", "count"])[1:]
    assert sorted(step.predictors[extra.logs.positions]) == sorted(logged)


def test_a_predictor_keeps_its_tails_beside_a_skewed_one():
    rng = np.random.default_rng(0)
    frame = designs.logged_predictor(rng, 20_000).assign(a=lambda d: d.a**1.5)
    imp = mice.impute(frame, m=4, analysis="y ~ log(a) + z + w", seed=0)
    assert max(each.z.abs().max() for each in imp) < 6  # z is standard normal


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ log(a) + z", {"methods": {"a": "cart"}}),
        ("y ~ log(a) + z", {"methods": "pmm"}),
        ("y ~ a.rank() + z", {}),
        ("y ~ I(a / 10) + I(z > 0)", {}),
    ],
)
def test_named_methods_ranks_and_linear_terms_take_the_ordinary_path(formula, options):
    frame = table(designs.logged_predictor, 200)
    expected = mice.impute(frame, m=3, seed=1, **options).analyze(formula).pool()
    result = mice.analyze(frame, formula, m=3, seed=1, **options)
    pd.testing.assert_frame_equal(result.table, expected.table)


def test_a_log_that_exists_only_in_the_subset_takes_the_ordinary_path():
    frame, analysis = table(designs.logged_predictor, 200), {"subset": lambda d: d.w > 0}
    expected = mice.impute(frame, m=3, seed=1).analyze("y ~ log(w)", **analysis).pool()
    result = mice.analyze(frame, "y ~ log(w)", m=3, seed=1, **analysis)
    pd.testing.assert_frame_equal(result.table, expected.table)
