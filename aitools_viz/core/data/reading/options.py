"""The reader's options and limits, and the notices and errors that say which option settles a doubt."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from pandas.api import types

from aitools_viz.core.reporting import notify
from aitools_viz.core.wording import keywords, listing

MAX_BYTES = 200 * 2**20
MAX_COLUMNS = 2_000
MAX_CELLS = 100_000_000

CHOICES: dict[str, tuple[Any, ...]] = {
    "quote": (None, '"', "'", ""),
    "decimal": (None, ".", ","),
    "header": (None, True, False),
    "day_first": (None, True, False),
    "year_first": (None, True, False),
    "merge_case": (None, True, False),
    "ragged": ("error", "skip", "pad"),
}
"""The options that have a few values. None leaves the choice to the reader."""


@dataclass(frozen=True)
class Fix:
    """One way to settle a doubt: read again with `options` laid over those in use. `label` fits on a button."""

    label: str
    options: dict[str, Any]


class Notice(str):
    """A message that carries its fixes. `doubt` is its text without them, for a page that shows them as buttons."""

    doubt: str
    fixes: tuple[Fix, ...]

    def __new__(cls, doubt: str, *fixes: Fix) -> "Notice":
        ways = "; ".join(f"{fix.label} ({keywords(fix.options)})" for fix in fixes)
        notice = super().__new__(cls, f"{doubt} Options: {ways}." if fixes else doubt)
        notice.doubt, notice.fixes = doubt, fixes
        return notice


class TableError(ValueError):
    """A file cannot be read as it is. `fixes` may be empty."""

    def __init__(self, message: str, *fixes: Fix) -> None:
        self.notice, self.fixes = Notice(message, *fixes), fixes
        super().__init__(str(self.notice))


def advise(message: str, *fixes: Fix) -> None:
    """Notify the user of a doubt, and of the ways to settle it."""
    notify(Notice(message, *fixes))


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise TableError(f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Leave some out.")
    if rows * columns > MAX_CELLS:
        raise TableError(f"The table has {rows * columns:,} cells, and the limit is {MAX_CELLS:,}. Take a sample.")


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `read_table`, checked."""

    encoding: str | None = None
    separator: str | None = None
    quote: str | None = None
    sheet: str | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None
    header: bool | None = None
    names: list[str] | None = None
    ragged: str = "error"
    decimal: str | None = None
    day_first: bool | None = None
    year_first: bool | None = None
    last_year: int | None = None
    missing: list[str] | None = None
    not_missing: list[str] | None = None
    text: list[str] | None = None
    numeric: list[str] | None = None
    merge_case: bool | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        names = [field.name for field in fields(cls)]
        if unknown := [name for name in given if name not in names]:
            raise TableError(f"There is no option {listing(unknown)}. The options are {listing(names, len(names))}.")
        return cls(**given)

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            self._require(name, any(isinstance(value, type(c)) and value == c for c in choices), listing(choices))
        for name in ("skip_rows", "skip_footer"):
            value = getattr(self, name)
            self._require(name, value is None or (types.is_integer(value) and value >= 0), "a whole number, 0 or more")
        for name in ("names", "missing", "not_missing", "text", "numeric"):
            value = getattr(self, name)
            is_list = isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
            self._require(name, value is None or is_list, "a list of strings")
        is_year = types.is_integer(self.last_year) and self.last_year in range(1000, 9000)
        self._require("last_year", self.last_year is None or is_year, "a year of four digits")
        is_character = isinstance(self.separator, str) and len(self.separator) == 1
        is_separator = is_character and self.separator not in ("\r", "\n", '"' if self.quote is None else self.quote)
        self._require("separator", self.separator is None or is_separator, "one character, such as ';'")
        self._require("encoding", isinstance(self.encoding, str | None), "a name, such as 'cp1251'")

    def _require(self, name: str, holds: bool, expected: str) -> None:
        if not holds:
            raise TableError(f"{name} takes {expected}, not {getattr(self, name)!r}.")

    def adding(self, label: str, name: str, items: list[str]) -> Fix:
        """The fix that adds `items` to the list option `name`."""
        return Fix(label, {name: [*(getattr(self, name) or ()), *items]})
