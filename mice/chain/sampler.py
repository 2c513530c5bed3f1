"""Running one chain."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mice.arrays import Floats
from mice.chain.draw import Draw
from mice.chain.events import NOTE, Event
from mice.chain.program import Program, Step
from mice.chain.workspace import Workspace
from mice.errors import MiceError

FALLBACK = "fallback"
_PATIENCE = 3
_ANY_SEED = np.random.SeedSequence(0)


@dataclass(frozen=True, eq=False)
class ChainState:
    """All that a chain needs to go on exactly where it stopped."""

    number: int
    rng_state: Any
    sweeps: int = 0
    cells: Floats | None = None
    warm_starts: dict[int, Floats] = field(default_factory=dict)  # the workspace's memory
    trace: Floats | None = None  # shape (sweeps, statistics)
    events: tuple[Event, ...] = ()


def new_chain(seed: int, number: int) -> ChainState:
    return ChainState(
        number, np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(number,))).state
    )


def advance(
    program: Program, state: ChainState, until: int, tick: Callable[[int], None]
) -> ChainState:
    """Run a chain up to sweep `until`. `tick` hears of every step (0) and finished sweep (1)."""
    if state.sweeps >= until:
        return state
    chain, measured = _Chain(program, state, tick), []
    if state.cells is None:
        chain.run(program.start, 0, {})
        chain.workspace.refresh()
    warm_starts = chain.workspace.memory
    for sweep in range(state.sweeps + 1, until + 1):
        chain.run(program.sweep, sweep, warm_starts)
        chain.workspace.refresh()
        measured.append(program.watch.measure(chain.workspace))
        tick(1)
    trace = program.watch.finish(np.array(measured))
    return replace(
        state,
        rng_state=chain.rng.bit_generator.state,
        sweeps=until,
        cells=chain.workspace.cells,
        warm_starts=warm_starts,
        trace=trace if state.trace is None else np.vstack([state.trace, trace]),
        events=tuple(chain.events),
    )


def final_cells(program: Program, state: ChainState) -> Floats:
    """The chain's cells, after any steps that are not part of the chain itself."""
    assert state.cells is not None
    if not program.finish:
        return state.cells
    chain = _Chain(program, state, lambda _: None)
    chain.run(program.finish, 0, {})
    return chain.workspace.cells


def refuse_failing_methods(program: Program, events: Sequence[Event], sweeps: int) -> None:
    """A method that fails in most of its `sweeps` is broken, not unlucky."""
    failures = [event for event in events if event.event == FALLBACK and event.sweep]
    visits = Counter(step.name for step in program.sweep if isinstance(step, Draw))
    for name, count in Counter(event.column for event in failures).items():
        if count > sweeps * visits[name] / 2:
            detail = next(event.detail for event in failures if event.column == name)
            raise MiceError(
                f"Column {name!r}: {detail.rsplit(', so ', 1)[0]}, in most of its fits. Mend the "
                "method, or name another for this column."
            )


class _Chain:
    def __init__(self, program: Program, state: ChainState, tick: Callable[[int], None]) -> None:
        cells = np.full(program.table.cells, np.nan) if state.cells is None else state.cells.copy()
        self.workspace = Workspace(program.table, cells, program.keeps_products)
        self.workspace.memory.update(state.warm_starts)
        self.rng = np.random.Generator(np.random.PCG64(_ANY_SEED))
        self.rng.bit_generator.state = state.rng_state
        self.program, self.number, self.events, self.tick = (
            program,
            state.number,
            [*state.events],
            tick,
        )

    def run(self, steps: list[Step], sweep: int, warm_starts: dict[int, Floats]) -> None:
        for position, step in enumerate(steps):
            self.tick(0)
            if isinstance(step, Draw):
                self._draw(step, sweep, position, warm_starts)
            else:
                step.run(self.workspace)

    def _draw(self, step: Draw, sweep: int, position: int, warm_starts: dict[int, Floats]) -> None:
        warm_start, failure = warm_starts.pop(position, None), None
        for imputer in step.imputers:
            try:
                task = step.run(self.workspace, imputer, self.rng, warm_start)
                break
            except MiceError:
                raise
            except Exception as error:
                if imputer is step.imputers[-1]:
                    raise
                warm_start, failure = None, failure or error
        for note in task.notes:
            self._record(step.name, NOTE, note, sweep)
        if failure is not None:
            detail = (
                f"the method {step.imputers[0].name!r} failed ({type(failure).__name__}: "
                f"{failure}), so {imputer.name!r} stood in"
            )
            self._record(step.name, FALLBACK, detail, sweep)
            if sweep >= _PATIENCE:
                try:
                    refuse_failing_methods(self.program, self.events, 2 * sweep - 1)
                except MiceError as error:
                    raise error from failure
        elif task.warm_start is not None:
            warm_starts[position] = task.warm_start

    def _record(self, name: Hashable, event: str, detail: str, sweep: int) -> None:
        self.events.append(Event(name, event, detail, self.number, sweep))
