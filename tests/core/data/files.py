"""Small files for the reader."""

import io
import warnings

import openpyxl

from aitools_viz import DataWarning, read_table


def read(content, **options):
    """The table and its notices."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        table = read_table(io.BytesIO(content.encode() if isinstance(content, str) else content), **options)
    return table, [warning.message.args[0] for warning in caught if warning.category is DataWarning]


def workbook(change=None, **sheets):
    """`change` gets the book before it is saved."""
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if change is not None:
        change(book)
    book.save(file)
    return file.getvalue()
