"""Serving the app on this machine."""

import secrets
from typing import Any

from bokeh.server.server import Server
from panel.io.server import get_server
from panel.io.state import state
from panel.viewable import Viewable

from aitools_viz.dashboards.app import create_app
from aitools_viz.labs.workspace.address import TOKEN
from aitools_viz.labs.workspace.opening import Opened, first_page

HOST = "127.0.0.1"
_LOCKED = (
    "To see the file that was named on the command line, open the address that the command printed, token and all."
)


class Access:
    """Every user of this machine can reach the port, so only an address with the `token` shows a private file.

    A browser's command line is as public, so the browser is started with a token that works once.
    """

    def __init__(self) -> None:
        # The letter keeps an address from reading it as a number.
        self.token, self.launch_token = ("t" + secrets.token_hex(24) for _ in range(2))
        self._unused = [self.launch_token]

    def admits(self, given: bytes) -> bool:
        if any(secrets.compare_digest(given, token.encode()) for token in self._unused):
            self._unused = []
            return True
        return secrets.compare_digest(given, self.token.encode())


def start_server(port: int, opened: Opened | None, access: Access | None = None) -> Server:
    """Listen on the port, which 0 leaves to the system. Raises OSError when it is taken."""

    def app() -> Viewable:
        if access is None:
            return create_app(first_page(opened), opened)
        if access.admits(state.session_args.get(TOKEN, [b""])[0]):
            return create_app(first_page(opened), opened, access.token)
        return create_app(notice=_LOCKED)

    server = get_server(
        {"/": app},
        address=HOST,
        port=port,
        title="aitools-viz",
        start=False,
        check_unused_sessions_milliseconds=1000,
        # The time that a busy browser has to connect. After it, a token that works once would be asked for again.
        unused_session_lifetime_milliseconds=300_000,
    )
    server.start()
    return server


def stop_server(server: Server) -> None:
    """Cancel the work of every tab too, since Python would wait for it before it exits."""
    for session in server.get_sessions():
        document: Any = session.document
        for close in document.session_destroyed_callbacks:
            close(document.session_context)
    server.stop()
