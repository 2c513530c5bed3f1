"""Comparing the fits of two nested models."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import linalg

from mice.analysis.adapters import model_kinds
from mice.analysis.model import FormulaModel
from mice.arrays import Floats
from mice.errors import MiceError, listing
from mice.pooling.joint import d1, d2, d3
from mice.pooling.rules import average
from mice.pooling.wald import HypothesisTest

if TYPE_CHECKING:
    from mice.analysis.fits import Fits

_SAME = "Fit both to the same imputations and rows, with the same outcome, family and options."


def compare_fits(larger: "Fits", smaller: "Fits", method: str) -> HypothesisTest:
    sizes = [[getattr(fit, "nobs", None) for fit in fits] for fits in (larger, smaller)]
    if len(larger) != len(smaller) or (None not in sizes[0] + sizes[1] and sizes[0] != sizes[1]):
        raise MiceError(f"The two models were fitted to different tables. {_SAME}")
    pooled, kept = larger.pool(), smaller.estimates[0].names
    if len(kept) >= len(pooled.terms):
        raise MiceError(
            f"The smaller model must have fewer coefficients; it has {len(kept)} against "
            f"{len(pooled.terms)}. Call larger.compare(smaller)."
        )
    extra = [term not in kept for term in pooled.terms]
    by_name = sum(extra) == len(pooled.terms) - len(kept)
    title = f"{method} test of " + (
        listing(np.array(pooled.terms)[extra]) if by_name else "the larger model"
    )
    if larger.model and smaller.model:
        constraints = _constraints(larger.model, smaller.model)
        estimates = pooled.estimates @ constraints.T
        covariances = constraints @ pooled.covariances @ constraints.T
    elif by_name:
        estimates, covariances = (
            pooled.estimates[:, extra],
            pooled.covariances[:, extra][..., extra],
        )
    else:
        absent = listing(name for name in kept if name not in pooled.terms)
        raise MiceError(f"The models are not nested: the larger one lacks {absent}.")
    if method == "D1":
        return d1(title, estimates, covariances, pooled.df_complete)
    if method == "D2":
        return d2(title, estimates, covariances)
    if (larger.model is None) != (smaller.model is None):
        raise MiceError("D3 needs both models as formulas, or both from functions.")
    at_own, at_pooled = 2 * (_logliks(larger) - _logliks(smaller))
    return d3(title, at_own, at_pooled, estimates.shape[1])


def _constraints(larger: FormulaModel, smaller: FormulaModel) -> Floats:
    """Rows C such that C b = 0 gives the smaller model, even where its terms have other names."""
    pairs = [(larger.designs.build([k]), smaller.designs.build([k])) for k in (0, -1)]
    parts = ("y", "offset", "strata", "weights", "clusters")
    same = all(np.array_equal(getattr(a, p), getattr(b, p)) for a, b in pairs for p in parts)
    if not same or larger.family != smaller.family:
        raise MiceError(f"The two models differ in more than their terms. {_SAME}")
    X, Z = (np.hstack([pair[side].columns[0] for pair in pairs]).T for side in (0, 1))
    if larger.family == "cox":
        X, Z = X - X.mean(axis=0), Z - Z.mean(axis=0)
    basis, triangle = linalg.qr(X, mode="economic")
    Z = Z / np.linalg.norm(Z, axis=0)
    inside = basis.T @ Z
    if (outside := np.linalg.norm(Z - basis @ inside, axis=0) > 1e-7).any():
        names = listing(np.array(smaller.designs.formula.names)[outside])
        raise MiceError(f"The models are not nested: the larger one lacks {names}. {_SAME}")
    constraints: Floats = linalg.qr(inside)[0][:, Z.shape[1] :].T @ triangle
    return constraints


def _logliks(fits: "Fits") -> Floats:
    """Each table's log-likelihood at its own estimates, and at their average: shape (2, m)."""
    loglik: Callable[[int, Floats], float]
    if fits.model is None:
        own, loglik = _statsmodels_likelihood(fits.fits)
    elif fits.model.designs.sampling.sandwich:
        raise _no_likelihood("weighted, clustered or robust fits")
    else:
        own = np.array([fits.model.parameters(number) for number in range(len(fits))])
        loglik = fits.model.loglik
    mean = average(own)
    return np.array([(loglik(number, at), loglik(number, mean)) for number, at in enumerate(own)]).T


def _statsmodels_likelihood(fits: Sequence[Any]) -> tuple[Floats, Callable[[int, Floats], float]]:
    first, kinds = fits[0], set(model_kinds(fits[0]))
    if getattr(first, "cov_type", "nonrobust") != "nonrobust":
        raise _no_likelihood("fits with robust standard errors")
    own = np.array([np.ravel(getattr(fit, "params", ()), order="F") for fit in fits])
    if "OLS" in kinds or "GLM" in kinds:
        is_normal = "OLS" in kinds or type(first.model.family).__name__ == "Gaussian"
        # The likelihood peaks at the residual variance that divides by n.
        scales = [fit.scale * (fit.df_resid / fit.nobs if is_normal else 1) for fit in fits]
        return (
            np.column_stack([own, scales]),
            lambda number, at: fits[number].model.loglike(at[:-1], scale=at[-1]),
        )
    if kinds & {"DiscreteModel", "OrderedModel", "PHReg"} and "NegativeBinomial" not in kinds:
        return own, lambda number, at: fits[number].model.loglike(at)
    raise _no_likelihood(f"a {type(first).__name__}")


def _no_likelihood(what: str) -> MiceError:
    return MiceError(f"D3 compares likelihoods, and has none for {what}. Use method='D1'.")
