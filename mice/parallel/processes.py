"""Helper processes. They outlive a run, so that the next one finds them ready."""

import io
import itertools
import os
import pickle
import sys
import sysconfig
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

_IDLE_SECONDS = 300
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}  # its idle threads would slow the start
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_NEVER_OWN = ("mice", "__main__")  # what a script or notebook defines is sent as it stands
_idle: list[Any] = []
_serials = itertools.count()
# In a helper process: the job that it was sent last, under its serial number.
_held: dict[int, Callable[[Any], Any]] = {}

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def has_idle_process() -> bool:
    return bool(_idle)


def start_processes(job: Callable[[Any], Any], count: int, *, insist: bool) -> list["Process"]:
    """None if the job cannot be sent, as when a user's function holds a lock.

    Another process imports the user's own modules anew, and so misses whatever has been set in them
    since. Jobs that use one stay here unless the user insists.
    """
    file = io.BytesIO()
    pickler = _Pickler(file)
    try:
        pickler.dump(job)
    except Exception:
        return []
    if pickler.found_own_module and not insist:
        return []
    pickled = file.getvalue()
    return [Process(pickled, keep=not pickler.found_own_module) for _ in range(count)]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    found_own_module = False

    def persistent_id(self, value: object) -> None:
        if isinstance(value, type | FunctionType):
            value = sys.modules.get(value.__module__)
        if isinstance(value, ModuleType) and value.__name__.split(".")[0] not in _NEVER_OWN:
            file = getattr(value, "__file__", None) or _STANDARD_LIBRARY
            is_installed = file.startswith(_STANDARD_LIBRARY) or "-packages" in file
            self.found_own_module |= not is_installed


class Process:
    """A helper that runs a pickled function in another process, which is sent it only once."""

    def __init__(self, pickled: bytes, *, keep: bool) -> None:
        """Without `keep`, it ends with the run: it would not see a module that is reloaded."""
        self._pickled, self._keep, self._serial = pickled, keep, next(_serials)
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
        if failure is None and self._keep:
            self._executor.submit(_forget)
            _idle.append(self._executor)
        else:
            self._executor.shutdown(wait=False)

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
