"""The shared browser modules as Panel components, and the flex boxes that hold them."""

from collections.abc import Callable
from typing import Any, ClassVar

import panel as pn
import param
from panel.custom import AnyWidgetComponent

from aitools_viz.graphs.assets import deliver, module, stylesheet
from aitools_viz.graphs.palette import THEME

Act = Callable[..., None]
RULE = f"1px solid {THEME['rule']}"
_FILLS_ITS_HOST = ":host > div { height: 100%; }"
ZOOMS = ".av, .filepond--root { zoom: var(--av-zoom, 1); }"
"""The variable reaches into every shadow DOM. Graphs and charts read it too."""


def flexible(flex: str = "0 0 auto", **styles: str) -> dict[str, Any]:
    """Arguments that leave a component's size to CSS flex, which never waits for Bokeh's layout."""
    named = {name.replace("_", "-"): value for name, value in styles.items()}
    sized = {
        "flex": flex,
        "align-self": "stretch",
        "width": "auto",
        "height": "auto",
        "min-width": "0",
        "min-height": "0",
    }
    return {"margin": 0, "styles": sized | named}


def column(*objects: Any, flex: str = "1 1 0", **styles: str) -> pn.Column:
    return pn.Column(*objects, **flexible(flex, **styles))


def row(*objects: Any, flex: str = "1 1 0", **styles: str) -> pn.Row:
    return pn.Row(*objects, **flexible(flex, **styles))


def set_flex(component: pn.viewable.Viewable, flex: str) -> None:
    if component.styles["flex"] != flex:
        component.styles = component.styles | {"flex": flex}


class Module(AnyWidgetComponent):
    """Shows `content`, and passes each action in its `outbox` to `act`."""

    content = param.String(allow_refs=False)
    outbox = param.String("[]")
    in_app = param.Boolean(True)

    # Panel otherwise holds each click back for 50 ms.
    _priority_changes: ClassVar[list[str]] = ["outbox"]
    __abstract = True

    def __init__(self, act: Act, flex: str = "0 0 auto", css_class: str = "", **styles: str) -> None:
        super().__init__(css_classes=[css_class] if css_class else [], **flexible(flex, **styles))
        self.param.watch(lambda change: deliver(act, change), "outbox")


class CardView(Module):
    _esm = module("card")
    _stylesheets: ClassVar[list[str]] = [stylesheet("card") + _FILLS_ITS_HOST + ZOOMS]


class StepperView(Module):
    _esm = module("stepper")
    _stylesheets: ClassVar[list[str]] = [stylesheet("stepper") + ZOOMS]


class GraphView(Module):
    focus = param.String()

    _esm = module("graph")
    _stylesheets: ClassVar[list[str]] = [stylesheet("graph") + _FILLS_ITS_HOST]


class ShellView(Module):
    """Keeps the address, answers the browser's Back, and watches the connection: `echo` follows each `ping`."""

    key = param.String()
    ping = param.Integer()
    echo = param.Integer()

    _esm = module("shell")
    _stylesheets: ClassVar[list[str]] = [stylesheet("shell")]

    def __init__(self, act: Act, key: str) -> None:
        super().__init__(act)
        self.key = key
        self.param.watch(lambda change: setattr(self, "echo", change.new), "ping")
