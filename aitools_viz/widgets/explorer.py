"""A lab in a notebook: its stepper, sentence, graph and inspector, at the notebook's width."""

import threading
from base64 import b64encode
from collections.abc import Callable
from typing import Any

import ipywidgets
from IPython.display import display

from aitools_viz.core.data.evidence import Given as Evidence
from aitools_viz.labs.base.screen import Graph, Parts, Slot, card_content
from aitools_viz.labs.base.views import Given, Picture
from aitools_viz.labs.panels.evidence import evidence_visit
from aitools_viz.labs.workspace.session import Session, history_buttons
from aitools_viz.labs.workspace.state import Workspace
from aitools_viz.labs.workspace.subjects import page_for
from aitools_viz.widgets.components import CardWidget, GraphWidget, StepperWidget

_HEIGHT, _TALL = "430px", "560px"
# The column on the right keeps its width, and grows only once a narrow notebook has wrapped it to a line of its own.
_MAIN, _SIDE = "100 1 420px", "1 1 330px"
# JupyterLab prefers a widget to any picture in the same output, even a dead one. So the picture is an output of its
# own, and of the two only one is in sight.
_STILL = """<style>
.jp-OutputArea-child:has(.av-still):has(+ * .av-explorer),
.jp-OutputArea-child:has(.av-still) + :not(:has(.av-explorer)) {{ display: none; }}
</style><div class="av-still"><img src="data:image/png;base64,{}" alt="The explorer's first picture"
style="max-width:100%;max-height:260px"><p>Run this cell to explore it.</p></div>"""


class _TileWidget(ipywidgets.VBox):
    """A heading over a graph or a card.

    Each is made when first needed, since anywidget gives up on a widget that a busy browser takes 2 s to load.
    """

    def __init__(self, act: Callable[..., None]) -> None:
        super().__init__(layout={"display": "none", "min_width": "0"})
        self._act = act
        self.parts: dict[str, Any] = {}

    def show(self, slot: Slot | None, has_failed: bool) -> None:
        self.layout.display = "none" if slot is None else "flex"
        if slot is None:
            return
        self.layout.flex = f"{slot.share} 1 0"
        heading = self._part("heading", CardWidget, flex="0 0 auto")
        heading.content = card_content(slot.heading, has_failed)
        if isinstance(slot.body, Graph):
            with (graph := self._part("graph", GraphWidget, flex="1 1 0", min_height="0")).hold_sync():
                graph.content, graph.focus = slot.body.content, slot.body.focus
            self.children = [heading, graph]
        elif isinstance(slot.body, str):
            card = self._part("card", CardWidget, flex="1 1 auto", min_height="0", overflow="auto")
            card.content = card_content(slot.body, has_failed)
            self.children = [heading, card]

    def _part(self, name: str, kind: type, **layout: str) -> Any:
        if name not in self.parts:
            self.parts[name] = kind(self._act, **layout)
        return self.parts[name]


def _close_parts(widget: Any) -> None:
    for part in widget.parts.values() if isinstance(widget, _TileWidget) else getattr(widget, "children", ()):
        _close_parts(part)
        part.close()
    widget.layout.close()


