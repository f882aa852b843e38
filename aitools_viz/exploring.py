"""One model in a lab of its own, for any number of hosts to show and for a program to read and set."""

import logging
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from aitools_viz.core.checks import whole_number
from aitools_viz.core.data.evidence import Given as Evidence
from aitools_viz.core.reporting import collecting, notify
from aitools_viz.labs.base.fields import plain
from aitools_viz.labs.base.lab import Lab
from aitools_viz.labs.base.screen import Parts
from aitools_viz.labs.base.views import Given
from aitools_viz.labs.panels.evidence import evidence_visit, given
from aitools_viz.labs.workspace.session import Session
from aitools_viz.labs.workspace.state import Workspace
from aitools_viz.labs.workspace.subjects import page_for

Result = TypeVar("Result")
Show = Callable[[Parts], None]
_logger = logging.getLogger(__name__)
READINGS: dict[str, Callable[[Any], Any]] = {
    "model": lambda lab: lab.model,
    "step": lambda lab: None if (steps := lab.steps()) is None else int(steps.step),
    "evidence": lambda lab: dict(given(lab)) if hasattr(lab, "conditioning") else {},
}


def is_same(one: Any, other: Any) -> bool:
    """Of two readings. A model is the same only as the very object."""
    if isinstance(one, dict) and isinstance(other, dict):
        return repr(one) == repr(other)
    return one is other or (type(one) is type(other) is int and one == other)


def opened(subject: Any) -> Workspace:
    page = page_for(subject)
    return Workspace.on(Given(page, subject, type(subject).__name__), page)


def with_evidence(space: Workspace, evidence: Evidence) -> Workspace:
    """With the rest of the user's work as it is. What the model cannot take raises."""
    if evidence is None or (hasattr(evidence, "__len__") and not len(evidence)):
        return _acted(space, "set", "evidence", []) if hasattr(space.lab, "conditioning") else space
    for name, value in (evidence_visit(space.lab, evidence).values or {}).items():
        space = _acted(space, "set", name, value)
    return space


def _acted(space: Workspace, *action: Any) -> Workspace:
    after = space.act(*action)
    assert isinstance(after, Workspace)
    return after


class _Audience:
    """Apart from `Explored`, which the session's thread must not keep alive."""

    def __init__(self) -> None:
        self.shows: list[Show] = []
        self.latest: Parts = {}
        self.watchers: list[weakref.WeakMethod] = []
        # On the session's own thread, two explorers that set each other would wait for each other.
        self.teller = ThreadPoolExecutor(max_workers=1, thread_name_prefix="watchers")
        self.setters: set[int] = set()
        """The threads that are setting something, and will tell the watchers themselves."""

    def show(self, parts: Parts) -> None:
        self.latest |= parts
        for show in list(self.shows):
            show(parts)
        if "shape" in parts and self.watchers and not self.setters:
            self.teller.submit(self.tell)

    def tell(self) -> None:
        self.watchers[:] = [own for own in self.watchers if own() is not None]
        for watcher in list(self.watchers):
            try:
                if (hear := watcher()) is not None:
                    hear()
            except Exception:
                _logger.exception("A watcher of an explorer failed")


class Explored:
    """What cannot be shown or set raises in the caller, and changes nothing."""

    def __init__(self, subject: Any, evidence: Evidence = None) -> None:
        self._audience = _Audience()
        space = opened(subject)
        self._session = Session(lambda: space, self._audience.show, in_app=False)
        self.act, self.close = self._session.act, weakref.finalize(self, self._session.close)
        self.close.atexit = False
        self._change(lambda space: space if evidence is None else with_evidence(space.settled(), evidence))

    def join(self, show: Show) -> None:
        """`show` gets all the parts so far, and then each change, on the session's threads."""

        def enter(_: Lab) -> None:
            show(dict(self._audience.latest))
            self._audience.shows.append(show)

        self.ask(enter)

    def leave(self, show: Show) -> None:
        self._audience.shows = [own for own in self._audience.shows if own != show]

    def watch(self, hear: Callable[[], None]) -> None:
        """Call a method after each change, for as long as its object lives. After a click that is on another thread."""
        self._audience.watchers.append(weakref.WeakMethod(hear))

    def ask(self, question: Callable[[Lab], Result]) -> Result:
        """Once the last click has been worked out."""
        return self._session.ask(lambda space: question(space.lab))

    def get(self, name: str) -> Any:
        return self.ask(READINGS[name])

    def set(self, name: str, value: Any) -> None:
        changes = {"model": _with_model, "step": _at_step, "evidence": with_evidence}
        self._change(lambda space: changes[name](space, value))

    def _change(self, change: Callable[[Workspace], Workspace]) -> None:
        def tried(space: Workspace) -> tuple[Workspace, Workspace, list[str]]:
            with collecting() as heard:
                return space, change(space).settled(space), heard

        before, after, heard = self._session.ask(tried)

        def made(space: Workspace) -> Workspace:
            # A click may have come between.
            if space is not before:
                return change(space)
            for notice in heard:
                notify(notice)
            return after

        self._audience.setters.add(threading.get_ident())
        try:
            self._session.change(made, is_urgent=False)
            self._session.ask(lambda _: None)
        finally:
            self._audience.setters.discard(threading.get_ident())
        self._audience.tell()


def _with_model(space: Workspace, subject: Any) -> Workspace:
    """The evidence stays as far as the new model takes it, and Undo brings the last model back."""
    lab: Any = space.lab
    if subject is lab.model:
        return space
    new = opened(subject)
    if getattr(lab, "conditioning", None):
        new = _acted(_acted(new, "set", "evidence", plain(lab.conditioning.evidence)), "set", "panel", "evidence")
    return new


def _at_step(space: Workspace, step: Any) -> Workspace:
    if (steps := space.lab.steps()) is None:
        if step is not None:
            raise ValueError("What this explorer shows has no steps.")
        return space
    if (step := whole_number("step", step, 0)) > steps.last:
        raise ValueError(f"There is no step {step:,}: the last is {steps.last:,}.")
    return space if step == steps.step else _acted(space, "go", step)
