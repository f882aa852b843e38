"""New rows, written as the user's own text file is."""

import csv
import io
import re

import pandas as pd

from aitools_viz.core.data.cells.formulas import guarded, report_guarded
from aitools_viz.core.data.reading.files import TableFile
from aitools_viz.core.data.writing.rewriting import spelled_like


def file_like(file: TableFile, rows: pd.DataFrame) -> bytes:
    """Rows of some of its columns, with its separator, line ends, encoding and spelling, and no other text of it."""
    assert file.layout is not None and file.dialect is not None
    changed: list[str] = []

    def guard(text: str, is_copy: bool = False) -> str:
        if is_copy or guarded(text) == text:
            return text
        changed.append(text)
        return guarded(text)

    # A text that was copied from the file may have its guard already.
    columns = [
        [guard(new.text, new.text != new.value and new.text.startswith("'")) for new in spelled_like(file, name, own)]
        for name, own in rows.items()
    ]
    start = file.content[:100_000].decode(file.encoding.removesuffix("-sig"), errors="ignore")
    line_end = next(iter(re.findall("\r\n|\r|\n", start)), "\n")
    quote, text = file.dialect.quote or '"', io.StringIO()
    writer = csv.writer(text, delimiter=file.dialect.separator, quotechar=quote, lineterminator=line_end)
    if file.layout.header is not None:
        writer.writerow(guard(str(name)) for name in rows.columns)
    writer.writerows(zip(*columns, strict=True))
    report_guarded(changed)
    try:
        return ("\ufeff" * start.startswith("\ufeff") + text.getvalue()).encode(file.encoding.removesuffix("-sig"))
    except UnicodeEncodeError:  # in a name that the user gave
        return text.getvalue().encode("utf-8-sig")
