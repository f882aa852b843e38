"""The tab "Use it": a second table goes in, and comes out with the model's answers."""

from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
import param
from markupsafe import Markup

from aitools_viz.core.data.writing.rewriting import filled_file
from aitools_viz.core.questions.applying import (
    OUTLIER_SCORE,
    Model,
    answers,
    file_with_answers,
    filled,
    matched,
    notations_of,
    target_of,
    variables_of,
)
from aitools_viz.core.questions.density import DensityModel
from aitools_viz.core.reporting import collecting
from aitools_viz.core.storage.files import is_model_file
from aitools_viz.core.trees.estimators import TreeClassifier
from aitools_viz.core.wording import counted
from aitools_viz.graphs.lettering import shorten
from aitools_viz.labs.base.exports import file_name, table_file
from aitools_viz.labs.base.lab import Lab, action, remembered
from aitools_viz.labs.base.tables import Reading
from aitools_viz.labs.base.views import Download, Dropzone, Tile
from aitools_viz.labs.html.controls import menu, segments
from aitools_viz.labs.html.markup import bold, button, clipped, join, note, tag
from aitools_viz.labs.html.previews import doubt, preview

USE_TAB = "Use it"
_TRIED_ROWS = 1000
"""The tab follows every step of the model, so only a download works through a larger table."""
_MOST_DOUBTS = 10


