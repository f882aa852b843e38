"""How much memory there is, and the refusal of work that would take more."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import psutil

from aitools_viz.core.wording import bytes_text

_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"
_TRIFLE = 2**24
"""Asking the system would take longer than work of this size."""

_budget: ContextVar[float] = ContextVar("budget", default=float("inf"))


class TooLargeError(ValueError):
    """The work would not fit in memory, or would not finish."""


@contextmanager
def budget(size: float) -> Iterator[None]:
    """Refuse each piece of this thread's work that would take more bytes than `size`.

    >>> with budget(10**6):
    ...     fits(10**5), fits(10**7)
    (True, False)
    """
    token = _budget.set(size)
    try:
        yield
    finally:
        _budget.reset(token)


def room() -> float:
    """The bytes that this process could still take. Other programs do not count, since they can be swapped out."""
    process, whole = psutil.Process(), psutil.virtual_memory().total
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            whole = min(whole, int(Path(path).read_text()))
    used = process.memory_info()
    left = whole - used.rss
    if hasattr(psutil, "RLIMIT_AS") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        left = min(left, cap - used.vms)
    return max(min(left, _budget.get()), 0)


def hand_back() -> None:
    """Give freed memory to the system. The GNU C library would keep it for the one thread that had it."""
    with suppress(OSError, AttributeError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)


def fits(size: float) -> bool:
    return size <= min(_TRIFLE, _budget.get()) or size <= room()


def require_room(size: float, work: str, advice: str) -> None:
    if not fits(size):
        taken, left = bytes_text(size), bytes_text(room())
        raise TooLargeError(f"{work} would take about {taken} of memory, and there is room for {left}. {advice}")
