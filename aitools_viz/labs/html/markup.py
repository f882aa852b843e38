"""HTML for the inspectors. Every str is escaped on its way in; only Markup passes as it is."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from html import escape
from typing import Any

import numpy as np
from markupsafe import Markup

from aitools_viz.graphs.lettering import shorten
from aitools_viz.graphs.marks import Mark
from aitools_viz.graphs.palette import GLYPHS, Key, class_color, class_marker, themed

Action = Sequence[Any]
"""The name of a lab's action, then its arguments."""
_JSON = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=np.generic.item)


def to_json(value: Any) -> str:
    return _JSON.encode(value)


def join(*parts: Any) -> Markup:
    """The parts end to end. Lists and generators are flattened, and None is left out."""
    return Markup(_written(parts))


def _written(parts: Iterable[Any]) -> str:
    # On plain strings, since Markup's own operators cost most of a redraw.
    written: list[str] = []
    for part in parts:
        if type(part) is Markup:
            written.append(part)
        elif not isinstance(part, str) and hasattr(part, "__iter__"):
            written.append(_written(part))
        elif part is not None:
            written.append(escape(str(part)))
    return "".join(written)


def tag(selector: str, *children: Any, action: Action | None = None, **attributes: Any) -> Markup:
    """An element, from a selector such as "p.muted". A click on it calls `action`.

    >>> str(tag("p.muted", "a < b", title="x", aria_pressed="true", hidden=False))
    '<p title="x" aria-pressed="true" class="muted">a &lt; b</p>'
    """
    name, attributes["class"] = _selected(selector)
    if action is not None:
        attributes |= {"data_action": to_json(action), "tabindex": 0}
    return Markup(_element(name, attributes, _written(children)))


@lru_cache(maxsize=1024)
def _selected(selector: str) -> tuple[str, str | None]:
    name, *classes = selector.split(".")
    return name, " ".join(filter(None, classes)) or None


def _element(name: str, attributes: Mapping[str, Any], content: str) -> str:
    written = ""
    for key, value in attributes.items():
        if value is not None and value is not False:
            text = str(value) if type(value) in (int, float) else "" if value is True else escape(str(value))
            written += f' {key.replace("_", "-")}="{text}"'
    return f"<{name}{written}>{content}{'' if name == 'input' else f'</{name}>'}"


def bold(text: Any) -> Markup:
    return tag("b", text)


def note(*text: Any) -> Markup:
    return tag("p.muted", *text)


def blank(*text: Any) -> Markup:
    """What a tile says when it has nothing to show."""
    return tag("div.padded", note(*text))


def clipped(text: Any, width: float, among: Iterable[object] = ()) -> Markup:
    """A name cut to about `width` pixels so that it differs from those it is `among`, and whole on hover."""
    short = shorten(str(text), width, among=among)
    return tag("span", short, title=None if short == str(text) else str(text))


def button(label: Any, *action: Any, style: str = "small", **attributes: Any) -> Markup:
    """`style` is "small", "quiet", "primary" or "", or several joined by dots."""
    return tag(f"button.{style}", label, action=action, **attributes)


def copy_button(label: str, text: str) -> Markup:
    return tag("button.small", label, data_copy=text)


def table(
    header: Sequence[Any],
    rows: Iterable[Sequence[Any]],
    *,
    numbers: Iterable[int] = (),
    actions: Sequence[Action | None] = (),
    current: int | None = None,
    marked: int | None = None,
    checked: Sequence[bool] = (),
    style: str = "",
) -> Markup:
    """Columns in `numbers` align right. A click on a row calls its action.

    Row `marked` is lit. Row `current` is lit too, and scrolled into sight. With `checked`, the rows are checkboxes.
    """
    right = set(numbers)

    def cells(name: str, values: Sequence[Any]) -> list[Markup]:
        kinds = (name if value != "" else "td" for value in values)  # an empty header would name nothing
        return [tag(f"{kind}.number" if j in right else kind, values[j]) for j, kind in enumerate(kinds)]

    body = [
        tag(
            "tr.current" if i == current else "tr.marked" if i == marked else "tr",
            cells("td", row),
            action=actions[i] if actions else None,
            role="checkbox" if checked else None,
            aria_checked=to_json(checked[i]) if checked else None,
            aria_current="true" if i == current else None,
        )
        for i, row in enumerate(rows)
    ]
    head = tag("thead", tag("tr", cells("th", header))) if header else None
    return tag(f"table.{style}", head, tag("tbody", body), role="presentation" if checked else None)


def facts(values: Mapping[str, Any]) -> Markup:
    return table((), list(values.items()), numbers=[1], style="facts")


def key(entry: Key, among: Iterable[str] = ()) -> Markup:
    symbol = tag("span", GLYPHS[entry.marker], style=f"color:{themed(entry.color)}")
    return tag("span.key", symbol, " ", clipped(entry.label, entry.room, among))


def class_key(label: str, code: int) -> Markup:
    """A class's name after its coloured marker."""
    return key(Key(label, class_color(code), class_marker(code)))


def meter(share: float, color: str = "accent") -> Markup:
    """A small bar, filled to `share`."""
    return tag("span.meter", tag("span", style=f"width:{min(max(share, 0), 1):.1%};background:{themed(color)}"))


def drawing(marks: Iterable[Mark], width: float, height: float, label: str = "") -> Markup:
    """Marks as a small inline picture, with (0, 0) at its top left."""
    parts = (mark.element() for mark in marks)
    elements = Markup("".join([_element(name, attributes, text and escape(text)) for name, attributes, text in parts]))
    meaning: dict[str, Any] = {"role": "img", "aria_label": label} if label else {"aria_hidden": "true"}
    return tag("svg", elements, viewBox=f"0 0 {width:g} {height:g}", width=f"{width:g}", **meaning)


def pseudocode(title: str, lines: Sequence[str], values: Mapping[int, Any], current: int | None) -> Markup:
    """An algorithm, indented by two spaces a level. The lines that ran are those in `values`, shown beside them."""
    items = [
        tag(
            "li.current" if number == current else "li" if number in values else "li.idle",
            line.strip(),
            tag("span.value", values[number]) if values.get(number) else None,
            style=f"--indent:{(len(line) - len(line.lstrip())) // 2}",
        )
        for number, line in enumerate(lines)
    ]
    return join(tag("h4", title, aria_level=2), tag("ol.algorithm", items))
