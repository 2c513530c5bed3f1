"""Stata, SPSS and SAS files, with their value labels and missing codes, through pyreadstat."""

from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from mice.io.files import library
from mice.io.origin import Origin
from mice.io.readers.settings import Settings

LABELLED = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_labelled(path: Path, settings: Settings) -> pd.DataFrame:
    pyreadstat = library("pyreadstat", "stats", "Reading Stata, SPSS or SAS files")
    reader = LABELLED[path.suffix.lower()]
    options: dict[str, Any] = {"encoding": settings.encoding} if settings.encoding else {}
    if reader == "read_sav":  # only then are the declared codes listed
        options["user_missing"] = True
    frame, about = getattr(pyreadstat, reader)(path, dates_as_pandas_datetime=True, **options)
    settings.require_names(frame)

    columns, codes = {}, {}
    for name, series in frame.items():
        if about.readstat_variable_types[name] == "string":
            series = series.mask(series == "")
        elif series.dtype == object:  # whole numbers with gaps
            series = pd.Series(series.tolist())
        declared = about.missing_ranges.get(name, [])
        series = _blank(name, series, declared, settings)
        labels = _labels(
            name, about.variable_value_labels.get(name, {}), series, settings, declared
        )
        # Labels on some values only, such as a scale's two ends, leave a number a number.
        if labels and series.dropna().isin(list(labels)).all():
            ordered = about.variable_measure.get(name) == "ordinal"
            dtype = pd.CategoricalDtype(list(labels.values()), ordered=ordered)
            columns[name] = settings.blank_codes(name, series.map(labels).astype(dtype))
        elif labels:
            columns[name] = series.mask(series.map(labels).isin(settings.codes(name)))
        else:
            columns[name] = series
        if labels and series.dtype.kind in "iuf":
            codes[name] = {label: code for code, label in labels.items()}
    frame = pd.DataFrame(columns)
    descriptions = {name: text for name, text in about.column_names_to_labels.items() if text}
    Origin(descriptions=descriptions, codes=codes).attach(frame)
    return frame


def _blank(name: str, series: pd.Series, declared: list[Any], settings: Settings) -> pd.Series:
    for limits in declared:
        low, high = limits["lo"], limits["hi"]
        series = series.mask(series == low if low == high else series.between(low, high))
    return settings.blank_codes(name, series)


def _labels(
    name: str, labels: dict[Any, str], series: pd.Series, settings: Settings, declared: list[Any]
) -> dict[Any, str]:
    """The labels of the codes that are not missing, in their order and each distinct."""
    is_number = series.dtype.kind in "iuf"
    codes = sorted(code for code in labels if isinstance(code, str) != is_number)
    if not codes or series.dtype.kind in "mM":
        return {}
    present = _blank(name, pd.Series(codes), declared, settings).notna()
    codes = [code for code, is_present in zip(codes, present, strict=True) if is_present]
    uses = Counter(labels[code] for code in codes)
    return {
        code: labels[code]
        if uses[labels[code]] == 1
        else f"{labels[code]} ({code:{'g' if is_number else ''}})"
        for code in codes
    }
