"""What a format's writer provides, and the column types that all of them start from."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from mice.arrays import Cells
from mice.chain.long import R_TAGS
from mice.errors import MiceError
from mice.io.readers.columns import reads_back

if TYPE_CHECKING:
    from mice.io.layouts import Arranged

# One array for each field. The arrays may be the user's own, and are never written to.
type Table = list[Cells]

_FROM_OBJECTS = {
    "boolean": "boolean",
    "integer": "Int64",
    "floating": "float64",
    "mixed-integer-float": "float64",
    "empty": "float64",
    "date": "datetime64[us]",
    "timedelta": "timedelta64[us]",
}


@dataclass(frozen=True)
class Field:
    """One column of a file.

    `kind` is "whole", "number", "boolean", "category", "text", "date", "time" (a date with a time
    of day), "zoned" or "duration". `labels` maps codes to value labels, where those are written.
    """

    name: str
    kind: str = ""
    description: str = ""
    known_codes: Mapping[str, float] = field(default_factory=dict)
    labels: Mapping[Any, str] = field(default_factory=dict)
    ordered: bool = False
    arrow_type: Any = None


class Writer(ABC):
    program: ClassVar[str]
    tags: ClassVar[tuple[str, str]] = R_TAGS
    most_rows: ClassVar[float] = np.inf
    most_columns: ClassVar[float] = np.inf

    def __init__(self) -> None:
        self.notes: list[str] = []
        self.guard_formulas = True

    def allowed(self, name: str, suffix: str = "") -> str:
        """The nearest name that the format allows, ending in `suffix`."""
        return (name + suffix).strip() or "column"

    def key(self, name: str) -> str:
        """Names with one key are the same name to the format."""
        return name

    @abstractmethod
    def prepare(self, field: Field, pool: pd.Series, imputed: bool) -> tuple[Field, pd.Series]:
        """Turn all the values of a column, from every table, into what `write` takes."""

    @abstractmethod
    def write(self, path: Path, fields: list[Field], tables: Iterable[Table]) -> None: ...

    def command(self, path: Path, arranged: "Arranged") -> str:
        return ""

    def require_room(self, rows: int, columns: int) -> None:
        for count, most, what in (
            (rows, self.most_rows, "rows"),
            (columns, self.most_columns, "columns"),
        ):
            if count > most:
                raise MiceError(
                    f"The file would have {count:,} {what}, and {self.program} holds {most:,}. "
                    "Export to .csv or .parquet, or with layout='separate'."
                )

    def note(self, field: Field, text: str) -> None:
        self.notes.append(f"Column {field.name!r} {text}.")

    def reads_back(self, field: Field, texts: pd.Series) -> bool:
        """Whether a format without types keeps these distinct texts. If not, that is noted."""
        if (texts == "").any():
            self.note(field, "has empty text, which reads back as a gap")
        if not (unchanged := reads_back(texts[texts != ""])):
            self.note(field, f"reads back unchanged only with text=[{field.name!r}]")
        return unchanged

    def as_text(self, field: Field, pool: pd.Series, what: str) -> tuple[Field, pd.Series]:
        self.note(field, f"is written as text, because {self.program} cannot hold {what}")
        return replace(field, kind="text"), to_text(pool)

    def plain(self, field: Field, pool: pd.Series) -> tuple[Field, pd.Series]:
        """The column in one of a few plain dtypes, with its kind."""
        if isinstance(pool.dtype, pd.SparseDtype):
            pool = pool.sparse.to_dense()
        if isinstance(pool.dtype, pd.ArrowDtype):
            pool = _from_arrow(pool)
        if isinstance(pool.dtype, pd.CategoricalDtype):
            return replace(field, kind="category", ordered=bool(pool.dtype.ordered)), pool
        if pool.dtype == object:
            pool = _from_objects(pool)
        kind = _kind(pool)
        if kind is None:
            if pd.api.types.infer_dtype(pool) not in ("string", "decimal"):
                return self.as_text(field, pool, f"its values ({pool.dtype})")
            return replace(field, kind="text"), to_text(pool)
        if kind == "number" and not isinstance(pool.dtype, np.dtype):
            pool = pd.Series(pool.to_numpy(pool.dtype.numpy_dtype, na_value=np.nan))
        return replace(field, kind=kind), pool


def to_text(pool: pd.Series) -> pd.Series:
    cells = zip(pool.tolist(), pool.isna().tolist(), strict=True)
    return pd.Series([None if is_gap else str(cell) for cell, is_gap in cells], dtype=object)


def to_floats(pool: pd.Series) -> pd.Series:
    if pool.dtype == np.float64:
        return pool
    return pd.Series(pool.to_numpy(dtype=np.float64, na_value=np.nan))


def is_too_long(field: Field, pool: pd.Series, digits: float = 2**53) -> bool:
    """Whether a column has whole numbers that a float would round."""
    return field.kind == "whole" and bool((to_floats(pool).abs() >= digits).any())


def without_levels(pool: pd.Series) -> pd.Series:
    return pool.astype(object) if isinstance(pool.dtype, pd.CategoricalDtype) else pool


def _kind(pool: pd.Series) -> str | None:
    if isinstance(pool.dtype, pd.DatetimeTZDtype):
        return "zoned"
    if pool.dtype.kind == "M":
        return "date" if pool.dt.normalize().equals(pool) else "time"
    return {"b": "boolean", "i": "whole", "u": "whole", "f": "number", "m": "duration"}.get(
        pool.dtype.kind
    )


def _from_arrow(pool: pd.Series) -> pd.Series:
    import pyarrow

    cells = pyarrow.array(pool.array)
    if pool.dtype.kind in "iu":
        return pool.astype("UInt64" if pool.dtype.kind == "u" else "Int64")
    return cells.to_pandas()


def _from_objects(pool: pd.Series) -> pd.Series:
    content = pd.api.types.infer_dtype(pool.dropna())
    cells = pool.where(pool.notna(), None)
    try:
        if content in ("datetime", "datetime64"):
            return pd.to_datetime(cells)
        return cells.astype(_FROM_OBJECTS[content]) if content in _FROM_OBJECTS else pool
    except OverflowError, TypeError, ValueError:  # huge integers, or mixed time zones
        return pool
