"""Writes the plan of what is compiled ahead: python -m tests.core.compiling.recording"""

import json
import re
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest import mock

from numba import from_dtype, types

from aitools_viz.core.compiling.kernel import Kernel
from aitools_viz.core.compiling.plan import CORE, PLAN
from aitools_viz.core.trees.kernels import records
from aitools_viz.labs.base.memory import Memory
from aitools_viz.labs.base.screen import screen
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.workspace.subjects import lab_class

README = Path(__file__).parents[3] / "README.md"
RECORDS = {from_dtype(getattr(records, name)): f"trees.kernels.records.{name}" for name in ("NODE", "COLUMN")}


def example():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        exec(re.findall("```python\n(.*?)```", README.read_text(encoding="utf-8"), re.DOTALL)[0], {})


def first_pages():
    Memory().use()
    for page in "Tree", "Forest", "Circuit", "Search":
        lab = lab_class(page)(Data.of_builtin("penguins"))
        for values in [{}, {"panel": "evidence"}][: 1 + (page in ("Forest", "Search"))]:
            list(screen(lab.with_values(values).settled(), in_app=True))


def name_of(thing):
    return f"{thing.__module__.removeprefix(CORE)}.{thing.__name__}"


def code_of(kind):
    if isinstance(kind, types.BaseTuple):
        return [
            name_of(kind.instance_class) if isinstance(kind, types.BaseNamedTuple) else "tuple",
            *map(code_of, kind),
        ]
    if isinstance(kind, types.Array):
        return f"{code_of(kind.dtype)} {kind.ndim} {kind.layout}" + " readonly" * (not kind.mutable)
    return RECORDS.get(kind, kind.name)


def recorded():
    """In a fresh process, each kernel and signature in the order of its first call, with the use that called it."""
    uses = {}
    for use, run in ("script", example), ("app", first_pages):
        with mock.patch.object(Kernel, "compile", autospec=True, side_effect=Kernel.compile) as spy:
            run()
        uses |= {call.args: use for call in spy.call_args_list if call.args not in uses}
    return [[use, name_of(kernel), *map(code_of, signature)] for (kernel, signature), use in uses.items()]


if __name__ == "__main__":
    with mock.patch("aitools_viz.core.compiling.plan.jobs", list):  # What the old plan compiles is not called for.
        jobs = recorded()
    # The longest go first, so that the two processes end together.
    jobs.sort(key=lambda job: job[1] != "trees.kernels.loop.grow")
    PLAN.write_text("[\n" + ",\n".join(map(json.dumps, jobs)) + "\n]\n", encoding="utf-8")
