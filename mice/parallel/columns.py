"""The same work on each of a long table's columns, in threads."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

# Each thread holds a few copies of its column, and all of them wait for the same memory.
_MOST_THREADS = 4


def map_columns[Item, Result](
    work: Callable[[Item], Result], columns: Iterable[Item], cores: int
) -> Iterator[Result]:
    """Like `map`: results, and the first error, come in the columns' order."""
    if cores == 1:
        yield from map(work, columns)
        return
    with ThreadPoolExecutor(min(cores, _MOST_THREADS)) as threads:
        yield from threads.map(work, columns)
