"""From the chains' cells to values in the columns' own dtypes."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from mice.arrays import Cells
from mice.chain.events import Event
from mice.chain.imputations import Filled
from mice.chain.lean import MOST_HELD, LeanCells
from mice.chain.program import Program
from mice.chain.sampler import ChainState, final_cells
from mice.chain.snapshot import Snapshot
from mice.parallel.threads import single_threaded


def decode_chains(
    program: Program, chains: list[ChainState]
) -> tuple[dict[Hashable, Filled], list[Event]]:
    """Each column's filled cells, and the derived columns that have no value in some of them."""
    table, rules = program.table, program.table.rules
    with single_threaded():
        cells = [final_cells(program, chain) for chain in chains]
    filled, events = {}, []
    for name, place in table.gaps.items():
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
            tables = LeanCells(table.columns[name], [own[place.slots] for own in cells])
        else:
            together = table.columns[name].decode(np.concatenate([c[place.slots] for c in cells]))
            size = len(place.rows)
            tables = tuple(together[at : at + size] for at in range(0, len(together), size))
        filled[name] = Filled(place.rows, tables)
    return filled, events
