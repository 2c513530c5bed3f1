"""Multiple imputation by chained equations.

>>> result = mice.analyze(df, "y ~ x1 + x2", seed=1)  # impute, fit and pool
"""

import importlib
from typing import TYPE_CHECKING, Any

from mice.errors import MiceError, MiceWarning
from mice.version import __version__

if TYPE_CHECKING:
    from mice import imputers, likelihood, simulate, testing
    from mice.analysis.fits import Fits
    from mice.analysis.one_call import analyze
    from mice.analysis.pool_call import pool
    from mice.chain.imputations import Imputations
    from mice.chain.imputing import impute
    from mice.chain.long import from_long
    from mice.chain.options import Shift
    from mice.comparison.table import compare
    from mice.io.archive import load
    from mice.io.reading import read
    from mice.likelihood.little import mcar_test
    from mice.missingness.amputation import ampute
    from mice.missingness.description import describe
    from mice.missingness.response import patterns
    from mice.mnar.grid import sensitivity
    from mice.pooling.estimates import Estimates
    from mice.pooling.pooled import Pooled
    from mice.reporting.page import report
    from mice.sem.fitting import fiml
    from mice.sklearn.ensemble import MultipleImputationClassifier, MultipleImputationRegressor
    from mice.sklearn.transformer import MICEImputer

# Everything loads on first use, so a program pays only for the parts that it calls.
_SUBMODULES = ("imputers", "likelihood", "simulate", "testing")
_HOMES = {
    "impute": "chain.imputing",
    "Imputations": "chain.imputations",
    "Shift": "chain.options",
    "from_long": "chain.long",
    "analyze": "analysis.one_call",
    "Fits": "analysis.fits",
    "pool": "analysis.pool_call",
    "Estimates": "pooling.estimates",
    "Pooled": "pooling.pooled",
    "ampute": "missingness.amputation",
    "compare": "comparison.table",
    "describe": "missingness.description",
    "fiml": "sem.fitting",
    "mcar_test": "likelihood.little",
    "patterns": "missingness.response",
    "read": "io.reading",
    "load": "io.archive",
    "report": "reporting.page",
    "sensitivity": "mnar.grid",
    "MICEImputer": "sklearn.transformer",
    "MultipleImputationClassifier": "sklearn.ensemble",
    "MultipleImputationRegressor": "sklearn.ensemble",
}

__all__ = [
    "Estimates",
    "Fits",
    "Imputations",
    "MICEImputer",
    "MiceError",
    "MiceWarning",
    "MultipleImputationClassifier",
    "MultipleImputationRegressor",
    "Pooled",
    "Shift",
    "__version__",
    "ampute",
    "analyze",
    "compare",
    "describe",
    "fiml",
    "from_long",
    "impute",
    "imputers",
    "likelihood",
    "load",
    "mcar_test",
    "patterns",
    "pool",
    "read",
    "report",
    "sensitivity",
    "simulate",
    "testing",
]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"mice.{name}")
    if name in _HOMES:
        globals()[name] = getattr(importlib.import_module(f"mice.{_HOMES[name]}"), name)
        return globals()[name]
    raise AttributeError(f"module 'mice' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
