"""One browser tab: its table, the page in sight, and a lab for each page that has been visited."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlencode

from markupsafe import Markup

from aitools_viz.core.data.datasets import DATASETS
from aitools_viz.labs.base.runner import Runner
from aitools_viz.labs.base.screen import Parts
from aitools_viz.labs.base.status import Status
from aitools_viz.labs.base.tables import Data, Reading
from aitools_viz.labs.base.views import Download, Open, Visit
from aitools_viz.labs.html.controls import menu, pressed_row
from aitools_viz.labs.html.markup import button, join, tag, to_json
from aitools_viz.labs.workspace.opening import Opened
from aitools_viz.labs.workspace.subjects import make_lab

PAGES = ("Data", "Tree", "Forest", "Circuit", "Search")
DEFAULT_TABLE = "penguins"
TOKEN = "token"
_MODEL = "model"
SHELL = "shell"
"""Stands for the page in the parts that belong to none: "header", "page", "status", "address" and "download"."""


def parse_address(query: str, page: str) -> Visit:
    """Read a query string such as `page=Tree&table=iris&max_depth=2`. Its values are JSON, or else plain text."""
    texts = dict(parse_qsl(query.removeprefix("?")))
    page, table = texts.pop("page", page), texts.pop("table", None)
    state = {name: _parsed(text) for name, text in texts.items() if not name.startswith("bokeh-") and name != TOKEN}
    return Visit(page, table, state or None)


def _parsed(text: str) -> Any:
    """A lab's parameters are scalars, so one that holds a list, such as the evidence, holds it as text."""
    try:
        return text if text.startswith(("[", "{")) else json.loads(text)
    except ValueError:
        return text


