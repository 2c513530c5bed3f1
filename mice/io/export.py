"""`Imputations.export`: the completed tables, in a file that other programs read."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from mice.chain.imputations import Imputations
from mice.display import Printable, Summary, plural
from mice.errors import MiceError, listing, require_choice, warn
from mice.io.files import FilePath, as_path, replacing, require_writable
from mice.io.layouts import LAYOUTS, Layout, arrange
from mice.io.writers.delimited import Csv, Tsv
from mice.io.writers.parquet import Parquet
from mice.io.writers.spss import Spss
from mice.io.writers.stata import Stata
from mice.io.writers.workbook import Workbook
from mice.io.writers.writer import Writer

_WRITERS: dict[str, type[Writer]] = {
    ".csv": Csv,
    ".tsv": Tsv,
    ".parquet": Parquet,
    ".xlsx": Workbook,
    ".dta": Stata,
    ".sav": Spss,
}


@dataclass(frozen=True, repr=False)
class Export(Printable):
    """What was written.

    Attributes
    ----------
    paths
        The files.
    renamed
        {column: its name in the file}, for the names that had to change.
    notes
        What the format could not hold as it was, and what was written instead.
    command
        How to read the file in the program that it is meant for.
    """

    paths: tuple[Path, ...]
    renamed: Mapping[Hashable, str]
    notes: tuple[str, ...]
    command: str

    def summary(self) -> Summary:
        first, last = self.paths[0], self.paths[-1]
        files = first if first == last else f"{plural(len(self.paths), 'file')}, {first} to {last}"
        return Summary((f"Wrote {files}.", *self._changes, *filter(None, [self.command])))

    @property
    def _changes(self) -> list[str]:
        names = (f"Column {old!r} is named {new!r}." for old, new in self.renamed.items())
        return [*names, *self.notes]


def export(
    imp: Imputations,
    path: FilePath,
    *,
    layout: str = "long",
    include_original: bool | None = None,
    imputation: str | None = None,
    row: str | None = None,
    guard_formulas: bool = True,
) -> Export:
    """Write the completed tables. A file appears whole or not at all.

    Parameters
    ----------
    path
        Its extension names the format: .csv, .tsv, .parquet, .xlsx, .dta (Stata) or .sav (SPSS).
    layout
        "long" stacks the tables. "wide" adds m columns for each imputed one, x_1 to x_m.
        "separate" writes one file per table, with its number added to the name.
    include_original
        Whether to write the incomplete data too, as number 0. Default: yes, except for "separate".
    imputation, row
        The names of the columns that tag each row. Default: those that suit the format.
    guard_formulas
        In CSV and TSV, put an apostrophe before text that a spreadsheet would run, such as "=1+1".
        `mice.read` takes it off again; other programs do not.

    Returns
    -------
    Export
        The files, and any names or values that the format made it change.
    """
    target = as_path(path)
    writer = writer_for(target, imp._data)
    writer.guard_formulas = guard_formulas
    require_choice("layout", layout, LAYOUTS)
    if include_original is None:
        include_original = layout != "separate"
    tags = (imputation or writer.tags[0], row or writer.tags[1])
    arranged = arrange(imp, writer, Layout(layout, include_original, *tags))
    paths = [target]
    if layout == "separate":
        digits = len(str(len(imp)))
        paths = [target.with_stem(f"{target.stem}_{n:0{digits}}") for n in arranged.numbers]
    for file in paths:
        require_writable(file, imp._data)
    writer.require_room(arranged.rows, len(arranged.fields))
    with replacing(paths) as drafts:
        for draft, tables in zip(drafts, arranged.files(), strict=True):
            writer.write(draft, arranged.fields, tables)
    command = writer.command(target, arranged) if include_original else ""
    written = Export(tuple(paths), arranged.renamed, tuple(writer.notes), command)
    if changes := written._changes:
        rest = [f"The result lists {len(changes) - 10} more changes."] if changes[10:] else []
        warn(" ".join([f"In {target.name}:", *changes[:10], *rest]))
    return written


def writer_for(path: Path, data: pd.DataFrame) -> Writer:
    """The format's writer, once it is clear that the file can be written."""
    if path.suffix.lower() not in _WRITERS:
        raise MiceError(
            f"Cannot tell the format of {path.name!r}. End its name with {listing(_WRITERS)} or, "
            "to keep the chains too, save it as a .mice file."
        )
    require_writable(path, data)
    return _WRITERS[path.suffix.lower()]()
