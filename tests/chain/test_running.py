import pickle
import subprocess
import sys
from dataclasses import FrozenInstanceError, dataclass, field

import numpy as np
import pandas as pd
import pytest

import mice
from tests.support import assert_same, correlated, impute_checked, imputed, with_gaps


@pytest.fixture(scope="module")
def mixed():
    frame = correlated(150, "abcde")
    frame["c"] = np.where(frame.c > 0, "yes", "no")
    frame["d"] = pd.cut(frame.d, 3, labels=["low", "mid", "high"])
    frame["e"] = pd.cut(frame.e, 3, labels=list("uvw")).astype(str)
    return with_gaps(frame)


def test_chains_and_seeds_differ_and_a_chosen_seed_is_recorded(mixed):
    imp = mice.impute(mixed, m=2, iterations=2)
    assert not imp[0].equals(imp[1])
    assert_same(imp, mice.impute(mixed, m=2, iterations=2, seed=imp.seed))
    assert not imp[0].equals(mice.impute(mixed, m=2, iterations=2, seed=imp.seed + 1)[0])


def test_the_global_generator_is_left_alone(mixed):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    mice.impute(mixed, m=2, iterations=2, methods={"a": "cart"})
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


def test_extending_equals_one_longer_run(mixed):
    options = {"seed": 1, "methods": {"a": "normal"}, "derived": {"ab": lambda d: d.a * d.b}}
    short = mice.impute(mixed, m=2, iterations=3, **options)
    before = short[0]
    longer = mice.impute(mixed, m=3, iterations=5, **options)
    assert_same(short.extend(m=1, iterations=2), longer)
    assert_same(short.extend(iterations=2).extend(m=1), longer)
    pd.testing.assert_frame_equal(short[0], before)
    with pytest.raises(mice.MiceError, match="Say what to add"):
        short.extend()


def test_assigned_columns_are_computed_in_every_table_and_survive_extension(mixed):
    imp = mice.impute(mixed, m=2, iterations=2, seed=0)
    more = imp.assign(
        high=lambda d: d.a > 0,
        both=lambda d: d.high & (d.c == "yes"),
        centred=lambda d: d.b - d.b.mean(),
    )
    assert "high" not in imp[0]
    assert more.data.high.isna().equals(mixed.a.isna())
    for table in [*more, *more.extend(m=1, iterations=1)]:
        pd.testing.assert_series_equal(
            table.both, (table.a > 0) & (table.c == "yes"), check_names=False
        )
        assert table.centred.mean() == pytest.approx(0, abs=1e-12)
    with pytest.raises(mice.MiceError, match="already"):
        imp.assign(a=lambda d: d.b)


def test_tables_are_independent_of_each_other_and_of_the_input(mixed):
    frame = mixed.copy()
    imp = mice.impute(frame, m=2, iterations=1, seed=0)
    before, table, data = imp[0], imp[0], imp.data
    for victim in (frame, table, data):
        victim.loc[:, "a"] = 0.0
        victim.loc[:, "d"] = "low"
    pd.testing.assert_frame_equal(imp[0], before)
    pd.testing.assert_frame_equal(imp.data, mixed)
    assert_same(pickle.loads(pickle.dumps(imp)), imp)


def test_the_plan_is_frozen_and_prints(mixed):
    plan = mice.impute(mixed, m=1, iterations=1).plan
    assert list(plan.table.method) == ["pmm", "pmm", "logistic", "ordinal", "multinomial"]
    assert plan["a"].predictors == tuple("bcde")
    assert "multinomial" in repr(plan)
    assert "<table" in plan._repr_html_()
    with pytest.raises(FrozenInstanceError):
        plan["a"].method = "normal"


def test_one_method_goes_to_every_column_that_it_suits(mixed):
    plan = mice.impute(mixed, m=1, iterations=1, methods="normal").plan
    assert list(plan.table.method) == ["normal", "normal", "logistic", "ordinal", "multinomial"]


def test_a_named_method_makes_codes_into_levels():
    frame = with_gaps(correlated(100).round().clip(-1, 1))
    plan = impute_checked(frame, methods={"a": "ordinal", "b": "multinomial"}).plan
    assert list(plan.table.kind) == ["ordinal", "nominal", "numeric"]


