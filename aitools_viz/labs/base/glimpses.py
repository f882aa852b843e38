"""What a long job has to show for itself so far. Like its progress, this is no part of any state."""

from collections.abc import Callable
from contextvars import ContextVar

from aitools_viz.labs.base.views import Tile

Glimpse = Callable[[], list[Tile]]
onlooker: ContextVar[Callable[[Glimpse], None]] = ContextVar("onlooker", default=lambda _: None)


def offer(glimpse: Glimpse) -> None:
    """Now and then the page draws one below the stage."""
    onlooker.get()(glimpse)
