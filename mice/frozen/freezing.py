"""Running the chains on a training table, and keeping every column's model."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mice.chain.compiling import compile_program
from mice.chain.events import warn_of
from mice.chain.groups import read_groups
from mice.chain.memory import require_memory
from mice.chain.options import Options
from mice.chain.review import describe_plan, review
from mice.chain.rules import Rule, probe_frame
from mice.chain.runner import run_chains
from mice.chain.sampler import new_chain
from mice.chain.specification import Specification, specify
from mice.data.column import Kind
from mice.data.numbers import to_numbers
from mice.errors import MiceError
from mice.frozen.equations import Freezer
from mice.frozen.model import FrozenModel
from mice.imputers import PMM
from mice.parallel.backends import check_n_jobs
from mice.parallel.threads import single_threaded

_TRIAL_ROWS = 6
_DONOR_SHARE = 0.1


def freeze(
    frame: pd.DataFrame,
    options: Options,
    m: int,
    sweeps: int | None,
    seed: int,
    n_jobs: Any,
    *,
    to_average: bool = False,
) -> FrozenModel:
    """Run m chains for `sweeps` sweeps (None: until they settle), and fit each one's models.

    `to_average` says that many draws will be averaged, which calls for more donors.
    """
    check_n_jobs(n_jobs)
    with single_threaded():
        spec = specify(frame, options, every_column=True)
        _require_row_wise_rules(spec)
        # Each chain's donors, and its design while they are chosen, count as filled cells.
        cells = len(frame) * (len(spec.models) + spec.layout.width // 2)
        affordable = require_memory(len(frame), spec.layout.width, cells, m)
        program = compile_program(spec)
    sweeps = 1 if program.one_pass_is_exact else sweeps
    chains = [new_chain(seed, number) for number in range(m)]
    chains, unsettled, _ = run_chains(program, chains, sweeps, n_jobs, affordable, "auto")

    with single_threaded():
        freezer = Freezer(_with_more_donors(spec) if to_average else spec, chains, seed)
        groups = freezer.groups()
    events = [*review(spec), *program.events, *unsettled, *freezer.fallbacks]
    events += [event for chain in chains for event in chain.events]
    warn_of(events)
    constants = frozenset(
        name
        for name, column in spec.columns.items()
        if column.kind is Kind.CONSTANT and not spec.missing[name] and not spec.rules.sources(name)
    )
    return FrozenModel(
        options=options,
        inputs=tuple(frame.columns),
        columns=spec.columns,
        dtypes=dict(spec.frame.dtypes),
        layout=spec.layout,
        rules=spec.rules,
        relations=spec.relations,
        bounds={name: model.bounds for name, model in spec.models.items()},
        constants=constants,
        habits=freezer.habits(),
        groups=groups,
        m=m,
        seed=seed,
        sweeps=chains[0].sweeps,
        plan=describe_plan(spec),
        events=tuple(events),
    )


def _with_more_donors(spec: Specification) -> Specification:
    """However many draws come from five donors, their mean is as noisy as that of five rows."""
    models, options = dict(spec.models), spec.options
    rows = len(spec.frame) / len(read_groups(spec.frame, options.by))
    for name, model in spec.models.items():
        if model.imputer == PMM():
            observed = rows * (1 - spec.missing[name] / len(spec.frame))
            donors = max(PMM().donors, round(_DONOR_SHARE * observed))
            models[name] = replace(model, imputer=PMM(donors=donors))
    return replace(spec, models=models)


def _require_row_wise_rules(spec: Specification) -> None:
    for rule in (*spec.rules.derived.values(), *spec.rules.gates.values()):
        if not _is_row_wise(rule, probe_frame(spec.frame[list(rule.sources)])):
            raise MiceError(
                f"{rule.label} gives a row another result alone than among other rows, so it "
                "cannot be applied to new rows. Replace means, ranks or quantiles in it by fixed "
                "numbers, or compute the column in a later step of the pipeline."
            )


def _is_row_wise(rule: Rule, probe: pd.DataFrame) -> bool:
    together = rule(probe.copy())
    rows = np.unique(pd.factorize(together)[0], return_index=True)[1][:_TRIAL_ROWS]
    try:
        alone = pd.concat([rule(probe.iloc[[row]].reset_index(drop=True)) for row in rows])
    except MiceError:
        return False
    together = together.iloc[rows]
    numbers, expected = to_numbers(alone), to_numbers(together)
    if numbers is None or expected is None:
        return bool(np.array_equal(*(s.to_numpy(object, na_value=None) for s in (alone, together))))
    return bool(np.allclose(numbers, expected, rtol=1e-6, atol=0, equal_nan=True))
