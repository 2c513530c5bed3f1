import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import mice
from benchmarks.validity.designs import shifts as designs


def cells(frame, shift, m=4, **options):
    imp = mice.impute(frame, m=m, shift={"y": shift}, seed=1, n_jobs=1, **options)
    return np.array([table.y[frame.y.isna()] for table in imp])


@pytest.mark.parametrize("options", [{}, {"methods": "normal"}, {"methods": "cart"}, {"by": "arm"}])
def test_numbers_move_by_exactly_the_shift(trial, options):
    moved = cells(trial, -20, **options)
    assert moved - cells(trial, 0, **options) == pytest.approx(-20)
    assert moved.max() < trial.y.min()


def test_only_the_chosen_rows_move(trial):
    drug, base = (trial.arm == "drug")[trial.y.isna()].to_numpy(), cells(trial, 0)
    one = cells(trial, mice.Shift(2, where=lambda d: d.arm == "drug"))
    both = cells(trial, mice.Shift({"drug": 2, "control": -1}, by="arm"))
    assert np.allclose(one - base, 2 * drug)
    assert np.allclose(both - base, np.where(drug, 2, -1))


@pytest.mark.parametrize("dtype", ["Int64", "float64"])
def test_whole_numbers_round_at_random(trial, dtype):
    frame = trial.assign(y=(3 * trial.y).round().astype(dtype))
    moves = (cells(frame, 1.25, m=10) - cells(frame, 0, m=10)).astype(float)
    assert set(moves.ravel()) == {1, 2}
    assert moves.mean() == pytest.approx(1.25, abs=4 * np.sqrt(0.1875 / moves.size))


def test_dates_move_by_days_or_a_duration(trial):
    frame = trial.assign(
        y=pd.Timestamp("2021-01-01") + pd.to_timedelta((30 * trial.y).round(), "D")
    )
    for shift in (14, pd.Timedelta(weeks=2)):
        assert (cells(frame, shift) - cells(frame, 0) == np.timedelta64(14, "D")).all()


@pytest.mark.parametrize("method", ["pmm", "normal"])
def test_bounds_hold_against_a_shift_without_a_pile(trial, method):
    frame = trial.assign(y=trial.y + 5)
    moved = cells(frame, -4, methods=method, bounds={"y": (0, None)})
    assert moved.min() > 0 and moved.mean() < frame.y.mean() - 3
    assert len(np.unique(moved)) > 0.3 * moved.size


def test_a_small_integer_type_does_not_wrap_round(trial):
    frame = trial.assign(y=(3 * trial.y + 20).round().astype("UInt8"))
    assert cells(frame, -25).max() < 15


def labelled(shares, ordered=False):
    labels = np.repeat(list(shares), [int(2000 * share) for share in shares.values()]).tolist()
    return pd.DataFrame({"y": pd.Categorical(labels + [None] * 2000, list(shares), ordered)})


# With 2,000 observed and 2,000 imputed cells in 20 tables, a log-odds has an SE under 0.03.
def test_a_binary_shift_moves_the_last_level_or_the_named_one():
    frame = labelled({"no": 0.6, "yes": 0.4})
    for shift, moved in [(1, 1), (mice.Shift(1, level="no"), -1)]:
        share = (cells(frame, shift, m=20) == "yes").mean()
        assert logit(share) - logit(0.4) == pytest.approx(moved, abs=0.12)


def test_a_nominal_shift_keeps_the_other_levels_in_proportion():
    drawn = cells(labelled({"a": 0.5, "b": 0.25, "c": 0.25}), mice.Shift(1, level="b"), m=20)
    assert logit((drawn == "b").mean()) - logit(0.25) == pytest.approx(1, abs=0.12)
    assert np.log((drawn == "a").sum() / (drawn == "c").sum()) == pytest.approx(np.log(2), abs=0.12)


