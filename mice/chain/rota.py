"""Sharing the chains' sweeps out in turns, so that all cores finish together."""

import math
from typing import NamedTuple

from mice.chain.sampler import ChainState
from mice.parallel.progress import Progress

_TURNS_LEFT = 3  # per core, when a turn is handed out


class Turn(NamedTuple):
    states: list[ChainState]  # all at one sweep
    stop: int


class Rota:
    """Replaces each of `states` as soon as it has moved on, so that its old cells are freed."""

    def __init__(
        self, states: list[ChainState], until: int, most_in_step: int, progress: Progress
    ) -> None:
        self.cores, self.sweeps_left = 1, sum(until - state.sweeps for state in states)
        self._states, self._until, self._most_in_step = states, until, most_in_step
        self._progress, self._done = progress, progress.done
        self._unassigned = self.sweeps_left
        self._unfinished = sum(state.sweeps < until for state in states)
        self._waiting: dict[int, list[int]] = {}  # the chains' numbers, by their sweep
        self._wait(states)

    @property
    def group_size(self) -> int:
        """Groups are about even, and enough for all cores."""
        rounds = math.ceil(len(self._states) / self._most_in_step / self.cores)
        size = math.ceil(len(self._states) / (rounds * self.cores))
        return min(size, math.ceil(self._unfinished / self.cores))

    def take(self, *, to_the_end: bool = False) -> Turn | None:
        """The chains that lag most go first, and turns shorten towards the end."""
        if not self._waiting:
            return None
        level = self._waiting[start := min(self._waiting)]
        numbers = level[: self.group_size]
        del level[: len(numbers)]
        if not level:
            del self._waiting[start]
        stride = math.ceil(self._unassigned / (self.cores * _TURNS_LEFT * len(numbers)))
        nothing_to_share = self.cores == 1 or self._unfinished <= self.cores
        stop = self._until if to_the_end or nothing_to_share else min(self._until, start + stride)
        self._unassigned -= len(numbers) * (stop - start)
        return Turn([self._states[number] for number in numbers], stop)

    def give_back(self, item: Turn) -> None:
        for state in item.states:
            gained = state.sweeps - self._states[state.number].sweeps
            self._done, self.sweeps_left = self._done + gained, self.sweeps_left - gained
            self._unassigned += item.stop - state.sweeps
            self._unfinished -= state.sweeps == self._until
            self._states[state.number] = state
        self._wait(item.states)
        self._progress.reach(self._done)

    def _wait(self, states: list[ChainState]) -> None:
        for state in states:
            if state.sweeps < self._until:
                self._waiting.setdefault(state.sweeps, []).append(state.number)
