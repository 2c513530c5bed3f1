"""Linear regression after a power transform (Box and Cox 1964), with the power drawn too."""

from dataclasses import dataclass

import numpy as np

from mice.arrays import Floats
from mice.data.column import Column, Kind
from mice.imputers.logs import Logs
from mice.imputers.noise import Noise
from mice.imputers.protocol import Conditional, Imputer
from mice.imputers.task import Task
from mice.imputers.truncation import truncated_normal
from mice.lazy import special
from mice.models.linear import fit_linear

_POWERS = np.array([1.0, 0.5, 0.25, 0.0])
_LOG_PRIOR = np.log([0.6, 0.1, 0.1, 0.2])


@dataclass(frozen=True)
class BoxCox(Imputer):
    """Draw positive values from a linear model for their logarithm, a root, or themselves."""

    @property
    def name(self) -> str:
        return "box-cox"

    @property
    def kinds(self) -> frozenset[Kind]:
        return frozenset({Kind.NUMERIC})

    def objection(self, column: Column) -> str | None:
        if objection := super().objection(column):
            return objection
        smallest = column.unstandardise(column.support[:1])[0]
        is_positive = smallest > 1e-12 * column.scale and column.dtype.kind != "M"
        return None if is_positive else "it holds dates, or values that are not positive"

    def fit(self, task: Task, rng: np.random.Generator) -> PowerConditional:
        logs = np.log(task.column.unstandardise(task.y))
        # Relative to the geometric mean, every power has a Jacobian of 1.
        level = np.average(logs, weights=task.weights)
        scale = max(float(logs.std()), 1e-9)
        transformed = special.boxcox(np.exp(logs - level), _POWERS[:, None]) / scale
        skewed = Logs.of(task.X, task.predictor_units)
        joint = np.vstack([skewed.beside(task.X).T, transformed])
        p = len(joint) - len(_POWERS)
        if task.weights is not None:
            joint *= np.sqrt(task.weights)
        products, choices = joint @ joint.T, range(p, len(joint))
        fits = [fit_linear(products[np.ix_(*2 * [[*range(p), own]])]) for own in choices]
        evidence = _LOG_PRIOR - np.array([f.df / 2 * np.log(f.rss + 1e-300) for f in fits])
        chosen = int((evidence + rng.gumbel(size=len(fits))).argmax())
        coef, sigma = fits[chosen].draw(rng)
        coef, sigma = coef * scale, max(sigma, 1e-9) * scale
        return PowerConditional(coef, sigma, _POWERS[chosen], np.exp(level), task.column, skewed)


@dataclass(slots=True)
class PowerConditional(Conditional):
    coef: Floats
    sigma: float
    power: float
    unit: float
    column: Column
    skewed: Logs

    def location(self, rows: Floats) -> Floats:
        """Each row's mean on the transformed scale."""
        linear: Floats = self.skewed.beside(rows) @ self.coef
        if self.power == 1:
            return linear
        # One outlying predictor would give an absurd value, which would then spread.
        ceiling = special.boxcox(2 * self.column.numbers[-1] / self.unit, self.power)
        return linear.clip(max=float(ceiling))

    def transform(self, values: Floats) -> Floats:
        ratios = (self.column.unstandardise(values) / self.unit).clip(1e-12)
        return np.asarray(special.boxcox(ratios, self.power))

    def restore(self, transformed: Floats) -> Floats:
        """NaN where no positive number has this transform."""
        if self.power == 0:
            return self.column.standardise(self.unit * np.exp(transformed.clip(max=100)))
        base = 1 + self.power * transformed
        ratios = np.where(base > 0, base, np.nan)
        for _ in range(round(-np.log2(self.power))):
            ratios *= ratios
        return self.column.standardise(self.unit * ratios)

    def draw(self, rows: Floats, noise: Noise) -> Floats:
        unlimited = np.full(len(rows), np.inf)
        return self.draw_between(rows, noise, -unlimited, unlimited)

    def draw_between(self, rows: Floats, noise: Noise, low: Floats, high: Floats) -> Floats:
        low, high = self.transform(low), self.transform(high)
        return self.restore(
            truncated_normal(self.location(rows), self.sigma, low, high, noise.uniform())
        )
