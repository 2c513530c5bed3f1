"""Running a group of chains in lockstep."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mice.arrays import Floats
from mice.chain.draw import Draw
from mice.chain.events import NOTE, Event
from mice.chain.fixed import FixedWorkspace
from mice.chain.memory import keep_freed_memory
from mice.chain.overlay import OverlaidWorkspace
from mice.chain.program import Program, Step
from mice.chain.workspace import Workspace
from mice.errors import MiceError
from mice.stacks import Streams

FALLBACK = "fallback"
_PATIENCE = 3
_ANY_SEED = np.random.SeedSequence(0)

# Hears of every step (0), and of the number of chains that have finished a sweep. True, after a
# sweep, ends the run there.
type Tick = Callable[[int], bool | None]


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
    products: Floats | None = None  # the workspace's, with their rounding, if no refresh is due


def new_chain(seed: int, number: int) -> ChainState:
    return ChainState(
        number, np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(number,))).state
    )


def advance(
    program: Program,
    states: list[ChainState],
    until: int,
    tick: Tick,
    spares: list[Workspace],
) -> list[ChainState]:
    """Run chains from one sweep up to a later one. Each ends as it would have alone.

    `spares` passes a workspace on from one call to the next.
    """
    keep_freed_memory()
    try:
        group = _Group(program, states, tick, spares.pop() if spares else None)
        advanced = group.advance(until)
    except _OutOfStep:
        return [advance(program, [state], until, tick, spares)[0] for state in states]
    spares.append(group.stack)
    return advanced


def final_cells(program: Program, state: ChainState) -> Floats:
    """The chain's cells, after any steps that are not part of the chain itself."""
    assert state.cells is not None
    if not program.finish:
        return state.cells
    group = _Group(program, [state], lambda _: None, None)
    group.run(program.finish, 0)
    return group.chains[0].workspace.cells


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


class _OutOfStep(Exception):
    """A step failed for some chain of a stack. Only a chain on its own can fall back."""


def _stack(program: Program, states: list[ChainState], spare: Workspace | None) -> Workspace:
    cells = np.empty((len(states), program.table.cells))
    for own, state in zip(cells, states, strict=True):
        own[:] = np.nan if state.cells is None else state.cells
    if isinstance(spare, FixedWorkspace) and spare.cells.shape == cells.shape:
        return spare.holding(cells)
    if program.design_is_fixed:
        return FixedWorkspace(program, len(states)).holding(cells)
    carried = [state.products for state in states if state.products is not None]
    products = np.array(carried) if len(carried) == len(states) else None
    if program.overlays(len(states)):
        common = spare if isinstance(spare, OverlaidWorkspace) else OverlaidWorkspace(program.table)
        return common.holding(cells, products)
    return Workspace(program.table, cells, program.keeps_products, program.by_rows, spare, products)


class _Group:
    def __init__(
        self,
        program: Program,
        states: list[ChainState],
        tick: Tick,
        spare: Workspace | None,
    ) -> None:
        self.program, self.tick, self.stack = program, tick, _stack(program, states, spare)
        self.chains = [
            _Chain(program, state, self.stack.of_chain(position, dict(state.warm_starts)))
            for position, state in enumerate(states)
        ]
        self.streams = Streams([chain.rng for chain in self.chains])

    def advance(self, until: int) -> list[ChainState]:
        program, before, measured = self.program, self.chains[0].before, list[Floats]()
        if before.cells is None:
            self.run(program.start, 0)
        for sweep in range(before.sweeps + 1, until + 1):
            if measured and program.refreshes_after(sweep - 1):  # a new workspace is fresh
                self.stack.refresh()
            self.run(program.sweep, sweep)
            measured.append(program.watch.measure(self.stack))
            if self.tick(len(self.chains)):
                break
        traces = program.watch.finish(np.concatenate(measured))
        return [
            chain.state(before.sweeps + len(measured), traces[position :: len(self.chains)])
            for position, chain in enumerate(self.chains)
        ]

    def run(self, steps: list[Step], sweep: int) -> None:
        """Warm starts belong to the steps of the sweep proper, so sweep 0 has none."""
        memories = [chain.workspace.memory if sweep else {} for chain in self.chains]
        for position, step in enumerate(steps):
            self.tick(0)
            if not isinstance(step, Draw):
                for chain in self.chains:
                    step.run(chain.workspace)
            elif len(self.chains) > 1 and step.can_stack():
                self._draw_together(step, position, memories)
            else:
                for chain, memory in zip(self.chains, memories, strict=True):
                    chain.draw(step, sweep, position, memory)

    def _draw_together(self, step: Draw, position: int, memories: list[dict[int, Floats]]) -> None:
        try:
            is_warm = any(position in memory for memory in memories)
            warm_start = np.array([memory[position] for memory in memories]) if is_warm else None
            task = step.run(self.stack, step.imputers[0], self.streams, warm_start)
        except Exception as error:
            raise _OutOfStep from error
        if task.warm_start is not None:
            for memory, own in zip(memories, task.warm_start, strict=True):
                memory[position] = own


class _Chain:
    def __init__(self, program: Program, state: ChainState, workspace: Workspace) -> None:
        self.program, self.before, self.workspace = program, state, workspace
        self.events = [*state.events]
        self.rng = np.random.Generator(np.random.PCG64(_ANY_SEED))
        self.rng.bit_generator.state = state.rng_state

    def state(self, sweeps: int, trace: Floats) -> ChainState:
        """`trace` holds the sweeps since the state before."""
        return ChainState(
            self.before.number,
            self.rng.bit_generator.state,
            sweeps,
            self.workspace.cells,
            self.workspace.memory,
            trace if self.before.trace is None else np.vstack([self.before.trace, trace]),
            tuple(self.events),
            None if self.program.refreshes_after(sweeps) else self.workspace.products,
        )

    def draw(self, step: Draw, sweep: int, position: int, warm_starts: dict[int, Floats]) -> None:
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
        self.events.append(Event(name, event, detail, self.before.number, sweep))
