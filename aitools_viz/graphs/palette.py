"""Colours. A class keeps its colour and its marker everywhere, so colour is never the only cue."""

from dataclasses import dataclass

import numpy as np

THEME = {
    "ink": "#1d2433",
    "muted": "#5b6575",
    "line": "#a9b1bf",
    "rule": "#dfe3ea",
    "panel": "#f4f5f8",
    "paper": "#ffffff",
    "accent": "#5a3fc8",
    "wash": "#eeeafc",
    "good": "#0b7a55",
    "bad": "#c2372b",
}
"""The named colours, in the light theme. In a browser each is the CSS variable --av-NAME, which follows the theme."""

# Okabe and Ito's colours, then Paul Tol's muted ones: both sets were made for colour-blind readers.
_COLORS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#332288", "#ddcc77", "#882255", "#999933", "#44aa99", "#661100", "#aa4499", "#117733", "#888888"),
)
# These would vanish on black, so the dark theme has lighter ones.
_TOO_DARK = {"#332288", "#882255", "#661100"}
_MARKERS = ("circle", "triangle", "square", "diamond", "inverted_triangle", "plus", "star")
GLYPHS = dict(zip(_MARKERS, "●▲■◆▼✚★", strict=True)) | {"line": "━", "dashed": "╍", "ring": "○"}
"""A character for each marker, and for the other things that a legend explains."""


@dataclass(frozen=True)
class Key:
    """An entry of a legend. `marker` is one of `GLYPHS`."""

    label: str
    color: str
    marker: str = "square"
    room: float = 170
    """The pixels that a page gives its label."""


def class_color(code: int | np.integer) -> str:
    return _COLORS[code % len(_COLORS)]


def class_marker(code: int) -> str:
    return _MARKERS[code % len(_MARKERS)]


def class_legend(labels: list[str]) -> list[Key]:
    return [Key(label, class_color(code), class_marker(code)) for code, label in enumerate(labels)]


def fixed(color: str) -> str:
    """A named or hexadecimal colour as hexadecimal."""
    return THEME.get(color, color)


def themed(color: str) -> str:
    """A named or hexadecimal colour as CSS."""
    if color in _TOO_DARK:
        return f"var(--av-{color[1:]},{color})"
    return f"var(--av-{color})" if color in THEME else color
