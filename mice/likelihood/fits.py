"""Maximum-likelihood fits of the Gaussian and discrete models, when the gaps are ignorable."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mice.arrays import Floats, Mask
from mice.data.column import Kind
from mice.data.frames import as_frame, as_series
from mice.data.schema import read_column
from mice.display import Printable, Summary, plural
from mice.errors import MiceError, listing, require_count, warn
from mice.likelihood.discrete import MOST_CELLS, Discrete
from mice.likelihood.em import MOST_STEPS, normal_moments, require_room, run_em
from mice.likelihood.gaussian import Gaussian
from mice.likelihood.model import numeric_matrix
from mice.likelihood.normal import Grouped
from mice.missingness.coding import standardise
from mice.missingness.response import group_rows, rows_by_group


@dataclass(frozen=True, repr=False, eq=False)
class EMFit[M: (Gaussian, Discrete)](Printable):
    """A fitted `model`, with its observed-data `loglik` on `n` rows and EM's `iterations`."""

    model: M
    loglik: float
    n: int
    iterations: int

    def summary(self) -> Summary:
        heading = (
            f"Maximum likelihood by EM on {plural(self.n, 'row')} with something observed: "
            f"log-likelihood {self.loglik:.2f} after {plural(self.iterations, 'iteration')}"
        )
        return Summary((heading, *self.model.summary().parts))


def fit_gaussian(data: Any, *, max_iterations: int = MOST_STEPS) -> EMFit[Gaussian]:
    """Estimate the means and covariances of incomplete numeric columns by EM.

    Parameters
    ----------
    data
        A DataFrame or a 2-D array of numbers.
    max_iterations
        A fit that needs more is an error.

    Returns
    -------
    EMFit
        Its ``.model`` has ``.mean`` and ``.cov`` (with divisor n, as maximum likelihood has it).
    """
    most_steps = require_count("max_iterations", max_iterations)
    frame = as_frame(data)
    raw = numeric_matrix(frame)
    raw = raw[~np.isnan(raw).all(axis=1)]
    if flat := [name for name, x in zip(frame, raw.T, strict=True) if len(set(x[x == x])) < 2]:
        raise MiceError(
            f"A variance needs two distinct observed values, which {listing(flat)} lack(s). "
            "Leave such columns out."
        )
    require_room(np.isnan(raw))
    values, centre, scale = standardise(raw)
    moments = normal_moments(Grouped(values), most_steps=most_steps)
    if (collinear := moments.collinear()).any():
        raise MiceError(
            f"The likelihood has no maximum, because {listing(frame.columns[collinear])} are "
            "collinear in the rows where they are observed together. Leave one out."
        )
    _require_converged(moments.converged, most_steps)
    _warn_if_apart(~np.isnan(raw), list(frame))
    model = Gaussian(
        centre + scale * moments.mean, moments.cov * np.outer(scale, scale), names=list(frame)
    )
    return EMFit(model, float(model.log_marginals(raw).sum()), len(raw), moments.steps)


def fit_discrete(data: Any, *, max_iterations: int = 10_000) -> EMFit[Discrete]:
    """Estimate the joint probabilities of incomplete categorical columns by EM.

    Parameters
    ----------
    data
        A DataFrame or a 2-D array. Each distinct observed value of a column is a level.
    max_iterations
        A fit that needs more is an error.

    Returns
    -------
    EMFit
        Its ``.model`` has ``.probabilities``, ``.levels`` and ``.table``.
    """
    most_steps = require_count("max_iterations", max_iterations)
    frame = as_frame(data)
    read = [read_column(name, series, [Kind.NOMINAL]) for name, series in frame.items()]
    levels = [list(as_series(column.distinct)) for column, _ in read]
    if empty := [name for name, own in zip(frame, levels, strict=True) if not own]:
        raise MiceError(f"No level is observed in {listing(empty)}. Leave such columns out.")
    shape = tuple(map(len, levels))
    if math.prod(shape) > MOST_CELLS:
        raise MiceError(
            f"The table of probabilities would have {math.prod(shape):,} cells; the limit is "
            f"{MOST_CELLS:,}. Use fewer columns, or merge levels: "
            f"{frame.columns[np.argmax(shape)]!r} has {max(shape):,}."
        )
    codes = np.column_stack([encoded for _, encoded in read])
    codes = codes[~np.isnan(codes).all(axis=1)]
    margins = _margins(codes, shape)

    # Steps are taken in the probabilities' square roots, so that no extrapolation leaves them.
    def step(roots: Floats) -> tuple[Floats, float, bool]:
        flat = roots**2 / (roots @ roots)
        table, ratios, loglik = flat.reshape(shape), np.zeros(shape), 0.0
        for axes, cells, counts in margins:
            margin = table.sum(axis=axes, keepdims=True)
            fitted = np.maximum(margin.take(cells), 1e-300)
            loglik += counts @ np.log(fitted)
            ratios += np.bincount(cells, counts / fitted, margin.size).reshape(margin.shape)
        updated = (table * ratios).ravel() / len(codes)
        return np.sqrt(updated), loglik, np.abs(updated - flat).max() < 1e-8

    found, steps, converged = run_em(
        step, np.full(math.prod(shape), math.prod(shape) ** -0.5), most_steps
    )
    _require_converged(converged, most_steps)
    observed = ~np.isnan(codes)
    if not observed.all(axis=1).any():
        warn(
            "No row is complete, so the joint probabilities are not identified: other tables fit "
            "equally well. Rely only on margins of columns that are observed together."
        )
    model = Discrete(found.reshape(shape) ** 2, levels=levels, names=list(frame))
    return EMFit(model, float(step(found)[1]), len(codes), steps)


def _margins(codes: Floats, shape: tuple[int, ...]) -> list[tuple[tuple[int, ...], Any, Any]]:
    """For each pattern: its missing axes, the cells seen in its margin, and their counts."""
    masks, member, counts = group_rows(~np.isnan(codes))
    margins = []
    for mask, rows in zip(masks, rows_by_group(member, counts), strict=True):
        places = np.nan_to_num(codes[rows]).astype(np.intp).T
        cells = np.ravel_multi_index(tuple(places), tuple(np.where(mask, shape, 1)))
        margins.append(
            (tuple(np.flatnonzero(~mask).tolist()), *np.unique(cells, return_counts=True))
        )
    return margins


def _require_converged(converged: bool, most_steps: int) -> None:
    if not converged:
        raise MiceError(
            f"EM did not converge in {most_steps} iterations, because the data say little about "
            "some parameters. Raise max_iterations, or leave out the most incomplete columns."
        )


def _warn_if_apart(observed: Mask, names: list[Any]) -> None:
    seen = observed.astype(np.float64)
    pairs = np.argwhere(np.triu(seen.T @ seen == 0))
    if len(pairs):
        warn(
            f"Never observed together: {listing(f'{names[a]} with {names[b]}' for a, b in pairs)}. "
            "Their covariance is not identified, so do not rely on that entry."
        )
