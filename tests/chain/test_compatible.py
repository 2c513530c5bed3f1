import joblib
import numpy as np
import pandas as pd
import pytest

import mice
from benchmarks.validity.designs import compatible as designs
from tests.support import correlated, errors_in_se, impute_checked, imputed, with_gaps


def table(simulate, n=300):
    return simulate(np.random.default_rng(0), n)


@pytest.mark.parametrize("design", designs.DESIGNS, ids=lambda design: design.name)
def test_one_call_recovers_the_model(design):
    result = design.methods["mice.analyze"].run(table(design.simulate, 2500), 0)
    assert errors_in_se(result, design.truth).max() < 4


def test_ordinary_imputation_fails_the_same_check():
    imp = mice.impute(table(designs.interaction, 2500), m=10, seed=0)
    assert errors_in_se(imp.analyze("y ~ x * z", check=False).pool(), {"x:z": 1}).max() > 4
    with pytest.raises(mice.MiceError, match="analysis='y ~ x \\* z'"):
        imp.analyze("y ~ x * z")


def test_a_linear_model_takes_the_ordinary_path():
    frame = table(designs.interaction)
    expected = mice.impute(frame, seed=1).analyze("y ~ x + z").pool()
    pd.testing.assert_frame_equal(mice.analyze(frame, "y ~ x + z", seed=1).table, expected.table)


