"""Dates in text. pandas guesses formats; one counts if it makes sense of a whole column."""

import re
import warnings
from typing import Any

import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from mice.errors import MiceError, listing, warn

_ISO = "ISO8601"
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# pandas guesses no format for these. With points, only dd.mm.yy: 1.2.10 is a version.
_SHORT_YEAR = re.compile(r"(\d\d?[/-](?:\d\d?|[A-Za-z]{3})[/-]|\d\d\.\d\d\.)(\d\d)(?!\d)")
_STATA = re.compile(r"\d\d[a-z]{3}\d{4}", re.I)
_ZONE = re.compile(r":\d\d(?:\.\d+)? ?(Z|[+-]\d\d:?\d\d)$")


def date_readings(name: str, cells: NDArray[Any], dayfirst: bool | None) -> dict[Any, pd.Series]:
    """The dates, by whether the day comes first. The key is None where that cannot matter."""
    readings: dict[Any, pd.Series] = {}
    for layout in _formats(cells):
        order = _day_is_first(layout)
        if order not in readings and (dayfirst is None or order in (None, dayfirst)):
            dates = _parse(cells, layout)
            if dates.notna().all():
                readings[order], fitting = dates, layout
    if readings and "%y" in fitting:
        warn(
            f"Column {name!r} has two-digit years, which were read as 1969 to 2068. If that is "
            "wrong, save the file with four-digit years."
        )
    if len(readings) > 1 and (None in readings or readings[True].equals(readings[False])):
        return {None: readings.get(None, readings.get(True))}
    return readings


def refuse_stray_dates(name: str, cells: NDArray[Any]) -> None:
    """Refuse dates of which only some can be read: as labels they would be wrongly modelled."""
    failures = [cells[_parse(cells, layout).isna()] for layout in _formats(cells)]
    sample = cells[:: 1 + len(cells) // 20]
    dates = (_formats(sample[k : k + 1]) for k in range(len(sample)))
    if failures and 2 * sum(map(bool, dates)) > len(sample):
        strays = min(failures, key=len)
        cause = (
            f"but {listing(strays, 4)} cannot be read like the others"
            if len(strays)
            else "but not in the order that dayfirst= gives"
        )
        raise MiceError(
            f"column {name!r} holds dates, {cause}. Correct that, declare codes for gaps with na= "
            f"(--na), or keep the column as text with text=[{name!r}] (--text)."
        )


def _formats(cells: NDArray[Any]) -> list[str]:
    formats = []
    for cell in cells[:: 1 + len(cells) // 4]:
        if _ISO_DATE.match(cell) and (len(cell) == 10 or ":" in cell):
            formats.append(_ISO)
        elif _STATA.fullmatch(cell):
            formats.append("%d%b%Y")
        elif 6 <= len(cell) <= 40 and len(re.findall(r"\d+", cell)) > 1:
            short = _SHORT_YEAR.match(cell)
            full = f"{short[1]}20{cell[short.start(2) :]}" if short else cell
            for dayfirst in (False, True):
                with warnings.catch_warnings(action="ignore"):  # of an order not asked for
                    layout = guess_datetime_format(full, dayfirst=dayfirst) or ""
                is_whole = "%Y" in layout and "%d" in layout and re.search("%[mbB]", layout)
                if is_whole and not re.match("%Y.?%d", layout):
                    formats.append(layout.replace("%Y", "%y") if short else layout)
    swapped = [
        layout.replace("%d", "%_").replace("%m", "%d").replace("%_", "%m")
        for layout in formats
        if _day_is_first(layout) is not None
    ]
    return list(dict.fromkeys(formats + swapped))


def _day_is_first(layout: str) -> bool | None:
    if "%m" not in layout or layout.startswith("%Y"):
        return None
    return layout.index("%d") < layout.index("%m")


def _parse(cells: NDArray[Any], layout: str) -> pd.Series:
    zones = {match and match[1] for match in map(_ZONE.search, cells)}
    dates = pd.to_datetime(
        pd.Series(cells, dtype=object), format=layout, errors="coerce", utc=len(zones) > 1
    )
    if len(zones) > 1 and None in zones:  # beside zoned times, one without a zone has no meaning
        dates = dates.where([bool(_ZONE.search(cell)) for cell in cells])
    if layout == _ISO:  # which would also take a bare 2024 for New Year's Day
        dates = dates.where([bool(_ISO_DATE.match(cell)) for cell in cells])
    return dates
