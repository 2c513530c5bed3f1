"""Parquet and Feather files, which state their own types."""

import json
from pathlib import Path

import pandas as pd

from mice.io.files import library
from mice.io.readers.settings import Settings

# Parquet keeps the levels of text categories only, so exports list the others under this key.
LEVELS = b"mice.levels"


def read_arrow(path: Path, settings: Settings) -> pd.DataFrame:
    module = "pyarrow.parquet" if path.suffix.lower() == ".parquet" else "pyarrow.feather"
    table = library(module, "arrow", "Reading Parquet or Feather").read_table(path)
    frame = table.to_pandas(date_as_object=False)
    for name, column in zip(table.column_names, table.columns, strict=True):
        is_whole = pd.ArrowDtype(column.type).kind in "iu"
        if is_whole and name in frame and frame[name].abs().max() >= 2**53 and column.null_count:
            frame[name] = pd.array(column.to_pylist())  # floats would round these
    for name, about in json.loads((table.schema.metadata or {}).get(LEVELS, "{}")).items():
        if name in frame:
            cells = pd.Categorical(frame[name])
            if cells.categories.isin(about["categories"]).all():
                frame[name] = cells.set_categories(about["categories"], about["ordered"])
    settings.require_names(frame)
    for name in frame:
        if settings.codes(name):
            frame[name] = settings.blank_codes(name, frame[name])
    return frame
