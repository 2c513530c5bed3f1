"""A run's memory: refusing one that cannot fit, and reusing what a step frees."""

from functools import cache

import numpy as np
import psutil

from mice.errors import MiceError

_GIB = 2**30
_BYTES_PER_CHAIN = 2000
KEPT_BYTES = 2**24


@cache
def keep_freed_memory() -> None:
    """Spare each step from fetching its arrays' pages anew, which can take a third of a run.

    glibc hands freed memory back to the system until it has seen a block as large freed (see
    M_MMAP_THRESHOLD in mallopt(3)). This block is never touched, so it costs nothing.
    """
    np.empty(KEPT_BYTES, np.uint8)


def require_memory(rows: int, variables: int, cells: int, chains: int) -> int:
    """How many chains can run at once within the machine's memory. None is an error."""
    # Each filled cell is held once and, while a run is extended, twice. A running chain holds the
    # design, copies of the rows that it fits, and a few cross-product matrices.
    stored = chains * (16 * cells + _BYTES_PER_CHAIN)
    running = 8 * (3 * rows * variables + 3 * variables**2)
    memory = int(psutil.virtual_memory().total)
    if stored + running > memory:
        advice = (
            f"Lower m (now {chains:,})"
            if stored > running
            else f"Use fewer rows, or skip= wide columns (they make {variables:,} design variables)"
        )
        raise MiceError(
            f"This run needs about {(stored + running) / _GIB:,.1f} GiB of memory "
            f"({stored / _GIB:,.1f} for the imputed cells, {running / _GIB:,.1f} for a running "
            f"chain), and the machine has {memory / _GIB:,.1f} GiB. {advice}."
        )
    return max(1, min(chains, (memory * 3 // 4 - stored) // running))
