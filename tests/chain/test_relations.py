import numpy as np
import pandas as pd
import pytest

import mice
from tests.support import correlated, impute_checked, with_gaps

ITEMS = list("abcd")


def questionnaire(n=300, extra=""):
    items = (correlated(n, "abcd" + extra) * 1.2 + 3).round().clip(1, 5)
    return items.assign(total=items[ITEMS].sum(axis=1))


def test_a_total_equals_its_items_and_cells_that_follow_are_deduced():
    truth = questionnaire()
    frame = with_gaps(truth)
    imp = impute_checked(frame, m=5)
    follows = frame.isna().sum(axis=1) == 1
    assert "deduced" in imp.plan["total"].note
    for table in imp:
        assert (table.total == table[ITEMS].sum(axis=1)).all()
        assert table[ITEMS].isin([1, 2, 3, 4, 5]).all(axis=None)
        pd.testing.assert_frame_equal(table[follows], truth[follows], check_exact=True)


@pytest.mark.parametrize("total_is_missing", [True, False])
def test_the_chains_keep_moving(total_is_missing):
    frame = correlated(300, "abcd")
    frame["total"] = frame.sum(axis=1)
    frame.loc[:59, ["a", "total" if total_is_missing else "b"]] = np.nan
    first = impute_checked(frame, iterations=5)
    later = first.extend(iterations=2)
    assert (first[0].a - later[0].a)[:60].abs().mean() > 0.3
    np.testing.assert_allclose(later[0].total, later[0][ITEMS].sum(axis=1), atol=1e-9)


def test_a_total_is_found_among_many_columns_with_hardly_a_complete_row():
    frame = with_gaps(questionnaire(400, "efghijklmnopqrstuvwxyz"))
    assert len(frame.dropna()) < 5
    table = impute_checked(frame, m=1, iterations=3)[0]
    assert (table.total == table[ITEMS].sum(axis=1)).all()


def test_subtotals_and_a_grand_total():
    frame = questionnaire(400).eval("first = a + b").eval("second = c + d")
    for table in impute_checked(with_gaps(frame)):
        assert table.eval("first == a + b and second == c + d and total == first + second").all()


def test_a_complete_copy_gives_the_exact_values():
    truth = correlated(100).eval("fahrenheit = a * 1.8 + 32")
    for table in impute_checked(with_gaps(truth, "ab")):
        np.testing.assert_allclose(table.a, truth.a, atol=1e-9)


def test_indicators_of_one_factor_stay_one_hot():
    frame = correlated(300, "xy")
    factor = pd.cut(frame.pop("x"), [-9, -0.5, 0.5, 9], labels=list("uvw"))
    frame = pd.concat([frame, pd.get_dummies(factor, dtype=float)], axis=1)
    for table in impute_checked(with_gaps(frame, share=0.3)):
        assert (table[list("uvw")].sum(axis=1) == 1).all()


def test_an_end_date_follows_from_its_start_and_duration():
    rng = np.random.default_rng(0)
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(300, size=120), unit="D")
    frame = pd.DataFrame({"start": start, "stay": rng.integers(1, 60, 120)})
    frame["end"] = frame.start + pd.to_timedelta(frame.stay, unit="D")
    for table in impute_checked(with_gaps(frame)):
        assert (table.end - table.start == pd.to_timedelta(table.stay, unit="D")).all()


def test_chance_agreement_of_rare_flags_is_not_a_relation():
    frame = correlated(60).assign(u=0.0, v=0.0)
    frame.loc[:1, ["u", "v"]] = 1
    frame.loc[50:, "u"] = np.nan
    assert impute_checked(frame).plan["u"].note == ""


def test_a_list_of_predictors_overrides_a_relation():
    frame = with_gaps(correlated(100).eval("copy = a"), "a")
    table = mice.impute(frame, m=1, predictors={"a": ["b"]}, seed=0)[0]
    assert (table.a != table["copy"]).sum() == frame.a.isna().sum()
