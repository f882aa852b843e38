"""Sharing numba's cache between processes. The locks are the system's, so they end with the process that holds them."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from hashlib import sha256
from threading import Lock
from typing import Any

from locket import LockError, lock_file
from numba.core.caching import FunctionCache

_SECONDS_FOR_A_WRITE = 5
saving = Lock()
"""Held while a kernel is written. The index goes first, so an exit in between would leave it naming older code."""


@contextmanager
def locked(path: str, seconds: float = 0) -> Iterator[bool]:
    """Gives False if another process holds the lock for longer. Where files cannot be locked, nobody holds it."""
    with ExitStack() as stack:
        is_free = True
        try:
            stack.enter_context(lock_file(path, timeout=seconds, retry_period=0.002))
        except LockError:
            is_free = False
        except OSError:
            pass
        yield is_free


class SharedCache(FunctionCache):
    """numba's own would let two processes give two signatures of a kernel the same file."""

    def has(self, signature: Any, context: Any) -> bool:
        with self._guard_against_spurious_io_errors():
            return self._index_key(signature, context.codegen()) in self._cache_file._load_index()
        return False

    def claimed(self, signature: Any) -> AbstractContextManager[bool]:
        """The right to compile a signature, if no other process is at it."""
        return locked(self._lock(sha256(str(signature).encode()).hexdigest()[:8]))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()  # The first time this is slow, and needs no lock.
        with locked(self._lock("index"), _SECONDS_FOR_A_WRITE):
            return super().load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with locked(self._lock("index"), _SECONDS_FOR_A_WRITE) as is_free, saving:
            if is_free:
                super().save_overload(sig, data)

    def _lock(self, name: str) -> str:
        return os.path.join(self.cache_path, f"{self._impl.filename_base}.{name}.lock")
