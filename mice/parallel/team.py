"""A queue of jobs that the calling thread works through, with whatever helpers join it.

A pool would leave the caller idle for the second that its processes take to start. Here nothing
waits for a helper, so asking for help costs next to nothing.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from typing import Generic, TypeVar

Item = TypeVar("Item")
# Entering it makes a helper ready, and gives its way of doing a job.
Helper = AbstractContextManager[Callable[[Item], Item]]


class Team(Generic[Item]):
    def __init__(
        self, handed_out: Callable[[Item], Item], finished: Callable[[Item], list[Item]]
    ) -> None:
        """Items pass through `handed_out`. `finished` takes a result, and gives what is left."""
        self._handed_out, self._finished = handed_out, finished
        self._queue: deque[Item] = deque()
        self._busy, self._closed, self._changed = 0, False, threading.Condition()

    def recruit(self, helper: Helper[Item]) -> None:
        threading.Thread(target=self._help, args=(helper,), daemon=True).start()

    def work(self, job: Callable[[Item], Item], items: Iterable[Item]) -> None:
        """Return once all items have finished."""
        with self._changed:
            self._queue.extend(items)
            self._changed.notify_all()
        while self._do_one(job, stop=lambda: not (self._queue or self._busy)):
            pass

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _help(self, helper: Helper[Item]) -> None:
        # A helper that fails leaves. Its item goes back in the queue, so that a fault of the job
        # itself comes up in the calling thread, and a lost process costs only time.
        with suppress(BaseException), helper as job:
            while self._do_one(job, stop=lambda: self._closed):
                pass

    def _do_one(self, job: Callable[[Item], Item], stop: Callable[[], bool]) -> bool:
        with self._changed:
            # The timeout lets Ctrl-C through on every platform.
            while not self._changed.wait_for(lambda: stop() or self._queue, timeout=0.2):
                pass
            if stop():
                return False
            item = self._handed_out(self._queue.popleft())
            self._busy += 1
        is_result = False
        try:
            item, is_result = job(item), True
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()
                if not is_result:
                    self._queue.appendleft(item)
                else:
                    self._queue.extend(self._finished(item))
        return True
