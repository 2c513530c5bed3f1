"""Chains that share their calls must end, to the last digit, as they would have alone."""

import warnings
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mice
from mice import stacks
from mice.chain import building, program, sampler, workspace
from mice.chain.overlay import OverlaidWorkspace
from mice.imputers import PMM, Normal, Task
from mice.models import products
from tests.support import assert_same, correlated, with_gaps

KINDS = {
    "number": lambda x: x,
    "tied": lambda x: x.round(),
    "spiked": lambda x: x.clip(0),
    "whole": lambda x: (9 * x).round().astype("Int64"),
    "binary": lambda x: x > 0.5,
    "nominal": lambda x: pd.cut(x, 4, labels=[*"abcd"], ordered=False),
    "ordinal": lambda x: pd.cut(x, 5, labels=[*"abcde"]),
}
OPTIONS = [
    {},
    {"methods": "normal"},
    {"methods": "sample"},
    {"methods": PMM(matching="classic")},
    {"weights": "weight"},
    {"by": "half"},
    {"shift": {"a": 1.0}},
    {"bounds": {"a": (-9, 9)}, "derived": {"square": lambda d: d.a**2}},
    {"predictors": {"a": []}},
]


def table(rows, kinds, share, seed):
    frame = correlated(rows, ["a", *(f"v{k}" for k in range(len(kinds)))], seed=seed)
    for name, kind in zip(frame.columns[1:], kinds, strict=True):
        frame[name] = KINDS[kind](frame[name])
    frame = pd.concat([frame[:8], with_gaps(frame[8:], share=share, seed=seed)])
    frame.loc[8, "a"] = np.nan
    return frame.assign(weight=1.0 + frame.index % 3, half=frame.index % 2)


def in_groups_of(size, frame, **options):
    with mock.patch.object(program.Program, "most_in_step", size), warnings.catch_warnings():
        warnings.simplefilter("ignore", mice.MiceWarning)
        return mice.impute(frame, **{"m": 5, "iterations": 3, "seed": 1, "n_jobs": 1, **options})


def assert_same_chains(first, second):
    assert_same(first, second)
    pd.testing.assert_frame_equal(first.events, second.events)
    np.testing.assert_array_equal(first.run.traces.values, second.run.traces.values)
    for one, other in zip(first.run.chains, second.run.chains, strict=True):
        np.testing.assert_equal(one.warm_starts, other.warm_starts)
        np.testing.assert_array_equal(one.cells, other.cells)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.sampled_from([12, 25, 61, 333, 1001, 2603, 5001]),
    st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=9),
    st.sampled_from([0.01, 0.2, 0.6]),
    st.sampled_from(OPTIONS),
    st.integers(0, 1000),
)
def test_the_size_of_a_group_does_not_show(rows, kinds, share, options, seed):
    frame = table(rows, kinds, share, seed)
    alone = in_groups_of(1, frame, **options)
    with mock.patch.object(sampler, "advance", side_effect=AssertionError("fell out of step")):
        assert_same_chains(alone, in_groups_of(5, frame, **options))
        assert_same_chains(alone, in_groups_of(2, frame, **options))


@pytest.mark.parametrize("options", OPTIONS[:2])
def test_long_sums_are_the_same_item_by_item(options):
    frame = table(3001, ["number"] * 5 + ["nominal", "ordinal"], 0.2, 1)
    with mock.patch.object(stacks, "_LONG_SUM", 100):
        by_item = in_groups_of(3, frame, **options)
    assert_same_chains(by_item, in_groups_of(3, frame, **options))


def test_whole_rows_give_the_draws_of_picked_predictors():
    frame, options = table(3001, ["number"] * 8, 0.2, 1), {"methods": "normal"}
    whole = in_groups_of(5, frame, **options)
    assert_same_chains(whole, in_groups_of(1, frame, **options))
    assert_same_chains(whole, in_groups_of(2, frame, iterations=1, **options).extend(iterations=2))
    with mock.patch.object(building, "_MOST_OF_THE_DESIGN", 1):
        picked = in_groups_of(5, frame, **options)
    for one, other in zip(whole.run.chains, picked.run.chains, strict=True):
        assert (one.cells != other.cells).any()
        np.testing.assert_allclose(one.cells, other.cells, atol=1e-9)


@pytest.mark.parametrize("block", [640, 1000, 16_384])
def test_one_pass_over_whole_rows_finds_the_donors_of_plain_matching(block):
    frame = table(3001, ["number"] * 6 + ["tied", "nominal"], 0.2, 1)
    with mock.patch.object(products, "_BLOCK", block):
        quick = in_groups_of(5, frame)
        assert_same_chains(quick, in_groups_of(1, frame))
    with (
        mock.patch.object(Task, "project_residuals", side_effect=plain_projection, autospec=True),
        mock.patch.object(building, "_MOST_OF_THE_DESIGN", 1),
    ):
        assert_same(quick, in_groups_of(1, frame))


def plain_projection(task, coef, weights):
    return task.X.T @ (weights * (task.y - task.X @ coef))


@pytest.mark.parametrize("pause", [3, 10, 11])
def test_a_chain_that_seldom_refreshes_its_products_may_pause_and_be_saved(tmp_path, pause):
    frame, options = table(3001, ["number"] * 8, 0.2, 1), {"methods": "normal", "m": 2}
    paused = in_groups_of(1, frame, iterations=pause, **options)
    assert (paused.run.chains[0].products is None) == (pause == 10)
    paused.save(tmp_path / "paused.mice")
    resumed = mice.load(tmp_path / "paused.mice").extend(iterations=13 - pause)
    assert_same_chains(resumed, in_groups_of(2, frame, iterations=13, **options))


