"""The way from a lab's thread to the document of a browser tab."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from typing import Any

import panel as pn
from panel.io.state import set_curdoc
from tornado.websocket import WebSocketClosedError

from aitools_viz.labs.base.screen import Parts


def _is_news(record: logging.LogRecord) -> bool:
    """A tab that has left is no error.

    Panel writes a message in several frames. If the first finds the socket broken, the second raises, and nobody is
    left to await the first, whose failure asyncio then logs.
    """
    return not (record.exc_info and isinstance(record.exc_info[1], WebSocketClosedError))


class Inbox:
    """Parts wait here until the browser has the page. `on_gone` is called when one comes and the tab has left."""

    def __init__(self, document: Any, show: Callable[[Parts], None], on_gone: Callable[[], None] | None = None) -> None:
        self._document, self._show, self._on_gone = document, show, on_gone
        self._loop: asyncio.AbstractEventLoop | None = None
        self._waiting: deque[Parts] = deque()
        logging.getLogger("asyncio").addFilter(_is_news)

    def post(self, parts: Parts) -> bool:
        """From any thread. Gives whether the browser has the page."""
        if self._document is None:
            return False
        # By way of the event loop: a callback added from another thread is lost if the document is on hold just then.
        self._waiting.append(parts)
        if self._loop is not None:
            self._loop.call_soon_threadsafe(self.wake)
        return self._loop is not None

    def wake(self) -> None:
        if self._document is None:
            return
        # A job reports twice a second, which is sooner than the server's check.
        if self._on_gone and self._loop is not None and not self._document.session_context.session.connection_count:
            return self._on_gone()
        self._document.add_next_tick_callback(self._drain)

    def empty(self) -> None:
        """Show what waits, where the document may be changed."""
        while self._waiting:
            self._show(self._waiting.popleft())

    def close(self) -> None:
        """Results that are still on their way find no document to go to."""
        self._document = None
        self._waiting.clear()

    async def _drain(self) -> None:
        # A coroutine, since newer Bokeh runs plain callbacks, and the making of the app, off the event loop.
        if self._document is None:
            return
        self._loop = asyncio.get_running_loop()
        with set_curdoc(self._document), pn.io.hold(self._document):
            self.empty()
