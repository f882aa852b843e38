"""The browser code that the app and the notebook explorers share, and the reading of what it sends back."""

import json
from importlib.resources import files
from typing import Any

from aitools_viz.graphs.palette import THEME


def _read(name: str) -> str:
    return (files("aitools_viz.graphs") / "static" / name).read_text(encoding="utf-8")


def module(name: str) -> str:
    """A self-contained ES module: "graph", "card" or "stepper"."""
    return _read("bridge.js") + _read(f"{name}.js")


def stylesheet(name: str) -> str:
    """The styles of one module, after the theme's."""
    colors = "".join(f"--av-{color}:{value};" for color, value in THEME.items())
    return f".av{{{colors}}}\n" + _read("theme.css") + _read(f"{name}.css")


def new_actions(before: str, after: str) -> list[list[Any]]:
    """The actions, each [name, *arguments], that a module sent between two values of its `outbox`."""
    handled = max((number for number, *_ in json.loads(before)), default=0)
    return [action for number, *action in json.loads(after) if number > handled]
