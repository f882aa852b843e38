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


def recording_script() -> str:
    """What plays a recorded lab: recording.js, after the modules that it mounts, each in a scope of its own."""
    scoped = (
        f"const {name} = (() => {{\n{_read(f'{name}.js').replace('export default', 'return')}}})();\n"
        for name in ("card", "graph", "stepper")
    )
    return _read("bridge.js") + "".join(scoped) + _read("recording.js")


def stylesheet(*names: str) -> str:
    """The styles of some modules, after the theme's."""
    colors = "".join(f"--av-{color}:{value};" for color, value in THEME.items())
    return f".av{{{colors}}}\n" + "".join(_read(f"{name}.css") for name in ("theme", *names))


def deliver(act: Callable[..., None], change: Any) -> None:
    """Call `act(name, *arguments)` for each action that a change of a module's `outbox` has brought."""
    handled = max((number for number, *_ in json.loads(change.old)), default=0)
    for number, *action in json.loads(change.new):
        if number > handled:
            act(*action)
