import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.tools.numdiff import approx_fprime

from mice.models.glm import BinomialGlm, NegativeBinomialGlm, PoissonGlm
from mice.models.newton import maximise
from mice.models.products import weighted_products
from mice.models.proportional_odds import ProportionalOddsModel
from mice.models.softmax import SoftmaxModel

rng = np.random.default_rng(0)
X = np.column_stack([np.ones(300), rng.normal(size=(300, 2))])
CODES = np.digitize(X[:, 1] + rng.logistic(size=300), [-1, 0, 1.5])
COUNTS = 1.0 * rng.poisson(np.exp(0.5 * X[:, 1]) * rng.gamma(2, 0.5, 300))
WEIGHTS = rng.integers(1, 4, 300)


def build(name, rows=slice(None), weights=None):
    """The model, and a point to start from."""
    if name == "softmax":
        return SoftmaxModel(X[rows], CODES[rows], np.arange(1, 4), 0, weights), np.zeros(9)
    if name == "ordinal":
        model = ProportionalOddsModel(X[rows, 1:], CODES[rows], 4, weights)
        return model, np.array([0, 0, -1.0, 0, 1])
    if name == "binomial":
        return BinomialGlm(X[rows], 1.0 * (CODES[rows] > 1), weights), np.zeros(3)
    model = (PoissonGlm if name == "poisson" else NegativeBinomialGlm)(
        X[rows], COUNTS[rows], weights
    )
    model.size = 2.0
    return model, np.zeros(3)


def fit(model, start):
    mode = maximise(model, start, np.zeros(len(start)), exact=True)
    assert mode.converged
    return mode.params, np.sqrt(np.linalg.inv(mode.factor @ mode.factor.T).diagonal())


NAMES = ["binomial", "poisson", "negative binomial", "softmax", "ordinal"]


@pytest.mark.parametrize("name", NAMES)
def test_derivatives_match_numeric_ones(name):
    model, start = build(name, weights=WEIGHTS / 2)
    point = start + np.linspace(0.1, 0.4, len(start))
    slope = approx_fprime(point, lambda at: model.evaluate(at)[0], centered=True)
    hessian = approx_fprime(point, lambda at: model.evaluate(at)[1], centered=True)
    np.testing.assert_allclose(model.evaluate(point)[1], slope, rtol=1e-6, atol=1e-5)
    np.testing.assert_allclose(model.information(), -hessian, rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_weights_count_as_repeated_rows(name):
    weighted = fit(*build(name, weights=1.0 * WEIGHTS))
    np.testing.assert_allclose(weighted, fit(*build(name, np.arange(300).repeat(WEIGHTS))))


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("binomial", sm.Logit(1.0 * (CODES > 1), X)),
        ("poisson", sm.Poisson(COUNTS, X)),
        ("negative binomial", sm.GLM(COUNTS, X, sm.families.NegativeBinomial(alpha=0.5))),
        ("softmax", sm.MNLogit(CODES, X)),
    ],
)
def test_fits_match_statsmodels(name, reference):
    theirs = reference.fit(method="newton", disp=False)
    expected = theirs.params.ravel("F"), theirs.bse.ravel("F")
    np.testing.assert_allclose(fit(*build(name)), expected, atol=1e-6)


def test_proportional_odds_matches_statsmodels():
    reference = OrderedModel(CODES, X[:, 1:], distr="logit")
    theirs = reference.fit(method="bfgs", gtol=1e-8, disp=False)
    params, errors = fit(*build("ordinal"))
    thresholds = reference.transform_threshold_params(theirs.params)[1:-1]
    np.testing.assert_allclose(params, np.append(theirs.params[:2], thresholds), atol=1e-5)
    np.testing.assert_allclose(errors[:3], theirs.bse[:3], rtol=1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_the_quick_fit_ends_well_within_one_standard_error(name):
    model, start = build(name)
    params, errors = fit(model, start)
    quick = maximise(model, start, np.zeros(len(start)))
    assert (np.abs(quick.params - params) < 0.1 * errors).all()


def test_a_prior_keeps_separation_finite():
    model = BinomialGlm(X, 1.0 * (X[:, 1] > 0))
    mode = maximise(model, np.zeros(3), np.ones(3), exact=True)
    np.testing.assert_allclose(model.evaluate(mode.params)[1], mode.params, atol=1e-8)


def test_weighted_products_of_many_rows():
    rng = np.random.default_rng(1)
    columns, weights = rng.normal(size=(3, 5000)), rng.random(5000)
    np.testing.assert_allclose(weighted_products(columns, weights), columns * weights @ columns.T)
