"""Dates from the ways that people write them."""

import numpy as np
import pandas as pd

from aitools_viz.core.data.cells import headings

ISO = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
DIGITS = r"\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
WEEKDAY = r"(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
ORDINAL = "(?:st|nd|rd|th)"
_NAMED = (
    rf"(?:{WEEKDAY})?(?:\d\d?(?:{ORDINAL} |[- /]|\. ){_MONTH}(?:[- /]|, )(?:\d\d)?\d\d"
    rf"|{_MONTH} \d\d?{ORDINAL}?,? \d{{4}})|\d\d{_MONTH}\d{{4}}"
)
_EASTERN = r"\d{4}年\d\d?月\d\d?日"
DATE = rf"(?:{ISO}|{DIGITS}|{_NAMED}|{_EASTERN})(?:(?:T|,? )\d\d?:\d\d[0-9:.]* ?(?:[AaPp][Mm]|Z|UTC|[-+][0-9:]+)?)?"
DURATION = r"(?:\d{1,4} days?,? )?\d{1,4}:[0-5]\d:[0-5]\d(?:\.\d{1,6})?"
SERIAL = r"[1-6]\d{4}(?:[.,]\d+)?"
"""A spreadsheet's count of days, from 1927 to 2091."""

SERIAL_ZERO = pd.Timestamp("1899-12-30")
ORDERS = {"dmy": ["%d %m %Y", "%d %m %y"], "mdy": ["%m %d %Y", "%m %d %y"], "ymd": ["%y %m %d"]}

_CLEAR = ["%Y %m %d", "%d %b %Y", "%d %B %Y", "%d %b %y", "%d %B %y", "%b %d %Y", "%B %d %Y"]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S %f", " %I:%M %p", " %I:%M:%S %p"]
_SHORT_YEAR = rf"(?:{WEEKDAY})?\d\d?{ORDINAL}?[- /.] ?(?:\d\d?|{_MONTH}),?[- /.]\d\d(?:[^\d:]|$)"
_YEARS_AHEAD = 20
_PLAINER = (
    (f"^{WEEKDAY}|日", ""),
    (rf"(\d){ORDINAL}", r"\1"),
    (r"^(\d\d)([A-Za-z]{3,9})(\d)", r"\1 \2 \3"),
    (r"(?i:sept)\b", "Sep"),
    (r"[-/., 年月]+", " "),
)
"""Replacements that leave only the fields of a date, with a space between them."""


def readings(texts: pd.Series, orders: list[str]) -> dict[str | None, pd.Series]:
    """The readings of `texts` that leave the fewest NaT, by their order. The key is None where it plays no part.

    A year of two digits lies from 1969 to 2068, until `in_century` moves it.
    """
    is_iso = texts.str.match(ISO)
    has_zone = texts[is_iso].str.contains(r":\d\d[0-9:.]* ?(?:Z|UTC|[-+][0-9:]+)$").any()
    iso = texts.where(is_iso).str.replace(" ?UTC$", "Z", regex=True)
    moments = pd.to_datetime(iso, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    if (is_serial := texts.str.fullmatch(SERIAL)).any():
        days = texts[is_serial].str.replace(",", ".").astype(float)
        moments[is_serial] = from_serials(days).dt.tz_localize("UTC")
    moments = _filled(moments, texts, _CLEAR)
    found: dict[str | None, pd.Series] = {None: moments}
    if texts.str.match(DIGITS).where(~is_iso, False).any():
        found = {order: _filled(moments, texts, ORDERS[order]) for order in orders}
    most = max(reading.count() for reading in found.values())
    found = {
        order: own if has_zone else own.dt.tz_localize(None) for order, own in found.items() if own.count() == most
    }
    if "ymd" in found and len(found) > 1 and not _may_be_year_first(texts, found):
        del found["ymd"]
    return found


def _may_be_year_first(texts: pd.Series, found: dict[str | None, pd.Series]) -> bool:
    """Days taken for years scatter a column over decades. Few people put the year first, except with dashes."""
    spans = {order: moments.max() - moments.min() for order, moments in found.items()}
    own, other = spans.pop("ymd"), min(spans.values())
    return own <= 2 * other if texts.str.match(r"\d\d-").any() else 2 * own < other


def _filled(moments: pd.Series, texts: pd.Series, days: list[str]) -> pd.Series:
    """Fill the gaps of `moments` from the texts that are in one of the formats."""
    moments = moments.copy()
    left = texts[moments.isna()]
    if left.empty:
        return moments
    for pattern, plain in _PLAINER:
        left = left.str.replace(pattern, plain, regex=True)
    colons = set(left.str.count(":").unique())
    for form in (day + time for day in days for time in _TIMES if time.count(":") in colons):
        if left.empty:
            break
        # A failing format is slow, so each is first tried on a spread of the texts.
        if pd.to_datetime(left.iloc[:: len(left) // 100 + 1], format=form, errors="coerce").notna().any():
            parsed = pd.to_datetime(left, format=form, errors="coerce", utc=True).dropna().dt.as_unit("us")
            moments.loc[parsed.index] = parsed
            left = left.drop(parsed.index)
    return moments


def are_serials(name: str, days: np.ndarray, is_expected: bool) -> bool:
    """Whether numbers are a spreadsheet's dates. Under a name such as "start", only those of 2000 to 2039 are."""
    if is_expected or headings.is_date_name(name):
        return bool(days.min() > 60 and days.max() < 80_000 and np.median(days) >= 10_000)
    words = headings.words_of(name)
    return bool(words) and headings.EVENT.issuperset(words) and bool(days.min() >= 36_526 and days.max() < 51_136)


def from_serials(days: pd.Series) -> pd.Series:
    """A spreadsheet's dates, to the second.

    >>> str(from_serials(pd.Series([45593.5]))[0])
    '2024-10-28 12:00:00'
    """
    return (SERIAL_ZERO + pd.to_timedelta((days * 86_400).round(), unit="s")).dt.as_unit("us")


def has_short_year(texts: pd.Series) -> np.ndarray:
    return texts.str.match(_SHORT_YEAR).to_numpy()


def usual_last_year(name: str, years: pd.Series) -> int:
    """The latest year that two digits mean: this one, unless the column looks a little ahead and never far back."""
    now = pd.Timestamp.now().year
    ahead = (years - now) % 100
    looks_back = ahead.between(_YEARS_AHEAD + 1, 2 * _YEARS_AHEAD + 5).any()
    return now if looks_back or headings.speaks_of(name, headings.BIRTH) else now + _YEARS_AHEAD


def in_century(moments: pd.Series, last_year: int) -> pd.Series:
    """The same days of the hundred years that end with `last_year`."""
    centuries = (last_year - moments.dt.year) // 100
    moved = (own + pd.DateOffset(years=100 * int(count)) for count, own in moments.groupby(centuries))
    return pd.concat(moved).reindex(moments.index)
