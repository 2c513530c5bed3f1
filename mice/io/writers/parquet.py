"""Parquet, in row groups of one table or of several small ones."""

import json
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mice.data.frames import as_series, frame_of
from mice.io.files import library
from mice.io.readers.arrow import LEVELS
from mice.io.writers.writer import Field, Table, Writer

_CELLS_IN_A_GROUP = 1_000_000


class Parquet(Writer):
    program = "Parquet"

    def __init__(self) -> None:
        super().__init__()
        self._arrow = library("pyarrow", "arrow", "Writing Parquet")

    def prepare(self, field: Field, pool: pd.Series, imputed: bool) -> tuple[Field, pd.Series]:
        if isinstance(pool.dtype, pd.SparseDtype):
            pool = pool.sparse.to_dense()
        if isinstance(pool.dtype, pd.ArrowDtype) and "<" in pool.dtype.name:
            # pandas cannot read back the name of a nested Arrow dtype.
            pool = self._arrow.array(pool.array).to_pandas()
        if isinstance(pool.dtype, pd.CategoricalDtype):
            levels = pool.cat.categories
            if pd.api.types.infer_dtype(levels) not in ("string", "integer", "floating", "boolean"):
                pool = pool.cat.rename_categories([str(level) for level in levels])
            return field, pool
        try:
            cells = self._arrow.array(pool, from_pandas=True)
        except self._arrow.ArrowException, OverflowError, TypeError:
            return self.as_text(field, pool, f"its values ({pool.dtype})")
        return replace(field, arrow_type=cells.type if pool.dtype == object else None), pool

    def write(self, path: Path, fields: list[Field], tables: Iterable[Table]) -> None:
        parquet = library("pyarrow.parquet", "arrow", "Writing Parquet")
        tables = iter(tables)
        first = next(tables)
        group = [self._converted(first, fields)]
        schema = self._schema(
            frame_of([cells[:0] for cells in first], group[0].column_names), group[0]
        )
        size = max(_CELLS_IN_A_GROUP // (len(first[0]) * len(fields)), 1)
        del first
        with parquet.ParquetWriter(path, schema) as file:
            while True:
                group += (self._converted(t, fields) for t in islice(tables, size - len(group)))
                if not group:
                    break
                file.write_table(self._arrow.concat_tables(group))
                group.clear()

    def _converted(self, table: Table, fields: list[Field]) -> Any:
        # One table alone may not show a column's type, as when it has only gaps there.
        arrays = [
            self._arrow.array(
                cells if isinstance(cells, np.ndarray) else as_series(cells),
                field.arrow_type,
                from_pandas=True,
            )
            for cells, field in zip(table, fields, strict=True)
        ]
        return self._arrow.table(arrays, [field.name for field in fields])

    def _schema(self, empty: pd.DataFrame, first: Any) -> Any:
        """The types, with the metadata from which pandas and `mice.read` restore the dtypes."""
        schema = self._arrow.Table.from_pandas(empty, first.schema, preserve_index=False).schema
        return schema.with_metadata({**schema.metadata, LEVELS: json.dumps(_levels(empty))})


def _levels(table: pd.DataFrame) -> dict[str, Any]:
    return {
        name: {"categories": dtype.categories.tolist(), "ordered": bool(dtype.ordered)}
        for name, dtype in table.dtypes.items()
        if isinstance(dtype, pd.CategoricalDtype)
    }