class Workspace:
    """All its methods run on the host's thread. `post` brings the labs' results there, and `show` takes them on."""

    def __init__(self, show: Callable[[str, Parts], None], post: Callable[[Callable[[], None]], None]) -> None:
        self.data: Data | None = None
        self.page = "Tree"
        self.runners: dict[str, Runner] = {}
        self._show, self._post = show, post
        self._models: dict[str, Open] = {}
        self._own: dict[str, Data] = {}
        """The last upload and the last altered built-in table, so that a tour or a slip of the hand loses neither."""
        self._asked_for: dict[str, Any] = {}
        self._stuck_on: dict[str, str] = {}
        self._statuses: dict[str, Status] = {}
        self._wanted_states: dict[str, Mapping[str, Any]] = {}
        self._wanted_table: str | None = None
        self._token = ""

    def start(self, visit: Visit, opened: Opened | None = None, token: str = "", notice: str = "") -> None:
        """Open as an address asks. Its table goes before what was `opened`, which goes before the default table.

        The `token` that gave access to what was opened stays in the address, except in that of a built-in table.
        """
        self._token = token
        if notice and visit.table is None:
            self._statuses[SHELL] = Status(notices=(notice,))
        problems = [f"There is no page {visit.page!r}."] if visit.page not in PAGES else []
        if visit.table not in (None, *DATASETS):
            problems.append(f"There is no built-in table {visit.table!r}.")
        if problems:
            self._statuses[SHELL] = Status(error=" ".join(problems))
            visit = Visit(self.page)
        if visit.table is not None:
            opened = None
        if isinstance(opened, Data):
            self._runner("Data").run(lambda lab: lab.open(opened))
            self._keep(opened)
        elif isinstance(opened, Open):
            self._models[opened.page] = opened
        self.visit(Visit(visit.page, visit.table or (None if self.data else DEFAULT_TABLE), visit.state))
        if isinstance(opened, Reading):
            self._hand_over(opened)

    def act(self, name: str, *arguments: Any) -> None:
        """Run an action of the top bar or of a message."""
        actions: dict[str, Callable[..., None]] = {
            "turn_to": lambda page: self.visit(Visit(page)),
            "pick": self._pick,
            "cancel": self._cancel,
            "dismiss": self._dismiss,
        }
        actions[name](*arguments)

    def upload(self, name: str, content: bytes) -> None:
        self._interrupt().act("upload", name, content)

    def visit(self, visit: Visit) -> None:
        self.page = visit.page
        if visit.state is not None:
            self._wanted_states[visit.page] = visit.state
            self._models.pop(visit.page, None)
        if visit.table not in (None, self._wanted_table or (self.data and self.data.builtin)):
            self._interrupt().act("pick", visit.table)
            self._wanted_table = visit.table
        self._refresh()

    def close(self) -> None:
        """Stop all work, and let go of the table and the models."""
        for runner in self.runners.values():
            runner.close()
        self.data, self.runners, self._models, self._asked_for, self._own = None, {}, {}, {}, {}

    def _pick(self, table: str) -> None:
        if table == _MODEL:
            return
        self._models.pop(self.page, None)
        if table in self._own:
            self._interrupt()
            self._hand_over(self._own[table])
        else:
            self.visit(Visit(self.page, table))

    def _hand_over(self, opened: Opened) -> None:
        def take(lab: Any) -> Any:
            return lab.take(opened)

        self._runner("Data").run(take)

    def _interrupt(self) -> Runner:
        """A new table does not wait for work on the last."""
        runner = self._runner("Data")
        if self.data is not None:
            runner.cancel()
            if self._wanted_table is not None:
                self._wanted_table = None
                self._refresh()
        return runner

    def _keep(self, data: Data) -> None:
        self.data = data
        if data.builtin is None:
            self._own["altered" if data.reading and data.reading.content is None else "uploaded"] = data

    def _runner(self, page: str) -> Runner:
        if page not in self.runners:

            def show(parts: Parts) -> None:
                self._post(partial(self._receive, page, parts))

            self.runners[page] = Runner(partial(make_lab, page), show, in_app=True)
        return self.runners[page]

    def _refresh(self) -> None:
        """Bring the page in sight up to date. The others wait until they are visited."""
        runner = self._runner(self.page)
        for page, other in self.runners.items():
            other.is_visible = page == self.page
        self._show(SHELL, {"header": str(self._header()), "page": self.page, "status": str(self._status())})
        source = self._models[self.page].model if self.page in self._models else self.data
        if source is None or self._wanted_table is not None:
            return
        state = self._wanted_states.pop(self.page, None)
        if self.page != "Data" and (source is not self._asked_for.get(self.page) or state is not None):
            runner.cancel()
        self._asked_for[self.page] = source
        runner.run(lambda lab: lab.follow(source, state))

    def _receive(self, page: str, parts: Parts) -> None:
        if page not in self.runners:
            return
        if "effect" in parts:
            for effect in parts["effect"] if isinstance(parts["effect"], list) else [parts["effect"]]:
                self._carry_out(effect)
        elif "status" in parts:
            self._statuses[page] = parts["status"]
            self._show(SHELL, {"status": str(self._status())})
        else:
            self._show(page, parts)
            if "source" in parts and page == self.page:
                source = parts["source"]
                is_stuck = parts["has_failed"] and source is not self._asked_for.get(page)
                self._stuck_on[page] = (source.name if isinstance(source, Data) else "a model") if is_stuck else ""
                self._show(SHELL, {"address": self._address(parts["state"]), "status": str(self._status())})

    def _carry_out(self, effect: Data | Download | Open | Visit) -> None:
        if isinstance(effect, Download):
            self._show(SHELL, {"download": effect})
        elif isinstance(effect, Visit):
            self.visit(effect)
        elif isinstance(effect, Open):
            self._models.pop(effect.page, None)
            if effect.model is not None:
                self._models[effect.page] = effect
            self.visit(Visit(effect.page))
        else:
            # A model named on the command line outlives the arrival of the first table.
            self._models, self._wanted_table = self._models if self.data is None else {}, None
            self._keep(effect)
            self._refresh()

    def _cancel(self, page: str) -> None:
        self.runners[page].cancel()
        if page == "Data" and self.data is not None:
            self._wanted_table = None
            self._refresh()

    def _dismiss(self, page: str) -> None:
        if page in self.runners:
            self.runners[page].dismiss()
        self._statuses.pop(page, None)
        self._show(SHELL, {"status": str(self._status())})

    def _status(self) -> Markup:
        pages = dict.fromkeys([SHELL, "Data", self.page])
        messages = [self._statuses[page].markup(page) for page in pages if page in self._statuses]
        if before := self._stuck_on.get(self.page):
            retry = button("Try again", "turn_to", self.page)
            messages.append(tag("div.message", tag("div", f"This page still shows {before}."), retry))
        return join(messages)

    def _header(self) -> Markup:
        tables = {key: data.name for key, data in self._own.items()} | {name: name for name in DATASETS}
        own = next((key for key, data in self._own.items() if data is self.data), None)
        chosen = self._wanted_table or own or (self.data and self.data.builtin)
        if self.page in self._models and self._wanted_table is None:
            tables, chosen = {_MODEL: self._models[self.page].name or "A converted model"} | tables, _MODEL
        pages = pressed_row(("turn_to",), {page: page for page in PAGES}, self.page, "tabs", has_keys=True)
        return tag("nav.top", tag("b.brand", "aitools-viz"), pages, menu(("pick",), tables, chosen, "Table"))

    def _address(self, state: Mapping[str, Any] | None) -> str:
        values: dict[str, Any] = {"page": self.page}
        if self.data is not None and self.data.builtin is not None and state is not None:
            values |= {"table": self.data.builtin, **state}
        elif self._token:
            values[TOKEN] = self._token
        is_plain = {
            name: isinstance(value, str) and value != "" and _parsed(value) == value for name, value in values.items()
        }
        return "?" + urlencode({name: value if is_plain[name] else to_json(value) for name, value in values.items()})
