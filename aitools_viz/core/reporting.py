"""How the core tells its caller about progress and about doubtful data.

In a script these are a progress bar and a warning. A lab installs a listener instead. It is held in a context
variable, so that jobs of different browser tabs never hear each other.
"""

import os
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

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
_in_use: dict[str, list[None]] = {"listeners": [], "bars": []}
"""An item for each that any thread has."""
_SILENT_SECONDS, _SILENT_COMPILING_SECONDS = 2, 1
_COMPILING = "First use: compiling the kernels, which later runs read from disk"


@contextmanager
def _using(kind: str) -> Iterator[None]:
    _in_use[kind].append(None)
    try:
        yield
    finally:
        _in_use[kind].pop()


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send this thread's progress and notices to `listener`."""
    token = _listener.set(listener)
    try:
        with _using("listeners"):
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


class _Compilations:
    """Counts for the whole process: a job may wait on another's compilation, or compile on threads of its own."""

    started = 0
    finished = 0

    def __init__(self) -> None:
        self._spent: tuple[float, float | None] = 0.0, None

    @property
    def seconds(self) -> float:
        before, since = self._spent
        return before if since is None else before + time.monotonic() - since

    @contextmanager
    def under_way(self) -> Iterator[None]:
        """Count a compilation, of which there is one at a time. A script says so, in the place of its bar."""
        if self.started > self.finished:  # One kernel calls another.
            yield
            return
        lines: list[tqdm] = []

        def say() -> None:
            # A kernel may be compiled on a worker's thread, which does not know who listens to its job.
            if _in_use["bars"] or not _in_use["listeners"]:
                lines.append(_bar(desc=_COMPILING, bar_format="{desc}", position=0))

        timer = threading.Timer(max(_SILENT_COMPILING_SECONDS - self.seconds, 0), say)
        timer.start()
        self.started, self._spent = self.started + 1, (self.seconds, time.monotonic())
        try:
            yield
        finally:
            self.finished, self._spent = self.finished + 1, (self.seconds, None)
            timer.cancel()
            timer.join()
            for line in lines:
                line.close()


compilations = _Compilations()


def _bar(*items: Any, **options: Any) -> tqdm:
    # A notebook shows whatever goes to stderr as a red strip, which stays when the bar has gone.
    stream = sys.stdout if type(sys.stderr).__module__.startswith("ipykernel") else sys.stderr
    return tqdm(*items, leave=False, file=stream, **options)


def _with_bar(items: Iterable[Item], task: str, total: int | None) -> Iterator[Item]:
    """The bar's clock stands still while a kernel is compiled, which says nothing of the items to come."""
    with _using("bars"), _bar(items, desc=task, total=total, delay=_SILENT_SECONDS) as bar:
        compiled = compilations.seconds
        for item in items:
            yield item
            if (pause := compilations.seconds - compiled) and not bar.disable:
                bar.start_t, bar.last_print_t, compiled = (
                    bar.start_t + pause,
                    bar.last_print_t + pause,
                    compiled + pause,
                )
            bar.update()


def track(items: Iterable[Item], task: str, total: int | None = None) -> Iterator[Item]:
    """Yield `items` and report progress. Every long loop goes through here, since this is where it is cancelled."""
    listener = _listener.get()
    if listener is None:
        yield from _with_bar(items, task, total)
        return
    listener.progress(task, 0, total)
    for done, item in enumerate(items, start=1):
        yield item
        listener.progress(task, done, total)
