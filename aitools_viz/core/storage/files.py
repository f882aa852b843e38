"""Saving and loading: where the bytes go, and which format they are in."""

import io
import os
import shutil
import uuid
from contextlib import suppress
from typing import IO, Any

from aitools_viz.core.checks import flag
from aitools_viz.core.storage.aitools_text import is_aitools_model
from aitools_viz.core.storage.archive import Document, ModelFileError, is_archive, read_archive, write_archive

Place = str | os.PathLike | IO[bytes]
_HEAD = 4096


def save(model: Any, path: Place, *, rows: bool = False) -> None:
    """Write a fitted model, a distribution or a search to a path, such as model.avz, or a binary file object.

    The file holds arrays and JSON, and every later release opens it. A path is replaced only once the whole file is
    written. It holds no table, unless `rows` is true: a compositional model or a search then keeps its distinct
    rows with their counts, so that one can search on.

    >>> import aitools_viz as av
    >>> file = io.BytesIO()
    >>> av.save(av.CompositionalModel(av.load_dataset("reinis"), "(A,C,E)(A,D,E)(B,C)(F)"), file)
    >>> is_model_file(file.getvalue())
    True
    """
    from aitools_viz.core.storage.contents import document_of

    document = document_of(model, flag("rows", rows))
    if not isinstance(path, str | os.PathLike):
        # A zip is written by seeking back, which not every stream can.
        file, content = _binary(path, "write", "wb"), io.BytesIO()
        write_archive(document, content)
        file.write(content.getbuffer())
        return
    try:
        _replace(os.path.realpath(os.path.expanduser(path)), document)
    except OSError as error:
        raise ValueError(f"Cannot write {os.fspath(path)!r}: {error.strerror}. Choose another path.") from error


def load(path: Place) -> Any:
    """Open what `save` wrote, or a tree, forest or circuit of the C++ aitools library. The content tells which.

    `path` may be a binary file object. No code in a file is run, and a damaged file raises a ValueError.

    >>> import aitools_viz as av
    >>> file = io.BytesIO()
    >>> av.save(av.greedy_search(av.load_dataset("reinis")), file)
    >>> print(av.load(io.BytesIO(file.getvalue())).best)
    (A,C,E)(A,D,E)(B,C)(F)
    """
    if isinstance(path, str | os.PathLike):
        try:
            with open(os.path.expanduser(path), "rb") as file:
                return load(file)
        except OSError as error:
            raise ModelFileError(f"Cannot open {os.fspath(path)!r}: {error.strerror}. Check the path.") from error
    file = _binary(path, "read", "rb")
    if not (head := file.read(_HEAD)):
        raise ModelFileError("The file is empty, or was already read to its end. Give a saved model from its start.")
    if not is_model_file(head):
        raise ModelFileError(
            "This is no model saved by aitools-viz or by the C++ aitools library. For a table, use read_table."
        )
    if is_archive(head):
        from aitools_viz.core.storage.contents import model_in

        can_seek = isinstance(file, io.BufferedReader | io.BytesIO) and file.seekable()
        return model_in(read_archive(file if can_seek else io.BytesIO(head + file.read())))
    from aitools_viz.core.storage.aitools_models import parse_model

    return parse_model(head + file.read())


def is_model_file(content: bytes) -> bool:
    """Whether a file is one for `load` rather than a table. Only its start is looked at, so it may be damaged."""
    return is_archive(content) or is_aitools_model(content[:_HEAD])


def _binary(file: Any, method: str, mode: str) -> Any:
    if not hasattr(file, method) or isinstance(file, io.TextIOBase):
        raise ValueError(f"Give a path or a file opened with {mode!r}, not {type(file).__name__}.")
    return file


def _replace(path: str, document: Document) -> None:
    if os.path.exists(path) and not os.path.isfile(path):
        raise OSError(0, "it is a folder or a device")
    draft = os.path.join(os.path.dirname(path), f".{uuid.uuid4().hex}.part")
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            write_archive(document, file)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)
