"""The tab "Use it": a second table goes in, and comes out with the model's answers."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol, Self

import pandas as pd
from markupsafe import Markup

from aitools_viz.core.data.reading.files import TableFile
from aitools_viz.core.data.writing.rewriting import filled_file
from aitools_viz.core.questions.applying import (
    Model,
    answers,
    file_with_answers,
    file_with_odd_cells,
    filled,
    notations_of,
    odd_cells,
    target_of,
    variables_of,
)
from aitools_viz.core.questions.density import DensityModel
from aitools_viz.core.reporting import collecting
from aitools_viz.core.storage.files import is_model_file
from aitools_viz.core.trees.estimators import Predictor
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
from aitools_viz.labs.html.previews import doubt
from aitools_viz.labs.panels.answered import filled_view, odd_view, predicted_view

USE_TAB = "Use it"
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
    answer: str = place(
        "predictions", "Answer", options={"predictions": "Predict", "filled": "Fill holes", "odd": "Odd cells"}
    )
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
        if (job := self.job(lab)) != "predictions" and isinstance(model, DensityModel):
            return (filled_download if job == "filled" else odd_download)(model, reading, rows, file_format)
        if reading is None or reading.format != file_format:
            return table_file(rows.join(answers(model, rows, target)), f"{name} predictions", file_format)
        return Download(
            file_name(f"{name} predictions", _ending(reading)), file_with_answers(model, reading.file(), target)
        )

    def target(self, lab: Applying) -> Hashable | None:
        names = _predictable(lab.applied)
        if self.predicted in names:
            return names[self.predicted]
        return lab.source.target if lab.source.target in names.values() else target_of(lab.applied)

    def tiles(self, lab: Applying, caveat: Markup | None = None, remark: Markup | None = None) -> list[Tile]:
        """`caveat` is what to know first about the model that answers, and `remark` comes last."""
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
        if len(names) > 1 and self.job(lab) == "predictions":
            texts = {position: shorten(str(own), 300, among=names.values()) for position, own in names.items()}
            controls.append(
                menu(("set", "predicted"), texts, variables_of(model).position(self.target(lab)), "Predict")
            )
        kind = "Parquet" if reading is not None and reading.format == "parquet" else "CSV"
        save = partial(button, style="small.primary", disabled=shown is None)
        controls += [
            save(f"Download {kind}", "download_answers", kind.lower()),
            save("xlsx", "download_answers", "xlsx", aria_label="Download xlsx"),
        ]
        is_titled = not isinstance(model, DensityModel)
        return [
            Tile("Another table", Dropzone("use_on", tag("div.padded", caveat, about, story, remark)), share=0.5),
            Tile("Predictions", shown or tag("div.padded", blank), join(controls), shows_title=is_titled),
        ]

    def job(self, lab: Applying) -> str:
        return self.answer if isinstance(lab.applied, DensityModel) else "predictions"

    def _subject(self, lab: Applying) -> tuple[str, pd.DataFrame | None, Reading | None]:
        """What to call the rows to answer for, those rows, and their file if they are a whole one."""
        if (second := _second(lab)) is not None:
            return _stem(second), second.table if second.problem is None else None, second
        if (own := lab.tried_rows()) is None or not isinstance(data := lab.source, Data):
            return "", None, None
        is_whole = self.job(lab) != "predictions"
        return ("whole table", (data.reading or data).table, data.reading) if is_whole else (*own, None)


def held_out_rows(data: Data | None) -> tuple[str, pd.DataFrame] | None:
    if data is None:
        return None
    return ("held-out rows", data.test) if len(data.test) else ("training rows", data.table)


def filled_download(model: DensityModel, reading: Reading | None, rows: pd.DataFrame, file_format: str) -> Download:
    """The user's own file if it has that format, and otherwise its `rows` written anew."""
    return table_download(
        "filled",
        reading,
        file_format,
        lambda: filled(model, rows),
        lambda file: filled_file(file, filled(model, file.table)),
    )


def odd_download(model: DensityModel, reading: Reading | None, rows: pd.DataFrame, file_format: str) -> Download:
    """As `filled_download`, with each row's oddest cell in added columns."""
    return table_download(
        "odd cells",
        reading,
        file_format,
        lambda: rows.join(odd_cells(model, rows)),
        partial(file_with_odd_cells, model),
    )


def table_download(
    what: str,
    reading: Reading | None,
    file_format: str,
    anew: Callable[[], pd.DataFrame],
    edited: Callable[[TableFile], bytes],
) -> Download:
    title = f"{'whole table' if reading is None or reading.content is None else _stem(reading)} {what}"
    if reading is None or reading.format != file_format:
        return table_file(anew(), title, file_format)
    return Download(file_name(title, _ending(reading)), edited(reading.file()))


def own_format(reading: Reading | None) -> str:
    """The one in which a download is the user's own file, or else CSV."""
    return reading.format if reading is not None and reading.format in ("xlsx", "parquet") else "csv"


@derived()
def _second(lab: Applying) -> Reading | None:
    """It is read as the model's own table was, and that may have been read anew since."""
    second, known = lab.using.second, notations_of(lab.applied)
    return second if second is None or second.known == known else replace(second, known=known).again({})


def _predictable(model: Model) -> dict[int, Hashable]:
    """A tree or forest has its target. Any other model predicts any column."""
    schema = variables_of(model)
    positions = [schema.position(target_of(model))] if isinstance(model, Predictor) else range(len(schema))
    return {j: schema.names[j] for j in positions if not getattr(schema[j], "empty", not schema[j].size)}


@derived()
def _tried(lab: Applying) -> tuple[Markup, Markup]:
    """What there is to say about the first rows, and their preview."""
    model, panel = lab.applied, lab.using
    rows, job = panel._subject(lab)[1], panel.job(lab)
    assert rows is not None
    with collecting() as heard:
        if job != "predictions" and isinstance(model, DensityModel):
            story, shown = (filled_view if job == "filled" else odd_view)(model, rows)
        else:
            story, shown = predicted_view(model, rows, panel.target(lab))
    return join(story, map(doubt, heard)), shown


def _stem(reading: Reading) -> str:
    return Path(reading.name.removesuffix(".gz")).stem


def _ending(reading: Reading) -> str:
    own = Path(reading.name.removesuffix(".gz")).suffix.lower().removeprefix(".")
    return own if own in {"csv": ("tsv", "tab", "txt"), "xlsx": ("xlsm",)}.get(reading.format, ()) else reading.format
