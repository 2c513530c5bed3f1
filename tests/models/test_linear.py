import numpy as np
import pytest
import statsmodels.api as sm

from mice.models.cholesky import factorise
from mice.models.linear import fit_linear


def regression(n, p):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.ones(n), rng.normal(size=(n, p))])
    return X, X[:, 1] + rng.normal(size=n)


def fit(X, y):
    joint = np.column_stack([X, y])
    return fit_linear(joint.T @ joint)


def test_the_fit_matches_statsmodels():
    X, y = regression(100, 4)
    ours, theirs = fit(X, y), sm.OLS(y, X).fit()
    np.testing.assert_allclose(ours.coefficients(), theirs.params, atol=1e-8)
    assert (ours.rss, ours.df) == pytest.approx((theirs.ssr, theirs.df_resid))


def test_draws_follow_the_posterior():
    X, y = regression(20, 2)
    ours, theirs, rng = fit(X, y), sm.OLS(y, X).fit(), np.random.default_rng(1)
    draws = np.array([ours.draw(rng)[0] for _ in range(4000)])
    sd = theirs.bse * np.sqrt(17 / 15)  # of Student's t
    assert (np.abs(draws.mean(axis=0) - theirs.params) < 4 * sd / np.sqrt(4000)).all()
    np.testing.assert_allclose(draws.std(axis=0), sd, rtol=0.05)


def test_a_duplicated_predictor_changes_no_prediction():
    X, y = regression(100, 3)
    doubled = np.column_stack([X, X[:, 1]])
    ours = fit(doubled, y)
    assert ours.parameters == 4
    np.testing.assert_allclose(
        doubled @ ours.coefficients(), X @ fit(X, y).coefficients(), atol=1e-6
    )
    assert np.abs(ours.draw(np.random.default_rng(1))[0]).max() < 10


def test_more_predictors_than_rows_are_shrunk():
    X, y = regression(30, 60)
    ours = fit(X, y)
    assert ours.shrunk
    assert ours.parameters < 29
    assert 0.3 < ours.rss / ours.df < y.var() * 1.2


def test_an_indefinite_matrix_is_refused():
    with pytest.raises(np.linalg.LinAlgError):
        factorise(np.array([[1.0, 2.0], [2.0, 1.0]]))
