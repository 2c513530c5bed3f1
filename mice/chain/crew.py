"""Advancing many chains at once: on this core, on others that are worth asking, or on a cluster."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

from mice.chain.fixed import FixedWorkspace
from mice.chain.program import Program
from mice.chain.rota import Rota, Turn
from mice.chain.sampler import ChainState, Tick, advance
from mice.chain.workspace import Workspace
from mice.data.packing import PACKING
from mice.lazy import Library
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
from mice.parallel.team import Team
from mice.parallel.threads import single_threaded

# All in seconds. A process takes half of one to start, or thrice that if it needs scikit-learn.
# Threads start at once, but lose time unless steps run mostly outside the interpreter.
_TRIAL = 0.02
_WORTH_A_NEW_PROCESS, _WORTH_ANY_HELP = 1.0, 0.15
_LONG_STEP, _SHORT_RUN, _SHORT_RUN_OF_TREES = 0.002, 1.5, 15.0
_LONG_CALLS, _ALWAYS_THREADS = 20_000, 100_000  # rows


def cores_at_once(rows: int, n_jobs: Any) -> int:
    """The cores to use without a trial, since on a long table threads pay at any pace."""
    is_worth_it = rows >= _ALWAYS_THREADS and n_jobs != 1 and not on_cluster(n_jobs)
    return count_cores(n_jobs) if is_worth_it else 1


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
        self._affordable, self.cores, self._may_recruit = affordable, 1, n_jobs != 1
        self._team, self._processes = Team[Turn](), list[Process]()
        self._spares: list[Workspace] = []
        self._sent = shared(program) if on_cluster(n_jobs) else None

    def __enter__(self) -> Crew:
        return self

    def __exit__(self, *_: object) -> None:
        self._team.close()
        for process in self._processes:
            process.interrupt()

    def advance(self, states: list[ChainState], until: int) -> None:
        """Replace each state by the same chain at a later sweep."""
        self._rota = rota = Rota(states, until, self._program.most_in_step, self._progress)
        rota.cores = self.cores if self._sent is None else count_cores(self._n_jobs)
        self._chains, self._pace = len(states), _Pace()
        if self._sent is None:
            cores = cores_at_once(self._program.table.rows, self._n_jobs)
            if self._may_recruit and cores > 1:
                self._start_in_threads(cores)
            self._team.work(self._run_here, rota)
            return
        from joblib import Parallel, delayed

        turns = list(iter(partial(rota.take, to_the_end=True), None))
        jobs = (delayed(_run)(self._sent, self._progress, [], turn) for turn in turns)
        for turn in Parallel(for_joblib(self._n_jobs), return_as="generator", batch_size=1)(jobs):
            rota.give_back(turn)

    def _run_here(self, turn: Turn) -> Turn:
        tick = partial(self._watch_pace, turn, self.cores)
        return _run(self._program, tick, self._spares, turn)

    def _watch_pace(self, turn: Turn, cores: int, finished: int) -> bool:
        """Whether to end a turn that began with so many cores, so that new helpers can share it."""
        self._progress(finished)
        if self._may_recruit and not finished and (step := self._pace.count_a_step()):
            step /= len(turn.states)
            self._consider_help(step, step * self._rota.sweeps_left * len(self._program.sweep))
        return self.cores > cores

    def _consider_help(self, step: float, remaining: float) -> None:
        """Ask for the help that suits one chain's seconds per step, and the seconds that remain."""
        program = self._program
        trees = program.grows_large_trees
        is_slow, has_long_calls = step > _LONG_STEP, program.table.rows >= _LONG_CALLS
        suits_threads = trees or (is_slow and has_long_calls and program.has_plain_steps)
        if only_threads():
            processes, threads = False, suits_threads or self._n_jobs != "auto"
        else:
            is_idle = has_idle_process()
            least = _WORTH_ANY_HELP if is_idle else _WORTH_A_NEW_PROCESS
            is_short = _WORTH_ANY_HELP < remaining < (_SHORT_RUN_OF_TREES if trees else _SHORT_RUN)
            threads = suits_threads and is_short and not is_idle
            processes = not threads and remaining > least
        if processes or threads:
            self._recruit(processes=processes, threads=threads or trees or is_slow)

    def _start_in_threads(self, cores: int) -> None:
        if self._program.design_is_fixed:
            common = FixedWorkspace(self._program, 1, cores)
            common.prepare(self._program, cores)
            self._spares.append(common)
        self._recruit(processes=False, threads=True, common=self._spares)

    def _recruit(self, *, processes: bool, threads: bool, common: Sequence[Workspace] = ()) -> None:
        """If both may serve, threads stand in for processes that cannot be started.

        Each thread starts with the `common` workspaces as its spares.
        """
        most = self._affordable if self._n_jobs == "auto" else self._chains
        cores, self._may_recruit = min(count_cores(self._n_jobs), most), False
        run = partial(_run, self._program, self._progress)
        if cores > 1 and processes:
            job = partial(run, [])
            # Imported as the job is unpickled, so that no turn waits for them.
            vars(job)["libraries"] = [Library(name) for name in self._program.libraries]
            self._processes = start_processes(
                job, cores - 1, insist=self._n_jobs != "auto", reducers=PACKING
            )
        for process in self._processes:
            self._team.recruit(self._counted_once_ready(process, cores))
        if threads and not self._processes:
            self.cores = self._rota.cores = cores
            for _ in range(cores - 1):
                self._team.recruit(nullcontext(partial(run, [*common])))

    @contextmanager
    def _counted_once_ready(self, process: Process, cores: int) -> Iterator[Callable[[Turn], Turn]]:
        """Until then, smaller stacks and shorter turns would only cost time."""
        with process as run:
            self.cores = self._rota.cores = cores
            yield run


def _run(program: Program, tick: Tick, spares: list[Workspace], turn: Turn) -> Turn:
    with single_threaded():
        states = advance(received(program), turn.states, turn.stop, tick, spares)
    return turn._replace(states=states)
