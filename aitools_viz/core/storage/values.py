"""Names, labels and parameters as JSON that keeps their types. What JSON lacks becomes {tag: content}."""

import math
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from pandas.api import types

_DEEPEST = 16


def encode(value: Any) -> Any:
    """A value as JSON.

    >>> encode([1, 1.0, "1", (date(2024, 1, 31), -math.inf)])
    [1, 1.0, '1', {'tuple': [{'date': '2024-01-31'}, {'float': '-inf'}]}]
    """
    if isinstance(value, np.generic):
        value = pd.Index([value])[0] if value.dtype.kind in "Mm" else value.item()
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, int):
        # Many readers hold every number in a float.
        return value if abs(value) < 2**53 else {"integer": f"{value:x}"}
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": str(value)}
    for tag, (kind, write, _) in _TAGS.items():
        if isinstance(value, kind):
            return {tag: write(value)}
    if types.is_list_like(value):
        return [encode(item) for item in value]
    raise ValueError(
        f"{value!r} cannot be saved, since a file holds no {type(value).__name__}. "
        "Use text, numbers or dates for names and labels."
    )


def decode(content: Any, depth: int = 0) -> Any:
    """The inverse of `encode`. Content that it would not write can raise any error."""
    if depth > _DEEPEST:
        raise ValueError("it is nested too deeply")
    if isinstance(content, list):
        return [decode(item, depth + 1) for item in content]
    if not isinstance(content, dict):
        return content
    ((tag, inner),) = content.items()
    if tag == "integer":
        return int(inner, 16)
    return float(inner) if tag == "float" else _TAGS[tag][2](decode(inner, depth + 1))


def _zone_name(moment: datetime) -> str | None:
    """A zone without a name of its own is known by the offset alone."""
    return getattr(moment.tzinfo, "key", None) or getattr(moment.tzinfo, "zone", None)


def _timestamp(text: str, zone: str | None, unit: str) -> pd.Timestamp:
    moment = pd.Timestamp(text).as_unit(unit)
    return moment if zone is None else moment.tz_convert(zone)


def _datetime(text: str, zone: str | None) -> datetime:
    return _timestamp(text, zone, "us").to_pydatetime()


def _items(collection: Any) -> list[Any]:
    return [encode(item) for item in collection]


def _members(collection: Any) -> list[Any]:
    return sorted(_items(collection), key=repr)


# A subclass comes before its base.
_TAGS: dict[str, tuple[Any, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "tuple": (tuple, _items, tuple),
    "set": (set, _members, set),
    "frozenset": (frozenset, _members, frozenset),
    "mapping": (Mapping, lambda v: [_items(pair) for pair in v.items()], dict),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
    "timestamp": (pd.Timestamp, lambda v: [v.isoformat(), _zone_name(v), v.unit], lambda c: _timestamp(*c)),
    "datetime": (datetime, lambda v: [v.isoformat(), _zone_name(v)], lambda c: _datetime(*c)),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "duration": (
        pd.Timedelta,
        lambda v: _items([v.asm8.astype(np.int64), v.unit]),
        lambda c: pd.Timedelta(np.timedelta64(*c)),
    ),
    "timedelta": (timedelta, lambda v: [v.days, v.seconds, v.microseconds], lambda c: timedelta(*c)),
    "period": (pd.Period, lambda v: _items([v.ordinal, v.freqstr]), lambda c: pd.Period(ordinal=c[0], freq=c[1])),
    "interval": (pd.Interval, lambda v: _items([v.left, v.right, v.closed]), lambda c: pd.Interval(*c)),
}