def test_an_ordinal_shift_moves_every_threshold():
    frame = labelled({"low": 0.3, "mid": 0.4, "high": 0.3}, ordered=True)
    imp = mice.impute(frame, shift={"y": -1}, seed=1, n_jobs=1)
    high = np.mean([(table.y[2000:] == "high").mean() for table in imp])
    assert list(imp.shifted["measure"]) == ["share above low", "share above mid"]
    assert list(imp.shifted["difference"]) == pytest.approx([-1, -1], abs=0.12)
    assert imp.shifted["imputed"].iloc[1] == pytest.approx(high)


def test_the_marginal_difference_is_reported(trial):
    frame = trial.assign(y=trial.y.mask(trial.x > 0.5))
    imp = mice.impute(frame, m=5, shift={"y": -1}, seed=1)
    difference = np.mean([table.y[frame.y.isna()].mean() for table in imp]) - frame.y.mean()
    assert imp.shifted["difference"].item() == pytest.approx(difference)
    assert difference > -0.8  # the gaps lie where x, and with it y, is high
    assert "difference" in repr(imp) and "shifted by -1" in repr(imp)


def test_a_saved_run_can_be_described_without_its_functions(trial, tmp_path):
    shift = {"y": mice.Shift(2, where=lambda d: d.arm == "drug")}
    derived = {"x2": lambda d: d.x**2}
    mice.impute(trial, m=2, shift=shift, derived=derived, seed=1).save(tmp_path / "run.mice")
    loaded = mice.load(tmp_path / "run.mice")
    assert loaded.shifted["gaps"].item() == trial.y[trial.arm == "drug"].isna().sum()
    assert loaded.convergence().converged


@pytest.mark.parametrize("analysis", [None, "y ~ x * z"], ids=["plain", "compatible"])
def test_a_known_shift_is_recovered_with_a_second_incomplete_column(analysis):
    complete = designs.simulate(np.random.default_rng(1), 30_000, complete=True)
    frame = designs.simulate(np.random.default_rng(1), 30_000)
    options = {"analysis": analysis, "iterations": 6, "seed": 1, "n_jobs": 1}
    imp = mice.impute(frame, m=2, shift={"y": designs.DELTA}, **options)
    errors = [np.polyfit(t.z, t.y, 1) - np.polyfit(complete.z, complete.y, 1) for t in imp]
    # These errors have SDs of about 0.008. Without the response indicator they are 0.05.
    assert np.mean(errors, axis=0) == pytest.approx(0, abs=0.03)


def test_shifts_by_arm_are_recovered_with_a_second_incomplete_column():
    complete, frame = (
        designs.simulate(np.random.default_rng(1), 30_000, deltas=designs.ARMS, complete=whole)
        for whole in (True, False)
    )
    imp = mice.impute(frame, m=2, shift={"y": mice.Shift(designs.ARMS, by="arm")}, seed=1, n_jobs=1)
    gaps = [table.groupby("arm").y.mean().diff().iloc[1] for table in (complete, *imp)]
    # The SD of this error is about 0.015. One indicator for the gaps of both arms is 0.1 out.
    assert np.mean(gaps[1:]) == pytest.approx(gaps[0], abs=0.055)


@pytest.mark.parametrize(
    ("shift", "message"),
    [
        ("two", "finite number"),
        (np.nan, "finite number"),
        (pd.Timestamp("2020-01-01"), "finite number"),
        (mice.Shift(1, level="a"), "is numeric"),
        (mice.Shift(1, where="arm == 'drug'"), "must be a function"),
        (mice.Shift(1, where=lambda d: d.y > 0), "which has gaps"),
        (mice.Shift(1, where=lambda d: d.arm == "Drug"), "true in no row"),
        (mice.Shift({"drugs": 1}, by="arm"), "Did you mean 'drug'"),
        ({"drug": 1}, "by='arm'"),
    ],
)
def test_bad_shifts(trial, shift, message):
    with pytest.raises(mice.MiceError, match=message):
        cells(trial, shift)


def test_a_nominal_shift_needs_its_level():
    with pytest.raises(mice.MiceError, match="whose log-odds"):
        cells(labelled({"a": 0.5, "b": 0.25, "c": 0.25}), 1)
