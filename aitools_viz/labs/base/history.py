"""Undo and Redo: a state, with those before and after it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Generic, Self, TypeVar

State = TypeVar("State")
MOST_CHANGES = 100


@dataclass(frozen=True)
class History(Generic[State]):
    """`past` and `future` have the nearest first, each with the name of the change that lies between.

    >>> History(1).then(2, "adding").then(3, "").undone()
    History(now=1, past=(), future=(('adding', 3),))
    """

    now: State
    past: tuple[tuple[str, State], ...] = ()
    future: tuple[tuple[str, State], ...] = ()

    def then(self, state: State, change: str) -> Self:
        """Without a `change` the user only looked elsewhere, which leaves Undo and Redo as they were."""
        if not change:
            return replace(self, now=state)
        return replace(self, now=state, past=((change, self.now), *self.past)[:MOST_CHANGES], future=())

    def undone(self) -> Self:
        if not self.past:
            return self
        change, state = self.past[0]
        return replace(self, now=state, past=self.past[1:], future=((change, self.now), *self.future))

    def redone(self) -> Self:
        if not self.future:
            return self
        change, state = self.future[0]
        return replace(self, now=state, past=((change, self.now), *self.past), future=self.future[1:])

    def states(self) -> list[State]:
        return [self.now, *(state for _, state in self.past + self.future)]

    def shortened(self, fits: Callable[[Iterable[State]], bool]) -> Self:
        """Without its oldest states until it fits. The last change can always be taken back."""
        history = self
        while len(history.past) > 1 and not fits(history.states()):
            history = replace(history, past=history.past[:-1])
        return history
