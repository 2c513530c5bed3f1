"""Derived columns and follow-up questions: what each rests on, and what follows from that."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import numpy as np

from mice.chain.events import Event
from mice.chain.options import Options
from mice.chain.rules import Rule, compute_new_columns, probe_frame, read_rule
from mice.data.frames import as_series, cells_of
from mice.data.numbers import to_numbers
from mice.display import plural
from mice.errors import MiceError
from mice.lazy import pd


@dataclass(frozen=True)
class Dependencies:
    derived: dict[Hashable, Rule]
    gates: dict[Hashable, Rule]

    def sources(self, name: Hashable) -> list[Hashable]:
        rules = (self.derived.get(name), self.gates.get(name))
        return [source for rule in rules if rule for source in rule.sources]

    def upstream(self, name: Hashable) -> set[Hashable]:
        """Every column that this one is computed from or gated by, however indirectly."""
        return {found for s in self.sources(name) for found in (s, *self.upstream(s))}

    def roots(self, names: Iterable[Hashable]) -> set[Hashable]:
        """These columns, with each derived one replaced by what it is computed from."""
        return {
            root
            for name in names
            for root in (self.roots(self.derived[name].sources) if name in self.derived else [name])
        }


def read_dependencies(
    frame: pd.DataFrame, options: Options
) -> tuple[Dependencies, pd.DataFrame, pd.DataFrame, list[Event]]:
    """The rules; the table with new derived columns; its probe; and what is worth a warning."""
    if not (options.derived or options.only_if):
        return Dependencies({}, {}), frame, frame, []
    probe = probe_frame(frame)
    new = compute_new_columns(probe, options.derived)
    rules = Dependencies(
        {n: read_rule(f"derived[{n!r}]", f, probe) for n, f in options.derived.items()},
        {n: read_rule(f"only_if[{n!r}]", f, probe) for n, f in options.only_if.items()},
    )
    in_order({name: rules.sources(name) for name in (*rules.derived, *rules.gates)})

    frame, events = frame.copy(), []
    other_probe = probe_frame(frame, seed=1)
    compute_new_columns(other_probe, options.derived)
    for name in new:
        # A new column is known where it comes out the same whatever fills the gaps.
        known = frame[list(rules.roots([name]))].notna().all(axis=1).to_numpy()
        known = known & same_cells(probe[name], other_probe[name])
        if name in rules.gates:
            known = np.zeros(len(frame), dtype=bool)
        frame[name] = blank_out(probe[name], ~known).set_axis(frame.index)
    for name, rule in rules.derived.items():
        if name not in new and (count := _disagreements(frame, name, rule(probe.copy()), rule)):
            detail = (
                f"{plural(count, 'observed cell')} differ from what {rule.label} gives; "
                "check its formula and units"
            )
            events.append(Event(name, "disagreement", detail))
    return rules, frame, probe, events


def in_order(needs: Mapping[Hashable, Iterable[Hashable]]) -> list[Hashable]:
    """The keys in their own order, but each after the keys that it needs."""
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        cycle = " -> ".join(repr(name) for name in error.args[1])
        raise MiceError(
            f"These columns depend on each other in a cycle: {cycle}. Change derived, only_if or "
            "bounds so that one of them stands on its own."
        ) from None
    ordered: dict[Hashable, None] = {}

    def place(name: Hashable) -> None:
        if name in needs and name not in ordered:
            for needed in needs[name]:
                place(needed)
            ordered[name] = None

    for name in needs:
        place(name)
    return list(ordered)


def same_cells(first: pd.Series, second: pd.Series) -> np.ndarray:
    both = pd.factorize(pd.concat([first, second], ignore_index=True))[0].reshape(2, -1)
    return np.asarray(both[0] == both[1])


def blank_out(series: pd.Series, gaps: np.ndarray) -> pd.Series:
    """The series with gaps, in a nullable dtype if its own cannot hold them."""
    cells = cells_of(series)
    if gaps.any() and isinstance(cells, np.ndarray) and cells.dtype.kind in "iub":
        cells = pd.array(cells)
    positions = np.where(gaps, -1, np.arange(len(series)))
    return as_series(pd.api.extensions.take(cells, positions, allow_fill=True), series.index)


def _disagreements(frame: pd.DataFrame, name: Hashable, computed: pd.Series, rule: Rule) -> int:
    """How many observed cells differ by more than rounding, if most do."""
    known = frame[[name, *rule.sources]].notna().all(axis=1).to_numpy()
    observed, computed = frame[name][known], computed[known]
    ours, theirs = to_numbers(computed), to_numbers(observed)
    if ours is None or theirs is None or not known.any():
        differs = np.asarray(observed, dtype=object) != computed.to_numpy(object, na_value=None)
    else:
        rounding = 1.0 if (theirs == np.rint(theirs)).all() and theirs.std() > 2 else 0.0
        differs = np.abs(ours - theirs) > max(0.1 * theirs.std(), rounding, 1e-9)
    return int(differs.sum()) if differs.sum() > known.sum() / 4 else 0
