"""The container of our format: a zip of one JSON document and the deflated arrays that it describes.

What loading takes is at most in proportion to the file's size, plus `MOST_GROWTH`.
"""

import json
import math
import struct
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from io import SEEK_END
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np

from aitools_viz.core.reporting import track
from aitools_viz.core.storage import values
from aitools_viz.core.wording import listing

VERSION = 2
MOST_GROWTH = 1_000_000_000
"""The bytes by which a file may grow when it is unpacked. `save` compresses no further than that."""
DOCUMENT = "aitools-viz.json"
FINITE = float(np.finfo(np.float64).max)

_INTEGERS = ("int8", "int16", "int32", "int64")
_TYPE_NAMES = {int: "a whole number", float: "a number", str: "text", bool: "true or false", list: "a list"}

Document = dict[str, Any]
"""JSON, in which an object's field may also be an array."""


class ModelFileError(ValueError):
    """A file cannot be opened as a model."""


def damaged(reason: str) -> ModelFileError:
    return ModelFileError(f"The model file is damaged: {reason.rstrip('.')}. Copy it again, or save the model anew.")


def newer(what: str) -> ModelFileError:
    return ModelFileError(f"The model file is newer than this aitools-viz: it has {what}. Upgrade aitools-viz.")


def too_large() -> ModelFileError:
    return ModelFileError(
        f"The model file would unpack to over {MOST_GROWTH / 1e9:g} GB more than its own size, which is the limit. "
        "No file that aitools-viz saves does, so get it from its maker again."
    )


def is_archive(content: bytes) -> bool:
    """The name of the first member tells, so a file that was cut short is known too."""
    return content.startswith(b"PK\x03\x04") and content.startswith(DOCUMENT.encode(), 30)


def write_archive(document: Document, file: IO[bytes]) -> None:
    arrays: dict[str, np.ndarray] = {}
    described, room = _describe({"version": VERSION, **document}, "", arrays), MOST_GROWTH
    with ZipFile(file, "w") as archive:
        # A ZipInfo has a fixed date, so equal models give equal files.
        archive.writestr(ZipInfo(DOCUMENT), json.dumps(described, allow_nan=False, separators=(",", ":")))
        for path, array in track(arrays.items(), "Saving", len(arrays)):
            # Like bytes of neighbouring numbers deflate far better than whole numbers do.
            planes = array.reshape(-1, 1).view(np.uint8).T.tobytes()
            member = ZipInfo(path)
            archive.writestr(member, planes, ZIP_DEFLATED if len(planes) <= room else ZIP_STORED, compresslevel=1)
            room -= max(member.file_size - member.compress_size, 0)


def _describe(part: Document, prefix: str, arrays: dict[str, np.ndarray]) -> Document:
    """Move the arrays out of a document, and leave their types and shapes."""
    described = dict(part)
    for key, field in part.items():
        if isinstance(field, dict):
            described[key] = _describe(field, f"{prefix}{key}/", arrays)
        elif isinstance(field, np.ndarray):
            dtype = field.dtype.name
            if field.dtype.kind in "iu" or (field.dtype.kind == "f" and _are_counts(field)):
                reach = max(int(field.max(initial=0)), -1 - int(field.min(initial=0)))
                dtype = next(name for name in _INTEGERS if reach <= np.iinfo(name).max)
            arrays[prefix + key] = np.ascontiguousarray(field, np.dtype(dtype).newbyteorder("<"))
            described[key] = {"dtype": dtype, "shape": list(field.shape)}
    return described


def _are_counts(numbers: np.ndarray) -> bool:
    return bool(not np.signbit(numbers).any() and (numbers < 2**53).all() and (numbers == np.floor(numbers)).all())


@contextmanager
def _unzipping() -> Iterator[None]:
    try:
        yield
    except (
        BadZipFile,
        EOFError,
        KeyError,
        OSError,
        OverflowError,
        RuntimeError,
        ValueError,
        struct.error,
        zlib.error,
    ) as error:
        raise damaged(f"it is cut short or corrupt ({str(error)[:200] or 'it ends early'})") from None


