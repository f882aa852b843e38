"""A kernel is hard to read, so each names the plain Python that does the same, and that a test compares it with."""

import ast
import re
from pathlib import Path

import pytest

import aitools_viz

TESTS = Path(__file__).parents[1]
KERNELS = {
    f"{path.parent.name}/{path.name}::{node.name}": ast.get_docstring(node) or ""
    for path in sorted(Path(aitools_viz.__file__).parent.glob("core/**/*.py"))
    for node in ast.parse(path.read_text(encoding="utf-8")).body
    if isinstance(node, ast.FunctionDef) and any(re.match("kernel", ast.unparse(d)) for d in node.decorator_list)
}
SOURCES = "\n".join(path.read_text(encoding="utf-8") for path in TESTS.rglob("*.py"))


def test_the_kernels_are_found():
    assert {"kernels/loop.py::grow", "circuits/kernels.py::evaluate"} <= KERNELS.keys()


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_kernel_names_a_twin_that_is_used(kernel):
    ((file, name),) = re.findall(r"Twin: `tests/(reference/\w+\.py)::(\w+)`", KERNELS[kernel])
    assert f"\ndef {name}(" in (TESTS / file).read_text(encoding="utf-8")
    assert re.search(rf"(?<!def )\b{name}\b[(,]", SOURCES)
