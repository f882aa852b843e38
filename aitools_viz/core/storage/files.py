"""Saving and loading: where the bytes go, and which format they are in."""

import io
import mimetypes
import os
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from aitools_viz.core.checks import flag
from aitools_viz.core.data.places import Place, binary, opened, replacing
from aitools_viz.core.storage.aitools_text import is_aitools_model
from aitools_viz.core.storage.archive import ModelFileError, is_archive, read_archive, write_archive
from aitools_viz.core.storage.networks import NETWORK_ENDINGS, network_format

# The formats of tables, models and graphs that Python's own list of file types lacks.
_OTHER_ENDINGS = (
    *(".xlsx", ".xlsm", ".xlsb", ".ods", ".parquet", ".feather", ".arff", ".gz", ".md", ".yaml", ".yml", ".ipynb"),
    *(".bif", ".xmlbif", ".bifxml", ".xdsl", ".net", ".uai", ".gv", ".graphml", ".gml", ".gexf", ".docx", ".pptx"),
    *(".pkl", ".pickle", ".joblib", ".onnx", ".pmml", ".npy", ".npz", ".rds", ".dt", ".rf", ".gef"),
)
_HEAD = 16_384


def save(model: Any, path: Place, *, rows: bool = False) -> None:
    """Write a fitted model, a distribution or a search to a path, such as model.avz, or a binary file object.

    The file holds arrays and JSON, and every later release opens it. It holds no table, unless `rows` is true: a
    compositional model or a search then keeps its distinct rows with their counts, so that one can search on.

    Only a saved model that is not read-only is replaced, and only once the whole file is written. A name with another
    format's ending, such as .csv, is refused.

    >>> import aitools_viz as av
    >>> file = io.BytesIO()
    >>> av.save(av.CompositionalModel(av.load_dataset("reinis"), "(A,C,E)(A,D,E)(B,C)(F)"), file)
    >>> is_model_file(file.getvalue())
    True
    """
    from aitools_viz.core.storage.contents import document_of

    if not isinstance(path, str | os.PathLike):
        # A zip is written by seeking back, which not every stream can.
        content = saved_bytes(model, flag("rows", rows))
        binary(path, "write", "wb").write(content)
        return
    document = document_of(model, flag("rows", rows))
    with replacing(path) as draft:
        _check_path(Path(path).expanduser())
        write_archive(document, draft)


def saved_bytes(model: Any, rows: bool = False, target: Hashable | None = None) -> bytes:
    """The file that `save` writes. A circuit or compositional model in it predicts `target`, if one is given."""
    from aitools_viz.core.storage.contents import document_of
    from aitools_viz.core.storage.values import encode

    document, content = document_of(model, rows), io.BytesIO()
    for variable in document.get("variables", ()) if target is not None else ():
        if "target" in variable:
            variable["target"] = variable["name"] == encode(target)
    write_archive(document, content)
    return content.getvalue()


def load(path: Place) -> Any:
    """Open what `save` wrote, a model of the C++ aitools library, or a Bayesian network. The content tells which.

    A network is in BIF, XMLBIF or Hugin's NET format, and becomes a `CompositionalModel`.

    `path` may be a binary file object. No code in a file is run, and a damaged file raises a ValueError.

    >>> import aitools_viz as av
    >>> file = io.BytesIO()
    >>> av.save(av.greedy_search(av.load_dataset("reinis")), file)
    >>> print(av.load(io.BytesIO(file.getvalue())).best)
    (A,C,E)(A,D,E)(B,C)(F)
    """
    if isinstance(path, str | os.PathLike):
        with opened(path, ModelFileError) as file:
            return load(file)
    file = binary(path, "read", "rb")
    if not (head := file.read(_HEAD)):
        raise ModelFileError("The file is empty, or was already read to its end. Give a saved model from its start.")
    if not is_model_file(head):
        raise ModelFileError(
            "This is no model saved by aitools-viz or by the C++ aitools library, and no Bayesian network in BIF, "
            "XMLBIF or NET format. For a table, use read_table."
        )
    if is_archive(head):
        from aitools_viz.core.storage.contents import model_in

        can_seek = isinstance(file, io.BufferedReader | io.BytesIO) and file.seekable()
        return model_in(read_archive(file if can_seek else io.BytesIO(head + file.read())))
    if network_format(head):
        from aitools_viz.core.storage.network_reading import read_network

        return read_network(head + file.read())
    from aitools_viz.core.storage.aitools_models import parse_model

    return parse_model(head + file.read())


def is_model_file(content: bytes) -> bool:
    """Whether a file is one for `load` rather than a table. Only its start is looked at, so it may be damaged."""
    return is_archive(content) or is_aitools_model(content[:_HEAD]) or bool(network_format(content[:_HEAD]))


def _check_path(path: Path) -> None:
    """The name must not promise another format, and a file that is there must be one of ours."""
    kind = mimetypes.MimeTypes().types_map[True].get(ending := path.suffix.lower())
    if ending in _OTHER_ENDINGS or kind not in (None, "application/zip", "application/octet-stream"):
        other = ", or use export" * (ending in NETWORK_ENDINGS)
        raise ValueError(f"save writes the format of aitools-viz, and no {ending} file. End the name in .avz{other}.")
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(_HEAD)
        if head and not is_archive(head):
            raise ValueError(
                f"{str(path)!r} holds something else than a saved model, and is kept. Choose another path."
            )
