"""Filling the holes of a table's file, in one call."""

import gzip
import os
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from aitools_viz.core.data.places import Place, binary, is_path, replacing
from aitools_viz.core.data.reading.files import TableFile, open_table
from aitools_viz.core.data.reading.options import Options
from aitools_viz.core.data.writing.rewriting import filled_file
from aitools_viz.core.learnspn.learner import learn_spn
from aitools_viz.core.questions.applying import filled, notations_of
from aitools_viz.core.questions.density import DensityModel

_TEXT_ENDINGS = (".csv", ".tsv", ".txt", ".tab")
_ENDINGS = {"csv": _TEXT_ENDINGS, "aitools": _TEXT_ENDINGS, "parquet": (".parquet", ".pq")} | dict.fromkeys(
    ("xlsx", "workbook"), (".xlsx", ".xlsm")
)
_OTHER_ENDINGS = (".xls", ".xlsb", ".ods", ".avz", ".json", ".html", ".zip", ".pdf")


def fill_file(source: Place, destination: Place, *, model: DensityModel | None = None, **reader_options: Any) -> None:
    """Write `source` to `destination` with the holes of its table filled, and everything else as it was.

    Each is a path or a binary file object, and `reader_options` are those of `read_table`. A filled cell is written
    like the others of its column. The values come from `model`, or else from one that is learned from the table itself.
    A path is replaced only once the whole file is written, and never if it is the source.

    >>> import io
    >>> fill_file(io.BytesIO(b"bird;mass\\nwren;9,50\\nwren;9,50\\nwren;?\\n"), file := io.BytesIO())
    >>> file.getvalue()
    b'bird;mass\\nwren;9,50\\nwren;9,50\\nwren;9,50\\n'
    """
    options = Options.of(reader_options)
    if model is not None and not isinstance(model, DensityModel):
        raise ValueError(f"This {type(model).__name__} fills no holes. Give a density model, such as a circuit.")
    if _are_one_file(source, destination):
        raise ValueError("The destination is the source, whose holes would be lost for good. Choose another path.")
    file = open_table(source, options, None if model is None else notations_of(model))
    endings = [ending.lower() for ending in Path(destination).suffixes] if is_path(destination) else []  # type: ignore[arg-type]
    is_zipped = endings[-1:] == [".gz"]
    _check_ending(file, ["", *endings[: len(endings) - is_zipped]][-1], source)
    with replacing(destination) if is_path(destination) else nullcontext(binary(destination, "write", "wb")) as output:
        table = file.table
        if table.isna().any(axis=None):
            table = filled(model or learn_spn(table, random_state=0), table)
        content = filled_file(file, table)
        output.write(gzip.compress(content, mtime=0) if is_zipped else content)


def _are_one_file(*places: Any) -> bool:
    """Also by way of a link, or as open files."""
    with suppress(AttributeError, OSError, ValueError):
        found = [os.stat(os.path.expanduser(place) if is_path(place) else place.fileno()) for place in places]
        return os.path.samestat(*found)
    return places[0] is places[1]


def _check_ending(file: TableFile, ending: str, source: Any) -> None:
    known = {*_OTHER_ENDINGS, *(known for own in _ENDINGS.values() for known in own)}
    is_as_source = file.format != "workbook" and is_path(source) and Path(source).suffix.lower() == ending
    if ending in known and ending not in _ENDINGS[file.format] and not is_as_source:
        raise ValueError(
            f"A filled file has the format of its source, so its name cannot end in {ending}. "
            f"End it in {_ENDINGS[file.format][0]}."
        )
