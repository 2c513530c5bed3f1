"""With one incomplete column, all chains share a design, which must not show in the result."""

from unittest import mock

import numpy as np
import pytest

import mice
from mice.chain import crew, program
from mice.chain.workspace import Workspace
from tests.support import assert_same, correlated, imputed, with_gaps

ROWS = np.arange(3000)
FRAME = with_gaps(correlated(3000, [*"abcdefgh"]), ["a"]).assign(
    group=ROWS % 5 == 0, weight=1 + ROWS % 3, site=ROWS // 100
)
RUN = {"m": 4, "iterations": 2, "seed": 1}


def overwrites_its_rows(y, _, X, rng):
    X *= 2
    return rng.choice(y, len(X)) + X[:, 1]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"methods": "normal"},
        {"methods": overwrites_its_rows},
        {"by": "group"},
        {"weights": "weight"},
        {"cluster": "site"},
        {"derived": {"square": lambda d: d.a**2}},
        {"analysis": "b ~ a * c"},
    ],
)
def test_the_values_are_those_of_a_design_per_chain(monkeypatch, options):
    shared = mice.impute(FRAME, n_jobs=1, **RUN, **options)
    monkeypatch.setattr(program.Program, "design_is_fixed", False)
    own = mice.impute(FRAME, n_jobs=1, **RUN, **options)
    np.testing.assert_allclose(imputed(shared, "a"), imputed(own, "a"), atol=1e-9)
    np.testing.assert_allclose(shared.run.traces.values, own.run.traces.values, atol=1e-9)


@pytest.mark.parametrize("methods", ["pmm", "normal"])
def test_threads_build_one_design_and_give_the_values_of_one_core(monkeypatch, methods):
    in_lockstep = mice.impute(FRAME, methods=methods, n_jobs=1, **RUN)
    monkeypatch.setattr(crew, "_ALWAYS_THREADS", 0)
    monkeypatch.setattr(program, "_CACHED", 0)  # a long table runs one chain at a time
    with mock.patch.object(
        Workspace, "_new_design", autospec=True, side_effect=Workspace._new_design
    ) as build:
        assert_same(mice.impute(FRAME, methods=methods, n_jobs=2, **RUN), in_lockstep)
    assert build.call_count == 1


def test_an_extended_run_is_the_same_as_a_longer_one():
    first = mice.impute(FRAME, m=2, iterations=1, seed=1, methods="normal")
    assert_same(first.extend(m=2, iterations=1), mice.impute(FRAME, methods="normal", **RUN))
