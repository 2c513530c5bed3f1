"""What the user has asked for through `n_jobs` and `joblib.parallel_config`."""

import numbers
import pickle
import sys
import warnings
from typing import Any

from mice.errors import MiceError


def check_n_jobs(n_jobs: Any) -> None:
    is_count = isinstance(n_jobs, numbers.Integral) and n_jobs != 0
    if not (is_count or n_jobs is None or (isinstance(n_jobs, str) and n_jobs == "auto")):
        raise MiceError(
            f"n_jobs must be 'auto', a number of cores, or -1 for all of them; got {n_jobs!r}."
        )


def for_joblib(n_jobs: Any) -> Any:
    return -1 if n_jobs == "auto" else n_jobs


def count_cores(n_jobs: Any) -> int:
    from joblib import effective_n_jobs

    return int(effective_n_jobs(for_joblib(n_jobs)))


def only_threads() -> bool:
    """Whether joblib is set to use no processes, as it is inside one of its own workers."""
    return bool(getattr(_backend(), "uses_threads", False))


def on_cluster(n_jobs: Any) -> bool:
    """Whether jobs go to a back end that is not joblib's own, such as Dask."""
    backend = _backend()
    is_local = backend is None or type(backend).__module__ == "joblib._parallel_backends"
    return n_jobs != 1 and not is_local


def shared(value: Any) -> Any:
    """What to pass to every job in place of `value`, so that each Dask worker fetches it once."""
    client = getattr(_backend(), "client", None)
    if client is None:
        return value
    import cloudpickle

    # Scattered data would die with its worker; the result of a task can be made again.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(pickle.loads, cloudpickle.dumps(value), pure=False)


def received(sent: Any) -> Any:
    """The value behind `shared`. While a cluster has one core, joblib runs its jobs at home."""
    return sent.result() if type(sent).__module__.startswith("distributed.") else sent


def _backend() -> Any:
    if "joblib" not in sys.modules:
        return None
    from joblib.parallel import get_active_backend

    return get_active_backend()[0]
