"""The tab "Use it": a second table goes in, and comes out with the model's answers."""

from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
import param
from markupsafe import Markup

from aitools_viz.core.applying import OUTLIER_SCORE, Model, answers, filled, matched, variables_of
from aitools_viz.core.data.options import Notice
from aitools_viz.core.density import DensityModel
from aitools_viz.core.reporting import collecting
from aitools_viz.core.storage.files import is_model_file
from aitools_viz.core.trees.estimators import TreeClassifier
from aitools_viz.core.wording import counted
from aitools_viz.graphs.marks import shorten
from aitools_viz.labs.controls import menu, segments
from aitools_viz.labs.exports import table_file
from aitools_viz.labs.lab import Lab, action, remembered
from aitools_viz.labs.markup import bold, button, clipped, join, note, tag
from aitools_viz.labs.previews import doubt, preview
from aitools_viz.labs.tables import Reading
from aitools_viz.labs.views import Download, Dropzone, Tile

USE_TAB = "Use it"
_TRIED_ROWS = 1000
"""The tab follows every step of the model, so only a download works through a larger table."""
_SHARED_OPTIONS = ("missing", "not_missing", "day_first")


class ApplyingLab(Lab):
    """A lab adds `self.use_tab()` to its tabs. Until a table is dropped, the tab shows the held-out rows."""

    holds_out: ClassVar[bool] = True
    """False for a lab that learns from the whole table, whose tab then opens on those very rows."""

    answer = param.Selector(objects={"Predict": "predictions", "Fill holes": "filled"}, label="Answer")
    predicted = param.Integer(default=None, bounds=(0, None), label="Column to predict")

    def __init__(self) -> None:
        super().__init__()
        self.second: Reading | None = None

    @property
    def applied(self) -> Model:
        """The model that answers."""
        return getattr(self, "density", None) or self.model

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
        options = self._first_options()
        self.second = Reading.of(name, content, {key: options[key] for key in _SHARED_OPTIONS if key in options})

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
        result = self._answered(self.applied, rows, self._is_filling(), self._predicted_name())
        stem = self._own_rows() if self.second is None else Path(self.second.name).stem
        return table_file(result, f"{stem} {'filled' if self._is_filling() else 'predictions'}", file_format)

    def _first_options(self) -> Mapping[str, Any]:
        return {} if self.data is None or self.data.reading is None else self.data.reading.options

    def _second_rows(self) -> pd.DataFrame | None:
        if self.second is not None:
            return self.second.table if self.second.problem is None else None
        if self.data is None or not getattr(self, "is_of_table", True):
            return None
        return self.data.test if self._own_rows() == "held-out rows" else self.data.table

    def _own_rows(self) -> str:
        return "held-out rows" if self.holds_out and self.data is not None and len(self.data.test) else "training rows"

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
        if self.data is not None and self.data.target in names.values():
            return self.data.target
        return next(reversed(names.values()), None)

    def _answered(self, model: Model, rows: pd.DataFrame, is_filling: bool, target: Hashable | None) -> pd.DataFrame:
        ignore_case = bool(self._first_options().get("merge_case"))
        if is_filling and isinstance(model, DensityModel):
            return filled(model, rows, ignore_case)
        return pd.concat([rows, answers(model, rows, target, ignore_case)], axis="columns")

    @remembered()
    def _tried(
        self, model: Model, rows: pd.DataFrame, is_filling: bool, target: Hashable | None
    ) -> tuple[Markup, Markup | None]:
        """What there is to say about the first rows, and their preview unless the model cannot take them."""
        first = rows.iloc[:_TRIED_ROWS]
        try:
            with collecting() as heard:
                result = self._answered(model, first, is_filling, target)
        except ValueError as problem:
            return doubt(Notice(str(problem)), "", "stopping"), None
        notices = [doubt(Notice(text), "") for text in heard]
        where = f" in the first {_TRIED_ROWS:,} rows" if len(rows) > len(first) else ""
        if is_filling:
            is_new = first.isna() & result.notna()
            if not (count := is_new.to_numpy().sum()):
                return join(tag("p", f"There is no hole to fill{where}."), notices), preview(result)
            story = tag("p", f"{counted(count, 'hole')} filled{where}.", " Only rows with one are shown here.")
            order = is_new.columns[(~is_new.any()).to_numpy().argsort(kind="stable")] if first.shape[1] > 10 else None
            shown = result.loc[is_new.any(axis="columns"), slice(None) if order is None else order]
            return join(story, notices), preview(shown, new=is_new.loc[shown.index])
        added = result.iloc[:, first.shape[1] :]
        story = self._accuracy(model, first, added, target, where)
        if isinstance(model, DensityModel):
            story = join(story, note(f"The {OUTLIER_SCORE} is −log p: the higher, the more unusual the row."))
        return join(story, notices), preview(_answers_first(first, added, target), lit=added.columns)

    def _accuracy(
        self, model: Model, rows: pd.DataFrame, added: pd.DataFrame, target: Hashable | None, where: str
    ) -> Markup:
        known = matched(model, rows, bool(self._first_options().get("merge_case")))[0]
        if target is None or target not in known.columns or not (has_label := known[target].notna()).any():
            return Markup("")
        variable = variables_of(model)[variables_of(model).position(target)]
        is_right = (variable.encode(known[target]) == variable.encode(added.iloc[:, 0]))[has_label]
        return tag("p", bold(f"{is_right.mean():.1%}"), f" right: {is_right.sum():,} of {len(is_right):,}{where}.")

    def _use_tiles(self) -> list[Tile]:
        model, rows, second, target = self.applied, self._second_rows(), self.second, self._predicted_name()
        story, shown = (None, None) if rows is None else self._tried(model, rows, self._is_filling(), target)
        if second is None:
            about = note("A table with the same columns." if rows is None else f"Until then, the {self._own_rows()}:")
        else:
            size = "" if rows is None else f", {counted(len(rows), 'row')}"
            forget = button("✕", "forget_second", style="quiet", aria_label="Forget this table")
            about = join(
                tag("p", bold(clipped(second.name, 150)), size, " ", forget),
                doubt(second.problem, "read_second_with", "stopping") if second.problem else None,
                [doubt(notice, "read_second_with") for notice in second.notices[:10]],
            )
        drop = Tile("Another table", Dropzone("use_on", tag("div.padded", about, story)), share=0.5)
        names = self._predictable()
        controls = [segments(self, "answer")] if isinstance(model, DensityModel) else []
        if len(names) > 1 and not self._is_filling():
            texts = {position: shorten(str(name), 300) for position, name in names.items()}
            controls.append(menu(("set", "predicted"), texts, list(names)[[*names.values()].index(target)], "Predict"))
        controls += [
            button(f"Download {name}", "download_answers", name.lower(), style="small.primary", disabled=shown is None)
            for name in ("CSV", "xlsx")
        ]
        body = shown or tag("div.padded", note("The table will show here, with the model's answers."))
        return [drop, Tile("Predictions", body, join(controls), shows_title=not isinstance(model, DensityModel))]


def _answers_first(rows: pd.DataFrame, added: pd.DataFrame, target: Hashable | None) -> pd.DataFrame:
    """For the screen, where what is new must be in sight: the prediction, the true label, the score, then the rest."""
    numbers = added.iloc[:, int(target is not None) :].round(3)
    is_score = numbers.columns.str.startswith(OUTLIER_SCORE)
    is_truth = rows.columns == target
    parts = [rows.loc[:, is_truth], numbers.loc[:, is_score], numbers.loc[:, ~is_score], rows.loc[:, ~is_truth]]
    return pd.concat([added.iloc[:, : int(target is not None)], *parts], axis="columns")
