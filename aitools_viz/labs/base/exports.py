"""A graph or a chart as a file."""

import re
from collections.abc import Hashable
from dataclasses import replace
from io import BytesIO
from typing import Any

import pandas as pd

from aitools_viz.core.data.writing.downloads import to_csv, to_xlsx
from aitools_viz.graphs.chart import Chart
from aitools_viz.graphs.search_tables import search_latex
from aitools_viz.graphs.tikz import to_tikz
from aitools_viz.labs.base.views import Download, Picture, Tile


def formats_of(tile: Tile) -> dict[str, str]:
    """The endings that a tile can be saved with, and what its buttons call them."""
    pictures = {"svg": "SVG", "png": "PNG"} if isinstance(tile.body, Picture | Chart) else {}
    return pictures | ({"tex": "TeX"} if isinstance(tile.body, Picture) else {})


def tile_file(tile: Tile, file_format: str, caption: str = "") -> Download:
    """The tile as it is on the screen, under a caption such as the evidence."""
    # matplotlib takes a while to import, and most visits never need it.
    from aitools_viz.figures.charts import chart_figure
    from aitools_viz.figures.files import figure_bytes
    from aitools_viz.figures.scenes import scene_figure

    if file_format not in formats_of(tile) or not isinstance(body := tile.body, Picture | Chart):
        raise ValueError(f"{tile.title} cannot be saved as {file_format}.")
    if file_format == "tex" and isinstance(body, Picture):
        return Download(file_name(tile.title, "tex"), to_tikz(body.scene, body.focus, caption).encode())
    if isinstance(body, Chart):
        figure = chart_figure(replace(body, legend=body.legend or list(tile.legend)), caption)
    else:
        figure = scene_figure(body.scene, body.focus, caption)
    return Download(file_name(tile.title, file_format), figure_bytes(figure, file_format))


def model_file(model: Any, title: str, rows: bool = False, target: Hashable | None = None) -> Download:
    from aitools_viz.core.storage.files import saved_bytes

    return Download(file_name(title, "avz"), saved_bytes(model, rows, target))


def graphml_file(model: Any, title: str) -> Download:
    from networkx import write_graphml

    from aitools_viz.graphs.networks import to_networkx

    output = BytesIO()
    write_graphml(to_networkx(model), output)
    return Download(file_name(title, "graphml"), output.getvalue())


def dot_file(model: Any, title: str) -> Download:
    from aitools_viz.graphs.dot import to_dot

    return Download(file_name(title, "dot"), to_dot(model).encode())


def table_file(table: pd.DataFrame, title: str, file_format: str) -> Download:
    """`file_format` is "csv" or "xlsx"."""
    return Download(file_name(title, file_format), {"csv": to_csv, "xlsx": to_xlsx}[file_format](table))


def search_latex_file(table: pd.DataFrame, decider: str) -> Download:
    """`table` is as `Search.table`, and `decider` its column that says which row is best: "bic" or "aic"."""
    return Download(file_name("search table", "tex"), search_latex(table, decider).encode())


def file_name(title: str, extension: str) -> str:
    """A name that every file system takes.

    >>> file_name("Gain: a/b", "svg")
    'gain-a-b.svg'
    """
    return "-".join(re.findall(r"\w+", title.lower())) + "." + extension
