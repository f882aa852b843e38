"""A compositional model's graph with its sets shaded."""

from collections.abc import Mapping
from itertools import combinations

import networkx as nx
import numpy as np
from scipy.spatial import ConvexHull

from aitools_viz.core.compositional.structure import Set, Sets
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.marks import Box, Mark, Point, Shape, Text
from aitools_viz.graphs.naming import Naming, set_colors, set_id
from aitools_viz.graphs.placing import clear_route, nearest_part, on_a_ring, spread_out
from aitools_viz.graphs.plots import brief_label
from aitools_viz.graphs.scene import Edge, Node, Region, Scene, bounds_of

MOST_VARIABLES = 60
_ON_A_RING = 10
_MOST_CAPTIONS = 18
_DIAMETER = 34
_CAPTION_WIDTH = 126


class StructureGraph:
    """The places suit the structure `guide`, and stay the same for every structure that is drawn.

    Of a wide table it shows the variables around `centre`. Unless it `is_roomy`, many variables go without captions.
    """

    def __init__(self, naming: Naming, guide: Sets, centre: Set = (), is_roomy: bool = False) -> None:
        self.naming = naming
        graph = nx.Graph()
        graph.add_nodes_from(range(len(naming.schema)))
        graph.add_edges_from(pair for members in guide for pair in combinations(members, 2))
        if len(graph) > MOST_VARIABLES:
            graph = nearest_part(graph, centre, MOST_VARIABLES if is_roomy else MOST_VARIABLES // 2)
        self.is_ring = len(graph) <= _ON_A_RING
        self.has_captions = is_roomy or len(graph) <= _MOST_CAPTIONS
        width, slack, aspect = (170, 1.15, 1.35) if is_roomy else (_CAPTION_WIDTH, 1.0, 1.8)
        self._below = {
            j: shorten(naming.caption(j), width, 13, among=naming.schema.names)
            if self.has_captions and not self.is_ring
            else ""
            for j in graph
        }
        rooms = [(max(text_width(text, 13) + 8, 52), 58 if text else 52) for text in self._below.values()]
        self.places = on_a_ring(graph) if self.is_ring else spread_out(graph, slack * np.array(rooms), aspect)
        self._routes: dict[tuple[int, int], list[Point]] = {}

    @property
    def part_shown(self) -> str:
        """Such as "30 of 80 variables", and empty when all are."""
        whole = len(self.naming.schema)
        return "" if len(self.places) == whole else f"{len(self.places)} of {whole:,} variables"

    def scene(
        self, sets: Sets, styles: Mapping[Set, Edge] | None = None, bars: Mapping[int, np.ndarray] | None = None
    ) -> Scene:
        """`styles` has edges to draw over or beside the plain ones. `bars` are variables' distributions."""
        naming, places = self.naming, self.places
        nodes = [self._node(j, None if bars is None else bars.get(j)) for j in places]
        pairs = dict.fromkeys(pair for members in sets for pair in combinations(sorted(members), 2))
        edges = {pair: Edge(*pair, thickness=2, color="muted") for pair in pairs} | dict(styles or {})
        shown = {pair: edge for pair, edge in edges.items() if all(j in places for j in pair)}
        for (a, b), edge in shown.items():
            edge.points = self._route(a, b)
        colors = set_colors(sets)
        regions = [
            Region(
                set_id(members),
                self._shading(members, colors[members], index, min(1, 20 / len(sets)) ** 0.5),
                naming.tooltip(members),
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
        elif any(self._below.values()):
            halves = [(places[j][0], text_width(text, 13) / 2 + 6) for j, text in self._below.items()]
            left, right = min(left, *(x - half for x, half in halves)), max(right, *(x + half for x, half in halves))
        return Scene(nodes, list(shown.values()), (left, top, right, bottom), str(id(self)), regions)

    def _route(self, a: int, b: int) -> list[Point]:
        if (a, b) not in self._routes:
            ends = [self.places[a], self.places[b]]
            others = np.array([place for j, place in self.places.items() if j not in (a, b)])
            self._routes[a, b] = ends if self.is_ring else clear_route(ends[0], ends[1], others, _DIAMETER / 2 + 7)
        return self._routes[a, b]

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
        if text := self._below[position]:
            room = text_width(text, 13) + 4
            marks += [Box(-room / 2, 19, room, 15, "paper", radius=4, opacity=0.85), Text(0, 26, text, 13)]
        x, y = self.places[position]
        width = max(_DIAMETER, text_width(letter, 13, True) + 8)
        return Node(position, width, _DIAMETER, marks, tooltip, _DIAMETER / 2, stroke="ink", x=x, y=y)

    def _caption(self, position: int, shares: np.ndarray | None) -> list[Mark]:
        x, y = self.places[position]
        side, anchor = (1, "start") if x >= 0 else (-1, "end")
        # Near the top and the bottom, the shading reaches further sideways.
        x, y = (x + side * 42, y + np.sign(y) * 6) if abs(y) > abs(x) else (x + side * 35, y)
        caption = shorten(self.naming.caption(position), 1.7 * _CAPTION_WIDTH, 13, among=self.naming.schema.names)
        words = caption.split(" ")
        halves = [(" ".join(words[:n]), " ".join(words[n:])) for n in range(1, len(words))]
        is_long = halves and text_width(caption, 13) > _CAPTION_WIDTH
        parts = min(halves, key=lambda pair: max(map(text_width, pair))) if is_long else [caption]
        lines = [shorten(line, _CAPTION_WIDTH, 13, among=self.naming.schema.names) for line in parts if line]
        top = y - 8 * (len(lines) - 1 + (shares is not None))
        marks: list[Mark] = [Text(x, top + 16 * i, line, 13, "muted", anchor=anchor) for i, line in enumerate(lines)]
        if shares is not None:
            top += 16 * len(lines)
            label = brief_label(self.naming.schema[position].text(int(shares.argmax())), 80, 13)
            marks += _bars(shares, x if side > 0 else x - 30, top - 8, 30, 15)
            marks.append(Text(x + side * 34, top, f"{label}: {shares.max():.0%}", 13, "accent", True, anchor))
        return marks

    def _shading(self, members: Set, color: str, index: int, strength: float) -> list[Mark]:
        turns = np.linspace(0, 2 * np.pi, 20, endpoint=False)
        # Sets that share a variable get different margins, so that each outline shows.
        circle = (30 - 3 * (index % 3)) * np.column_stack([np.cos(turns), np.sin(turns)])
        points = np.vstack([circle + self.places[j] for j in members])
        outline = points[ConvexHull(points).vertices].tolist()
        outline.append(outline[0])
        return [
            Shape(outline, fill=color, opacity=0.16 * strength),
            Shape(outline, stroke=color, thickness=1.3, opacity=0.8 * strength),
        ]


def _bars(shares: np.ndarray, left: float, top: float, width: float, height: float) -> list[Mark]:
    step = width / len(shares)
    bars = [
        Box(left + code * step, top + height * (1 - share), step * 0.85, height * share, "accent")
        for code, share in enumerate(shares)
        if share > 0.005
    ]
    return [Box(left, top, width, height, "rule", opacity=0.6), *bars]
