"""Filling the holes of a table's file, in one call."""

import gzip
import os
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from aitools_viz.core.data.notation import Notations
from aitools_viz.core.data.places import Place, binary, is_path, replacing
from aitools_viz.core.data.reading.files import TableFile, open_table
from aitools_viz.core.data.reading.options import Options
from aitools_viz.core.data.writing.rewriting import filled_file
from aitools_viz.core.filling.imputer import Imputer, fill_holes, imputer_schema
from aitools_viz.core.questions.applying import filled, notations_of
from aitools_viz.core.questions.density import DensityModel

_TEXT_ENDINGS = (".csv", ".tsv", ".txt", ".tab")
ENDINGS = {"csv": _TEXT_ENDINGS, "aitools": _TEXT_ENDINGS, "parquet": (".parquet", ".pq")} | dict.fromkeys(
    ("xlsx", "workbook"), (".xlsx", ".xlsm")
)
OTHER_ENDINGS = (".xls", ".xlsb", ".ods", ".avz", ".json", ".html", ".zip", ".pdf")


def fill_file(
    source: Place, destination: Place, *, model: Imputer | DensityModel | None = None, **reader_options: Any
) -> None:
    """Write `source` to `destination` with the holes of its table filled, and everything else as it was.

    Each is a path or a binary file object, and `reader_options` are those of `read_table`. A filled cell is written
    like the others of its column. The values come from `model`, or else from an `Imputer` of the table itself.
    A path is replaced only once the whole file is written, and never if it is the source.

    >>> import io
    >>> fill_file(io.BytesIO(b"bird;mass\\nwren;9,50\\nwren;9,50\\nwren;?\\n"), file := io.BytesIO())
    >>> file.getvalue()
    b'bird;mass\\nwren;9,50\\nwren;9,50\\nwren;9,50\\n'
    """
    options = Options.of(reader_options)
    if model is not None and not isinstance(model, Imputer | DensityModel):
        raise ValueError(f"This {type(model).__name__} fills no holes. Give an Imputer or a density model.")
    if are_one_file(source, destination):
        raise ValueError("The destination is the source, whose holes would be lost for good. Choose another path.")
    file = open_table(source, options, None if model is None else known_notations(model))
    _check_ending(file, source, destination)
    with replacing(destination) if is_path(destination) else nullcontext(binary(destination, "write", "wb")) as output:
        content = filled_file(file, filled_table(model, file.table))
        output.write(gzip.compress(content, mtime=0) if ending_of(destination)[1] else content)


def filled_table(model: Imputer | DensityModel | None, table: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """`table` with its holes filled by a model, or else by an imputer of its own."""
    if model is None or not table.isna().any(axis=None):
        return fill_holes(table, seed)
    return model.transform(table) if isinstance(model, Imputer) else filled(model, table)


def known_notations(model: Imputer | DensityModel) -> Notations:
    return imputer_schema(model).notations if isinstance(model, Imputer) else notations_of(model)


def ending_of(place: Any) -> tuple[str, bool]:
    """A path's ending, and whether .gz follows it."""
    endings = [ending.lower() for ending in Path(place).suffixes] if is_path(place) else []
    is_zipped = endings[-1:] == [".gz"]
    return ["", *endings[: len(endings) - is_zipped]][-1], is_zipped


def are_one_file(*places: Any) -> bool:
    """Also by way of a link, or as open files."""
    with suppress(AttributeError, OSError, ValueError):
        found = [os.stat(os.path.expanduser(place) if is_path(place) else place.fileno()) for place in places]
        return os.path.samestat(*found)
    return places[0] is places[1]


def _check_ending(file: TableFile, source: Any, destination: Any) -> None:
    ending = ending_of(destination)[0]
    known = {*OTHER_ENDINGS, *(known for own in ENDINGS.values() for known in own)}
    is_as_source = file.format != "workbook" and is_path(source) and Path(source).suffix.lower() == ending
    if ending in known and ending not in ENDINGS[file.format] and not is_as_source:
        raise ValueError(
            f"A filled file has the format of its source, so its name cannot end in {ending}. "
            f"End it in {ENDINGS[file.format][0]}."
        )
