"""A lab in a notebook: its stepper, sentence, graph and inspector, at the notebook's width."""

import threading
from base64 import b64encode
from collections.abc import Callable
from importlib import import_module
from typing import Any
from weakref import WeakKeyDictionary

import ipywidgets
import traitlets
from IPython import get_ipython
from IPython.display import display

from aitools_viz.core.data.evidence import Given as Evidence
from aitools_viz.exploring import READINGS, Explored, is_same
from aitools_viz.graphs.chart import Chart
from aitools_viz.labs.base.lab import Lab
from aitools_viz.labs.base.screen import Graph, Parts, Slot, card_content
from aitools_viz.labs.base.views import Picture
from aitools_viz.labs.workspace.session import history_buttons
from aitools_viz.widgets.components import CardWidget, GraphWidget, StepperWidget

_HEIGHT, _TALL = "430px", "560px"
# The column on the right keeps its width, and grows only once a narrow notebook has wrapped it to a line of its own.
_MAIN, _SIDE = "100 1 420px", "1 1 330px"
# JupyterLab prefers a widget to any picture in the same output, even a dead one. So the picture is an output of its
# own, and of the two only one is in sight.
_STILL = """<style>
.jp-OutputArea-child:has(.av-still):has(+ * .av-explorer .av),
.jp-OutputArea-child:has(.av-still) + :not(:has(.av-explorer .av)) {{ display: none; }}
</style><div class="av-still tex2jax_ignore mathjax_ignore"><p>{sentence}</p>{picture}
<p><small>Run this cell to explore it.</small></p></div>"""
_STILL_DPI = 100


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
            card.content = card_content(slot.body, has_failed, slot.title)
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


class _Reading(traitlets.Any):
    """A trait that the lab holds."""

    def get(self, obj: Any, cls: Any = None) -> Any:
        return obj._explored.get(self.name)

    def set(self, obj: Any, value: Any) -> None:
        obj._explored.set(self.name, value)


class Explorer(ipywidgets.VBox):
    """What `explore` returns. Its `model`, `step` and `evidence` are as the clicks have left them, and can be set.

    A notebook watches them with `observe`, and a Panel app through `param`.
    """

    model = _Reading()
    step = _Reading()
    evidence = _Reading()

    def __init__(self, subject: Any, evidence: Evidence = None) -> None:
        self._drawing = threading.RLock()
        self._explored = Explored(subject, evidence)
        self._read: dict[str, Any] = {}
        self._views: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
        act = self._explored.act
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
        self._explored.join(self._show_if_open)
        self._explored.watch(self._tell_observers)

    @property
    def param(self) -> Any:
        """The parameters `model`, `step` and `evidence` of `pn.panel(explorer)`."""
        return self.__panel__().param

    def observe(self, handler: Any, names: Any = traitlets.All, type: Any = "change") -> None:
        # Only what is watched is read after each click, since a model may take a while to put together.
        for name in READINGS if names is traitlets.All else [names] if isinstance(names, str) else names:
            if name in READINGS:
                self._read[name] = getattr(self, name)
        super().observe(handler, names, type)

    def close(self) -> None:
        if hasattr(self, "_explored"):
            self._explored.close()
        self._close_widgets()

    def __del__(self) -> None:
        """The lab ends by itself with its last view, which may be one in Panel."""
        self._close_widgets()

    def __panel__(self) -> Any:
        """The same view for as long as the browser tab is."""
        # By name, since the two hosts know nothing else of each other, and a notebook should not load Panel.
        document = import_module("panel").state.curdoc
        is_served = document is not None and document.session_context is not None
        if (tab := document if is_served else Explorer) not in self._views:
            self._views[tab] = import_module("aitools_viz.dashboards.explorer").ExplorerView(self._explored)
        if is_served and get_ipython() is None:
            # ipywidgets keeps each widget for good, and a server makes an explorer for every visit.
            self._close_widgets()
        return self._views[tab]

    def _close_widgets(self) -> None:
        if self.comm is not None:
            self._explored.leave(self._show_if_open)
            with self._drawing:
                super().close()
                _close_parts(self)

    def _ipython_display_(self) -> None:
        if self.comm is None:
            return display({"text/plain": "A closed aitools-viz explorer."}, raw=True)
        display(self._explored.ask(_still), raw=True)
        return display(self._repr_mimebundle_(), raw=True)

    def __repr__(self) -> str:
        return "An aitools-viz explorer. It needs a running notebook."

    def _show_if_open(self, parts: Parts) -> None:
        with self._drawing:
            if self.comm is not None:
                self._show(parts)

    def _tell_observers(self) -> None:
        for name, old in list(self._read.items()):
            if not is_same(old, new := getattr(self, name)):
                self._read[name] = new
                self.notify_change(traitlets.Bunch(name=name, old=old, new=new, owner=self, type="change"))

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


def _still(lab: Lab) -> dict[str, str]:
    """What stands for the explorer without a kernel. The plain picture is for an export to PDF."""
    from aitools_viz.figures.charts import chart_figure
    from aitools_viz.figures.files import figure_bytes
    from aitools_viz.figures.scenes import scene_figure

    body, caption = lab.stage()[0].body, lab.caption()
    if isinstance(body, Picture):
        figure = scene_figure(body.scene, body.focus, caption)
    elif isinstance(body, Chart):
        figure = chart_figure(body, caption)
    else:
        return {"text/html": _STILL.format(picture="", sentence=lab.sentence())}
    png = b64encode(figure_bytes(figure, "png", dpi=_STILL_DPI)).decode()
    picture = f"""<img src="data:image/png;base64,{png}" alt="The explorer's first picture" style="max-width:100%">"""
    return {"text/html": _STILL.format(picture=picture, sentence=lab.sentence()), "image/png": png}


def explore(model_or_search: Any, *, evidence: Evidence = None) -> Explorer:
    """An explorer for a notebook: step through a model or a search, click its graph, and set evidence.

    It takes a tree, a forest, a generative forest, a circuit, a compositional model, a search, a comparison of
    structures, `p >> q` or a list of distributions to compose, or a fitted scikit-learn tree or forest.
    The object given is never changed; what the clicks built is `explorer.model`.
    A model that has or can have a density opens with `evidence`, as `query` takes it.
    Its `model`, `step` and `evidence` can be set and watched. `pn.panel(explorer)` puts it in a Panel app.

    >>> import aitools_viz as av
    >>> table = av.load_dataset("penguins")
    >>> tree = av.DecisionTree(max_depth=2).fit(table.drop(columns="species"), table["species"])
    >>> type(av.explore(tree).model).__name__
    'DecisionTree'
    """
    return Explorer(model_or_search, evidence)
