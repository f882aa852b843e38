"""The user's own file, given back with its holes filled or with columns added."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types
from pyarrow import parquet

from aitools_viz.core.data.filling import with_holes_filled
from aitools_viz.core.data.notation import Notation, notation_of
from aitools_viz.core.data.reading.files import TableFile, open_parquet, parquet_table
from aitools_viz.core.data.reading.layout import Layout
from aitools_viz.core.data.writing.downloads import to_csv, to_xlsx
from aitools_viz.core.data.writing.sheet_edits import edit_sheet
from aitools_viz.core.data.writing.spelling import Spelled, Speller
from aitools_viz.core.data.writing.text_edits import edit_text
from aitools_viz.core.reporting import notify, track
from aitools_viz.core.wording import listing

_EDITORS = {"csv": edit_text, "aitools": edit_text, "xlsx": edit_sheet}


def filled_file(file: TableFile, filled: pd.DataFrame) -> bytes:
    """The file with the values of `filled` in the holes of its table. A stray word is no hole, and stays."""
    if file.format == "parquet":
        return _filled_parquet(file, filled)
    if file.layout is None or file.format not in _EDITORS:
        return _anew(filled)
    changed: dict[int, dict[int, Spelled]] = defaultdict(dict)
    kept, layout, mark = [], file.layout, _decimal_mark(file)
    for name, position in track(layout.positions.items(), "Filling columns", len(layout.positions)):
        if not (is_new := (file.table[name].isna() & filled[name].notna()).to_numpy()).any():
            continue
        speller = _speller(file, name, mark)
        says_something, is_free = _cell_states(file, name)
        kept += speller.texts[is_new & says_something].tolist()
        is_wanted = is_new & is_free
        for row, new in zip(layout.rows[is_wanted].tolist(), _spelled(filled[name][is_wanted], speller), strict=True):
            changed[row][position] = new
    if kept:
        notify(f"Cells that say something, such as {listing(dict.fromkeys(kept), 3)}, were not filled over.")
    return _EDITORS[file.format](file, changed, {})


def _cell_states(file: TableFile, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Which of a column's cells say something, and which may be written over."""
    layout = file.layout
    assert layout is not None
    is_hole = layout.cells(name).to_pandas().isin(notation_of(file.table[name]).hole_words).to_numpy()
    is_hole = is_hole | (file.format == "aitools")
    return ~is_hole, is_hole & ~layout.grid.is_covered(layout.positions[name], layout.rows)


def fillable(file: TableFile, is_new: pd.DataFrame) -> pd.DataFrame:
    """Those of the flagged holes that `filled_file` fills."""
    if file.format not in _EDITORS:
        return is_new
    return is_new.apply(lambda own: own & _cell_states(file, own.name)[1] if own.any() else own)


def extended_file(file: TableFile, added: pd.DataFrame, like: Mapping[Hashable, Hashable] | None = None) -> bytes:
    """The file with the columns of `added` after its table's. Each is spelled as the column that `like` names."""
    if file.format == "parquet":
        stored = open_parquet(file.content).read()
        for name, column in added.items():
            stored = stored.append_column(str(name), pa.array(column.infer_objects(), from_pandas=True))
        return _parquet_bytes(stored)
    if file.layout is None or file.format not in ("csv", "xlsx"):
        whole = pd.concat([file.table, added], axis="columns")
        return to_csv(whole) if file.format == "aitools" else _anew(whole)
    columns: list[Callable[[int], Spelled]] = []
    mark = _decimal_mark(file)
    for name, column in added.items():
        if (model := (like or {}).get(name)) in file.layout.positions:
            columns.append(_spelled(column, _speller(file, str(model), mark)).__getitem__)
        elif column.dtype.kind == "f":
            columns.append(partial(_number, column.to_numpy(np.float64, na_value=np.nan), mark))
        else:
            plain = Speller(pd.Series([], dtype=str), pd.Series([]), Notation(), mark)
            columns.append(_spelled(column, plain).__getitem__)
    return _EDITORS[file.format](file, {}, _Added(file.layout, list(map(str, added.columns)), columns))


