"""Drawing a number from a (transformed) normal model times further factors.

Proposals from the model alone would seldom reach a value that the outcome places far in its tail,
and those rows weigh most in a product or a power. A coarse lattice finds it, and a fine one
settles it.
"""

import numpy as np

from mice.arrays import Floats
from mice.chain.proposal import FORBIDDEN, LogWeights, Proposal
from mice.imputers.box_cox import PowerConditional
from mice.imputers.noise import StreamNoise
from mice.imputers.normal import NormalConditional
from mice.imputers.protocol import Conditional
from mice.models.lattice import step_across, step_nearby

_REACH = 5.0  # in SDs
_COARSE, _FINE = 12, 6


def can_walk(conditional: Conditional) -> bool:
    return isinstance(conditional, NormalConditional | PowerConditional)


def walk(
    proposal: Proposal, log_weights: LogWeights, current: Floats, rng: np.random.Generator
) -> Floats:
    model, column, limits = proposal.conditional, proposal.observed.column, proposal.limits
    assert isinstance(model, NormalConditional | PowerConditional)
    rows, sigma = proposal.rows, max(model.sigma, 1e-9)
    mean = model.location(rows) if isinstance(model, PowerConditional) else rows @ model.coef
    shift = 0.0 if proposal.offset is None else proposal.offset.amounts
    low, high = (-np.inf, np.inf) if limits is None else map(column.standardise, limits)

    def values_at(scores: Floats) -> Floats:
        values = mean + sigma * scores
        values = (model.restore(values) if isinstance(model, PowerConditional) else values) + shift
        if proposal.whole:
            return column.standardise(np.rint(column.unstandardise(values)))
        return values

    def log_density(scores: Floats) -> Floats:
        values = values_at(scores)
        allowed = (values >= low) & (values <= high)
        is_any_barred = not allowed.all()
        weights = scores * scores
        weights *= -0.5
        weights += log_weights(np.where(allowed, values, current) if is_any_barred else values)
        if is_any_barred:
            weights[~allowed] = -np.inf
        return np.maximum(weights, FORBIDDEN * 1e6, out=weights)

    if (stale := ~((current >= low) & (current <= high))).any():
        current = np.where(stale, proposal.draw(StreamNoise(rng, len(current))), current)
    start = current - shift
    if proposal.whole:  # any of the numbers that round to it
        start = start + rng.uniform(-0.49, 0.49, len(start)) / column.scale
    scores = (
        (model.transform(start) if isinstance(model, PowerConditional) else start) - mean
    ) / sigma

    scores = step_across(scores, _REACH, _COARSE, log_density, rng)
    spacing = 2 * _REACH / _COARSE * np.exp(rng.uniform(-3.0, -1.0))
    values = values_at(step_nearby(scores, spacing, _FINE, log_density, rng))
    return np.where((values >= low) & (values <= high), values, current)
