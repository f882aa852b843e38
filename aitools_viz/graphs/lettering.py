"""How wide a text is, and how to cut it so that it fits."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_BOLD = 1.08
_WORD = re.compile(r"[^\s_]+")
# A number, a word also of camelCase, or a character of a script without spaces.
_PIECE = re.compile(r"\d+|[A-Z]+(?![a-z])|[^\W\d_\u2e80-\U0010ffff][^\W\d_A-Z\u2e80-\U0010ffff]*|[^\W_]")


def text_width(text: str, size: float = 14, bold: bool = False) -> float:
    """About how wide the text is in Arial or its stand-ins, erring on the wide side."""
    return sum(map(_em_width, text)) * size * (_BOLD if bold else 1)


def shorten(text: str, width: float, size: float = 14, bold: bool = False, among: Iterable[object] = ()) -> str:
    """The text, cut in the middle to fit. It keeps the words that tell it from those that it is `among`.

    >>> names = ["Revenue in the last twelve months", "Revenue in the first twelve months"]
    >>> shorten(names[0], 150), shorten(names[0], 150, among=names)
    ('Revenue in…months', 'Revenue in the last…')
    """
    text = " ".join(text.splitlines())
    room = width / size / (_BOLD if bold else 1)
    return text if text_width(text, 1) <= room else _shortened(text, room, tuple(map(str, among)))


@lru_cache(maxsize=4096)
def _shortened(text: str, room: float, among: tuple[str, ...]) -> str:
    head, tail = _ends(text, room)
    pieces, holders = list(_PIECE.finditer(text)), _holders(among)
    words = [piece[0] for piece in pieces]
    # Neighbours share a word with the text, and lack another.
    sharing = [holders.get(word, set()) for word in words]
    neighbours = set().union(*sharing) - (set.intersection(*sharing) if sharing else set())
    kept = [i for i, piece in enumerate(pieces) if piece.end() <= len(head) or piece.start() >= len(text) - len(tail)]
    is_unclear = neighbours.intersection(*(sharing[i] for i in kept))
    for short in _around(text, pieces, _telling(sharing, neighbours), room) if is_unclear else ():
        pattern = re.compile(".*".join(map(re.escape, short.split("…"))))
        is_stemmed = not set(_PIECE.findall(short)) <= set(words)
        if not is_stemmed or not any(pattern.match(among[index]) for index in neighbours):
            return short
    twins = [other for other in among if other.startswith(head) and other.endswith(tail) and other != text]
    if not twins:
        return f"{head}…{tail}"
    # No whole word fits, or none differs, so it goes by letters.
    differs = max(next((i for i, letter in enumerate(text) if twin[i : i + 1] != letter), len(text)) for twin in twins)
    start = max((piece.start() for piece in pieces if differs - 6 <= piece.start() <= differs), default=differs)
    lead = _start(text.split(" ")[0], room * 0.4) + "…"
    room -= text_width(lead + "…", 1)
    start = start if text_width(text[start : differs + 1], 1) <= room else differs
    rest = _start(text[start:], room)
    return lead + rest.rstrip() + "…" * (start + len(rest) < len(text))


@lru_cache(maxsize=16)
def _holders(names: tuple[str, ...]) -> dict[str, set[int]]:
    """The names that each word occurs in."""
    holders: dict[str, set[int]] = {}
    for index, name in enumerate(names):
        for word in _PIECE.findall(name):
            holders.setdefault(word, set()).add(index)
    return holders


def _telling(sharing: list[set[int]], neighbours: set[int]) -> set[int]:
    """The positions of a few words that no neighbour has all of, the rarest first."""
    chosen = set()
    while neighbours:
        rarest = min((len(own & neighbours), position) for position, own in enumerate(sharing))[1]
        chosen.add(rarest)
        neighbours = neighbours & sharing[rarest]
    return chosen


def _around(text: str, pieces: list[re.Match[str]], chosen: set[int], room: float) -> list[str]:
    """The `chosen` words with as many others as fit, from the start on. Where even those do not fit, their stems."""

    def written(kept: set[int], letters: int = len(text)) -> str:
        parts = []
        for i in sorted(kept):
            gap = text[pieces[i - 1].end() if i else 0 : pieces[i].start()] if not i or i - 1 in kept else "…"
            word = pieces[i][0]
            parts += [gap, word if len(word) <= letters + 1 or word.isdigit() else word[:letters] + "…"]
        ending = text[pieces[-1].end() :] if len(pieces) - 1 in kept else "…"
        return re.sub(r"…[\s_…]*", "…", "".join(parts) + ending)

    def fits(short: str) -> bool:
        return text_width(short, 1) <= room

    if not fits(written(chosen)):
        stems = [written(chosen, letters) for letters in range(12, 2, -1)]
        return list(filter(fits, [*stems, *(stem.rstrip("…") for stem in stems)]))
    for i in range(len(pieces)):
        is_joined = i == 0 or i - 1 in chosen or i + 1 in chosen
        if is_joined and fits(written(chosen | {i})):
            chosen = chosen | {i}
    return [written(chosen)]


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
