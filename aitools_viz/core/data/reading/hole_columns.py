"""Which words stand for a hole in each column of one file."""

from collections import defaultdict
from dataclasses import replace

from aitools_viz.core.data.cells import holes
from aitools_viz.core.data.cells.column import Column
from aitools_viz.core.data.notation import Notation
from aitools_viz.core.data.reading.hints import Hints
from aitools_viz.core.data.reading.options import advise
from aitools_viz.core.wording import listing


class HoleFinder:
    def __init__(self, hints: Hints, columns: list[Column]) -> None:
        self.hints, self.options = hints, hints.options
        self._uses_na = any(column.is_in(["NA"]).any() and not _are_codes(column) for column in columns)
        self._placeholders: dict[str, list[str]] = defaultdict(list)

    def notation(self, column: Column) -> Notation:
        earlier, missing, kept = self.hints.earlier(column), self.options.missing or (), self.options.not_missing or ()
        notation = Notation(
            missing=tuple(dict.fromkeys([*earlier.missing, *missing])),
            not_missing=tuple(dict.fromkeys([*(word for word in earlier.not_missing if word not in missing), *kept])),
        )
        is_open = "NA" not in (*notation.missing, *notation.not_missing) and not earlier.kind
        if not (is_open and column.is_in(["NA"]).any() and _are_codes(column)):
            return notation
        codes = column.words(~column.is_in(notation.hole_words))
        are_pairs = len(codes) > 1 and all(len(code) == 2 for code in codes) and set(codes) != {"NO", "SI"}
        if holes.are_regions(codes) or (are_pairs and not self._uses_na and column.is_in([""]).any()):
            fix = self.options.adding("Read it as missing", "missing", ["NA"])
            advise(f"Column {column.name!r} holds codes such as {codes[0]!r}, so its 'NA' was kept as a label.", fix)
            return replace(notation, not_missing=(*notation.not_missing, "NA"))
        if are_pairs and not self._uses_na:
            fix = self.options.adding("Keep it as a label", "not_missing", ["NA"])
            advise(f"Column {column.name!r} holds two-letter codes, and its 'NA' was read as missing.", fix)
        return notation

    def note(self, column: Column, placeholders: tuple[str, ...]) -> None:
        for word in placeholders:
            self._placeholders[word].append(column.name)

    def blanks(self, column: Column) -> tuple[str, ...]:
        """The file's words for a hole, unless they are among other signs, as - is beside +."""
        if not self._placeholders or self.hints.earlier(column).kind:
            return ()
        is_blank = column.is_in(self._placeholders) & column.matches(holes.BLANK)
        return () if (column.matches(r"[^\pL\pN]+") & ~is_blank).any() else tuple(column.words(is_blank))

    def report(self) -> None:
        """What was done to many columns is said once."""
        if words := list(self._placeholders):
            names = dict.fromkeys(name for word in words for name in self._placeholders[word])
            fix = self.options.adding("Keep as text", "not_missing", words)
            advise(f"Read {listing(words)} as missing in {listing(names, 6)}.", fix)


def _are_codes(column: Column) -> bool:
    return column.without(column.is_in(holes.MISSING)).all_match("[A-Z]{2,5}")
