"""What a cell or a column's name looks like, before any column is converted."""

import re

from aitools_viz.core.data.cells.dates import DATE
from aitools_viz.core.data.cells.numerals import ANY_NUMBER, CURRENCY, UNIT, ascii_digits

_VALUE = re.compile(f"-?(?:(?:{CURRENCY}) ?)?(?:{ANY_NUMBER})(?:[ \u00a0\u202f]?(?:{UNIT}))?|{DATE}")


def looks_like_value(cell: str) -> bool:
    """Whether a cell is a number or a date, and so unlikely to be a name.

    >>> [looks_like_value(cell) for cell in ("$5", "12 kg", "31.01.2024", "2nd")]
    [True, True, True, False]
    """
    return _VALUE.fullmatch(cell if cell.isascii() else ascii_digits(cell)) is not None
