"""How the core tells its caller about progress and about doubtful data.

In a script these are a progress bar and a warning. A lab installs a listener instead. It is held in a context
variable, so that jobs of different browser tabs never hear each other.
"""

import os
import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class DataWarning(UserWarning):
    """The data was usable, but something about it changed what was done."""


class Listener(Protocol):
    def progress(self, task: str, done: int, total: int | None) -> None:
        """Hear how far a task is. Raising here abandons the task."""

    def notice(self, message: str) -> None:
        """Hear what would have been a DataWarning."""


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send this thread's progress and notices to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


class _Collector:
    def __init__(self, outer: Listener | None) -> None:
        self.outer = outer
        self.notices: list[str] = []

    def progress(self, task: str, done: int, total: int | None) -> None:
        if self.outer is not None:
            self.outer.progress(task, done, total)

    def notice(self, message: str) -> None:
        if message not in self.notices:
            self.notices.append(message)


@contextmanager
def collecting() -> Iterator[list[str]]:
    """Put notices in a list, for a caller that shows them in its own way. Progress goes where it went."""
    with listening(collector := _Collector(_listener.get())):
        yield collector.notices


def quiet() -> AbstractContextManager[None]:
    """Report nothing of a small part of a job whose caller reports on the whole."""
    return listening(_Collector(None))


def notify(message: str) -> None:
    """Tell the user something about their data."""
    listener = _listener.get()
    if listener is None:
        # Point at the user's own line, however deep in the package the doubt arose.
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
        level = next((level for level, file in enumerate(files, start=1) if not file.startswith(_PACKAGE)), 1)
        warnings.warn(message, DataWarning, stacklevel=level)
    else:
        listener.notice(message)


def track(items: Iterable[Item], task: str, total: int | None = None) -> Iterator[Item]:
    """Yield `items` and report progress. Every long loop goes through here, since this is where it is cancelled."""
    listener = _listener.get()
    if listener is None:
        # A notebook shows whatever goes to stderr as a red strip, which stays when the bar has gone.
        stream = sys.stdout if type(sys.stderr).__module__.startswith("ipykernel") else sys.stderr
        yield from tqdm(items, desc=task, total=total, delay=2, leave=False, file=stream)
        return
    listener.progress(task, 0, total)
    for done, item in enumerate(items, start=1):
        yield item
        listener.progress(task, done, total)
