"""What is known of a column before its cells are looked at: from the user's options, and from an earlier file."""

import pandas as pd

from aitools_viz.core.data.cells.column import Column
from aitools_viz.core.data.notation import Notation, Notations
from aitools_viz.core.data.reading.options import Options

Converted = tuple[pd.Series, Notation]


class Hints:
    def __init__(self, options: Options, known: Notations) -> None:
        self.options = options
        self._known = {str(name).casefold(): notation for name, notation in known.items()}
        self._known |= {str(name): notation for name, notation in known.items()}

    def earlier(self, column: Column) -> Notation:
        return self._known.get(column.name) or self._known.get(column.name.casefold(), Notation())

    def expected(self, column: Column) -> str:
        if column.name in (self.options.text or ()):
            return "labels"
        return "numbers" if column.name in (self.options.numeric or ()) else self.earlier(column).kind


def only(items: set[str]) -> str:
    return next(iter(items)) if len(items) == 1 else ""
