"""Running all chains, on as many cores as pay, until they have settled."""

from typing import Any

import numpy as np

from mice.chain.crew import Crew
from mice.chain.drift import CHECKPOINTS, drift
from mice.chain.events import Event
from mice.chain.program import Program
from mice.chain.sampler import ChainState, refuse_failing_methods
from mice.parallel.progress import Progress
from mice.parallel.threads import single_threaded

NOT_CONVERGED = "not converged"


def run_chains(
    program: Program,
    states: list[ChainState],
    sweeps: int | None,
    n_jobs: Any,
    affordable: int,
    progress: Any,
) -> tuple[list[ChainState], list[Event], int]:
    """Advance every chain to `sweeps` or, if None, until nothing drifts.

    `affordable` is the number of chains that the memory can run at once. The last result is the
    number of this machine's cores that took part.
    """
    if sweeps is None and program.one_pass_is_exact:
        sweeps = 1
    checkpoints = CHECKPOINTS if sweeps is None else (sweeps,)
    states = list(states)
    before, events = sum(state.sweeps for state in states), []
    total = checkpoints[0] * len(states) - before
    bar = Progress(progress, total, "sweep")
    with single_threaded(), bar, Crew(program, n_jobs, affordable, bar) as crew:
        for until in checkpoints:
            bar.expect(until * len(states) - before)
            crew.advance(states, until)
            if sweeps is not None or drift(_traces(states)).max() <= 1:
                break
        else:
            events = _unsettled(program, states)
    chain_events = [event for state in states for event in state.events]
    refuse_failing_methods(program, chain_events, sum(state.sweeps for state in states))
    return states, events, crew.cores


def _traces(states: list[ChainState]) -> np.ndarray:
    return np.array([state.trace for state in states])


def _unsettled(program: Program, states: list[ChainState]) -> list[Event]:
    ratios = drift(_traces(states), cautious=True)
    moving = {program.watch.statistics[i].column: None for i in np.flatnonzero(ratios > 1)}
    detail = (
        f"its imputations were still drifting after {CHECKPOINTS[-1]} sweeps; run more with "
        "imp.extend(iterations=...), or give it fewer predictors"
    )
    return [Event(name, NOT_CONVERGED, detail) for name in moving]