class ApplyingLab(Lab):
    """A lab adds `self.use_tab()` to its tabs."""

    holds_out: ClassVar[bool] = True
    """False for a lab that learns from the whole table, whose tab then opens on those very rows."""

    answer: Any = param.Selector(objects={"Predict": "predictions", "Fill holes": "filled"}, label="Answer")
    predicted = param.Integer(default=None, bounds=(0, None), label="Column to predict")

    def __init__(self) -> None:
        super().__init__()
        self.second: Reading | None = None

    @property
    def applied(self) -> Model:
        """The model that answers."""
        return getattr(self, "density", None) or self.model

    def caveat(self) -> Markup | None:
        """What to know about the model that answers."""
        return None

    def use_tab(self) -> dict[str, Callable[[], list[Tile]]]:
        return {USE_TAB: self._use_tiles}

    def changed(self, name: str) -> None:
        super().changed(name)
        if name == "predicted":
            self._check_below(name, len(variables_of(self.applied)))

    @action
    def use_on(self, name: str, content: bytes) -> None:
        if is_model_file(content):
            raise ValueError(f"{name} is a model. Drop a table here, or open the model at the top right.")
        self.second = Reading.of(name, content, {}, notations_of(self.applied))

    @action
    def read_second_with(self, options: Mapping[str, Any]) -> None:
        self.second = self.second and self.second.again(options)

    @action
    def forget_second(self) -> None:
        self.second = None

    @action
    def download_answers(self, file_format: str) -> Download:
        rows = self._second_rows()
        if rows is None:
            raise ValueError("There is no table to answer for yet. Drop one here.")
        model, target = self.applied, self._predicted_name()
        if self._is_filling() and isinstance(model, DensityModel):
            return self.filled_download(model, self._reading(), rows, file_format)
        title = f"{self._own_rows()[0] if self.second is None else _stem(self.second)} predictions"
        if self.second is None or self.second.format != file_format:
            return table_file(self._answered(model, rows, False, target), title, file_format)
        content = file_with_answers(model, self.second.file(), target)
        return Download(file_name(title, _ending(self.second)), content)

    def filled_download(
        self, model: DensityModel, reading: Reading | None, rows: pd.DataFrame, file_format: str
    ) -> Download:
        """The user's own file if it has that format, and otherwise its `rows` written anew."""
        title = f"{'whole table' if reading is None or reading.content is None else _stem(reading)} filled"
        if reading is None or reading.format != file_format:
            return table_file(filled(model, rows), title, file_format)
        file = reading.file()
        return Download(file_name(title, _ending(reading)), filled_file(file, filled(model, file.table)))

    def _reading(self) -> Reading | None:
        """Of the file whose rows are answered for, if they are a whole file's."""
        is_own = self._is_filling() and self.data is not None
        return self.second or (self.data.reading if is_own and self.data else None)

    def _second_rows(self) -> pd.DataFrame | None:
        if self.second is not None:
            return self.second.table if self.second.problem is None else None
        return self._own_rows()[1]

    def _own_rows(self) -> tuple[str, pd.DataFrame | None]:
        """The rows to answer for until a table is dropped, and what to call them."""
        data = self.data
        if data is None or not getattr(self, "is_of_table", True):
            return "", None
        if self._is_filling():
            return "whole table", self.source.table if data.reading is None else data.reading.table
        return ("held-out rows", data.test) if self.holds_out and len(data.test) else ("training rows", data.table)

    def _is_filling(self) -> bool:
        return self.answer == "filled" and isinstance(self.applied, DensityModel)

    def _predictable(self) -> dict[int, Hashable]:
        """A classifier has its class. Any other model predicts any column of labels."""
        schema = variables_of(self.applied)
        positions = [len(schema) - 1] if isinstance(self.applied, TreeClassifier) else range(len(schema))
        return {position: schema.names[position] for position in positions if schema.sizes[position]}

    def _predicted_name(self) -> Hashable | None:
        names = self._predictable()
        if self.predicted in names:
            return names[self.predicted]
        return target_of(self.applied)

    def _answered(self, model: Model, rows: pd.DataFrame, is_filling: bool, target: Hashable | None) -> pd.DataFrame:
        if is_filling and isinstance(model, DensityModel):
            return filled(model, rows)
        return pd.concat([rows, answers(model, rows, target)], axis="columns")

    @remembered()
    def _tried(
        self, model: Model, rows: pd.DataFrame, is_filling: bool, target: Hashable | None
    ) -> tuple[Markup, Markup]:
        """What there is to say about the first rows, and their preview. For filling, those are rows with holes."""
        wanted = rows[rows.isna().any(axis="columns")] if is_filling else rows
        first = (wanted if len(wanted) else rows).iloc[:_TRIED_ROWS]
        with collecting() as heard:
            result = self._answered(model, first, is_filling, target)
        notices = [doubt(text) for text in heard]
        if is_filling:
            is_new = first.isna() & result.notna()
            is_touched = is_new.any()
            count = rows.loc[:, is_touched].isna().to_numpy().sum()
            story = (
                f"{counted(count, 'hole')} to fill. Only rows with holes are shown." if count else "No hole to fill."
            )
            in_sight = result[is_new.sum().sort_values(ascending=False, kind="stable").index]
            return join(tag("p", story), notices), preview(in_sight, new=is_new)
        added = result.iloc[:, first.shape[1] :]
        score = f"The {OUTLIER_SCORE} is −log p: the higher, the more unusual the row."
        accuracy = self._accuracy(model, first, added, target, len(rows) > len(first))
        about = join(accuracy, note(score) if isinstance(model, DensityModel) else None, notices)
        return about, _answers_first(first, added, target)

    def _accuracy(
        self, model: Model, rows: pd.DataFrame, added: pd.DataFrame, target: Hashable | None, is_part: bool
    ) -> Markup | None:
        known, schema = matched(model, rows)[0], variables_of(model)
        if target is None or target not in known.columns or not (has_label := known[target].notna()).any():
            return None
        variable = schema[schema.position(target)]
        is_right = (variable.encode(known[target]) == variable.encode(added.iloc[:, 0]))[has_label]
        where = f" in the first {len(rows):,} rows" * is_part
        return tag("p", bold(f"{is_right.mean():.1%}"), f" right: {is_right.sum():,} of {len(is_right):,}{where}.")

    def _use_tiles(self) -> list[Tile]:
        model, rows, second, target = self.applied, self._second_rows(), self.second, self._predicted_name()
        story, shown = None, None
        blank = note("The table will show here, with the model's answers.")
        if second is not None and second.problem is not None:
            blank = doubt(second.problem, "read_second_with", "stopping")
        elif rows is not None:
            try:
                story, shown = self._tried(model, rows, self._is_filling(), target)
            except ValueError as problem:
                blank = doubt(str(problem), style="stopping")
        if second is None:
            own = f"Until you drop one, this shows the {self._own_rows()[0]}."
            about = note("Drop a table with the model's columns." if rows is None else own)
        else:
            size = "" if rows is None else f", {counted(len(rows), 'row')}"
            forget = button("✕", "forget_second", style="quiet", aria_label="Forget this table")
            doubts = [doubt(notice, "read_second_with") for notice in second.notices[:_MOST_DOUBTS]]
            about = join(tag("p", bold(clipped(second.name, 150)), size, " ", forget), doubts)
        names = self._predictable()
        controls = [segments(self, "answer")] if isinstance(model, DensityModel) else []
        if len(names) > 1 and not self._is_filling():
            texts = {position: shorten(str(name), 300, among=names.values()) for position, name in names.items()}
            controls.append(menu(("set", "predicted"), texts, variables_of(model).position(target), "Predict"))
        is_parquet = (reading := self._reading()) is not None and reading.format == "parquet"
        controls += [
            button(f"Download {name}", "download_answers", name.lower(), style="small.primary", disabled=shown is None)
            for name in ("Parquet" if is_parquet else "CSV", "xlsx")
        ]
        is_titled = not isinstance(model, DensityModel)
        return [
            Tile("Another table", Dropzone("use_on", tag("div.padded", self.caveat(), about, story)), share=0.5),
            Tile("Predictions", shown or tag("div.padded", blank), join(controls), shows_title=is_titled),
        ]


def _stem(reading: Reading) -> str:
    return Path(reading.name.removesuffix(".gz")).stem


def _ending(reading: Reading) -> str:
    own = Path(reading.name.removesuffix(".gz")).suffix.lower().removeprefix(".")
    return own if own in {"csv": ("tsv", "tab", "txt"), "xlsx": ("xlsm",)}.get(reading.format, ()) else reading.format


def _answers_first(rows: pd.DataFrame, added: pd.DataFrame, target: Hashable | None) -> Markup:
    """On the screen what is new must be in sight: the prediction, the true label, the score, and then the rest."""
    added = added.rename(columns=lambda name: name.replace(f"P({target} = ", "P(", 1))
    prediction, numbers = added.iloc[:, : int(target is not None)], added.iloc[:, int(target is not None) :]
    is_score, is_truth = numbers.columns.str.startswith(OUTLIER_SCORE), rows.columns == target
    parts = [rows.loc[:, is_truth], numbers.loc[:, is_score], numbers.loc[:, ~is_score], rows.loc[:, ~is_truth]]
    return preview(pd.concat([prediction, *parts], axis="columns"), lit=added.columns, computed=numbers.columns)
