"""The functions that a formula may call: formulaic's, and a few that R users expect."""

import importlib
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from mice.arrays import Floats
from mice.errors import MiceError


@dataclass(frozen=True, eq=False)
class AsLevels:
    """What `C(values, contrasts, levels=...)` gives."""

    values: Any
    contrasts: Any = None
    levels: Any = None


class Module:
    """A module by its name, so that results can be pickled."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return getattr(importlib.import_module(self._name), attribute)


class Stateful:
    """One of formulaic's stateful transforms, by name: not all of them can be pickled."""

    __is_stateful_transform__ = True

    def __init__(self, name: str, **defaults: Any) -> None:
        self.name, self.defaults = name, defaults

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        from formulaic.transforms import TRANSFORMS

        return TRANSFORMS[self.name](*arguments, **(self.defaults | options))


def survival(time: Any, event: Any, *more: Any) -> Floats:
    if more:
        raise MiceError(
            "Surv() takes a time and an event. For late entry or start-stop rows, pass a function "
            "that fits a lifelines model."
        )
    if any(np.asarray(part).dtype.kind not in "biuf" for part in (time, event)):
        raise MiceError(
            "Surv() needs a numeric time, and an event that is True or 1. For labels, write a "
            "comparison, as in Surv(time, status == 'dead')."
        )
    return np.column_stack([time, event]).astype(np.float64)


def strata(values: Any, *more: Any) -> AsLevels:
    if more:
        raise MiceError("strata() takes one column. For several, write strata(a) + strata(b).")
    return AsLevels(values)


def unchanged(values: Any) -> Any:
    return values


def exp10(values: Any) -> Any:
    return 10.0**values


@cache
def formula_functions() -> dict[str, Any]:
    from formulaic.transforms import TRANSFORMS

    return {
        **{name: value for name, value in TRANSFORMS.items() if name != "hashed"},
        "C": AsLevels,
        "factor": AsLevels,
        "strata": strata,
        "Surv": survival,
        "offset": unchanged,
        "I": unchanged,  # formulaic's would have a helper process import all of formulaic
        **{name: Stateful(name) for name in ("cc", "cr", "cs")},
        "bs": Stateful("bs", extrapolation="extend"),  # later tables may pass the first's range
        "ns": Stateful("cr", constraints="center"),
        "sqrt": np.sqrt,
        "log1p": np.log1p,
        "abs": np.abs,
        "exp10": exp10,  # formulaic's is values ** 10
    }
