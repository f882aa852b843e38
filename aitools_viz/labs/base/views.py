"""What a lab hands to its host: things to show, and things for the host to do."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from markupsafe import Markup

from aitools_viz.graphs.chart import Chart
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.scene import Focus, Scene
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.html.markup import Action


@dataclass(frozen=True)
class Picture:
    """A graph. A click calls `on_click` with the part's id, and a fold button `on_fold` with (id, is_open)."""

    scene: Scene
    focus: Focus = field(default_factory=Focus)
    on_click: Action = ("select",)
    on_fold: Action = ("fold",)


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
    legend: Sequence[Key] = ()
    """What a download adds, for colours that the page explains elsewhere."""
    is_attached: bool = False
    """Whether it stays in sight when the tile before it is enlarged."""


Tabs = dict[str, Callable[[], list[Tile]]]
"""What can stand below the stage: for each tab, a maker of its one or two tiles."""


@dataclass(frozen=True)
class Steps:
    """Where a lab is among the steps 0 to `last`."""

    step: int
    last: int
    label: str


@dataclass(frozen=True)
class Stop:
    """A stop of a guided tour: what to look at, on which built-in table, and with which values of the lab's fields."""

    text: str
    table: str
    values: Mapping[str, Any]
    task: str = ""
    """What to try there that takes Python. It follows the text, but not in an exported file."""
    needs: Literal["", "inspector", "settings", "downloads"] = ""
    """The sidebar that it points to, which then shows on a projector too. A tab shows if `values` names it."""


@dataclass(frozen=True)
class Download:
    """Asks the host to hand a file to the user."""

    name: str
    content: bytes


@dataclass(frozen=True)
class Visit:
    """Asks the host to show a page, on a table and with these values of its lab's fields, unless they are None.

    The table is a built-in one's name, or the number of one of the tab's own.
    """

    page: str
    table: str | int | None = None
    values: Mapping[str, Any] | None = None
    is_projected: bool = False
    """Only an address says this."""


@dataclass(frozen=True, eq=False)
class Given:
    """A model that a page shows in place of one learned from the table."""

    page: str
    model: Any
    name: str = "A converted model"
    target: Hashable = None
    """The variable to draw in the class colours."""
    values: Mapping[str, Any] = field(default_factory=dict)
    """Of the lab's fields, when it opens."""
    beside: Data | None = None
    """The tab's table when it was opened."""
