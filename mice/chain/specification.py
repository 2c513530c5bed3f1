"""Every decision about the imputation model, made and checked before any work starts."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mice.arrays import Floats
from mice.chain.bounds import Bounds, read_bounds
from mice.chain.clusters import Nesting, read_nesting
from mice.chain.compatible.methods import compatible_imputer
from mice.chain.compatible.model import AnalysisModel, read_analysis
from mice.chain.dependencies import Dependencies, in_order, read_dependencies
from mice.chain.events import NOTE, Event
from mice.chain.lean import MOST_HELD, LeanValues
from mice.chain.options import Options
from mice.chain.predictors import choose_predictors, find_twins
from mice.chain.relations import Relations, find_relations
from mice.chain.shifts import Offset, Responded, read_response, read_shift
from mice.data.column import MODELLED, Column, Kind
from mice.data.layout import Layout, can_predict, make_layout
from mice.data.numbers import holds_any_number
from mice.data.schema import carried_column, read_column
from mice.errors import MiceError
from mice.imputers import Imputer
from mice.imputers.choice import as_imputer, default_imputer
from mice.lazy import pd
from mice.parallel.columns import map_columns


@dataclass(frozen=True, eq=False)
class ColumnModel:
    imputer: Imputer
    predictors: tuple[Hashable, ...]
    bounds: Bounds | None
    offset: Offset | None


@dataclass(frozen=True, eq=False)
class Specification:
    options: Options
    frame: "pd.DataFrame"  # with any new derived columns
    columns: dict[Hashable, Column]
    values: Mapping[Hashable, Floats]  # encoded, with NaN for gaps
    missing: dict[Hashable, int]
    layout: Layout
    models: dict[Hashable, ColumnModel]  # of the columns to draw, in the order of their visits
    rules: Dependencies
    relations: list[Relations]
    events: list[Event]
    nesting: Nesting | None = None
    analysis: AnalysisModel | None = None


def specify(
    frame: pd.DataFrame, options: Options, *, every_column: bool = False, cores: int = 1
) -> Specification:
    """With `every_column`, complete columns get a model too, for gaps in rows to come."""
    per_column = isinstance(options.methods, dict)
    named = {n: as_imputer(m) for n, m in options.methods.items()} if per_column else {}
    general = None if per_column or options.methods is None else as_imputer(options.methods)
    rules, frame, probe, events = read_dependencies(frame, options)
    columns, values, missing = _read_columns(frame, probe, options, named, rules, cores)
    drawn = [
        name
        for name, column in columns.items()
        if column.kind in MODELLED and name not in rules.derived and (missing[name] or every_column)
    ]
    _refuse_unfillable_sources(rules, missing, columns)
    bounds, outside = read_bounds(frame, columns, options.bounds)
    nesting = analysis = None
    if options.cluster is not None:
        nesting = read_nesting(frame, options.cluster, columns, values)
    if options.analysis is not None:
        analysis = read_analysis(options.analysis, options.family, frame, columns, values, rules)
    row_level = {n: c for n, c in columns.items() if nesting is None or n not in nesting.upper}
    relations = [
        group.sparing(analysis.variables) if analysis else group
        for group in (_relations(row_level, values, options, rules) if drawn else [])
        if any(name in drawn for name in group.members)
    ]

    asked_for = {*(analysis.variables if analysis else ()), *options.named_predictors, *drawn}
    twins = find_twins(columns, values, asked_for)
    events += [Event(n, NOTE, f"not used: it only renames {t!r}") for n, t in twins.items()]
    predictive = [c for c in columns.values() if can_predict(c) and c.name not in twins]
    for name in options.shift:
        if columns[name].kind not in MODELLED:
            raise MiceError(f"shift names {name!r}, which is not imputed. Shift another column.")
        if missing[name]:
            column, values[Responded(name)] = read_response(frame, name, options.shift[name])
            predictive.append(column)
    layout = make_layout(predictive, values)
    observed = {name: len(frame) - missing[name] for name in drawn}
    predictors, narrowed = choose_predictors(
        observed, columns, values, layout, options, rules, relations
    )

    models = {}
    for name in _visit_order(drawn, missing, rules, relations, bounds):
        column = columns[name]
        suits = general is not None and general.objection(column) is None
        imputer = named.get(name, general if suits else None)
        if analysis is not None:
            imputer = compatible_imputer(analysis, column, values[name], imputer, name in named)
        if imputer is None:
            width = len(layout.variables(predictors[name]))
            imputer = default_imputer(column, observed[name], width)
        offset = None
        if name in options.shift:
            offset = read_shift(frame, column, imputer, options.shift[name])
        _refuse_new_values(column, imputer, offset)
        models[name] = ColumnModel(imputer, predictors[name], bounds.get(name), offset)
    events += outside + narrowed
    return Specification(
        options,
        frame,
        columns,
        values,
        missing,
        layout,
        models,
        rules,
        relations,
        events,
        nesting,
        analysis,
    )


def _read_columns(
    frame: pd.DataFrame,
    probe: pd.DataFrame,
    options: Options,
    named: Mapping[Hashable, Imputer],
    rules: Dependencies,
    cores: int,
) -> tuple[dict[Hashable, Column], dict[Hashable, Floats] | LeanValues, dict[Hashable, int]]:
    """Each column's encoding, encoded values and number of gaps."""
    computed = {name: rule(probe.copy()) for name, rule in rules.derived.items()}

    def read(item: tuple[Hashable, pd.Series]) -> tuple[Column, Floats]:
        name, series = item
        if name in options.skip or (name == options.cluster and name is not None):
            return carried_column(name, series)
        if name in computed:
            return _read_derived(name, series, computed[name])
        column, encoded = read_column(name, series, named[name].kinds if name in named else ())
        if name in options.bounds and column.kind is not Kind.CONSTANT:
            return read_column(name, series, [Kind.NUMERIC])
        return column, encoded

    columns, missing = dict[Hashable, Column](), dict[Hashable, int]()
    values = LeanValues(frame, columns) if frame.size > MOST_HELD else dict[Hashable, Floats]()
    for column, encoded in map_columns(read, frame.items(), cores):
        name = column.name
        if name in named and (objection := named[name].objection(column)):
            hint = " without bounds" if name in options.bounds else ""
            raise MiceError(
                f"The method {named[name].name!r} cannot impute column {name!r}: {objection}. "
                f"Name another method, or convert the column{hint} (for ordered labels, to an "
                "ordered pandas.Categorical)."
            )
        columns[name], values[name] = column, encoded
        missing[name] = int(np.count_nonzero(np.isnan(encoded)))
    return columns, values, missing


