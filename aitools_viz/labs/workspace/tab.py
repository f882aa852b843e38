"""One browser tab: a session, with its top bar and its address, which a reload or a lost connection does not end."""

import secrets
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from markupsafe import Markup

from aitools_viz.core.data.datasets import DATASETS
from aitools_viz.core.reporting import notify
from aitools_viz.labs.base.history import History
from aitools_viz.labs.base.screen import Parts
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.base.views import Visit
from aitools_viz.labs.html.controls import menu, pressed_row
from aitools_viz.labs.html.markup import button, tag, to_json
from aitools_viz.labs.workspace.address import address_of, parse_address
from aitools_viz.labs.workspace.opening import Opened
from aitools_viz.labs.workspace.session import Session, Story, held_bytes, history_buttons
from aitools_viz.labs.workspace.state import DEFAULT_TABLE, GONE, Workspace
from aitools_viz.labs.workspace.subjects import PAGES

KEPT_SECONDS = 600
MOST_KEPT_BYTES = 1_000_000_000
"""Of the tables of all the closed tabs together. Beyond it the longest closed go first."""

_open: dict[str, Session] = {}
_closed: dict[str, Story] = {}


class Tab:
    """`show` gets a session's parts, with "header", "in_sight", "is_projected" and "address" for its "history".

    The browser keeps the tab's `key`, in storage that no other tab can read, and greets the next Tab with it.
    """

    def __init__(self, show: Callable[[Parts], None], query: str, page: str, token: str = "") -> None:
        self.key = secrets.token_urlsafe(24)
        self._show, self._token, self._visit = show, token, parse_address(query, page)
        page = self._visit.page if self._visit.page in PAGES else page
        first = partial(Workspace.on, Data.of_builtin(DEFAULT_TABLE), page)
        self.session: Session | None = Session(first, self._relay, in_app=True)
        self._is_waiting = False
        _open[self.key] = self.session

    def start(self, opened: Opened | None = None, notice: str = "") -> None:
        """Open as the address asks. Its table goes before what was `opened`, which goes before the default table."""
        assert self.session is not None
        visit = self._visit
        # The address of an upload means nothing until the browser has said which tab this is.
        self._is_waiting = isinstance(visit.table, int) and opened is None and not notice

        def first(history: Story) -> Story:
            if notice and not isinstance(visit.table, str):
                notify(notice)
            space = history.now if opened is None else history.now.opened(opened)
            return History(_followed(space, visit))

        if not self._is_waiting:
            self.session.move(first)

    def act(self, name: str, *arguments: Any, page: str | None = None) -> None:
        if self.session is None:
            return
        if name == "greet":
            self._greet(self.session, *arguments)
        elif name == "return_to":
            visit = parse_address(arguments[0], self.session.history.now.page)
            # The labs have the work that was done since, which an older address must not replace.
            self.session.change(lambda space: space.visited(Visit(visit.page, visit.table)))
        else:
            self.session.act(name, *arguments, page=page)

    def close(self) -> None:
        """Stop all work and free the models. The history waits a while for the tab to come back."""
        if self.session is None:
            return
        session, self.session = self.session, None
        session.close()
        history = session.history
        if _open.pop(self.key, None) is not None and (history.past or history.future or history.now.own):
            _keep(self.key, history)

    def _greet(self, session: Session, key: object) -> None:
        key = key if isinstance(key, str) and key != self.key else ""
        # The server may not have noticed yet that the connection of the earlier tab is gone.
        earlier, visit = _open[key].history if key in _open else _closed.pop(key, None), self._visit

        def resume(history: Story) -> Story:
            history = earlier or history
            if visit == history.now.visit():
                return history
            space = _followed(history.now, visit)
            return history.then(space, space.change_from(history.now)) if earlier else History(space)

        if earlier is not None or self._is_waiting:
            session.move(resume)
        self._is_waiting = False

    def _relay(self, parts: Parts) -> None:
        if (history := parts.pop("history", None)) is not None:
            space = history.now
            address = {"query": address_of(space.visit(), self._token), "place": to_json(_place(space))}
            parts |= {"header": str(_header(history)), "in_sight": space.page, "address": address}
            parts["is_projected"] = space.is_projected
        self._show(parts)


def _place(space: Workspace) -> tuple[str, str | int]:
    """What the browser's Back button goes by."""
    return space.page, space.table


def _followed(space: Workspace, visit: Visit) -> Workspace:
    """An address that leads nowhere still opens a page."""
    space = replace(space, is_projected=visit.is_projected)
    try:
        return space.visited(visit)
    except ValueError as problem:
        notify(f"{problem} This is {space.lab.source.name}." if str(problem) == GONE else str(problem))
        return space


def _keep(key: str, history: Story) -> None:
    _closed[key] = history
    while held_bytes(space for kept in list(_closed.values()) for space in kept.states()) > MOST_KEPT_BYTES:
        _closed.pop(next(iter(_closed)), None)
    timer = threading.Timer(KEPT_SECONDS, _closed.pop, (key, None))
    timer.daemon = True
    timer.start()


def _header(history: Story) -> Markup:
    space = history.now
    tables = {number: source.name for number, source in space.own} | {name: name for name in DATASETS}
    pages = pressed_row(("turn_to",), {page: page for page in PAGES}, space.page, "tabs", has_keys=True)
    chooser = menu(("pick",), tables, space.table, "Table")
    projector = button(
        "Projector",
        "project",
        style="",
        title="Large type, and no sidebars (F)",
        aria_pressed=to_json(space.is_projected),
        aria_keyshortcuts="f",
    )
    return tag("nav.top", tag("h1.brand", "aitools-viz"), pages, history_buttons(history), projector, chooser)
