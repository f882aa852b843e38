"""Copies of models and states from which the table's rows are gone."""

import weakref
from enum import Enum
from typing import Any, NoReturn

import pandas as pd

# By class name, so that sealing one kind of model imports no other.
_KEPT = {
    "TrainingSet": (),
    "Grower": (),
    "Growth": (),
    "SPNLearner": ("settings", "schema", "steps"),
    "Cells": ("schema", "total", "levels", "has_holes", "everything"),
}
"""What holds rows, and those of its attributes that hold none. Any other is sealed."""
_PLAIN = {int, float, bool, str, type(None)}
_LEFT_ALONE = tuple(f"aitools_viz.core.{name}" for name in ("data.schema", "data.variables"))


class SealedError(Exception):
    """Something asked for rows that are gone."""


class Sealed:
    """Stands where rows were. It has their number and nothing else."""

    def __init__(self, shape: tuple[int, ...] = ()) -> None:
        self.shape = shape

    def __len__(self) -> int:
        return self.shape[0] if self.shape else self._refuse()

    def __bool__(self) -> bool:
        return True

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise SealedError

    __getattr__ = __getitem__ = __iter__ = __array__ = __call__ = _refuse


class Sealer:
    """With `as_opened`, a tree has no training rows at all, like one from a file. Otherwise they can be counted."""

    def __init__(self, as_opened: bool) -> None:
        self._as_opened = as_opened
        self._copies: dict[int, tuple[weakref.ref, Any]] = {}

    def copy(self, value: Any) -> Any:
        """An object's copy is the same each time, so that what is derived from it is kept. Arrays are shared."""
        kind = type(value)
        if kind in _PLAIN or isinstance(value, Enum | type) or kind.__module__.startswith(_LEFT_ALONE):
            return value
        if isinstance(value, pd.DataFrame | pd.Series | bytes):
            return _sealed(value)
        if isinstance(value, dict):
            return {key: self.copy(own) for key, own in value.items()}
        if isinstance(value, list | tuple):
            return getattr(kind, "_make", kind)(map(self.copy, value))
        if not kind.__module__.startswith("aitools_viz.") or isinstance(value, str):
            # A function may have closed over anything.
            return Sealed() if callable(value) else value
        if kind.__name__ == "TrainingSet" and self._as_opened:
            return None
        return self._copies[id(value)][1] if id(value) in self._copies else self._copied(value)

    def _copied(self, value: Any) -> Any:
        kind, place, copies = type(value), id(value), self._copies
        twin = object.__new__(kind)
        copies[place] = weakref.ref(value, lambda _: copies.pop(place, None)), twin
        if (kept := _KEPT.get(kind.__name__)) is not None:
            vars(twin).update({name: _sealed(own) for name, own in list(vars(value).items())})
            vars(twin).update({name: self.copy(getattr(value, name)) for name in kept})
        elif kind.__name__ == "CompositionalModel":
            from aitools_viz.labs.base.sharing.discreet import discreet

            vars(twin).update(vars(discreet(value, self)))
        else:
            vars(twin).update({name: self.copy(own) for name, own in list(vars(value).items())})
        return twin


def _sealed(rows: Any) -> Sealed:
    return Sealed(getattr(rows, "shape", ()))
