"""Advancing many chains at once: on this core, on others that are worth asking, or on a cluster."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from mice.chain.program import Program
from mice.chain.sampler import ChainState, advance
from mice.parallel.backends import (
    count_cores,
    for_joblib,
    on_cluster,
    only_threads,
    received,
    shared,
)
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
_TURNS_LEFT = 3  # per core, when a turn is handed out


class _Turn(NamedTuple):
    states: list[ChainState]  # all at one sweep
    stop: int


class _Regroup(BaseException):
    """Abandons a turn that has only just begun, so that helpers can have some of its chains."""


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
        self._states, self._until, self._done = states, until, self._progress.done
        self._sweeps = sum(until - state.sweeps for state in states)
        self._pace = _Pace()
        if self._sent is None:
            self._team.work(self._run_here, self._turns(states))
            return
        from joblib import Parallel, delayed

        self._cores = count_cores(self._n_jobs)
        jobs = (delayed(_run)(self._sent, self._progress, turn) for turn in self._turns(states))
        for turn in Parallel(for_joblib(self._n_jobs), return_as="generator", batch_size=1)(jobs):
            self._finished(turn)

    def _turns(self, states: list[ChainState]) -> list[_Turn]:
        """The unfinished chains in groups that are about even, and enough for all cores."""
        groups = math.ceil(len(self._states) / self._program.most_in_step / self._cores)
        size = math.ceil(len(self._states) / (groups * self._cores))
        return [
            _Turn(level[start : start + size], self._until)
            for sweeps, alike in groupby(states, lambda state: state.sweeps)
            if sweeps < self._until and (level := list(alike))
            for start in range(0, len(level), size)
        ]

    def _handed_out(self, turn: _Turn) -> _Turn:
        """Turns shorten towards the end, so that no core is left waiting for the last one."""
        if self._cores == 1:
            return turn
        stride = math.ceil(self._sweeps / (self._cores * _TURNS_LEFT * len(turn.states)))
        return turn._replace(stop=min(self._until, turn.states[0].sweeps + stride))

    def _finished(self, turn: _Turn) -> list[_Turn]:
        for state in turn.states:
            gained = state.sweeps - self._states[state.number].sweeps
            self._done, self._sweeps = self._done + gained, self._sweeps - gained
            self._states[state.number] = state
        self._progress.reach(self._done)
        return self._turns(turn.states)

    def _run_here(self, turn: _Turn) -> _Turn:
        try:
            return _run(self._program, partial(self._watch_pace, turn), turn)
        except _Regroup:
            return turn

    def _watch_pace(self, turn: _Turn, finished: int) -> None:
        self._progress(finished)
        if self._may_recruit and not finished and (step := self._pace.count_a_step()):
            steps = self._sweeps * len(self._program.sweep) / len(turn.states)
            self._recruit(step, step * steps)
            if len(self._turns(turn.states)) > 1:
                raise _Regroup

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
        return turn._replace(states=advance(received(program), turn.states, turn.stop, tick))
