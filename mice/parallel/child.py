"""A second interpreter, and the loop that it runs. Pickles travel over its standard streams.

A process pool takes half as long again to start, since it also starts resource trackers.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import weakref
from contextlib import suppress
from typing import IO, Any

import cloudpickle

_IDLE_SECONDS = 300


class Child:
    """It is sent a function, then its arguments one by one, and then None. It answers each.

    The process ends with this object, after any error, and when it has long had no function.
    """

    def __init__(self, idle_seconds: float = _IDLE_SECONDS) -> None:
        # Idle BLAS threads would slow the start.
        settings = {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(idle_seconds)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | settings,
        )
        self.stop = weakref.finalize(self, _stop, self._process)

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        """Unlike `stop`, safe while another thread waits for an answer: the pipes stay open."""
        self._process.kill()

    def ask(self, *pickled: bytes) -> Any:
        """Send one pickle, whole or in pieces, and wait for the answer."""
        assert self._process.stdin and self._process.stdout
        _send(self._process.stdin, *pickled)
        return pickle.load(self._process.stdout)


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:  # leaving it closes the pipes, and waits
        process.kill()


def _send(pipe: IO[bytes], *pickled: bytes) -> None:
    pipe.writelines(pickled)
    pipe.flush()


def _serve_one_function(requests: IO[bytes], answers: IO[bytes], idle_seconds: float) -> None:
    timeout = threading.Timer(idle_seconds, os._exit, [0])
    timeout.start()
    gc.disable()  # unpickling imports libraries, and collections would slow that by a tenth
    function = pickle.load(requests)
    gc.enable()
    timeout.cancel()
    _send(answers, pickle.dumps(None))
    while (argument := pickle.load(requests)) is not None:
        _send(answers, cloudpickle.dumps(function(argument)))
    _send(answers, pickle.dumps(None))


def _serve(idle_seconds: float) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    with open(os.dup(0), "rb") as requests, open(os.dup(1), "wb") as answers:
        # What a user's function reads or prints must stay out of the pipes.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        while True:
            _serve_one_function(requests, answers, idle_seconds)


if __name__ == "__main__":
    try:
        _serve(float(sys.argv[1]))
    finally:
        os._exit(1)  # in silence: the parent does the work again, and reports any fault itself
