"""Donors from the leaves of regression or classification trees (Burgette and Reiter 2010)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mice.arrays import Floats, Ints
from mice.data.column import Kind
from mice.errors import require_count
from mice.imputers.noise import Noise, pick
from mice.imputers.protocol import Conditional, Imputer
from mice.imputers.task import Task

_GRID = 4096  # points per SD


@dataclass(frozen=True)
class Cart(Imputer):
    """Grow one tree on a bootstrap sample, and impute a value from the recipient's leaf.

    Parameters
    ----------
    min_leaf
        The fewest distinct rows in a leaf. Larger leaves flatten the relations in the data.
    """

    min_leaf: int = 2

    donates = True

    def __post_init__(self) -> None:
        require_count("min_leaf", self.min_leaf)

    def fit(self, task: Task, rng: np.random.Generator) -> Grove:
        sample = _Sample(task, rng)
        weights = sample.counts.astype(np.float64)
        return Grove((sample.grow(weights, self.min_leaf, 1.0, rng),), task.levels)


@dataclass(frozen=True)
class Forest(Imputer):
    """Grow a random forest on a bootstrap sample, and impute a value from one of its leaves.

    Parameters
    ----------
    trees
        The number of trees.
    min_leaf
        The fewest distinct rows in a leaf.
    """

    trees: int = 5
    min_leaf: int = 2

    donates = True

    def __post_init__(self) -> None:
        require_count("trees", self.trees)
        require_count("min_leaf", self.min_leaf)

    def fit(self, task: Task, rng: np.random.Generator) -> Grove:
        # The one sample carries the uncertainty; bagging alone would average it away. The trees
        # reweight it rather than resample it, since fewer rows would mean coarser leaves.
        sample, p = _Sample(task, rng), task.X.shape[1] - 1
        share = min(1.0, max(1 / 3, 3 / max(p, 1)))
        weights = (rng.gamma(2.0 * sample.counts) for _ in range(self.trees))
        trees = tuple(sample.grow(each, self.min_leaf, share, rng) for each in weights)
        return Grove(trees, task.levels)


@dataclass(slots=True)
class _Tree:
    splits: Any
    values: Floats  # the donors, leaf by leaf
    starts: Ints  # per node
    sizes: Ints

    def leaves(self, rows: Floats) -> Ints:
        leaves: Ints = self.splits.apply(np.ascontiguousarray(rows, dtype=np.float32))
        return leaves

    def leaf_means(self, values: Floats) -> Floats:
        totals = np.concatenate([np.zeros((1, values.shape[1])), values.cumsum(axis=0)])
        sums: Floats = totals[self.starts + self.sizes] - totals[self.starts]
        sums /= self.sizes.clip(1)[:, None]
        return sums


class _Sample:
    """A bootstrap sample, as its distinct rows and their counts."""

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        distinct, self.counts = np.unique(task.resample(rng), return_counts=True)
        self._X = np.ascontiguousarray(task.X[distinct], dtype=np.float32)
        self._donors = task.y[distinct].repeat(self.counts)
        # Rounded, so that a change of unit cannot break a tie between two splits.
        self._y = np.rint(task.y[distinct] * (1 if task.levels else _GRID))
        self._nominal = task.column.kind is Kind.NOMINAL

    def grow(self, weights: Floats, min_leaf: int, share: float, rng: np.random.Generator) -> _Tree:
        from sklearn import config_context
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        p = self._X.shape[1]
        tree = (DecisionTreeClassifier if self._nominal else DecisionTreeRegressor)(
            min_samples_leaf=min_leaf,
            max_features=min(p, round(share * (p - 1)) + 1),
            random_state=np.random.RandomState(np.random.PCG64(rng.integers(2**63))),
        )
        with config_context(skip_parameter_validation=True, assume_finite=True):
            splits = tree.fit(self._X, self._y, sample_weight=weights, check_input=False).tree_
        leaves = splits.apply(self._X).repeat(self.counts)
        sizes = np.bincount(leaves, minlength=splits.node_count)
        donors = self._donors[leaves.argsort(kind="stable")]
        return _Tree(splits, donors, sizes.cumsum() - sizes, sizes)


@dataclass(slots=True)
class Grove(Conditional):
    trees: tuple[_Tree, ...]
    levels: int

    def draw(self, rows: Floats, noise: Noise) -> Floats:
        chosen, uniform = pick(len(self.trees), noise), noise.uniform()
        values = np.empty(len(rows))
        for number, tree in enumerate(self.trees):
            mine = np.flatnonzero(chosen == number)
            leaves = tree.leaves(rows[mine])
            offsets = (uniform[mine] * tree.sizes[leaves]).astype(np.intp)
            values[mine] = tree.values[tree.starts[leaves] + offsets]
        return values

    def mean(self, rows: Floats) -> Floats:
        return self._average(rows, [tree.values[:, None] for tree in self.trees])[:, 0]

    def probabilities(self, rows: Floats) -> Floats | None:
        if not self.levels:
            return None
        codes = np.arange(self.levels)
        return self._average(rows, [1.0 * (tree.values[:, None] == codes) for tree in self.trees])

    def _average(self, rows: Floats, donated: list[Floats]) -> Floats:
        pairs = zip(self.trees, donated, strict=True)
        means: Floats = np.mean([t.leaf_means(v)[t.leaves(rows)] for t, v in pairs], axis=0)
        return means
