"""A workspace at work: its history, its results, and the thread that acts on it and draws it."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

from markupsafe import Markup

from aitools_viz.core.memory import budget, hand_back
from aitools_viz.core.reporting import notify
from aitools_viz.labs.base.glimpses import Glimpse, onlooker
from aitools_viz.labs.base.history import History
from aitools_viz.labs.base.lab import Discard, has_action
from aitools_viz.labs.base.memory import Memory
from aitools_viz.labs.base.runner import PATIENCE_SECONDS, CancelledError, Runner
from aitools_viz.labs.base.screen import Parts, screen, slots, unstarted
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.base.views import Download
from aitools_viz.labs.html.markup import button, tag
from aitools_viz.labs.workspace.state import Workspace

Result = TypeVar("Result")
Story = History[Workspace]
JOB_BYTES = 1_000_000_000
"""What one piece of work, such as a forest's trees or its leaves, may take in the app, whose server many share."""
MOST_HELD_BYTES = 500_000_000
"""Of the tables that a history keeps for Undo."""


class Session:
    """`show` gets the parts of a page that it should now have, on the session's threads.

    A lab's parts come with their "page". The others are "status", "download", and "history" for what frames the page.
    An action that fails or is cancelled leaves all as it was. A page that cannot be made shows its settings.
    """

    def __init__(self, first: Callable[[], Workspace], show: Callable[[Parts], None], in_app: bool) -> None:
        self._show, self._in_app, self._memory = show, in_app, Memory()
        self._runner = Runner(lambda status: self._show({"status": status}), self._prepare_thread)
        self._is_stuck = False
        self._glimpsed = 0.0
        # On the session's thread, since that may import a lab, and the browser can load the page meanwhile.
        self._first = self._runner.ask(lambda: History(first()))
        self._history: Story | None = None

    @property
    def history(self) -> Story:
        return self._first.result() if self._history is None else self._history

    @history.setter
    def history(self, history: Story) -> None:
        self._history = history

    def act(self, name: str, *arguments: Any, page: str | None = None) -> None:
        """Run an action that the browser asked for. One from a `page` that is no longer in sight is dropped."""
        if name == "dismiss":
            self._runner.dismiss()
        elif name == "cancel" or (name == "undo" and self._runner.status.task):
            self._runner.cancel()
        elif name in ("undo", "redo"):
            self.move(lambda history: _in_same_room(history.undone() if name == "undo" else history.redone(), history))
        else:
            self.change(
                lambda space: space.act(name, *arguments) if page in (None, space.page) else space,
                is_urgent=has_action(self.history.now, name) and name != "project",
                is_direct=True,
            )

    def change(
        self, change: Callable[[Workspace], Workspace | Download], is_urgent: bool = True, is_direct: bool = False
    ) -> None:
        """An urgent change, such as another page or table, does not wait for slow work on the last."""

        def advance(before: Story) -> None:
            after = change(before.now)
            if isinstance(after, Download):
                self._runner.stop_if_cancelled()
                self._show({"download": after})
                return
            self._arrive(before.then(after, after.change_from(before.now)), before)
            after = after.settled(before.now if is_direct else None)
            self.history = before.then(after, after.change_from(before.now)).shortened(_fits)

        self._run(advance, is_urgent)

    def move(self, move: Callable[[Story], Story]) -> None:
        """Go to another point of this history, or to another history."""

        def advance(before: Story) -> None:
            self._arrive(move(before), before)
            self.history = self.history.then(self.history.now.settled(), "")

        self._run(advance, is_urgent=True)

    def ask(self, question: Callable[[Workspace], Result]) -> Result:
        """Wait until all that was asked for is done."""
        return self._runner.ask(lambda: question(self.history.now)).result()

    def close(self) -> None:
        """Stop all work, and let go of the models."""
        self._show = lambda _: None
        self._first.result()
        self._runner.close()
        self._memory.results = {}
        hand_back()

    def _prepare_thread(self) -> None:
        self._memory.use()
        onlooker.set(self._glimpse)

    def _arrive(self, history: Story, before: Story) -> None:
        self.history = history
        if not history.now.shows_same(before.now):
            self._is_stuck = False
            self._show({"history": history})

    def _run(self, advance: Callable[[Story], None], is_urgent: bool) -> None:
        if is_urgent:
            self._runner.hurry()

        def job() -> bool:
            with budget(JOB_BYTES if self._in_app else math.inf):
                return self._attempt(advance)

        self._runner.run(job)

    def _attempt(self, advance: Callable[[Story], None]) -> bool:
        before, results, self._glimpsed = self.history, dict(self._memory.results), time.monotonic()
        try:
            self._runner.stop_if_cancelled()
            advance(before)
            self._draw(has_failed=False)
        except BaseException as problem:
            if self.history is not before and (self._is_stuck or not self.history.now.shows_same(before.now)):
                self._draw_unstarted()
                raise
            if isinstance(problem, CancelledError) and (change := self.history.now.change_from(before.now)):
                notify(f"The work was stopped, so {change} was not made.")
            self._runner.notices = {own: None for own in self._runner.notices if not isinstance(own, Discard)}
            self.history, self._memory.results = before, results
            self._draw_again()
            raise
        return bool(self.history.past) and any(isinstance(notice, Discard) for notice in self._runner.notices)

    def _draw(self, has_failed: bool) -> None:
        lab = self.history.now.lab
        self._memory.forget_all_but(lab)
        # Of a burst of actions only the last is drawn.
        if self._runner.is_last:
            for index, parts in enumerate(screen(lab, self._in_app, has_failed, self.history.now.is_projected)):
                frame = {} if index else {"history": self.history}
                self._show(parts | frame | {"page": lab.title, "has_failed": has_failed})
        self._is_stuck = False

    def _draw_again(self) -> None:
        if not self._is_stuck:
            self._runner.carry_on()
            try:
                return self._draw(has_failed=True)
            except (ValueError, CancelledError):
                pass
        self._draw_unstarted()

    def _draw_unstarted(self) -> None:
        self._is_stuck, lab = True, self.history.now.lab
        if self._runner.is_last:
            self._show(unstarted(lab) | {"history": self.history, "page": lab.title, "has_failed": True})

    def _glimpse(self, glimpse: Glimpse) -> None:
        if self._in_app and time.monotonic() - self._glimpsed > PATIENCE_SECONDS:
            self._show({"lower": slots(glimpse(), 2, None, False), "page": self.history.now.page, "has_failed": False})
            self._glimpsed = time.monotonic()


def history_buttons(history: Story) -> Markup:
    """Never `disabled`, which would drop a key that is pressed before the last change has been drawn."""
    ways = ("Undo", "↶", history.past, "Control+Z"), ("Redo", "↷", history.future, "Control+Shift+Z Control+Y")
    buttons = [
        button(
            [tag("span", sign, aria_hidden="true"), " ", name],
            name.lower(),
            style="",
            title=f"{name} {states[0][0]} ({keys.split()[0]})" if states else f"Nothing to {name.lower()}",
            aria_disabled=None if states else "true",
            aria_keyshortcuts=keys,
        )
        for name, sign, states, keys in ways
    ]
    return tag("div.history", buttons)


def held_bytes(spaces: Iterable[Workspace]) -> int:
    sources = {source for space in spaces for _, source in space.own if isinstance(source, Data)}
    return sum({part: size for source in sources for part, size in source.sizes().items()}.values())


def _in_same_room(history: Story, before: Story) -> Story:
    return history.then(replace(history.now, is_projected=before.now.is_projected), "")


def _fits(spaces: Iterable[Workspace]) -> bool:
    return held_bytes(spaces) <= MOST_HELD_BYTES
