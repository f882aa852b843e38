"""A lab's twin, whose views cannot see the table's rows.

The twin's fields are sealed copies. What it must learn from the rows, it gets from the real lab through the methods in
`LEARNED`, and that is sealed too. Any other view works without rows or is left out, so a new one can give none away.
"""

import logging
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from typing import Any

import pandas as pd

from aitools_viz.graphs.chart import Chart, Points
from aitools_viz.labs.base import fields
from aitools_viz.labs.base.lab import Lab
from aitools_viz.labs.base.runner import CancelledError
from aitools_viz.labs.base.sharing.sealing import Sealer
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.base.views import Tile
from aitools_viz.labs.html.markup import blank, note

LEARNED = {
    "Tree": (
        *("whole", "growth", "at", "grown", "frame", "candidates", "split_record", "holes_at_split"),
        *("stages", "validated", "with_rows", "density"),
    ),
    "Forest": ("grown", "whole", "can_answer", "out_of_bag", "split_record"),
    "Circuit": ("made", "unfinished"),
    "Search": (
        *("given", "naming", "found", "_path", "sets", "scores", "model"),
        *("splits", "choices", "refusal", "typed_truth", "pair_facts"),
    ),
}
"""The methods and properties of each lab that may read rows, because they give a model, its steps or a count."""
SUMMARIES = {
    "Regions and accuracy": False,
    "Fit and error": False,
    "Regions": False,
    "Accuracy": False,
    "Error": False,
    "Likelihood": False,
    "Missing cells": False,
    "KL against df": True,
}
"""The tabs whose charts are drawn from the real lab, and whether they keep their points, which then are no rows."""
_INSTEAD: dict[str, dict[str, Any]] = {"Circuit": {"picture": "tests"}}
"""Places that a twin has whatever the user chose: LearnSPN's tests stand in for its clusters of rows."""
LEFT_OUT = "This part would show rows of the table, so the file leaves it out."
_CROWD = 5
"""The best thresholds within fewer rows would spell one of them out."""

_logger = logging.getLogger(__name__)
_worn: ContextVar["Blindfold"] = ContextVar("blindfold")


def is_public(lab: Lab) -> bool:
    """Whether all its rows are those of a built-in table. A private field may hold a file that was dropped on it."""
    source = lab.source
    is_builtin = isinstance(source, Data) and source.reading is not None and source.reading.content is None
    return is_builtin and not any(about.is_private for _, about in fields.differences(type(lab)(source), lab))


class Blindfold:
    """Makes the twins of one recording, on one thread. Only the last twin may be used."""

    def __init__(self) -> None:
        self.sealers = {as_opened: Sealer(as_opened) for as_opened in (False, True)}
        self.originals: dict[int, Any] = {}
        self._lab: Lab | None = None
        self._fields: dict[bool, dict[str, Any]] = {}

    def twin(self, lab: Lab, as_opened: bool = False) -> Lab:
        _worn.set(self)
        if lab is not self._lab:
            self._lab, self._fields = lab, {how: own.copy(vars(lab)) for how, own in self.sealers.items()}
            self.originals = {id(own[name]): vars(lab)[name] for own in self._fields.values() for name in own}
        kind: type = type(lab)
        return _twin_class(kind, as_opened)(**self._fields[as_opened] | _INSTEAD.get(lab.title, {}))


def _real(twin: Lab) -> Lab:
    originals = _worn.get().originals
    return type(twin).__mro__[1](**{name: originals.get(id(own), own) for name, own in vars(twin).items()})


@cache
def _twin_class(kind: type[Lab], as_opened: bool) -> type[Lab]:
    def learned(name: str) -> Any:
        is_property = isinstance(getattr(kind, name), property)

        def ask(twin: Lab, *arguments: Any) -> Any:
            found = getattr(real := _real(twin), name)
            if name == "candidates" and real.graph().totals[real.selected] < _CROWD:  # type: ignore[attr-defined]
                return []
            found = found if is_property else found(*arguments)
            # A frame that is the very answer is a summary. One within an answer is somebody's table.
            return found if isinstance(found, pd.DataFrame) else _worn.get().sealers[as_opened].copy(found)

        return property(ask) if is_property else ask

    def guarded(name: str, view: Callable[[Any], Any], stand_in: Any) -> Any:
        def draw(twin: Lab) -> Any:
            try:
                return view(twin)
            except CancelledError:
                raise
            except Exception:  # The real lab can draw it, so whatever fails here does so for want of rows.
                _logger.debug("The %s cannot be drawn without rows", name, exc_info=True)
                if as_opened and name == "sentence" and twin.tab:
                    # It was about the tab's rows, and the step has one of its own.
                    return _worn.get().twin(replace(_real(twin), tab="")).sentence()
                # Most views know what to do for a model that came without its rows.
                return stand_in if as_opened else getattr(_worn.get().twin(_real(twin), as_opened=True), name)()

        return draw

    absent = [Tile("Left out", blank(LEFT_OUT))]
    views = {"sentence": LEFT_OUT, "inspector": note(LEFT_OUT), "algorithm": "", "stage": absent, "tabs": {}}
    # Also under their other names, such as `density` for `model`.
    trusted = [getattr(kind, name) for name in ("steps", *LEARNED.get(kind.title, ())) if hasattr(kind, name)]
    members = {name: learned(name) for name in dir(kind) if any(getattr(kind, name) is own for own in trusted)}
    members |= {name: guarded(name, getattr(kind, name), stand_in) for name, stand_in in views.items()}
    members |= {"lower": guarded("lower", _lower, absent), "code": lambda _: ""}
    members |= dict.fromkeys(("real_rows", "tried_rows"), lambda _: None)
    return type(f"Blind{kind.__name__}", (kind,), members)


def _lower(twin: Lab) -> list[Tile]:
    real = _real(twin)
    if not (tab := real.open_tab()):
        return []
    if tab not in SUMMARIES:
        tiles = twin.lower_tabs()[tab]()
        # A model's own draws would be taken for rows, so they show only where the user opened their tab.
        layers = [layer for tile in tiles if isinstance(tile.body, Chart) for layer in tile.body.layers]
        return tiles if real.tab or not any(isinstance(layer, Points) for layer in layers) else []

    def without_rows(chart: Chart) -> Chart:
        return replace(chart, layers=[own for own in chart.layers if SUMMARIES[tab] or not isinstance(own, Points)])

    return [replace(tile, body=without_rows(tile.body)) for tile in real.lower() if isinstance(tile.body, Chart)]
