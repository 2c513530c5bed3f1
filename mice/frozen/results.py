"""The ways to fill new rows: expected values, repeatable draws, and multiple imputations."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np

from mice.arrays import Cells, Ints
from mice.chain.imputations import Filled, Imputations
from mice.chain.plan import Plan
from mice.data.frames import cells_of, frame_of
from mice.frozen.filling import Filler
from mice.frozen.noise import KeyedNoise, branch
from mice.frozen.rows import NewRows
from mice.imputers.noise import pick

type Columns = dict[Hashable, Cells]
# Each use of the rows' keys branches off under a label of its own.
_CHAIN, _DRAW, _COPY, _POSITION = range(4)


def expected_table(rows: NewRows) -> Columns:
    return rows.completed(Filler(rows).expect())


def drawn_table(rows: NewRows) -> Columns:
    """One draw per row, from a chain that the row's contents choose."""
    filler = Filler(rows)
    keys = filler.keys(rows.model.seed)
    chains = pick(rows.model.m, KeyedNoise(branch(keys, _CHAIN)))
    return rows.completed(filler.draw(branch(keys, _DRAW), chains))


def tables_by_chain(rows: NewRows, copy_numbers: Ints) -> Iterator[Columns]:
    """Each chain's repeatable draw. Copies of a row differ if their numbers do."""
    filler = Filler(rows)
    keys = branch(branch(filler.keys(rows.model.seed), _COPY), copy_numbers)
    for chain in range(rows.model.m):
        yield rows.completed(filler.draw(branch(keys, chain), chain))


def imputations(rows: NewRows, seed: int) -> Imputations:
    """One table per chain. Every row has noise of its own, identical rows too."""
    filler, model = Filler(rows), rows.model
    keys = branch(filler.keys(seed), _POSITION)
    keys = branch(keys, np.arange(len(keys)))
    tables = [rows.filled(filler.draw(branch(keys, chain), chain)) for chain in range(model.m)]
    filled = {
        name: Filled(
            np.flatnonzero(rows.missing[name]),
            tuple(rows.plainly(name, [table[name] for table in tables])),
        )
        for name in tables[0]
    }
    plans = (replace(c, missing=int(rows.missing[c.name].sum())) for c in model.plan.columns)
    data = frame_of(map(cells_of, rows.series.values()), list(rows.series), rows.index)
    return Imputations(data, filled, model.m, Plan(tuple(plans)), (*model.events, *rows.events))
