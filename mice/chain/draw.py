"""The step that fits one column's model and redraws its gaps."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

import numpy as np

from mice.arrays import Floats, Ints
from mice.chain.bounds import Bounds, numbers_in
from mice.chain.proposal import LogWeights, Proposal
from mice.chain.shifts import Offset
from mice.chain.snapshot import Snapshot
from mice.chain.table import Place
from mice.chain.workspace import Workspace
from mice.data.frames import as_series
from mice.imputers.choice import STACKING
from mice.imputers.noise import StreamNoise
from mice.imputers.normal import NormalConditional
from mice.imputers.observed import Observed
from mice.imputers.pmm import Match
from mice.imputers.protocol import Conditional, Imputer
from mice.imputers.task import Task
from mice.stacks import gram, matvec, scatter


class Factor(Protocol):
    """Knowledge of some cells beyond their column's own model."""

    def prepare(self, workspace: Workspace, place: Place, rng: np.random.Generator) -> LogWeights:
        """The log-weights of candidates for these cells, given the rest of the table as it is."""


def weigh_together(
    factors: Sequence[Factor], workspace: Workspace, place: Place, rng: np.random.Generator
) -> LogWeights:
    """The product of one or more factors."""
    first, *others = (factor.prepare(workspace, place, rng) for factor in factors)
    return lambda candidates: sum((part(candidates) for part in others), first(candidates))


@dataclass(eq=False)
class Draw:
    """Some or all of a column's gaps, with the model that fills them."""

    name: Hashable
    imputers: Sequence[Imputer]  # the method, then what to fall back on
    observed: Observed
    place: Place
    predictors: Ints
    offset: Offset | None = None
    bounds: Bounds | None = None
    whole: bool = False
    gated: bool = False
    factors: list[Factor] = field(default_factory=list)
    # If the cross-products come from the workspace's: the rows to take off, where they differ
    # from the gaps, and the entries to keep, which are the predictors' and then the column's own.
    unfitted: Ints | None = None
    shared_entries: Ints | None = None
    # For a linear model on most of the design, picking its predictors out costs more than it saves.
    uses_whole_rows: bool = False

    def can_stack(self) -> bool:
        """Whether several chains can take this step at once."""
        is_tilted = self.offset is not None and len(self.observed.levels) > 0
        has_rules = self.factors or self.bounds or self.gated or is_tilted
        return type(self.imputers[0]) in STACKING and not has_rules

    def run(
        self,
        workspace: Workspace,
        imputer: Imputer,
        rng: Any,
        warm_start: Floats | None,
    ) -> Task:
        """Draw for one chain or, if `can_stack`, for a stack of them with their `Streams`."""
        nearby = workspace.at(self.place.rows, briefly=True)
        at_gaps = self._picked(nearby)
        task = self.task(workspace, at_gaps, warm_start)
        conditional = imputer.fit(task, rng)
        if not self.uses_whole_rows:
            rows = at_gaps[..., : len(self.predictors), :]
        elif isinstance(conditional, NormalConditional | Match):
            rows, conditional = nearby, conditional.among(self.predictors, nearby.shape[-2])
        else:
            rows = nearby.take(self.predictors, -2)
        proposal = self.proposal(workspace, imputer, conditional, rows.mT)
        noise = StreamNoise(rng, len(self.place.rows))
        if self.factors:
            log_weights = weigh_together(self.factors, workspace, self.place, rng)
            values = proposal.draw_weighted(noise, log_weights, workspace.cells[self.place.slots])
        else:
            values = proposal.draw(noise)
        self.write(workspace, values, nearby)
        return task

    def task(self, workspace: Workspace, at_gaps: Floats | None, warm_start: Floats | None) -> Task:
        """`at_gaps` holds the picked variables at the gaps' rows, if there are gaps."""
        shared = outcome = None
        if self.shared_entries is not None:
            shared, outcome = partial(self._cross_products, workspace, at_gaps), self._outcome
        design, units = workspace.design, workspace.table.layout.units
        return Task(self.observed, design, self.predictors, units, shared, warm_start, outcome)

    def proposal(
        self, workspace: Workspace, imputer: Imputer, conditional: Conditional, rows: Floats
    ) -> Proposal:
        """`rows` holds the gaps' predictors."""
        limits = self.limits(workspace)
        return Proposal(
            conditional, rows, self.observed, self.offset, limits, self.whole, imputer.donates
        )

    def limits(self, workspace: Workspace) -> tuple[Floats, Floats] | None:
        if self.bounds is None:
            return None
        now, rows = Snapshot(workspace.table, workspace.cells), self.place.rows
        numbers = {
            name: numbers_in(as_series(now.column(name).take(rows))) for name in self.bounds.columns
        }
        return self.bounds.per_row(len(rows), numbers)

    def write(self, workspace: Workspace, values: Floats, nearby: Floats | None) -> None:
        if self.gated:
            applies = Snapshot(workspace.table, workspace.cells).applies(self.name)
            values = np.where(applies[self.place.rows], values, np.nan)
        workspace.write(self.place, values, nearby)

    @property
    def _outcome(self) -> int | None:
        """The design variable that holds the column's own values, unless they are levels."""
        block = self.place.block
        return block.start if block is not None and block.table is None else None

    def _picked(self, design: Floats) -> Floats:
        entries = self.predictors if self.shared_entries is None else self.shared_entries
        return design if self.uses_whole_rows else design.take(entries, -2)

    def _cross_products(self, workspace: Workspace, unfitted: Floats | None) -> Floats:
        entries = self.shared_entries
        assert workspace.products is not None and entries is not None
        if self.unfitted is not None:
            unfitted = self._picked(workspace.at(self.unfitted))
        products = workspace.products
        if unfitted is None:
            products = _among(products, entries)
        elif self.uses_whole_rows:
            products = _among(products - gram(unfitted), entries)
        else:
            products = _among(products, entries) - gram(unfitted)
        if self._outcome is not None:
            return products
        y = self.observed.y
        padded = scatter(y, self.observed.rows, workspace.table.rows)
        sums = matvec(workspace.design, padded).take(entries, -1)
        sums[..., -1] = y @ y
        products[..., -1, :] = products[..., -1] = sums
        return products


def _among(products: Floats, entries: Ints) -> Floats:
    return products.take(entries, -2).take(entries, -1)
