"""A page, its table and its lab's fields as a query string, and back. Values are JSON, or else plain text."""

import json
from typing import Any
from urllib.parse import parse_qsl, urlencode

from aitools_viz.labs.base.views import Visit
from aitools_viz.labs.html.markup import to_json

TOKEN = "token"


def parse_address(query: str, page: str) -> Visit:
    """
    >>> parse_address("?table=iris&max_depth=null&tab=Code", "Tree")
    Visit(page='Tree', table='iris', values={'max_depth': None, 'tab': 'Code'}, is_projected=False)
    """
    texts = dict(parse_qsl(query.removeprefix("?")))
    page, table = texts.pop("page", page), texts.pop("table", None)
    is_projected = texts.pop("projector", "") == "true"
    values = {name: _parsed(text) for name, text in texts.items() if not name.startswith("bokeh-") and name != TOKEN}
    if table is not None and table.isdecimal() and len(table) < 9:
        return Visit(page, int(table), None, is_projected)
    return Visit(page, table, values if values or table else None, is_projected)


def address_of(visit: Visit, token: str = "") -> str:
    """The `token` that gave access to a private file is left out of a built-in table's address."""
    values = {"page": visit.page, "table": visit.table, **(visit.values or {})}
    values |= {"projector": True} if visit.is_projected else {}
    values |= {TOKEN: token} if token and not isinstance(visit.table, str) else {}
    return "?" + urlencode({name: _written(value) for name, value in values.items()}, safe="[],:")


def _written(value: Any) -> str:
    return value if isinstance(value, str) and value != "" and _parsed(value) == value else to_json(value)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
