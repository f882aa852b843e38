"""A second process, which compiles the plan while the first compiles what it needs now.

A thread would not do, since numba compiles one function at a time in a process.
"""

import atexit
import os
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

import numba

from aitools_viz.core.compiling.claims import SharedCache, locked, saving
from aitools_viz.core.compiling.plan import jobs

SWITCH = "AITOOLS_VIZ_COMPILE_AHEAD"
# The package is loaded from where ours lies, and -P keeps the user's folder, which may hold a random.py, off the path.
_PROGRAM = """
import gc, sys
gc.set_threshold(100_000)
from importlib import machinery, util
spec = machinery.PathFinder.find_spec("aitools_viz", sys.argv[1:2])
sys.modules[spec.name] = util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])
from aitools_viz.core.compiling.helper import serve
serve(*sys.argv[2:])
"""


@cache
def start() -> "subprocess.Popen[bytes] | None":
    """Start the helper, unless it could not help. All processes that share a cache have one helper between them."""
    from joblib import cpu_count

    # A frozen or embedded program would start itself.
    is_python = Path(sys.executable or "").name.lower().startswith("python") and not hasattr(sys, "frozen")
    if os.environ.get(SWITCH) == "0" or not is_python or cpu_count() < 2 or numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return None
    with suppress(OSError, RuntimeError):
        with locked(lock := _lock()) as is_free:
            if not is_free:
                return None
        helper = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, str(Path(__file__).parents[3]), numba.__version__, lock],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {SWITCH: "0", "NUMBA_CACHE_DIR": numba.config.CACHE_DIR, "OPENBLAS_NUM_THREADS": "1"},  # type: ignore[attr-defined]
            start_new_session=True,  # Ctrl-C is for the user's program, which may well go on.
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        threading.Thread(target=helper.wait, daemon=True).start()
        atexit.register(_stop, helper, os.getpid())
        return helper
    return None


def start_for_a_new_cache() -> None:
    """Start before the first kernel is missed, but only where no helper has ever run."""
    with suppress(RuntimeError):
        if not os.path.exists(_lock()):
            start()


def _lock() -> str:
    return os.path.join(SharedCache(serve).cache_path, "helper.lock")


def _stop(helper: "subprocess.Popen[bytes]", parent: int) -> None:
    assert helper.stdin is not None
    with suppress(OSError, subprocess.TimeoutExpired):
        if os.getpid() == parent:
            # A forked child may hold the pipe open, so closing it is not enough.
            os.write(helper.stdin.fileno(), b".")
            helper.wait(1)
    helper.stdin.close()


def serve(version: str, lock: str) -> None:
    """The helper's life, which ends with the plan or with its parent."""
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with locked(lock, 0.1) as is_only:
        # Another release of numba would overwrite the parent's kernels.
        if is_only and version == numba.__version__:
            compile_unclaimed()
    os._exit(0)


def _end_with_parent() -> None:
    """The pipe closes however the parent ends."""
    os.read(0, 1)
    with saving:
        os._exit(0)


def compile_unclaimed() -> None:
    for job in jobs():
        with suppress(Exception):  # Whoever needs this kernel will hear what is wrong with it.
            kernel, signature = job.resolved()
            kernel.compile_unless_claimed(signature)
