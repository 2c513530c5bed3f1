"""Who is at risk at each event of a survival outcome, with Efron's (1977) ties."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mice.arrays import Floats, Ints, Mask
from mice.stacks import Scalars

# For each event: how many of the sorted rows are summed, and the share of that sum that counts.
_Cuts = list[tuple[Ints, Floats]]


class RiskSums:
    """The sums that a partial likelihood needs. They run over the last axis, of sorted rows."""

    order: Ints
    weights: Floats
    event_weights: Floats  # each row's weight if it is an event, or else 0
    shares: Floats  # for each event, the mean weight in its tie
    events: Scalars
    _efron: _Cuts
    _stratified: bool
    _stratum: Ints
    _stratum_starts: Ints

    def sorted(self, per_row: Floats) -> Floats:
        return _pick(per_row, self.order)

    def level(self, eta: Floats) -> Floats:
        """Each stratum's largest value: taking it off keeps exp() finite."""
        if not self._stratified:
            return np.asarray(np.maximum.reduce(eta, -1, keepdims=True))
        return np.asarray(np.maximum.reduceat(eta, self._stratum_starts, -1)[..., self._stratum])

    def at_risk(self, per_row: Floats, cuts: _Cuts | None = None) -> Floats:
        """For each event, the sum over the rows at risk."""
        running = np.zeros((*per_row.shape[:-1], per_row.shape[-1] + 1))
        np.add.accumulate(per_row, -1, out=running[..., 1:])
        (rows, share), *others = cuts or self._efron
        total: Floats = _pick(running, rows) * _for_each(running, share)
        for rows, share in others:
            total += _pick(running, rows) * _for_each(running, share)
        return total

    def exposure(self, per_event: Floats, cuts: _Cuts | None = None) -> Floats:
        """For each row, the sum over the events for which it was at risk."""
        steps = np.zeros((*per_event.shape[:-1], self.order.shape[-1] + 1))
        for rows, share in cuts or self._efron:
            at = _flat(steps, rows).ravel() if steps.ndim > 1 else rows
            steps += np.bincount(at, (share * per_event).ravel(), steps.size).reshape(steps.shape)
        # Summed from the earliest on: the late, large increments would swamp the others.
        return np.add.accumulate(steps[..., :0:-1], -1)[..., ::-1]


class RiskSets(RiskSums):
    """Who is at risk at each event. Build it once for as long as the outcome stays the same.

    Rows are sorted by stratum, then by falling time, with events after censorings. So a sum over a
    risk set is a running sum, or a blend of a few. A tie is all events at one time in one stratum.
    """

    def __init__(
        self, time: Floats, event: Floats, weights: Floats | None = None, strata: Ints | None = None
    ) -> None:
        n = len(time)
        weights = np.ones(n) if weights is None else weights
        is_event = (event > 0) & (weights > 0)
        by_time = np.argsort(-time)
        keys = 2 * _changes(time[by_time]).cumsum() + is_event[by_time]
        if strata is not None:
            keys += (2 * n + 2) * np.unique(strata, return_inverse=True)[1][by_time]
        self.order = by_time[keys.argsort(kind="stable")]
        self.weights, self.deaths = weights[self.order], is_event[self.order].nonzero()[0]
        new_stratum = np.zeros(n, dtype=bool) if strata is None else _changes(strata[self.order])
        new_stratum[0] = True
        self._stratum_starts, self._stratum = new_stratum.nonzero()[0], new_stratum.cumsum() - 1
        self._stratified = len(self._stratum_starts) > 1

        moment = (new_stratum | _changes(time[self.order])).cumsum()
        new_tie = _changes(moment[self.deaths])
        self._tie_starts, self._tie = new_tie.nonzero()[0], new_tie.cumsum() - 1
        first, self._tie_size = self.deaths[new_tie][self._tie], np.bincount(self._tie)[self._tie]
        end, whole = first + self._tie_size, np.ones(len(first))
        start = self._stratum_starts[self._stratum[first]]
        other_strata: _Cuts = [(start, -whole)] if self._stratified else []
        self._breslow: _Cuts = [(end, whole), *other_strata]
        # Efron takes a growing share of the tied rows out of the risk set of each of their events.
        gone = (self.deaths - first) / self._tie_size
        self._efron = (
            [(end, 1 - gone), (first, gone), *other_strata] if gone.any() else self._breslow
        )
        self.event_weights = np.zeros(n)
        self.event_weights[self.deaths] = self.weights[self.deaths]
        self.shares = self.tie_means(self.weights[self.deaths])
        self.events = len(self.deaths)

    def cumulative_hazard(self, eta: Floats) -> Floats:
        """Breslow's baseline cumulative hazard at each row's own time, in the rows' given order.

        Row i's cumulative hazard is this times exp(eta[i]). With eta = 0 it is Nelson and Aalen's.
        """
        eta = eta[self.order]
        level = self.level(eta)
        at_risk = self.at_risk(self.weights * np.exp(eta - level), self._breslow)
        return self.unsorted(self.exposure(self.shares / at_risk, self._breslow) * np.exp(-level))

    def tie_means(self, per_event: Floats) -> Floats:
        """For each event, the mean over its tie."""
        sums = np.add.reduceat(per_event, self._tie_starts, -1)
        return np.asarray(sums.take(self._tie, -1) / self._tie_size)

    def unsorted(self, per_row: Floats) -> Floats:
        result = np.empty_like(per_row)
        result[..., self.order] = per_row
        return result


class RiskSetsOfEach(RiskSums):
    """For a stack of designs with the same strata, but outcomes of their own.

    Those with fewer events repeat their last one, with no weight.
    """

    def __init__(self, each: Sequence[RiskSets]) -> None:
        self._stratum_starts, self._stratum = each[0]._stratum_starts, each[0]._stratum
        self._stratified = each[0]._stratified
        self.order = np.array([own.order for own in each])
        self.weights = np.array([own.weights for own in each])
        self.event_weights = np.array([own.event_weights for own in each])
        self.events = np.array([own.events for own in each])
        number, count = np.arange(self.events.max()), self.events[:, None]
        padded = count.cumsum(0) - count + np.minimum(number, count - 1)
        self.shares = np.concatenate([own.shares for own in each])[padded] * (number < count)
        self._efron = []
        for k in range(max(len(own._efron) for own in each)):
            cuts = [
                own._efron[k] if k < len(own._efron) else (own.deaths, np.zeros(own.events))
                for own in each
            ]
            rows, share = (np.concatenate(part)[padded] for part in zip(*cuts, strict=True))
            self._efron.append((rows, share))


def _for_each(values: Floats, vectors: Any) -> Any:
    """One vector, or one for each design of a stack, shaped to combine with `values`."""
    return vectors[:, None] if 1 < vectors.ndim < values.ndim else vectors


def _flat(values: Floats, positions: Ints) -> Ints:
    starts = np.arange(0, values.size, values.shape[-1]).reshape(*values.shape[:-1], 1)
    return np.asarray(starts + _for_each(values, positions))


def _pick(values: Floats, positions: Ints) -> Floats:
    """The values at the same positions of the last axis, or at each design's own."""
    if positions.ndim == 1:
        return values.take(positions, -1)
    return values.take(_flat(values, positions))


def _changes(values: Floats | Ints) -> Mask:
    changes = np.ones(len(values), dtype=bool)
    changes[1:] = values[1:] != values[:-1]
    return changes
