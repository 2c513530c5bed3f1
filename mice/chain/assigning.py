"""Adding a computed column to every completed table."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from mice.chain.dependencies import blank_out, same_cells
from mice.chain.imputations import Filled, Imputations
from mice.chain.options import FrameFunction
from mice.chain.plan import ColumnPlan, Plan
from mice.chain.rules import read_rule
from mice.data.frames import cells_of
from mice.errors import MiceError


def assign_column(imp: Imputations, name: Hashable, function: FrameFunction) -> Imputations:
    data = imp.data
    if name in data.columns:
        raise MiceError(f"There is a column {name!r} already. Give the new one another name.")
    if not callable(function):
        raise MiceError(
            f"assign({name}=...) needs a function of the table, such as lambda d: d.a / d.b; "
            f"got {type(function).__name__}."
        )
    rule = read_rule(f"assign({name}=...)", function, imp[0].reset_index(drop=True))

    def compute(number: int) -> pd.Series:
        return rule(rule.table(imp.column(source, number) for source in rule.sources))

    # A cell counts as imputed if a source's is, or if the tables differ there, as after centring.
    first, imputed = compute(0), np.zeros(len(data), dtype=bool)
    for source in rule.sources:
        if source in imp.filled:
            imputed[imp.filled[source].rows] = True
    samples = [first[:0]]
    for number in range(1, len(imp)):
        computed = compute(number)
        imputed |= ~same_cells(first, computed)
        samples.append(computed[:0])
    dtype = pd.concat(samples).dtype
    if isinstance(first.dtype, pd.CategoricalDtype) and dtype != first.dtype:
        raise MiceError(
            f"{rule.label} gives each table other categories, so they cannot be pooled. Fix the "
            "categories, for example with labels= in pandas.qcut."
        )
    rows = np.flatnonzero(imputed)
    filled = dict(imp.filled)
    if len(rows):
        tables = (compute(number).iloc[rows].astype(dtype) for number in range(len(imp)))
        filled[name] = Filled(rows, tuple(cells_of(table) for table in tables))
    data[name] = blank_out(first.astype(dtype), imputed).set_axis(data.index)
    planned = ColumnPlan(name, "computed", len(rows), "assigned", rule.sources)
    return replace(
        imp,
        _data=data,
        filled=filled,
        plan=Plan((*imp.plan.columns, planned)),
        assigned=(*imp.assigned, (name, rule)),
    )
