"""A compositional model's graph with its sets shaded, and its junction tree."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from string import ascii_uppercase

import networkx as nx
import numpy as np
from scipy.spatial import ConvexHull

from aitools_viz.core.compositional.chordal import decomposable_cover
from aitools_viz.core.compositional.structure import Set, Sets, format_names, format_structure, parents, separators
from aitools_viz.core.data.schema import Schema
from aitools_viz.graphs.layout import lay_out
from aitools_viz.graphs.marks import Box, Mark, Shape, Text, shorten, text_width
from aitools_viz.graphs.palette import class_color
from aitools_viz.graphs.plots import brief_label
from aitools_viz.graphs.scene import Edge, Node, Region, Scene, bounds_of

MOST_VARIABLES = 60
_ON_A_RING = 10
_DIAMETER = 34
_CAPTION_WIDTH = 126


def set_id(members: Set) -> str:
    return "set:" + ",".join(map(str, members))


@dataclass(frozen=True, eq=False)
class Naming:
    """What variables are called in structures: their own names if all are short, and else letters."""

    schema: Schema
    meanings: Mapping[Hashable, str] = field(default_factory=dict)

    @cached_property
    def short(self) -> list[str]:
        names = [str(name) for name in self.schema.names]
        if all(len(name) <= 3 for name in names) and len(set(names)) == len(names):
            return names
        return [ascii_uppercase[j % 26] + (str(j // 26) if j >= 26 else "") for j in range(len(names))]

    def caption(self, position: int) -> str:
        """What a letter stands for. Empty where the letter is all that is known."""
        name = self.schema.names[position]
        return self.meanings.get(name, "" if str(name) == self.short[position] else str(name))

    def structure(self, sets: Sequence[Set]) -> str:
        return format_structure(sets, self.short)


class StructureGraph:
    """The places suit the structure `guide`, and stay the same for every structure that is drawn."""

    def __init__(self, naming: Naming, guide: Sets, centre: Set = ()) -> None:
        self.naming = naming
        graph = nx.Graph()
        graph.add_nodes_from(range(len(naming.schema)))
        graph.add_edges_from(pair for members in guide for pair in combinations(members, 2))
        if len(graph) > MOST_VARIABLES:
            starts = centre or [max(graph, key=graph.degree)]
            nearest = [variable for layer in nx.bfs_layers(graph, list(starts)) for variable in layer]
            graph = graph.subgraph(nearest[: MOST_VARIABLES // 2])
        self.is_ring = len(naming.schema) <= _ON_A_RING
        self.places = _ring(graph) if self.is_ring else _spread_out(graph)

    def scene(
        self,
        sets: Sets,
        styles: Mapping[Set, Edge] | None = None,
        bars: Mapping[int, np.ndarray] | None = None,
        with_key: bool = False,
    ) -> Scene:
        """`styles` has edges to draw in place of the plain ones, or besides them. `bars` are variables' distributions.

        `with_key` lists what the letters stand for, where they have no captions.
        """
        naming, places = self.naming, self.places
        nodes = [self._node(j, None if bars is None else bars.get(j)) for j in places]
        pairs = dict.fromkeys(pair for members in sets for pair in combinations(sorted(members), 2))
        edges = {pair: Edge(*pair, thickness=2, color="muted") for pair in pairs} | dict(styles or {})
        shown = {pair: edge for pair, edge in edges.items() if all(j in places for j in pair)}
        for (a, b), edge in shown.items():
            edge.points = [places[a], places[b]]
            edge.label_at = tuple(np.mean(edge.points, axis=0))
        colors = _colors(sets)
        regions = [
            Region(
                set_id(members),
                self._shading(members, colors[members], index),
                f"The set {naming.structure([members])}",
            )
            for index, members in enumerate(sorted(dict.fromkeys(sets), key=len, reverse=True))
            if all(j in places for j in members)
        ]
        left, top, right, bottom = bounds_of(nodes, margin=18)
        if self.is_ring:
            regions.append(Region("captions", [mark for j in places for mark in self._caption(j, (bars or {}).get(j))]))
            side = _CAPTION_WIDTH if any(map(naming.caption, places)) else 90
            side += 24 if bars else 0
            left, right = left - side, right + side
        elif with_key and (named := [j for j in sorted(places) if naming.caption(j)]):
            lines = max(int((bottom - top) // 17), 1)
            texts = [shorten(f"{naming.short[j]}  {naming.caption(j)}", 170, 13) for j in named]
            key = [
                Text(right + 10 + i // lines * 180, top + 9 + i % lines * 17, text, 13, "muted", anchor="start")
                for i, text in enumerate(texts)
            ]
            regions.append(Region("key", key))
            right += 10 + 180 * -(-len(texts) // lines)
        return Scene(nodes, list(shown.values()), (left, top, right, bottom), str(id(self)), regions)

    def junction_tree(self, sets: Sets) -> Scene:
        """Each edge shows its separator. A structure that is not decomposable gets the tree of its cover."""
        cover = decomposable_cover(sets, len(self.naming.schema))
        tree, colors = nx.Graph(), _colors(sets)
        tree.add_nodes_from(members for members in cover if any(j in self.places for j in members))
        for members, shared, parent in zip(cover, separators(cover), parents(cover), strict=True):
            if shared and parent is not None and members in tree and cover[parent] in tree:
                tree.add_edge(cover[parent], members, label=shorten(format_names(shared, self.naming.short), 150))
        nodes, edges = {members: self._set_node(members, colors.get(members)) for members in tree}, []
        parts = [tree.subgraph(part) for part in nx.connected_components(tree) if len(part) > 1]
        for part in parts:
            for upper, lower in nx.bfs_edges(tree, min(nx.center(part))):
                label = tree.edges[upper, lower]["label"]
                edges.append(Edge(set_id(upper), set_id(lower), label, 2, tooltip=f"The two sets share {label}"))
        linked, alone = (
            [node for members, node in nodes.items() if bool(tree.degree[members]) == wanted]
            for wanted in (True, False)
        )
        lay_out(linked, edges)
        _shelve(alone, bounds_of(linked, edges) if linked else (0, 0, 0, 0))
        return Scene([*linked, *alone], edges, bounds_of([*linked, *alone], edges, 14), str(id(self)))

    def _node(self, position: int, shares: np.ndarray | None) -> Node:
        letter, caption = self.naming.short[position], self.naming.caption(position)
        variable = self.naming.schema[position]
        lines = (
            [] if shares is None else [f"{variable.text(code)}: {shares[code]:.1%}" for code in np.argsort(-shares)[:6]]
        )
        tooltip = "\n".join([f"{letter}: {caption}" if caption else letter, *lines])
        is_inside = shares is not None and not self.is_ring
        marks: list[Mark] = [
            Text(0, -7 if is_inside else 0, letter, 17 if len(letter) < 3 and not is_inside else 13, bold=True)
        ]
        if shares is not None and is_inside:
            marks += _bars(shares, -11, 1, 22, 10)
        x, y = self.places[position]
        width = max(_DIAMETER, text_width(letter, 13, True) + 8)
        return Node(position, width, _DIAMETER, marks, tooltip, _DIAMETER / 2, stroke="ink", x=x, y=y)

    def _caption(self, position: int, shares: np.ndarray | None) -> list[Mark]:
        x, y = self.places[position]
        side, anchor = (1, "start") if x >= 0 else (-1, "end")
        # Near the top and the bottom, the shading reaches further sideways.
        x, y = (x + side * 42, y + np.sign(y) * 6) if abs(y) > abs(x) else (x + side * 35, y)
        words = self.naming.caption(position).split(" ")
        half = (len(words) + 1) // 2 if text_width(" ".join(words), 13) > _CAPTION_WIDTH else len(words)
        lines = [shorten(line, _CAPTION_WIDTH, 13) for line in (" ".join(words[:half]), " ".join(words[half:])) if line]
        top = y - 8 * (len(lines) - 1 + (shares is not None))
        marks: list[Mark] = [Text(x, top + 16 * i, line, 13, "muted", anchor=anchor) for i, line in enumerate(lines)]
        if shares is not None:
            top += 16 * len(lines)
            label = brief_label(self.naming.schema[position].text(int(shares.argmax())), 80, 13)
            marks += _bars(shares, x if side > 0 else x - 30, top - 8, 30, 15)
            marks.append(Text(x + side * 34, top, f"{label}: {shares.max():.0%}", 13, "accent", True, anchor))
        return marks

    def _shading(self, members: Set, color: str, index: int) -> list[Mark]:
        turns = np.linspace(0, 2 * np.pi, 20, endpoint=False)
        # Sets that share a variable get different margins, so that each outline shows.
        circle = (30 - 3 * (index % 3)) * np.column_stack([np.cos(turns), np.sin(turns)])
        points = np.vstack([circle + self.places[j] for j in members])
        outline = points[ConvexHull(points).vertices].tolist()
        outline.append(outline[0])
        return [Shape(outline, fill=color, opacity=0.16), Shape(outline, stroke=color, thickness=1.3, opacity=0.8)]

    def _set_node(self, members: Set, color: str | None) -> Node:
        names = format_names(members, self.naming.short)
        text = shorten(names, 220, 15, True)
        width = max(text_width(text, 15, True) + 20, 36)
        marks: list[Mark] = [
            Box(-width / 2, -16, width, 32, color or "paper", radius=16, opacity=0.16),
            Text(0, 0, text, 15, bold=True),
        ]
        return Node(
            set_id(members), width, 32, marks, f"The set ({names})", 16, stroke=color or "line", dashed=not color
        )


def _bars(shares: np.ndarray, left: float, top: float, width: float, height: float) -> list[Mark]:
    step = width / len(shares)
    bars = [
        Box(left + code * step, top + height * (1 - share), step * 0.85, height * share, "accent")
        for code, share in enumerate(shares)
        if share > 0.005
    ]
    return [Box(left, top, width, height, "rule", opacity=0.6), *bars]


def _colors(sets: Sets) -> dict[Set, str]:
    """A set keeps its colour from step to step, unless another has taken it."""
    codes: dict[Set, int] = {}
    for members in sorted(sets):
        wish = sum((j + 1) ** 2 for j in members) + len(members)
        codes[members] = next((code % 9 for code in range(wish, wish + 9) if code % 9 not in codes.values()), wish % 9)
    return {members: class_color(code) for members, code in codes.items()}


def _ring(graph: nx.Graph) -> dict[int, tuple[float, float]]:
    """Neighbours sit side by side. No variable is at the very top or bottom, so its caption has a side to go to."""
    order = list(nx.utils.cuthill_mckee_ordering(graph))
    order = [
        j for part in nx.connected_components(graph) for j in nx.dfs_preorder_nodes(graph, min(part, key=order.index))
    ]
    seats = len(order) + len(order) % 2
    turns = 2 * np.pi * (np.arange(len(order)) + 0.5) / seats
    return {j: (-108 * float(np.sin(turn)), -108 * float(np.cos(turn))) for j, turn in zip(order, turns, strict=True)}


def _spread_out(graph: nx.Graph) -> dict[int, tuple[float, float]]:
    lengths = dict(nx.shortest_path_length(graph))
    apart = 1 + max(max(own.values()) for own in lengths.values()) / 2
    distances = {a: {b: lengths[a].get(b, apart) for b in graph} for a in graph}
    points = np.array(list(nx.kamada_kawai_layout(graph, dist=distances).values()))
    # The longer axis goes across, as the screen's does.
    points = (points - points.mean(axis=0)) @ np.linalg.svd(points - points.mean(axis=0))[2].T
    points *= np.array([52, 32]) * np.sqrt(len(points)) / np.maximum(np.abs(points).max(axis=0), 1e-9)
    points += np.random.default_rng(0).normal(0, 0.1, points.shape)
    for _ in range(200):
        gaps = points[:, None] - points
        lengths_now = np.linalg.norm(gaps, axis=2) + np.eye(len(points)) * 1e9
        points += (gaps * (np.maximum(58 - lengths_now, 0) / lengths_now / 2)[..., None]).sum(axis=1)
    return {j: (float(x), float(y)) for j, (x, y) in zip(graph, points, strict=True)}


def _shelve(nodes: list[Node], above: tuple[float, float, float, float]) -> None:
    """Put the sets that share nothing in rows under the tree."""
    left, _, right, y = above
    room = max(right - left, 250)
    rows: list[list[Node]] = [[]]
    for node in nodes:
        if sum(other.width + 10 for other in rows[-1]) + node.width > room:
            rows.append([])
        rows[-1].append(node)
    for row in rows:
        x = (left + right - sum(node.width + 10 for node in row)) / 2
        for node in row:
            node.x, node.y, x = x + 5 + node.width / 2, y + 22, x + node.width + 10
        y += 42
