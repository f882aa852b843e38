"""Driving a lab as the app does, without a browser."""

import json
import re
from functools import cache
from html import unescape

from aitools_viz.labs.base.screen import screen
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.workspace.subjects import make_lab

builtin = cache(Data.of_builtin)


def opened(page, source="penguins", **state):
    lab = make_lab(page)
    lab.open(builtin(source) if isinstance(source, str) else source, state or None)
    return lab


def data_of(table, target):
    return Data("test.csv", table, target, "table = TABLE")


def drawn(lab):
    """All the parts of the page."""
    return {name: part for parts in screen(lab, in_app=True) for name, part in parts.items()}


def text(markup):
    """What a reader sees."""
    return unescape(re.sub("<[^>]*>", "", str(markup)))


def actions(markup, name):
    """The arguments of the clickable things that call this action."""
    calls = [json.loads(unescape(call)) for call in re.findall('data-action="([^"]*)"', str(markup))]
    return [call[1:] for call in calls if call[0] == name]


def scene(lab, tile=0):
    return lab.stage()[tile].body.scene


def run_code(lab, **names):
    exec(lab.code(), names)
    return names["model"]


def overlaps(scene):
    """The pairs of nodes and edge labels that cover each other."""
    boxes = [(node.id, node.x, node.y, node.width, node.height) for node in scene.nodes]
    boxes += [(edge.id, *edge.label_at, edge.label_width, 18) for edge in scene.edges if edge.label]
    return [
        (one[0], other[0])
        for index, one in enumerate(boxes)
        for other in boxes[:index]
        if abs(one[1] - other[1]) < (one[3] + other[3]) / 2 - 1e-6 and abs(one[2] - other[2]) < (one[4] + other[4]) / 2
    ]
