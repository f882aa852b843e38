"""The decorators of all compiled code."""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from typing import Any

from numba import config, njit
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from aitools_viz.core.compiling import helper, plan
from aitools_viz.core.compiling.claims import SharedCache
from aitools_viz.core.compiling.pipeline import PIPELINE
from aitools_viz.core.reporting import compilations

_PATIENCE_SECONDS = 60
"""A process that holds a claim for longer has probably been suspended."""
# Leaving out the check for a zero divisor keeps loops free of branches. Counting references would cost a small node
# more than its rows do, and a third of the time to compile.
_OPTIONS: Any = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "forceinline": False}
_CALLED: Any = {"no_cpython_wrapper": True, "nogil": False, "pipeline_class": PIPELINE}
PART: Any = _OPTIONS | _CALLED | {"forceinline": True}

part: Any = njit(**PART)
"""A piece of a kernel, which is compiled into each of its callers, and which Python never calls."""
called: Any = njit(**_OPTIONS | _CALLED)
"""A part that LLVM may leave as a function of its own."""


def kernel(function: Any = None, *, allocates: bool = False, stands_alone: bool = False, **options: Any) -> Any:
    """A compiled function that is cached and frees the GIL. Only one that `allocates` can make an array.

    Other kernels take it in as a part. If it `stands_alone`, because Python nearly always calls it too, they use the
    cached code instead.
    """
    if function is None:
        return partial(kernel, allocates=allocates, stands_alone=stands_alone, **options)
    if config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    return Kernel(function, _OPTIONS | {"_nrt": allocates} | options, stands_alone)


class Kernel(CPUDispatcher):
    def __init__(self, function: Any, options: dict[str, Any], stands_alone: bool) -> None:
        self._options, self._stands_alone = options, stands_alone
        super().__init__(function, {}, options | {"nopython": True, "nogil": True}, PIPELINE)
        self._cache = SharedCache(function)

    def __reduce__(self) -> Any:
        return self.py_func.__name__

    @cached_property
    def _as_part(self) -> Any:
        return njit(**self._options | _CALLED)(self.py_func)

    @property
    def _numba_type_(self) -> Any:
        """What other kernels call."""
        return super()._numba_type_ if self._stands_alone else self._as_part._numba_type_

    def compile(self, sig: Any) -> Any:
        """numba calls this for arguments of types that are new to this process."""
        with global_compiler_lock:
            if not self._is_compiled(sig):
                with compilations.under_way():
                    self._compile_or_await(sig)
            return super().compile(sig)

    def _compile_or_await(self, signature: Any) -> None:
        if any(self.py_func.__module__ == job.module for job in plan.jobs()):
            helper.start()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        # In the middle of a caller, another job might be one that calls this kernel too.
        spare = (job for job in plan.jobs() if job.fills_a_wait and not self.typingctx.callstack)
        while not self.compile_unless_claimed(signature):
            if time.monotonic() > deadline:
                super().compile(signature)
            elif (job := next(spare, None)) is None:
                time.sleep(0.02)
            else:  # Sooner than wait, do what is likely to be needed next.
                with suppress(Exception):
                    other, its_signature = job.resolved()
                    other.compile_unless_claimed(its_signature)

    def compile_unless_claimed(self, signature: Any) -> bool:
        """Put a signature in the cache. Gives False at once if another process is doing so."""
        with global_compiler_lock, self._cache.claimed(signature) as is_mine:
            if is_mine and not self._is_compiled(signature):
                with _without_collections():
                    super().compile(signature)
            return is_mine or self._is_compiled(signature)

    def _is_compiled(self, signature: Any) -> bool:
        return signature in self.overloads or self._cache.has(signature, self.targetctx)


@contextmanager
def _without_collections() -> Iterator[None]:
    """numba makes millions of objects, most of which live until it has done."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