@pytest.mark.parametrize("methods", ["pmm", "normal"])
@pytest.mark.parametrize("size", [1, 2])
def test_reusing_the_room_for_the_gaps_rows_does_not_show(methods, size):
    frame = table(3001, ["number"] * 8, 0.2, 1)
    with mock.patch.object(workspace, "KEPT_BYTES", 0):
        reusing = in_groups_of(size, frame, methods=methods)
    assert_same_chains(reusing, in_groups_of(size, frame, methods=methods))


def test_chains_share_the_products_of_complete_columns():
    frame = correlated(3001, [*"abcdefghijkl"])
    frame[["a", "b"]] = with_gaps(frame[["a", "b"]])
    with mock.patch.object(workspace, "gram", wraps=stacks.gram) as from_scratch:
        in_turn = in_groups_of(1, frame)
    assert from_scratch.call_count == 1
    assert_same_chains(in_turn, in_groups_of(5, frame))


def test_rounding_does_not_build_up_between_refreshes():
    frame, options = table(3001, ["number"] * 8, 0.2, 1), {"methods": "normal", "iterations": 9}
    frame["v0"] = frame.v1 + 1e-3 * frame.v0
    seldom = in_groups_of(1, frame, **options)
    with mock.patch.object(program, "_SWEEPS_PER_REFRESH", 1):
        always = in_groups_of(1, frame, **options)
    for one, other in zip(seldom.run.chains, always.run.chains, strict=True):
        assert (one.cells != other.cells).any()
        np.testing.assert_allclose(one.cells, other.cells, atol=1e-6)


def test_a_small_table_fits_all_its_chains_at_once():
    with mock.patch.object(Normal, "fit", autospec=True, side_effect=Normal.fit) as fit:
        mice.impute(with_gaps(correlated(), "a"), m=20, methods="normal", n_jobs=1)
    assert [call.args[1].X.shape[0] for call in fit.call_args_list] == [20]


@pytest.mark.parametrize("size", [2, 5])
def test_a_failure_in_one_chain_leaves_the_others_alone(size):
    def fit(self, task, rng):
        drawn = real_fit(self, task, rng)
        if np.any(drawn.coef[..., 1] * 1000 % 1 < 0.1):
            raise ValueError("unlucky")
        return drawn

    frame, real_fit = with_gaps(correlated()), Normal.fit
    with mock.patch.object(Normal, "fit", fit):
        alone, grouped = (in_groups_of(n, frame, methods={"c": "normal"}, m=20) for n in (1, size))
    assert 0 < alone.events.chain.nunique() < 20
    assert_same_chains(alone, grouped)


def test_donors_that_stand_in_for_a_normal_draw_come_back_exactly():
    def fit(self, task, rng):
        if len(fits) == 3:
            raise ValueError("unlucky")
        fits.append(task)
        return real_fit(self, task, rng)

    frame, fits, real_fit = with_gaps(correlated()) * 3.7 + 0.1, [], Normal.fit
    with mock.patch.object(Normal, "fit", fit):
        imp = in_groups_of(1, frame, methods={"c": "normal"}, m=1)
    assert imp.events[["event", "sweep"]].to_numpy().tolist() == [["fallback", 3]]
    assert imp[0].c.isin(frame.c).all()


def test_a_subclass_gets_one_chain_at_a_time():
    class Own(PMM):
        def fit(self, task, rng):
            shapes.add(task.X.ndim)
            return super().fit(task, rng)

    shapes = set()
    in_groups_of(5, with_gaps(correlated()), methods={"a": Own()})
    assert shapes == {2}


def overlaid(frame, size=5, **options):
    """The run, and whether its chains shared one design."""
    real = OverlaidWorkspace.holding
    with (
        mock.patch.object(OverlaidWorkspace, "holding", autospec=True, side_effect=real) as holding,
        mock.patch.object(sampler, "advance", side_effect=AssertionError("fell out of step")),
    ):
        return in_groups_of(size, frame, methods="normal", **options), holding.called


@pytest.mark.parametrize(
    ("options", "shares"),
    [
        ({}, True),
        ({"iterations": 12}, True),
        ({"shift": {"a": 1.0}}, True),
        ({"m": 9}, True),
        ({"bounds": {"a": (-1, 1)}}, False),
        ({"only_if": {"a": lambda d: d.half == 1}}, False),
        ({"derived": {"square": lambda d: d.a**2}}, False),
    ],
)
def test_chains_that_share_a_design_end_as_they_would_alone(options, shares):
    frame = table(5001, ["number"] * 8, 0.15, 1)
    frame["group"] = pd.Categorical.from_codes(frame.index % 5, [*"vwxyz"])
    if "only_if" in options:
        frame.loc[frame.half == 0, "a"] = np.nan
    together, shared = overlaid(frame, **options)
    assert shared == shares
    assert_same_chains(together, in_groups_of(1, frame, methods="normal", **options))


@pytest.mark.parametrize("pause", [3, 10])
@pytest.mark.parametrize("columns", [8, 32])  # the wider has no room to keep each step's rows
def test_chains_that_share_a_design_may_pause(pause, columns):
    frame = table(5001, ["number"] * columns, 0.15, 1)
    paused, shared = overlaid(frame, iterations=pause)
    assert shared
    whole = in_groups_of(1, frame, methods="normal", iterations=13)
    assert_same_chains(paused.extend(iterations=13 - pause, n_jobs=1), whole)


def test_chains_keep_their_own_designs_where_rows_have_many_gaps():
    assert not overlaid(table(5001, ["number"] * 30, 0.4, 1))[1]
