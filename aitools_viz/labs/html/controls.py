"""Form controls for a lab's parameters. Each sends its new value to the lab's `set`."""

from collections.abc import Iterable, Mapping
from typing import Any

import param
from markupsafe import Markup

from aitools_viz.core.data.schema import Schema
from aitools_viz.graphs.lettering import shorten
from aitools_viz.labs.html.markup import Action, button, tag, to_json

Options = Mapping[Any, Any]
"""From each value, a JSON scalar, to its text."""


def menu(action: Action, options: Options, value: Any, label: str) -> Markup:
    """A drop-down that calls `action` with the chosen value."""
    entries = [tag("option", text, value=to_json(entry), selected=entry == value) for entry, text in options.items()]
    return tag("select", entries, data_change=to_json(action), aria_label=label)


def entry(action: Action, value: Any, label: str, **attributes: Any) -> Markup:
    """A box to type in, which calls `action` with its text, or with a number or None under type="number"."""
    shown = "" if value is None else value
    return tag("input", value=shown, data_change=to_json(action), aria_label=label, **attributes)


def checkbox(action: Action, value: bool, label: str) -> Markup:
    return tag("input", type="checkbox", checked=value, data_change=to_json(action), aria_label=label)


def control(lab: Any, name: str, options: Options | None = None) -> Markup:
    """The control that suits a parameter. Give `options` where they depend on the table."""
    parameter, value, action = lab.param[name], getattr(lab, name), ("set", name)
    label = parameter.label
    if options is not None or isinstance(parameter, param.Selector):
        return menu(action, options or _options(parameter), value, label)
    if isinstance(parameter, param.Boolean):
        return checkbox(action, value, label)
    if isinstance(parameter, param.Number):
        low, high = parameter.bounds or (None, None)
        step = parameter.step or (1 if isinstance(parameter, param.Integer) else "any")
        blank = "none" if parameter.allow_None else None
        return entry(action, value, label, type="number", min=low, max=high, step=step, placeholder=blank)
    return entry(action, value, label)


def field(lab: Any, name: str, options: Options | None = None) -> Markup:
    """A parameter's control under its label, with its doc on hover."""
    parameter, widget = lab.param[name], control(lab, name, options)
    parts = (
        (widget, " ", parameter.label)
        if isinstance(parameter, param.Boolean)
        else (tag("span", parameter.label), widget)
    )
    return tag("label.field", parts, title=parameter.doc)


def variable_menu(lab: Any, name: str, schema: Schema, position: int) -> Markup:
    """A drop-down that sets a parameter to a variable's position. `position` is the one in use."""
    names = {j: shorten(str(variable.name), 300, among=schema.names) for j, variable in enumerate(schema)}
    return menu(("set", name), names, position, lab.param[name].label)


def segments(lab: Any, name: str, options: Options | None = None, style: str = "segments") -> Markup:
    """A row of buttons of which one is pressed. `style` may be "tabs"."""
    return pressed_row(("set", name), options or _options(lab.param[name]), getattr(lab, name), style)


def pressed_row(action: Action, options: Options, value: Any, style: str, has_keys: bool = False) -> Markup:
    """With `has_keys`, the keys 1, 2, … press its buttons."""
    buttons = [
        button(
            text,
            *action,
            option,
            style="",
            aria_pressed=to_json(option == value),
            aria_keyshortcuts=key if has_keys else None,
        )
        for key, (option, text) in enumerate(options.items(), start=1)
    ]
    return tag(f"div.{style}", buttons)


def section(title: str, content: Iterable[Markup]) -> Markup:
    """A part that stays closed until the user opens it."""
    return tag("details", tag("summary", title), content)


def _options(parameter: Any) -> Options:
    return {value: text for text, value in parameter.get_range().items()}
