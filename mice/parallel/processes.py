"""Helper processes. They outlive a run, so that the next one finds them ready."""

import itertools
import os
import pickle
from collections.abc import Callable
from typing import Any

_IDLE_SECONDS = 300
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}  # its idle threads would slow the start
_idle: list[Any] = []
_serials = itertools.count()
# In a helper process: the job that it was sent last, under its serial number.
_held: dict[int, Callable[[Any], Any]] = {}

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def has_idle_process() -> bool:
    return bool(_idle)


def start_processes(job: Callable[[Any], Any], count: int) -> list["Process"]:
    """None at all if the job cannot be sent, as when a user's function holds a lock."""
    import cloudpickle

    try:
        pickled = cloudpickle.dumps(job)
    except Exception:
        return []
    return [Process(pickled) for _ in range(count)]


class Process:
    """A helper that runs a pickled function in another process, which is sent it only once."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled, self._serial = pickled, next(_serials)
        self._busy: Any = None

    def __enter__(self) -> Callable[[Any], Any]:
        from joblib.externals.loky import ProcessPoolExecutor

        try:
            self._executor = _idle.pop()
        except IndexError:
            self._executor = ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, env=_ENVIRONMENT)
        self._executor.submit(_hold, self._serial, self._pickled).result()
        return self._call

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            self._executor.submit(_forget)
            _idle.append(self._executor)

    def interrupt(self) -> None:
        """Kill the process if it is in the middle of a job."""
        if self._busy is not None and not self._busy.done():
            self._executor.shutdown(wait=False, kill_workers=True)

    def _call(self, item: Any) -> Any:
        self._busy = self._executor.submit(_run, self._serial, item)
        if (result := self._busy.result()) is None:  # loky renews a process that has grown
            self._busy = self._executor.submit(_run, self._serial, item, self._pickled)
            result = self._busy.result()
        return result


def _hold(serial: int, pickled: bytes) -> None:
    _forget()
    _held[serial] = pickle.loads(pickled)


def _forget() -> None:
    _held.clear()


def _run(serial: int, item: Any, pickled: bytes | None = None) -> Any:
    if pickled is not None:
        _hold(serial, pickled)
    return _held[serial](item) if serial in _held else None
