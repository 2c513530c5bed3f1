"""A formula's left-hand side, read as its family needs it."""

import numpy as np

from mice.arrays import Floats, Mask
from mice.errors import MiceError, listing
from mice.formulas.factors import Factor, Values

FAMILIES = {"gaussian": "Linear", "binomial": "Logistic", "poisson": "Poisson", "cox": "Cox"}


class Outcome:
    """Call it with arrays to get numbers (n,), 0 or 1 for binomial, or (time, event) of (n, 2).

    Values that the family cannot take give NaN.

    Attributes
    ----------
    event
        For a binomial outcome, the event whose odds are modelled, in words.
    """

    def __init__(self, factor: Factor, family: str, values: Values) -> None:
        self.factor, self.family, self.event = factor, family, ""
        self.name, self.columns = factor.text, factor.columns
        first = factor(values)
        is_survival = self.name.startswith("Surv(")
        if is_survival != (family == "cox"):
            raise MiceError(
                f"A Cox model needs both family='cox' and an outcome such as Surv(time, event); "
                f"got family={family!r} and {self.name!r}."
            )
        if is_survival:
            self._check_events(first[:, 1])
        elif factor.fields is not None and len(factor.fields) > 1:
            raise MiceError(f"The outcome {self.name!r} must give one value per row.")
        elif family == "binomial":
            self._settle_event(first)
        elif factor.levels is not None:
            raise MiceError(
                f"The {family} family needs a numeric outcome, and {self.name!r} holds the labels "
                f"{listing(factor.levels)}. For two labels, pass family='binomial'."
            )
        elif family == "poisson" and ((first < 0).any() or not first.any()):
            raise MiceError(
                f"A Poisson outcome needs counts, and {self.name!r} is negative or all zero."
            )

    def __call__(self, values: Values) -> Floats:
        y = self.factor(values)
        if self.family == "cox":
            return np.where((y[:, 1:] == 0) | (y[:, 1:] == 1), y, np.nan)
        y = y.ravel()
        if self.family == "binomial":
            is_event: Mask = y == self._pair[1]
            return np.where(is_event | (y == self._pair[0]), is_event, np.nan)
        return np.where(y >= 0, y, np.nan) if self.family == "poisson" else y

    def _check_events(self, event: Floats) -> None:
        if not ((event == 0) | (event == 1) | np.isnan(event)).all():
            found = np.unique(event[~np.isnan(event)])
            raise MiceError(
                f"The event in {self.name!r} must be True or False, or 1 or 0; it holds "
                f"{listing(f'{value:g}' for value in found)}. Say which value is the event, as in "
                "Surv(time, status == 2)."
            )

    def _settle_event(self, first: Floats) -> None:
        self._pair = np.unique(first[~np.isnan(first)])
        if len(self._pair) != 2:
            raise MiceError(
                f"A binomial outcome needs exactly two values, and {self.name!r} has "
                f"{len(self._pair)}. Make it binary, as in 'I(status == 2) ~ x'."
            )
        if self.factor.levels is not None:
            self.event = f"{self.name} = {self.factor.levels[int(self._pair[1])]}"
        else:
            self.event = f"{self.name} = {True if self.factor.is_flag else f'{self._pair[1]:g}'}"
