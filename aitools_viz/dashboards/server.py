"""Serving the app on this machine."""

from typing import Any

from bokeh.server.server import Server
from panel.io.server import get_server
from panel.io.state import state
from panel.viewable import Viewable

from aitools_viz.dashboards.app import create_app
from aitools_viz.dashboards.warming import warm_up_on_first_use
from aitools_viz.labs.workspace.opening import Opened, first_page

HOST = "127.0.0.1"


def start_server(port: int, opened: Opened | None) -> Server:
    """Listen on the port, which 0 leaves to the system. Raises OSError when it is taken."""

    def app() -> Viewable:
        state.onload(_end_with_the_tab)
        return create_app(first_page(opened), opened)

    server = get_server(
        {"/": app},
        address=HOST,
        port=port,
        title="aitools-viz",
        start=False,
        check_unused_sessions_milliseconds=1000,
        # The time that a busy browser has to connect. After it, Panel would start anew with its styles from a CDN.
        unused_session_lifetime_milliseconds=300_000,
    )
    warm_up_on_first_use()
    server.start()
    return server


def _end_with_the_tab() -> None:
    """Once a tab has connected, closing it stops its work and frees its memory at the next check."""
    document: Any = state.curdoc
    document.session_context.session.request_expiration()


def stop_server(server: Server) -> None:
    """Cancel the work of every tab too, since Python would wait for it before it exits."""
    for session in server.get_sessions():
        document: Any = session.document
        for close in document.session_destroyed_callbacks:
            close(document.session_context)
    server.stop()
