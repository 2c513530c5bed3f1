"""Little's (1988) test of whether gaps fall completely at random."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mice.arrays import Floats
from mice.data.frames import as_frame
from mice.display import Summary, plural
from mice.errors import MiceError, warn
from mice.likelihood.em import RIDGE, normal_moments, require_room
from mice.likelihood.normal import Conditioned, Grouped
from mice.missingness.coding import code_column, standardise
from mice.pooling.wald import HypothesisTest


@dataclass(frozen=True, repr=False)
class MCARTest(HypothesisTest):
    """A chi-square test, with the rows and patterns that it used, and notes on what it left out."""

    n: int = 0
    n_patterns: int = 0
    notes: tuple[str, ...] = ()

    def summary(self) -> Summary:
        reading = (
            f"{plural(self.n, 'row')} in {plural(self.n_patterns, 'pattern')}. A small p is "
            "evidence against MCAR; a large one does not show that MCAR holds."
        )
        return Summary((*super().summary().parts, reading, *self.notes))


def mcar_test(data: Any) -> MCARTest:
    """Test whether the missingness patterns share the same means, as they do under MCAR.

    Labels enter as indicators, so the order of their levels does not matter. Collinear columns
    count once. Identifiers, constant and empty columns are left out, and named in ``.notes``.

    Parameters
    ----------
    data
        A DataFrame or a 2-D array, with gaps and with more rows than columns.

    Returns
    -------
    MCARTest
        With ``.statistic``, ``.df1`` and ``.p_value``.
    """
    frame = as_frame(data)
    coded = {name: code_column(name, series) for name, series in frame.items()}
    notes = [
        f"Left out {name!r}: {each.unusable}." for name, each in coded.items() if each.unusable
    ]
    raw = np.hstack([each.values for each in coded.values()])
    empty = np.isnan(raw).all(axis=1)
    raw = raw[~empty]
    if empty.any() and len(raw):
        notes.append(f"Left out {plural(int(empty.sum()), 'row')} with nothing observed.")
    if not np.isnan(raw).any():
        raise _nothing_to_test(notes)
    if len(raw) <= raw.shape[1] + 1:
        raise MiceError(
            f"Little's test needs more rows than columns; there are {len(raw)} rows for "
            f"{raw.shape[1]} columns, counting indicators of levels. Test fewer columns."
        )
    require_room(np.isnan(raw))
    grouped = Grouped(standardise(raw)[0])
    moments = normal_moments(grouped, tolerance=1e-7, most_steps=1000)
    null_space = moments.null_space()
    df = _degrees_of_freedom(grouped, null_space)
    if df <= 0:
        raise _nothing_to_test(notes)
    # Any k columns look collinear in k rows or fewer.
    collinear = moments.collinear()
    together = grouped.counts @ grouped.masks[:, collinear].all(axis=1)
    if not moments.converged or together <= collinear.sum():
        notes.append(
            "Too few rows hold the columns together for EM to settle their covariances, so the "
            "test is only approximate. Test fewer columns."
        )
        warn(notes[-1])
    elif null_space.size:
        notes.append("Some columns are collinear; the degrees of freedom allow for that.")

    # Each pattern's mean is one record, whose squared distance counts once for each of its rows.
    sums = np.add.reduceat(grouped.values * grouped.ones[:, None], grouped.starts[:-1])
    means = Grouped(np.where(grouped.masks, sums / grouped.counts[:, None], np.nan), compress=False)
    given = Conditioned(means, moments.mean, moments.cov + RIDGE * np.eye(grouped.p))
    distances = means.unsorted((given.residuals * given.whitened).sum(axis=1))
    statistic = float(grouped.counts @ distances)
    return MCARTest(
        "Little's MCAR test", statistic, df, np.inf, len(raw), len(grouped.counts), tuple(notes)
    )


def _degrees_of_freedom(grouped: Grouped, null_space: Floats) -> int:
    """The ranks of the patterns' covariances, summed, less the rank of the whole."""
    nullity = null_space.shape[1]
    ranks = grouped.masks.sum(axis=1)
    if nullity:
        # A dependence survives in a pattern only if it needs none of the missing columns.
        broken = [np.linalg.svdvals(null_space[~mask]) > 1e-3 for mask in grouped.masks]
        ranks = ranks - nullity + np.array([each.sum() for each in broken])
    return int(ranks.sum() - (grouped.p - nullity))


def _nothing_to_test(notes: list[str]) -> MiceError:
    return MiceError(
        " ".join(
            [
                "There is nothing to test: Little's test needs two or more missingness patterns "
                "that share an observed column.",
                *notes,
            ]
        )
    )
