"""Categorical fits work in single precision, which must not show in their draws."""

import numpy as np
import pandas as pd
import pytest

import mice
from mice.imputers import Task

ROWS = 60_000


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("noise", [0, 1], ids=["separated", "overlapping"])
def test_collinear_predictors_give_the_draws_of_double_precision(monkeypatch, ordered, noise):
    rng = np.random.default_rng(0)
    x, group = rng.normal(size=ROWS), rng.integers(6, size=ROWS)
    y = np.digitize(x + noise * rng.logistic(size=ROWS), [-1, 1])
    y[gaps := rng.random(ROWS) < 0.3] = -1
    frame = pd.DataFrame({f"copy{k}": x + 1e-4 * rng.normal(size=ROWS) for k in range(5)}).assign(
        group=pd.Categorical(group),
        coarser=pd.Categorical(group // 2),
        y=pd.Categorical.from_codes(y, [*"abc"], ordered),
    )
    single = mice.impute(frame, m=1, seed=1)[0].y[gaps]
    monkeypatch.setattr(Task, "single_precision_X", lambda task: task.X)
    assert (mice.impute(frame, m=1, seed=1)[0].y[gaps] == single).mean() > 0.999
