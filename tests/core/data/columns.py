"""Awkward columns, each with a hole in its second cell."""

import datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
from dateutil.tz import tzoffset

_DAYS = pd.to_datetime(["2020-03-01 10:00:00", None, "2021-07-01 00:00:01"])

CONTINUOUS = {
    "nullable integers": pd.Series([1, None, 5], dtype="Int64"),
    "nullable floats": pd.Series([1.5, None, -2], dtype="Float64"),
    "arrow integers": pd.Series([3, None, 4], dtype="int64[pyarrow]"),
    "numbers as objects": pd.Series([1.5, pd.NA, 2], dtype=object),
    "decimals": pd.Series([Decimal("1.5"), None, Decimal("2.5")]),
    "arrow decimals": pd.Series([Decimal("1.5"), None, Decimal("2.5")], dtype=pd.ArrowDtype(pa.decimal128(4, 2))),
    "bytes near their limit": pd.Series([250, None, 255], dtype="UInt8"),
    "sparse": pd.Series([0, None, 2.5], dtype=pd.SparseDtype(float, 0)),
    "huge integers": pd.Series([2**70, None, 3], dtype=object),
    "dates": pd.Series(_DAYS),
    "dates in a zone": pd.Series(_DAYS.tz_localize("Europe/Prague")),
    "dates in a nameless zone": pd.Series(_DAYS.tz_localize(tzoffset("own", 3600))),
    "dates in two zones": pd.Series([pd.Timestamp("2020", tz="UTC"), None, pd.Timestamp("2021", tz="Asia/Tokyo")]),
    "arrow dates": pd.Series(_DAYS.to_list()).astype("timestamp[us][pyarrow]"),
    "durations": pd.Series(pd.to_timedelta(["1D", None, "2h"])),
}
CATEGORICAL = {
    "text": pd.Series(["b", None, "None"]),
    "nullable text": pd.Series(["b", None, "a"], dtype="string"),
    "nullable booleans": pd.Series([True, None, False], dtype="boolean"),
    "booleans as objects": pd.Series([True, None, False]),
    "zeros and ones": pd.Series([1, None, 0], dtype="Int64"),
    "arrow dictionary": pd.Series(pd.arrays.ArrowExtensionArray(pa.array(["b", None, "a"]).dictionary_encode())),
    "mixed objects": pd.Series([1, None, "a"]),
    "tuples": pd.Series([(1, 2), None, ("a", 1)]),
    "times of day": pd.Series([datetime.time(1), None, datetime.time(2)]),
    "categories": pd.Series(pd.Categorical([7, None, 3], [7, 5, 3])),
}
AWKWARD = CONTINUOUS | CATEGORICAL
