"""Dates from the ways that people write them."""

import pandas as pd

_ISO = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
_DIGITS = r"\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_NAMED = rf"\d\d?[- ]{_MONTH}[- ](?:\d\d)?\d\d|{_MONTH} \d\d?,? \d{{4}}"
DATE = rf"(?:{_ISO}|{_DIGITS}|{_NAMED})(?:(?:T|,? )\d\d?:\d\d[0-9:.]* ?(?:[AaPp][Mm]|Z|UTC|[-+][0-9:]+)?)?"

DURATION = r"(?:\d{1,4} days?,? )?\d{1,4}:[0-5]\d:[0-5]\d(?:\.\d{1,6})?"
_CLEAR = ["%Y %m %d", "%d %b %Y", "%d %B %Y", "%d %b %y", "%b %d %Y", "%B %d %Y"]
_ORDERS = {True: ["%d %m %Y", "%d %m %y"], False: ["%m %d %Y", "%m %d %y"]}
_TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S %f", " %I:%M %p", " %I:%M:%S %p"]


def readings(texts: pd.Series, day_first: bool | None, last_year: int | None = None) -> dict[bool | None, pd.Series]:
    """The readings of `texts` that leave the fewest NaT, by `day_first`. The key is None where it plays no part.

    A year of two digits lies in the century that ends with `last_year`, by default 2068.
    """
    is_iso = texts.str.match(_ISO)
    has_zone = texts[is_iso].str.contains(r":\d\d[0-9:.]* ?(?:Z|UTC|[-+][0-9:]+)$").any()
    iso = texts.where(is_iso).str.replace(" ?UTC$", "Z", regex=True)
    moments = pd.to_datetime(iso, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    moments = _filled(moments, texts, _CLEAR, last_year)
    found: dict[bool | None, pd.Series] = {None: moments}
    if texts.str.match(_DIGITS).where(~is_iso, False).any():
        found = {
            order: _filled(moments, texts, _ORDERS[order], last_year) for order in _ORDERS if day_first in (None, order)
        }
    most = max(reading.count() for reading in found.values())
    return {
        order: reading if has_zone else reading.dt.tz_localize(None)
        for order, reading in found.items()
        if reading.count() == most
    }


def _filled(moments: pd.Series, texts: pd.Series, days: list[str], last_year: int | None) -> pd.Series:
    """Fill the gaps of `moments` from the texts that are in one of the formats."""
    moments = moments.copy()
    left = texts[moments.isna()].str.replace(r"[-/., ]+", " ", regex=True)
    for form in (day + time for day in days for time in _TIMES):
        # A failing format is slow, so each is first tried on a spread of the texts.
        if pd.to_datetime(left.iloc[:: len(left) // 100 + 1], format=form, errors="coerce").notna().any():
            parsed = pd.to_datetime(left, format=form, errors="coerce", utc=True).dropna().dt.as_unit("us")
            if "%y" in form and last_year is not None:
                centuries = (last_year - parsed.dt.year) // 100
                parsed = pd.concat(own + pd.DateOffset(years=100 * int(n)) for n, own in parsed.groupby(centuries))
            moments.loc[parsed.index] = parsed
            left = left.drop(parsed.index)
    return moments
