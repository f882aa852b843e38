"""The app of one browser tab: the top bar, the five pages and the messages."""

import time
from functools import partial
from typing import Any, cast

import panel as pn
from bokeh.document import Document
from bokeh.models import CustomJS
from panel.io.resources import get_dist_path

from aitools_viz.dashboards.components import RULE, CardView, ShellView, column, flexible, row
from aitools_viz.dashboards.inbox import Inbox
from aitools_viz.dashboards.page import LabPage
from aitools_viz.dashboards.transfer import Downloader, Upload
from aitools_viz.labs.base.screen import Parts
from aitools_viz.labs.html.markup import to_json
from aitools_viz.labs.workspace.opening import Opened
from aitools_viz.labs.workspace.subjects import PAGES
from aitools_viz.labs.workspace.tab import Tab

# Without a height of its own, so that a file on its way does not move the page.
_UPLOAD_PLACE = {"flex": "0 0 13vw", "height": "0", "margin-top": "0.8vh"}
_MESSAGE_PLACE = {"position": "fixed", "bottom": "6px", "left": "18vw", "width": "53vw", "z_index": "50"}
_ZOOMS = """:host { --av-zoom: 1; --av-projected: 1.4; }
@media (max-width: 1279px) { :host { --av-zoom: 0.9; } }
@media (max-width: 1149px) { :host { --av-zoom: 0.8; --av-projected: 1.25; } }
@media (min-width: 1800px) and (min-height: 900px) { :host { --av-zoom: 1.25; --av-projected: 1.9; } }"""
_HEAD_START_SECONDS = 0.03
"""For the graph to be sent and painted, before the tab below it takes Python's lock and then the browser's time."""
_TELL_THE_SHELL = 'export default () => dispatchEvent(new Event("av-connection-lost"))'


class App:
    def __init__(self, page: str, token: str) -> None:
        self._document: Any = cast(Document, pn.state.curdoc)
        self._document.js_on_event("connection_lost", CustomJS(code=_TELL_THE_SHELL))
        # Panel sets this when it serves the page. Another process may get the connection, and would name a CDN.
        self._document.template_variables.setdefault("dist_url", get_dist_path())
        self._inbox = Inbox(self._document, self._show, self.close)
        location: Any = pn.state.location
        self.tab = tab = Tab(self._post, location.search, page, token)
        self._pages: dict[str, LabPage] = {}
        self._holders = {page: column() for page in PAGES}
        self._header = CardView(tab.act, "1 1 0", "top")
        self._status = CardView(tab.act, css_class="status", **_MESSAGE_PLACE)
        self._shell = ShellView(tab.act, tab.key)
        self._downloader = Downloader(**flexible())
        upload = Upload(
            partial(tab.act, "upload"),
            margin=(0, 12),
            styles=_UPLOAD_PLACE,
            css_classes=["upload"],
        )
        top = row(self._header, upload, self._downloader, flex="0 0 auto", border_bottom=RULE, z_index="5")
        parts = top, *self._holders.values(), self._status, self._shell
        self.layout = column(*parts, height="100vh", width="100vw", overflow="hidden")
        self.layout.stylesheets = [_ZOOMS]

    def connect(self) -> None:
        """The labs start work at once, but their results wait until the browser has the page."""
        # From now on the server ends the session at its next check after the tab has gone.
        self._document.session_context.session.request_expiration()
        self._inbox.wake()

    def close(self) -> None:
        self._document = None
        self._inbox.close()
        self.tab.close()

    def _post(self, parts: Parts) -> None:
        if self._inbox.post(parts) and "stage" in parts:
            time.sleep(_HEAD_START_SECONDS)

    def _show(self, parts: Parts) -> None:
        if (page := parts.get("page")) is not None:
            if page not in self._pages:
                self._pages[page] = LabPage(partial(self.tab.act, page=page))
            self._pages[page].show(parts)
            # Mounted once it is filled, so that the browser lays it out once.
            if not self._holders[page].objects and ("lower" in parts or not parts.get("tabs")):
                self._holders[page].append(self._pages[page].layout)
        if "header" in parts:
            self._header.content, self._shell.content = parts["header"], to_json(parts["address"])
            for name, holder in self._holders.items():
                holder.visible = name == parts["in_sight"]
            zoom = {"--av-zoom": "var(--av-projected)" if parts["is_projected"] else "inherit"}
            for part in self._holders[parts["in_sight"]], self._status:
                part.styles = part.styles | zoom
        if "status" in parts:
            self._status.content = str(parts["status"].markup())
        if "download" in parts:
            self._downloader.hand_over(parts["download"])


def create_app(page: str = "Tree", opened: Opened | None = None, token: str = "", notice: str = "") -> pn.Column:
    """A new app for the browser tab that is being served, which opens on `page` unless its address says otherwise."""
    pn.extension("filedropper")
    app = App(page, token)
    pn.state.onload(app.connect)
    pn.state.on_session_destroyed(lambda _: app.close())
    app.tab.start(opened, notice)
    return app.layout
