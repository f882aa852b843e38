"""The Data lab's state: the table that the other labs share, and the actions that prepare it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import pandas as pd

from aitools_viz.core.data.preparation import Choices, can_be_class, possible_classes, usual_class
from aitools_viz.core.data.profile import kind_of
from aitools_viz.labs.base.fields import place, work
from aitools_viz.labs.base.lab import Lab, action, below, discard
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.tables import Data, Reading
from aitools_viz.labs.data.options import option_value
from aitools_viz.labs.workspace.opening import table_in

COLUMNS_A_PAGE = 25
MOST_TEST_PERCENT = 90
JOBS = {"columns": "Columns", "filling": "Fill holes", "drawing": "Synthetic rows", "judging": "Odd cells"}


class AtMost(NamedTuple):
    """A rule for synthetic rows, by its columns' names."""

    low: str
    high: str


@dataclass(frozen=True)
class DataState(Lab):
    """When an action gives it another `source`, the workspace hands that to the other labs."""

    title = "Data"

    source: Data
    column: int | None = place(None, "The selected column")
    leaf: int | None = place(None, "The page of columns")
    find: str = place("", "Find a column")
    compared: bool = place(False, "The comparison")
    job: str = place("columns", "The job", options=JOBS)
    """Any but the first is the name of the module beside this one that has its views."""
    checked: bool = place(False, "The check of the filling")
    drawn: int | None = place(None, "The number of rows to draw", low=1, high=1_000_000)
    enforced: tuple[AtMost, ...] = work((), "Enforced rules")
    agreeing: int | None = place(None, "The compared column")
    outlier: int = place(0, "The selected outlier")
    unread: Reading | None = place(None, "The unread file", is_private=True)
    """A file that cannot be read yet. It fills the page, while the other pages keep their table."""

    @property
    def reading(self) -> Reading:
        assert self.source.reading is not None
        return self.source.reading

    @property
    def choices(self) -> Choices:
        assert self.source.choices is not None
        return self.source.choices

    @derived()
    def found(self) -> list[int]:
        wanted = self.find.strip().casefold()
        return [j for j, name in enumerate(self.reading.table.columns) if wanted in str(name).casefold()]

    @property
    def shown_leaf(self) -> int:
        """That of the selected column, until the user turns to another."""
        found = self.found()
        usual = found.index(self.column) // COLUMNS_A_PAGE if self.column in found else 0
        return usual if self.leaf is None else min(self.leaf, max(len(found) - 1, 0) // COLUMNS_A_PAGE)

    def name_at(self, position: int | None) -> Hashable:
        if position is None or not 0 <= position < self.reading.table.shape[1]:
            raise ValueError("The table has no such column. Choose one from the list.")
        return self.reading.table.columns[position]

    def after(self, before: Self) -> Self:
        if self.job != before.job:
            return replace(self, tab="")
        return replace(self, leaf=None) if (self.column, self.find) != (before.column, before.find) else self

    def on(self, data: Data) -> Self:
        return replace(self, source=data, compared=False, checked=False, outlier=0, unread=None)

    def fitted_to_model(self) -> Self:
        columns = {str(name): column for name, column in self.source.table.items()} if self.enforced else {}
        kept = tuple(rule for rule in self.enforced if _are_comparable(*map(columns.get, rule)))
        for low, high in (rule for rule in self.enforced if rule not in kept):
            discard(
                f"The rule {low} ≤ {high} is gone.", "It takes two columns of numbers, or two of dates.", "enforced"
            )
        return replace(self, column=below(self.column, self.reading.table.shape[1]), enforced=kept)

    @action
    def enforce(self, rules: Sequence[Sequence[str]], is_on: bool) -> Self:
        named = [AtMost(*rule) for rule in rules]
        return replace(self, enforced=(*(rule for rule in self.enforced if rule not in named), *named * is_on))

    @action
    def see_agreement(self, position: int) -> Self:
        return replace(self, agreeing=int(position))

    @action
    def forget(self) -> Self:
        return replace(self, unread=None)

    @action
    def set_option(self, name: str, value: Any) -> Self:
        return self.read_with({name: option_value(name, value)})

    @action
    def read_with(self, options: Mapping[str, Any]) -> Self:
        """Read the file again. The choices about its columns are kept where they still fit."""
        before, reading = self.reading, (self.unread or self.reading).again(options)
        if isinstance(usual := table_in(reading), Reading):
            return replace(self, unread=usual, enlarged=None)
        if reading.content is not before.content or self.choices == before.usual_choices:
            return self.on(usual)
        try:
            if not reading.table.columns.equals(before.table.columns):
                raise ValueError("The file now has other columns.")
            return self.on(Data.of(reading, self.choices))
        except ValueError as problem:
            discard("Your choices of class, kinds and columns are gone.", str(problem))
            return self.on(usual)

    @action
    def use(self, position: int, is_used: bool) -> Self:
        name, choices = self.name_at(position), self.choices
        left_out = choices.left_out - {name} if is_used else choices.left_out | {name}
        counts = None if name == choices.counts else choices.counts
        return self._choose(position, replace(choices, left_out=left_out, counts=counts))

    @action
    def set_kind(self, position: int, kind: str) -> Self:
        name, table = self.name_at(position), self.reading.table
        choices = replace(self.choices, kinds={**self.choices.kinds, name: kind})
        is_code = name == choices.target and can_be_class(table[name])
        if kind == ("categorical" if is_code else kind_of(table[name])):
            choices = replace(choices, kinds={own: was for own, was in choices.kinds.items() if own != name})
        if choices.target is None and next(possible_classes(table, self.choices), None) is None:
            choices = replace(choices, target=usual_class(table, choices))
        return self._choose(position, choices)

    @action
    def set_class(self, position: int | None) -> Self:
        """A class, a number to predict, or with None neither."""
        name, choices = None if position is None else self.name_at(position), self.choices
        counts = None if name == choices.counts else choices.counts
        return self._choose(None, replace(choices, target=name, left_out=choices.left_out - {name}, counts=counts))

    @action
    def set_counts(self, position: int | None) -> Self:
        name = None if position is None else self.name_at(position)
        return self._choose(position, replace(self.choices, counts=name, left_out=self.choices.left_out - {name}))

    @action
    def set_test_share(self, percent: float | None) -> Self:
        if percent is None or not 0 <= percent <= MOST_TEST_PERCENT:
            raise ValueError(f"The test share must be from 0 to {MOST_TEST_PERCENT} percent.")
        return self._choose(None, replace(self.choices, test_share=round(percent / 100, 6)))

    def _choose(self, position: int | None, choices: Choices) -> Self:
        table, earlier = self.reading.table, self.choices.target
        if choices.target is not None and choices.target in (*choices.left_out, choices.counts):
            choices = replace(choices, target=usual_class(table, choices))
        # Only a target needs to be told that it keeps its own kind.
        if earlier != choices.target and earlier in choices.kinds and choices.kinds[earlier] == kind_of(table[earlier]):
            choices = replace(choices, kinds={name: kind for name, kind in choices.kinds.items() if name != earlier})
        lab = self if choices == self.choices else self.on(Data.of(self.reading, choices))
        return lab if position is None else replace(lab, column=position)


def _are_comparable(*columns: pd.Series | None) -> bool:
    kinds = {"" if own is None else getattr(own.dtype, "categories", own).dtype.kind for own in columns}
    return kinds <= set("biuf") or kinds in ({"M"}, {"m"})
