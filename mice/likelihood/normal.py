"""The normal log-likelihood of incomplete rows, with its first and second derivatives.

All patterns share one precision matrix K. A pattern needs only the inverse of K's block for its
missing coordinates, which is their conditional covariance, so few gaps mean little work.

Derivatives are taken in the "moments": the p means, then the covariance's upper triangle by rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg import lapack

from mice.arrays import Floats, Ints, Mask
from mice.missingness.response import group_rows, rows_by_group

_LOG_2PI = float(np.log(2 * np.pi))
# Batches below the first size are not worth splitting; those above the second strain the cache.
_SMALL_BATCH, _LARGE_BATCH = 4_000, 1_000_000


@lru_cache(maxsize=8)
def triangle(p: int) -> tuple[Ints, Ints, Floats]:
    """The upper triangle's rows and columns, and weights: a half on the diagonal, else one."""
    rows, columns = np.triu_indices(p)
    return rows, columns, np.where(rows == columns, 0.5, 1.0)


@dataclass(frozen=True)
class _Batch:
    """Neighbouring patterns with about as many gaps. Coordinates from p upwards are padding."""

    patterns: slice
    rows: slice
    member: Ints
    missing: Ints
    block_cells: Ints
    row_cells: Ints


class Grouped:
    """Rows sorted by pattern, with zeros in their gaps.

    With `compress`, the rows of a large pattern give way to p + 1 rows that have the same sums
    and cross-products. `ones` is the column of ones, which is transformed along with them.
    """

    def __init__(self, values: Floats, *, compress: bool = True) -> None:
        observed = ~np.isnan(values)
        masks, member, counts = group_rows(observed)
        by_gaps = np.argsort(-masks.sum(axis=1), kind="stable")
        member = np.argsort(by_gaps)[member]
        self.masks: Mask = masks[by_gaps]
        self.counts: Ints = counts[by_gaps]
        self.n, self.p = values.shape
        self.order = np.argsort(member, kind="stable")
        rows = np.ones((self.n, self.p + 1))
        rows[:, :-1] = np.where(observed, values, 0.0)
        sizes = np.minimum(self.counts, self.p + 1) if compress else self.counts
        if compress:
            groups = rows_by_group(member, self.counts)
            for large in np.flatnonzero(sizes < self.counts):
                rows[groups[large][: self.p + 1]] = np.linalg.qr(rows[groups[large]], mode="r")
            place = np.arange(self.n) - np.repeat(self.counts.cumsum() - self.counts, self.counts)
            self.order = self.order[place <= self.p]
        self.member = member[self.order]
        self.observed = self.masks[self.member]
        self.values, self.ones = rows[self.order, :-1], rows[self.order, -1]
        self.starts = np.append(0, sizes.cumsum())
        gaps = self.p - self.masks.sum(axis=1)
        self.padded = self.p + int(gaps[-1])
        self.cells = int(self.counts @ (self.p - gaps))
        self.batches = list(self._batches(gaps))

    def _batches(self, gaps: Ints) -> Iterator[_Batch]:
        first = 0
        while first < len(gaps):
            rows = self.starts[first + 1 :] - self.starts[first]
            alike = (gaps[first:] == gaps[first]) | (rows * gaps[first:] ** 2 < _SMALL_BATCH)
            last = first + max(1, int((alike & (rows * self.p**2 < _LARGE_BATCH)).sum()))
            width = gaps[last - 1]
            missing = np.argsort(self.masks[first:last], axis=1, kind="stable")[:, :width]
            slots = np.arange(width)
            missing = np.where(slots < gaps[first:last, None], missing, self.p + slots)
            span = slice(self.starts[first], self.starts[last])
            member = self.member[span] - first
            yield _Batch(
                slice(first, last),
                span,
                member,
                missing,
                missing[:, :, None] * self.padded + missing[:, None, :],
                np.arange(span.start, span.stop)[:, None] * self.padded + missing[member],
            )
            first = last

    def unsorted(self, by_row: Floats) -> Floats:
        """Per-row values of uncompressed data, back in the order of the input."""
        result = np.empty_like(by_row)
        result[self.order] = by_row
        return result

    @classmethod
    def from_moments(cls, mean: Floats, cov: Floats, n: int) -> Grouped:
        """Complete data of `n` rows whose mean and covariance (divisor n) are these."""
        p = len(mean)
        grouped = cls(np.zeros((p + 1, p)))
        grouped.values = np.sqrt(n) * np.vstack([np.linalg.cholesky(cov).T, mean])
        grouped.ones = np.append(np.zeros(p), np.sqrt(n))
        grouped.n, grouped.counts, grouped.cells = n, np.array([n]), n * p
        return grouped


