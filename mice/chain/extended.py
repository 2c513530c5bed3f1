"""A draw whose model has more in it than other columns: clusters, or an analysis formula."""

from dataclasses import dataclass, field, fields
from typing import Protocol

import numpy as np

from mice.arrays import Floats, Ints
from mice.chain.draw import Draw, weigh_together
from mice.chain.proposal import Proposal
from mice.chain.walk import can_walk, walk
from mice.chain.workspace import Workspace
from mice.imputers.noise import StreamNoise
from mice.imputers.observed import Observed
from mice.imputers.protocol import Imputer
from mice.imputers.task import Task
from mice.models.random_intercept import Clusters


class Extra(Protocol):
    """Predictors that are made anew for each fit."""

    @property
    def most(self) -> int:
        """How many there can be."""

    def variables(
        self, workspace: Workspace, design: Floats, observed: Observed, rng: np.random.Generator
    ) -> Floats:
        """Shape (variables, rows), given the model's `design` so far."""


@dataclass(eq=False)
class ExtendedDraw(Draw):
    extras: list[Extra] = field(default_factory=list)
    weights: Floats | None = None
    # If given, the model is fitted to these rows' current values, imputed or not.
    refitted: Ints | None = None
    # If given, the column has one value per cluster, and the model has one row for each.
    per_cluster: Clusters | None = None

    @classmethod
    def of(cls, draw: Draw, weights: Floats | None) -> ExtendedDraw:
        if isinstance(draw, cls):
            return draw
        plain = {each.name: getattr(draw, each.name) for each in fields(Draw)}
        plain |= {"shared_entries": None, "uses_whole_rows": False}
        return cls(**plain, weights=weights)

    def can_stack(self) -> bool:
        return False

    def run(
        self,
        workspace: Workspace,
        imputer: Imputer,
        rng: np.random.Generator,
        warm_start: Floats | None,
    ) -> Task:
        observed = self._to_fit(workspace)
        design = self._design(workspace, observed, rng)
        units = np.tile([[0.0], [1.0]], len(design))
        units[:, : len(self.predictors)] = workspace.table.layout.units[:, self.predictors]

        recipients, offset, limits = self.place.rows, self.offset, self.limits(workspace)
        current, among = workspace.cells[self.place.slots], None
        if self.per_cluster is not None:
            design = self.per_cluster.means(design)
            recipients, first, positions = np.unique(
                self.per_cluster.codes[recipients], return_index=True, return_inverse=True
            )
            current, offset, among = (
                current[first],
                offset and offset.at(first),
                Clusters(positions),
            )
            limits = limits and (_tightest(limits[0], positions), -_tightest(-limits[1], positions))
        task = Task(observed, design, np.arange(len(design)), units, None, warm_start)
        rows = design.take(recipients, axis=1).T
        proposal = Proposal(
            imputer.fit(task, rng), rows, observed, offset, limits, self.whole, imputer.donates
        )
        values = self._draw(workspace, proposal, current, among, rng)
        self.write(workspace, values if among is None else among.spread(values), None)
        return task

    def _design(self, workspace: Workspace, observed: Observed, rng: np.random.Generator) -> Floats:
        """The predictors and then the extras. Room is made once, since copying it all is slow."""
        used = len(self.predictors)
        room = np.empty((used + sum(extra.most for extra in self.extras), workspace.table.rows))
        workspace.design.take(self.predictors, 0, room[:used], "clip")
        for extra in self.extras:
            added = extra.variables(workspace, room[:used], observed, rng)
            room[used : used + len(added)] = added
            used += len(added)
        return room[:used]

    def _draw(
        self,
        workspace: Workspace,
        proposal: Proposal,
        current: Floats,
        among: Clusters | None,
        rng: np.random.Generator,
    ) -> Floats:
        noise = StreamNoise(rng, len(current))
        if not self.factors:
            return proposal.draw(noise)
        per_row = weigh_together(self.factors, workspace, self.place, rng)
        # A shift moves the value that the other factors favour, too.
        is_number = proposal.offset is not None and len(proposal.observed.levels) == 0
        shift = proposal.offset.amounts if proposal.offset and is_number else 0.0

        def weigh(candidates: Floats) -> Floats:
            if among is None:
                return per_row(candidates - shift)
            return among.sums(per_row(among.spread(candidates - shift)))

        if can_walk(proposal.conditional):
            return walk(proposal, weigh, current + shift, rng)
        return proposal.draw_weighted(noise, weigh, current + shift)

    def _to_fit(self, workspace: Workspace) -> Observed:
        if self.refitted is None and self.per_cluster is None:
            return self.observed
        values = workspace.column(self.name)
        rows = self.observed.rows if self.refitted is None else self.refitted
        rows = units = rows[~np.isnan(values[rows])]
        weights = self.weights
        if self.per_cluster is not None:
            units, first = np.unique(self.per_cluster.codes[rows], return_index=True)
            rows, weights = (
                rows[first],
                None if weights is None else self.per_cluster.means(weights),
            )
        observed = Observed(
            self.observed.column, units, values[rows], None if weights is None else weights[units]
        )
        if self.refitted is not None and self.per_cluster is None and not len(observed.levels):
            observed.support = self.observed.support
        return observed


def _tightest(lows: Floats, positions: Ints) -> Floats:
    tightest = np.full(positions.max() + 1, -np.inf)
    np.maximum.at(tightest, positions, lows)
    return tightest
