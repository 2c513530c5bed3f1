"""What is recorded after each sweep: the imputed cells' means and spreads, and correlations."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mice.arrays import Floats, Ints
from mice.chain.lean import thinned
from mice.chain.table import Table
from mice.chain.workspace import Workspace
from mice.data.column import MODELLED
from mice.stacks import gram, sum_runs

_MOST_PAIRS = 100
_MOST_VARIABLES_PER_COLUMN = 3
_ROWS = 5000


class Statistic(NamedTuple):
    name: str  # "mean", "sd" or "correlation"
    column: Hashable
    other: Hashable = None


@dataclass(frozen=True, eq=False)
class Traces:
    """`values` has shape (chains, sweeps, statistics).

    Means and SDs are those of the imputed cells, in the column's units or level codes.
    Correlations are over all rows; a categorical column takes part through its indicators.
    """

    statistics: tuple[Statistic, ...]
    values: Floats


@dataclass(frozen=True, eq=False)
class Watch:
    statistics: tuple[Statistic, ...]
    starts: Ints
    units: Floats
    variables: Ints  # the intercept, then the design variables whose correlations are watched
    pairs: Ints  # positions in `variables`, shape (2, pairs)
    # The sums, squares and pairs' products: among all cross-products, and among the watched ones.
    entries: Ints
    own_entries: Ints
    counts: Floats | None  # of the filled cells, unless some may stay empty

    def measure(self, workspace: Workspace) -> Floats:
        """For each chain of a stack, the sums that `finish` turns into statistics."""
        if workspace.products is not None:
            products, entries = workspace.products, self.entries
        else:
            products, entries = gram(workspace.design.take(self.variables, -2)), self.own_entries
        cells = workspace.cells
        if self.counts is None:
            present = cells == cells
            cells, counts = np.where(present, cells, 0.0), self._by_column(present * 1.0)
        else:
            counts = self.counts[None].repeat(len(cells), 0)
        sums = counts, self._by_column(cells), self._by_column(cells * cells)
        return np.concatenate((*sums, products.reshape(len(cells), -1).take(entries, 1)), 1)

    def _by_column(self, cells: Floats) -> Floats:
        return sum_runs(cells, self.starts)

    def finish(self, measured: Floats) -> Floats:
        """One row of statistics per row of sums."""
        columns, variables = len(self.starts), len(self.variables)
        by_column, products = measured.T[: 3 * columns], measured.T[3 * columns :]
        counts, sums, squares = by_column.reshape(3, columns, len(measured))
        totals, own, cross = (
            products[:variables],
            products[variables : 2 * variables],
            products[2 * variables :],
        )
        counts = np.maximum(counts, 1)
        mean = sums / counts
        sd = np.sqrt(np.maximum(squares / counts - mean**2, 0))
        spread = np.sqrt(np.maximum(own - totals**2 / totals[0], 1e-12))
        first, second = self.pairs
        cross = cross - totals[first] * totals[second] / totals[0]
        centre, scale = self.units[:, :, None]
        return np.vstack(
            [mean * scale + centre, sd * scale, cross / spread[first] / spread[second]]
        ).T


def watch(table: Table) -> Watch:
    names = list(table.gaps)
    starts = np.cumsum([0, *(len(table.gaps[name].rows) for name in names)])[:-1]
    units = np.array([(table.columns[n].centre, table.columns[n].scale) for n in names])
    owners: list[int] = []
    variables: list[int] = []
    for name, place in table.gaps.items():
        if place.block and table.columns[name].kind in MODELLED:
            own = range(place.block.start, place.block.stop)[:_MOST_VARIABLES_PER_COLUMN]
            owners += [names.index(name)] * len(own)
            variables += own

    # A correlation settles most slowly where few rows have both columns.
    every = 1 + table.rows // _ROWS
    observed = np.array(
        [~np.isnan(thinned(table.values, n, every)) for n in names], dtype=np.float32
    )
    owner = np.array(owners, dtype=np.intp)
    first, second = np.nonzero(owner[:, None] < owner)
    together = (observed @ observed.T)[owner[first], owner[second]] if names else first
    kept = np.sort(np.argsort(together, kind="stable")[:_MOST_PAIRS])
    used, pairs = np.unique([first[kept], second[kept]], return_inverse=True)
    statistics = (
        *(Statistic(statistic, name) for statistic in ("mean", "sd") for name in names),
        *(Statistic("correlation", names[owner[first[k]]], names[owner[second[k]]]) for k in kept),
    )
    watched = np.array([0, *(variables[position] for position in used)], dtype=np.intp)
    pairs, each = pairs.reshape(2, -1) + 1, np.arange(len(watched))
    down, across = np.hstack([[0 * each, each], [each, each], pairs])
    entries = watched[down] * table.layout.width + watched[across], down * len(watched) + across
    is_fixed = not any(place.may_stay_empty for place in table.gaps.values())
    counts = np.diff(starts, append=table.cells) * 1.0 if is_fixed else None
    return Watch(statistics, starts, units.reshape(-1, 2).T, watched, pairs, *entries, counts)