def read_archive(file: IO[bytes]) -> "Section":
    with _unzipping():
        archive = ZipFile(file)
    members, size = archive.infolist(), file.seek(0, SEEK_END)
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
        raise damaged("a member is compressed by another method than deflate")
    if sum(member.compress_size for member in members) > size:
        raise damaged("its members claim more bytes than it has")
    if sum(member.file_size for member in members) > size + MOST_GROWTH:
        raise too_large()
    with _unzipping():
        # As objects, JSON takes many times its length.
        is_plain = archive.getinfo(DOCUMENT).compress_type == ZIP_STORED
        fields = json.loads(archive.read(DOCUMENT)) if is_plain else None
    if not is_plain:
        raise damaged(f"{DOCUMENT} is compressed, which the format does not allow")
    version = Section(fields, "", archive, VERSION).number("version", int, 1)
    if version > VERSION:
        raise newer(f"format version {version}, and this one reads up to version {VERSION}")
    return Section(fields, "", archive, version)


class Section:
    """An object of the document. Each way of getting a field checks it, and an error says where it is."""

    def __init__(self, fields: Any, prefix: str, archive: ZipFile, version: int) -> None:
        if not isinstance(fields, dict):
            raise damaged(f"{prefix.rstrip('/') or DOCUMENT} must be an object")
        self._fields, self._prefix, self._archive, self.version = fields, prefix, archive, version

    def require(self, holds: Any, key: str, expected: str) -> None:
        if not holds:
            raise damaged(f"{self._prefix}{key} must {expected}")

    def has(self, key: str) -> bool:
        return self._fields.get(key) is not None

    def value(self, key: str, kind: type | None = None) -> Any:
        self.require(key in self._fields, key, "be there")
        try:
            found = values.decode(self._fields[key])
        except Exception as error:  # every type's constructor refuses in its own way
            raise damaged(f"{self._prefix}{key} cannot be read ({str(error)[:200]})") from None
        if kind is float and type(found) is int and abs(found) < FINITE:
            return float(found)
        if kind is not None:
            self.require(type(found) is kind, key, f"be {_TYPE_NAMES[kind]}")
        return found

    def number(self, key: str, kind: type, low: float = -math.inf, high: float = math.inf) -> Any:
        found = self.value(key, kind)
        self.require(low <= found <= high, key, f"be from {low:g} to {high:g}")
        return found

    def choice(self, key: str, options: Collection[str]) -> str:
        found = self.value(key, str)
        self.require(found in options, key, f"be one of {listing(options)}")
        return found

    def items(self, key: str, kind: type, length: int | None = None) -> list[Any]:
        found = self.value(key, list)
        self.require(all(type(item) is kind for item in found), key, f"have {_TYPE_NAMES[kind]} in each place")
        self.require(length in (None, len(found)), key, f"have a length of {length}")
        return found

    def section(self, key: str) -> "Section":
        return Section(self._fields.get(key), f"{self._prefix}{key}/", self._archive, self.version)

    def sections(self, key: str) -> list["Section"]:
        parts = self._fields.get(key)
        self.require(isinstance(parts, list) and parts, key, "be a list that is not empty")
        return [
            Section(part, f"{self._prefix}{key}/{i}/", self._archive, self.version)
            for i, part in enumerate(self._fields[key])
        ]

    def array(self, key: str, dtype: type, shape: tuple[int | None, ...], within: tuple[Any, Any] | None = None) -> Any:
        """A fresh array in C order. None in `shape` is any length, and `within` holds the least and greatest entry."""
        about, is_integer = self.section(key), np.issubdtype(dtype, np.integer)
        stored = np.dtype(
            about.choice("dtype", ["bool"] if dtype is bool else _INTEGERS + ("float64",) * (not is_integer))
        )
        lengths = about.items("shape", int, len(shape))
        fits = all(0 <= n < 2**31 and wanted in (None, n) for n, wanted in zip(lengths, shape, strict=True))
        self.require(fits, key, f"have the shape {' × '.join('n' if n is None else str(n) for n in shape)}")
        length = math.prod(lengths) * stored.itemsize
        with _unzipping():
            member = self._archive.getinfo(self._prefix + key)
        self.require(member.file_size == length, key, "have as many bytes as its shape says")
        with _unzipping(), self._archive.open(member) as stream:
            # With a length, no more is inflated than the directory owns up to.
            octets = np.frombuffer(stream.read(length), np.uint8)
            if self.version > 1:
                octets = np.stack(tuple(octets.reshape(stored.itemsize, -1)), axis=1)
            array = octets.view(np.uint8 if dtype is bool else stored.newbyteorder("<")).reshape(lengths)
        if is_integer and within is None:
            within = np.iinfo(dtype).min, np.iinfo(dtype).max
        if within is not None and array.size:
            low, high = within
            self.require(low <= array.min().item() and array.max().item() <= high, key, f"be from {low:g} to {high:g}")
        return array.astype(dtype)
