"""The reader's options as controls, and the file's own lines to check them against."""

import csv
import io
import re
from contextlib import suppress
from itertools import islice
from typing import Any

from markupsafe import Markup

from aitools_viz.core.data.reading.delimited import SEPARATORS, decode
from aitools_viz.core.data.reading.files import is_packed
from aitools_viz.core.reporting import collecting
from aitools_viz.labs.base.tables import Reading
from aitools_viz.labs.html.controls import entry, menu
from aitools_viz.labs.html.markup import blank, button, join, table, tag
from aitools_viz.labs.html.wording import OPTION_LABELS

_AUTO = "Work it out"
_MENUS: dict[str, dict[Any, str]] = {
    "separator": {None: _AUTO} | {c: name.capitalize() for c, name in SEPARATORS.items()},
    "header": {None: _AUTO, True: "Names", False: "Data"},
    "decimal": {None: _AUTO, ".": "Point: 1.5", ",": "Comma: 1,5"},
    "day_first": {None: _AUTO, True: "The day", False: "The month"},
    "year_first": {None: _AUTO, True: "2024", False: "2015"},
    "merge_case": {None: _AUTO, True: "One label", False: "Two labels"},
    "ragged": {None: "An error", "skip": "Left out", "pad": "Filled with holes"},
    "quote": {None: _AUTO, '"': "Double", "'": "Single", "": "No quotes"},
}
_NUMBERS = "skip_rows", "skip_footer", "last_year"
_TEXTS = {"encoding": "such as cp1251", "sheet": "the first visible"}
_LISTS = {
    "missing": "-, unknown",
    "not_missing": "NA, ?",
    "text": "zip, phone",
    "numeric": "dose, serial",
    "names": "age, mass, …",
}
_FIRST_LINES, _LONGEST_LINE = 40, 300


def option_fields(reading: Reading) -> list[Markup]:
    """Each calls the action `set_option(name, value)`."""
    values, fields = reading.options, {}
    for name, label in OPTION_LABELS.items():
        action, value = ("set_option", name), _listed(values.get(name, [])) if name in _LISTS else values.get(name)
        if name in _MENUS:
            fields[label] = menu(action, _MENUS[name], value, label)
        elif name in _NUMBERS:
            fields[label] = entry(action, value, label, type="number", min=0)
        else:
            fields[label] = entry(action, value, label, placeholder=(_TEXTS | _LISTS)[name])
    reset = [tag("div.stack", button("Reset these", "read_with", dict.fromkeys(values), style=""))] if values else []
    return [*(tag("label.field", tag("span", label), widget) for label, widget in fields.items()), *reset]


def option_value(name: str, given: Any) -> Any:
    """What a control sent, as the reader takes it. In a list, an item with a comma goes in double quotes."""
    if name in _LISTS:
        return [item.strip() for item in next(csv.reader([given], skipinitialspace=True)) if item.strip()] or None
    return given.strip() or None if name in _TEXTS else given


def _listed(items: list[str]) -> str:
    return ", ".join('"' + item.replace('"', '""') + '"' if re.search('[,"]', item) else item for item in items)


def file_lines(reading: Reading) -> Markup:
    """The first lines as they are in the file, and those around the line that the reader stopped at."""
    text = ""
    with suppress(ValueError), collecting():
        if reading.content and not is_packed(reading.content):
            text = decode(reading.content, reading.options.get("encoding"))[0]
    if not text.strip():
        return blank("The file has no lines of text to show.")
    named = re.search(r"\b[Ll]ine (\d+)", reading.problem or "")
    culprit = int(named[1]) if named else 0
    first = _FIRST_LINES if culprit < _FIRST_LINES else 5
    numbered = islice(enumerate(io.StringIO(text, newline=None), start=1), max(first, culprit + 3))
    lines = {number: line.rstrip("\n") for number, line in numbered if number <= first or number >= culprit - 3}
    rows = [
        [tag("span.muted", f"{number:,}"), tag("pre", line[:_LONGEST_LINE], "…" * (len(line) > _LONGEST_LINE))]
        for number, line in lines.items()
    ]
    current = list(lines).index(culprit) if culprit in lines else None
    return join(table((), rows, numbers=[0], current=current, style="lines"))
