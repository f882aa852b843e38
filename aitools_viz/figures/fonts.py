"""The fonts of figures, and how much room a text takes in them."""

from typing import Any

from matplotlib import font_manager, rcParams, rcParamsDefault
from matplotlib.textpath import text_to_path

# Scenes are measured for Arial. The later fonts bring the mathematical signs, and Chinese, Japanese and Korean.
_FONTS = (
    *("Arial", "Liberation Sans", "DejaVu Sans"),
    *("Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC", "Hiragino Sans", "WenQuanYi Micro Hei", "Malgun Gothic"),
)
# Small letters are drawn on whole pixels, which makes a line up to this much wider.
_HINTING = 1.08


def text_style() -> dict[str, Any]:
    """Arguments for matplotlib's texts, under which a name such as $a_1$ shows as it was typed."""
    return {"parse_math": False, "usetex": False, "fontfamily": _families()}


def drawn_width(text: str, size: float, bold: bool = False) -> float:
    """The most that one line takes in the fonts of `text_style`, in the unit of `size`."""
    font = font_manager.FontProperties(family=_families(), weight="bold" if bold else "normal", size=size)
    return _HINTING * float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


def wrapped(text: str, width: float, size: float) -> list[str]:
    """The text in lines that fit, broken between words where there are any."""
    lines, rest = [], " ".join(text.split())
    while rest:
        end = min(len(rest), int(4 * width / size))
        while end > 1 and (drawn := drawn_width(rest[:end], size)) > width:
            end = max(1, min(end - 1, int(end * width / drawn) + 1))
        if end < len(rest) and (space := rest.rfind(" ", 0, end + 1)) > 0:
            end = space
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return lines


def _families() -> list[str]:
    """The fonts that the user set in `rcParams`, and then ours for the characters that those lack."""
    chosen = _listed(rcParams)
    wanted = [*(chosen if chosen != _listed(rcParamsDefault) else ()), *_FONTS]
    installed = {name.lower() for name in font_manager.get_font_names()}
    return [font for font in dict.fromkeys(wanted) if font.lower() in installed]


def _listed(settings: Any) -> list[str]:
    """With a generic family such as "serif" spelt out, since matplotlib would try only the first of its fonts."""
    generics = {"sans": "sans-serif", "sans serif": "sans-serif"}
    families = [generics.get(family, family) for family in settings["font.family"]]
    return [font for own in families for font in settings.get(f"font.{own}", [own])]
