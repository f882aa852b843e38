"""The tab "Use it": a second table goes in, and comes out with the model's answers."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, Self

import pandas as pd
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
from aitools_viz.core.trees.classifiers import TreeClassifier
from aitools_viz.core.wording import counted
from aitools_viz.graphs.lettering import shorten
from aitools_viz.labs.base.controls import segments
from aitools_viz.labs.base.exports import file_name, table_file
from aitools_viz.labs.base.fields import place, work
from aitools_viz.labs.base.lab import Panel, action
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.tables import Data, Reading
from aitools_viz.labs.base.views import Download, Dropzone, Given, Tile
from aitools_viz.labs.html.controls import menu
from aitools_viz.labs.html.markup import bold, button, clipped, join, note, tag
from aitools_viz.labs.html.previews import doubt, preview

USE_TAB = "Use it"
_TRIED_ROWS = 1000
"""The tab follows every step of the model, so only a download works through a larger table."""
_MOST_DOUBTS = 10


class Applying(Protocol):
    @property
    def using(self) -> "UsePanel": ...
    @property
    def source(self) -> Data | Given: ...
    @property
    def applied(self) -> Model:
        """The model that answers."""

    def tried_rows(self) -> tuple[str, pd.DataFrame] | None:
        """What to call the rows to predict until a table is dropped, and those. None if the model is not of them."""


@dataclass(frozen=True)
class UsePanel(Panel):
    answer: str = place("predictions", "Answer", options={"predictions": "Predict", "filled": "Fill holes"})
    predicted: int | None = place(None, "Column to predict")
    second: Reading | None = work(None, "Second table", is_private=True)

    @action
    def use_on(self, lab: Applying, name: str, content: bytes) -> Self:
        if is_model_file(content):
            raise ValueError(f"{name} is a model. Drop a table here, or open the model at the top right.")
        return replace(self, second=Reading.of(name, content, {}, notations_of(lab.applied)))

    @action
    def read_second_with(self, lab: Applying, options: Mapping[str, Any]) -> Self:
        return replace(self, second=(second := _second(lab)) and second.again(options))

    @action
    def forget_second(self, lab: Applying) -> Self:
        return replace(self, second=None)

    @action
    def download_answers(self, lab: Applying, file_format: str) -> Download:
        name, rows, reading = self._subject(lab)
        if rows is None:
            raise ValueError("There is no table to answer for yet. Drop one here.")
        model, target = lab.applied, self.target(lab)
        if self._is_filling(lab) and isinstance(model, DensityModel):
            return filled_download(model, reading, rows, file_format)
        if reading is None or reading.format != file_format:
            return table_file(_answered(model, rows, False, target), f"{name} predictions", file_format)
        return Download(
            file_name(f"{name} predictions", _ending(reading)), file_with_answers(model, reading.file(), target)
        )

    def target(self, lab: Applying) -> Hashable | None:
        names = _predictable(lab.applied)
        return names[self.predicted] if self.predicted in names else target_of(lab.applied)

    def tiles(self, lab: Applying, caveat: Markup | None = None) -> list[Tile]:
        """`caveat` is what to know about the model that answers."""
        model, second, (name, rows, reading) = lab.applied, _second(lab), self._subject(lab)
        story, shown = None, None
        blank = note("The table will show here, with the model's answers.")
        if second is not None and second.problem is not None:
            blank = doubt(second.problem, "read_second_with", "stopping")
        elif rows is not None:
            try:
                story, shown = _tried(lab)
            except ValueError as problem:
                blank = doubt(str(problem), style="stopping")
        if second is None:
            own = f"Until you drop one, this shows the {name}."
            about = note("Drop a table with the model's columns." if rows is None else own)
        else:
            size = "" if rows is None else f", {counted(len(rows), 'row')}"
            forget = button("✕", "forget_second", style="quiet", aria_label="Forget this table")
            doubts = [doubt(notice, "read_second_with") for notice in second.notices[:_MOST_DOUBTS]]
            about = join(tag("p", bold(clipped(second.name, 150)), size, " ", forget), doubts)
        names = _predictable(model)
        controls = [segments(lab, "answer", self.answer)] if isinstance(model, DensityModel) else []
        if len(names) > 1 and not self._is_filling(lab):
            texts = {position: shorten(str(own), 300, among=names.values()) for position, own in names.items()}
            controls.append(
                menu(("set", "predicted"), texts, variables_of(model).position(self.target(lab)), "Predict")
            )
        controls += [
            button(f"Download {kind}", "download_answers", kind.lower(), style="small.primary", disabled=shown is None)
            for kind in ("Parquet" if reading is not None and reading.format == "parquet" else "CSV", "xlsx")
        ]
        is_titled = not isinstance(model, DensityModel)
        return [
            Tile("Another table", Dropzone("use_on", tag("div.padded", caveat, about, story)), share=0.5),
            Tile("Predictions", shown or tag("div.padded", blank), join(controls), shows_title=is_titled),
        ]

    def _is_filling(self, lab: Applying) -> bool:
        return self.answer == "filled" and isinstance(lab.applied, DensityModel)

    def _subject(self, lab: Applying) -> tuple[str, pd.DataFrame | None, Reading | None]:
        """What to call the rows to answer for, those rows, and their file if they are a whole one."""
        if (second := _second(lab)) is not None:
            return _stem(second), second.table if second.problem is None else None, second
        if (own := lab.tried_rows()) is None or not isinstance(data := lab.source, Data):
            return "", None, None
        return ("whole table", (data.reading or data).table, data.reading) if self._is_filling(lab) else (*own, None)


def held_out_rows(data: Data | None) -> tuple[str, pd.DataFrame] | None:
    if data is None:
        return None
    return ("held-out rows", data.test) if len(data.test) else ("training rows", data.table)


def filled_download(model: DensityModel, reading: Reading | None, rows: pd.DataFrame, file_format: str) -> Download:
    """The user's own file if it has that format, and otherwise its `rows` written anew."""
    title = f"{'whole table' if reading is None or reading.content is None else _stem(reading)} filled"
    if reading is None or reading.format != file_format:
        return table_file(filled(model, rows), title, file_format)
    file = reading.file()
    return Download(file_name(title, _ending(reading)), filled_file(file, filled(model, file.table)))


