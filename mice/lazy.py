"""Libraries that load on first use, for the modules that a sweep runs through.

A helper process works on arrays, and importing these would take half of its start-up. A
dataclass evaluates its fields' annotations, so there the names are quoted.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["Library", "pd", "special"]


class Library:
    """A module that is imported when it is first used, or when it is unpickled."""

    def __init__(self, name: str) -> None:
        self.__name = name

    def __getattr__(self, attribute: str) -> Any:
        vars(self)[attribute] = value = getattr(import_module(self.__name), attribute)
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        return import_module, (self.__name,)


if TYPE_CHECKING:
    import pandas as pd
    from scipy import special
else:
    pd, special = Library("pandas"), Library("scipy.special")
