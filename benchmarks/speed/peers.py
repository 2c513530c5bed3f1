"""Other packages' CPU seconds per chain and sweep of a ten-sweep run, with set-up included.

Each runs `sweeps` sweeps, which are scaled to ten with the set-up counted once.
"""

import warnings
from functools import partial

from benchmarks.speed.measuring import cpu_seconds, run_r

SWEEPS = 10


def r_mice(frame, m, sweeps, call="impute(data)"):
    """The seconds, and R's peak megabytes of vectors. `impute` stands for `mice` in the call."""
    ordered = [name for name in frame if getattr(frame[name].dtype, "ordered", False)]
    return run_r("impute.R", frame, m, sweeps, call, *ordered)


def statsmodels(frame, sweeps):
    from statsmodels.imputation.mice import MICEData

    return _scaled(partial(MICEData, frame), lambda data: data.update_all(sweeps), sweeps)


def miceforest(frame, sweeps):
    from miceforest import ImputationKernel

    start = partial(ImputationKernel, frame, random_state=1)
    return _scaled(start, lambda kernel: kernel.mice(sweeps, num_threads=1), sweeps)


def iterative_imputer(frame, sweeps):
    from sklearn.impute import IterativeImputer

    def run(sweeps):
        IterativeImputer(sample_posterior=True, max_iter=sweeps, random_state=1).fit_transform(
            frame
        )

    run(0)
    set_up = cpu_seconds(partial(run, 0))
    return (cpu_seconds(partial(run, sweeps), at_least=1) - set_up) / sweeps + set_up / SWEEPS


def _scaled(start, sweep, sweeps):
    with warnings.catch_warnings(action="ignore"):
        state = start()
        return cpu_seconds(partial(sweep, state)) / sweeps + cpu_seconds(start) / SWEEPS
