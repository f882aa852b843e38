"""Runs jobs in order on a thread of its own, so that a page stays responsive whatever they cost."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from aitools_viz.core.memory import hand_back
from aitools_viz.core.reporting import compilations, listening
from aitools_viz.labs.base.status import Status

Result = TypeVar("Result")
PATIENCE_SECONDS = 0.4
_logger = logging.getLogger(__name__)


class CancelledError(Exception):
    """The user, or the closing of the page, stopped the job."""


class Runner:
    """`tell` hears each new status, on the runner's threads. A job's ValueError is the status's error."""

    def __init__(self, tell: Callable[[Status], None], prepare_thread: Callable[[], None]) -> None:
        self.status = Status()
        self.notices: dict[str, None] = {}
        """Those of the running job, and of the earlier ones of its burst."""
        self._tell = tell
        self._worker = ThreadPoolExecutor(max_workers=1, thread_name_prefix="lab", initializer=prepare_thread)
        self._submitted = self._running = self._cancelled = self._hurried = 0
        self._started = 0.0
        self._progress = Status()
        self._error = ""
        self._lock = threading.RLock()

    @property
    def is_last(self) -> bool:
        """Whether no job waits behind the running one."""
        return self._running == self._submitted

    def run(self, job: Callable[[], bool | None]) -> None:
        """A job that gives True has discarded work, which its notices then offer to undo."""
        self._submitted += 1
        self._worker.submit(self._work, job, self._submitted)

    def ask(self, question: Callable[[], Result]) -> Future[Result]:
        """Its answer on the runner's thread, once all the jobs so far are done."""
        return self._worker.submit(question)

    def cancel(self) -> None:
        """Stop the running job at its next report of progress, and drop the waiting ones."""
        self._cancelled = self._submitted

    def hurry(self) -> None:
        """Stop those of the jobs so far that turn out slow."""
        self._hurried = self._submitted

    def carry_on(self) -> None:
        """Let a job that was cancelled tidy up, until it is cancelled again."""
        if self.is_last:
            self._cancelled = min(self._cancelled, self._running - 1)

    def dismiss(self) -> None:
        self._update(error="", notices=(), offers_undo=False)

    def close(self) -> None:
        self._submitted += 1
        self.cancel()
        self._tell = lambda _: None
        self._worker.shutdown(wait=False, cancel_futures=True)

    def progress(self, task: str, done: int, total: int | None) -> None:
        self.stop_if_cancelled()
        self._progress = Status(task, done, total)

    def notice(self, message: str) -> None:
        self.notices[message] = None

    def stop_if_cancelled(self) -> None:
        if self._is_stopping():
            raise CancelledError

    def _is_stopping(self) -> bool:
        is_slow = time.monotonic() - self._started > PATIENCE_SECONDS
        return self._running <= self._cancelled or (self._running <= self._hurried and is_slow)

    def _work(self, job: Callable[[], bool | None], number: int) -> None:
        self._running, self._started, self._progress = number, time.monotonic(), Status("Working")
        finished, offers_undo = threading.Event(), False
        reporter = threading.Thread(target=self._report, args=(finished, compilations.finished), daemon=True)
        reporter.start()
        try:
            with listening(self):
                offers_undo = bool(job())
        except CancelledError:
            pass
        except ValueError as problem:
            self._error = str(problem)
        except BaseException:  # a panic in a library of Rust is no Exception
            _logger.exception("A lab's action failed")
            self._error = "That did not work, and nothing was changed. The log says why."
        finished.set()
        reporter.join()
        self._update(task="", error=self._error, notices=tuple(self.notices), offers_undo=offers_undo)
        if self.is_last:
            self._error, self.notices = "", {}
        if time.monotonic() - self._started > PATIENCE_SECONDS:
            hand_back()

    def _report(self, finished: threading.Event, compiled_before: int) -> None:
        while not finished.wait(PATIENCE_SECONDS):
            now = self._progress
            is_compiling = compilations.started > compiled_before
            compiled_before = compilations.finished
            task = "Stopping" if self._is_stopping() else now.task
            self._update(task=task, done=now.done, total=now.total, is_compiling=is_compiling and task != "Stopping")

    def _update(self, **changes: object) -> None:
        with self._lock:
            before, self.status = self.status, replace(self.status, **changes)  # type: ignore[arg-type]
            if self.status != before:
                self._tell(self.status)
