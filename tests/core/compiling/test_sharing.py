import gc
import os
import pickle
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numba
import pytest

import aitools_viz
from aitools_viz.core.compiling import helper, kernel, plan
from aitools_viz.core.compiling.claims import locked
from aitools_viz.core.trees.kernels.loop import grow
from tests.core.compiling import recording

MODULE = """
from aitools_viz.core.compiling.kernel import kernel

@kernel
def twice(x):
    return 2 * x

@kernel
def negated(x):
    return -x
"""
WHOLE = (numba.int64,)
ROOT = str(Path(aitools_viz.__file__).parents[1])


@pytest.fixture
def module(tmp_path):
    (tmp_path / "doubling.py").write_text(MODULE)
    return SimpleNamespace(**runpy.run_path(str(tmp_path / "doubling.py")))


def test_the_plan_is_up_to_date():
    recording.example()
    recording.first_pages()
    unused = [job.name for job in plan.jobs() if job.resolved()[1] not in job.resolved()[0].signatures]
    assert unused == [], "Run python -m tests.core.compiling.recording"


def test_two_processes_compile_each_signature_once_between_them(tmp_path):
    (tmp_path / "doubling.py").write_text(MODULE)
    program = (
        "from doubling import twice; print(flush=True); input()\n"
        "print(*sorted(map(twice, {})), sum(twice.stats.cache_misses.values()))"
    )
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": ROOT}, "text": True, "stdin": -1, "stdout": -1}
    both = [subprocess.Popen([sys.executable, "-c", program.format(x)], **options) for x in ([1, 1.25], [1.25, 1])]
    for process in both:
        process.stdout.readline()
    for process in both:
        print(file=process.stdin, flush=True)
    first, second = (process.communicate()[0].split() for process in both)
    assert first[:2] == second[:2] == ["2", "2.5"]
    assert int(first[2]) + int(second[2]) == 2


def test_a_wait_is_spent_on_the_plan_and_ends_when_the_other_never_finishes(module, monkeypatch):
    job = SimpleNamespace(module="", fills_a_wait=True, resolved=lambda: (module.negated, WHOLE))
    monkeypatch.setattr(plan, "jobs", lambda: [job])
    clock = iter([0, 1, 2, 1000])
    monkeypatch.setattr(kernel, "time", SimpleNamespace(monotonic=lambda: next(clock), sleep=lambda _: None))
    with module.twice._cache.claimed(WHOLE):
        assert not module.twice.compile_unless_claimed(WHOLE)
        assert module.twice(4) == 8
    assert module.negated.signatures == [WHOLE]
    assert gc.isenabled()


def test_where_files_cannot_be_locked_nobody_waits(tmp_path):
    with locked(str(tmp_path / "no such folder" / "lock")) as is_free:
        assert is_free


def test_a_kernel_is_pickled_by_its_name():
    assert pickle.loads(pickle.dumps(grow)) is grow


def test_one_core_gets_no_helper(monkeypatch):
    monkeypatch.delenv(helper.SWITCH, raising=False)
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    assert helper.start.__wrapped__() is None


def test_the_helper_takes_up_the_plan_in_silence_and_dies_with_its_parent(tmp_path):
    (folder := tmp_path / "work").mkdir()
    (folder / "numba.py").write_text("raise SystemExit")
    (script := tmp_path / "script.py").write_text(
        f"""
import os, sys, time, pathlib, joblib
sys.path.insert(0, {ROOT!r})
joblib.cpu_count = lambda: 2
from aitools_viz.core.compiling import helper
process = helper.start()
while process.poll() is None and not any(pathlib.Path(os.environ["NUMBA_CACHE_DIR"]).rglob("loop.grow*.lock")):
    time.sleep(0.05)
print(process.poll(), helper.start.__wrapped__(), flush=True)
os._exit(0)
"""
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), helper.SWITCH: "1"}
    done = subprocess.run([sys.executable, script], cwd=folder, env=environment, capture_output=True, text=True)
    status, second = done.stdout.split()
    assert (status, second, done.stderr) == ("None", "None", "")
    # The lock is free once the helper has gone, and it had no time to compile the whole plan.
    with locked(str(next((tmp_path / "cache").rglob("helper.lock"))), 60) as is_free:
        assert is_free
    assert not list((tmp_path / "cache").rglob("entropy*.nbi"))
