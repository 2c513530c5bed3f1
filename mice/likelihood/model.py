"""What every full-data model offers to the observed-data likelihood."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence

import numpy as np
import pandas as pd

from mice.arrays import Floats, Mask
from mice.data.numbers import to_numbers
from mice.display import Printable
from mice.errors import MiceError, listing

# The probability of one pattern, as a function of the full record.
type Weight = Callable[[np.ndarray], float]


class Model(Printable):
    """A distribution of complete records, with `dimension` coordinates and perhaps their names."""

    dimension: int
    names: tuple[Hashable, ...] | None = None

    @abstractmethod
    def log_integrals(self, records: Floats, observed: Mask, weight: Weight | None) -> Floats:
        """For records of one pattern, the log of the integral of f(x) weight(x) over the gaps."""

    def log_marginals(self, values: Floats) -> Floats | None:
        """All records' marginal log-densities at once, where the model has a way to get them."""
        return None

    @abstractmethod
    def require_integrable(self, gaps: Mask, purpose: str) -> None:
        """Refuse an integral over the coordinates in `gaps` if it would take too long."""

    def encode(self, frame: pd.DataFrame) -> Floats:
        return numeric_matrix(frame)

    def _set_names(self, names: Sequence[Hashable] | None) -> None:
        if names is not None and not len(names) == len(set(names)) == self.dimension:
            raise MiceError(f"Give {self.dimension} distinct names; got {listing(names)}.")
        self.names = None if names is None else tuple(names)


def numeric_matrix(frame: pd.DataFrame) -> Floats:
    values = np.full(frame.shape, np.nan)
    for position, (name, series) in enumerate(frame.items()):
        if series.isna().all():
            continue
        is_boolean = pd.api.types.infer_dtype(series, skipna=True) == "boolean"
        numbers = to_numbers(series.astype("Float64") if is_boolean else series)
        if numbers is None:
            raise MiceError(
                f"Column {name!r} holds labels, but must hold numbers. Convert it with "
                "pandas.to_numeric, or leave it out."
            )
        if infinite := int(np.isinf(numbers).sum()):
            raise MiceError(
                f"Column {name!r} has {infinite} infinite value(s) (inf). Mark gaps with NaN."
            )
        values[:, position] = numbers
    return values


def log_or_minus_infinity(values: Floats | Sequence[float]) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(np.asarray(values, dtype=np.float64))
