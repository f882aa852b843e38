"""One reader for every table file. The format is told by the content, since an upload may have no name."""

import gzip
import io
import os
import zlib
from collections import defaultdict
from typing import IO, Any

import pandas as pd
import pyarrow as pa
from pandas.api import types
from pyarrow import parquet

from aitools_viz.core.data.aitools_dataset import is_aitools_dataset, parse_aitools_dataset
from aitools_viz.core.data.cells import parse_columns
from aitools_viz.core.data.grid import Grid, decode, split_text, split_workbook
from aitools_viz.core.data.layout import find_table, settle_names
from aitools_viz.core.data.options import MAX_BYTES, Fix, Options, TableError, advise, check_size
from aitools_viz.core.wording import listing

_PARQUET, _GZIP, _WORKBOOKS = b"PAR1", b"\x1f\x8b", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    source: str | os.PathLike[str] | IO[bytes],
    *,
    encoding: str | None = None,
    separator: str | None = None,
    quote: str = '"',
    sheet: str | None = None,
    skip_rows: int | None = None,
    skip_footer: int = 0,
    header: bool | None = None,
    names: list[str] | None = None,
    ragged: str = "error",
    decimal: str | None = None,
    day_first: bool | None = None,
    last_year: int | None = None,
    missing: list[str] | None = None,
    not_missing: list[str] | None = None,
    text: list[str] | None = None,
    merge_case: bool | None = None,
) -> pd.DataFrame:
    """Read CSV or other delimited text, plain or gzipped, xlsx, Parquet or an aitools dataset.

    `source` is a path or a binary file object. An option left at None is worked out from the file. Where that is
    doubtful a DataWarning, and where the file is broken a ValueError, names the place and the option that settles it.

    - `encoding`, `separator`, `quote` ("" for none), `sheet`: how the file divides into cells.
    - `skip_rows`, `skip_footer`: the number of lines above the table, and of rows to leave off its end.
    - `header`, `names`: whether the first row holds names, and names to use instead.
    - `ragged`: "error", "skip" or "pad", for rows of another length than the first.
    - `decimal` ("." or ","), `day_first`: how numbers and dates are written.
    - `last_year`: the latest year that two digits can mean, by default 2068.
    - `missing`, `not_missing`: more words for a missing value, and usual ones such as "NA" to keep as labels.
    - `text`: columns to keep as text.
    - `merge_case`: whether labels that differ only in letter case are one.

    >>> read_table(io.BytesIO(b"bird;mass\\nwren;9,5\\nrobin;?\\n"))
        bird  mass
    0   wren   9.5
    1  robin   NaN
    """
    options = Options(**{name: value for name, value in locals().items() if name != "source"})
    content = _content(source)
    if content.startswith(_PARQUET) and b"\0" in content:
        table = _from_parquet(content, options)
    elif content.startswith(_WORKBOOKS):
        table = _from_grid(split_workbook(content, options), options)
    elif is_aitools_dataset(decoded := decode(content, encoding)):
        found, columns = parse_aitools_dataset(decoded)
        table = pd.DataFrame(dict(zip(settle_names(found, options, any(found)), columns, strict=True)))
    elif decoded.lstrip().startswith(("{", "[{", "[\n", "<!", "<?xml", "<html", "%PDF")) and separator is None:
        raise TableError("This looks like JSON, XML, HTML or PDF. Save the table as CSV or xlsx, or set separator.")
    else:
        table = _from_grid(split_text(decoded, options), options)
    return table if merge_case is False else _settle_case(table, bool(merge_case))


def is_packed(content: bytes) -> bool:
    """Whether a file is in one of the formats that have no lines to look at."""
    return content.startswith((_PARQUET, _GZIP, *_WORKBOOKS))


def _content(source: Any) -> bytes:
    if isinstance(source, str | os.PathLike):
        try:
            with open(os.path.expanduser(source), "rb") as file:
                return _content(file)
        except OSError as error:
            raise TableError(f"Cannot open {os.fspath(source)!r}: {error.strerror}. Check the path.") from error
    if not hasattr(source, "read") or isinstance(source, io.TextIOBase):
        raise TableError(f"Give a path or a file opened with 'rb', not {type(source).__name__}.")
    content = _within_limit(source)
    if not content.startswith(_GZIP):
        return content
    try:
        return _within_limit(gzip.GzipFile(fileobj=io.BytesIO(content)))
    except (OSError, EOFError, zlib.error) as error:
        raise TableError(f"The gzip file is damaged ({error}). Copy or compress it again.") from None


def _within_limit(file: Any) -> bytes:
    content = io.BytesIO()
    while block := file.read(2**22):
        content.write(block)
        if content.tell() > MAX_BYTES:
            raise TableError(f"The file holds more than the limit of {MAX_BYTES // 2**20} MB. Take a sample of it.")
    return content.getvalue()


def _from_grid(grid: Grid, options: Options) -> pd.DataFrame:
    cells, rows = find_table(grid, options)
    return parse_columns(cells, lambda cell: grid.place(rows[cell]), grid.separator, options)


def _from_parquet(content: bytes, options: Options) -> pd.DataFrame:
    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        check_size(file.metadata.num_rows, len(file.schema_arrow))
        stored = file.read()
        if nested := [field.name for field in stored.schema if pa.types.is_nested(field.type)]:
            raise TableError(f"The columns {listing(nested)} hold lists or records. Save the table without them.")
        fields = [f.with_type(pa.float64()) if pa.types.is_decimal(f.type) else f for f in stored.schema]
        table = stored.cast(pa.schema(fields, stored.schema.metadata)).to_pandas(date_as_object=False)
    except TableError:
        raise
    except (pa.ArrowException, OSError, ValueError, TypeError, KeyError) as error:
        raise TableError(f"The Parquet file is damaged ({error}). Copy or save it again.") from None
    table = table.reset_index(drop=not any(table.index.names), allow_duplicates=True)
    if table.empty:
        raise TableError("The Parquet file has no rows.")
    return table.set_axis(settle_names([str(name) for name in table.columns], options), axis="columns")


def _settle_case(table: pd.DataFrame, merge: bool) -> pd.DataFrame:
    """Merge the labels that differ only in letter case into their commonest spelling, or else name them."""
    doubts = []
    for name, column in table.items():
        if column.dtype.kind != "O":
            continue
        labels = pd.Series(column.dropna().unique().tolist() if column.dtype == "category" else column.unique())
        if types.infer_dtype(labels) != "string" or labels.str.lower().is_unique:
            continue
        spellings = defaultdict(list)
        for label in column.value_counts().loc[lambda counts: counts > 0].index.tolist():
            spellings[label.lower()].append(label)
        groups = [group for group in spellings.values() if len(group) > 1]
        if groups and merge:
            commonest = {label: group[0] for group in groups for label in group}
            merged = column.astype(object).map(commonest).where(column.isin(commonest), column.astype(object))
            table[name] = merged.astype(column.dtype.name)
        elif groups:
            shown = ", ".join(" and ".join(map(repr, group)) for group in groups[:6])
            doubts.append(f"{shown}{' and others' * (len(groups) > 6)} in {name!r}")
    if doubts:
        advise(
            f"Labels that differ only in letter case were kept apart: {'; '.join(doubts)}.",
            Fix("Merge them", {"merge_case": True}),
            Fix("Keep them apart", {"merge_case": False}),
        )
    return table
