"""Cox's partial likelihood with Efron's (1977) ties, and Breslow's baseline hazard."""

import numpy as np

from mice.arrays import Floats, Ints, Mask
from mice.models.products import weighted_products


class RiskSets:
    """Who is at risk at each event. Build it once for as long as the outcome stays the same.

    Rows are sorted by stratum and then by falling time, so that a risk set is a run of rows; the
    sums work in that order. A tie is the one or more events at one time in one stratum.
    """

    def __init__(
        self, time: Floats, event: Floats, weights: Floats | None = None, strata: Ints | None = None
    ) -> None:
        n = len(time)
        self.order = np.argsort(-time) if strata is None else np.lexsort((-time, strata))
        self.weights = np.ones(n) if weights is None else weights[self.order]
        self.event = 1.0 * ((event[self.order] > 0) & (self.weights > 0))
        new_stratum = np.zeros(n, dtype=bool) if strata is None else _changes(strata[self.order])
        new_stratum[0] = True
        self._stratum_starts, self._stratum = new_stratum.nonzero()[0], new_stratum.cumsum() - 1
        self._stratified = len(self._stratum_starts) > 1
        new_time = new_stratum | _changes(time[self.order])
        starts, moment = new_time.nonzero()[0], new_time.cumsum() - 1

        self.deaths = self.event.nonzero()[0]
        new_tie = _changes(moment[self.deaths])
        self._tie_starts, self.tie = new_tie.nonzero()[0], new_tie.cumsum() - 1
        self.tie_size = np.bincount(self.tie)
        self.has_ties = len(self.tie_size) < len(self.deaths)
        self.tie_weight = self.over_ties(self.weights[self.deaths])
        # Efron takes this share of the tied rows out of the risk set of each of their events.
        rank = np.arange(len(self.deaths)) - self._tie_starts[self.tie]
        self.gone = rank / self.tie_size[self.tie]

        # Rows that enter the same risk sets form a block, and are summed first.
        leaders = self.deaths[self._tie_starts]
        ends = np.append(starts[1:], n)[moment[leaders]]
        edges = np.append(new_stratum, True)
        edges[ends] = True
        self._block_starts, block = edges[:-1].nonzero()[0], edges.cumsum() - 1
        self._risk_start = block[self._stratum_starts[self._stratum[leaders]]]
        self._risk_end = block[ends]
        ties_after = np.append(np.bincount(leaders, minlength=n)[::-1].cumsum()[::-1], 0)
        self._past_end = ties_after[starts[moment]]
        self._past_start = ties_after[np.append(self._stratum_starts[1:], n)[self._stratum]]

    def cumulative_hazard(self, eta: Floats) -> Floats:
        """Breslow's baseline cumulative hazard at each row's own time, in the rows' given order.

        Row i's cumulative hazard is this times exp(eta[i]). With eta = 0 it is Nelson and Aalen's.
        """
        eta = eta[self.order]
        level = self.level(eta)
        at_risk = self.over_risk_sets(self.weights * np.exp(eta - level))
        return self.unsorted(self.over_past(self.tie_weight / at_risk) * np.exp(-level))

    def level(self, eta: Floats) -> Floats:
        """Each stratum's largest value: taking it off keeps exp() finite."""
        largest = np.maximum.reduceat(eta, self._stratum_starts)
        return largest[self._stratum] if self._stratified else largest

    def over_risk_sets(self, per_row: Floats) -> Floats:
        """For each tie, the sum over the rows at risk."""
        blocks = np.add.reduceat(per_row, self._block_starts, axis=-1)
        return self._runs(blocks, self._risk_start, self._risk_end)

    def over_ties(self, per_event: Floats) -> Floats:
        """For each tie, the sum over its events."""
        return np.add.reduceat(per_event, self._tie_starts, axis=-1) if self.has_ties else per_event

    def over_past(self, per_tie: Floats) -> Floats:
        """For each row, the sum over the ties up to its time."""
        # Summed from the earliest on: the late, large increments would swamp the others.
        return self._runs(per_tie[..., ::-1], self._past_start, self._past_end)

    def unsorted(self, per_row: Floats) -> Floats:
        result = np.empty_like(per_row)
        result[..., self.order] = per_row
        return result

    def _runs(self, values: Floats, starts: Ints, ends: Ints) -> Floats:
        sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
        np.add.accumulate(values, axis=-1, out=sums[..., 1:])
        runs = sums.take(ends, axis=-1)
        return runs - sums.take(starts, axis=-1) if self._stratified else runs


