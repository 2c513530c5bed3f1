"""Formula analyses of awkward tables, and their options."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.duration.hazard_regression import PHReg

import mice
from mice.models.risk_sets import RiskSets
from tests.reference.pooling import FORMULAS, LONG, R, estimates_and_errors, numbers_of
from tests.reference.pooling import IMPUTATIONS as IMP

DATA = IMP.data


def impute(frame, m=3, **options):
    return mice.impute(frame, m, iterations=2, seed=1, **options)


def table_of(long, formula, family="gaussian", **options):
    return mice.from_long(long).analyze(formula, family, **options).pool().table


@pytest.mark.parametrize(
    ("label", "written"),
    [
        ("blood pressure", "`blood pressure`"),
        ("Solar.R", "Solar.R"),
        (".x", ".x"),
        ("it's", "`it's`"),
        ("größe", "größe"),
        ("class", "`class`"),
        ("yield", "yield"),
        ("C", "C"),
        ("np", "np"),
        ("Intercept", "Intercept"),
        (7, "`7`"),
        ("a-b (mg/l)", "Q('a-b (mg/l)')"),
    ],
)
def test_odd_labels(label, written):
    formula = "y ~ {0} + I({0} ** 2) + C(g)"
    table = table_of(LONG.rename(columns={"x": label}), formula.format(written))
    assert_allclose(table, table_of(LONG, formula.format("x")))


@pytest.mark.parametrize(
    "dtypes",
    [
        {"x": "Float64", "count": "Int64", "g": "string", "ill": "boolean"},
        {"x": "double[pyarrow]", "count": "uint8", "g": "string[pyarrow]", "ill": "Int8"},
        {"x": object, "count": "float32", "g": "category", "ill": "category"},
    ],
)
def test_dtypes_do_not_change_the_result(dtypes):
    for formula, family in [("y ~ x + g + ill + I(-count)", "gaussian"), ("ill ~ x", "binomial")]:
        expected = table_of(LONG, formula, family)
        assert_allclose(table_of(LONG.astype(dtypes), formula, family), expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("labels", "event"),
    [({0: False, 1: True}, "True"), ({0: "no", 1: "yes"}, "yes"), ({0: 1, 1: 2}, "2")],
)
def test_a_binomial_outcome_models_true_or_the_last_level(labels, event):
    imp = mice.from_long(LONG.assign(ill=LONG.ill.map(labels)))
    pooled = imp.analyze(FORMULAS["binomial"], "binomial").pool()
    assert_allclose(pooled.mean, R["binomial"]["table"]["estimate"], rtol=1e-6)
    assert f"odds of ill = {event}." in repr(pooled)


def test_declared_order_sets_the_reference_and_unused_levels_get_no_term():
    g = pd.Categorical(LONG.g, ["none", "c", "b", "a"])
    assert list(table_of(LONG.assign(g=g), "y ~ g").index) == ["Intercept", "g[T.b]", "g[T.a]"]
    assert list(table_of(LONG, "y ~ C(status)").index) == ["Intercept", "C(status)[T.2]"]


@pytest.mark.parametrize("family", FORMULAS)
def test_units_and_origins_do_not_matter(family):
    moved = LONG.assign(x=LONG.x * 1e12, z=LONG.z + 1e7)
    p_values = [table_of(d, FORMULAS[family], family).loc["x":, "p_value"] for d in (moved, LONG)]
    assert_allclose(*p_values, rtol=1e-5)


def test_dates_count_in_days():
    dated = LONG.assign(time=pd.Timestamp("2020-01-01") + pd.to_timedelta(LONG.time, "D"))
    assert_allclose(table_of(dated, "y ~ time").iloc[1], table_of(LONG, "y ~ time").iloc[1], 1e-6)


def test_no_gaps_gives_the_complete_data_fit():
    complete = IMP[0]
    table, fit = (
        impute(complete).analyze("y ~ x * g").pool().table,
        smf.ols("y ~ x * g", complete).fit(),
    )
    assert_allclose(estimates_and_errors(table.loc[fit.params.index]), [fit.params, fit.bse])
    assert (table[["riv", "lambda"]] == 0).all(axis=None)


def test_gaps_that_were_left_are_refused_unless_subset_avoids_them():
    imp = impute(DATA, skip=["x", "g"])
    for name in ("x", "g"):
        with pytest.raises(mice.MiceError, match=f"'{name}' still has 18 gaps.*subset="):
            imp.analyze(f"y ~ {name}")
    assert imp.analyze("y ~ x", subset=lambda d: d.x.notna()).pool().df_complete == 70


def test_a_level_seen_once_works_and_one_that_a_table_lacks_is_named():
    assert "g[T.d]" in table_of(LONG.assign(g=LONG.g.mask(LONG[".id"] == 1, "d")), "y ~ g").index
    stray = LONG.g.mask((LONG[".id"] == DATA.index[DATA.g.isna()][0]) & (LONG[".imp"] == 3), "d")
    with pytest.raises(mice.MiceError, match=r"imputation 0 .*'g\[T.d\]'.*merge rare levels"):
        table_of(LONG.assign(g=stray), "y ~ g")


def test_a_subset_may_differ_between_tables():
    options = {"subset": lambda d: (d.x > -0.5) & (d.g != "a")}
    ours = IMP.analyze("y ~ x + g", **options).pool().table
    theirs = IMP.analyze(lambda d: smf.ols("y ~ x + g", d).fit(), **options).pool().table
    assert_allclose(ours, theirs.loc[ours.index])


def test_all_tables_share_the_first_ones_basis():
    centre = float(IMP[0].x.mean())
    assert_allclose(table_of(LONG, "y ~ center(x)"), table_of(LONG, f"y ~ I(x - {centre})"))


def test_weights_and_clusters_are_inherited_and_can_be_turned_off():
    imp = impute(DATA[["y", "z", "w", "site"]], weights="w", cluster="site")
    plain = mice.from_long(imp.to_long())
    pooled = imp.analyze("y ~ z").pool()
    assert_allclose(pooled.table, plain.analyze("y ~ z", weights="w", cluster="site").pool().table)
    assert "Weighted by w, with sandwich standard errors, clustered by site" in repr(pooled)
    off = imp.analyze("y ~ z", weights=None, cluster=None)
    assert_allclose(off.pool().table, plain.analyze("y ~ z").pool().table)


@pytest.mark.parametrize("family", FORMULAS)
def test_rows_of_zero_weight_are_as_if_absent(family):
    long = LONG.assign(v=LONG.w * (LONG.site > 3))
    kept = table_of(long[long.v > 0], FORMULAS[family], family, weights="v")
    assert_allclose(table_of(long, FORMULAS[family], family, weights="v"), kept, rtol=1e-6)


@pytest.fixture(scope="module")
def many():
    """More tables than one stack holds."""
    return impute(DATA.assign(w=DATA.w.mask(DATA.x > 1)), m=70)


def test_threads_give_identical_fits(many):
    fits = [many.analyze(FORMULAS["cox"], "cox", check=False, n_jobs=n_jobs) for n_jobs in (1, 2)]
    assert len(fits[0].model.designs.stacks()) > 1
    pd.testing.assert_frame_equal(*(each.pool().table for each in fits), check_exact=True)


def test_stacked_tables_get_their_own_fits(many):
    def poisson(d):
        model = smf.poisson("status ~ x + z", d, offset=np.log(d.w))
        return model.fit(disp=False, cov_type="HC0")

    def cox(d):
        model = PHReg.from_formula("time ~ x + z", d, d.status == 2, offset=d.w, ties="efron")
        return model.fit()

    n = len(DATA)
    for formula, family, robust, fit, factor in [
        ("status ~ x + z + offset(log(w))", "poisson", True, poisson, n / (n - 1)),
        ("Surv(time, status == 2) ~ x + z + offset(w)", "cox", False, cox, 1),
    ]:
        ours = many.analyze(formula, family, robust=robust, check=False)
        for own, other in zip(ours, map(fit, many), strict=True):
            assert_allclose(own.values, other.params, atol=1e-6)
            assert_allclose(own.cov, factor * other.cov_params(), rtol=1e-5, atol=1e-9)


@pytest.mark.parametrize("strata", [False, True])
def test_stacked_tables_keep_their_own_risk_sets(strata):
    rng = np.random.default_rng(0)
    tables = [
        pd.DataFrame(rng.random((90, 3)), columns=["time", "x", "u"]).assign(g=np.arange(90) % 3)
        for _ in range(6)
    ]
    for k, table in enumerate(tables):  # every other table has ties
        table["time"] = np.ceil(table.time * 10) if k % 2 else table.time
    blank = tables[0].assign(time=np.nan, x=np.nan, u=np.nan)
    long = pd.concat([blank, *tables], keys=range(7), names=[".imp", ".id"]).reset_index()
    formula = "Surv(time, u > 0.4) ~ x + offset(u)" + " + strata(g)" * strata
    fits = mice.from_long(long).analyze(formula, "cox", check=False)
    assert len(fits.model.designs.stacks()) == 1
    for own, d in zip(fits, tables, strict=True):
        options = {"offset": d.u, "ties": "efron", "strata": d.g if strata else None}
        other = PHReg(d.time, d[["x"]], d.u > 0.4, **options).fit()
        assert_allclose(own.values, other.params, atol=1e-6)
        assert_allclose(own.cov, other.cov_params(), rtol=1e-5)
        assert own.df_complete == (d.u > 0.4).sum() - 1


def test_a_failure_names_its_own_table():
    filled = np.where(LONG[".imp"] == 3, LONG.ill, np.cos(LONG[".id"]))
    long = LONG.assign(v=np.where(LONG[".imp"] == 0, np.nan, filled))
    with pytest.raises(mice.MiceError, match=r"imputation 2 failed\. The estimates are infinite"):
        table_of(long, "ill ~ v", "binomial")


def test_memory_does_not_grow_with_m():
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(20_000, 4)), columns=list("yabc"))
    imp = impute(frame.assign(a=frame.a.mask(frame.index < 50)), m=40)
    imp.analyze("y ~ a")
    tracemalloc.start()
    imp.analyze("y ~ a + b + c", n_jobs=1).pool()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * frame.to_numpy().nbytes


def test_cox_without_ties_is_statsmodels():
    long = LONG.assign(time=LONG.time + LONG[".id"] / 1000)
    imp = mice.from_long(long)
    theirs = imp.analyze(lambda d: PHReg(d.time, d[["x", "z"]], d.ill, strata=d.status).fit())
    ours = imp.analyze("Surv(time, ill) ~ x + z + strata(status)", "cox")
    assert_allclose(*(estimates_and_errors(f.pool().table) for f in (ours, theirs)), rtol=1e-6)


def test_breslows_hazard_is_survivals():
    d = IMP[0]
    eta = (0.5 * d.x - 0.3 * d.z).to_numpy()
    risk = RiskSets(
        d.time.to_numpy(), d.status.to_numpy() - 1, d.w.to_numpy(), pd.factorize(d.g)[0]
    )
    assert_allclose((risk.cumulative_hazard(eta) * np.exp(eta))[:12], R["breslow"], rtol=1e-9)


@pytest.mark.parametrize("method", ["D1", "D2", "D3"])
def test_models_may_be_nested_under_other_names(method):
    line = IMP.analyze("y ~ x")
    curves = (IMP.analyze(f"y ~ {right}") for right in ("poly(x, 3)", "x + I(x**2) + I(x**3)"))
    assert_allclose(*(numbers_of(curve.compare(line, method)) for curve in curves), rtol=1e-7)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: IMP.analyze("y ~ x", "logistic"), "Unknown family"),
        (lambda: IMP.analyze(3), "formula such as"),
        (lambda: IMP.analyze("y ~ log(x)"), r"'log\(x\)' has no finite value"),
        (lambda: IMP.analyze("y ~ x + I(2 * x)"), r"'I\(2 \* x\)' is constant, or follows"),
        (lambda: IMP.analyze("I(x > 0) ~ x", "binomial"), "separate the outcome"),
        (lambda: IMP.analyze("Surv(time, z > 0) ~ I(z > 0)", "cox"), "separate the outcome"),
        (lambda: IMP.analyze("Surv(time, status == 9) ~ x", "cox"), "0 events"),
        (lambda: IMP.analyze("Surv(time, status == 2) ~ 1", "cox"), "no coefficients"),
        (lambda: IMP.analyze("Surv(time, ill) ~ site + strata(site)", "cox"), "within strata"),
        (lambda: IMP.analyze("y ~ x + z", subset=DATA.index < 3), "3 coefficients for 2 rows"),
        (lambda: IMP.analyze("y ~ g", subset=lambda d: d.g == "a"), "only the level 'a'"),
        (lambda: IMP.analyze("y ~ x", subset=lambda d: d.x > 99), "no rows"),
        (lambda: IMP.analyze("y ~ x", subset="x > 0"), "lambda d"),
        (lambda: IMP.analyze("y ~ x", weights="ww"), "Did you mean 'w'"),
        (lambda: IMP.analyze("y ~ x", weights=DATA.w), "must name one column"),
        (lambda: IMP.analyze("y ~ x", weights="z"), "none negative"),
        (lambda: IMP.analyze("y ~ x", cluster="g"), "must be complete"),
        (lambda: IMP.analyze("y ~ x", cluster="site", subset=DATA.site == 1), "two clusters"),
        (lambda: IMP.analyze(len, weights="w"), "apply to formulas"),
        (lambda: impute(DATA, m=1).analyze("y ~ x").pool(), "at least 2 imputations"),
        (lambda: IMP.analyze("y ~ x").pool(alpha=95), "between 0 and 1"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(mice.MiceError, match=message):
        call()


@pytest.mark.parametrize(
    ("smaller", "message"),
    [
        (lambda: IMP.analyze("y ~ x + z + g"), "fewer coefficients"),
        (lambda: IMP.analyze("y ~ w"), "not nested"),
        (lambda: IMP.analyze("time ~ x"), "same outcome"),
        (lambda: IMP.analyze("y ~ x", subset=DATA.site > 1), "same imputations and rows"),
        (lambda: impute(DATA, m=5).analyze("y ~ x"), "same imputations"),
        (lambda: IMP.analyze("y ~ x").pool(), "before .pool"),
    ],
)
def test_models_that_cannot_be_compared_are_refused(smaller, message):
    with pytest.raises(mice.MiceError, match=message):
        IMP.analyze("y ~ x + z").compare(smaller())


def test_d3_is_refused_for_sandwich_fits():
    larger, smaller = (IMP.analyze(f, weights="w") for f in ("y ~ x + g", "y ~ x"))
    assert_allclose(numbers_of(larger.compare(smaller)), numbers_of(larger.pool().test("g")))
    with pytest.raises(mice.MiceError, match="Use method='D1'"):
        larger.compare(smaller, "D3")
