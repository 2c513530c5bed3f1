"""Advancing many chains at once: on this core, on others that are worth asking, or on a cluster."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

from mice.chain.program import Program
from mice.chain.sampler import ChainState, advance
from mice.parallel.backends import count_cores, on_cluster, only_threads, received, shared
from mice.parallel.processes import Process, has_idle_process, start_processes
from mice.parallel.progress import Progress
from mice.parallel.team import Helper, Team
from mice.parallel.threads import single_threaded

# All in seconds. A process takes about one to start. Threads start at once and share their memory,
# but gain only where steps are long enough to run mostly outside the interpreter.
_TRIAL = 0.02
_WORTH_A_NEW_PROCESS, _WORTH_AN_IDLE_PROCESS = 1.2, 0.15
_LONG_STEP, _SHORT_RUN = 0.002, 4.0
_ALWAYS_THREADS = 100_000  # rows
# Chains take turns, so that no core is left waiting for the last one.
_TURNS_PER_CORE = 16


class _Turn(NamedTuple):
    state: ChainState
    until: int
    stride: int  # the most sweeps to run before another chain's turn


class _Pace:
    """Seconds per step in the faster of the last two trials: one may have paid for an import."""

    def __init__(self) -> None:
        self.steps, self._trial, self._last = 0, (0, time.perf_counter()), 0.0

    def count_a_step(self) -> float:
        """The pace if a trial has just ended, or else 0."""
        self.steps += 1
        (steps, start), now = self._trial, time.perf_counter()
        if now - start < _TRIAL:
            return 0.0
        before, self._last = self._last, (now - start) / (self.steps - steps)
        self._trial = self.steps, now
        return min(before, self._last)


class Crew:
    """Runs chains here, and calls for help once their pace shows that it would pay."""

    def __init__(self, program: Program, n_jobs: Any, affordable: int, progress: Progress) -> None:
        self._program, self._n_jobs, self._progress = program, n_jobs, progress
        self._affordable, self._cores, self._may_recruit = affordable, 1, n_jobs != 1
        self._team, self._processes = Team(self._handed_out, self._finished), list[Process]()
        self._sent = shared(program) if on_cluster(n_jobs) else None

    def __enter__(self) -> "Crew":
        return self

    def __exit__(self, *_: object) -> None:
        self._team.close()
        del self._team  # it points back here, which would keep the program in memory
        for process in self._processes:
            process.interrupt()

    def advance(self, states: list[ChainState], until: int) -> None:
        """Replace each state as soon as it has moved on, so that its old cells are freed."""
        self._states, self._done = states, self._progress.done
        self._sweeps = sum(until - state.sweeps for state in states)
        self._pace = _Pace()
        turns = (_Turn(state, until, until) for state in states if state.sweeps < until)
        if self._sent is None:
            self._team.work(partial(_run, self._program, self._watch_pace), turns)
            return
        from joblib import Parallel, delayed

        n_jobs = -1 if self._n_jobs == "auto" else self._n_jobs
        jobs = (delayed(_run)(self._sent, self._progress, turn) for turn in turns)
        for turn in Parallel(n_jobs, return_as="generator", batch_size=1)(jobs):
            self._finished(turn)

    def _handed_out(self, turn: _Turn) -> _Turn:
        if self._cores == 1:
            return turn
        return turn._replace(stride=math.ceil(self._sweeps / (self._cores * _TURNS_PER_CORE)))

    def _finished(self, turn: _Turn) -> bool:
        self._done += turn.state.sweeps - self._states[turn.state.number].sweeps
        self._states[turn.state.number] = turn.state
        self._progress.reach(self._done)
        return turn.state.sweeps == turn.until

    def _watch_pace(self, finished: int) -> None:
        self._progress(finished)
        if self._may_recruit and not finished and (step := self._pace.count_a_step()):
            self._recruit(step, step * (self._sweeps * len(self._program.sweep) - self._pace.steps))

    def _recruit(self, step: float, remaining: float) -> None:
        """Ask for the help that suits the seconds per step, and the seconds of work that remain."""
        if only_threads():
            threads, processes = step > _LONG_STEP or self._n_jobs != "auto", False
        else:
            is_idle, is_large = has_idle_process(), self._program.table.rows >= _ALWAYS_THREADS
            threads = is_large or (step > _LONG_STEP and remaining < _SHORT_RUN and not is_idle)
            processes = remaining > (_WORTH_AN_IDLE_PROCESS if is_idle else _WORTH_A_NEW_PROCESS)
        if not (threads or processes):
            return
        most = self._affordable if self._n_jobs == "auto" else len(self._states)
        self._cores, self._may_recruit = min(count_cores(self._n_jobs), most), False
        run = partial(_run, self._program, self._progress)
        if self._cores > 1 and not threads:
            self._processes = start_processes(run, self._cores - 1, insist=self._n_jobs != "auto")
        helpers: list[Helper[_Turn]] = [*self._processes]
        if not helpers and (threads or step > _LONG_STEP):
            helpers = [nullcontext(run)] * (self._cores - 1)
        for helper in helpers:
            self._team.recruit(helper)


def _run(program: Program, tick: Callable[[int], None], turn: _Turn) -> _Turn:
    with single_threaded():
        stop = min(turn.until, turn.state.sweeps + turn.stride)
        return turn._replace(state=advance(received(program), turn.state, stop, tick))
