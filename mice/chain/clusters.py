"""Two-level imputation: cluster means, random intercepts, and columns that belong to a cluster."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from mice.arrays import Floats, Ints
from mice.chain.draw import Draw
from mice.chain.extended import ExtendedDraw
from mice.chain.groups import require_complete
from mice.chain.table import Place
from mice.chain.workspace import Workspace
from mice.data.column import MODELLED, Column, Kind
from mice.data.layout import Layout
from mice.errors import MiceError
from mice.imputers.observed import Observed
from mice.lazy import pd
from mice.models.random_intercept import Clusters, linear_intercepts, logistic_intercepts

_MOST_SPLITS = 8


@dataclass(frozen=True, eq=False)
class Nesting:
    name: Hashable
    clusters: Clusters
    upper: frozenset[Hashable]  # the columns that are constant within clusters

    def shared_values(self, values: Floats) -> Floats:
        """For each row, the value observed anywhere in its cluster, or NaN."""
        return self.clusters.spread(_one_per_cluster(self.clusters, values))

    def means(self, layout: Layout, variables: Ints) -> ClusterMeans:
        constant = layout.variables(name for name in self.upper if name in layout.blocks)
        return ClusterMeans(self.clusters, np.setdiff1d(variables, constant))

    def adapt(
        self, draw: Draw, layout: Layout, weights: Floats | None, keys: Iterator[int]
    ) -> ExtendedDraw:
        extended = ExtendedDraw.of(draw, weights)
        if draw.name in self.upper:
            extended.per_cluster = self.clusters
        else:
            effects = ClusterEffects(self.clusters, [next(keys) for _ in range(_MOST_SPLITS)])
            extended.extras += [self.means(layout, draw.predictors), effects]
        return extended


def read_nesting(
    frame: pd.DataFrame,
    name: Hashable,
    columns: Mapping[Hashable, Column],
    values: Mapping[Hashable, Floats],
) -> Nesting:
    require_complete(frame, name, "cluster")
    clusters = Clusters(np.asarray(pd.factorize(frame[name])[0], dtype=np.intp))
    if not 2 <= len(clusters.sizes) < len(frame):
        raise MiceError(
            f"cluster names {name!r}, which puts {len(frame):,} rows in {len(clusters.sizes):,} "
            "cluster(s). Name the column that rows of the same school, site or person share."
        )
    modelled = (other for other, column in columns.items() if column.kind in MODELLED)
    upper = frozenset(other for other in modelled if _is_constant_within(clusters, values[other]))
    return Nesting(name, clusters, upper)


def _one_per_cluster(clusters: Clusters, values: Floats) -> Floats:
    observed, found = ~np.isnan(values), np.full(len(clusters.sizes), np.nan)
    found[clusters.codes[observed]] = values[observed]
    return found


def _is_constant_within(clusters: Clusters, values: Floats) -> bool:
    observed, found = ~np.isnan(values), _one_per_cluster(clusters, values)
    if (np.abs(clusters.spread(found) - values)[observed] > 1e-9).any():
        return False
    # Only clusters that repeat a value show anything, and they must not all repeat the same one.
    return len(np.unique(found[clusters.sums(observed * 1.0) > 1])) > 1


@dataclass(frozen=True, eq=False)
class Copy:
    """The step that gives rows the value that their cluster has elsewhere."""

    place: Place
    values: Floats

    def run(self, workspace: Workspace) -> None:
        workspace.write(self.place, self.values)


@dataclass(frozen=True, eq=False)
class ClusterMeans:
    clusters: Clusters
    of: Ints

    @property
    def most(self) -> int:
        return len(self.of)

    def variables(self, workspace: Workspace, *_: object) -> Floats:
        return self.clusters.spread(self.clusters.means(workspace.design.take(self.of, axis=0)))


@dataclass(frozen=True, eq=False)
class ClusterEffects:
    """A draw of the random intercepts, which then serves any method as a predictor.

    Unordered levels get one for each split of a level from the rarer ones.
    """

    clusters: Clusters
    keys: list[int]  # of the samplers' states in the chain's memory

    @property
    def most(self) -> int:
        return len(self.keys)

    def variables(
        self, workspace: Workspace, design: Floats, observed: Observed, rng: np.random.Generator
    ) -> Floats:
        y, fitted = np.zeros((2, design.shape[1]))
        y[observed.rows], fitted[observed.rows] = observed.y, 1.0
        if observed.column.kind in (Kind.NUMERIC, Kind.ORDINAL):
            return self.draw(workspace, design, y, fitted, rng, binary=False)[None]
        effects = np.empty((0, len(y)))
        commonest = np.argsort(-observed.counts, kind="stable")[:-1]
        for split, level in enumerate(commonest[: len(self.keys)]):
            drawn = self.draw(workspace, design, 1.0 * (y == level), fitted, rng, True, split)
            effects, fitted = np.vstack([effects, drawn]), fitted * (y != level)
        return effects

    def draw(
        self,
        workspace: Workspace,
        design: Floats,
        y: Floats,
        fitted: Floats,
        rng: np.random.Generator,
        binary: bool,
        split: int = 0,
    ) -> Floats:
        """Each row's cluster's intercept."""
        if not binary:
            y = (y - y[fitted > 0].mean()) / max(y[fitted > 0].std(), 1e-9)
        sampler, key = logistic_intercepts if binary else linear_intercepts, self.keys[split]
        effects, workspace.memory[key] = sampler(
            design, y, fitted, self.clusters, workspace.memory.get(key), rng
        )
        return self.clusters.spread(effects)
