"""Reading from a path, and writing to one so that what is there is replaced whole or not at all."""

import errno
import io
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

Place = str | os.PathLike[str] | IO[bytes]


def is_path(place: Any) -> bool:
    return isinstance(place, str | os.PathLike)


def binary(file: Any, method: str, mode: str) -> Any:
    if not hasattr(file, method) or isinstance(file, io.TextIOBase):
        raise ValueError(f"Give a path or a file opened with {mode!r}, not {type(file).__name__}.")
    return file


@contextmanager
def opened(path: Any, error_type: type[ValueError]) -> Iterator[IO[bytes]]:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            yield file
    except OSError as error:
        raise error_type(f"Cannot open {os.fspath(path)!r}: {error.strerror}. Check the path.") from error


@contextmanager
def replacing(path: Any) -> Iterator[IO[bytes]]:
    """A draft beside `path`, which takes its place if the block ends well. A read-only file is never replaced."""
    target = os.path.realpath(os.path.expanduser(path))
    draft = os.path.join(os.path.dirname(target), f".{uuid.uuid4().hex}.part")
    try:
        if os.path.exists(target) and not os.path.isfile(target):
            raise OSError(errno.EISDIR, "it is a folder or a device")
        if os.path.exists(target) and not (os.access(target, os.W_OK) and os.stat(target).st_mode & 0o222):
            raise OSError(errno.EACCES, "it is read-only")
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise ValueError(f"Cannot write {os.fspath(path)!r}: {error.strerror}. Choose another path.") from error
    finally:
        with suppress(OSError):
            os.remove(draft)
