"""The Data lab: choosing, uploading and preparing the table that the other labs share."""

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import param
from markupsafe import Markup

from aitools_viz.core.data.datasets import DATASETS
from aitools_viz.core.data.preparation import Choices, can_be_class, can_be_counts, usual_class, with_kind
from aitools_viz.core.data.profile import ColumnProfile, kind_of, profile_column
from aitools_viz.core.data.reading import is_packed
from aitools_viz.core.data.variables import infer_variable
from aitools_viz.core.wording import counted, listing
from aitools_viz.graphs.marks import shorten
from aitools_viz.labs.controls import entry, menu, section
from aitools_viz.labs.data.columns import MOST_CLASSES, Column, column_details, column_list
from aitools_viz.labs.data.comparing import COMPARE_TAB, compared_rows, comparison_tiles
from aitools_viz.labs.data.options import file_lines, option_fields, option_value
from aitools_viz.labs.data.tour import TOUR
from aitools_viz.labs.exports import table_file
from aitools_viz.labs.lab import Lab, action, remembered
from aitools_viz.labs.markup import bold, button, clipped, join, note, tag
from aitools_viz.labs.opening import Opened, open_file
from aitools_viz.labs.previews import doubt, preview
from aitools_viz.labs.tables import Data, Reading
from aitools_viz.labs.views import Download, Open, Tile, Visit

if TYPE_CHECKING:
    from aitools_viz.core.comparison import Score

_COLUMNS_A_PAGE = 25
_MOST_LISTED = 200
"""Of a wider table, the menus list only the page of columns that is in sight."""
_BARS = 15
_MOST_DOUBTS = 20
_MOST_TEST_PERCENT = 90


