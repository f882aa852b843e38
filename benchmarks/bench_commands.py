"""The memory and the time that the predict command takes for a million rows."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import aitools_viz as av
from benchmarks import mixed
from benchmarks.measure import Result

ROWS = 1_000_000


def run(data: Path) -> Iterator[Result]:
    table = dict(mixed.tables(data))["credit"]
    X, y = table.drop(columns="Status"), table["Status"]
    header, *lines = X.to_csv(index=False).splitlines(keepends=True)
    with TemporaryDirectory() as folder:
        model, new, scored = (Path(folder, name) for name in ("model.avz", "new.csv", "scored.csv"))
        with new.open("w") as file:
            file.write(header)
            file.writelines(lines[row % len(lines)] for row in range(ROWS))
        av.save(av.GenerativeForest(random_state=0).fit(X, y), model)
        program = "from aitools_viz.cli import main; main()"
        process = subprocess.Popen(
            [sys.executable, "-c", program, "predict", model, new, "-o", scored], stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0 and scored.read_bytes().count(b"\n") == ROWS + 1
    name, unit = (
        f"predict, {ROWS:,} rows of {X.shape[1]} columns",
        1 if sys.platform == "darwin" else 1024,
    )
    yield Result(f"{name}: peak memory", usage.ru_maxrss * unit / 1e6, "MB", at_most=1000)
    yield Result(f"{name}: processor time", usage.ru_utime + usage.ru_stime, "s")
