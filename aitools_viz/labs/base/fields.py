"""The fields of a state: what a control calls each, what it may hold, and its value as JSON and back.

A *setting* shapes the model, and outlives a change of table. *Work* is what the user did to one table. Undo takes back
both. A *place* is only where the user is looking.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cache
from types import UnionType
from typing import Any, Literal, NamedTuple, TypedDict, TypeVar, Unpack, get_args, get_origin, get_type_hints

Value = TypeVar("Value")
State = TypeVar("State")


class Limits(TypedDict, total=False):
    doc: str
    options: Mapping[Any, str]
    low: float
    high: float
    step: float
    is_private: bool


@dataclass(frozen=True)
class About:
    kind: Literal["setting", "work", "place"]
    label: str
    doc: str = ""
    options: Mapping[Any, str] | None = None
    """From each value to its text."""
    low: float = 0
    high: float = math.inf
    step: float | None = None
    is_private: bool = False
    """Such a field is in no address, and only an action sets it."""


def setting(default: Value, label: str, **limits: Unpack[Limits]) -> Value:
    return field(default=default, metadata={"about": About("setting", label, **limits)})


def work(default: Value, label: str, **limits: Unpack[Limits]) -> Value:
    return field(default=default, metadata={"about": About("work", label, **limits)})


def place(default: Value, label: str, **limits: Unpack[Limits]) -> Value:
    return field(default=default, metadata={"about": About("place", label, **limits)})


class Entry(NamedTuple):
    about: About
    hint: Any
    holder: str | None
    """The state's field that holds this one, such as its settings or a panel."""


@cache
def layout(kind: type) -> dict[str, Entry]:
    """The fields of a kind of state by name, with those of its parts."""
    hints, found = get_type_hints(kind), {}
    for own in fields(kind):
        if "about" in own.metadata:
            found[own.name] = Entry(own.metadata["about"], hints[own.name], None)
        elif is_dataclass(own.default):
            found |= {name: entry._replace(holder=own.name) for name, entry in entries(own.default).items()}
    return found


def entries(state: object) -> dict[str, Entry]:
    kind: type = type(state)
    return layout(kind)


def value_of(state: object, name: str) -> Any:
    holder = entries(state)[name].holder
    return getattr(state if holder is None else getattr(state, holder), name)


def with_value(state: State, name: str, value: Any) -> State:
    holder, own = entries(state)[name].holder, state
    changes = {name: value} if holder is None else {holder: replace(getattr(state, holder), **{name: value})}
    return replace(own, **changes)  # type: ignore[type-var]


def differences(before: object, after: object) -> Iterator[tuple[str, About]]:
    for name, entry in entries(after).items():
        if value_of(before, name) != value_of(after, name):
            yield name, entry.about


def checked(entry: Entry, given: Any) -> Any:
    """What a control or an address sent, as the field holds it."""
    about = entry.about
    if about.options is not None:
        for option in about.options:
            if option == given:
                return option
        raise ValueError(f"{about.label} must be one of: {'; '.join(filter(None, about.options.values()))}.")
    with suppress(TypeError):
        value = _conformed(given, entry.hint)
        if type(value) not in (int, float) or about.low <= value <= about.high:
            return value
    kinds = {entry.hint, *get_args(entry.hint)} if get_origin(entry.hint) in (None, UnionType) else set()
    if not kinds & {int, float}:
        raise ValueError(f"{about.label} cannot be read.")
    span = f"from {about.low:,}" + f" up to {about.high:,}" * (about.high < math.inf)
    raise ValueError(
        f"{about.label} must be a {'whole ' * (int in kinds)}number {span}, not {'empty' if given is None else given}."
    )


def _conformed(value: Any, hint: Any) -> Any:
    """JSON as a frozen value of a type, or else a TypeError. An object counts as a list of pairs."""
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind is UnionType:
        for part in parts:
            with suppress(TypeError):
                return _conformed(value, part)
    elif kind is float and type(value) in (int, float) and abs(value) < 1e308:
        return float(value)
    elif kind in (int, str, bool, type(None)) and type(value) is kind:
        return value
    elif issubclass(kind, tuple | frozenset) and isinstance(value, list | tuple | frozenset | dict):
        items = list(value.items() if isinstance(value, dict) else value)
        if not hasattr(kind, "_fields"):
            return kind(_conformed(item, parts[0]) for item in items)
        if len(items) <= len(kind._fields):
            return kind(*map(_conformed, items, get_type_hints(kind).values()))
    raise TypeError


def plain(value: Any) -> Any:
    """A field's value as JSON."""
    if isinstance(value, tuple | frozenset):
        return [plain(item) for item in (value if isinstance(value, tuple) else sorted(value, key=str))]
    return value
