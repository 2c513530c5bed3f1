"""Chains in threads and in other processes."""

import _thread
import importlib
import os
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

import mice
from mice.chain import crew
from mice.chain.draw import Draw
from mice.chain.rota import Turn
from mice.chain.sampler import new_chain
from mice.parallel import processes
from mice.parallel.processes import start_processes
from tests.support import assert_same, correlated, with_gaps

FRAME = with_gaps(correlated(100)).assign(g=lambda d: (d.b > 0).mask(d.index % 7 == 0))
RUN = {"m": 5, "iterations": 6, "seed": 3}


@dataclass(frozen=True)
class Roster(mice.imputers.PMM):
    """Signs in wherever it runs, and dawdles at home until a helper has signed in too."""

    folder: str = ""
    home: str = ""
    fate_abroad: str = "work"

    def fit(self, task, rng):
        me = identity()
        Path(self.folder, me).touch()
        if me == self.home and len(os.listdir(self.folder)) == 1:
            time.sleep(0.3)
        if me != self.home and self.fate_abroad == "die":
            os._exit(1)
        return super().fit(task, rng)


def identity():
    return f"{os.getpid()}-{threading.get_ident()}"


@pytest.fixture
def processes_at_once(monkeypatch):
    monkeypatch.setattr(crew, "_SHORT_RUN", 0)
    monkeypatch.setattr(crew, "_WORTH_A_NEW_PROCESS", 0)


def workers(folder):
    return [name.split("-")[0] for name in os.listdir(folder)]


def test_threads_give_the_values_of_one_core(tmp_path):
    with joblib.parallel_config(backend="threading"):
        imp = mice.impute(
            FRAME, methods=Roster(folder=str(tmp_path), home=identity()), n_jobs=2, **RUN
        )
    assert workers(tmp_path) == [str(os.getpid())] * 2
    assert_same(imp, mice.impute(FRAME, methods="pmm", n_jobs=1, **RUN))


@pytest.mark.parametrize("fate", ["work", "die"])
def test_another_process_gives_the_values_of_one_core(tmp_path, processes_at_once, fate):
    method = Roster(folder=str(tmp_path), home=identity(), fate_abroad=fate)
    imp = mice.impute(FRAME, methods=method, n_jobs=2, **RUN)
    assert len(set(workers(tmp_path))) == 2
    assert_same(imp, mice.impute(FRAME, methods="pmm", n_jobs=1, **RUN))


LABELLED = FRAME.assign(
    text=lambda d: np.where(d.a > 0, "up", "down"),
    band=lambda d: pd.cut(d.b, 3),
    count=lambda d: (10 * d.b).round().astype("Int64"),
    site=np.arange(len(FRAME)) // 10,
)


@pytest.fixture
def unused_helpers(monkeypatch, processes_at_once):
    """The helper processes that runs ask for. The runs get none of them."""
    helpers = []
    monkeypatch.setattr(processes, "_idle", [])
    monkeypatch.setattr(processes, "_NEVER_OWN", ("mice", "tests"))  # so that a helper is kept
    monkeypatch.setattr(crew, "_TRIAL", 0)
    monkeypatch.setattr(
        crew, "start_processes", lambda *a, **k: helpers.extend(start_processes(*a, **k)) or []
    )
    return helpers


def idle_helper_has_loaded(library):
    with start_processes(lambda name: name in sys.modules, 1, insist=True)[0] as is_loaded:
        return is_loaded(library)


@pytest.mark.parametrize(
    ("options", "needs_pandas"),
    [
        ({}, False),
        ({"cluster": "site", "bounds": {"a": (-2, 2)}, "shift": {"b": 1.0}}, False),
        ({"analysis": "a ~ b * text + I(count**2) + np.exp(b)"}, False),
        ({"derived": {"both": lambda d: d.a * (d.band == d.band.cat.categories[0])}}, True),
    ],
)
@pytest.mark.filterwarnings("ignore::mice.MiceWarning")
def test_a_helper_loads_pandas_only_for_rules(unused_helpers, options, needs_pandas):
    imp = mice.impute(LABELLED, m=2, iterations=2, seed=3, n_jobs=2, **options)
    with unused_helpers[0] as run:
        (abroad,) = run(Turn([new_chain(3, 0)], 2)).states
    np.testing.assert_array_equal(abroad.trace, imp.run.chains[0].trace)
    assert idle_helper_has_loaded("pandas") == needs_pandas


