"""The Data lab's state: the table that the other labs share, and the actions that choose and prepare it."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import param

from aitools_viz.core.data.preparation import Choices, usual_class
from aitools_viz.core.data.profile import kind_of
from aitools_viz.labs.base.lab import Lab, action, remembered
from aitools_viz.labs.base.tables import Data, Reading
from aitools_viz.labs.base.views import Open, Visit
from aitools_viz.labs.data.comparing import compared_rows
from aitools_viz.labs.data.options import option_value
from aitools_viz.labs.workspace.opening import Opened, open_file, table_in

if TYPE_CHECKING:
    from aitools_viz.core.comparison import Score

COLUMNS_A_PAGE = 25
MOST_TEST_PERCENT = 90


class DataLabState(Lab):
    """An action that changes the table returns the new Data, which the workspace hands to the other labs."""

    title = "Data"

    column = param.Integer(default=None, bounds=(0, None), label="The selected column")
    leaf = param.Integer(default=0, bounds=(0, None), label="The page of columns")
    find = param.String(default="", label="Find a column")

    def __init__(self) -> None:
        super().__init__()
        self.unread: Reading | None = None
        """A file that cannot be read yet. It fills the page, while the other pages keep their table."""
        self.scores: list[Score] | None = None

    @property
    def reading(self) -> Reading:
        return self.source.reading

    @property
    def choices(self) -> Choices:
        return self.source.choices

    def rebuild(self) -> None:
        self.unread = self.scores = None

    def follow(self, source: Any, state: Mapping[str, Any] | None) -> None:
        # The workspace learns of each table from this lab, so it may be a few clicks behind.
        super().follow(self.source or source, state)

    def changed(self, name: str) -> None:
        if name == "column":
            self._check_below(name, self.reading.table.shape[1])
            if self.column in (found := self.found()):
                self.leaf = found.index(self.column) // COLUMNS_A_PAGE
        elif name == "find":
            self.leaf = 0
        elif name == "leaf":
            self._check_below(name, max(len(self.found()) - 1, 0) // COLUMNS_A_PAGE + 1)

    def take(self, opened: Opened) -> Data | Open | Visit:
        if isinstance(opened, Reading):
            self.unread, self.enlarged = opened, None
            return Visit(self.title)
        if isinstance(opened, Data):
            self.open(opened)
        return opened

    @action
    def pick(self, name: str) -> Data | Open | Visit:
        return self.take(Data.of_builtin(name))

    @action
    def upload(self, name: str, content: bytes) -> list[Data | Open | Visit]:
        effect = self.take(open_file(name, content))
        return [Visit(self.title), effect] if isinstance(effect, Data) and effect.has_doubts else [effect]

    @action
    def forget(self) -> None:
        self.unread = None

    @action
    def set_option(self, name: str, value: Any) -> Data | Open | Visit:
        return self.read_with({name: option_value(name, value)})

    @action
    def read_with(self, options: Mapping[str, Any]) -> Data | Open | Visit:
        """Read the file again. The choices about its columns are kept where they still fit."""
        before, reading = self.reading, (self.unread or self.reading).again(options)
        if isinstance(usual := table_in(reading), Reading):
            return self.take(usual)
        is_same = reading.content is before.content and reading.table.columns.equals(before.table.columns)
        if is_same and self.choices != before.usual_choices:
            with suppress(ValueError):
                return self._show(Data.of(reading, self.choices))
        return self._show(usual) if is_same else self.take(usual)

    @action
    def use(self, position: int, is_used: bool) -> Data:
        name, choices = self.name_at(position), self.choices
        left_out = choices.left_out - {name} if is_used else choices.left_out | {name}
        return self._choose(position, left_out=left_out, counts=None if name == choices.counts else choices.counts)

    @action
    def set_kind(self, position: int, kind: str) -> Data:
        name = self.name_at(position)
        if name == self.choices.target and kind != "categorical":
            raise ValueError(f"The class is always categorical. Choose another class before you change {name!r}.")
        kinds = {**self.choices.kinds, name: kind}
        if kind == kind_of(self.reading.table[name]):
            del kinds[name]
        return self._choose(position, kinds=kinds)

    @action
    def set_class(self, position: int) -> Data:
        name, choices = self.name_at(position), self.choices
        counts = None if name == choices.counts else choices.counts
        return self._show(
            Data.of(self.reading, replace(choices, target=name, left_out=choices.left_out - {name}, counts=counts))
        )

    @action
    def set_counts(self, position: int | None) -> Data:
        name = None if position is None else self.name_at(position)
        return self._choose(position, counts=name, left_out=self.choices.left_out - {name})

    @action
    def set_test_share(self, percent: float | None) -> Data:
        if percent is None or not 0 <= percent <= MOST_TEST_PERCENT:
            raise ValueError(f"The test share must be from 0 to {MOST_TEST_PERCENT} percent.")
        return self._choose(None, test_share=round(percent / 100, 6))

    @action
    def compare(self) -> None:
        # Imported here, since it brings in every model.
        from aitools_viz.core.comparison import compare_families

        rows = compared_rows(self.source)
        self.scores = compare_families(rows.train, rows.test, rows.target)

    def _show(self, data: Data) -> Data:
        """Unlike `open`, this keeps the view."""
        self.source = data
        self.rebuild()
        return data

    def _choose(self, position: int | None, **changes: Any) -> Data:
        choices = replace(self.choices, **changes)
        if choices.target is None or choices.target in (*choices.left_out, choices.counts):
            choices = replace(choices, target=usual_class(self.reading.table, choices))
        if position is not None:
            self.column = position
        return self._show(Data.of(self.reading, choices))

    def name_at(self, position: int | None) -> Hashable:
        if position is None or not 0 <= position < self.reading.table.shape[1]:
            raise ValueError("The table has no such column. Choose one from the list.")
        return self.reading.table.columns[position]

    @remembered("reading", "find")
    def found(self) -> list[int]:
        wanted = self.find.strip().casefold()
        return [j for j, name in enumerate(self.reading.table.columns) if wanted in str(name).casefold()]
