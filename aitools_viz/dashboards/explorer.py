"""An explorer as a part of the user's own Panel app."""

from typing import Any, ClassVar

import panel as pn
import param

from aitools_viz.dashboards.components import RULE, CardView, Module, StepperView, column, row
from aitools_viz.dashboards.inbox import Inbox
from aitools_viz.dashboards.page import TileView
from aitools_viz.exploring import READINGS, Explored, is_same
from aitools_viz.graphs.palette import THEME
from aitools_viz.labs.base.screen import Parts, card_content
from aitools_viz.labs.workspace.session import history_buttons

_HEIGHT, _TALL = "430px", "560px"
# The column on the right keeps its width, and grows only once a narrow page has wrapped it to a line of its own.
_MAIN, _SIDE = "100 1 420px", "1 1 330px"
_FRAME = f""":host {{ padding: 4px 8px; border: {RULE}; border-radius: 8px; background: {THEME["paper"]}; }}
:host(:focus-within) {{ border-color: {THEME["accent"]}; outline: none; }}"""


class ExplorerView(pn.Column):
    """What `pn.panel(explorer)` gives. Its three parameters follow the clicks, and the screen follows them."""

    model = param.Parameter(allow_refs=False, doc="The model on the screen.")
    step = param.Integer(None, allow_None=True, allow_refs=False, doc="The step, or None where there are none.")
    evidence = param.Dict(allow_refs=False, doc="As `query` takes it.")

    _rename: ClassVar[dict[str, str | None]] = {**pn.Column._rename, **dict.fromkeys(READINGS)}

    def __init__(self, explored: Explored) -> None:
        act = explored.act
        stepper, status, history = StepperView(act, "1 1 0"), CardView(act), CardView(act)
        cards = {
            "sentence": CardView(act, css_class="sentence"),
            "inspector": CardView(act, _SIDE, "inspector", height=_HEIGHT),
            "algorithm": CardView(act, _SIDE, "algorithm"),
            "tabs": CardView(act, css_class="tabs"),
        }
        tiles = {
            name: [TileView(act, f"{name}-{i}", i > 0, in_app=False) for i in range(2)] for name in ("stage", "lower")
        }
        rows = {name: row(*(tile.layout for tile in own), flex=_MAIN, height=_HEIGHT) for name, own in tiles.items()}
        sentence, inspector, algorithm, tabs = cards.values()
        body = column(
            row(stepper, tabs, history, flex="0 0 auto", gap="12px"),
            sentence,
            status,
            row(rows["stage"], inspector, flex="0 0 auto", flex_wrap="wrap"),
            row(rows["lower"], algorithm, flex="0 0 auto", flex_wrap="wrap"),
            flex="0 0 auto",
        )
        for module in body.select(Module):
            module.in_app = False
        super().__init__(
            body,
            sizing_mode="stretch_width",
            margin=5,
            css_classes=["av-explorer"],
            styles={"min-width": "0", "--av-zoom": "1"},
            stylesheets=[_FRAME],
        )
        self._explored, self._cards, self._tiles, self._rows = explored, cards, tiles, rows
        self._stepper, self._status, self._history = stepper, status, history
        self._read: dict[str, Any] = {}
        document = pn.state.curdoc
        self._is_served = document is not None and document.session_context is not None
        self._inbox = Inbox(document, self._show)
        explored.join(self._post)
        self._read_again()
        self._inbox.empty()
        explored.watch(self._read_again)
        # Before the user's watchers, which then find the screen as they set it, and hear of nothing that was refused.
        self.param._watch(self._take, list(READINGS), precedence=-1)
        if self._is_served:
            pn.state.onload(self._inbox.wake)
            pn.state.on_session_destroyed(lambda _: self._leave())

    def _leave(self) -> None:
        self._explored.leave(self._post)
        self._inbox.close()

    def _read_again(self) -> None:
        # Only the newest counts, or a slider that is tied to the step would be pulled back.
        self._newest = self._explored.ask(lambda lab: {name: read(lab) for name, read in READINGS.items()})
        self._post({"read": self._newest})

    def _post(self, parts: Parts) -> None:
        if self._is_served:
            self._inbox.post(parts)
        else:
            self._show(parts)

    def _take(self, *changes: param.parameterized.Event) -> None:
        asked = {own.name: own.new for own in changes if not is_same(own.new, self._read[own.name])}
        try:
            # A model opens at a step of its own, so it comes first and the step last.
            for name in [name for name in ("model", "evidence", "step") if name in asked]:
                self._explored.set(name, asked[name])
        except ValueError:
            with param.parameterized.discard_events(self):
                self.param.update({name: self._read[name] for name in asked})
            raise
        if asked and self._is_served:
            self._read |= asked

    def _show(self, parts: Parts) -> None:
        if "status" in parts:
            self._status.content = str(parts["status"].markup(in_app=False))
        if "history" in parts:
            self._history.content = str(history_buttons(parts["history"]))
        if "shape" in parts:
            (is_tall, is_wide), stage = parts["shape"], self._rows["stage"]
            stage.styles = stage.styles | {
                "height": _TALL if is_tall else _HEIGHT,
                "flex": "1 1 100%" if is_wide else _MAIN,
            }
        if "stepper" in parts:
            self._stepper.content = parts["stepper"]
        if "lower" in parts:
            has_plot = any(
                'class="plot"' in slot.body for slot in parts["lower"] if slot and isinstance(slot.body, str)
            )
            self._rows["lower"].styles = self._rows["lower"].styles | {"height": "370px" if has_plot else "220px"}
        for name, card in self._cards.items():
            if name in parts:
                card.param.update(content=card_content(parts[name], parts["has_failed"]), visible=bool(parts[name]))
        for name, tiles in self._tiles.items():
            if name in parts:
                self._rows[name].visible = any(parts[name])
                for tile, slot in zip(tiles, [*parts[name], None, None], strict=False):
                    tile.show(slot, parts["has_failed"])
        if "read" in parts and parts["read"] is self._newest:
            self._read = dict(parts["read"])
            self.param.update({name: own for name, own in self._read.items() if not is_same(own, getattr(self, name))})
