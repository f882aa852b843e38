"""The one shape that every page has: settings, the stepper and its sentence, the stage, tabs, and the inspector."""

from typing import Any

import panel as pn

from aitools_viz.dashboards.charts import ChartView
from aitools_viz.dashboards.components import RULE, Act, CardView, GraphView, StepperView, column, row, set_flex
from aitools_viz.dashboards.transfer import Upload
from aitools_viz.graphs.chart import Chart
from aitools_viz.graphs.palette import THEME
from aitools_viz.labs.base.screen import Graph, Parts, Slot, card_content
from aitools_viz.labs.base.views import Dropzone

# Below a graph, large type would leave both too flat. So on a projector a tab stands in the inspector's place.
_TAB_BESIDE = """:host(.beside) { display: grid; grid-template: auto auto auto minmax(0, 1fr) auto / 57% 43%; }
:host(.beside) > * { grid-column: 1 / 3; justify-self: stretch; }
:host(.beside) > .stage { grid-area: 4 / 1; }
:host(.beside) > .lower { grid-area: 4 / 2; flex-direction: column; }
:host(.beside) > .tabs { grid-row: 5; }"""


class TileView:
    """A heading over a graph, a chart, a card or a drop target. Each kind of body is made when first needed."""

    def __init__(self, act: Act, name: str, is_second: bool, in_app: bool = True) -> None:
        self._act, self._in_app = act, in_app
        self._heading = CardView(act)
        self._bodies: dict[str, Any] = {}
        self._upload_action = ""
        self.layout = column(self._heading, overflow="hidden", border_left=RULE if is_second else "none")
        self.layout.param.update(visible=False, css_classes=[name])

    def show(self, slot: Slot | None, has_failed: bool) -> None:
        self.layout.visible = slot is not None
        if slot is None:
            return
        set_flex(self.layout, f"{slot.share} 1 0")
        self._heading.content = card_content(slot.heading, has_failed)
        body = slot.body
        if isinstance(body, Graph):
            self._only("graph")[0].param.update(content=body.content, focus=body.focus)
        elif isinstance(body, Chart):
            self._only("chart")[0].draw(body)
        elif isinstance(body, Dropzone):
            self._upload_action = body.action
            self._only("upload", "card")[1].content = str(body.text)
        else:
            self._only("card")[0].content = card_content(body, has_failed, slot.title)

    def _only(self, *kinds: str) -> list[Any]:
        for kind in kinds:
            if kind not in self._bodies:
                self._bodies[kind] = self._make(kind)
                self.layout.insert(1 if kind == "upload" else len(self.layout), self._bodies[kind])
        for kind, body in self._bodies.items():
            body.visible = kind in kinds
        return [self._bodies[kind] for kind in kinds]

    def _make(self, kind: str) -> pn.viewable.Viewable:
        if kind == "upload":
            return Upload(self._receive, margin=(4, 12), sizing_mode="stretch_width")
        if kind == "chart":
            return ChartView(self._act)
        view = (GraphView if kind == "graph" else CardView)(self._act, "1 1 0")
        view.in_app = self._in_app
        return view

    def _receive(self, name: str, content: bytes) -> None:
        self._act(self._upload_action, name, content)


class LabPage:
    def __init__(self, act: Act) -> None:
        self._stepper = StepperView(act, padding="6px 12px 0")
        self._cards = {
            "settings": CardView(
                act, "0 0 calc(178px * var(--av-zoom))", "settings", background=THEME["panel"], padding_top="6px"
            ),
            "tour": CardView(act, css_class="tour", padding="0 6px"),
            "sentence": CardView(act, css_class="sentence", padding="4px 12px 2px"),
            "tabs": CardView(act, css_class="tabs", border_top=RULE),
            "inspector": CardView(act, "1 1 0", "inspector", padding_top="6px"),
            "algorithm": CardView(act, css_class="algorithm", border_top=RULE),
        }
        self._tiles = {name: [TileView(act, f"{name}-{i}", i > 0) for i in range(2)] for name in ("stage", "lower")}
        self._rows = {
            name: row(*(tile.layout for tile in tiles), flex="100 1 0", border_top=RULE)
            for name, tiles in self._tiles.items()
        }
        settings, tour, sentence, tabs, inspector, algorithm = self._cards.values()
        self._centre = column(tour, self._stepper, sentence, self._rows["stage"], tabs, self._rows["lower"])
        self._centre.stylesheets = [_TAB_BESIDE]
        for name, part in self._rows.items():
            part.css_classes = [name]
        self._right = column(inspector, algorithm, flex="0 0 max(330px * var(--av-zoom), 25vw)", border_left=RULE)
        self._has_graph = False
        self.layout = row(settings, self._centre, self._right, overflow="hidden")

    def show(self, parts: Parts) -> None:
        has_failed = parts["has_failed"]
        if "stepper" in parts:
            self._stepper.content = parts["stepper"]
            self._right.visible = bool(parts["inspector"])
            self._has_graph = any(slot and isinstance(slot.body, Graph) for slot in parts["stage"])
            # In hundredths, since a flex share below 1 leaves room unused when it is alone.
            set_flex(self._rows["stage"], f"{100 * parts['stage_share']:g} 1 0")
        # What an earlier tab left fades until the new tab's own tiles come.
        if "lower" in parts or parts.get("tabs") != self._cards["tabs"].content:
            self._rows["lower"].styles = self._rows["lower"].styles | {"opacity": "1" if "lower" in parts else "0.25"}
        if "lower" in parts:
            is_alone = not self._right.visible and [tile.layout.visible for tile in self._tiles["stage"]] == [1, 0]
            are_charts = {slot and type(slot.body) for slot in parts["lower"]} == {Chart}
            is_beside = is_alone and any(parts["lower"]) and (are_charts or self._has_graph)
            self._centre.css_classes = ["beside"] if is_beside else []
        for name, card in self._cards.items():
            if name in parts:
                card.param.update(content=card_content(parts[name], has_failed), visible=bool(parts[name]))
        for name, tiles in self._tiles.items():
            if name in parts:
                slots = [*parts[name], None, None]
                self._rows[name].visible = any(slots)
                for tile, slot in zip(tiles, slots, strict=False):
                    tile.show(slot, has_failed)
