"""From what a user names, or from a column's kind, to an imputer."""

from typing import Any

from mice.data.column import Column, Kind
from mice.errors import MiceError, listing, suggestion
from mice.imputers.box_cox import BoxCox
from mice.imputers.count import Count
from mice.imputers.estimator import Estimator
from mice.imputers.function import Function
from mice.imputers.multinomial import Logistic, Multinomial
from mice.imputers.nearest import Nearest
from mice.imputers.normal import Normal
from mice.imputers.ordinal import Ordinal
from mice.imputers.pmm import PMM
from mice.imputers.protocol import Imputer
from mice.imputers.sample import Sample
from mice.imputers.trees import Cart, Forest

BUILT_IN: dict[str, Imputer] = {
    imputer.name: imputer
    for imputer in (
        *(PMM(), Normal(), Logistic(), Multinomial(), Ordinal(), Nearest()),
        *(BoxCox(), Count(), Cart(), Forest(), Sample()),
    )
}
# These also fit a stack of chains (see mice.stacks). A user's subclass of one may not.
STACKING = frozenset({PMM, Normal, Logistic, Multinomial, Ordinal, Sample})
LIBRARIES = {
    Cart: "sklearn.tree",
    Forest: "sklearn.tree",
    Count: "scipy.stats",
    Nearest: "scipy.spatial",
    Function: "pandas",
}
_NAMES_ELSEWHERE = {
    "normal": ("norm", "norm.boot", "norm.nob", "norm.predict", "regress", "mean", "linear"),
    "logistic": ("logreg", "logreg.boot", "logit"),
    "multinomial": ("polyreg", "mlogit", "lda"),
    "ordinal": ("polr", "ologit"),
    "count": ("poisson", "nbreg"),
    "forest": ("rf",),
    "pmm": ("midastouch",),
}
_MOST_LEVELS = 30
_LEAST_ROWS_PER_LEVEL = 3
_MOST_COEFFICIENTS = 800


def as_imputer(method: Any) -> Imputer:
    if isinstance(method, Imputer):
        return method
    if isinstance(method, str):
        return _by_name(method)
    if isinstance(method, type):
        raise MiceError(f"The method {method.__name__} is a class. Pass {method.__name__}().")
    if hasattr(method, "get_params"):
        return Estimator(method)
    if callable(method):
        return Function(method)
    raise MiceError(
        f"{method!r} is not a method. Pass one of {listing(BUILT_IN, 12)}, a "
        "mice.imputers.Imputer, a scikit-learn estimator or a function."
    )


def default_imputer(column: Column, observed: int, predictors: int) -> Imputer:
    """The method for a column of this kind, with this many observed cells and design columns."""
    levels = len(column.support)
    if column.kind is Kind.NUMERIC:
        return PMM()
    if column.kind is Kind.BINARY:
        return Logistic()
    crowded = levels > _MOST_LEVELS or observed < _LEAST_ROWS_PER_LEVEL * levels
    if column.kind is Kind.ORDINAL:
        return PMM() if crowded else Ordinal()
    return Nearest() if crowded or (levels - 1) * predictors > _MOST_COEFFICIENTS else Multinomial()


def _by_name(name: str) -> Imputer:
    if name in BUILT_IN:
        return BUILT_IN[name]
    ours = [ours for ours, theirs in _NAMES_ELSEWHERE.items() if name in theirs]
    if ours:
        hint = f"Did you mean {ours[0]!r}?"
    elif name == "":
        hint = "To leave a column as it is, name it in skip=."
    elif name.startswith("~"):
        hint = "To compute a column from others, use derived=."
    else:
        hint = suggestion(name, BUILT_IN)
    raise MiceError(f"Unknown method {name!r}. {hint}")
