"""Numbers, dates and durations as plain floats. Times count in days."""

import datetime
import decimal
import numbers
from typing import Any

import numpy as np

from mice.arrays import Cells, Floats
from mice.lazy import pd

_DAY = np.timedelta64(1, "D")
_NUMBER_OBJECTS = {"integer", "floating", "mixed-integer-float", "decimal"}
_TIME_OBJECTS = {"datetime", "datetime64", "date", "timedelta", "timedelta64"}


def to_numbers(series: pd.Series) -> Floats | None:
    """The column as floats with NaN for gaps, or None if it holds labels."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
        return np.asarray(series.values, dtype=np.float64)
    if isinstance(dtype, pd.CategoricalDtype):
        return None
    if isinstance(dtype, pd.PeriodDtype):
        return _days(series.dt.to_timestamp())
    if dtype.kind in "iuf":
        return np.asarray(series.to_numpy(dtype=np.float64, na_value=np.nan))
    if isinstance(dtype, pd.DatetimeTZDtype) or (
        isinstance(dtype, np.dtype) and dtype.kind in "mM"
    ):
        return _days(series)
    if dtype.kind == "b" or isinstance(dtype, pd.StringDtype):
        return None
    objects = series.to_numpy(dtype=object, na_value=None)
    content = pd.api.types.infer_dtype(objects, skipna=True)
    if content in _NUMBER_OBJECTS:
        return np.asarray(objects, dtype=np.float64)
    if content in _TIME_OBJECTS:
        is_duration = content.startswith("timedelta")
        times = pd.to_timedelta(objects) if is_duration else pd.to_datetime(objects, utc=True)
        return _days(pd.Series(times))
    return None


def to_number(value: Any) -> float | None:
    """One number, date or duration on the scale of `to_numbers`."""
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return float(pd.Timedelta(value) / _DAY)
    if isinstance(value, datetime.date | np.datetime64):
        return float(_days(pd.Series([pd.Timestamp(value)]))[0])
    return float(value) if isinstance(value, numbers.Real | decimal.Decimal) else None


def holds_any_number(dtype: Any) -> bool:
    """Whether `from_numbers` can make values of this dtype. Others only reuse observed cells."""
    if isinstance(dtype, pd.ArrowDtype | pd.SparseDtype):
        return dtype.kind in "iuf"
    return dtype.kind in "iufmM"


def from_numbers(values: Floats, dtype: Any) -> Cells:
    if dtype.kind in "mM":
        zone = getattr(dtype, "tz", None)
        unit: Any = dtype.unit if zone else np.datetime_data(dtype)[0]
        ticks = np.rint(values * float(_DAY / np.timedelta64(1, unit))).astype(np.int64)
        times = ticks.view(f"{dtype.kind}8[{unit}]")
        return pd.array(times).tz_localize("UTC").tz_convert(zone) if zone else times
    if dtype.kind in "iu":
        values = np.rint(values)
    return values.astype(dtype) if isinstance(dtype, np.dtype) else pd.array(values, dtype=dtype)


def limits_of(dtype: Any) -> tuple[float, float]:
    """The range that an integer dtype can hold."""
    if dtype.kind not in "iu":
        return -np.inf, np.inf
    limits = np.iinfo(getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype)))
    return float(limits.min), float(limits.max)


def _days(times: pd.Series) -> Floats:
    if isinstance(times.dtype, pd.DatetimeTZDtype):
        times = times.dt.tz_convert(None)
    values = times.to_numpy()
    elapsed = values - np.datetime64(0, "s") if values.dtype.kind == "M" else values
    return np.asarray(elapsed / _DAY, dtype=np.float64)
