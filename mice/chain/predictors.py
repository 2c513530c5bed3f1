"""Which columns predict which."""

from collections.abc import Hashable, Mapping

import numpy as np

from mice.arrays import Floats
from mice.chain.dependencies import Dependencies
from mice.chain.events import NOTE, Event
from mice.chain.options import Options
from mice.chain.relations import Relations
from mice.chain.screening import Screen
from mice.chain.shifts import Responded
from mice.data.column import Column, Kind
from mice.data.layout import MOST_INDICATORS, Layout
from mice.errors import MiceError
from mice.lazy import pd

# Unless the user lists them, a model has at most this many design variables, and beyond the
# smaller number no more than two for each observed cell.
_MOST_VARIABLES = 500
_ALWAYS_ROOM = 100
_WIDE_FACTOR = 20  # levels


def choose_predictors(
    drawn: Mapping[Hashable, int],
    columns: Mapping[Hashable, Column],
    values: Mapping[Hashable, Floats],
    layout: Layout,
    options: Options,
    rules: Dependencies,
    relations: list[Relations],
) -> tuple[dict[Hashable, tuple[Hashable, ...]], list[Event]]:
    """`drawn` counts the observed cells of each column that needs predictors."""
    listed = {} if isinstance(options.predictors, str) else options.predictors
    barred = _feedback(rules, relations)
    for name, predictors in listed.items():
        for predictor in predictors:
            _refuse_unusable(name, columns[predictor], layout, options, barred.get(name, set()))

    usable = [name for name in layout.blocks if name in columns and name not in options.by]
    responses = [name for name in layout.blocks if isinstance(name, Responded)]
    chosen, events, screen = {}, [], None
    for name, observed in drawn.items():
        excluded = {name, *barred.get(name, ())}
        candidates = [other for other in usable if other not in excluded]
        room = min(_MOST_VARIABLES, max(_ALWAYS_ROOM, 2 * observed))
        if name in listed:
            candidates = [other for other in listed[name] if other in usable]
        elif options.predictors == "screen":
            screen = screen or Screen(layout, values)
            candidates = screen.strongest(name, candidates)
        elif layout.width > room and len(layout.variables(candidates)) > room + 1:
            screen = screen or Screen(layout, values)
            candidates = screen.strongest(name, candidates, room)
            detail = f"too many predictors, so the {len(candidates)} most correlated ones are used"
            events.append(Event(name, NOTE, detail))
        chosen[name] = (*candidates, *(other for other in responses if other.column != name))
    return chosen, events


def find_twins(
    columns: Mapping[Hashable, Column], values: Mapping[Hashable, Floats], keep: set[Hashable]
) -> dict[Hashable, Hashable]:
    """Complete, wide factors that repeat an earlier one, as a code does its name."""
    first_with: dict[bytes, Hashable] = {}
    twins = {}
    for name, column in columns.items():
        is_wide = column.kind is Kind.NOMINAL and len(column.support) > _WIDE_FACTOR
        if is_wide and name not in keep and not np.isnan(values[name]).any():
            first = first_with.setdefault(pd.factorize(values[name])[0].tobytes(), name)
            if first != name:
                twins[name] = first
    return twins


def _feedback(rules: Dependencies, relations: list[Relations]) -> dict[Hashable, set[Hashable]]:
    """For each column, those that rest on it. Their predicting it would feed it its own past."""
    barred: dict[Hashable, set[Hashable]] = {}
    for name in (*rules.derived, *rules.gates):
        upstream = rules.upstream(name)
        for group in relations:
            if upstream.intersection(group.members):
                upstream.update(group.members)
        for source in upstream:
            barred.setdefault(source, set()).add(name)
    return barred


def _refuse_unusable(
    name: Hashable, predictor: Column, layout: Layout, options: Options, barred: set[Hashable]
) -> None:
    if predictor.name == name:
        cause = "it is the column itself"
    elif predictor.name in options.by or predictor.name == options.cluster:
        return
    elif predictor.name in options.skip:
        cause = "it is in skip, so it is neither imputed nor used"
    elif predictor.name in barred:
        cause = f"it is derived from or gated by {name!r}, and would feed back into it"
    elif predictor.name in layout.blocks:
        return
    elif predictor.kind is Kind.NOMINAL:
        cause = f"it has more than {MOST_INDICATORS} levels"
    else:
        cause = f"it is {predictor.kind}, and tells the rows nothing in common"
    raise MiceError(
        f"predictors[{name!r}] names {predictor.name!r}, but {cause}. Remove it from the list."
    )
