"""The data frames of other libraries, such as polars and pyarrow, as those of pandas and back."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa

_OWN = pd.DataFrame | pd.Series | pd.Index | np.ndarray | list | tuple
_WIDE_INTEGERS = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def to_pandas(data: Any) -> Any:
    """Another library's frame or column as a DataFrame or Series, and anything else as it is.

    >>> to_pandas(pa.table({"mass": [9.5, None]}))
       mass
    0   9.5
    1   NaN
    """
    if (found := _wrapped(data)) is None:
        return data
    found = found.collect() if isinstance(found, nw.LazyFrame) else found
    if found.implementation.is_pandas_like():
        return found.to_pandas()
    if isinstance(found, nw.Series):
        return _series(found.to_arrow()).rename(found.name or None)
    stored = found.to_arrow()
    return pd.DataFrame(dict(enumerate(map(_series, stored.columns)))).set_axis(stored.column_names, axis="columns")


def like(original: Any, table: pd.DataFrame) -> Any:
    """`table`, which has the columns of `original`, in the library and as far as may be the types of that."""
    if (found := _wrapped(original)) is None:
        return table
    found = found.collect() if isinstance(found, nw.LazyFrame) else found
    if found.implementation.is_pandas_like():
        return table
    stored = found.to_arrow()
    columns = [_typed(column, own) for (_, column), own in zip(table.items(), stored.columns, strict=True)]
    result = nw.from_arrow(pa.table(columns, stored.column_names), backend=found.implementation)
    enums = [nw.col(name).cast(nw.String).cast(kind) for name, kind in found.schema.items() if kind == nw.Enum]
    return (result.with_columns(enums) if enums else result).to_native()


def _wrapped(data: Any) -> Any:
    if isinstance(data, _OWN):
        return None
    data = pa.table(data) if isinstance(data, pa.RecordBatch) else data
    data = pa.chunked_array([data]) if isinstance(data, pa.Array) else data
    found = nw.from_native(data, pass_through=True, allow_series=True)
    return found if isinstance(found, nw.DataFrame | nw.LazyFrame | nw.Series) else None


def _series(cells: Any) -> pd.Series:
    # Integers with holes would become floats, and lose digits.
    return cells.to_pandas(date_as_object=False, types_mapper=_WIDE_INTEGERS.get if cells.null_count else None)


def _typed(column: pd.Series, own: pa.ChunkedArray) -> Any:
    if column.reset_index(drop=True).equals(_series(own)):
        return own
    cells = pa.array(column, from_pandas=True)
    try:
        return cells.cast(own.type)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # the type is too narrow for what was filled in
        return cells
