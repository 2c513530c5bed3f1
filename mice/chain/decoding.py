"""From the chains' cells to values in the columns' own dtypes."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from mice.arrays import Cells
from mice.chain.draw import Draw
from mice.chain.events import Event
from mice.chain.imputations import Filled
from mice.chain.lean import MOST_HELD, LeanCells
from mice.chain.program import Program
from mice.chain.sampler import ChainState, final_cells
from mice.chain.snapshot import Snapshot
from mice.imputers import Normal
from mice.parallel.threads import single_threaded


def decode_chains(
    program: Program, chains: list[ChainState]
) -> tuple[dict[Hashable, Filled], list[Event]]:
    """Each column's filled cells, and the derived columns that have no value in some of them."""
    table, rules = program.table, program.table.rules
    with single_threaded():
        cells = [final_cells(program, chain) for chain in chains]
    filled, events, invented = {}, [], _invented(program)
    for name, place in table.gaps.items():
        column = table.columns[name]
        decode = column.decode_new if name in invented else column.decode
        tables: Sequence[Cells]
        if name in rules.derived:
            tables = tuple(Snapshot(table, own).filled(name) for own in cells)
            gated = any(other in rules.gates for other in (name, *rules.upstream(name)))
            if not gated and any(pd.isna(values).any() for values in tables):
                detail = (
                    f"gaps left where {rules.derived[name].label} gives no finite value; set "
                    "bounds on the columns that it reads"
                )
                events.append(Event(name, "left", detail))
        elif table.cells * len(chains) > MOST_HELD:
            tables = LeanCells(decode, [own[place.slots] for own in cells])
        else:
            together = decode(np.concatenate([c[place.slots] for c in cells]))
            size = len(place.rows)
            tables = tuple(together[at : at + size] for at in range(0, len(together), size))
        filled[name] = Filled(place.rows, tables)
    return filled, events


def _invented(program: Program) -> set[Hashable]:
    """The columns of floats that hold only free normal draws, and so no observed value."""
    if not all(type(step) is Draw for step in (*program.start, *program.sweep)):
        return set()
    return {
        step.name
        for step in program.sweep
        if isinstance(step, Draw)
        and type(step.imputers[0]) is Normal
        and step.observed.column.dtype.kind == "f"
        and not (step.bounds or step.factors or step.gated)
    }