def test_a_gap_is_drawn_from_its_exact_conditional_distribution():
    """With y = x**2 + e, a gap whose y is 9 lies near -3 or 3: far in its own model's tails."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=20_000)
    frame = pd.DataFrame({"x": x, "y": x**2 + 0.5 * rng.normal(size=len(x))})
    frame.loc[:9] = np.nan, 9.0
    values = imputed(mice.impute(frame, m=12, iterations=5, analysis="y ~ I(x**2)", seed=0), "x")
    grid = np.linspace(0, 5, 2001)
    density = np.exp(-(grid**2) / 2 - (9 - grid**2) ** 2 / 0.5)
    mean = np.average(grid, weights=density)
    sd = np.average((grid - mean) ** 2, weights=density) ** 0.5
    assert values.abs().mean() == pytest.approx(mean, abs=4 * sd / 120**0.5)
    assert values.abs().std() == pytest.approx(sd, rel=4 / 240**0.5)
    assert (values > 0).mean() == pytest.approx(0.5, abs=4 * 0.5 / 120**0.5)


@pytest.mark.parametrize("method", [None, "normal", "pmm"])
@pytest.mark.parametrize(("term", "edge"), [("log(x)", 0), ("sqrt(x + 5)", -5)])
def test_values_stay_in_the_domain(method, term, edge):
    frame = correlated(200, "xyz").assign(x=lambda d: np.exp(1.5 * d.x) + edge)
    formula = f"y ~ {term} * z"
    imp = impute_checked(
        with_gaps(frame, share=0.3), methods=method, analysis=formula, iterations=3
    )
    assert imputed(imp, "x").min() > edge
    imp.analyze(formula).pool()


@pytest.mark.parametrize("n", [800, 5000])  # evaluated exactly, and from a grid
def test_a_spline(n):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n)
    frame = with_gaps(
        pd.DataFrame({"x": x, "y": np.sin(2 * x) + 0.3 * rng.normal(size=n)}), "x", 0.4
    )
    filled = impute_checked(frame, m=1, analysis="y ~ bs(x, df=8)")[0][frame.x.isna()]
    assert (filled.y - np.sin(2 * filled.x)).std() < 0.4


def test_whole_numbers_codes_and_zeros_keep_their_form():
    z = correlated(400, "abcy")
    frame = pd.DataFrame(
        {
            "age": (50 + 10 * z.a).round(),
            "grade": (z.b.round().clip(-1, 2) + 1) / 10,
            "cost": np.exp(z.c).where(z.c > 0, 0),
            "y": z.y,
        }
    )
    imp = impute_checked(
        with_gaps(frame), analysis="y ~ age * C(grade) + I(cost > 0) * cost", iterations=3
    )
    assert (imputed(imp, "age") % 1 == 0).all()
    assert set(imputed(imp, "grade")) == set(frame.grade)
    assert (imputed(imp, "cost") == 0).mean() == pytest.approx((frame.cost == 0).mean(), abs=0.2)


def test_a_total_in_the_formula_stays_the_sum_of_its_items():
    frame = (
        correlated(1500, "abc")
        .eval("total = a + b + c")
        .join(correlated(1500, "ze", rho=0, seed=3))
    )
    frame = frame.eval("y = total * z + e").drop(columns="e")
    frame = with_gaps(frame, "abc").eval("total = a + b + c")
    imp = impute_checked(frame, m=5, analysis="y ~ total * z")
    np.testing.assert_allclose(imp[0].total, imp[0].eval("a + b + c"), atol=1e-8)
    assert errors_in_se(imp.analyze("y ~ total * z").pool(), {"total:z": 1}).max() < 4


@pytest.mark.parametrize("gaps_in", [["time"], ["event"], ["time", "event"]])
def test_a_survival_outcome_is_imputed_too(gaps_in):
    frame = with_gaps(table(designs.survival, 1500), gaps_in, 0.1)
    result = mice.analyze(frame, "Surv(time, event) ~ x + z", "cox", m=5, seed=0)
    assert errors_in_se(result, {"x": 1, "z": 1}).max() < 4


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("log(size) ~ x * z", "gaussian"),
        ("I(y - x) ~ x * z", "gaussian"),
        ("kind ~ x * z", "binomial"),
        ("count ~ x * kind + offset(log(size))", "poisson"),
        ("Surv(size, count > 0) ~ x * z + strata(kind)", "cox"),
    ],
)
def test_other_outcomes_beside_every_option(formula, family):
    z = correlated(300, "xzyabcd")
    frame = z[list("xzy")].assign(
        size=np.exp(z.a),
        kind=np.where(z.b > 0, "u", "v"),
        count=np.exp(z.c).round(),
        extra=z.d.where(z.b > 0),
    )
    frame = with_gaps(frame, share=0.1).assign(
        arm=[0, 1] * 150, w=[1, 2, 3] * 100, site=np.arange(300) // 10
    )
    imp = impute_checked(
        frame,
        m=2,
        iterations=2,
        analysis=formula,
        family=family,
        by="arm",
        weights="w",
        cluster="site",
        bounds={"x": (-4, 4)},
        only_if={"extra": lambda d: d.kind == "u"},
        left=["extra"],
    )
    assert imp.analyze(formula, family).pool().table.std_error.lt(1).all()


def test_a_shift_is_applied_once():
    frame = table(designs.interaction)
    options = {"m": 10, "seed": 0, "analysis": "y ~ x * z", "iterations": 10}
    plain, moved = (imputed(mice.impute(frame, shift={"x": s}, **options), "x") for s in (0, 2))
    assert (moved - plain.to_numpy()).mean() == pytest.approx(2, abs=0.01)


def test_cores_extension_and_units_change_nothing():
    frame, options = table(designs.auxiliary, 150), {"m": 2, "seed": 0, "analysis": "y ~ x * z"}
    expected = mice.impute(frame, iterations=4, n_jobs=1, **options)[1]
    with joblib.parallel_config(backend="loky"):
        extended = mice.impute(frame, iterations=2, n_jobs=2, **options).extend(iterations=2)
    pd.testing.assert_frame_equal(extended[1], expected, check_exact=True)
    scaled = mice.impute(frame * 1e6, iterations=4, **options)[1]
    pd.testing.assert_frame_equal(scaled / 1e6, expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"analysis": "y ~ x * zz"}, "Did you mean 'z'"),
        ({"analysis": "y ~ log(x)"}, "no finite value"),
        ({"analysis": "y ~ x * z", "skip": "x"}, "'x'.*not imputed"),
        ({"analysis": "y ~ x * z", "methods": {"x": "cart"}}, "whole distribution"),
        ({"analysis": "y ~ x * z", "family": "cox"}, "Surv"),
        ({"analysis": "y ~ x * z", "family": "gausian"}, "Did you mean 'gaussian'"),
        ({"analysis": "y ~ r", "derived": {"r": lambda d: d.x.rank()}}, "other rows"),
        ({"analysis": len}, "must be a formula"),
        ({"family": "binomial"}, "analysis="),
    ],
)
def test_what_cannot_work_is_refused(options, message):
    with pytest.raises(mice.MiceError, match=message):
        mice.impute(table(designs.interaction), **options)
