import cloudpickle
import formulaic
import numpy as np
import pandas as pd
import pytest

import mice
from mice.analysis.tables import plain_column
from mice.formulas.compiled import compile_formula
from mice.formulas.parsing import parse_formula


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.uniform(1, 3, (60, 5)), columns=["y", "x", "z", "a b", "Solar.R"])
    frame["g"] = pd.Categorical(rng.choice(["lo", "mid", "hi"], 60), ["lo", "mid", "hi"], True)
    frame["h"] = rng.choice(["u", "v"], 60)
    frame["k"] = rng.integers(0, 3, 60) * 1.0
    frame["flag"] = rng.random(60) < 0.5
    return frame


def compiled(text, table, family="gaussian"):
    parsed = parse_formula(text, table.columns)
    read = {label: plain_column(table[label]) for label in parsed.columns}
    values = {label: array for label, (array, _) in read.items()}
    levels = {label: found for label, (_, found) in read.items() if found is not None}
    return compile_formula(parsed, values, levels, family), values


def halved(series):
    return series.div(2)


@pytest.mark.parametrize(
    "right",
    [
        "1",
        "x * z + flag",
        "0 + g * h",
        "g:h + x:g",
        "x * g * h",
        "g / x",
        "(x + z + h)**2",
        "log(x) + I(x / z) + {x**2} + np.sqrt(z) + 2:z",
        "bs(x, df=5) * h + poly(z, 3)",
        "bs(x, df=5, include_intercept=True) + cr(z, df=3, constraints='center')",
        "center(x) * scale(z) + poly(x, 2, raw=True)",
        "C(k) + C(g, Treatment('mid')) + C(h, contr.sum):x",
        "C(g, contr.poly) + C(h, levels=['v', 'u']) + C(x > 2)",
        "I(g == 'hi') + I((h == 'u') * x) + I(g >= 'mid') + I(x * (g > 'lo'))",
        "I(g.isin(['lo', 'hi'])) + I(x - x.mean()) + halved(z) + I(z.clip(1.5).round())",
        "`a b` + log(`a b`) + Q('a b'):x + log(`Solar.R`)",
        "pd.cut(x, [0, 2, 4])",
        ".",
    ],
)
def test_columns_and_names_are_formulaics_for_any_rows(table, right):
    formula, values = compiled(f"y ~ {right}", table)
    expected = formulaic.model_matrix(f"y ~ {right}", table).rhs
    assert formula.names == list(expected.columns)
    np.testing.assert_allclose(formula.design(values), expected.to_numpy(float), atol=1e-12)
    some = {label: column[[7, 3, 7]] * 1.0 for label, column in values.items()}
    copy = cloudpickle.loads(cloudpickle.dumps(formula))
    np.testing.assert_allclose(copy.design(some), expected.to_numpy(float)[[7, 3, 7]], atol=1e-12)
    assert formula.row_wise


def test_terms_and_sides_tell_what_they_read(table):
    formula, _ = compiled("Surv(y, k == 2) ~ bs(x, df=4):g + log(Solar.R / z)", table, "cox")
    assert formula.parsed.outcome_columns == ("y", "k")
    assert formula.parsed.predictor_columns == ("Solar.R", "z", "x", "g")
    assert formula.names[0] == "log(Solar.R / z)"
    assert [term.columns for term in formula.terms] == [("Solar.R", "z"), ("x", "g")]
    assert formula.terms[1].factors == ("bs(x, df=4)", "g")


def test_outside_the_domain_is_nan_and_splines_extend(table):
    formula, _ = compiled("y ~ 0 + log(x) + I(1 / x) + C(k) + bs(z, df=4) + ns(z, df=3)", table)
    new = {"x": np.array([0.0, -1]), "k": np.array([9.0, 1]), "z": np.array([-50.0, 50])}
    finite = [np.isfinite(term(new)).all(axis=1).tolist() for term in formula.terms]
    assert finite == [[False, False], [False, True], [False, True], [True, True], [True, True]]


@pytest.mark.parametrize("term", ["bs(log(x), df=4)", "ns(log(x), df=3)", "poly(log(x), 2)"])
def test_a_basis_of_nan_is_nan(table, term):
    design = compiled(f"y ~ 0 + {term}", table)[0].design({"x": np.array([-1.0, 0, 2])})
    assert np.isfinite(design).all(axis=1).tolist() == [False, False, True]


def test_rs_names_for_factors(table):
    assert compiled("y ~ as.factor(h) + factor(flag)", table)[0].names[1:] == [
        "factor(h)[T.v]",
        "factor(flag)[T.True]",
    ]


def test_conditions_add_up_as_numbers(table):
    formula, values = compiled("y ~ 0 + I(flag + (x > 2))", table)
    assert (formula.design(values)[:, 0] == table.flag * 1 + (table.x > 2) * 1).all()


@pytest.mark.parametrize("term", ["I(x.rank())", "lag(x)", "np.cumsum(x)", "I(g.duplicated())"])
def test_terms_that_look_at_other_rows_are_known(table, term):
    assert not compiled(f"y ~ {term}", table)[0].row_wise


def test_the_dot_leaves_out_a_survival_outcome(table):
    assert compiled("Surv(y, flag) ~ .", table[["y", "flag", "x"]], "cox")[0].names == ["x"]


@pytest.mark.parametrize(
    ("text", "family", "message"),
    [
        ("y ~ xx", "gaussian", "Did you mean 'x'"),
        ("y ~ log", "gaussian", "not a column"),
        ("y ~ nope(x)", "gaussian", "nope"),
        ("y ~ x +", "gaussian", "cannot be read"),
        ("y ~ x + (1 | g)", "gaussian", "mixed model"),
        ("x + z", "gaussian", "outcome ~ predictors"),
        ("y + x ~ z", "gaussian", "one outcome"),
        ("y ~ x + x^2", "gaussian", r"write I\(x\*\*2\)"),
        ("y ~ log(x)**2", "gaussian", "For a power"),
        ("y ~ x + y", "gaussian", "also a predictor"),
        ("y ~ I(k^2)", "gaussian", r"\*\*"),
        ("y ~ I(x.mean())", "gaussian", "one value per row"),
        ("y ~ C(g, Treatment('no'))", "gaussian", "contrasts"),
        ("y ~ strata(g)", "gaussian", "family='cox'"),
        ("y ~ offset(x):z", "gaussian", "product"),
        ("g ~ x", "gaussian", "family='binomial'"),
        ("g ~ x", "binomial", "exactly two"),
        ("I(-y) ~ x", "poisson", "counts"),
        ("y ~ x", "cox", "Surv"),
        ("Surv(y, flag) ~ x", "gaussian", "family='cox'"),
        ("Surv(y, k) ~ x", "cox", "status == 2"),
        ("Surv(y, h) ~ x", "cox", "comparison"),
        ("Surv(x, y, flag) ~ z", "cox", "late entry"),
    ],
)
def test_a_bad_formula_is_refused_with_its_cause(table, text, family, message):
    with pytest.raises(mice.MiceError, match=message):
        compiled(text, table, family)
