"""`compare`: complete cases, the naive fills, FIML and MICE side by side."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mice.chain.imputing import impute
from mice.comparison import naive
from mice.data.frames import as_frame
from mice.display import Printable, Summary, plural
from mice.errors import MiceError, require_choice, require_count, require_share, suggestion
from mice.sem.fitting import fiml, fit_matrix, read_model
from mice.sem.variables import Variables

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TITLES = {
    "complete_cases": "Complete cases",
    "pairwise": "Pairwise deletion",
    "mean": "Mean imputation",
    "regression": "Regression imputation",
    "fiml": "FIML",
    "mice": "MICE",
}
BASELINES = ("pairwise", "mean", "regression")
_COMPLETERS = {
    "complete_cases": naive.complete_cases,
    "pairwise": naive.pairwise_stand_in,
    "mean": naive.mean_filled,
    "regression": naive.regression_filled,
}
_COLUMNS = ["estimate", "std_error", "conf_low", "conf_high"]


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Printable):
    """What `mice.compare` returns.

    Attributes
    ----------
    table
        One row for each path or defined effect, and one column of estimates for each method;
        with a truth, also ``truth`` and ``bias_<method>``.
    details
        Indexed by method and term, for every free parameter: the estimate, its standard error
        and interval, the rows ``n`` used, and whether the method is only a ``baseline``.
    failures
        Why a method gave no estimates, for each that gave none.
    """

    table: pd.DataFrame
    details: pd.DataFrame
    failures: dict[str, str]

    @property
    def methods(self) -> list[str]:
        return [name for name in self.table if name in TITLES]

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw each method's estimates and intervals, and the truth where it is given."""
        from mice.plots.comparison import plot_comparison

        return plot_comparison(self, ax)

    def summary(self) -> Summary:
        marked = {name: f"{name}*" for name in BASELINES}
        biases = self.table.filter(like="bias_")
        errors = self.details["std_error"].unstack("method").reindex(self.table.index)
        errors = errors.rename_axis(columns=None)
        parts: list[str | pd.DataFrame] = [
            "Estimates",
            self.table.drop(columns=biases.columns).rename(columns=marked),
        ]
        if biases.shape[1]:
            parts += [
                "Bias in this sample (estimate minus truth)",
                biases.set_axis(self.methods, axis=1).rename(columns=marked),
            ]
        parts += ["Standard errors", errors.reindex(columns=self.methods).rename(columns=marked)]
        rows = self.details["n"].groupby("method", sort=False).first()
        parts.append("; ".join(f"{name}: {plural(n, 'row')}" for name, n in rows.items()))
        if marked.keys() & self.methods:
            parts.append("* A baseline that is not valid for inference. Do not report it.")
        parts += [f"{TITLES[name]} gave no estimates. {why}" for name, why in self.failures.items()]
        return Summary(tuple(parts))


def compare(
    data: Any,
    model: str,
    methods: Sequence[str] | str = ("complete_cases", "fiml", "mice"),
    truth: Mapping[str, float] | None = None,
    *,
    auxiliary: Sequence[Hashable] | Hashable = (),
    m: int = 20,
    seed: int | None = None,
    alpha: float = 0.05,
) -> Comparison:
    """Fit one path model under several ways of handling the gaps.

    Parameters
    ----------
    data
        A DataFrame or a 2-D array.
    model
        A model in lavaan's syntax, as for `mice.fiml`.
    methods
        Any of ``"complete_cases"``, ``"fiml"`` and ``"mice"``, and of the baselines
        ``"pairwise"``, ``"mean"`` and ``"regression"``, which are not valid for inference; or
        ``"all"``.
    truth
        The true values, where they are known, as in ``{"y ~ x1": 0.3}``.
    auxiliary
        Further columns for FIML and MICE to use. Otherwise all methods see only the model's.
    m, seed
        The number of imputations, and their seed.
    alpha
        One minus the level of the confidence intervals.

    Returns
    -------
    Comparison
        With ``.table``, ``.details`` and ``.plot()``.
    """
    chosen = _read_methods(methods)
    require_count("m", m, least=2)
    require_share("alpha", alpha)
    variables = Variables(as_frame(data))
    spec = read_model(variables, model, ())
    used = read_model(variables, model, auxiliary).observed
    frame = variables.frame[list(dict.fromkeys(map(variables.source, used)))]
    values = variables.matrix(spec.observed)
    values = values[~np.isnan(values).all(axis=1)]
    known = _read_truth(truth, [each.name for each in spec.parameters] + list(spec.definitions))

    def fit(method: str) -> pd.DataFrame:
        if method == "mice":
            imputations = impute(frame, m=m, seed=seed)
            pooled = imputations.analyze(lambda table: fiml(table, model)).pool(alpha=alpha)
            return pooled.table[_COLUMNS].assign(n=len(frame))
        if method == "fiml":
            result = fiml(frame, model, auxiliary=auxiliary, alpha=alpha)
        else:
            result = fit_matrix(spec, _COMPLETERS[method](values), alpha=alpha)
        return result.table.loc[list(result.estimates().names), _COLUMNS].assign(n=result.n)

    tables, failures = {}, {}
    for method in chosen:
        try:
            tables[method] = fit(method).assign(baseline=method in BASELINES)
        except MiceError as problem:
            # That complete cases or pairwise deletion break down is a finding of the comparison.
            if method not in _COMPLETERS:
                raise
            failures[method] = str(problem)
    if not tables:
        raise MiceError(" ".join(f"{TITLES[name]}: {why}" for name, why in failures.items()))
    details = pd.concat(tables, names=["method", "term"])
    free = list(next(iter(tables.values())).index)
    main = [each.name for each in spec.parameters if each.is_path] + list(spec.definitions)
    terms = [term for term in free if term in main or term in known] or free
    table = details["estimate"].unstack("method").reindex(index=terms, columns=chosen)
    if known:
        table.insert(0, "truth", pd.Series(known))
        table = table.join(table[chosen].sub(table["truth"], axis=0).add_prefix("bias_"))
    return Comparison(table.rename_axis(columns=None), details, failures)


def _read_methods(methods: Sequence[str] | str) -> list[str]:
    if isinstance(methods, str):
        methods = list(TITLES) if methods == "all" else [methods]
    for method in methods:
        require_choice("method", method, TITLES)
    if len(methods) == 0:
        raise MiceError("methods is empty. Name at least one, or pass 'all'.")
    return list(dict.fromkeys(methods))


def _read_truth(truth: Any, terms: list[str]) -> dict[str, float]:
    if truth is None:
        return {}
    try:
        given = {str(term): float(value) for term, value in dict(truth).items()}
    except TypeError, ValueError:
        raise MiceError(
            f"truth must map terms to numbers, as in {{'y ~ x1': 0.3}}; got {truth!r}."
        ) from None
    spelt = {term.replace(" ", ""): term for term in terms}
    for term in given:
        if term.replace(" ", "") not in spelt:
            raise MiceError(
                f"truth names {term!r}, which is not in the model. {suggestion(term, terms)}"
            )
    return {spelt[term.replace(" ", "")]: value for term, value in given.items()}
