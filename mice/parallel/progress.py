"""A progress bar, which also tells other threads when their run has been interrupted."""

import sys
from typing import Any

from mice.errors import require_choice

_PROGRESS_DELAY = 2.0


class Cancelled(BaseException):
    """Ends a worker thread whose run has been interrupted."""


class Progress:
    """Counts finished work. A copy sent to another process counts nothing."""

    def __init__(self, show: Any = False, total: int = 0, unit: str = "") -> None:
        require_choice("progress", show, ("auto", True, False))
        self.done, self._closed, self._bar = 0, False, None
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        if show is True or (show == "auto" and watched):
            from tqdm import tqdm

            delay = _PROGRESS_DELAY if show == "auto" else 0
            self._bar = tqdm(total=total, unit=unit, desc="mice", delay=delay, leave=show is True)

    def __call__(self, finished: int) -> None:
        if self._closed:
            raise Cancelled
        if finished:
            self.done += finished
            if self._bar is not None:
                self._bar.update(finished)

    def reach(self, done: int) -> None:
        self(max(done - self.done, 0))

    def expect(self, total: int) -> None:
        if self._bar is not None:
            self._bar.total = total

    def __reduce__(self) -> tuple[Any, ...]:
        return Progress, ()

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        if self._bar is not None:
            self._bar.close()