class DataLab(Lab):
    """An action that changes the table returns the new Data, which the workspace hands to the other labs."""

    title = "Data"
    tour = TOUR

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
            if self.column in (found := self._found()):
                self.leaf = found.index(self.column) // _COLUMNS_A_PAGE
        elif name == "find":
            self.leaf = 0
        elif name == "leaf":
            self._check_below(name, max(len(self._found()) - 1, 0) // _COLUMNS_A_PAGE + 1)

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
        if reading.problem is not None:
            return self.take(reading)
        is_same = reading.content is before.content and reading.table.columns.equals(before.table.columns)
        if is_same and self.choices != before.usual_choices:
            with suppress(ValueError):
                return self._show(Data.of(reading, self.choices))
        return self._show(Data.of(reading)) if is_same else self.take(Data.of(reading))

    @action
    def use(self, position: int, is_used: bool) -> Data:
        name, choices = self._name(position), self.choices
        left_out = choices.left_out - {name} if is_used else choices.left_out | {name}
        return self._choose(position, left_out=left_out, counts=None if name == choices.counts else choices.counts)

    @action
    def set_kind(self, position: int, kind: str) -> Data:
        name = self._name(position)
        if name == self.choices.target and kind != "categorical":
            raise ValueError(f"The class is always categorical. Choose another class before you change {name!r}.")
        kinds = {**self.choices.kinds, name: kind}
        if kind == kind_of(self.reading.table[name]):
            del kinds[name]
        return self._choose(position, kinds=kinds)

    @action
    def set_class(self, position: int) -> Data:
        name, choices = self._name(position), self.choices
        counts = None if name == choices.counts else choices.counts
        return self._show(
            Data.of(self.reading, replace(choices, target=name, left_out=choices.left_out - {name}, counts=counts))
        )

    @action
    def set_counts(self, position: int | None) -> Data:
        name = None if position is None else self._name(position)
        return self._choose(position, counts=name, left_out=self.choices.left_out - {name})

    @action
    def set_test_share(self, percent: float | None) -> Data:
        if percent is None or not 0 <= percent <= _MOST_TEST_PERCENT:
            raise ValueError(f"The test share must be from 0 to {_MOST_TEST_PERCENT} percent.")
        return self._choose(None, test_share=round(percent / 100, 6))

    @action
    def compare(self) -> None:
        # Imported here, since it brings in every model.
        from aitools_viz.core.comparison import compare_families

        rows = compared_rows(self.source)
        self.scores = compare_families(rows.train, rows.test, rows.target)

    def sentence(self) -> Markup:
        data = self.source
        if self.unread is not None:
            waiting = bold(clipped(self.unread.name, 300))
            return join(waiting, " cannot be read yet. The other pages still use ", clipped(data.name, 250), ".")
        rows, columns = data.table.shape
        holes = self._holes()
        size = f"{counted(rows, 'row')} and {counted(columns, 'column')}"
        size += f", with {counted(holes, 'hole')}. " if holes else ", with no holes. "
        if self.choices.target is None:
            return join(bold(clipped(self.reading.name, 300)), f" has {size}It has no class.")
        labels = counted(self._profile(data.target).distinct, "label")
        target = bold(clipped(data.target, 250))
        return join(bold(clipped(self.reading.name, 300)), f" has {size}The class is ", target, f", with {labels}.")

    def settings(self) -> Markup:
        if self.unread is not None:
            return join(option_fields(self.unread))
        names, choices, data = self.reading.table.columns, self.choices, self.source

        def picker(label: str, act: str, options: Mapping[int | None, str], chosen: Hashable, hint: str) -> Markup:
            widget = menu((act,), options, None if chosen is None else names.get_loc(chosen), label)
            return tag("label.field", tag("span", label), widget, title=hint)

        classes, counts = self._candidates()
        none: dict[int | None, str] = {None: "None"}
        classes = classes if choices.target is not None else none | classes
        percent = f"{choices.test_share * 100:g}"
        share = entry(("set_test_share",), percent, "Test share", type="number", min=0, max=_MOST_TEST_PERCENT, step=5)
        return join(
            picker("Class", "set_class", classes, choices.target, "The column that trees and forests predict."),
            picker("Column of counts", "set_counts", none | counts, choices.counts, "Says how often each row occurs."),
            note("Both list the columns on this page.") if len(names) > _MOST_LISTED else None,
            tag("label.field", tag("span", "Test share, %"), share),
            note(f"{counted(len(data.train), 'row')} to learn from, and {len(data.test):,} held out."),
            section("Reading the file", option_fields(self.reading)) if self.reading.content is not None else None,
        )

    def stage(self) -> list[Tile]:
        if self.unread is not None:
            return [Tile("The file", self._lines(self.unread))]
        found, shown = self._found(), self._shown()
        controls = [entry(("set", "find"), self.find, "Find a column", placeholder="Find…")]
        if len(found) > _COLUMNS_A_PAGE:
            first = self.leaf * _COLUMNS_A_PAGE
            is_last = first + len(shown) == len(found)
            controls += [
                button("‹", "set", "leaf", self.leaf - 1, aria_label="Previous columns", disabled=not self.leaf),
                button("›", "set", "leaf", self.leaf + 1, aria_label="Next columns", disabled=is_last),
                tag("span.muted", f"{first + 1:,} to {first + len(shown):,} of {len(found):,}"),
            ]
        columns = [self._column(position) for position in shown]
        body = column_list(columns, self._selected()) if shown else tag("div.padded", note("No column has that name."))
        is_long = self.reading.table.shape[1] > _COLUMNS_A_PAGE or self.find
        return [Tile("Columns", body, join(controls) if is_long else None)]

    def inspector(self) -> Markup:
        if self.unread is not None:
            assert self.unread.problem is not None
            return join(
                tag("h3", "What stops the reader"),
                doubt(self.unread.problem, "read_with", "stopping"),
                note("Mend the file and upload it again, or change how it is read on the left."),
                button("Forget this file", "forget", style=""),
            )
        column = self._column(self._selected())
        return join(self._doubts(), column_details(column, self.source.target, self._classes()[0]))

    def algorithm(self) -> Markup:
        if self.unread is not None or self.reading.content is not None:
            return Markup("")
        about = DATASETS[self.reading.path]
        return join(tag("h4", about.title), tag("p", about.description), note("Source: ", about.credit, "."))

    def tabs(self) -> dict[str, Callable[[], list[Tile]]]:
        if self.unread is not None:
            return {}
        tabs = {"Preview": self._preview_tiles, COMPARE_TAB: lambda: comparison_tiles(self.source, self.scores)}
        if self.reading.content is not None and not is_packed(self.reading.content):
            tabs["The file"] = lambda: [Tile("Its first lines", self._lines(self.reading))]
        return tabs

    def code(self) -> str:
        return "" if self.unread is not None else self.source.code()

    def downloads(self) -> dict[str, Callable[[], Download]]:
        if self.unread is not None:
            return {}
        save = partial(table_file, self.source.table, f"{Path(self.reading.name).stem} prepared")
        return {f"The table, {name}": partial(save, name.lower()) for name in ("CSV", "xlsx")}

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

    def _name(self, position: int | None) -> Hashable:
        if position is None or not 0 <= position < self.reading.table.shape[1]:
            raise ValueError("The table has no such column. Choose one from the list.")
        return self.reading.table.columns[position]

    @remembered("reading", "find")
    def _found(self) -> list[int]:
        wanted = self.find.strip().casefold()
        return [j for j, name in enumerate(self.reading.table.columns) if wanted in str(name).casefold()]

    def _shown(self) -> list[int]:
        return self._found()[self.leaf * _COLUMNS_A_PAGE :][:_COLUMNS_A_PAGE]

    def _selected(self) -> int:
        if self.column is not None:
            return self.column
        used = (j for j in self._shown() if self._name(j) not in self.choices.left_out)
        return next(used, 0)

    def _column(self, position: int) -> Column:
        name, choices = self._name(position), self.choices
        roles = {choices.target: "class", choices.counts: "counts"}
        role = roles.get(name, "left out" if name in choices.left_out else "")
        return Column(position, name, self.source.meanings.get(name, ""), role, self._profile(name))

    @remembered("source")
    def _profiles(self) -> dict[Hashable, ColumnProfile]:
        return {}

    def _profile(self, name: Hashable) -> ColumnProfile:
        """Only the columns in sight are profiled, which keeps a wide table quick."""
        if name not in (known := self._profiles()):
            is_used = name in self.source.table.columns
            column = (self.source if is_used else self.reading).table[name]
            known[name] = profile_column(column, self._classes()[1] if is_used else None, _BARS)
        return known[name]

    @remembered("source")
    def _classes(self) -> tuple[list[str], np.ndarray | None]:
        """The labels in the order that gives them their colours, and each row's code. A hole comes after them."""
        column = self.source.table[self.source.target]
        if self.choices.target is None or column.nunique() > MOST_CLASSES:
            return [], None
        variable = infer_variable(column.name, column.drop_duplicates().astype(object), categorical=True)
        codes = np.nan_to_num(variable.encode(column), nan=variable.size).astype(int)
        return [variable.text(code) for code in range(variable.size)], codes

    @remembered("source")
    def _holes(self) -> int:
        return int(self.source.table.isna().to_numpy().sum())

    @remembered("source", "leaf", "find")
    def _candidates(self) -> tuple[dict[int | None, str], dict[int | None, str]]:
        """The columns that can be the class, and those that can be counts, by position."""
        choices, names = self.choices, self.reading.table.columns
        chosen = [names.get_loc(name) for name in (choices.target, choices.counts) if name is not None]
        classes: dict[int | None, str] = {}
        counts: dict[int | None, str] = {}
        for position in range(len(names)) if len(names) <= _MOST_LISTED else sorted({*self._shown(), *chosen}):
            name = names[position]
            can_classify, can_count = self._fitness(name, choices.kinds.get(name))
            meaning = self.source.meanings.get(name)
            text = f"{name}: {meaning}" if meaning else shorten(str(name), 300)
            classes |= {position: text} if can_classify else {}
            counts |= {position: text} if can_count else {}
        return classes, counts

    @remembered("reading")
    def _fitnesses(self) -> dict[tuple[Hashable, str | None], tuple[bool, bool]]:
        return {}

    def _fitness(self, name: Hashable, kind: str | None) -> tuple[bool, bool]:
        if (name, kind) not in (known := self._fitnesses()):
            column = self.reading.table[name]
            known[name, kind] = can_be_class(with_kind(column, kind)[0]), can_be_counts(column)
        return known[name, kind]

    @remembered()
    def _lines(self, reading: Reading) -> Markup:
        return file_lines(reading)

    def _doubts(self) -> Markup:
        reading, choices = self.reading, self.choices
        boxes = [doubt(notice, "read_with") for notice in reading.notices[:_MOST_DOUBTS]]
        if (unlisted := len(reading.notices) - _MOST_DOUBTS) > 0:
            boxes.append(note(f"And {counted(unlisted, 'more notice')}."))
        if ids := [name for name in reading.ids if name in choices.left_out]:
            text = f"Left out {listing(ids)}: nearly every row has a value of its own there, like an ID."
            back = [
                button(["Use ", clipped(name, 200)], "use", reading.table.columns.get_loc(name), True)
                for name in ids[:4]
            ]
            boxes.append(tag("div.doubt", tag("div", text), tag("div.row", back)))
        if choices.target is None:
            text = "No column holds labels, so the Tree and Forest pages have no class. Make one categorical for them."
            boxes.append(doubt(text))
        return join(boxes)

    def _preview_tiles(self) -> list[Tile]:
        """The rows as they were read, in the columns of the page above."""
        rows = self.reading.table.iloc[:, self._shown()]
        body = preview(rows, [self._name(self._selected())], self.choices.left_out)
        return [Tile("The first rows", body)]
