"""The likelihood of several tables at once, so that they share each array operation."""

import numpy as np

from mice.analysis.designs import Design
from mice.arrays import Floats
from mice.models.cox import Cox, combined, stacked_products
from mice.models.glm import BinomialGlm, PoissonGlm


class Glms:
    """A logistic or Poisson regression for `columns` of shape (p, n), or for each in a stack."""

    def __init__(
        self,
        family: str,
        columns: Floats,
        y: Floats,
        weights: Floats | None,
        offset: Floats | float,
    ) -> None:
        self._terms = (BinomialGlm if family == "binomial" else PoissonGlm)(columns.mT, y).terms
        self.columns, self._weights, self._offset = columns, weights, offset

    def evaluate(self, params: Floats) -> tuple[float, Floats]:
        terms = self._terms(combined(params, self.columns) + self._offset)
        loglik, self._slope, self._curvature = (
            term if self._weights is None else term * self._weights for term in terms
        )
        return float(loglik.sum()), combined(self._slope, self.columns.mT)

    def information(self) -> Floats:
        return stacked_products(self.columns, self._curvature)

    def scores(self) -> Floats:
        return (self.columns * self._slope[..., None, :]).mT


class Joint:
    """The tables' models as one `newton.Likelihood`, whose information is block diagonal."""

    def __init__(self, design: Design, family: str, columns: Floats) -> None:
        self.tables, self.size, self.rows = columns.shape
        own = 0 if self.tables == 1 else slice(None)  # a lone table is faster without that axis
        offset = design.offset[own] if isinstance(design.offset, np.ndarray) else design.offset
        self._shape = columns[own].shape[:-1]
        self._models = (
            Glms(family, columns[own], design.y[own], design.weights, offset)
            if design.risk is None
            else Cox(columns[own].mT, design.risk, offset)
        )

    def evaluate(self, params: Floats) -> tuple[float, Floats]:
        loglik, gradient = self._models.evaluate(params.reshape(self._shape))
        return loglik, gradient.ravel()

    def information(self) -> Floats:
        if self.tables == 1:
            return self._models.information()
        blocks = np.zeros((self.tables, self.size) * 2)
        np.einsum("titj->tij", blocks)[:] = self._models.information()
        return blocks.reshape(self.tables * self.size, -1)

    def scores(self) -> Floats:
        """Each row's weighted share of the gradient at the last point, shape (tables, n, p)."""
        return self._models.scores().reshape(self.tables, self.rows, self.size)
