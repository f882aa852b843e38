"""The text of the C++ aitools library's model files: a `key: value` record a line, and the parts that they share."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from aitools_viz.core.reporting import track
from aitools_viz.core.storage.archive import ModelFileError, damaged

MOST_LABELS = 100_000
MOST_ENTRIES = 50_000_000
"""How many class counts and label flags a file may unfold into. Neither is written out in it."""

_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:(?:binary_)?decision_tree|random_forest|probabilistic_circuit):\s*[0-9]")
_WHOLES = re.compile(r"[0-9\s]*", re.ASCII)
_VARIES = re.compile(
    rb"ThresholdSplit\(\s*(\d{1,9})\s*,"
    rb"|normal:[ \t\d]{1,20}\[\s*\]\s*(\d{1,9})\s+(?!\s|-?nan|-?0\s+(?:[01]|\S+e-308)\s)"
)
"""A threshold, or a normal leaf other than those of a constant 0 and of no values."""
_INFINITE = 1.79769e308
_LINES_A_CHUNK = 20_000


def is_aitools_model(head: bytes) -> bool:
    return _START.match(head) is not None


@dataclass(frozen=True, slots=True)
class Record:
    line: int
    key: str
    text: str

    def require(self, holds: object, expected: str) -> None:
        if not holds:
            raise damaged(f"line {self.line} must {expected}")

    def parts(self, pattern: re.Pattern[str], form: str) -> tuple[str, ...]:
        match = pattern.fullmatch(self.text)
        self.require(match, f"read '{self.key}: {form}'")
        assert match is not None
        return match.groups()

    def wholes(self, text: str, below: float = 2**31) -> list[int]:
        words = text.split()
        self.require(_WHOLES.fullmatch(text) and max(map(len, words), default=0) <= 10, "have whole numbers")
        numbers = list(map(int, words))
        self.require(max(numbers, default=-1) < below, f"have no index above {below - 1}")
        return numbers

    def whole(self, text: str, below: float = 2**31) -> int:
        numbers = self.wholes(text, below)
        self.require(len(numbers) == 1, f"have one whole number, not {text[:30]!r}")
        return numbers[0]

    def numbers(self, text: str, count: int, undefined: int = 0) -> list[float]:
        """The first `undefined` of them may all be NaN, which the library writes where it had no values to fit."""
        try:
            # Microsoft's compiler writes -nan(ind).
            numbers = list(map(float, text.replace("nan(ind)", "nan").split()))
        except ValueError:
            numbers, undefined = [math.nan], 0
        rest = numbers[undefined:] if all(map(math.isnan, numbers[:undefined])) else numbers
        self.require(not any(map(math.isnan, rest)), f"have numbers, not {text[:60]!r}")
        self.require(len(numbers) == count, f"have {count} numbers in {text[:60]!r}")
        return [math.copysign(math.inf, x) if abs(x) >= _INFINITE else x for x in numbers]

    def condition(self, test: str, argument: str, variable: int, size: int) -> float | list[bool]:
        """A threshold on numbers, a label's code, or a flag for each label, which a threshold on labels becomes."""
        self.require(size or test == "Threshold", f"not test x{variable} for labels, since it is continuous")
        if test == "Subset":
            self.require(re.fullmatch("[01]{32}", digits := argument.strip()), "have a subset of 32 binary digits")
            return [digit == "1" for digit in digits[::-1][:size].ljust(size, "0")]
        (value,) = self.numbers(argument, 1)
        if test == "Single":
            self.require(0 <= value < size and value.is_integer(), f"have a category from 0 to {size - 1}")
        return [code < value for code in range(size)] if size and test == "Threshold" else value


class Records:
    """A file's records, taken from first to last."""

    def __init__(self, content: bytes) -> None:
        self._lines = content.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n").split("\n")
        self._content = content
        self._records, self._entries = self._read(), 0
        self.next = next(self._records, None)

    def _read(self) -> Iterator[Record]:
        chunks = range(0, len(self._lines), _LINES_A_CHUNK)
        for start in track(chunks, "Reading the model", len(chunks)):
            for number, line in enumerate(self._lines[start : start + _LINES_A_CHUNK], start + 1):
                if line.strip():
                    key, _, text = line.partition(":")
                    yield Record(number, key.strip(), text.strip())

    def take(self, *keys: str) -> Record:
        record = self.next
        if record is None:
            raise damaged(f"it is cut short after line {len(self._lines) - (not self._lines[-1])}")
        if record.key not in keys:
            record.require(False, f"start with {' or '.join(keys)}, not {record.key[:30]!r}")
        self.next = next(self._records, None)
        return record

    def header(self, *keys: str) -> None:
        if (version := self.take(*keys).text) != "1.0":
            raise ModelFileError(
                f"The file has version {version[:20]!r} of the aitools format, and aitools-viz reads version 1.0. "
                "Write it in that version."
            )

    def count(self, key: str) -> int:
        record = self.take(key)
        record.require(count := record.whole(record.text), "have a size of at least 1")
        return count

    def category_counts(self) -> list[int]:
        record = self.take("category_counts")
        sizes = record.wholes(record.text)
        record.require(
            sizes and sum(sizes) <= MOST_LABELS, f"list variables with at most {MOST_LABELS:,} labels in all"
        )
        # To the library a count of 1 is continuous. It is one label, unless the model shows other values than 0.
        varying = self._varying if 1 in sizes else set()
        return [0 if size == 1 and j in varying else size for j, size in enumerate(sizes)]

    @cached_property
    def _varying(self) -> set[int]:
        return {int(match[1] or match[2]) for match in _VARIES.finditer(self._content)}

    def spend(self, entries: int) -> None:
        self._entries += entries
        if self._entries > MOST_ENTRIES:
            raise ModelFileError(
                f"The model needs more than {MOST_ENTRIES:,} class counts and label flags, which is the limit. "
                "Check its category_counts."
            )

    def finish(self) -> None:
        if self.next is not None:
            self.next.require(False, "not be there, by the size that the file states")
