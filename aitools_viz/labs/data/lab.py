"""The Data lab's page."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Self

import numpy as np
from markupsafe import Markup

from aitools_viz.core.data.datasets import DATASETS
from aitools_viz.core.data.inference import infer_variable
from aitools_viz.core.data.preparation import can_be_counts, can_be_predicted, with_kind
from aitools_viz.core.data.profile import ColumnProfile, profile_column
from aitools_viz.core.data.reading.files import is_packed
from aitools_viz.core.data.variables import CategoricalVariable
from aitools_viz.core.wording import counted, listing
from aitools_viz.graphs.lettering import shorten
from aitools_viz.labs.base.controls import segments
from aitools_viz.labs.base.exports import table_file
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.tables import Reading
from aitools_viz.labs.base.views import Download, Tabs, Tile
from aitools_viz.labs.data.columns import MOST_CLASSES, Column, column_details, column_list
from aitools_viz.labs.data.comparing import COMPARE_TAB, advice, compared_rows, comparison_tiles
from aitools_viz.labs.data.options import file_lines, option_fields
from aitools_viz.labs.data.state import COLUMNS_A_PAGE, JOBS, MOST_TEST_PERCENT, DataState
from aitools_viz.labs.data.tour import TOUR
from aitools_viz.labs.html.controls import entry, menu, section
from aitools_viz.labs.html.markup import blank, bold, button, clipped, join, note, tag
from aitools_viz.labs.html.previews import doubt, preview

if TYPE_CHECKING:
    from aitools_viz.core.comparison import Score

_MOST_LISTED = 200
"""Of a wider table, the menus list only the page of columns that is in sight."""
_BARS = 15
_MOST_DOUBTS = 20


class DataLab(DataState):
    tour = TOUR

    @property
    def _job(self) -> ModuleType | None:
        """The views of the job in sight. They are imported only now, since they bring in their models."""
        is_on = self.job != "columns" and self.unread is None
        return import_module(f"aitools_viz.labs.data.{self.job}") if is_on else None

    def fitted_to_model(self) -> Self:
        """The job is done here, so that the page stays as it was if it is refused or cancelled."""
        lab = super().fitted_to_model()
        if job := lab._job:
            job.result(lab)
        return lab

    def shown_stage_share(self) -> float:
        if self._job is None:
            return 0.7 if self.compared and self.tab == COMPARE_TAB else self.stage_share
        return 0.62 if self.job == "drawing" else 0.85 if self.job == "filling" and self.checked else self.stage_share

    def sentence(self) -> Markup:
        if job := self._job:
            return job.sentence(self)
        data = self.source
        if self.unread is not None:
            waiting = bold(clipped(self.unread.name, 300))
            return join(waiting, " cannot be read yet. The other pages still use ", clipped(data.name, 250), ".")
        if self.compared and self.tab == COMPARE_TAB:
            return advice(data, self.scores())
        rows, columns = data.table.shape
        holes = self._holes()
        size = f"{counted(rows, 'row')} and {counted(columns, 'column')}"
        size += f", with {counted(holes, 'hole')}. " if holes else ", with no holes. "
        if self.choices.target is None:
            return join(bold(clipped(self.reading.name, 300)), f" has {size}It has no class.")
        target = bold(clipped(data.target, 250))
        if data.task == "number":
            what = "date" if self._profile(data.target).kind == "date" else "number"
            return join(bold(clipped(self.reading.name, 300)), f" has {size}The {what} to predict is ", target, ".")
        labels = counted(self._profile(data.target).distinct, "label")
        return join(bold(clipped(self.reading.name, 300)), f" has {size}The class is ", target, f", with {labels}.")

    def controls(self) -> Markup:
        if self.unread is not None:
            return join(option_fields(self.unread))
        names, choices, data = self.reading.table.columns, self.choices, self.source

        def picker(label: str, act: str, options: Mapping[int | None, str], chosen: Hashable, hint: str) -> Markup:
            widget = menu((act,), options, None if chosen is None else names.get_loc(chosen), label)
            return tag("label.field", tag("span", label), widget, title=hint)

        classes, counts = self._candidates()
        none: dict[int | None, str] = {None: "No column"}
        no_class: dict[int | None, str] = {None: "No class"}
        hint = "What trees and forests predict: labels, a number or a date. With no class, they model the whole table."
        percent = f"{choices.test_share * 100:g}"
        share = entry(("set_test_share",), percent, "Test share", type="number", min=0, max=MOST_TEST_PERCENT, step=5)
        return join(
            picker("Class, or number to predict", "set_class", no_class | classes, choices.target, hint),
            picker("Column of counts", "set_counts", none | counts, choices.counts, "Says how often each row occurs."),
            note("Both list the columns on this page.") if len(names) > _MOST_LISTED else None,
            tag("label.field", tag("span", "Test share, %"), share),
            note(f"{counted(len(data.train), 'row')} to learn from, and {len(data.test):,} held out."),
            section("Reading the file", option_fields(self.reading)) if self.reading.content is not None else None,
        )

    def stage(self) -> list[Tile]:
        if self.unread is not None:
            return [Tile("The file", self._lines(self.unread))]
        jobs = segments(self, "job", self.job)
        if job := self._job:
            return [Tile(JOBS[self.job], job.body(self), jobs, shows_title=False)]
        found, shown = self.found(), self._shown()
        controls = [entry(("set", "find"), self.find, "Find a column", placeholder="Find…")]
        if len(found) > COLUMNS_A_PAGE:
            first = self.shown_leaf * COLUMNS_A_PAGE
            is_last = first + len(shown) == len(found)
            controls += [
                button(
                    "‹", "set", "leaf", self.shown_leaf - 1, aria_label="Previous columns", disabled=not self.shown_leaf
                ),
                button("›", "set", "leaf", self.shown_leaf + 1, aria_label="Next columns", disabled=is_last),
                tag("span.muted", f"{first + 1:,} to {first + len(shown):,} of {len(found):,}"),
            ]
        columns = [self._column(position) for position in shown]
        body = column_list(columns, self._selected()) if shown else blank("No column has that name.")
        is_long = self.reading.table.shape[1] > COLUMNS_A_PAGE or self.find
        return [Tile("Columns", body, join(jobs, controls if is_long else None), shows_title=False)]

    def inspector(self) -> Markup:
        if self.unread is not None:
            assert self.unread.problem is not None
            return join(
                tag("h3", "What stops the reader"),
                doubt(self.unread.problem, "read_with", "stopping"),
                note("Mend the file and upload it again, or change how it is read on the left."),
                button("Forget this file", "forget", style=""),
            )
        if job := self._job:
            return job.inspector(self)
        column = self._column(self._selected())
        return join(self._doubts(), column_details(column, self.source.target, self._classes()[0]))

    def algorithm(self) -> Markup:
        if self.unread is not None or self.reading.content is not None or self._job:
            return Markup("")
        about = DATASETS[self.reading.path]
        return join(tag("h4", about.title), tag("p", about.description), note("Source: ", about.credit, "."))

    def tabs(self) -> Tabs:
        if self.unread is not None:
            return {}
        if job := self._job:
            return job.tabs(self)
        tabs: Tabs = {
            "Preview": self._preview_tiles,
            COMPARE_TAB: lambda: comparison_tiles(self.source, self.scores() if self.compared else None),
        }
        if self.reading.content is not None and not is_packed(self.reading.content):
            tabs["The file"] = lambda: [Tile("Its first lines", self._lines(self.reading))]
        return tabs

    def code(self) -> str:
        if job := self._job:
            return job.code(self)
        return "" if self.unread is not None else self.source.code()

    def downloads(self) -> dict[str, Callable[[], Download]]:
        if self.unread is not None:
            return {}
        save = partial(table_file, self.source.table, f"{Path(self.reading.name).stem} prepared")
        files = {f"The table, {name}": partial(save, name.lower()) for name in ("CSV", "xlsx")}
        return files | (job.downloads(self) if (job := self._job) else {})

    @derived(shared=True)
    def scores(self) -> list["Score"]:
        # Imported here, since it brings in every model.
        from aitools_viz.core.comparison import compare_families

        rows = compared_rows(self.source)
        return compare_families(rows.train, rows.test, rows.target)

    def _shown(self) -> list[int]:
        return self.found()[self.shown_leaf * COLUMNS_A_PAGE :][:COLUMNS_A_PAGE]

    def _selected(self) -> int:
        if self.column is not None:
            return self.column
        used = (j for j in self._shown() if self.name_at(j) not in self.choices.left_out)
        return next(used, 0)

    def _column(self, position: int) -> Column:
        name, choices = self.name_at(position), self.choices
        roles = {choices.target: "class" if self.source.task == "class" else "target", choices.counts: "counts"}
        role = roles.get(name, "left out" if name in choices.left_out else "")
        return Column(position, name, self.source.meanings.get(name, ""), role, self._profile(name))

    @derived(keep=2 * _MOST_LISTED)
    def _profile(self, name: Hashable) -> ColumnProfile:
        """Only the columns in sight are profiled, which keeps a wide table quick."""
        is_used = name in self.source.table.columns
        column = (self.source if is_used else self.reading).table[name]
        data = self.source
        target = data.table[data.target] if is_used and data.task == "number" and name != data.target else None
        return profile_column(column, self._classes()[1] if is_used else None, _BARS, target)

    @derived()
    def _classes(self) -> tuple[list[str], np.ndarray | None]:
        """The labels in the order that gives them their colours, and each row's code. A hole comes after them."""
        if self.source.task != "class" or (column := self.source.table[self.source.target]).nunique() > MOST_CLASSES:
            return [], None
        # The models know only the labels of the training rows, so those come first.
        known, every = (
            infer_variable(column.name, own.drop_duplicates().astype(object), categorical=True)
            for own in (self.source.train[column.name], column)
        )
        assert isinstance(known, CategoricalVariable) and isinstance(every, CategoricalVariable)
        variable = CategoricalVariable(column.name, tuple(dict.fromkeys(known.labels + every.labels)))
        codes = np.nan_to_num(variable.encode(column), nan=variable.size).astype(int)
        return [variable.text(code) for code in range(variable.size)], codes

    @derived()
    def _holes(self) -> int:
        return int(self.source.table.isna().to_numpy().sum())

    @derived()
    def _candidates(self) -> tuple[dict[int | None, str], dict[int | None, str]]:
        """The columns that can be predicted, and those that can be counts, by position."""
        choices, names = self.choices, self.reading.table.columns
        chosen = [names.get_loc(name) for name in (choices.target, choices.counts) if name is not None]
        classes: dict[int | None, str] = {}
        counts: dict[int | None, str] = {}
        for position in range(len(names)) if len(names) <= _MOST_LISTED else sorted({*self._shown(), *chosen}):
            name = names[position]
            can_classify, can_count = self._fitness(name, choices.kinds.get(name))
            meaning = self.source.meanings.get(name)
            text = f"{name}: {meaning}" if meaning else shorten(str(name), 300, among=names)
            classes |= {position: text} if can_classify else {}
            counts |= {position: text} if can_count else {}
        return classes, counts

    @derived(keep=2 * _MOST_LISTED)
    def _fitness(self, name: Hashable, kind: str | None) -> tuple[bool, bool]:
        column = self.reading.table[name]
        return can_be_predicted(with_kind(column, kind)[0]), can_be_counts(column)

    @derived()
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
        if empty := [name for name in reading.empty if name in choices.left_out]:
            boxes.append(doubt(f"Left out {listing(empty)}: no row has a value there."))
        return join(boxes)

    def _preview_tiles(self) -> list[Tile]:
        """The rows as they were read, in the columns of the page above."""
        rows = self.reading.table.iloc[:, self._shown()]
        body = preview(rows, [self.name_at(self._selected())], self.choices.left_out)
        return [Tile("The first rows", body)]
