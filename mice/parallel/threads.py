"""Keeping numerical libraries to one thread. More would sum in another order, so that results
would depend on the number of cores, and would compete with the other chains."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

_LOCK = threading.Lock()
_blas_limits: list[Any] = []


@contextmanager
def single_threaded() -> Iterator[None]:
    # BLAS's limit belongs to the process, so the last thread to leave must be the one to lift it.
    with _LOCK:
        blas, openmp = _libraries(len(sys.modules))
        _blas_limits.append(_blas_limits[0] if _blas_limits else blas.limit(limits=1))
    try:
        with openmp.limit(limits=1):
            yield
    finally:
        with _LOCK:
            limit = _blas_limits.pop()
            if not _blas_limits:
                limit.restore_original_limits()


@lru_cache(maxsize=1)
def _libraries(_modules: int) -> tuple[Any, Any]:
    """Only a library that is loaded can be found, so look again after an import."""
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    loaded = ThreadpoolController()
    return loaded.select(user_api="blas"), loaded.select(user_api="openmp")
