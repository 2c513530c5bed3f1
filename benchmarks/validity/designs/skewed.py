"""Several skewed, positive columns with gaps, each of which predicts the others."""

import numpy as np
import pandas as pd

from benchmarks.validity.design import VALID, Design, Method, formula, hide
from benchmarks.validity.designs.compatible import design


def with_gaps(rng, w, **columns):
    """About a quarter of each column is missing, in turn where `w` is high and where it is low."""
    gaps = {
        name: hide(rng, values, (-1) ** number * w - 1.3)
        for number, (name, values) in enumerate(columns.items())
    }
    return pd.DataFrame(gaps | {"w": w})


def correlated(rng, n):
    """Four standard normal columns with correlations of 0.5."""
    return (rng.normal(size=n) + rng.normal(size=(4, n))) / np.sqrt(2)


def elasticities(rng, n):
    a, b, c, w = correlated(rng, n)
    y = 0.5 * a + 0.5 * b - 0.3 * c + 0.2 * w + 0.6 * rng.normal(size=n)
    return with_gaps(rng, w, y=np.exp(y), a=np.exp(a), b=np.exp(b), c=np.exp(c))


def logged_predictor(rng, n):
    a, z, _, w = correlated(rng, n)
    y = 0.5 * a + 0.5 * z + 0.2 * w + rng.normal(size=n)
    return with_gaps(rng, w, y=y, a=np.exp(a), z=z)


def logged_count(rng, n):
    a, z, _, w = correlated(rng, n)
    a = np.floor(np.exp(a + 2))
    y = 0.5 * np.log1p(a) + 0.5 * z + 0.2 * w + rng.normal(size=n)
    return with_gaps(rng, w, y=y, a=a, z=z)


def logged_outcome(rng, n):
    x, z, _, w = correlated(rng, n)
    y = 0.5 * x + 0.5 * z + 0.2 * w + 0.6 * rng.normal(size=n)
    return with_gaps(rng, w, y=np.exp(y), x=x, z=z)


def raw_predictors(rng, n):
    a, b, z, w = correlated(rng, n)
    a, b = np.exp(0.7 * a), np.exp(0.7 * b)
    y = a + b + a * z + 0.2 * w + 2 * rng.normal(size=n)
    return with_gaps(rng, w, y=y, a=a, b=b, z=z)


_LOG_LOG = "log(y) ~ log(a) + log(b) + log(c) + w"
_ELASTICITIES = {"log(a)": 0.5, "log(b)": 0.5, "log(c)": -0.3}

DESIGNS = [
    design("log-log", 500, elasticities, _LOG_LOG, _ELASTICITIES),
    design("log-predictor", 500, logged_predictor, "y ~ log(a) + z + w", {"log(a)": 0.5, "z": 0.5}),
    design("log-count", 500, logged_count, "y ~ log1p(a) + z + w", {"log1p(a)": 0.5, "z": 0.5}),
    design("log-outcome", 500, logged_outcome, "log(y) ~ x + z + w", {"x": 0.5, "z": 0.5}),
    design("skewed-pair", 500, raw_predictors, "y ~ a * z + b + w", {"a": 1, "b": 1, "a:z": 1}),
    Design(
        "box-cox",
        500,
        "elasticities among four incomplete log-normal columns",
        elasticities,
        formula(_LOG_LOG, check=False),
        _ELASTICITIES,
        {"box-cox": Method({"methods": "box-cox"}, VALID)},
    ),
]
