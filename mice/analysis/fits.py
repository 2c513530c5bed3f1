"""The fits of one model to every completed table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from mice.analysis.adapters import explained_by
from mice.analysis.model import FormulaModel
from mice.analysis.nested import compare_fits
from mice.display import Printable, Summary, plural
from mice.errors import MiceError, require_choice
from mice.pooling.estimates import Estimates
from mice.pooling.pooled import Pooled
from mice.pooling.rubin import pool_estimates
from mice.pooling.wald import HypothesisTest


@dataclass(frozen=True, eq=False, repr=False)
class Fits(Printable):
    """A sequence of fits: what the user's function returned or, for a formula, `Estimates`."""

    fits: tuple[Any, ...]
    estimates: tuple[Estimates, ...]
    heading: tuple[str, ...] = ()
    model: FormulaModel | None = None

    def __len__(self) -> int:
        return len(self.fits)

    def __getitem__(self, number: int) -> Any:
        return self.fits[number]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.fits)

    def pool(self, alpha: float = 0.05) -> Pooled:
        """Combine the fits by Rubin's rules, with intervals of level 1 - alpha."""
        pooled = pool_estimates(self.estimates, alpha, self.heading)
        explained = self.model.explained if self.model else explained_by(self.fits)
        return replace(pooled, model=self.model, explained=explained)

    def compare(self, smaller: Fits, method: str = "D1") -> HypothesisTest:
        """Test this model against one that is nested in it.

        Parameters
        ----------
        smaller
            The smaller model's fits to the same imputations.
        method
            "D1" (pooled Wald test), "D2" (combined Wald statistics) or "D3" (likelihood ratio).
        """
        require_choice("method", method, ("D1", "D2", "D3"))
        if not isinstance(smaller, Fits):
            raise MiceError(
                "compare needs the smaller model's fits, as imp.analyze returns them before "
                f".pool(); got {type(smaller).__name__}."
            )
        return compare_fits(self, smaller, method)

    def summary(self) -> Summary:
        return Summary((*self.heading, f"{plural(len(self), 'fit')}. Combine them with .pool()."))
