"""The plan as its reader sees it: what is done to each column, and why."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from mice.display import Printable, Summary


@dataclass(frozen=True)
class ColumnPlan:
    """What is done to one column.

    Attributes
    ----------
    kind
        "numeric", "binary", "nominal", "ordinal", or one of the kinds that are not modelled:
        "text", "constant", "empty", "skipped" and "cluster".
    missing
        The number of gaps in the data.
    method
        The method's name, "derived", or "" if nothing is filled in.
    predictors
        The columns that its model uses or, if it is derived, that it is computed from.
    note
        Why it was left, or which rules apply to it.
    """

    name: Hashable
    kind: str
    missing: int
    method: str = ""
    predictors: tuple[Hashable, ...] = ()
    note: str = ""


@dataclass(frozen=True, repr=False, eq=False)
class Plan(Printable, Mapping[Hashable, ColumnPlan]):
    """A read-only mapping from each column's name to its `ColumnPlan`."""

    columns: tuple[ColumnPlan, ...]

    def __getitem__(self, name: Hashable) -> ColumnPlan:
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[Hashable, ColumnPlan]:
        return {column.name: column for column in self.columns}

    def __iter__(self) -> Iterator[Hashable]:
        return (column.name for column in self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def table(self) -> pd.DataFrame:
        rows = [(c.kind, c.missing, c.method, list(c.predictors), c.note) for c in self.columns]
        index = pd.Index(list(self), name="column", tupleize_cols=False)
        return pd.DataFrame(rows, index, ["kind", "missing", "method", "predictors", "note"])

    def summary(self) -> Summary:
        table = self.table.drop(columns="note")
        table["predictors"] = [self._brief(column) for column in self.columns]
        notes = (f"{column.name}: {column.note}." for column in self.columns if column.note)
        return Summary((table, *notes))

    def _brief(self, column: ColumnPlan) -> str:
        if len(column.predictors) <= 4:
            return ", ".join(map(str, column.predictors))
        used = {column.name, *column.predictors}
        unused = [str(name) for name in self if name not in used]
        if len(unused) > 3:
            return f"{len(column.predictors)} columns"
        return "all but " + ", ".join(unused) if unused else "all others"