def test_one_incomplete_column_needs_one_sweep():
    assert mice.impute(with_gaps(correlated(), "a"), m=2).iterations == 1
    assert mice.impute(with_gaps(correlated(), "ab"), m=2).iterations >= 10


def test_a_function_works_in_the_tables_own_units():
    frame = with_gaps(correlated(50) * 10 + 100, "a").assign(g=["u", "v"] * 25)

    def method(y, X_observed, X_missing, rng):
        np.testing.assert_array_equal(y, frame.a.dropna())
        assert X_observed.shape == (len(y), 3)
        return X_missing[:, 0] + 1000 * X_missing[:, 2]

    table, gaps = impute_checked(frame, methods={"a": method})[0], frame.a.isna()
    np.testing.assert_allclose(table.a[gaps], (frame.b + 1000 * (frame.g == "v"))[gaps])


def test_a_function_gets_and_gives_labels(mixed):
    imp = impute_checked(mixed, iterations=2, methods={"e": lambda y, _, X, rng: [max(y)] * len(X)})
    assert set(imputed(imp, "e")) == {"w"}


@dataclass(frozen=True)
class FailsOnce(mice.imputers.Normal):
    calls: list = field(default_factory=list)

    def fit(self, task, rng):
        self.calls.append(None)
        if len(self.calls) == 7:
            raise np.linalg.LinAlgError("singular")
        return super().fit(task, rng)


def test_one_failed_fit_falls_back_and_is_recorded(mixed):
    with pytest.warns(mice.MiceWarning, match=r"'a'.*singular.*'pmm' stood in"):
        imp = impute_checked(mixed, methods={"a": FailsOnce()}, iterations=4, n_jobs=1)
    assert imp.events[["column", "event", "chain"]].to_numpy().tolist() == [["a", "fallback", 1]]


@pytest.mark.parametrize("columns", ["a", "ab"])
@pytest.mark.parametrize(
    ("method", "cause"),
    [
        (lambda y, _, X, rng: 1 / 0, "ZeroDivisionError"),
        (lambda y, _, X, rng: y, "one value per row"),
        (lambda y, _, X, rng: np.full(len(X), np.nan), "missing or infinite"),
    ],
)
def test_a_method_that_always_fails_is_an_error(method, cause, columns):
    with pytest.raises(mice.MiceError, match=f"'a'.*{cause}"):
        mice.impute(with_gaps(correlated(), columns), m=2, methods={"a": method})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": {"A": "pmm"}}, "not a column. Did you mean 'a'"),
        ({"methods": "pnm"}, "Did you mean 'pmm'"),
        ({"methods": {"a": "norm"}}, "Did you mean 'normal'"),
        ({"methods": {"d": "polr"}}, "Did you mean 'ordinal'"),
        ({"methods": {"e": "normal"}}, "cannot impute column 'e'"),
        ({"methods": {"a": "logistic"}}, "cannot impute column 'a'"),
        ({"methods": {"a": "count"}}, "not counts"),
        ({"methods": mice.imputers.PMM}, r"Pass PMM\(\)"),
        ({"methods": ["pmm"]}, "must be a dictionary"),
        ({"predictors": "screem"}, "Did you mean 'screen'"),
        ({"skip": ["z"]}, "skip names 'z'"),
        ({"m": 0}, "m must be"),
        ({"iterations": "many"}, "iterations must be"),
        ({"seed": -1}, "seed must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"progress": "yes"}, "Unknown progress"),
    ],
)
def test_bad_options_are_explained(mixed, options, message):
    with pytest.raises(mice.MiceError, match=message):
        mice.impute(mixed, **options)


@pytest.mark.parametrize("frame", [pd.DataFrame(), pd.DataFrame({"a": []})])
def test_an_empty_table_is_refused(frame):
    with pytest.raises(mice.MiceError, match="empty"):
        mice.impute(frame)


def test_the_sampler_loads_no_heavy_library():
    heavy = ["sklearn", "statsmodels", "matplotlib", "formulaic", "scipy.stats", "joblib"]
    code = (
        f"import sys, mice; mice.impute; print([name for name in {heavy} if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
