"""The parts of an xlsx file, for what the workbook reader does not tell and for changing a few cells in place."""

import io
import posixpath
import re
import zlib
from collections.abc import Mapping
from xml.etree import ElementTree
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from aitools_viz.core.data.reading.options import TableError

MAX_UNPACKED = 2**30
DAMAGE = (BadZipFile, ElementTree.ParseError, EOFError, KeyError, NotImplementedError, RuntimeError, zlib.error)
"""What opening a damaged file may raise."""

WORKBOOK = "xl/workbook.xml"
PREFIX = rb"(?:\w+:)?"
"""Some programs write <x:c> for <c>."""

CELL = re.compile(rb"<%bc\b(?P<attributes>[^>]*?)(?:/>|>(?P<body>.*?)</%bc>)" % (PREFIX, PREFIX), re.DOTALL)
ROW = re.compile(rb"<%brow\b(?P<attributes>[^>]*?)(?:/>|>(?P<body>.*?)</%brow>)" % (PREFIX, PREFIX), re.DOTALL)
FORMULA = re.compile(rb"<%bf[ />]" % PREFIX)
REFERENCE = re.compile(rb"""\sr=["']([A-Z]{0,3})(\d+)["']""")


def is_xlsx(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04") and WORKBOOK.encode() in content


def column_number(letters: bytes) -> int:
    """From 0.

    >>> column_number(b"A"), column_number(b"CQ"), column_letters(94)
    (0, 94, b'CQ')
    """
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def column_letters(number: int) -> bytes:
    return (column_letters(number // 26 - 1) if number >= 26 else b"") + bytes([65 + number % 26])


class Package:
    def __init__(self, content: bytes) -> None:
        self._zip = ZipFile(io.BytesIO(content))
        if sum(member.file_size for member in self._zip.infolist()) > MAX_UNPACKED:
            raise TableError(
                f"The workbook unpacks to more than the limit of {MAX_UNPACKED // 2**30} GB. Save it as CSV."
            )
        self.workbook = self.read(WORKBOOK)
        links = ElementTree.fromstring(self.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): posixpath.join("/xl", link.get("Target", "")) for link in links}
        self.sheet_paths = {
            sheet.get("name"): posixpath.normpath(targets[link]).lstrip("/")
            for sheet in ElementTree.fromstring(self.workbook).iterfind("{*}sheets/{*}sheet")
            for key, link in sheet.attrib.items()
            if key.endswith("}id") and link in targets
        }

    def read(self, path: str) -> bytes:
        return self._zip.read(path)

    def has_flag(self, name: bytes) -> bool:
        return re.search(rb"""\s%b=["'](?:1|true)""" % name, self.workbook) is not None

    def with_parts(self, parts: Mapping[str, bytes]) -> bytes:
        """The file with some parts replaced, and every other as it was."""
        file = io.BytesIO()
        with ZipFile(file, "w") as copy:
            for member in self._zip.infolist():
                content = parts.get(member.filename) or self._zip.read(member)
                copy.writestr(ZipInfo(member.filename, member.date_time), content, ZIP_DEFLATED, compresslevel=3)
        return file.getvalue()
