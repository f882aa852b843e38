"""How wide a text is, and how to cut it so that it fits."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_BOLD = 1.08
_WORD = re.compile(r"[^\s_]+")


def text_width(text: str, size: float = 14, bold: bool = False) -> float:
    """About how wide the text is in Arial or its stand-ins, erring on the wide side."""
    return sum(map(_em_width, text)) * size * (_BOLD if bold else 1)


def shorten(text: str, width: float, size: float = 14, bold: bool = False, among: Iterable[object] = ()) -> str:
    """The text, cut in the middle to fit. If one `among` the others would then look the same, it keeps what differs.

    >>> names = ["Revenue in the last twelve months", "Revenue in the first twelve months"]
    >>> shorten(names[0], 150), shorten(names[0], 150, among=names)
    ('Revenue in…months', 'Revenue…last twel…')
    """
    text = " ".join(text.splitlines())
    room = width / size / (_BOLD if bold else 1)
    if text_width(text, 1) <= room:
        return text
    head, tail = _ends(text, room)
    twins = [other for other in map(str, among) if other.startswith(head) and other.endswith(tail) and other != text]
    if not twins:
        return f"{head}…{tail}"
    differs = max(next((i for i, letter in enumerate(text) if twin[i : i + 1] != letter), len(text)) for twin in twins)
    start = max(
        (word.start() for word in _WORD.finditer(text) if differs - 6 <= word.start() <= differs), default=differs
    )
    lead = _start(text.split(" ")[0], room * 0.4) + "…"
    rest = _start(text[start:], room - text_width(lead + "…", 1))
    return lead + rest.rstrip() + "…" * (start + len(rest) < len(text))


@lru_cache(maxsize=4096)
def _ends(text: str, room: float) -> tuple[str, str]:
    """What stays before and after the dots, in `room` ems: whole words, unless that wastes much of it."""
    room -= _em_width("…")
    tail = _start(text[::-1], room / 3)[::-1]
    head = _start(text, room - text_width(tail, 1))
    words = list(_WORD.finditer(text))
    for last in words[:0:-1][:3]:
        after = text[last.start() :]
        before = [text[: word.end()] for word in words[:12] if word.end() < last.start()]
        before = [own for own in before if text_width(own + after, 1) <= room and 2 * len(own) >= len(after)]
        if before and len(before[-1] + after) >= 0.75 * len(head + tail):
            return before[-1], after
    return head, tail


def _start(text: str, room: float) -> str:
    """As much of the text as fits in `room` ems."""
    for length, character in enumerate(text):
        if (room := room - _em_width(character)) < 0:
            return text[:length]
    return text


@lru_cache(maxsize=4096)
def _em_width(character: str) -> float:
    if character in " .,:;!|'ijlftI/()[]·":
        return 0.29
    if character in "r-{}*":
        return 0.36
    if character in "mwMW%@…∞" or unicodedata.east_asian_width(character) in "WF":
        return 1.0 if ord(character) > 127 else 0.88
    return 0.71 if character.isupper() or ord(character) > 0x2000 else 0.57
