"""The app of one browser tab: the top bar, the five pages and the messages."""

import asyncio
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import panel as pn
from panel.io.state import set_curdoc

from aitools_viz.dashboards.components import RULE, CardView, column, flexible, row
from aitools_viz.dashboards.page import LabPage
from aitools_viz.dashboards.transfer import Downloader, Upload
from aitools_viz.labs.base.screen import Parts
from aitools_viz.labs.workspace.opening import Opened
from aitools_viz.labs.workspace.tab import PAGES, SHELL, Workspace, parse_address

# Without a height of its own, so that a file on its way does not move the page.
_UPLOAD_PLACE = {"flex": "0 0 max(250px, 16.5vw)", "height": "0", "margin-top": "0.8vh"}
_MESSAGE_PLACE = {"position": "fixed", "bottom": "6px", "left": "18vw", "width": "53vw", "z_index": "50"}


class App:
    def __init__(self) -> None:
        self._document: Any = pn.state.curdoc
        self._loop: asyncio.AbstractEventLoop | None = None
        self._inbox: deque[Callable[[], None]] = deque()
        self.location: Any = pn.state.location
        self.workspace = Workspace(self._show, self._post)
        self._pages: dict[str, LabPage] = {}
        self._holders = {page: column() for page in PAGES}
        self._cards = {
            "header": CardView(self.workspace.act, "1 1 0", "top"),
            "status": CardView(self.workspace.act, css_class="status", **_MESSAGE_PLACE),
        }
        self._downloader = Downloader(**flexible())
        upload = Upload(
            "Upload a table or model",
            self.workspace.upload,
            margin=(0, 12),
            styles=_UPLOAD_PLACE,
            css_classes=["upload"],
        )
        top = row(self._cards["header"], upload, self._downloader, flex="0 0 auto", border_bottom=RULE, z_index="5")
        self.layout = column(
            top, *self._holders.values(), self._cards["status"], height="100vh", width="100vw", overflow="hidden"
        )

    def _post(self, callback: Callable[[], None]) -> None:
        # By way of the event loop: a callback added from another thread is lost if the document is on hold just then.
        self._inbox.append(callback)
        if self._loop is not None:
            self._loop.call_soon_threadsafe(self.wake)

    async def _drain(self) -> None:
        # A coroutine, since newer Bokeh runs plain callbacks, and the making of the app, off the event loop.
        if self._document is None:
            return
        self._loop = asyncio.get_running_loop()
        with set_curdoc(self._document), pn.io.hold(self._document):
            while self._inbox:
                self._inbox.popleft()()

    def wake(self) -> None:
        """The labs start work at once, but their results wait for the first call, when the browser has the page."""
        if self._document is not None:
            self._document.add_next_tick_callback(self._drain)

    def close(self) -> None:
        """Results that are still on their way find no document to go to."""
        self._document = None
        self._inbox.clear()
        self.workspace.close()

    def _show(self, page: str, parts: Parts) -> None:
        if page != SHELL:
            if page not in self._pages:
                self._pages[page] = LabPage(partial(self._act, page))
            self._pages[page].show(parts)
            # Mounted once it is filled, so that the browser lays it out once.
            if "lower" in parts or not parts.get("tabs"):
                self._mount(page)
            return
        for name, card in self._cards.items():
            card.content = parts.get(name, card.content)
        if "page" in parts:
            for name, holder in self._holders.items():
                holder.visible = name == parts["page"]
        if "address" in parts:
            self.location.search = parts["address"]
        if "download" in parts:
            self._downloader.hand_over(parts["download"])

    def _mount(self, page: str) -> None:
        if not self._holders[page].objects:
            self._holders[page].append(self._pages[page].layout)

    def _act(self, page: str, *action: Any) -> None:
        self.workspace.runners[page].act(*action)


def create_app(page: str = "Tree", opened: Opened | None = None, token: str = "", notice: str = "") -> pn.Column:
    """A new app for the browser tab that is being served, which opens on `page` unless its address says otherwise."""
    pn.extension("filedropper")
    app = App()
    pn.state.onload(app.wake)
    pn.state.on_session_destroyed(lambda _: app.close())
    app.workspace.start(parse_address(app.location.search, page), opened, token, notice)
    return app.layout
