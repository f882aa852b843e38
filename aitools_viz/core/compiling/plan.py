"""The kernels that a first use is likely to need, with their arguments' types, so that they can be compiled ahead.

`python -m tests.core.compiling.recording` writes `plan.json`, from the README's example and the app's first pages.
"""

import json
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from numba import from_dtype, types

PLAN = Path(__file__).with_name("plan.json")
CORE = "aitools_viz.core."


class Job(NamedTuple):
    name: str
    arguments: list[Any]
    is_for_scripts: bool

    @property
    def module(self) -> str:
        return CORE + self.name.rpartition(".")[0]

    @property
    def fills_a_wait(self) -> bool:
        """Whether a process that waits for another's kernel should compile this one meanwhile."""
        # An import might wait for a thread that waits for the compiler.
        return self.is_for_scripts and not self.name.startswith("trees.kernels.") and self.module in sys.modules

    def resolved(self) -> tuple[Any, tuple[Any, ...]]:
        """The kernel and its signature."""
        return _named(self.name), tuple(map(_type, self.arguments))


@cache
def jobs() -> list[Job]:
    plan = json.loads(PLAN.read_text(encoding="utf-8"))
    return [Job(name, arguments, use == "script") for use, name, *arguments in plan]


def _named(name: str) -> Any:
    module, _, own = name.rpartition(".")
    return getattr(import_module(CORE + module), own)


def _type(code: Any) -> Any:
    """A tuple is a list of its class and its members. An array is like "float64 2 C", perhaps with " readonly"."""
    if isinstance(code, list):
        return types.BaseTuple.from_types([*map(_type, code[1:])], None if code[0] == "tuple" else _named(code[0]))
    name, *shape = code.split()
    item = from_dtype(_named(name)) if "." in name else types.boolean if name == "bool" else getattr(types, name)
    return types.Array(item, int(shape[0]), shape[1], readonly="readonly" in shape) if shape else item
