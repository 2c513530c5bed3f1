"""Cox's partial likelihood."""

import math

import numpy as np

from mice.arrays import Floats
from mice.models.products import weighted_products
from mice.models.risk_sets import RiskSets, RiskSums
from mice.stacks import matvec

_CACHED_CELLS = 2**15


class Cox:
    """The partial likelihood of X, which has no intercept, as a `newton.Likelihood`.

    X may be a stack of designs, each with its own row of parameters.
    """

    def __init__(self, X: Floats, risk: RiskSums, offset: Floats | float = 0.0) -> None:
        self.risk, self.rows = risk, risk.order.shape[-1]
        self.columns = risk.sorted(X.mT)
        self.columns -= self.columns.sum(-1, keepdims=True) / self.rows
        self.offset = risk.sorted(offset) if isinstance(offset, np.ndarray) else offset

    def evaluate(self, params: Floats) -> tuple[float, Floats]:
        risk = self.risk
        eta = matvec(self.columns.mT, params) + self.offset
        eta -= risk.level(eta)
        self._mass = risk.weights * np.exp(eta)
        self._totals = risk.at_risk(self._mass)
        self._usable = self._totals.min(initial=1) > 1e-150
        if not self._usable:  # a step so long that a risk set underflows
            return -np.inf, np.zeros(params.shape)
        self._hazard = risk.shares / self._totals
        self._expected = self._mass * risk.exposure(self._hazard)
        loglik = np.vecdot(eta, risk.event_weights) - np.vecdot(np.log(self._totals), risk.shares)
        residuals = risk.event_weights - self._expected
        return math.fsum(loglik.flat), matvec(self.columns, residuals)

    def information(self) -> Floats:
        if not self._usable:
            raise np.linalg.LinAlgError("the hazard ratios are too extreme")
        mass, some = self._mass[..., None, :], _CACHED_CELLS // self._mass.size + 1
        parts = [  # a few columns at a time stay in the processor's cache
            self.risk.at_risk(self.columns[..., start : start + some, :] * mass)
            for start in range(0, self.columns.shape[-2], some)
        ]
        at_risk = np.concatenate(parts, -2) if parts[1:] else parts[0]
        information = weighted_products(self.columns, np.abs(self._expected))
        information -= weighted_products(at_risk, self._hazard / self._totals)
        return information

    def scores(self) -> Floats:
        """Each row's weighted share of the gradient at the last point, in the shape of X."""
        risk = self.risk
        assert isinstance(risk, RiskSets)
        mass, totals, hazard, expected = (
            part[..., None, :] for part in (self._mass, self._totals, self._hazard, self._expected)
        )
        scores = self.columns * (risk.event_weights - expected)
        means = risk.at_risk(self.columns * mass) / totals
        scores += mass * risk.exposure(means * hazard)
        scores[..., risk.deaths] -= risk.weights[risk.deaths] * risk.tie_means(means)
        return risk.unsorted(scores).mT
