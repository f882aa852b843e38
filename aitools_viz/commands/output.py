"""Where a command's table goes, and in which format."""

import codecs
import gzip
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import pandas as pd

from aitools_viz.core.data.places import replacing
from aitools_viz.core.data.reading.files import TableFile
from aitools_viz.core.data.writing.downloads import to_csv, to_xlsx
from aitools_viz.core.file_filling import ENDINGS, OTHER_ENDINGS, are_one_file, ending_of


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

    def format_for(self, file: TableFile) -> str:
        """The format that the ending names, else that of the source. Standard output gets text."""
        named = next((kind for kind, endings in ENDINGS.items() if self.ending in endings), None)
        return named or ("csv" if self.path is None or self.ending == "" else file.format)

    def keeps(self, file: TableFile) -> bool:
        """Whether the output has the format of the source."""
        return ENDINGS[self.format_for(file)] == ENDINGS[file.format]

    def anew(self, file: TableFile, table: pd.DataFrame) -> bytes:
        if (kind := self.format_for(file)) == "parquet":
            mixed = {name: own.map(str, na_action="ignore") for name, own in table.items() if _is_mixed(own)}
            plain = table.assign(**mixed)
            plain.attrs = {}
            return plain.to_parquet(index=False)
        if kind in ("xlsx", "workbook"):
            return to_xlsx(table)
        content = to_csv(table, "\t" if self.ending in (".tsv", ".tab") else ",")
        # The mark is for a spreadsheet, and would only trouble the next program of a pipe.
        return content if self.path else content.removeprefix(codecs.BOM_UTF8)

    def write(self, content: bytes) -> None:
        if self.path is None:
            rest = memoryview(content)
            while rest:  # An unbuffered stream may take only a part.
                rest = rest[sys.stdout.buffer.write(rest) :]
            sys.stdout.buffer.flush()
            return
        with replacing(self.path) as draft:
            draft.write(gzip.compress(content, 6, mtime=0) if self.is_zipped else content)


def _is_mixed(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column) in ("mixed", "mixed-integer")
