"""The shared browser modules as notebook widgets."""

from collections.abc import Callable
from typing import Any

import anywidget
import traitlets

from aitools_viz.graphs.assets import deliver, module, stylesheet


class Module(anywidget.AnyWidget):
    """Shows `content`, and passes each action in its `outbox` to `act`."""

    content = traitlets.Unicode().tag(sync=True)
    outbox = traitlets.Unicode("[]").tag(sync=True)
    in_app = traitlets.Bool(False).tag(sync=True)

    def __init__(self, act: Callable[..., None], **layout: Any) -> None:
        super().__init__(layout=layout)
        self.observe(lambda change: deliver(act, change), "outbox")


class CardWidget(Module):
    _esm = module("card")
    _css = stylesheet("card")


class StepperWidget(Module):
    _esm = module("stepper")
    _css = stylesheet("stepper")


class GraphWidget(Module):
    focus = traitlets.Unicode().tag(sync=True)

    _esm = module("graph")
    _css = stylesheet("graph")
