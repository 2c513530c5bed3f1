"""Bayesian linear regression (Rubin 1987, section 5.3)."""

from dataclasses import dataclass

from mice.arrays import Floats, Ints
from mice.data.column import Kind
from mice.imputers.noise import Noise
from mice.imputers.protocol import Conditional, Imputer
from mice.imputers.task import Task
from mice.imputers.truncation import truncated_normal
from mice.models.linear import fit_linear
from mice.stacks import Random, Scalars, matvec, scatter, spread


@dataclass(frozen=True)
class Normal(Imputer):
    """Draw from a linear model with normal errors. Values may fall outside the observed range."""

    @property
    def kinds(self) -> frozenset[Kind]:
        return frozenset({Kind.NUMERIC})

    def fit(self, task: Task, rng: Random) -> NormalConditional:
        return NormalConditional(*fit_linear(task.cross_products()).draw(rng))


@dataclass(slots=True)
class NormalConditional(Conditional):
    coef: Floats
    sigma: Scalars

    def among(self, predictors: Ints, width: int) -> NormalConditional:
        """The same model for wider rows, which hold its predictors at these positions."""
        return NormalConditional(scatter(self.coef, predictors, width), self.sigma)

    def mean(self, rows: Floats) -> Floats:
        return matvec(rows, self.coef)

    def draw(self, rows: Floats, noise: Noise) -> Floats:
        drawn = self.mean(rows)
        drawn += spread(self.sigma) * noise.normal()
        return drawn

    def draw_between(self, rows: Floats, noise: Noise, low: Floats, high: Floats) -> Floats:
        sigma = max(self.sigma, 1e-9)
        return truncated_normal(self.mean(rows), sigma, low, high, noise.uniform())
