"""What happened in a run, as records and as one warning."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from mice.display import plural
from mice.errors import warn
from mice.lazy import pd

# Events of this kind are recorded, but are not worth a warning.
NOTE = "note"
_MOST_LINES = 30


class Event(NamedTuple):
    column: Hashable
    event: str
    detail: str
    chain: int | None = None
    sweep: int | None = None


def event_table(events: Iterable[Event]) -> pd.DataFrame:
    table = pd.DataFrame(list(events), columns=Event._fields, dtype=object)
    return table.astype({"chain": "Int64", "sweep": "Int64"})


def warn_of(events: Iterable[Event]) -> None:
    counts = Counter((e.column, e.detail) for e in events if e.event != NOTE)
    lines = [
        f"Column {column!r}: {detail}" + (f" ({plural(count, 'time')})." if count > 1 else ".")
        for (column, detail), count in counts.items()
    ]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"... and {len(lines) - _MOST_LINES} more in imp.events."]
    if lines:
        warn("\n".join(lines))
