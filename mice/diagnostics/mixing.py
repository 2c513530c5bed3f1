"""R-hat and autocorrelation of traces, which have shape (chains, sweeps, statistics)."""

import numpy as np
import pandas as pd
from scipy import special

from mice.arrays import Floats


def r_hat(traces: Floats) -> Floats:
    """The rank-normalised split R-hat of Vehtari et al. (2021): the larger of bulk and tail."""
    folded = np.abs(traces - np.median(traces, axis=(0, 1)))
    larger: Floats = np.fmax(bulk_r_hat(traces), bulk_r_hat(folded))
    return larger


def bulk_r_hat(traces: Floats) -> Floats:
    half = traces.shape[1] // 2
    halves = np.concatenate([traces[:, :half], traces[:, -half:]])
    draws = len(halves) * half
    # scipy.stats takes longer to import than a report takes to check its chains.
    ranks = pd.DataFrame(halves.reshape(draws, -1)).rank().to_numpy().reshape(halves.shape)
    scores = special.ndtri((ranks - 3 / 8) / (draws + 1 / 4))
    within = (scores - scores[:, :1]).var(axis=1, ddof=1).mean(axis=0)
    between = scores.mean(axis=1).var(axis=0, ddof=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio: Floats = np.sqrt((half - 1) / half + between / within)
    return np.where(np.ptp(halves, axis=(0, 1)) > 0, ratio, np.nan)


def r_hat_limit(tolerated: float, chains: int, sweeps: int, chance: float) -> float:
    """The R-hat that chains whose true value is `tolerated` exceed with probability `chance`."""
    half = sweeps // 2
    floor = (half - 1) / half
    critical = special.fdtri(2 * chains - 1, 2 * chains * (half - 1), 1 - chance)
    return float(np.sqrt(floor + (tolerated**2 - floor) * critical))


def autocorrelation(traces: Floats) -> Floats:
    """At lag 1, about the mean of all chains: each short chain's own mean would bias it down."""
    deviations = traces - traces.mean(axis=(0, 1))
    before, after = deviations[:, :-1], deviations[:, 1:]
    spread = np.sqrt((before**2).sum(axis=(0, 1)) * (after**2).sum(axis=(0, 1)))
    moves = (np.ptp(traces, axis=(0, 1)) > 0) & (spread > 0)
    return np.where(moves, (before * after).sum(axis=(0, 1)) / np.where(moves, spread, 1), np.nan)
