"""The apostrophe that keeps a spreadsheet from running the text of a CSV file as a formula."""

import re
from collections.abc import Iterable

from aitools_viz.core.data.cells.numerals import CURRENCY, UNIT
from aitools_viz.core.reporting import notify
from aitools_viz.core.wording import listing

FORMULA_START = r"(?:\s*[=+\-@＝＋－＠]|[\t\r])"
GUARDED = f"'+{FORMULA_START}"
_FORMULA = re.compile(f"'*{FORMULA_START}")
_GUARDED = re.compile(GUARDED)
# A signed number, an amount, a telephone number or bare signs: none of them can name a cell or call a function.
_SPACE = " \u00a0\u202f"
_HARMLESS = re.compile(
    rf" *(?:[-+](?:(?:{CURRENCY}) ?)?[\d.,'’{_SPACE}]+(?:[eE][-+]?\d+)?(?:{UNIT})?|\+[\d ()./-]+|[-+][-+/ ]*|-[Ii]nf)"
)


def guarded(text: str) -> str:
    """Text that already has the guard gets another, so that the reader can always take one off.

    >>> [guarded(text) for text in ("=1+1", "'=1", "-1,5", "+31201234567", "+/-")]
    ["'=1+1", "''=1", '-1,5', '+31201234567', '+/-']
    """
    return "'" + text if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def unguarded(text: str) -> str:
    return text[1:] if _GUARDED.match(text) else text


def report_guarded(texts: Iterable[str]) -> None:
    if distinct := list(dict.fromkeys(texts)):
        notify(
            f"In the CSV file an apostrophe was put before {listing(distinct, 3)}, so that a spreadsheet runs no "
            "formula. aitools-viz takes it off again when it reads the file."
        )
