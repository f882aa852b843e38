"""What a command reads, and where its table goes in which format."""

import codecs
import gzip
import io
import shutil
import sys
from argparse import Namespace
from collections.abc import Hashable, Iterable, Mapping
from contextlib import nullcontext, suppress
from typing import IO, Any

import pandas as pd

from aitools_viz.commands.arguments import READER_OPTIONS
from aitools_viz.core.data.places import replacing
from aitools_viz.core.data.reading.files import TableFile
from aitools_viz.core.data.reading.options import Options
from aitools_viz.core.data.writing.downloads import to_csv, to_xlsx
from aitools_viz.core.data.writing.rewriting import extended_file
from aitools_viz.core.file_filling import ENDINGS, OTHER_ENDINGS, are_one_file, ending_of
from aitools_viz.core.filling.imputer import Imputer
from aitools_viz.core.reporting import notify
from aitools_viz.core.storage.files import load

Done = tuple[bytes | IO[bytes], str]
"""What a job gives: the file to write, and in words what it did."""


def source_of(options: Namespace) -> Any:
    return sys.stdin.buffer if options.table == "-" else options.table


def reader_options(options: Namespace) -> Options:
    return Options.of({name: value for name in READER_OPTIONS if (value := getattr(options, name)) is not None})


def opened_model(path: str, kinds: Any, wanted: str) -> Any:
    if not isinstance(model := load(path), kinds):
        way = " To fill holes with it, run aitools-viz fill TABLE --model FILE." * isinstance(model, Imputer)
        raise ValueError(f"{path} holds a model of the kind {type(model).__name__}. Give {wanted}.{way}")
    return model


class Output:
    """A path, or without one standard output. It is checked before the work, and written only after all of it."""

    def __init__(self, path: str | None, inputs: Iterable[Any]) -> None:
        self.path = None if path == "-" else path
        self.name = self.path or "standard output"
        self.ending, self.is_zipped = ending_of(self.path)
        if any(are_one_file(own, sys.stdout if self.path is None else self.path) for own in inputs):
            raise ValueError(f"Writing to {self.name} would overwrite the input. Choose another file with -o.")
        if self.ending in OTHER_ENDINGS:
            raise ValueError(f"No table is written as {self.ending}. End the name in .csv, .xlsx or .parquet.")
        if self.path is not None:
            with suppress(StopIteration), replacing(self.path):
                raise StopIteration

    @property
    def is_text(self) -> bool:
        """Whether a text file stays one."""
        return self.ending not in (*ENDINGS["xlsx"], *ENDINGS["parquet"])

    def format_for(self, file: TableFile) -> str:
        """The format that the ending names, else that of the source. Standard output gets text."""
        named = next((kind for kind, endings in ENDINGS.items() if self.ending in endings), None)
        return named or ("csv" if self.path is None or self.ending == "" else file.format)

    def keeps(self, file: TableFile) -> bool:
        """Whether the output has the format of the source."""
        return ENDINGS[self.format_for(file)] == ENDINGS[file.format]

    def extended(self, file: TableFile, added: pd.DataFrame, like: Mapping[Hashable, Hashable]) -> bytes:
        if self.keeps(file):
            return extended_file(file, _unmixed(added) if file.format == "parquet" else added, like)
        return self.converted(file, pd.concat([file.table, added], axis="columns"))

    def converted(self, file: TableFile, table: pd.DataFrame) -> bytes:
        notify("The output has another format than the input, so it holds only the table, as it was read.")
        return self.anew(file, table)

    def anew(self, file: TableFile, table: pd.DataFrame) -> bytes:
        if (kind := self.format_for(file)) == "parquet":
            plain = _unmixed(table)
            plain.attrs = {}
            return plain.to_parquet(index=False)
        if kind in ("xlsx", "workbook"):
            return to_xlsx(table)
        content = to_csv(table, "\t" if self.ending in (".tsv", ".tab") else ",")
        # The mark is for a spreadsheet, and would only trouble the next program of a pipe.
        return content if self.path else content.removeprefix(codecs.BOM_UTF8)

    def write(self, content: bytes | IO[bytes]) -> None:
        with io.BytesIO(content) if isinstance(content, bytes) else content as source:
            source.seek(0)
            with nullcontext(sys.stdout.buffer) if self.path is None else replacing(self.path) as file:
                with gzip.GzipFile("", "wb", 6, file, mtime=0) if self.is_zipped else nullcontext(file) as sink:
                    shutil.copyfileobj(source, sink)
                file.flush()


def _unmixed(table: pd.DataFrame) -> pd.DataFrame:
    """A column of a Parquet file cannot have both labels and numbers."""
    mixed = [name for name, own in table.items() if pd.api.types.infer_dtype(own) in ("mixed", "mixed-integer")]
    return table.assign(**{str(name): table[name].map(str, na_action="ignore") for name in mixed})
