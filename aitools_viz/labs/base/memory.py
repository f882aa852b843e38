"""Costly results, kept for as long as the fields that were read to make them stay as they are.

A state records which of its fields are read while a result is made, so no cache lists its inputs.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar, cast
from weakref import WeakSet, WeakValueDictionary

from aitools_viz.core.reporting import track

Function = TypeVar("Function", bound=Callable[..., Any])
_MOST_USUAL = 64
_reads: ContextVar[set[str] | None] = ContextVar("reads", default=None)
_memory: ContextVar["Memory"] = ContextVar("memory")


class Watched:
    """A frozen state whose fields report their reading."""

    def inputs(self) -> dict[str, Any]:
        """The fields that the model is made from."""
        raise NotImplementedError

    def sharing(self) -> tuple[bool, bool]:
        """Whether other tabs may have its results, and whether they are likely to want them later."""
        raise NotImplementedError

    # Hidden, since mypy would take it for a promise of any attribute, and catch no misspelt field.
    if not TYPE_CHECKING:

        def __getattribute__(self, name):
            if (reads := _reads.get()) is not None:
                reads.add(name)
            return object.__getattribute__(self, name)


@dataclass(frozen=True, eq=False)
class _Result:
    key: tuple[Callable[..., Any], type]
    arguments: tuple[Any, ...]
    read: Mapping[str, Any]
    value: Any

    def holds(self, values: Mapping[str, Any], arguments: tuple[Any, ...]) -> bool:
        return self.arguments == arguments and all(values[name] == value for name, value in self.read.items())


class Memory:
    """The results of one tab or explorer. Only its own thread uses it."""

    def __init__(self) -> None:
        self.results: dict[tuple[Callable[..., Any], type], tuple[_Result, ...]] = {}

    def use(self) -> None:
        """From now on, on this thread."""
        _memory.set(self)

    def forget_all_but(self, state: Watched) -> None:
        """Let go of what this kind of state made from another table or other settings."""
        inputs = state.inputs().items()
        self.results = {
            key: tuple(
                own
                for own in results
                if key[1] is not type(state) or all(own.read.get(name, value) == value for name, value in inputs)
            )
            for key, results in self.results.items()
        }


def scratch() -> None:
    """From now on in this context, start from the results so far and change none of them."""
    memory = Memory()
    memory.results = dict(_memory.get().results)
    memory.use()


class _Commons:
    """Results on built-in tables. Each stays while a tab has it, and those of the usual settings a while longer."""

    def __init__(self) -> None:
        self._results: WeakSet[_Result] = WeakSet()
        self._usual: deque[_Result] = deque(maxlen=_MOST_USUAL)
        self._turns: WeakValueDictionary[Any, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()

    def get(self, key: Any, state: Watched, make: Callable[[], _Result]) -> _Result:
        with self._turn((key, *state.inputs().values())):
            with self._lock:
                found = next((own for own in self._results if own.key == key and own.holds(vars(state), ())), None)
            if found is None:
                found = make()
                with self._lock:
                    self._results.add(found)
                    self._usual.extend([found] * state.sharing()[1])
            return found

    @contextmanager
    def _turn(self, work: Any) -> Iterator[None]:
        """Of thirty tabs that ask at once, one does the work."""
        with self._lock:
            turn = self._turns.setdefault(work, threading.Lock())
        for _ in track(count(), "Waiting for the same work in another tab"):
            if turn.acquire(timeout=0.1):
                break
        try:
            yield
        finally:
            turn.release()


_commons = _Commons()


def derived(keep: int = 1, shared: bool = False) -> Callable[[Function], Function]:
    """Keep the last `keep` results of a function of a state and some hashable arguments.

    A `shared` one takes no arguments, and its result must be safe to read from several threads.
    """

    def decorate(function: Function) -> Function:
        @wraps(function)
        def recall(state: Watched, *arguments: Any) -> Any:
            memory, key, values, outer = _memory.get(), (function, type(state)), vars(state), _reads.get()

            def make() -> _Result:
                _reads.set(reads := set[str]())
                value = function(state, *arguments)
                return _Result(key, arguments, {name: values[name] for name in reads if name in values}, value)

            found = next((own for own in memory.results.get(key, ()) if own.holds(values, arguments)), None)
            if found is None:
                token = _reads.set(None)
                try:
                    found = _commons.get(key, state, make) if shared and state.sharing()[0] else make()
                finally:
                    _reads.reset(token)
                memory.results[key] = (found, *memory.results.get(key, ()))[:keep]
            if outer is not None:
                outer.update(found.read)
            return found.value

        return cast(Function, recall)

    return decorate