class Conditioned:
    """A normal distribution, conditioned on each row's observed cells.

    Raises `numpy.linalg.LinAlgError` unless `cov` is positive definite.

    Attributes
    ----------
    residuals
        Each row minus the mean, with conditional expectations in the gaps.
    whitened
        The residuals times the precision matrix, which is zero in the gaps.
    """

    def __init__(self, data: Grouped, mean: Floats, cov: Floats) -> None:
        p = data.p
        factor, failed = lapack.dpotrf(cov, lower=True)
        if failed or not np.isfinite(factor).all():
            raise np.linalg.LinAlgError("The covariance is not positive definite.")
        root = lapack.dtrtri(factor, lower=True)[0]
        self.data, self.precision = data, root.T @ root
        self._padded = np.eye(data.padded)
        self._padded[:p, :p] = self.precision
        residuals = np.zeros((len(data.values), data.padded))
        residuals[:, :p] = (data.values - data.ones[:, None] * mean) * data.observed
        pull = residuals[:, :p] @ self._padded[:p]
        self._log_dets = np.full(len(data.counts), 2 * np.log(factor.diagonal()).sum())
        self._gap_covs = []
        for batch in data.batches:
            block = self._padded.take(batch.block_cells)
            gap_cov = np.linalg.inv(block)
            self._log_dets[batch.patterns] += np.linalg.slogdet(block)[1]
            self._gap_covs.append(gap_cov)
            per_row = gap_cov[batch.member] if len(gap_cov) > 1 else gap_cov
            fills = np.einsum("...ij,...j->...i", per_row, pull.take(batch.row_cells))
            residuals.put(batch.row_cells, -fills)
        self.residuals: Floats = residuals[:, :p]
        self.whitened: Floats = self.residuals @ self.precision
        distance = np.einsum("ij,ij->", self.residuals, self.whitened)
        self.loglik = -0.5 * float(data.cells * _LOG_2PI + data.counts @ self._log_dets + distance)

    def row_logliks(self) -> Floats:
        """One log-density for each row of uncompressed data."""
        seen = self.data.observed.sum(axis=1)
        distances = np.einsum("ij,ij->i", self.residuals, self.whitened)
        logliks = -0.5 * (seen * _LOG_2PI + self._log_dets[self.data.member] + distances)
        return self.data.unsorted(np.where(seen > 0, logliks, 0.0))

    @cached_property
    def scatter(self) -> Floats:
        """The expected cross-products of the complete residuals."""
        data = self.data
        hidden = np.zeros(data.padded**2)
        for batch, gap_cov in zip(data.batches, self._gap_covs, strict=True):
            weighted = gap_cov * data.counts[batch.patterns, None, None]
            hidden += np.bincount(batch.block_cells.ravel(), weighted.ravel(), len(hidden))
        hidden_cov = hidden.reshape(data.padded, -1)[: data.p, : data.p]
        return np.asarray(self.residuals.T @ self.residuals + hidden_cov)

    def gap_covariances(self, columns: Ints) -> Floats:
        """For each pattern, the conditional covariances of `columns` with all p coordinates."""
        parts = []
        for batch, gap_cov in zip(self.data.batches, self._gap_covs, strict=True):
            places = np.eye(self.data.padded, self.data.p)[batch.missing]
            parts.append(places[:, :, columns].transpose(0, 2, 1) @ gap_cov @ places)
        return np.concatenate(parts)

    def gradient(self) -> Floats:
        a, b, weights = triangle(self.data.p)
        excess = self.precision @ self.scatter @ self.precision - self.data.n * self.precision
        return np.concatenate([self.data.ones @ self.whitened, weights * excess[a, b]])

    def row_scores(self, jacobian: Floats | None = None) -> Floats:
        """Each uncompressed row's gradient, in the moments or through `jacobian`."""
        a, b, weights = triangle(self.data.p)
        parts = []
        for batch, inverses in self._pattern_inverses():
            for start in range(0, len(batch.member), 4096):
                u = self.whitened[batch.rows][start : start + 4096]
                excess = u[:, a] * u[:, b] - inverses[batch.member[start : start + 4096]]
                scores = np.hstack([u, weights * excess])
                parts.append(scores if jacobian is None else scores @ jacobian)
        return self.data.unsorted(np.concatenate(parts))

    def information(self, *, expected: bool = False) -> Floats:
        """Minus the Hessian in the moments, or its expectation given the patterns."""
        data, p = self.data, self.data.p
        a, b, weights = triangle(p)
        q = len(a)
        of_means, mixed, of_covs = np.zeros(q), np.zeros((q, p)), np.zeros((q, q))
        for batch, inverses in self._pattern_inverses():
            counts = data.counts[batch.patterns]
            of_means += counts @ inverses
            spread = inverses * (counts[:, None] / 2)
            if not expected:
                u = self.whitened[batch.rows]
                starts = data.starts[batch.patterns] - batch.rows.start
                mixed += inverses.T @ np.add.reduceat(u * data.ones[batch.rows, None], starts)
                spread = np.add.reduceat(u[:, a] * u[:, b], starts) - spread
            of_covs += inverses.T @ spread
        of_covs += of_covs.T
        place = np.empty((p, p), dtype=np.intp)
        place[a, b] = place[b, a] = np.arange(q)
        result = np.empty((p + q, p + q))
        result[:p, :p] = of_means[place]
        with_a, with_b = place[:, a], place[:, b]
        result[:p, p:] = weights * (mixed[with_a, b] + mixed[with_b, a])
        result[p:, :p] = result[:p, p:].T
        result[p:, p:] = of_covs[with_a[a], with_b[b]] + of_covs[with_b[a], with_a[b]]
        result[p:, p:] *= np.outer(weights, weights)
        return result

    def _pattern_inverses(self) -> Iterator[tuple[_Batch, Floats]]:
        """The upper triangle of each pattern's inverse observed covariance, zero in the gaps."""
        p = self.data.p
        a, b, _ = triangle(p)
        for batch, gap_cov in zip(self.data.batches, self._gap_covs, strict=True):
            across = self._padded[batch.missing, :p]
            lost = across.transpose(0, 2, 1) @ (gap_cov @ across)
            yield batch, self.precision[a, b] - lost.reshape(-1, p * p)[:, a * p + b]
