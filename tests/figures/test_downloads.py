import re
from dataclasses import replace
from io import BytesIO
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from aitools_viz.figures.charts import chart_figure
from aitools_viz.figures.scenes import scene_figure
from aitools_viz.graphs.chart import Axis, Chart, Points
from aitools_viz.graphs.marks import Shape, Text
from aitools_viz.graphs.palette import THEME, class_legend
from aitools_viz.graphs.scene import Edge, Focus, Node, Region, Scene
from aitools_viz.labs.base.exports import tile_file
from aitools_viz.labs.base.views import Picture, Tile

SCENE = Scene(
    [Node(0, 60, 30, [Text(0, 0, "upper")], x=50, y=30), Node(1, 60, 30, [Text(0, 0, "lower")], x=50, y=130)],
    [Edge(0, 1, thickness=4, points=[(50, 45), (50, 115)])],
    (0, 0, 100, 160),
    regions=[Region("set", [Shape([(5, 5), (95, 5), (95, 155), (5, 5)], stroke="good")])],
)
CHART = Chart(Axis("x"), Axis("y"), [Points([0, 1], [0, 1])])
ACCENT, WASH, BAD = (THEME[name] for name in ("accent", "wash", "bad"))


def svg(body, **options):
    return tile_file(Tile("A title", body, legend=options.pop("legend", ())), "svg", **options).content.decode()


def texts(drawing):
    return {text.text: text.get("style") for text in ElementTree.fromstring(drawing).findall(".//{*}text")}


@pytest.mark.parametrize(
    ("focus", "colors"),
    [
        (Focus(), set()),
        (Focus(selected=1), {ACCENT, WASH}),
        (Focus(selected="0>1"), {ACCENT}),
        (Focus(lit={1: 1.0}), {ACCENT}),
        (Focus(lit={"0>1": 1.0}), {ACCENT}),
        (Focus(lit={1: 1.0}, faulty=[1]), {BAD}),
        (Focus(faulty=["0>1"]), {BAD}),
    ],
)
def test_both_formats_keep_what_stands_out(focus, colors):
    picture = Picture(SCENE, focus)
    drawing, pixels = svg(picture), imread(BytesIO(tile_file(Tile("A title", picture), "png").content))[..., :3]
    assert {color for color in (ACCENT, WASH, BAD) if color in drawing} == colors
    areas = {color: (np.abs(pixels - to_rgb(color)).max(axis=2) < 0.005).sum() for color in (ACCENT, WASH, BAD)}
    assert {color for color, area in areas.items() if area > 50} == colors


def test_what_is_not_lit_fades_and_a_weak_path_is_paler():
    drawing = svg(Picture(SCENE, Focus(lit={0: 1.0, "0>1": 0.2}, dim=True)))
    assert "opacity: 0.3" in texts(drawing)["lower"] and "opacity" not in texts(drawing)["upper"]
    assert re.search(f"stroke: {ACCENT}; stroke-opacity: 0.48", drawing)


def test_a_selected_set_glows():
    assert ACCENT in svg(Picture(SCENE, Focus(selected="set")))


def test_the_caption_and_the_legend_are_text_as_typed():
    keys, caption = class_legend(["_a", "$b$"]), "Given $x_1$ ≥ 4 & <y>"
    for body in Picture(replace(SCENE, legend=keys)), replace(CHART, legend=keys):
        assert {caption, "_a", "$b$"} <= texts(svg(body, caption=caption)).keys()
    assert "$b$" in texts(svg(CHART, legend=keys))


@pytest.mark.parametrize("labels", [[f"Cover type {n}" for n in range(7)], ["W" * 90, "a"], list(map(str, range(99)))])
@pytest.mark.parametrize("draw", [scene_figure, chart_figure])
def test_a_legend_and_a_long_caption_lie_within_the_figure_and_cover_nothing(draw, labels):
    caption = "Given " + " and ".join(f"measure_{n} ≥ 4000" for n in range(12))
    figure = draw(replace(SCENE if draw is scene_figure else CHART, legend=class_legend(labels)), caption=caption)
    figure.draw_without_rendering()
    assert " ".join(text.get_text() for text in figure.texts) == caption
    boxes = [part.get_window_extent() for part in (*figure.texts, figure.axes[0].get_legend(), figure.axes[0])]
    assert all(figure.bbox.padded(1).contains(*corner) for box in boxes for corner in box.corners())
    assert all(upper.y0 >= lower.y1 for upper, lower in pairwise(boxes))
