"""From the chains' cells to values in the columns' own dtypes."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from mice.arrays import Cells, Floats
from mice.chain.draw import Draw
from mice.chain.events import Event
from mice.chain.imputations import Filled
from mice.chain.lean import MOST_HELD, LeanCells
from mice.chain.program import Program
from mice.chain.sampler import FALLBACK, ChainState, final_cells
from mice.chain.snapshot import Snapshot
from mice.chain.table import Table
from mice.imputers import Normal
from mice.parallel.columns import map_columns
from mice.parallel.threads import single_threaded

_WORTH_THREADS = 500_000  # cells


def decode_chains(
    program: Program, chains: list[ChainState], cores: int
) -> tuple[dict[Hashable, Filled], list[Event]]:
    """Each column's filled cells, and the derived columns that have no value in some of them."""
    table, rules = program.table, program.table.rules
    with single_threaded():
        cells = [final_cells(program, chain) for chain in chains]
    drawn = [name for name in table.gaps if name not in rules.derived]
    decode = partial(_decode, table, cells, _invented(program, chains))
    cores = cores if table.cells * len(cells) > _WORTH_THREADS else 1
    tables = dict(zip(drawn, map_columns(decode, drawn, cores), strict=True))
    events = []
    for name in filter(rules.derived.__contains__, table.gaps):
        tables[name] = tuple(Snapshot(table, own).filled(name) for own in cells)
        gated = any(other in rules.gates for other in (name, *rules.upstream(name)))
        if not gated and any(pd.isna(values).any() for values in tables[name]):
            detail = (
                f"gaps left where {rules.derived[name].label} gives no finite value; set "
                "bounds on the columns that it reads"
            )
            events.append(Event(name, "left", detail))
    return {name: Filled(place.rows, tables[name]) for name, place in table.gaps.items()}, events


def _decode(
    table: Table, cells: list[Floats], invented: set[Hashable], name: Hashable
) -> Sequence[Cells]:
    column, place = table.columns[name], table.gaps[name]
    decode = column.decode_new if name in invented else column.decode
    encoded = [own[place.slots] for own in cells]
    if table.cells * len(cells) > MOST_HELD:
        return LeanCells(decode, encoded)
    together, size = decode(np.concatenate(encoded)), len(place.rows)
    return tuple(together[at : at + size] for at in range(0, len(together), size))


def _invented(program: Program, chains: list[ChainState]) -> set[Hashable]:
    """The columns of floats that hold only free normal draws, and so no observed value."""
    if not all(type(step) is Draw for step in (*program.start, *program.sweep)):
        return set()
    donated = {e.column for chain in chains for e in chain.events if e.event == FALLBACK}
    return {
        step.name
        for step in program.sweep
        if isinstance(step, Draw)
        and type(step.imputers[0]) is Normal
        and step.observed.column.dtype.kind == "f"
        and not (step.bounds or step.factors or step.gated or step.name in donated)
    }
