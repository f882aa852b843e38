"""Runs a lab's actions in order on a thread of its own, so that a page stays responsive whatever they cost."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from aitools_viz.core.reporting import listening
from aitools_viz.labs.base.compiling import compilations
from aitools_viz.labs.base.lab import Lab
from aitools_viz.labs.base.screen import Parts, screen, unstarted
from aitools_viz.labs.base.status import Status

_PATIENCE_SECONDS = 0.4
_logger = logging.getLogger(__name__)


class CancelledError(Exception):
    """The user, or the closing of the page, stopped the job."""


class Runner:
    """After each action `show` gets the parts of the page that it should now have, among them "status" and "effect".

    `show` is called on the runner's threads. An action that fails or is cancelled leaves the lab as it was.
    """

    def __init__(self, make_lab: Callable[[], Lab], show: Callable[[Parts], None], in_app: bool) -> None:
        self.is_visible = True
        self._show = show
        self._in_app = in_app
        self._worker = ThreadPoolExecutor(max_workers=1, thread_name_prefix="lab")
        self._lab = self._worker.submit(make_lab)
        self._latest: Future[Any] = self._lab
        self._submitted = self._running = self._cancelled = 0
        self._progress = Status()
        self._status = Status()
        self._notices: dict[str, None] = {}
        self._status_lock = threading.RLock()

    def wait(self) -> Lab:
        """The lab, once all that was asked of it is done."""
        self._latest.result()
        return self._lab.result()

    def act(self, name: str, *arguments: Any) -> None:
        """Run an action that the browser asked for."""

        def call(lab: Lab) -> Any:
            method = getattr(type(lab), name, None)
            if not getattr(method, "is_action", False):
                raise ValueError(f"The {lab.title} page has no action {name!r}.")
            return getattr(lab, name)(*arguments)

        self.run(call)

    def run(self, job: Callable[[Lab], Any]) -> None:
        self._submitted += 1
        self._latest = self._worker.submit(self._work, job, self._submitted)

    def cancel(self) -> None:
        """Stop the running job at its next report of progress, and drop the waiting ones."""
        self._cancelled = self._submitted

    def dismiss(self) -> None:
        self._tell(error="", notices=())

    def close(self) -> None:
        self.cancel()
        self._show = lambda _: None
        self._worker.shutdown(wait=False, cancel_futures=True)

    def progress(self, task: str, done: int, total: int | None) -> None:
        self._stop_if_cancelled()
        self._progress = Status(task, done, total)

    def notice(self, message: str) -> None:
        self._notices[message] = None

    def _stop_if_cancelled(self) -> None:
        if self._running <= self._cancelled:
            raise CancelledError

    def _work(self, job: Callable[[Lab], Any], number: int) -> None:
        self._running, self._progress, self._notices = number, Status("Working"), {}
        finished = threading.Event()
        reporter = threading.Thread(target=self._report, args=(finished, compilations.finished), daemon=True)
        reporter.start()
        try:
            with listening(self):
                self._attempt(self._lab.result(), job)
            error = ""
        except CancelledError:
            error = ""
        except ValueError as problem:
            error = str(problem)
        except BaseException as problem:  # a panic in a library of Rust is no Exception
            _logger.exception("A lab's action failed")
            error = f"That did not work, and nothing was changed. {type(problem).__name__}: {problem}"
        finished.set()
        reporter.join()
        self._tell(task="", error=error, notices=tuple(self._notices))

    def _attempt(self, lab: Lab, job: Callable[[Lab], Any]) -> None:
        lab.redraw = lambda: self._draw(lab)
        values, attributes = lab.param.values(), dict(vars(lab))
        del values["name"]
        try:
            self._stop_if_cancelled()
            effect = job(lab)
            if effect is not None:
                self._stop_if_cancelled()
                self._show({"effect": effect})
            # Of a burst of actions only the last is drawn.
            if self._running == self._submitted:
                self._draw(lab)
        except BaseException:
            vars(lab).clear()
            vars(lab).update(attributes)
            lab.param.update(values)
            self._draw(lab, has_failed=True)
            raise

    def _draw(self, lab: Lab, has_failed: bool = False) -> None:
        if self.is_visible and (lab.source is not None or lab.main_settings):
            for parts in screen(lab, self._in_app, has_failed) if lab.source is not None else [unstarted(lab)]:
                self._show(parts | {"has_failed": has_failed})

    def _report(self, finished: threading.Event, compiled_before: int) -> None:
        while not finished.wait(_PATIENCE_SECONDS):
            now = self._progress
            is_compiling = compilations.started > compiled_before
            compiled_before = compilations.finished
            task = "Stopping" if self._running <= self._cancelled else now.task
            self._tell(task=task, done=now.done, total=now.total, is_compiling=is_compiling and task != "Stopping")

    def _tell(self, **changes: Any) -> None:
        with self._status_lock:
            before, self._status = self._status, replace(self._status, **changes)
            if self._status != before:
                self._show({"status": self._status})
