"""The life of a helper process."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import tracemalloc

import cloudpickle
import numpy as np
import psutil
import pytest

from mice.parallel import processes
from mice.parallel.child import Child
from mice.parallel.processes import Process, has_idle_process, start_processes


@pytest.fixture(autouse=True)
def no_idle_process(monkeypatch):
    monkeypatch.setattr(processes, "_idle", [])


def helper(job):
    return Process([cloudpickle.dumps(job)], keep=True)


def helper_pid():
    with helper(lambda _: os.getpid()) as run:
        return run(0)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_next_job_finds_the_process_ready_and_a_lost_one_is_replaced():
    first = helper_pid()
    assert has_idle_process()
    assert helper_pid() == first != os.getpid()
    psutil.Process(first).kill()
    wait_until(lambda: not has_idle_process())
    assert helper_pid() != first


def test_what_a_job_prints_or_reads_does_not_disturb_its_answers(capfd):
    def chatty(number):
        print("from Python")
        os.write(1, b"from a library\n")
        return sys.stdin.read(), bytes(number)

    with helper(chatty) as run:
        assert [run(3), run(1_000_000)] == [("", bytes(3)), ("", bytes(1_000_000))]
    assert capfd.readouterr().err.splitlines() == ["from Python", "from a library"] * 2


@pytest.mark.parametrize("order", "CF")
def test_a_jobs_arrays_arrive_whole_and_are_not_copied_here(order):
    table = np.arange(2e6).reshape((1000, -1), order=order)
    corner = table[:300:2, :300:2]
    tracemalloc.start()
    (process,) = start_processes(lambda _: (table, corner), 1, insist=True)
    with process as run:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        received = run(0)
    assert peak < table.nbytes / 10
    np.testing.assert_equal(received, (table, corner))


def test_a_failed_job_ends_the_process_in_silence(capfd):
    with pytest.raises(EOFError), helper(lambda number: 1 / number) as run:
        run(0)
    assert not has_idle_process()
    assert capfd.readouterr().err == ""


def test_only_a_process_without_a_function_times_out():
    child = Child(idle_seconds=1)
    child.ask(pickle.dumps(abs))
    time.sleep(1.3)
    assert child.ask(pickle.dumps(-2)) == 2
    child.ask(pickle.dumps(None))
    wait_until(lambda: not child.is_alive())


def test_an_interrupt_ends_a_busy_process(tmp_path):
    def endless(path):
        path.touch()
        time.sleep(600)

    def interrupt():
        wait_until((tmp_path / "busy").exists)
        process.interrupt()

    process = helper(endless)
    threading.Thread(target=interrupt).start()
    with pytest.raises(EOFError), process as run:
        run(tmp_path / "busy")


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_leaves_an_idle_process_alone():
    os.kill(pid := helper_pid(), signal.SIGINT)
    assert helper_pid() == pid


@pytest.mark.parametrize("ending", ["pass", "os._exit(0)"])
def test_the_process_ends_with_its_parent(ending):
    code = (
        "import os\n"
        "from mice.parallel.processes import start_processes\n"
        "with start_processes(lambda _: os.getpid(), 1, insist=False)[0] as run:\n"
        "    print(run(0) != os.getpid(), flush=True)\n"
    )
    # The helper shares the pipe for errors, so this returns only once it has ended too.
    ended = subprocess.run(
        [sys.executable, "-X", "dev", "-c", code + ending], capture_output=True, timeout=60
    )
    assert (ended.stdout.strip(), ended.stderr) == (b"True", b"")


def test_a_bundled_application_starts_no_process(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    assert start_processes(abs, 1, insist=True) == []
