"""Where the table lies among the rows of a text file or a sheet."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mice.display import plural
from mice.errors import MiceError, listing, warn
from mice.io.readers.settings import GAP_AMONG_NUMBERS, GAP_WORDS, QUOTED, Settings

_SAMPLE = 200
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
# A word, a sign or, for no unit, a dash; perhaps in brackets.
_UNIT = re.compile(r"(?!inf(inity)?$)[(\[]?([^\W\d]|[%°]|[$€£\u2013-][)\]]?$)", re.I)
_TOTAL = re.compile(
    r"(grand |column )?(totals?|totale|totaal|sum|summe|somme|suma|gesamt|mean|average):?", re.I
)


@dataclass(frozen=True)
class Grid:
    rows: Sequence[Sequence[Any]]
    lines: Sequence[int]
    unit: str  # what the format calls a line

    def place(self, position: int) -> str:
        return f"{self.unit} {self.lines[position]}"


@dataclass(frozen=True)
class Table:
    """Cells as the file holds them. A first column without a name labels the rows."""

    names: list[str]
    cells: NDArray[Any]
    lines: Sequence[int]
    unit: str


def find_table(grid: Grid, settings: Settings) -> Table:
    rows = grid.rows
    held = [k for k, row in enumerate(rows) if row and (str(row[0]).strip() or _is_filled(row))]
    if not held:
        raise MiceError("it holds no cells. Save or export it again.")
    top = _header(grid, held, settings.header)
    body = [k for k in held if k > top]
    body = body[: max(len(body) - (settings.footer or 0), 0)]
    if not body:
        raise MiceError("it has no rows below the column names.")
    if top < 0:
        names = [f"x{number + 1}" for number in range(len(rows[body[0]]))]
    else:
        names = [_text(cell) for cell in rows[top]]
    while not names[-1]:
        names.pop()
    if settings.footer is None and len(names) > 1:
        _refuse_footer(grid, body)
    if len(names) == 1:  # here an empty line is a gap
        body = list(range(top + 1 if top >= 0 else body[0], body[-1] + 1))
    cells = _rectangle(grid, body, len(names))

    unnamed = [j for j, name in enumerate(names) if not name]
    empty = [j for j in unnamed if not _is_filled(cells[:, j])]
    kept = [j for j in range(len(names)) if j not in empty]
    if lost := [j for j in kept[1:] if not names[j]]:
        raise MiceError(
            f"column {lost[0] + 1} has values, but no name on {grid.place(top)}. Name it or, if "
            "the names are elsewhere, give their line with header= (--header)."
        )
    if empty:
        names, cells = [names[j] for j in kept], cells[:, kept]
    if settings.header is None:
        _refuse_values_as_names(names, cells, grid.place(top))
        _refuse_units(names, cells, grid, body[0], top, settings)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise MiceError(
            f"{grid.place(top)} repeats the column name {listing(repeated)}. Rename one or, if the "
            "names are elsewhere, give their line with header= (--header)."
        )
    if blank := sorted(k for k in set(range(body[0], body[-1])) - set(body) if len(rows[k]) > 1):
        warn(
            f"Left out {plural(len(blank), 'row')} of empty cells, the first on "
            f"{grid.place(blank[0])}. To keep a row in which nothing is observed, write NA in it."
        )
    return Table(names, cells, [grid.lines[k] for k in body], grid.unit)


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return unicodedata.normalize("NFC", str(cell).strip())


def _is_filled(row: Iterable[Any]) -> bool:
    return any(map(_text, row))


def _header(grid: Grid, held: list[int], line: int | None) -> int:
    """The first row that spans the table. Titles, notes and group names fill half of it at most."""
    if line == 0:
        return -1
    if line is not None:
        if (top := next((k for k in held if grid.lines[k] == line), None)) is None:
            raise MiceError(f"header={line}, but {grid.unit} {line} holds no names.")
        return top
    filled = [{j for j, cell in enumerate(grid.rows[k]) if _text(cell)} for k in held[:_SAMPLE]]
    counts = Counter(j for columns in filled for j in columns)
    used = {j for j, count in counts.items() if count > 1} or set(counts)
    for position, following, columns in zip(held, held[1:], filled, strict=False):
        stands_apart = following > position + 1 and len(columns) < len(used) - (0 not in columns)
        spans = 2 * len(columns) > len(used) or columns == used - {min(used)}
        if spans and not stands_apart:
            return position
    return held[0]


def _rectangle(grid: Grid, body: list[int], width: int) -> NDArray[Any]:
    rows = [grid.rows[k] or [""] for k in body]
    for position, row in zip(body, rows, strict=True):
        if len(row) < width or (len(row) > width and _is_filled(row[width:])):
            raise MiceError(
                f"{grid.place(position)} has {plural(len(row), 'cell')} for "
                f"{plural(width, 'column name')}; it starts with {_text(row[0])[:30]!r}. Mend it, "
                "or say where the table is with header=, footer= or delimiter= (--header, "
                "--footer, --delimiter)."
            )
    return np.array([row[:width] for row in rows], dtype=object)


def _refuse_footer(grid: Grid, body: list[int]) -> None:
    """Totals and notes below a table would be analysed as cases."""
    last = len(body)
    for count, position in enumerate(reversed(body[1:][-10:]), 1):
        row = grid.rows[position]
        (column, first), *others = ((j, _text(cell)) for j, cell in enumerate(row) if _text(cell))
        above = (grid.rows[k][column : column + 1] for k in body[: last - count])
        is_total = _TOTAL.fullmatch(first) and not any(first in cells for cells in above)
        is_note = not others and " " in first and body[last - count - 1] < position - 1
        if is_total or is_note:
            raise MiceError(
                f"{grid.place(position)} ({first[:30]!r}) looks like a total or a note. "
                f"Leave it out with footer={count} (--footer {count}), or keep it with footer=0."
            )
        if others:
            return


def _refuse_units(
    names: list[str], cells: NDArray[Any], grid: Grid, first: int, top: int, settings: Settings
) -> None:
    """Units or question texts under the names would be a case, and would turn numbers into text."""
    words = []
    for name, column in zip(names, cells[:_SAMPLE].T, strict=True):
        gaps = {*GAP_WORDS, *settings.codes(name)}
        texts = (_text(cell).removeprefix(QUOTED) for cell in column)
        if _NUMBER.fullmatch(word := next(texts)):
            return
        if word in gaps or name in settings.text or GAP_AMONG_NUMBERS.fullmatch(word):
            continue
        if _UNIT.match(word):
            below = [bool(_NUMBER.fullmatch(text)) for text in texts if text not in gaps]
            words += [word] if len(below) > 2 and all(below) else []
    if words:
        raise MiceError(
            f"{grid.place(first)} has text ({listing(words, 4)}) where the rows below have "
            "numbers, like a row of units. Delete that row, declare a code for gaps with na= "
            f"(--na), or keep the row as a case with header={grid.lines[top]} (--header)."
        )


def _refuse_values_as_names(names: list[str], cells: NDArray[Any], place: str) -> None:
    numbers = [float(name.replace(",", ".")) for name in names if _NUMBER.fullmatch(name)]
    are_years = all(number in range(1800, 2200) for number in numbers)
    are_steps = len(numbers) > 2 and np.diff(numbers).min() == np.diff(numbers).max() > 0
    if are_years or are_steps or numbers == [0, 1]:
        numbers = []
    recurring = sum(
        not _NUMBER.fullmatch(name) and name in map(_text, cells[:_SAMPLE, j])
        for j, name in enumerate(names)
        if name
    )
    if 2 * len(numbers) >= len(names) or 2 * (recurring + len(numbers)) > len(names):
        raise MiceError(
            f"{place} ({listing(names, 4)}) looks like values, or recurs among them. Give the line "
            "of the column names with header= (--header), or header=0 if there are none."
        )
