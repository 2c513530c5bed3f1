"""The factor p(auxiliaries | outcome, predictors), as a multivariate linear regression."""

from dataclasses import dataclass

import numpy as np

from mice.arrays import Floats, Ints
from mice.chain.proposal import LogWeights
from mice.chain.table import Place
from mice.chain.workspace import Workspace
from mice.models.cholesky import colour, whiten
from mice.models.linear import ridge_factor
from mice.models.random_intercept import Clusters


@dataclass(frozen=True, eq=False)
class AuxiliaryFactor:
    given: Ints  # design variables: the intercept, the drawn column's, then the formula's others
    auxiliaries: Ints
    members: Ints
    weights: Floats | None
    clusters: Clusters | None
    per_cluster: bool

    def prepare(self, workspace: Workspace, place: Place, rng: np.random.Generator) -> LogWeights:
        block, k = place.block, len(self.given)
        assert block is not None
        design = workspace.design.take(np.append(self.given, self.auxiliaries), axis=0)
        own = slice(1, 1 + block.stop - block.start)
        current = design[own].take(place.rows, axis=1)
        weights = np.ones(len(self.members)) if self.weights is None else self.weights[self.members]
        share, stiffness = np.ones((2, len(place.rows)))
        if self.clusters is not None:
            means = self.clusters.spread(self.clusters.means(design))
            sizes = self.clusters.spread(self.clusters.sizes.astype(np.float64))
            if self.per_cluster:  # each cluster counts once
                design, weights, share = means, weights / sizes[self.members], 1 / sizes[place.rows]
            else:  # the random intercepts already hold what differs between clusters
                design[1:] -= means[1:]
                stiffness = 1 - 1 / sizes[place.rows]
        sample = design if len(self.members) == design.shape[1] else design[:, self.members]
        if self.weights is not None or self.per_cluster:
            sample = sample * np.sqrt(weights)
        whitener, coef = _draw_regression(sample @ sample.T, k, rng)

        rows = design.take(place.rows, axis=1)
        gradient = coef[own] @ (whitener @ rows[k:] - coef.T @ rows[:k]) * share
        curvature, stiffness = coef[own] @ coef[own].T / 2, stiffness * share

        def log_weights(candidates: Floats) -> Floats:
            change = block.expand(candidates).swapaxes(0, 1) - current[:, None]
            pull = gradient[:, None] - np.tensordot(curvature, change, 1) * stiffness
            return np.asarray((change * pull).sum(axis=0))

        return log_weights


def _draw_regression(products: Floats, k: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A matrix that makes the errors standard normal, and the coefficients on that scale.

    The first k variables are the predictors. The precision is a Wishart draw, by Bartlett's method.
    """
    n, outcomes = products[0, 0], len(products) - k
    factor = ridge_factor(products, 1e-6 * n)
    bartlett = np.triu(rng.standard_normal((outcomes, outcomes)), 1)
    df = np.maximum(n - k - np.arange(outcomes), 1.0)
    bartlett.flat[:: outcomes + 1] = np.sqrt(rng.chisquare(df))
    whitener = bartlett @ whiten(factor[k:, k:], np.eye(outcomes))
    noise = rng.standard_normal((k, outcomes))
    return whitener, colour(factor[:k, :k], (whitener @ factor[k:, :k]).T + noise)
