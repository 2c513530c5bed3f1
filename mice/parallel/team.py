"""Jobs that the calling thread works through, with whatever helpers join it.

A pool would leave the caller idle while its processes start. Here nothing waits for a helper, so
asking for help costs next to nothing.
"""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Protocol

# Entering it makes a helper ready, and gives its way of doing a job.
type Helper[Item] = AbstractContextManager[Callable[[Item], Item]]


class Jobs[Item](Protocol):
    """Its methods are called one at a time."""

    def take(self) -> Item | None:
        """The next job, if one can start now."""

    def give_back(self, item: Item) -> None:
        """Receive a job's result or, if it failed, the job itself."""


class Team[Item]:
    def __init__(self) -> None:
        self._jobs: Jobs[Item] | None = None
        self._busy, self._closed, self._changed = 0, False, threading.Condition()

    def recruit(self, helper: Helper[Item]) -> None:
        threading.Thread(target=self._help, args=(helper,), daemon=True).start()

    def work(self, run: Callable[[Item], Item], jobs: Jobs[Item]) -> None:
        """Return once all jobs have finished."""
        with self._changed:
            self._jobs = jobs
            self._changed.notify_all()
        while self._do_one(run, stop=lambda: not self._busy):
            pass

    def close(self) -> None:
        with self._changed:
            self._jobs, self._closed = None, True
            self._changed.notify_all()

    def _help(self, helper: Helper[Item]) -> None:
        # A helper that fails leaves. Its job is given back, so that a fault of the job itself
        # comes up in the calling thread, and a lost process costs only time.
        with suppress(BaseException), helper as run:
            while self._do_one(run, stop=lambda: self._closed):
                pass

    def _do_one(self, run: Callable[[Item], Item], stop: Callable[[], bool]) -> bool:
        with self._changed:
            while (jobs := self._jobs) is None or (item := jobs.take()) is None:
                if stop():
                    return False
                self._changed.wait(0.2)  # the timeout lets Ctrl-C through on every platform
            self._busy += 1
        try:
            item = run(item)
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()
                jobs.give_back(item)
        return True
