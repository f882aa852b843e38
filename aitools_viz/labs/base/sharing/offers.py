"""The downloads of a lab's page as HTML."""

from collections.abc import Callable
from functools import partial

from aitools_viz.labs.base.exports import file_name
from aitools_viz.labs.base.lab import Lab
from aitools_viz.labs.base.sharing.blindfold import is_public
from aitools_viz.labs.base.sharing.page import lab_page
from aitools_viz.labs.base.views import Download


def page_files(lab: Lab) -> dict[str, Callable[[], Download]]:
    """Rows are asked for by a button and not by a tick, so that the choice is made anew for each file."""
    is_private, has_model = not is_public(lab), type(lab).model is not Lab.model
    has_rows = lab.data is not None or bool(lab.work()) or getattr(lab.source, "beside", None) is not None
    # A page without a model is about its rows, and so is nothing without them.
    ways: dict[str, dict[str, bool]] = {"": {}} if has_model or not is_private else {}
    ways |= {" with the tour": {"tour": True}} if ways and lab.tour else {}
    ways |= {" with your rows": {"rows": True}} if is_private and has_rows else {}

    def page(way: str) -> Download:
        return Download(file_name(lab.title + way, "html"), lab_page(lab, **ways[way]))

    return {f"This page{way}, HTML": partial(page, way) for way in ways}
