"""A compositional model's graph with its sets shaded."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
from scipy.spatial import ConvexHull

from aitools_viz.core.compositional.chordal import edges as edges_of
from aitools_viz.core.compositional.structure import Set, Sets, nontrivial
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.marks import Box, Mark, Point, Shape, Text
from aitools_viz.graphs.naming import Naming, set_colors, set_id
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.placing import clear_route, nearest_part, on_a_ring, spread_out
from aitools_viz.graphs.plots import brief_label
from aitools_viz.graphs.scene import Edge, Node, Region, Scene, bounds_of

MOST_VARIABLES = 60
ON_A_RING = 10
_MOST_CAPTIONS = 40
_DIAMETER, _SMALL_DIAMETER = 34, 21
_CAPTION_WIDTH = 126
_MARGINS = 22, 26.5, 31, 35.5
"""How far outlines lie from the centres of their variables, where those have the full diameter."""


class StructureGraph:
    """The places suit the structure `guide`, and stay the same for every structure that is drawn.

    Of a wide table it shows the variables around `centre`. Over 40 have captions only if it `is_roomy`.
    """

    def __init__(self, naming: Naming, guide: Sets, centre: Set = (), is_roomy: bool = False) -> None:
        self.naming = naming
        graph = nx.Graph()
        graph.add_nodes_from(range(len(naming.schema)))
        graph.add_edges_from(pair for members in guide for pair in combinations(members, 2))
        if len(graph) > MOST_VARIABLES:
            graph = nearest_part(graph, centre, MOST_VARIABLES if is_roomy else MOST_VARIABLES // 2)
        self.is_ring = len(graph) <= ON_A_RING
        is_named = not self.is_ring and (is_roomy or len(graph) <= _MOST_CAPTIONS)
        # The more names share a small picture, the less room has each.
        width = 190 if is_roomy else min(160, 2700 / len(graph)) if len(graph) < 30 else 90
        self._below = {
            j: shorten(naming.caption(j), width, among=naming.schema.names) if is_named else "" for j in graph
        }
        is_whole = len(graph) == len(naming.schema)
        uncut = sum(text == naming.caption(j) for j, text in self._below.items())
        # Otherwise the page needs a list of what the letters stand for.
        self.has_captions = self.is_ring or is_roomy or (is_whole and uncut >= 0.75 * len(graph))
        widest = max(map(text_width, self._below.values()))
        self._diameter = _SMALL_DIAMETER if widest else _DIAMETER
        cell = max(widest + 2, 62 if is_roomy else 54), 66 if is_roomy else 44 if widest else 48
        aspect, spare = (1.35, 1.7) if is_roomy else (1.7, 1.3)
        self.places = on_a_ring(graph) if self.is_ring else spread_out(graph, cell, aspect, spare)
        self._routes: dict[tuple[int, int], list[Point]] = {}

    @property
    def part_shown(self) -> str:
        """Such as "30 of 80 variables", and empty when all are."""
        whole = len(self.naming.schema)
        return "" if len(self.places) == whole else f"{len(self.places)} of {whole:,} variables"

    def scene(
        self, sets: Sets, styles: Mapping[Set, Edge] | None = None, bars: Mapping[int, np.ndarray] | None = None
    ) -> Scene:
        """`styles` has edges to draw over or beside the plain ones. `bars` are variables' distributions.

        A trivial set changes nothing, so it has no edge and no outline.
        """
        naming, places, colors, sets = self.naming, self.places, set_colors(sets), nontrivial(sets)
        nodes = [self._node(j, None if bars is None else bars.get(j)) for j in places]
        pairs = dict.fromkeys(pair for members in sets for pair in combinations(sorted(members), 2))
        edges = {pair: Edge(*pair, thickness=2, color="muted") for pair in pairs} | dict(styles or {})
        shown = {pair: edge for pair, edge in edges.items() if all(j in places for j in pair)}
        for (a, b), edge in shown.items():
            edge.points = self._route(a, b)
            x, y = np.average(edge.points, axis=0, weights=(1, 3, 3, 1) if len(edge.points) == 4 else None)
            edge.label_at = float(x), float(y)
        margins = _margins(sets)
        # Many shadings would drown the edges and the names.
        strength = min(1, (20 if self.is_ring else 6) / len(sets)) ** 0.5
        regions = [
            Region(
                set_id(members),
                self._shading(members, colors[members], margins[members], strength),
                naming.tooltip(members),
            )
            for members in sorted(sets, key=len, reverse=True)
            if all(j in places for j in members)
        ]
        left, top, right, bottom = bounds_of(nodes, margin=self._diameter / 2 + 4)
        if self.is_ring:
            regions.append(Region("captions", [mark for j in places for mark in self._caption(j, (bars or {}).get(j))]))
            side = _CAPTION_WIDTH if any(map(naming.caption, places)) else 90 if bars else 24
            side += 24 if bars else 0
            left, right = left - side, right + side
        elif any(self._below.values()):
            halves = [(places[j][0], text_width(text) / 2 + 2) for j, text in self._below.items()]
            left, right = min(left, *(x - half for x, half in halves)), max(right, *(x + half for x, half in halves))
            # For the last captions, and for bars beside a variable.
            right, bottom = max(right, *(node.x + node.width / 2 + 28 for node in nodes)), bottom + 6
        return Scene(nodes, list(shown.values()), (left, top, right, bottom), str(id(self)), regions)

    def against(self, sets: Sets, truth: Sets) -> Scene:
        """The edges that were found, missed and added. Each kind has its own stroke as well as its colour."""
        ours, theirs = edges_of(nontrivial(sets)), edges_of(nontrivial(truth))
        kinds = {
            Key("found", "good", "line"): (ours & theirs, 4.5),
            Key("missed", "ink", "dashed"): (theirs - ours, 2.2),
            Key("extra", "bad", "line"): (ours - theirs, 2.2),
        }
        short = self.naming.short
        styles: dict[Set, Edge] = {
            (a, b): Edge(a, b, "", thickness, key.color, key.marker == "dashed", f"{short[a]}–{short[b]}: {key.label}")
            for key, (pairs, thickness) in kinds.items()
            for a, b in sorted(pairs)
        }
        scene = self.scene(sets, styles)
        scene.regions = [region for region in scene.regions if not region.tooltip]
        scene.legend = [replace(key, label=f"{len(pairs):,} {key.label}") for key, (pairs, _) in kinds.items()]
        return scene

    def _route(self, a: int, b: int) -> list[Point]:
        if (a, b) not in self._routes:
            ends = [self.places[a], self.places[b]]
            others = np.array([place for j, place in self.places.items() if j not in (a, b)])
            self._routes[a, b] = ends if self.is_ring else clear_route(ends[0], ends[1], others, self._diameter / 2 + 8)
        return self._routes[a, b]

    def _node(self, position: int, shares: np.ndarray | None) -> Node:
        letter, caption = self.naming.short[position], self.naming.caption(position)
        variable = self.naming.schema[position]
        lines = (
            [] if shares is None else [f"{variable.text(code)}: {shares[code]:.1%}" for code in np.argsort(-shares)[:6]]
        )
        tooltip = "\n".join([f"{letter}: {caption}" if caption else letter, *lines])
        diameter, is_small = self._diameter, self._diameter == _SMALL_DIAMETER
        is_inside = shares is not None and not self.is_ring and not is_small
        size = 12 if is_small else 17 if len(letter) < 3 and not is_inside else 13
        width = max(diameter, text_width(letter, size, True) + (4 if is_small else 8))
        marks: list[Mark] = [Text(0, -7 if is_inside else 0, letter, size, bold=True)]
        if shares is not None and not self.is_ring:
            marks += _bars(shares, -11, 1, 22, 10) if is_inside else _bars(shares, width / 2 + 2, -8, 24, 15)
        if text := self._below[position]:
            room, top = text_width(text) - 2, diameter / 2 + 1
            marks += [Box(-room / 2, top, room, 14, "paper", radius=4, opacity=0.75), Text(0, top + 7, text)]
        x, y = self.places[position]
        return Node(position, width, diameter, marks, tooltip, diameter / 2, stroke="ink", x=x, y=y)

    def _caption(self, position: int, shares: np.ndarray | None) -> list[Mark]:
        x, y = self.places[position]
        side, anchor = (1, "start") if x >= 0 else (-1, "end")
        # Near the top and the bottom, the shading reaches further sideways.
        x, y = (x + side * 46, y + np.sign(y) * 8) if abs(y) > abs(x) else (x + side * 39, y)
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

    def _shading(self, members: Set, color: str, margin: float, strength: float) -> list[Mark]:
        turns = np.linspace(0, 2 * np.pi, 32, endpoint=False)
        circle = self._diameter / _DIAMETER * margin * np.column_stack([np.cos(turns), np.sin(turns)])
        points = np.vstack([circle + self.places[j] for j in members])
        outline = points[ConvexHull(points).vertices].tolist()
        outline.append(outline[0])
        # The outline carries the colour. Fills that were any stronger would blend into mud where sets overlap.
        return [
            Shape(outline, fill=color, opacity=0.045 * strength),
            Shape(outline, stroke=color, thickness=2.4 if self.is_ring else 1.6, opacity=strength),
        ]


def _margins(sets: Sets) -> dict[Set, float]:
    """Sets that share a variable pass it at different distances, the smaller inside, like lines on a transit map."""
    taken: defaultdict[int, Counter[float]] = defaultdict(Counter)
    margins = {}
    for members in sorted(sets, key=len):
        margins[members] = min(_MARGINS, key=lambda margin: sum(taken[j][margin] for j in members))
        for j in members:
            taken[j][margins[members]] += 1
    return margins


def _bars(shares: np.ndarray, left: float, top: float, width: float, height: float) -> list[Mark]:
    step = width / len(shares)
    bars = [
        Box(left + code * step, top + height * (1 - share), step * 0.85, height * share, "accent")
        for code, share in enumerate(shares)
        if share > 0.005
    ]
    return [Box(left, top, width, height, "rule", opacity=0.6), *bars]
