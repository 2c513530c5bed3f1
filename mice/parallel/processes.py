"""Helper processes. They outlive a run, so that the next one finds them ready."""

import os
import pickle
import sys
import sysconfig
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from mice.parallel.child import Child

type Reducers = dict[type, Callable[[Any], Any]]

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_NEVER_OWN = ("mice", "__main__")  # what a script or notebook defines is sent as it stands
_idle: list[Child] = []

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def has_idle_process() -> bool:
    return any(child.is_alive() for child in _idle)


def start_processes(
    job: Callable[[Any], Any], count: int, *, insist: bool, reducers: Reducers | None = None
) -> list[Process]:
    """None if the job cannot be sent, as when a user's function holds a lock.

    Another process imports the user's own modules anew, and so misses whatever has been set in them
    since. Jobs that use one stay here unless the user insists. `reducers` say how to pickle some
    classes for this journey.
    """
    if getattr(sys, "frozen", False):  # a bundled application would start itself again
        return []
    pickled = _Pieces()
    pickler = _Pickler(pickled, reducers or {})
    try:
        pickler.dump(job)
    except Exception:
        return []
    if pickler.found_own_module and not insist:
        return []
    return [Process(pickled, keep=not pickler.found_own_module) for _ in range(count)]


class _Pieces(list[bytes]):
    """A file that copies nothing: a pickler writes each large array as a view of its memory."""

    write = list.append


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: _Pieces, reducers: Reducers) -> None:
        self.dispatch_table = cloudpickle.Pickler.dispatch_table | reducers
        self.found_own_module = False
        super().__init__(file)

    def persistent_id(self, value: object) -> None:
        if isinstance(value, type | FunctionType):
            value = sys.modules.get(value.__module__)
        if isinstance(value, ModuleType) and value.__name__.split(".")[0] not in _NEVER_OWN:
            file = getattr(value, "__file__", None) or _STANDARD_LIBRARY
            is_installed = file.startswith(_STANDARD_LIBRARY) or "-packages" in file
            self.found_own_module |= not is_installed


class Process:
    """A helper that runs a pickled function in another process, which is sent it only once."""

    def __init__(self, pickled: list[bytes], *, keep: bool) -> None:
        """Without `keep`, it ends with the run: it would not see a module that is reloaded."""
        self._pickled, self._keep, self._is_busy = pickled, keep, False

    def __enter__(self) -> Callable[[Any], Any]:
        self._child = _idle_child() or Child()
        self._child.ask(*self._pickled)
        return self._call

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None and self._keep:
            self._child.ask(pickle.dumps(None))
            _idle.append(self._child)
        else:
            self._child.stop()

    def interrupt(self) -> None:
        """Kill the process if it is in the middle of a job."""
        if self._is_busy:
            self._child.kill()

    def _call(self, item: Any) -> Any:
        self._is_busy = True
        result = self._child.ask(cloudpickle.dumps(item))
        self._is_busy = False
        return result


def _idle_child() -> Child | None:
    with suppress(IndexError):
        while not (child := _idle.pop()).is_alive():
            pass
        return child
    return None
