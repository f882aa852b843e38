"""Fonts for figures, and figures as files."""

import threading
from functools import cache
from io import BytesIO
from typing import Any

from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure

# Scenes are measured for Arial. The later fonts bring the mathematical signs, and Chinese, Japanese and Korean.
_FONTS = (
    "Arial",
    "Liberation Sans",
    "DejaVu Sans",
    "Noto Sans CJK JP",
    "Microsoft YaHei",
    "PingFang SC",
    "Hiragino Sans",
)
_settings_lock = threading.Lock()


@cache
def text_style() -> dict[str, Any]:
    """Arguments for matplotlib's texts, under which a name such as $a_1$ shows as it was typed."""
    installed = set(font_manager.get_font_names())
    return {"parse_math": False, "usetex": False, "fontfamily": [font for font in _FONTS if font in installed]}


def figure_bytes(figure: Figure, file_format: str, dpi: float = 200) -> bytes:
    """An SVG keeps its text as text."""
    output = BytesIO()
    with _settings_lock, rc_context({"svg.fonttype": "none"}):
        figure.savefig(
            output, format=file_format, dpi=min(dpi, 8000 / max(figure.get_size_inches())), bbox_inches="tight"
        )
    return output.getvalue()


class NotebookFigure(Figure):
    """Shows as a cell's last line, which a figure made without pyplot otherwise does not."""

    def _repr_png_(self) -> bytes:
        return figure_bytes(self, "png", dpi=110)