def _read_derived(name: Hashable, series: pd.Series, computed: pd.Series) -> tuple[Column, Floats]:
    """A derived column may take values that were never observed, so read both."""
    computed = computed.replace([np.inf, -np.inf], np.nan).dropna()
    both = pd.concat([part for part in (series.dropna(), computed) if len(part)] or [series])
    column, _ = read_column(name, both)
    if column.kind in (Kind.BINARY, Kind.CONSTANT):
        column, _ = read_column(name, both, [Kind.NUMERIC])
    if column.kind not in MODELLED:
        return carried_column(name, series)
    return replace(column, remark=""), column.encode(series)


def _refuse_unfillable_sources(
    rules: Dependencies, missing: Mapping[Hashable, int], columns: Mapping[Hashable, Column]
) -> None:
    for name, rule in rules.derived.items():
        for source in rules.roots(rule.sources):
            if missing[name] and missing[source] and columns[source].kind not in MODELLED:
                raise MiceError(
                    f"{rule.label} reads {source!r}, whose gaps are not imputed and would spread. "
                    f"Fill them first, or let {source!r} be imputed."
                )


def _refuse_new_values(column: Column, imputer: Imputer, offset: Offset | None) -> None:
    invents = offset is not None or not imputer.donates
    if column.kind is Kind.NUMERIC and invents and not holds_any_number(column.dtype):
        raise MiceError(
            f"Column {column.name!r} has dtype {column.dtype}, which can only be filled with its "
            "observed values. Convert it with pandas.to_numeric or pandas.to_datetime, or use "
            "'pmm' without a shift."
        )


def _relations(
    columns: Mapping[Hashable, Column],
    values: Mapping[Hashable, Floats],
    options: Options,
    rules: Dependencies,
) -> list[Relations]:
    eligible = [
        name
        for name, column in columns.items()
        if column.kind in (Kind.NUMERIC, Kind.BINARY)
        and can_predict(column)
        and not rules.sources(name)
    ]
    listed: Any = {} if isinstance(options.predictors, str) else options.predictors
    # A user who keeps one member out of another's model does not want it deduced from it.
    return [
        group
        for group in find_relations(eligible, values)
        if all(
            {*group.members} <= {name, *listed[name]} for name in group.members if name in listed
        )
    ]


def _visit_order(
    drawn: list[Hashable],
    missing: Mapping[Hashable, int],
    rules: Dependencies,
    relations: list[Relations],
    bounds: Mapping[Hashable, Bounds],
) -> list[Hashable]:
    """Fewest gaps first, which is exact for monotone data, but each after what constrains it."""
    needs = {}
    for name in sorted(drawn, key=lambda name: missing[name]):
        limiting = [c for c in bounds.get(name, Bounds()).columns if c in rules.derived]
        needed = rules.upstream(name).union(*(rules.upstream(c) for c in limiting))
        for group in relations:
            if name not in group.members and needed.intersection(group.members):
                needed.update(group.members)
        needs[name] = [other for other in drawn if other in needed] if needed else []
    return in_order(needs)
