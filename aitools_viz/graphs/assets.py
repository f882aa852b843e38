"""The browser code that the app and the notebook explorers share, and the reading of what it sends back."""

import json
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from aitools_viz.graphs.palette import THEME


def _read(name: str) -> str:
    return (files("aitools_viz.graphs") / "static" / name).read_text(encoding="utf-8")


def module(name: str) -> str:
    """A self-contained ES module: "graph", "card", "stepper" or "shell"."""
    return _read("bridge.js") + _read(f"{name}.js")


def stylesheet(name: str) -> str:
    """The styles of one module, after the theme's."""
    colors = "".join(f"--av-{color}:{value};" for color, value in THEME.items())
    return f".av{{{colors}}}\n" + _read("theme.css") + _read(f"{name}.css")


def deliver(act: Callable[..., None], change: Any) -> None:
    """Call `act(name, *arguments)` for each action that a change of a module's `outbox` has brought."""
    handled = max((number for number, *_ in json.loads(change.old)), default=0)
    for number, *action in json.loads(change.new):
        if number > handled:
            act(*action)