class Explorer(ipywidgets.VBox):
    """What `explore` returns. `model` is the model on the screen, as the clicks have left it."""

    def __init__(self, subject: Any, evidence: Evidence = None) -> None:
        page = page_for(subject)
        self._drawing = threading.RLock()
        self._session = Session(Workspace.on(Given(page, subject), page), self._show_if_open, in_app=False)
        # What cannot be shown raises here, in the user's cell.
        self._session.ask(Workspace.settled)
        opening = None if evidence is None else self._session.ask(lambda space: evidence_visit(space.lab, evidence))
        act = self._session.act
        self._stepper, self._status = StepperWidget(act, flex="1 1 0", min_width="0"), CardWidget(act)
        self._history = CardWidget(act, flex="0 0 auto")
        self._cards = {
            "sentence": CardWidget(act),
            "inspector": CardWidget(act, flex=_SIDE, height=_HEIGHT, min_width="0"),
            "algorithm": CardWidget(act, flex=_SIDE, min_width="0"),
            "tabs": CardWidget(act, flex="0 0 auto"),
        }
        self._boxes = {
            "stage": ipywidgets.HBox([_TileWidget(act), _TileWidget(act)], layout={"flex": _MAIN, "height": _HEIGHT}),
            "lower": ipywidgets.HBox([_TileWidget(act), _TileWidget(act)], layout={"flex": _MAIN}).add_class(
                "av-companion"
            ),
        }
        sentence, inspector, algorithm, tabs = self._cards.values()
        rows = [
            ipywidgets.HBox([self._boxes[name], side], layout={"flex_flow": "row wrap"})
            for name, side in {"stage": inspector, "lower": algorithm}.items()
        ]
        top = ipywidgets.HBox(
            [self._stepper, tabs, self._history], layout={"align_items": "center", "grid_gap": "12px"}
        )
        super().__init__([top, sentence, self._status, *rows], layout={"width": "100%"})
        self.add_class("av-explorer")
        self._session.change(lambda space: space if opening is None else space.visited(opening))
        self._session.ask(lambda _: None)

    @property
    def model(self) -> Any:
        """The model on the screen, once the last click has been worked out."""
        return self._session.ask(lambda space: space.lab.model)

    def close(self) -> None:
        if hasattr(self, "_session"):
            self._session.close()
        if self.comm is not None:
            with self._drawing:
                super().close()
                _close_parts(self)

    def _ipython_display_(self) -> None:
        if self.comm is None:
            return display({"text/plain": "A closed aitools-viz explorer."}, raw=True)
        display({"text/html": _STILL.format(b64encode(self._session.ask(_picture)).decode())}, raw=True)
        return display(self._repr_mimebundle_(), raw=True)

    def __repr__(self) -> str:
        return "An aitools-viz explorer. It needs a running notebook."

    def _show_if_open(self, parts: Parts) -> None:
        with self._drawing:
            if self.comm is not None:
                self._show(parts)

    def _show(self, parts: Parts) -> None:
        if "status" in parts:
            self._status.content = str(parts["status"].markup(in_app=False))
        if "history" in parts:
            self._history.content = str(history_buttons(parts["history"]))
        if "shape" in parts:
            (is_tall, is_wide), stage = parts["shape"], self._boxes["stage"].layout
            stage.height, stage.flex = _TALL if is_tall else _HEIGHT, "1 1 100%" if is_wide else _MAIN
        if "stepper" in parts:
            self._stepper.content = parts["stepper"]
        for name, card in self._cards.items():
            if name in parts:
                card.content = card_content(parts[name], parts["has_failed"])
                card.layout.display = None if parts[name] else "none"
        for name, box in self._boxes.items():
            if name in parts:
                for tile, slot in zip(box.children, [*parts[name], None, None], strict=False):
                    tile.show(slot, parts["has_failed"])
                box.layout.display = None if parts[name] else "none"


def _picture(space: Workspace) -> bytes:
    from aitools_viz.figures.files import figure_bytes
    from aitools_viz.figures.scenes import scene_figure

    body = next(tile.body for tile in space.lab.stage() if isinstance(tile.body, Picture))
    return figure_bytes(scene_figure(body.scene, body.focus, space.lab.caption()), "png", dpi=70)


def explore(model_or_search: Any, *, evidence: Evidence = None) -> Explorer:
    """An explorer for a notebook: step through a model or a search, click its graph, and set evidence.

    It takes a tree, a forest, a generative forest, a circuit, a compositional model, a search, a comparison of
    structures, `p >> q` or a list of distributions to compose, or a fitted scikit-learn tree or forest.
    The object given is never changed; what the clicks built is `explorer.model`.
    A model that has or can have a density opens with `evidence`, as `query` takes it.

    >>> import aitools_viz as av
    >>> table = av.load_dataset("penguins")
    >>> tree = av.DecisionTree(max_depth=2).fit(table.drop(columns="species"), table["species"])
    >>> type(av.explore(tree).model).__name__
    'DecisionTree'
    """
    return Explorer(model_or_search, evidence)