class Cox:
    """The partial likelihood of X, which has no intercept, as a `newton.Likelihood`."""

    def __init__(self, X: Floats, risk: RiskSets, offset: Floats | float = 0.0) -> None:
        self.risk, self.rows = risk, len(X)
        self.columns = X.T.take(risk.order, axis=1)
        self.columns -= self.columns.sum(axis=1, keepdims=True) / self.rows
        self.offset = offset[risk.order] if isinstance(offset, np.ndarray) else offset
        self._observed = risk.weights * risk.event
        self._shares = (risk.tie_weight / risk.tie_size)[risk.tie]
        self._of_deaths = self.columns.take(risk.deaths, axis=1)

    def evaluate(self, params: Floats) -> tuple[float, Floats]:
        risk = self.risk
        eta = params @ self.columns + self.offset
        eta -= risk.level(eta)
        self._mass = risk.weights * np.exp(eta)
        self._totals = risk.over_risk_sets(self._mass)
        if risk.has_ties:
            tied = risk.over_ties(self._mass[risk.deaths])
            self._totals = self._totals[risk.tie] - risk.gone * tied[risk.tie]
        self._usable = self._totals.min(initial=1) > 1e-150
        if not self._usable:  # a step so long that a risk set underflows
            return -np.inf, np.zeros(len(params))
        self._hazard = self._shares / self._totals
        self._expected = self._mass * self._exposure(self._hazard)
        loglik = self._observed @ eta - self._shares @ np.log(self._totals)
        return float(loglik), self.columns @ (self._observed - self._expected)

    def information(self) -> Floats:
        if not self._usable:
            raise np.linalg.LinAlgError("the hazard ratios are too extreme")
        risk, weights = self.risk, self._hazard / self._totals
        at_risk = risk.over_risk_sets(self.columns * self._mass)
        information = weighted_products(self.columns, np.abs(self._expected))
        information -= weighted_products(at_risk, risk.over_ties(weights))
        if risk.has_ties:  # an event's mean is (at_risk - gone * tied) / total
            tied = risk.over_ties(self._of_deaths * self._mass[risk.deaths])
            both = (at_risk * risk.over_ties(weights * risk.gone)) @ tied.T
            information += both + both.T
            information -= weighted_products(tied, risk.over_ties(weights * risk.gone**2))
        return information

    def scores(self) -> Floats:
        """Each row's weighted share of the gradient at the last point, shape (n, p)."""
        risk = self.risk
        at_risk = risk.over_risk_sets(self.columns * self._mass)
        tied = risk.over_ties(self._of_deaths * self._mass[risk.deaths])
        means = (at_risk[:, risk.tie] - risk.gone * tied[:, risk.tie]) / self._totals
        scores = self.columns * (self._observed - self._expected)
        scores += self._mass * self._exposure(means * self._hazard)
        tie_means = risk.over_ties(means) / risk.tie_size
        scores[:, risk.deaths] -= risk.weights[risk.deaths] * tie_means[:, risk.tie]
        return risk.unsorted(scores).T

    def _exposure(self, per_event: Floats) -> Floats:
        """For each row, the sum over the events for which it was at risk."""
        risk = self.risk
        sums = risk.over_past(risk.over_ties(per_event))
        if risk.has_ties:
            sums.T[risk.deaths] -= risk.over_ties(risk.gone * per_event).T[risk.tie]
        return sums


def _changes(values: Floats | Ints) -> Mask:
    changes = np.ones(len(values), dtype=bool)
    changes[1:] = values[1:] != values[:-1]
    return changes
