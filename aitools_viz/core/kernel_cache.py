"""A place for the compiled kernels, where numba finds none: it would refuse to define them at all."""

import atexit
import inspect
import os
import shutil
import stat
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any


def ensure_kernel_cache() -> None:
    """Must run before the first kernel is defined."""
    closed = next((file for file in Path(__file__).parent.glob("*/__init__.py") if not _has_own_cache(file)), None)
    if closed is None:
        return
    import numba

    try:
        # numba looks for a folder by a function's file, and compiles nothing before the first call.
        numba.njit(cache=True)(FunctionType((lambda: None).__code__.replace(co_filename=str(closed)), {}))
    except RuntimeError:
        # Other processes, such as the one that compiles ahead, read the variable.
        os.environ["NUMBA_CACHE_DIR"] = numba.config.CACHE_DIR = _private_folder()  # type: ignore[attr-defined]


def _has_own_cache(file: Path) -> bool:
    cache = file.with_name("__pycache__")
    return os.access(cache, os.W_OK) and cache.is_dir() if os.path.lexists(cache) else os.access(file.parent, os.W_OK)


def _private_folder() -> str:
    """numba runs what it finds in its cache, so nobody else may be able to write there."""
    try:
        if hasattr(os, "getuid"):
            lasting = Path(tempfile.gettempdir(), f"aitools-viz-kernels-{os.getuid()}")
            if not os.path.lexists(lasting):
                lasting.mkdir(0o700, exist_ok=True)
            found = lasting.lstat()
            if found.st_uid == os.getuid() and found.st_mode & ~stat.S_ISGID == stat.S_IFDIR | 0o700:
                return str(lasting)
        folder = tempfile.mkdtemp(prefix="aitools-viz-kernels-")
    except OSError as error:
        raise RuntimeError(
            "aitools-viz compiles its kernels, and can write to no folder, not even a temporary one. "
            "Set NUMBA_CACHE_DIR to a folder that it may write to."
        ) from error
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def forget_outdated(kernel: Any) -> None:
    """Drop what was compiled in a kernel's folder before any file there changed. numba watches only a kernel's own."""
    changed = max(file.stat().st_mtime for file in Path(inspect.getfile(kernel.py_func)).parent.glob("*.py"))
    for index in Path(kernel.stats.cache_path).glob("*.nbi"):
        with suppress(OSError):
            if index.stat().st_mtime < changed <= time.time():
                index.unlink()
