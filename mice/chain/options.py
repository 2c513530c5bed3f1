"""What the user says about the columns, checked for form and for names."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from mice.data.frames import as_names, require_columns
from mice.errors import MiceError, require_choice
from mice.formulas.outcomes import FAMILIES
from mice.lazy import pd

type FrameFunction = Callable[[pd.DataFrame], Any]


@dataclass(frozen=True)
class Shift:
    """A not-at-random offset for one column's imputations.

    Parameters
    ----------
    delta
        Added to each imputed number (days, for dates), or to the log-odds of a level.
    where
        A function of the table that picks the rows to shift, from complete columns. Default: all.
    level
        The level whose log-odds move. Default: the last of two levels; for ordered levels, the
        log-odds of being above each threshold.
    by
        A complete column. `delta` is then {value of that column: shift}; other rows are not moved.
    """

    delta: float | Mapping[Hashable, float]
    where: FrameFunction | None = None
    level: Any = None
    by: Hashable | None = None


@dataclass(frozen=True)
class Options:
    """The options of `mice.impute` that describe the imputation model."""

    methods: Any = None
    predictors: Mapping[Hashable, tuple[Hashable, ...]] | str = field(default_factory=dict)
    skip: tuple[Hashable, ...] = ()
    derived: Mapping[Hashable, FrameFunction] = field(default_factory=dict)
    only_if: Mapping[Hashable, FrameFunction] = field(default_factory=dict)
    bounds: Mapping[Hashable, tuple[Any, Any]] = field(default_factory=dict)
    shift: Mapping[Hashable, Shift] = field(default_factory=dict)
    by: tuple[Hashable, ...] = ()
    weights: Hashable | None = None
    cluster: Hashable | None = None
    analysis: str | None = None
    family: str = "gaussian"

    @property
    def named_predictors(self) -> set[Hashable]:
        lists = () if isinstance(self.predictors, str) else self.predictors.values()
        return {*self.by, *(name for names in lists for name in names)}


def read_options(
    frame: pd.DataFrame,
    *,
    methods: Any = None,
    predictors: Any = None,
    skip: Any = (),
    derived: Any = None,
    only_if: Any = None,
    bounds: Any = None,
    shift: Any = None,
    by: Any = None,
    weights: Any = None,
    cluster: Any = None,
    analysis: Any = None,
    family: str = "gaussian",
) -> Options:
    derived = _functions("derived", _mapping("derived", derived, "lambda d: d.a / d.b"))
    # A derived column need not be in the table yet.
    names = [*frame.columns, *(name for name in derived if name not in frame.columns)]

    def per_column(option: str, received: Any, example: str) -> dict[Hashable, Any]:
        entries = _mapping(option, received, example)
        require_columns(names, entries, option)
        return entries

    if isinstance(methods, Mapping | list | tuple):
        methods = per_column("methods", methods, "'pmm'")
    if isinstance(predictors, str):
        require_choice("predictors", predictors, ["screen"])
    else:
        predictors = {
            name: as_names(names, listed, f"predictors[{name!r}]")
            for name, listed in per_column("predictors", predictors, "['a', 'b']").items()
        }
    for option, name in (("weights", weights), ("cluster", cluster)):
        if pd.api.types.is_list_like(name) and type(name) is not tuple:
            raise MiceError(
                f"{option} must name a column, and only one. Add it to the table first."
            )
        require_columns(names, [] if name is None else [name], option)
    require_choice("family", family, FAMILIES)
    if not isinstance(analysis, str | None):
        raise MiceError(f"analysis must be a formula such as 'y ~ x * z'; got {analysis!r}.")
    if analysis is None and family != "gaussian":
        raise MiceError("family describes the analysis. Give its formula too, with analysis=.")
    options = Options(
        methods=methods,
        predictors=predictors,
        skip=as_names(names, skip, "skip"),
        derived=derived,
        only_if=_functions("only_if", per_column("only_if", only_if, "lambda d: d.a == 'yes'")),
        bounds={
            name: _pair(name, pair)
            for name, pair in per_column("bounds", bounds, "(0, None)").items()
        },
        shift={
            name: entry if isinstance(entry, Shift) else Shift(entry)
            for name, entry in per_column("shift", shift, "-2.0").items()
        },
        by=as_names(names, by, "by"),
        weights=weights,
        cluster=cluster,
        analysis=analysis,
        family=family,
    )
    _refuse_contradictions(options)
    return options


def _mapping(option: str, received: Any, example: str) -> dict[Hashable, Any]:
    if received is None or isinstance(received, Mapping):
        return dict(received or {})
    raise MiceError(
        f"{option} must be a dictionary such as {{'column': {example}}}; "
        f"got {type(received).__name__}."
    )


def _functions(option: str, entries: dict[Hashable, Any]) -> dict[Hashable, Any]:
    for name, function in entries.items():
        if not callable(function):
            raise MiceError(
                f"{option}[{name!r}] must be a function of the table, such as lambda d: ...; "
                f"got {type(function).__name__}."
            )
    return entries


def _pair(name: Hashable, pair: Any) -> tuple[Any, Any]:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise MiceError(
            f"bounds[{name!r}] must be a pair (low, high), with None for no limit; got {pair!r}."
        )
    return pair[0], pair[1]


def _refuse_contradictions(options: Options) -> None:
    drawn: dict[str, Any] = {
        "methods": options.methods if isinstance(options.methods, dict) else {},
        "predictors": {} if isinstance(options.predictors, str) else options.predictors,
        "bounds": options.bounds,
        "shift": options.shift,
    }
    for option, names in drawn.items():
        for name in names:
            if name in options.derived:
                raise MiceError(
                    f"Column {name!r} is derived, so it is computed and {option} cannot apply to "
                    f"it. Give {option} for the columns that it is computed from."
                )
    for option, names in (drawn | {"derived": options.derived, "only_if": options.only_if}).items():
        for name in names:
            if name in options.skip:
                raise MiceError(
                    f"Column {name!r} is in both skip and {option}. Remove it from one of them."
                )
