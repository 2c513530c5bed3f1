"""The likelihood of several tables at once, so that they share each array operation."""

import numpy as np

from mice.analysis.designs import Design
from mice.arrays import Floats
from mice.models.cox import Cox
from mice.models.glm import BinomialGlm, PoissonGlm


class Joint:
    """The tables' models as one `newton.Likelihood`, whose information is block diagonal."""

    def __init__(self, design: Design, family: str, columns: Floats) -> None:
        self.tables, self.size, self.rows = columns.shape
        own = 0 if self.tables == 1 else slice(None)  # a lone table is faster without that axis
        offset = design.offset[own] if isinstance(design.offset, np.ndarray) else design.offset
        self._shape = columns[own].shape[:-1]
        X, glm = columns[own].mT, BinomialGlm if family == "binomial" else PoissonGlm
        self._models = (
            glm(X, design.y[own], design.weights, offset)
            if design.risk is None
            else Cox(X, design.risk, offset)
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
