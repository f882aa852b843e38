"""Bayesian networks in other tools' formats: which there are, and what reading and writing them share.

pyAgrum parses and writes the files. It takes few names, so it sees only stand-ins, such as w12w, in their place.
"""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

_FORMATS = {".bif": "bif", ".xmlbif": "bifxml", ".bifxml": "bifxml", ".net": "net"}
NETWORK_ENDINGS = tuple(_FORMATS)
TITLES = {"bif": "BIF", "bifxml": "XMLBIF", "net": "NET"}
MOST_CELLS = 2_000_000
"""In all the conditional tables of a network."""
NAMES_NOTE = "aitools-viz names: "
"""Begins the comment that has the true names of those that a format could not hold, as JSON."""
NO_LABEL = "aitools_viz_no_label"
STAND_IN = re.compile(r"\bw(\d+)w\b")

_COMMENTS = rb"(?:\s|(?://|%)[^\n]*+|/\*.*?\*/)*+"
_BIF_NAME = rb'network\b\s*+(?:"[^"]*"|[^{,;\t\n]*+)'
_STARTS = {
    "bif": _COMMENTS + rb"(?:" + _BIF_NAME + _COMMENTS + rb"\{|variable\s[^{\n]+\s*\{\s*(?:type|property)\b)",
    "net": _COMMENTS + rb"(?:net\s*\{|(?:class|(?:discrete\s+|continuous\s+)?node)\s+\w+\s*\{)",
    "bifxml": rb"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^[>]*+(?:\[.*?\]\s*)?>)*+<BIF\b",
}


class Family(NamedTuple):
    """A variable's conditional table, with an axis for each parent and the last for itself."""

    name: str
    labels: tuple[str, ...]
    parents: tuple[int, ...]
    table: np.ndarray


def network_format(head: bytes) -> str:
    """pyAgrum's ending for the format that a file begins in, or "" if it is no network.

    >>> network_format(b"// ASIA\\nnetwork unknown {"), network_format(b"network,node\\n1,2")
    ('bif', '')
    """
    head = head.removeprefix(b"\xef\xbb\xbf")
    return next((name for name, start in _STARTS.items() if re.match(start, head, re.DOTALL)), "")


def network_bytes(subject: Any, ending: str) -> bytes:
    """A compositional model, a search's best or a distribution, as a file with one of the `NETWORK_ENDINGS`."""
    from aitools_viz.core.storage.network_writing import written

    return written(subject, _FORMATS[ending.lower()]).encode()


def stand_in(number: int) -> str:
    return f"w{number}w"


@contextmanager
def scratch(file_format: str) -> Iterator[Path]:
    """pyAgrum reads and writes only by path."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, f"network.{file_format}")
