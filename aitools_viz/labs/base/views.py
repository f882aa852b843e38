"""What a lab hands to its host: things to show, and things for the host to do."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup

from aitools_viz.graphs.chart import Chart
from aitools_viz.graphs.scene import Focus, Scene


@dataclass(frozen=True)
class Picture:
    """A graph. A click calls the action `on_click(id)`, and a fold button `on_fold(id, is_open)`."""

    scene: Scene
    focus: Focus = field(default_factory=Focus)
    on_click: str = "select"
    on_fold: str = "fold"


@dataclass(frozen=True)
class Dropzone:
    """A place to drop a file, under some text. It calls `action(file name, bytes)`."""

    action: str
    text: Markup


@dataclass(frozen=True)
class Tile:
    """A panel of the page. Its title names its downloads, and `controls` stand after it. Widths go by `share`."""

    title: str
    body: Picture | Chart | Markup | Dropzone
    controls: Markup | None = None
    share: float = 1
    shows_title: bool = True


@dataclass(frozen=True)
class Steps:
    """Where a lab is among the steps 0 to `last`."""

    step: int
    last: int
    label: str


@dataclass(frozen=True)
class Stop:
    """A stop of a guided tour: what to look at, on which built-in table, and with which of the lab's parameters."""

    text: str
    table: str
    state: Mapping[str, Any]


@dataclass(frozen=True)
class Download:
    """Asks the host to hand a file to the user."""

    name: str
    content: bytes


@dataclass(frozen=True)
class Visit:
    """Asks the host to show a page, on a built-in table and in a given state if these are not None."""

    page: str
    table: str | None = None
    state: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Open:
    """Asks the host to show a model on a page, in place of one learned from the table. None goes back to the table."""

    page: str
    model: Any
    name: str = ""
    """Of the model's file."""