def test_a_helper_loads_a_methods_library_before_it_takes_a_turn(unused_helpers):
    mice.impute(FRAME, m=2, iterations=2, methods="cart", n_jobs=2)
    with unused_helpers[0]:
        pass
    assert idle_helper_has_loaded("sklearn.tree")


def test_a_stack_that_splits_for_helpers_loses_no_step(monkeypatch):
    drawn, draw = [], Draw.run

    def counted(step, workspace, *others):
        drawn.append(len(np.atleast_2d(workspace.cells)))
        return draw(step, workspace, *others)

    monkeypatch.setattr(Draw, "run", counted)
    monkeypatch.setattr(crew, "_TRIAL", 0)
    alone = mice.impute(FRAME, n_jobs=1, **RUN)
    needed = sum(drawn)
    drawn.clear()
    with joblib.parallel_config(backend="threading"):
        assert_same(mice.impute(FRAME, n_jobs=2, **RUN), alone)
    assert drawn[0] == RUN["m"] > drawn[-1]
    assert sum(drawn) == needed


@pytest.mark.parametrize(
    ("rows", "options", "gains"),
    [
        (1000, {"methods": "cart"}, True),
        (100, {"methods": "cart"}, False),
        (1000, {}, False),
        (20_000, {}, True),
        (20_000, {"analysis": "a ~ b * c"}, False),
    ],
)
def test_threads_join_only_where_steps_leave_the_interpreter(monkeypatch, rows, options, gains):
    helpers = []
    monkeypatch.setattr(crew, "_TRIAL", 0)
    monkeypatch.setattr(crew, "_LONG_STEP", 0)
    monkeypatch.setattr(crew, "count_cores", lambda _: 2)
    monkeypatch.setattr(crew.Team, "recruit", lambda _, helper: helpers.append(helper))
    with joblib.parallel_config(backend="threading"):
        mice.impute(with_gaps(correlated(rows), share=0.1), m=2, iterations=1, **options)
    assert len(helpers) == gains


def test_a_method_that_cannot_be_sent_runs_at_home(processes_at_once):
    lock, calls = threading.Lock(), []

    def guarded(y, _, X, rng):
        with lock:
            calls.append(time.sleep(0.05 if len(calls) < 9 else 0))
            return rng.choice(y, len(X))

    mice.impute(FRAME, methods={"a": guarded}, n_jobs=2, **RUN)
    assert len(calls) == RUN["m"] * RUN["iterations"]


def test_by_default_a_users_own_module_runs_as_it_stands(tmp_path, monkeypatch, processes_at_once):
    (tmp_path / "own_methods.py").write_text(
        "import time\n"
        "VALUE = 0.0\n"
        "def fixed(y, _, X, rng):\n"
        "    time.sleep(0.12)\n"
        "    return [VALUE] * len(X)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("own_methods")
    module.VALUE = 7.0
    imp = mice.impute(FRAME, methods={"a": module.fixed}, **RUN)
    assert np.allclose(imp.filled["a"].tables, 7.0)


def test_an_error_in_a_helper_reaches_the_caller():
    def refuses(y, _, X, rng):
        if threading.current_thread() is not caller:
            refused.set()
        if refused.wait(0.05):
            raise mice.MiceError("no more")
        return rng.choice(y, len(X))

    caller, refused = threading.current_thread(), threading.Event()
    with (
        joblib.parallel_config(backend="threading"),
        pytest.raises(mice.MiceError, match="no more"),
    ):
        mice.impute(FRAME, methods={"a": refuses}, n_jobs=2, **RUN)


def test_the_progress_bar_counts_every_sweep(capsys):
    mice.impute(FRAME, m=2, iterations=3)
    assert capsys.readouterr().err == ""
    mice.impute(FRAME, m=2, iterations=3, progress=True, n_jobs=2)
    assert "6/6" in capsys.readouterr().err


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_interrupt_stops_every_chain(n_jobs):
    calls = []

    def slow(y, _, X, rng):
        calls.append(None)
        if len(calls) == 10:
            _thread.interrupt_main()
        time.sleep(0.002)
        return rng.choice(y, len(X))

    if threading.current_thread() is not threading.main_thread():
        pytest.skip("only the main thread can be interrupted")
    with joblib.parallel_config(backend="threading"), pytest.raises(KeyboardInterrupt):
        mice.impute(with_gaps(correlated()), iterations=5000, methods=slow, n_jobs=n_jobs)
    stopped_at = len(calls)
    time.sleep(0.2)
    assert len(calls) <= stopped_at + n_jobs
