"""Where the variables of an undirected graph go."""

from collections.abc import Sequence
from itertools import product

import networkx as nx
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from aitools_viz.graphs.marks import Point

_RING_RADIUS = 108
_BOWS = np.array([0, 15, -15, 30, -30, 45, -45, 65, -65, 90, -90])
_UNEVEN_BOWS = np.array(sorted(product(range(-160, 161, 20), repeat=2), key=lambda bows: bows[0] ** 2 + bows[1] ** 2))


def nearest_part(graph: nx.Graph, centre: Sequence[int], most: int) -> nx.Graph:
    """At most `most` variables: those nearest to `centre`, and then those of the largest other components."""
    chosen = [variable for layer in nx.bfs_layers(graph, list(centre)) for variable in layer] if centre else []
    for part in sorted(nx.connected_components(graph), key=len, reverse=True):
        if len(chosen) < most and part.isdisjoint(centre):
            chosen += nx.bfs_tree(graph, max(sorted(part), key=graph.degree))
    return graph.subgraph(chosen[:most])


def on_a_ring(graph: nx.Graph) -> dict[int, Point]:
    """Neighbours sit side by side. No variable is at the very top or bottom, so its caption has a side to go to."""
    order = list(nx.utils.cuthill_mckee_ordering(graph))
    order = [
        j for part in nx.connected_components(graph) for j in nx.dfs_preorder_nodes(graph, min(part, key=order.index))
    ]
    seats = len(order) + len(order) % 2
    turns = 2 * np.pi * (np.arange(len(order)) + 0.5) / seats
    points = -_RING_RADIUS * np.column_stack([np.sin(turns), np.cos(turns)])
    return {j: (x, y) for j, (x, y) in zip(order, points.tolist(), strict=True)}


def spread_out(graph: nx.Graph, cell: Point, aspect: float, spare: float) -> dict[int, Point]:
    """Neighbours lie near each other, each in a `cell` of its own, of this width and height.

    The cells are laid like bricks, `spare` times as many as there are variables, in a block of about that `aspect`.
    """
    lengths = dict(nx.shortest_path_length(graph))
    apart = 1 + max(max(own.values()) for own in lengths.values()) / 2
    distances = {a: {b: lengths[a].get(b, apart) for b in graph} for a in graph}
    points = np.array(list(nx.kamada_kawai_layout(graph, dist=distances).values()))
    # The longer axis goes across, as the screen's does.
    points -= points.mean(axis=0)
    points = points @ np.linalg.svd(points)[2].T
    cells = _bricks(int(np.ceil(spare * len(graph))), cell, aspect)
    points = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9) * cells.max(axis=0)
    taken = linear_sum_assignment(cdist(points, cells, "sqeuclidean"))[1]
    taken = _untangled(taken, cells, nx.to_numpy_array(graph))
    return {j: (x, y) for j, (x, y) in zip(graph, cells[taken].tolist(), strict=True)}


def _bricks(count: int, cell: Point, aspect: float) -> np.ndarray:
    """The centres of at least `count` cells. Every other row has one fewer, and is moved by half a cell."""
    width, height = cell

    def rows(columns: int) -> int:
        return int(np.ceil(count / (columns - 0.5)))

    columns = min(range(2, count + 2), key=lambda columns: max(columns * width / aspect, rows(columns) * height))
    return np.array([
        ((column + row % 2 / 2) * width, row * height)
        for row in range(rows(columns))
        for column in range(columns - row % 2)
    ])  # fmt: skip


def _untangled(taken: np.ndarray, cells: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """Swap the contents of two cells, for as long as that shortens the edges."""
    count, lengths = len(taken), cdist(cells, cells) ** 1.5
    # The empty cells hold variables without edges.
    order, linked = np.r_[taken, np.setdiff1d(np.arange(len(cells)), taken)], np.pad(linked, (0, len(cells) - count))
    for _ in range(4 * count):
        apart = lengths[np.ix_(order, order)]
        costs = linked @ apart
        moved = costs - costs.diagonal()[:, None]
        changes = moved + moved.T + 2 * linked * apart
        if changes.min() > -1e-6:
            break
        a, b = np.unravel_index(changes.argmin(), changes.shape)
        order[[a, b]] = order[[b, a]]
    return order[:count]


def clear_route(start: Point, end: Point, others: np.ndarray, clearance: float) -> list[Point]:
    """A straight line, or where that would pass behind one of the `others`, the least bow that does not."""
    a, b = np.array(start), np.array(end)
    across = np.array([a[1] - b[1], b[0] - a[0]]) / np.linalg.norm(b - a)
    t, every = np.linspace(0, 1, 40)[:, None], np.vstack([others, a, b])
    low, high = every.min(axis=0) - clearance - 4, every.max(axis=0) + clearance + 4
    # A cubic Bézier curve whose two handles are moved sideways: by the same distance, or failing that by any two.
    for bows in np.column_stack([_BOWS, _BOWS]), _UNEVEN_BOWS:
        curves = a + t * (b - a) + 3 * t * (1 - t) * (bows @ np.hstack([1 - t, t]).T)[:, :, None] * across
        gaps = np.linalg.norm(curves[:, :, None] - others, axis=3).min(axis=(1, 2), initial=np.inf)
        # Of those that are clear, one that stays in the picture.
        marks = np.minimum(gaps, clearance) - ((curves < low) | (curves > high)).any(axis=(1, 2))
        if marks.max() >= clearance:
            break
    if not (bow := bows[marks.argmax()]).any():
        return [start, end]
    first, second = ((a + (place + 1) / 3 * (b - a) + bow[place] * across).tolist() for place in (0, 1))
    return [start, (first[0], first[1]), (second[0], second[1]), end]
