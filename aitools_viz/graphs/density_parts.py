"""The parts that a density is a mixture of, and their boxes in its picture: a tree's leaves, or a sum's children."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from aitools_viz.core.circuits import kinds
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.generative.joint import Joint
from aitools_viz.core.trees.domains import Domains
from aitools_viz.core.trees.tree import LEAF
from aitools_viz.graphs.chart import Boxes, Labels, Layer, Line
from aitools_viz.graphs.density import DensityView, Side

Span = tuple[float, float]
Outline = list[tuple[Span, Span]]
"""Rectangles, each as (left, right) and (bottom, top)."""
BOX_SHARE = 0.95
_MOST_BOXES, _MOST_PIECES, _MOST_NAMED = 80, 16, 6


@dataclass(frozen=True, eq=False)
class Parts:
    """Edges of the circuit, of which a draw takes at most one. `nodes` has their ends in a tree or circuit."""

    edges: np.ndarray
    nodes: np.ndarray
    outlines: Callable[[np.ndarray], list[Outline]]
    """Of any nodes of that tree or circuit."""


def leaves_of(view: DensityView, joint: Joint, index: int) -> Parts:
    """The leaves of one tree, in the circuit of its forest. A box is what the splits above it leave of x and y."""
    arrays, tree = view.plane.arrays, joint.trees[index]
    ends = np.append(0, arrays.children_of(arrays.root) + 1)
    own = np.arange(ends[index], ends[index + 1])
    splits = own[arrays.kind[own] == kinds.SUM_SPLIT]
    edges = np.full(len(tree), arrays.edge_start[arrays.root] + index)
    edges[tree.left[arrays.origin[splits], None] + np.arange(2)] = arrays.edge_start[splits, None] + np.arange(2)
    domains, leaves = Domains.of(tree, joint.features), np.flatnonzero(tree.kind == LEAF)

    def spans(side: Side, node: int) -> list[Span]:
        if side.cells.position == joint.target:
            return [side.limits]
        variable, j = side.variable, int(joint.columns.searchsorted(side.cells.position))
        if not isinstance(variable, ContinuousVariable):
            return _runs(domains.labels(j)[node])
        low, high = domains.low[node, j], domains.high[node, j]
        if len(few := variable.few_values):
            return _runs((low <= few) & (few < high))
        low, high = max(low, side.limits[0]), min(high, side.limits[1])
        return [(low, high)] * bool(low < high)

    def outlines(nodes: np.ndarray) -> list[Outline]:
        across, up = view.sides
        return [list(islice(product(spans(across, node), spans(up, node)), _MOST_PIECES)) for node in nodes]

    return Parts(edges[leaves], leaves, outlines)


def children_of(view: DensityView, path: Iterable[int]) -> tuple[int | None, Parts]:
    """The first sum on a path up the circuit that bears on x or y, or else the first such below, and its children.

    A box holds the middle `BOX_SHARE` of each of the two variables in its node.
    """
    arrays = view.plane.arrays

    def bearing(nodes: Iterable[int]) -> list[int]:
        return [node for node in nodes if kinds.IS_INNER[arrays.kind[node]] and view.plane.bears_on(node)]

    waiting = bearing(path)
    for node in waiting:
        if kinds.IS_SUM[arrays.kind[node]] and len(arrays.children_of(node)) > 1:
            break
        waiting += bearing(arrays.children_of(node).tolist())
    else:
        node = -1

    def outlines(nodes: np.ndarray) -> list[Outline]:
        across, up = (
            [_middle(side, own) for own in view.plane.marginals(k, nodes)] for k, side in enumerate(view.sides)
        )
        return [[pair] for pair in zip(across, up, strict=True)]

    edges = np.arange(*arrays.edge_start[node : node + 2]) if node >= 0 else np.arange(0)
    return (node if node >= 0 else None), Parts(edges, arrays.children[edges], outlines)


def box_layers(
    view: DensityView, parts: Parts, noun: str, keys: np.ndarray, selected: int | None = None, action: str = ""
) -> list[Layer]:
    """The boxes of the heaviest parts that the evidence leaves, and the outline of the node `selected`.

    `keys` are the parts' numbers on the screen. Small boxes lie over large ones, so that they can be clicked.
    """
    weights = view.plane.weights(parts.edges)
    shown = np.argsort(-weights, kind="stable")[: min(np.count_nonzero(weights), _MOST_BOXES)]
    outlines = parts.outlines(parts.nodes[shown])
    pieces = [(part, *across, *up) for part, own in zip(shown, outlines, strict=True) for across, up in own]
    pieces.sort(key=lambda box: (-(box[2] - box[1]) * (box[4] - box[3]), weights[box[0]]))
    layers: list[Layer] = []
    if pieces:
        part, left, right, bottom, top = map(np.array, zip(*pieces, strict=True))
        tips = [f"{noun.capitalize()} {keys[own]}: weight {weights[own]:.1%}" for own in part]
        thickness = 1.6 if len(shown) <= _MOST_NAMED else 0.7
        layers.append(Boxes(left, right, bottom, top, "accent", 0, "muted", thickness, tips, keys[part], action))
        if len(shown) <= _MOST_NAMED:
            layers += _names(view, [f"{noun} {keys[own]}" for own in part], np.array(pieces)[:, 1:])
    for across, up in [] if selected is None else parts.outlines(np.array([selected]))[0]:
        layers.append(Line(np.take(across, [0, 1, 1, 0, 0]), np.take(up, [0, 0, 1, 1, 0]), "accent", 3.5))
    return layers


def _names(view: DensityView, texts: list[str], boxes: np.ndarray) -> list[Labels]:
    """Each in a corner that is free, and that no other box has. `boxes` has rows of (left, right, bottom, top)."""
    width, height = (np.ptp(side.limits) for side in view.sides)
    placed: list[Labels] = []
    for text, box in zip(texts, boxes, strict=True):
        if box[1] - box[0] < 0.14 * width or box[3] - box[2] < 0.08 * height:
            continue
        for across, up in (0, 3), (1, 3), (0, 2), (1, 2):
            # Its middle, about.
            x, y = box[across] + (0.07 - 0.14 * across) * width, box[up] + (0.045 if up == 2 else -0.045) * height
            is_own = np.count_nonzero((boxes[:, [across, up]] == box[[across, up]]).all(axis=1)) == 1
            if is_own and all(abs(x - own.x) > 0.13 * width or abs(y - own.y) > 0.08 * height for own in placed):
                placed.append(Labels(x, y, text))
                break
    return placed


def _runs(is_in: np.ndarray) -> list[Span]:
    changes = np.flatnonzero(np.diff(np.concatenate([[0], is_in, [0]]))) - 0.5
    return list(zip(changes[::2], changes[1::2], strict=True))


def _middle(side: Side, masses: np.ndarray) -> Span:
    if not masses.any():
        return side.limits
    first, last = (masses.cumsum() / masses.sum()).searchsorted([(1 - BOX_SHARE) / 2, (1 + BOX_SHARE) / 2])
    return side.places[first], side.places[last + 1]
