"""Form controls. Each calls an action with its new value."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

from markupsafe import Markup

from aitools_viz.labs.html.markup import Action, button, tag, to_json

Options = Mapping[Any, Any]
"""From each value, a JSON scalar, to its text."""


def menu(action: Action, options: Options, value: Any, label: str) -> Markup:
    """A drop-down that calls `action` with the chosen value."""
    entries = [tag("option", text, value=to_json(entry), selected=entry == value) for entry, text in options.items()]
    return tag("select", entries, data_change=to_json(action), aria_label=label)


def call_menu(calls: Mapping[tuple[str, Any], str], label: str) -> Markup | None:
    """A drop-down from each action and its argument to a text, which shows only once the keyboard reaches it."""
    # Without `tag`, since a chart has hundreds of these at every step.
    entries = "".join(
        f"""<option value='["{name}",{key if type(key) is int else escape(to_json(key))}]'>{escape(text)}</option>"""
        for (name, key), text in calls.items()
    )
    first = tag("option", "Choose with ↓", value="[]")
    return tag("select.unseen", first, Markup(entries), data_calls=True, aria_label=label) if calls else None


def entry(action: Action, value: Any, label: str, **attributes: Any) -> Markup:
    """A box to type in, which calls `action` with its text, or with a number or None under type="number"."""
    shown = "" if value is None else value
    return tag("input", value=shown, data_change=to_json(action), aria_label=label, **attributes)


def checkbox(action: Action, value: bool, label: str) -> Markup:
    return tag("input", type="checkbox", checked=value, data_change=to_json(action), aria_label=label)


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
