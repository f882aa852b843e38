"""The README's example as a script: on an empty cache of kernels, and again."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Result

ROOT = Path(__file__).parents[1]


def _seconds(folder: str, **variables: str) -> float:
    (code,) = re.findall("```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    environment = os.environ | {"NUMBA_CACHE_DIR": folder, "PYTHONPATH": str(ROOT)} | variables
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def run(data: Path) -> Iterator[Result]:
    # This run goes first, since it also leaves Python's bytecode, as an installation does.
    with tempfile.TemporaryDirectory() as folder:
        yield Result("The first run, in one process", _seconds(folder, AITOOLS_VIZ_COMPILE_AHEAD="0"), "s")
    with tempfile.TemporaryDirectory() as folder:
        yield Result("The first run", _seconds(folder), "s", at_most=15)
        yield Result("A later run", _seconds(folder), "s")
