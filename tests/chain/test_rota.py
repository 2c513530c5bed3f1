"""The rota on a simulated clock, where every chain's sweep takes one unit of time."""

import heapq
from dataclasses import replace

import pytest

from mice.chain.rota import Rota
from mice.chain.sampler import new_chain
from mice.parallel.progress import Progress


def time_to_finish(chains, most_in_step, starts, sweeps=10):
    states = [new_chain(0, number) for number in range(chains)]
    rota = Rota(states, sweeps, most_in_step, Progress(False, chains * sweeps, "sweep"))
    rota.cores, idle, work = len(starts), [], 0
    events = [(start, core, None) for core, start in enumerate(starts)]
    while events:
        now, core, turn = heapq.heappop(events)
        if turn is not None:
            rota.give_back(
                turn._replace(states=[replace(s, sweeps=turn.stop) for s in turn.states])
            )
        idle.append(core)
        while idle and (turn := rota.take()):
            assert len(turn.states) <= most_in_step
            (start,) = {state.sweeps for state in turn.states}
            work += (length := len(turn.states) * (turn.stop - start))
            heapq.heappush(events, (now + length, idle.pop(), turn))
    assert [state.sweeps for state in states] == [sweeps] * chains
    assert work == chains * sweeps
    return now


@pytest.mark.parametrize("chains", [5, 20, 50, 301])
@pytest.mark.parametrize("most_in_step", [1, 3, 50])
@pytest.mark.parametrize("late", [0, 0.2])
def test_two_cores_finish_together(chains, most_in_step, late):
    work = 10 * chains
    assert time_to_finish(chains, most_in_step, [0, late * work]) <= 1.05 * work * (1 + late) / 2


@pytest.mark.parametrize("chains", [3, 4])
def test_a_few_long_chains_share_two_cores_evenly(chains):
    assert time_to_finish(chains, 1, [0, 0]) <= 5 * chains + 1


def test_a_chain_with_a_core_to_itself_is_not_paused():
    rota = Rota([new_chain(0, 0), new_chain(0, 1)], 10, 1, Progress())
    rota.cores = 2
    assert [rota.take().stop, rota.take().stop] == [10, 10]