class _Added(Mapping[int, Sequence[Spelled]]):
    """The new cells by the grid's row. They are made when asked for, since a million rows of them fill a gigabyte."""

    def __init__(self, layout: Layout, names: list[str], columns: list[Callable[[int], Spelled]]) -> None:
        self.header, self.names, self.columns = layout.header, names, columns
        self.places = np.full(len(layout.grid), -1)
        self.places[layout.rows] = np.arange(len(layout.rows))
        self.rows = layout.rows if layout.header is None else np.append(layout.rows, layout.header)

    def __getitem__(self, row: int) -> list[Spelled]:
        if row == self.header:
            return [Spelled(name, name, None) for name in self.names]
        if (place := self.places.item(row)) < 0:
            raise KeyError(row)
        return [column(place) for column in self.columns]

    def __iter__(self) -> Iterator[int]:
        return map(int, self.rows)

    def __len__(self) -> int:
        return len(self.rows)


def _number(values: np.ndarray, mark: str, place: int) -> Spelled:
    value = values.item(place)
    return Spelled(repr(value).replace(".", mark) if value == value else "", value, None)


def spelled_like(file: TableFile, name: Hashable, values: pd.Series) -> list[Spelled]:
    """Values as the file's column of that name would have them."""
    return _spelled(values, _speller(file, str(name), _decimal_mark(file)))


def _anew(table: pd.DataFrame) -> bytes:
    notify("Only an xlsx workbook can be changed in place, so the table was written as a new one.")
    return to_xlsx(table)


def _speller(file: TableFile, name: str, mark: str) -> Speller:
    assert file.layout is not None
    return Speller(file.layout.cells(name).to_pandas(), file.table[name], notation_of(file.table[name]), mark)


def _spelled(values: pd.Series, speller: Speller) -> list[Spelled]:
    codes, distinct = pd.factorize(values)
    spelled = [*map(speller.spell, distinct.tolist()), Spelled("", None, None)]
    return [spelled[code] for code in codes]


def _decimal_mark(file: TableFile) -> str:
    """For a column that shows none."""
    marks = Counter(mark for _, column in file.table.items() if (mark := notation_of(column).decimal))
    is_european = file.dialect is not None and file.dialect.separator == ";"
    return marks.most_common(1)[0][0] if marks else "," if is_european else "."


def _filled_parquet(file: TableFile, filled: pd.DataFrame) -> bytes:
    stored = open_parquet(file.content).read()
    for name, stored_name in zip(file.table.columns, parquet_table(file.content).columns, strict=True):
        is_new = (file.table[name].isna() & filled[name].notna()).to_numpy()
        if is_new.any() and (position := stored.schema.get_field_index(str(stored_name))) >= 0:
            column = _filled_array(stored.column(position).combine_chunks(), is_new, filled[name][is_new])
            stored = stored.set_column(position, stored.field(position).with_type(column.type), column)
    return _parquet_bytes(stored)


def _filled_array(cells: pa.Array, is_new: np.ndarray, values: pd.Series) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        return pa.array(with_holes_filled(cells.to_pandas(), is_new, values)).cast(cells.type)
    values = pd.Series(values.tolist())
    if types.is_float_dtype(values) and (pa.types.is_integer(cells.type) or pa.types.is_decimal(cells.type)):
        values = values.round(getattr(cells.type, "scale", 0))
    new = pa.array(values)
    new = new.combine_chunks() if isinstance(new, pa.ChunkedArray) else new
    if pa.types.is_null(cells.type):
        cells = cells.cast(new.type)
    # Arrow's replace_with_mask knows no durations.
    positions = np.where(is_new, len(cells) + is_new.cumsum() - 1, np.arange(len(cells)))
    return pa.concat_arrays([cells, new.cast(cells.type, safe=False)]).take(positions)


def _parquet_bytes(stored: pa.Table) -> bytes:
    parquet.write_table(stored, sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()
