"""One reader for every table file. The format is told by the content, since an upload may have no name."""

import gzip
import io
import os
import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from aitools_viz.core.data.cells.column import Column
from aitools_viz.core.data.notation import Notation, Notations, attach
from aitools_viz.core.data.places import Place, opened
from aitools_viz.core.data.reading.aitools_dataset import is_aitools_dataset, parse_aitools_dataset
from aitools_viz.core.data.reading.columns import parse_columns
from aitools_viz.core.data.reading.delimited import Dialect, decode, split_text
from aitools_viz.core.data.reading.grid import Grid
from aitools_viz.core.data.reading.labels import merge_spellings
from aitools_viz.core.data.reading.layout import Layout, find_table, settle_names
from aitools_viz.core.data.reading.options import MAX_BYTES, Options, TableError, check_size
from aitools_viz.core.data.reading.workbook import Sheet, split_workbook
from aitools_viz.core.data.reading.xlsx import is_xlsx
from aitools_viz.core.reporting import track
from aitools_viz.core.wording import listing

_PARQUET, _GZIP, _WORKBOOKS = b"PAR1", b"\x1f\x8b", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True, eq=False)
class TableFile:
    """A table with the file that it came from, unzipped, and where its cells lie there.

    `format` is "csv" for any delimited text, "xlsx", "parquet", "aitools", or "workbook" for one of another kind.
    """

    table: pd.DataFrame
    content: bytes
    format: str
    layout: Layout | None = None
    encoding: str = ""
    dialect: Dialect | None = None
    sheet: Sheet | None = None


def read_table(
    source: Place,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    quote: str | None = None,
    sheet: str | None = None,
    skip_rows: int | None = None,
    skip_footer: int | None = None,
    header: bool | None = None,
    names: list[str] | None = None,
    ragged: str = "error",
    decimal: str | None = None,
    day_first: bool | None = None,
    year_first: bool | None = None,
    last_year: int | None = None,
    missing: list[str] | None = None,
    not_missing: list[str] | None = None,
    text: list[str] | None = None,
    numeric: list[str] | None = None,
    merge_case: bool | None = None,
) -> pd.DataFrame:
    """Read CSV or other delimited text, plain or gzipped, xlsx, Parquet or an aitools dataset.

    `source` is a path or a binary file object. An option left at None is worked out from the file. A DataWarning
    tells of each reading that is not plain, and a ValueError of a broken file. Both name the option that changes it.

    - `encoding`, `separator`, `quote` ("" for none), `sheet`: how the file divides into cells.
    - `skip_rows`, `skip_footer`: the number of lines above the table, and of rows to leave off its end.
    - `header`, `names`: whether the first row holds names, and names to use instead.
    - `ragged`: "error", "skip" or "pad", for rows of another length than the first.
    - `decimal` ("." or ","), `day_first`, `year_first`: how numbers and dates are written.
    - `last_year`: the latest year that two digits can mean.
    - `missing`, `not_missing`: more words for a missing value, and usual ones such as "NA" to keep as labels.
    - `text`, `numeric`: columns to keep as text, and to read as plain numbers.
    - `merge_case`: whether labels that differ only in letter case are one.

    >>> read_table(io.BytesIO(b"bird;mass\\nwren;9,5\\nrobin;?\\n"))
        bird  mass
    0   wren   9.5
    1  robin   NaN
    """
    options = Options(**{name: value for name, value in locals().items() if name != "source"})
    return open_table(source, options).table


def open_table(source: Place, options: Options, known: Notations | None = None) -> TableFile:
    """`known` says how the columns were written in the table that a model learned from."""
    file, notations = _parse(_content(source), options, known or {})
    # A model matches the labels of a later file to its own, and those must stay as they are until then.
    caseless = merge_spellings(file.table, bool(options.merge_case) if known else options.merge_case)
    notations = {name: notations.get(name, Notation()) for name in file.table.columns}
    attach(file.table, {name: replace(own, merges_case=name in caseless) for name, own in notations.items()})
    return file


def _parse(content: bytes, options: Options, known: Notations) -> tuple[TableFile, dict[str, Notation]]:
    if content.startswith(_PARQUET) and b"\0" in content:
        table = parquet_table(content)
        table.columns = settle_names([str(name) for name in table.columns], options)
        return TableFile(table, content, "parquet"), {}
    file = TableFile(pd.DataFrame(), content, "xlsx" if is_xlsx(content) else "workbook")
    if content.startswith(_WORKBOOKS):
        grid, sheet = split_workbook(content, options)
        file = replace(file, sheet=sheet)
    else:
        text, encoding = decode(content, options.encoding)
        if is_aitools_dataset(text):
            return _from_aitools(replace(file, format="aitools", encoding=encoding), text, options), {}
        if (
            text.lstrip().startswith(("{", "[{", "[\n", "[\r", "<!", "<?xml", "<html", "%PDF"))
            and not options.separator
        ):
            raise TableError("This looks like JSON, XML, HTML or PDF. Save the table as CSV or xlsx, or set separator.")
        grid, dialect = split_text(text, options)
        file = replace(file, format="csv", encoding=encoding, dialect=dialect)
    layout = find_table(grid, options)
    names = track(layout.positions, "Checking columns", len(layout.positions))
    columns = [Column.of(name, layout.cells(name), layout.place) for name in names]
    typed = [name for name, position in layout.positions.items() if position in grid.typed]
    table, notations = parse_columns(columns, grid.separator, options, known, typed)
    return replace(file, table=table, layout=layout), notations


def is_packed(content: bytes) -> bool:
    """Whether a file is in one of the formats that have no lines to look at."""
    return content.startswith((_PARQUET, _GZIP, *_WORKBOOKS))


def _content(source: Any) -> bytes:
    if isinstance(source, str | os.PathLike):
        with opened(source, TableError) as file:
            return _content(file)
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


def _from_aitools(file: TableFile, text: str, options: Options) -> TableFile:
    found, columns, lines = parse_aitools_dataset(text)
    names = settle_names(found, options, any(found))
    grid = Grid.of(((number, line.split()) for number, line in lines), " ", len(lines) * len(names))
    layout = Layout(grid, None, np.arange(len(grid)), {name: position for position, name in enumerate(names)})
    table = pd.DataFrame(dict(zip(names, columns, strict=True)))
    return replace(file, table=table, layout=layout, dialect=Dialect(" ", ""))


def open_parquet(content: bytes) -> parquet.ParquetFile:
    # In nanoseconds, the INT96 dates of Spark and Hive overflow after the year 2262.
    return parquet.ParquetFile(pa.BufferReader(content), coerce_int96_timestamp_unit="us")


def parquet_table(content: bytes) -> pd.DataFrame:
    try:
        file = open_parquet(content)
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
    return table
