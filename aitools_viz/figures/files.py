"""Figures as files."""

import threading
from io import BytesIO

from matplotlib import rc_context
from matplotlib.figure import Figure

_settings_lock = threading.Lock()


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
