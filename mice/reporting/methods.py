"""The paragraph for a paper's methods section. It states only what the run records."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from mice.chain.imputations import Imputations, given_frame
from mice.chain.options import Options
from mice.chain.shifts import describe_shift
from mice.data.column import MODELLED
from mice.diagnostics.convergence import Convergence
from mice.diagnostics.variables import COMPUTED, format_share
from mice.display import plural
from mice.pooling.pooled import Pooled
from mice.reporting.complete_cases import CompleteCases
from mice.version import __version__

_METHODS = {
    "pmm": "predictive mean matching with resampled and adjusted donors",
    "pmm (classic)": "predictive mean matching",
    "normal": "Bayesian linear regression",
    "box-cox": "linear regression after a Box-Cox transformation",
    "logistic": "logistic regression",
    "multinomial": "multinomial logistic regression",
    "ordinal": "proportional-odds regression",
    "count": "count regression",
    "cart": "classification and regression trees",
    "forest": "random forests",
    "nearest": "nearest-neighbour donors",
    "sample": "random draws from the observed values",
}
_MODELS = {
    "gaussian": "linear regression",
    "binomial": "logistic regression",
    "poisson": "Poisson regression",
    "cox": "Cox proportional-hazards model",
}


def methods_paragraph(
    imp: Imputations,
    model: Any,
    family: str,
    pooled: Pooled,
    cases: CompleteCases,
    chains: Convergence | None,
) -> str:
    analysis = f"The {_MODELS[family]} {model}" if isinstance(model, str) else "The analysis model"
    rows = len(imp.data)
    chosen = f" ({cases.analysed:,} selected rows)" if cases.analysed < rows else ""
    software = f"the Python package mice-imputation, version {__version__}"
    sentences = [*_missing(imp)]
    if not imp.filled:
        sentences.append(f"Nothing was imputed. {analysis} was fitted{chosen} with {software}.")
        return " ".join(sentences)
    if imp.run is None or chains is None:
        sentences.append(
            f"{plural(len(imp), 'imputation')} were made with other software [state its name, "
            "the imputation models and the assumed mechanism]."
        )
    else:
        sentences += [_mechanism(imp.run.options), *_models(imp, imp.run.options)]
        sentences.append(
            f"We made {plural(len(imp), 'imputation')}, each from its own chain of "
            f"{plural(chains.sweeps, 'sweep')} (seed {imp.seed}); {_convergence(chains)}."
        )
    sentences.append(
        f"{analysis} was fitted to each completed data set{chosen}, and the results were combined "
        "by Rubin's rules with Barnard-Rubin degrees of freedom; the largest fraction of missing "
        f"information was {pooled.table['fmi'].max():.2f}."
    )
    if isinstance(model, str):
        sentences += pooled.heading[1:]
    if cases.table is not None and cases.rows < cases.analysed:
        sentences.append(f"For comparison, it was fitted to the {cases.rows:,} complete cases.")
    return " ".join([*sentences, f"We used {software}."])


def _missing(imp: Imputations) -> Iterator[str]:
    data, gated = given_frame(imp), imp.run.options.only_if if imp.run else {}
    gaps = data.isna()
    counts = {name: int(count) for name, count in gaps.sum().items() if count}
    if not counts:
        yield f"None of the {plural(len(data), 'row')} had a missing value."
        return
    incomplete = int(gaps.any(axis=1).sum())
    shares = (
        f"{name} ({format_share(counts[name] / len(data))}"
        + (", including rows to which it does not apply)" if name in gated else ")")
        for name in sorted(counts, key=lambda name: -counts[name])
    )
    yield (
        f"Of {plural(len(data), 'row')}, {incomplete:,} ({format_share(incomplete / len(data))}) "
        f"had at least one missing value. Values were missing for {_joined(shares)}."
    )
    if imp.filled and (left := [name for name in counts if name not in imp.filled]):
        yield f"The gaps in {_joined(left)} were not imputed."


def _mechanism(options: Options) -> str:
    if not options.shift:
        return "We assumed that the values were missing at random."
    shifts = (f"{name}: {describe_shift(shift)}" for name, shift in options.shift.items())
    return (
        "We assumed that the values were missing not at random, and differed from what the "
        f"observed data predict by fixed offsets ({'; '.join(shifts)})."
    )


def _models(imp: Imputations, options: Options) -> Iterator[str]:
    plans = [imp.plan[name] for name in imp.plan if name in imp.filled]
    drawn = [plan for plan in plans if plan.method not in COMPUTED]
    by_method: dict[str, list[Hashable]] = {}
    for plan in drawn:
        by_method.setdefault(_METHODS.get(plan.method, plan.method), []).append(plan.name)
    used = "; ".join(f"{method} for {_joined(names)}" for method, names in by_method.items())
    yield "We used multiple imputation by chained equations" + (f": {used}." if used else ".")
    predictors = [name for name in imp.plan if any(name in plan.predictors for plan in drawn)]
    if predictors:
        whole = all({*predictors} <= {plan.name, *plan.predictors} for plan in drawn)
        scope = "The predictors were" if whole else "Each model used some of the predictors"
        yield f"{scope} {_joined(predictors)}."
    if computed := [plan.name for plan in plans if plan.method in COMPUTED]:
        yield f"We computed {_joined(computed)} from the imputed values."
    if options.analysis is not None:
        yield f"The imputations were drawn so as to be compatible with {options.analysis}."
    rules = {
        "Imputation was separate for each value of {}.": options.by,
        "The imputation models allowed for clustering by {}.": [options.cluster],
        "They were weighted by {}.": [options.weights],
        "Imputations of {} were kept within set limits.": options.bounds,
        "We imputed {} only where applicable.": options.only_if,
        "We did not use {} in imputation.": [n for n in imp.plan if _unused(imp, n, options)],
    }
    for text, names in rules.items():
        if listed := [name for name in names if name is not None]:
            yield text.format(_joined(listed))


def _unused(imp: Imputations, name: Hashable, options: Options) -> bool:
    plan = imp.plan[name]
    return plan.kind not in MODELLED and not plan.method and name != options.cluster


def _convergence(chains: Convergence) -> str:
    if (chains.table["status"] == "exact").all():
        return "no iteration was needed"
    if chains.converged:
        return "checks for drift, slow mixing (R-hat) and frozen chains found no problem"
    return "CONVERGENCE WAS NOT SHOWN [mend this before reporting the results]"


def _joined(names: Iterable[object]) -> str:
    *others, last = map(str, names)
    return f"{', '.join(others)} and {last}" if others else last
