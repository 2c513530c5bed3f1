"""Follow-up questions (`only_if`): where they apply, and what their answers say about the gate."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from mice.arrays import Floats, Mask
from mice.chain.events import Event
from mice.chain.proposal import FORBIDDEN, LogWeights
from mice.chain.snapshot import Snapshot
from mice.chain.table import Place, Table
from mice.chain.workspace import Workspace
from mice.display import plural
from mice.errors import MiceError
from mice.lazy import pd


@dataclass(frozen=True, eq=False)
class Habits:
    """What a whole table shows about how a follow-up is filled in."""

    fillers: list[float]  # values such as 0 or 99 that mostly stand for "not applicable"
    filler_may_be_answer: bool
    vouchers: list[Hashable]  # the deeper follow-ups whose answers show that it applies
    chances: Floats | None = None  # as `FollowUp.chances` gives them; None draws them anew


@dataclass(frozen=True, eq=False)
class FollowUp:
    """One follow-up column. As a factor, it weighs the values of its gate's missing cells.

    If answers show some gates to be open, then a blank is evidence for a closed one. So each row
    is weighed by the chance of what it holds, given an open or a closed gate.
    """

    name: Hashable
    roots: set[Hashable]  # the columns that the gate rests on
    uncertain: Mask  # one of those is imputed here
    possible: Mask  # the follow-up applies, or may
    answered: Mask  # its observed cells, or those of its own follow-ups, show that it applies
    filler: Mask
    habits: Habits

    @property
    def informs_gate(self) -> bool:
        return bool(((self.answered | self.filler) & self.uncertain).any())

    def chances(self, is_open: Mask | None, rng: np.random.Generator) -> Floats:
        """Drawn chances of a blank, an answer and a filler (columns) if closed or open (rows)."""
        counts, holds = np.zeros((2, 3)), self.answered + 2 * self.filler
        if is_open is not None:
            np.add.at(counts, (1 * is_open[self.uncertain], holds[self.uncertain]), 1)
        possible = [[1, 0, bool(self.habits.fillers)], [1, 1, self.habits.filler_may_be_answer]]
        weights = rng.gamma(counts + 1) * possible
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def prepare(self, workspace: Workspace, place: Place, rng: np.random.Generator) -> LogWeights:
        table, cells, chances = workspace.table, workspace.cells.copy(), self.habits.chances
        if chances is None:
            started = not np.isnan(cells[place.slots]).all()
            is_open = Snapshot(table, cells).applies(self.name) if started else None
            chances = self.chances(is_open, rng)
        log_chances = np.where(chances > 0, np.log(chances + 1e-300), FORBIDDEN)
        if_closed, if_open = log_chances[:, (self.answered + 2 * self.filler)[place.rows]]

        def log_weights(candidates: Floats) -> Floats:
            weights = np.empty(candidates.shape)
            for number, candidate in enumerate(candidates):
                cells[place.slots] = candidate
                applies = Snapshot(table, cells).applies(self.name)[place.rows]
                weights[number] = np.where(applies, if_open, if_closed)
            return weights

        return log_weights


def read_follow_ups(
    table: Table, learnt: Mapping[Hashable, Habits] | None = None
) -> tuple[dict[Hashable, FollowUp], list[Event]]:
    """With habits `learnt` from another table, each row is read on its own."""
    follow_ups: dict[Hashable, FollowUp] = {}
    events: list[Event] = []
    # The deepest come first, because their answers vouch for the questions above them.
    for name in sorted(table.rules.gates, key=lambda name: -len(table.rules.upstream(name))):
        gate = table.rules.gates[name]
        roots = table.rules.roots(gate.sources)
        uncertain = np.zeros(table.rows, dtype=bool)
        for source in gate.sources:
            if source in table.gaps:
                uncertain |= np.isnan(table.values[source])
        as_observed = pd.concat(
            {source: table.originals[source] for source in gate.sources}, axis=1
        )
        applies = gate.holds(as_observed)
        observed = ~np.isnan(table.values[name])
        closed = observed & ~uncertain & ~applies
        is_open = observed & ~uncertain & applies
        if learnt is None and closed.any() and not is_open.any():
            raise MiceError(
                f"{gate.label} is false wherever {name!r} is observed. Check the rule, and the "
                "spelling of the labels in it."
            )
        if learnt is None:
            fillers = _fillers(table.values[name], closed, is_open)
            vouchers = [
                deeper.name
                for deeper in follow_ups.values()
                if name in deeper.roots
                and not (deeper.possible & ~deeper.uncertain)[~observed].any()
            ]
            in_answers = bool(np.isin(table.values[name][is_open], fillers).any())
        habits = Habits(fillers, in_answers, vouchers) if learnt is None else learnt[name]
        filler = np.isin(table.values[name], habits.fillers) & ~is_open
        answered = observed & ~closed & ~filler
        for voucher in habits.vouchers:
            answered |= follow_ups[voucher].answered & ~observed
        follow_ups[name] = FollowUp(
            name, roots, uncertain, uncertain | applies, answered, filler, habits
        )
        if stray := int((closed & ~filler).sum()):
            detail = f"kept {plural(stray, 'observed cell')} where {gate.label} is false"
            events.append(Event(name, "not applicable", detail))
    return follow_ups, events


def _fillers(values: Floats, closed: Mask, is_open: Mask) -> list[float]:
    seen, counts = np.unique(values[closed], return_counts=True)
    elsewhere = pd.Series(values[is_open]).value_counts().reindex(seen, fill_value=0)
    return list(seen[(counts > elsewhere.to_numpy()) & (counts > closed.sum() / 4)])
