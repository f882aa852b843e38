"""The control that suits a field of a state. Each sends its new value to the action `set`."""

import math
from collections.abc import Iterable
from typing import Any, get_args

from markupsafe import Markup

from aitools_viz.core.data.schema import Schema
from aitools_viz.graphs.lettering import shorten
from aitools_viz.labs.base.fields import entries, value_of
from aitools_viz.labs.html.controls import Options, checkbox, entry, menu, pressed_row, section
from aitools_viz.labs.html.markup import join, tag


def field(state: object, name: str, options: Options | None = None) -> Markup:
    """A control under its label, with its doc on hover. Give `options` where they depend on the table."""
    (about, hint, _), value, action = entries(state)[name], value_of(state, name), ("set", name)
    kinds = {hint, *get_args(hint)}
    if hint is bool:
        return tag("label.field", checkbox(action, value, about.label), " ", about.label, title=about.doc or None)
    if options := options or about.options:
        widget = menu(action, options, value, about.label)
    elif kinds & {int, float}:
        high, blank = about.high if about.high < math.inf else None, "none" if type(None) in kinds else None
        step = about.step or (1 if int in kinds else "any")
        shown = f"{value:.15g}" if isinstance(value, float) else value
        widget = entry(action, shown, about.label, type="number", min=about.low, max=high, step=step, placeholder=blank)
    else:
        widget = entry(action, value, about.label)
    return tag("label.field", tag("span", about.label), widget, title=about.doc or None)


def form(state: object, main: Iterable[str], more: Iterable[str] = ()) -> Markup:
    rest = [field(state, name) for name in more]
    return join([field(state, name) for name in main], section("More", rest) if rest else None)


def variable_menu(state: object, name: str, schema: Schema, position: int) -> Markup:
    """A drop-down that sets a field to a variable's position. `position` is the one in use."""
    names = {j: shorten(str(variable.name), 300, among=schema.names) for j, variable in enumerate(schema)}
    return menu(("set", name), names, position, entries(state)[name].about.label)


def segments(state: object, name: str, value: Any, style: str = "segments") -> Markup:
    """A row of buttons, of which that of `value` is pressed. An option without a text has none."""
    options = entries(state)[name].about.options or {}
    return pressed_row(("set", name), {option: text for option, text in options.items() if text}, value, style)