@derived()
def _second(lab: Applying) -> Reading | None:
    """It is read as the model's own table was, and that may have been read anew since."""
    second, known = lab.using.second, notations_of(lab.applied)
    return second if second is None or second.known == known else replace(second, known=known).again({})


def _predictable(model: Model) -> dict[int, Hashable]:
    """A classifier has its class. Any other model predicts any column of labels."""
    schema = variables_of(model)
    positions = [schema.position(target_of(model))] if isinstance(model, TreeClassifier) else range(len(schema))
    return {position: schema.names[position] for position in positions if schema.sizes[position]}


def _answered(model: Model, rows: pd.DataFrame, is_filling: bool, target: Hashable | None) -> pd.DataFrame:
    if is_filling and isinstance(model, DensityModel):
        return filled(model, rows)
    return pd.concat([rows, answers(model, rows, target)], axis="columns")


@derived()
def _tried(lab: Applying) -> tuple[Markup, Markup]:
    """What there is to say about the first rows, and their preview. For filling, those are rows with holes."""
    model, panel = lab.applied, lab.using
    rows, is_filling, target = panel._subject(lab)[1], panel._is_filling(lab), panel.target(lab)
    assert rows is not None
    wanted = rows[rows.isna().any(axis="columns")] if is_filling else rows
    first = (wanted if len(wanted) else rows).iloc[:_TRIED_ROWS]
    with collecting() as heard:
        result = _answered(model, first, is_filling, target)
    notices = [doubt(text) for text in heard]
    if is_filling:
        is_new = first.isna() & result.notna()
        count = rows.loc[:, is_new.any()].isna().to_numpy().sum()
        story = f"{counted(count, 'hole')} to fill. Only rows with holes are shown." if count else "No hole to fill."
        in_sight = result[is_new.sum().sort_values(ascending=False, kind="stable").index]
        return join(tag("p", story), notices), preview(in_sight, new=is_new)
    added = result.iloc[:, first.shape[1] :]
    score = f"The {OUTLIER_SCORE} is −log p: the higher, the more unusual the row."
    accuracy = _accuracy(model, first, added, target, len(rows) > len(first))
    about = join(accuracy, note(score) if isinstance(model, DensityModel) else None, notices)
    return about, _answers_first(first, added, target)


def _accuracy(
    model: Model, rows: pd.DataFrame, added: pd.DataFrame, target: Hashable | None, is_part: bool
) -> Markup | None:
    known, schema = matched(model, rows)[0], variables_of(model)
    if target is None or target not in known.columns or not (has_label := known[target].notna()).any():
        return None
    variable = schema[schema.position(target)]
    is_right = (variable.encode(known[target]) == variable.encode(added.iloc[:, 0]))[has_label]
    where = f" in the first {len(rows):,} rows" * is_part
    return tag("p", bold(f"{is_right.mean():.1%}"), f" right: {is_right.sum():,} of {len(is_right):,}{where}.")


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
