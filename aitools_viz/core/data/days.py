"""Dates as days since 1970, and back: from moments in any zone, and from numbers such as 20240131."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

MICROSECONDS_A_DAY = 86_400e6
_LIKELY_DIGITS = 1800_01_01, 2200_01_01
_NO_DATE, _NO_END = 0, 9999_99_99
"""Placeholders among dates typed as digits. They count as the days just outside the years 1 to 9999."""
_BEFORE, _AFTER = (float(np.datetime64(day).astype(np.int64)) for day in ("0000-12-31", "10000-01-01"))


def days_of(column: pd.Series, zone: Any, by_local_clock: bool = False) -> np.ndarray:
    """Text must have the year first, since 01/02/2024 is ambiguous. A time without a zone is taken to be in `zone`."""
    if column.dtype.kind != "M" or isinstance(column.dtype, pd.ArrowDtype):
        column = column.astype(object).where(column.notna(), None)
    readable = column.mask(column.map(types.is_number), None) if column.dtype == object else column
    moments = (
        pd.to_datetime(readable, utc=True, format="ISO8601", errors="coerce").dt.tz_localize(None).dt.as_unit("us")
    )
    if (is_wrong := moments.isna() & column.notna()).any():
        raise ValueError(f"{column[is_wrong].iloc[0]!r} is not written like 2024-01-31")
    if zone is not None and not isinstance(column.dtype, pd.DatetimeTZDtype):
        is_local = np.array([pd.Timestamp(value).tzinfo is None for value in column])
        moments = moments.mask(is_local, _in_zone(moments, zone).dt.tz_convert(None))
    if by_local_clock:
        moments = moments.dt.tz_localize("UTC").dt.tz_convert(zone).dt.tz_localize(None)
    return np.where(moments.isna(), np.nan, moments.to_numpy().astype(np.int64) / MICROSECONDS_A_DAY)


def moments_of(days: np.ndarray, zone: Any, by_local_clock: bool = False) -> pd.Series:
    moments = pd.Series(microseconds(days).astype("datetime64[us]"))
    if zone is None:
        return moments
    return _in_zone(moments, zone) if by_local_clock else moments.dt.tz_localize("UTC").dt.tz_convert(zone)


def microseconds(days: np.ndarray) -> np.ndarray:
    """Far from 1970 a float of days is off by some of them, so a moment that is as good as a whole second is one."""
    seconds = np.round(days * 86_400)
    return np.where(seconds / 86_400 == days, seconds * 1e6, np.round(days * MICROSECONDS_A_DAY))


def _in_zone(clock: pd.Series, zone: Any) -> pd.Series:
    return clock.dt.tz_localize(zone, ambiguous=np.ones(len(clock), bool), nonexistent="shift_forward")


def days_of_digits(numbers: np.ndarray) -> np.ndarray:
    """A number that is no date falls half way between the dates around it, so that the order is kept.

    >>> days_of_digits(np.array([19700131, 19700160, 19700201, np.nan])).tolist()
    [30.0, 30.5, 31.0, nan]
    """
    year, rest = np.divmod(np.clip(np.nan_to_num(numbers), 1_00_00, 9999_99_99), 10_000)
    month, day = np.divmod(rest, 100)
    months = (12 * (year - 1970) + np.clip(month, 1, 12) - 1).astype(np.int64)
    first, following = ((months + k).astype("datetime64[M]").astype("datetime64[D]").astype(float) for k in (0, 1))
    days = np.clip(first + np.where(month < 1, 0, np.where(month > 12, 99, day)) - 1, first - 0.5, following - 0.5)
    days = np.select([numbers <= _NO_DATE, numbers >= _NO_END], [_BEFORE, _AFTER], days)
    return np.where(np.isfinite(numbers), days, numbers)


def digits_of(days: np.ndarray) -> np.ndarray:
    dates = np.round(np.where(np.isfinite(days), days, 0)).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    year, month = np.divmod(months.astype(np.int64), 12)
    digits = 10_000 * (year + 1970) + 100 * (month + 1) + (dates - months).astype(np.int64) + 1
    digits = np.select([np.round(days) <= _BEFORE, np.round(days) >= _AFTER], [_NO_DATE, _NO_END], digits)
    return np.where(np.isfinite(days), digits, days)


def are_digit_dates(numbers: np.ndarray) -> bool:
    """Whether all are dates such as 20240131, most of them of our own centuries, or placeholders."""
    if not len(numbers := numbers[(numbers != _NO_DATE) & (numbers != _NO_END)]):
        return False
    if numbers.min() < 1_01_01 or not _LIKELY_DIGITS[0] <= np.quantile(numbers, 0.25) <= _LIKELY_DIGITS[1]:
        return False
    return bool((digits_of(days_of_digits(numbers)) == numbers).all())
