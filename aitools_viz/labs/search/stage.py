"""The Search lab's pictures of one structure: its graph, and beside it its junction tree or its arrows."""

from collections.abc import Hashable
from copy import copy
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np

from aitools_viz.core.compositional.chordal import edges
from aitools_viz.core.compositional.structure import Set, Sets, links, rip_violation
from aitools_viz.core.questions.density import posteriors
from aitools_viz.graphs.arrows import arrow_scene
from aitools_viz.graphs.junctions import junction_scene
from aitools_viz.graphs.naming import set_id
from aitools_viz.graphs.pairs import pair_styles
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.scene import Edge, Focus, Scene, edge_id
from aitools_viz.labs.base.controls import segments
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Picture, Tile
from aitools_viz.labs.html.markup import button, join, tag
from aitools_viz.labs.panels.evidence import given
from aitools_viz.labs.search.state import SearchState


def structure_tiles(lab: SearchState) -> list[Tile]:
    graph, sets, refusal = lab.graph(), lab.sets(), lab.refusal()
    composed = sets if lab.rows else sets[: lab.at + 1]
    shows_bars = lab.open_panel == "evidence" and lab.can_answer
    styles, legend = _pair_styles(lab, composed) or _cut_styles(lab)
    scene = graph.scene(
        composed,
        _with_last_move(lab, {pair: copy(own) for pair, own in styles.items()}),
        _bars(lab) if shows_bars else None,
    )
    move = lab.row and lab.row.move
    last = [Key("added", "good", "line"), Key("cut", "bad", "dashed")]
    scene.legend = legend + ([] if not move else last if move.is_exchange else [last[not move.adds]])
    cycle = [] if refusal is None else [*refusal.cycle, *refusal.cycle[:1]]
    lit: dict[Hashable, float] = dict.fromkeys([*cycle, *(edge_id(*sorted(pair)) for pair in pairwise(cycle))], 1.0)
    selected = lab.part if lab.chosen_set() else None if lab.rows else set_id(sets[lab.at])
    faulty: list[Hashable] = [lab.part] if refusal else []
    if lab.structure and (violation := rip_violation(sets)):
        faulty, scene.legend = [*violation[1]], [Key("in no one earlier set", "bad", "ring")]
    if lab.shows_pairs and not graph.is_ring:
        # Outlines would drown the edges' colours. The junction tree and the cuts still have every set.
        scene.regions = [region for region in scene.regions if not region.tooltip or region.id == selected]
    focus = Focus(selected, lit | ({lab.part: 1.0} if cycle else {}), bool(cycle), faulty)
    click = ("select", lab.stamp(lab.at))
    view = lab.view or ("arrows" if lab.is_network else "junctions")
    if view == "arrows":
        title = "Bayesian network"
        network = arrow_scene(lab.naming, composed, graph.places, scene.key, lab.enlarged == 1)
        new = links(sets) - links(lab.rows[lab.at - 1].sets) if move and lab.is_network else set()
        for arrow in network.edges:
            if (arrow.source, arrow.target) in new or (arrow.target, arrow.source) in new:
                arrow.color, arrow.thickness = "good", 3.5
        beside = Picture(network, on_click=click)
    else:
        # A large junction tree does not fit, and the view follows its selection.
        moved = set(move.members) if move and not graph.is_ring else set()
        at_work = set_id(max(sets, key=lambda members: len(moved.intersection(members)))) if moved else None
        title = "Junction tree" if lab.model.is_decomposable() else "Junction tree of a cover"
        beside = Picture(_junctions(lab, scene.key), Focus(selected or at_work), click)
    compose = button("Compose", "set", "panel", "operator", title="Work through p ▷ q for these sets")
    if lab.row is not None and not lab.is_network and lab.can_answer:
        compose = join(segments(lab, "edges", "pairs" if lab.shows_pairs else "cuts"), compose)
    cover = None if view == "arrows" or lab.model.is_decomposable() else tag("span.muted", "of a cover")
    return [
        Tile(graph.part_shown or "Graph", Picture(scene, focus, click), compose, 1.5),
        Tile(title, beside, join(segments(lab, "view", view), cover), shows_title=False),
    ]


@derived()
def _junctions(lab: SearchState, key: str) -> Scene:
    return junction_scene(lab.naming, lab.sets(), lab.graph().places, key)


@derived()
def _pair_styles(lab: SearchState, composed: Sets) -> tuple[dict[Set, Edge], list[Key]] | None:
    if not lab.shows_pairs or (facts := lab.pair_facts()) is None:
        return None
    is_whole, shown = composed == lab.sets(), edges(composed)
    styles, legend = pair_styles(facts, lab.misses() if is_whole else [], lab.naming)
    return {pair: edge for pair, edge in styles.items() if is_whole or pair in shown}, legend


def _cut_styles(lab: SearchState) -> tuple[dict[Set, Edge], list[Key]]:
    if lab.row is None or lab.is_network:
        return {}, []
    short = lab.naming.short
    pairs = dict.fromkeys(pair for members in lab.sets() for pair in combinations(members, 2))
    styles: dict[Set, Edge] = {
        (a, b): Edge(a, b, thickness=1.5, tooltip=f"{short[a]}–{short[b]} must stay. Click to see why.")
        if lab.knows_splits()
        else Edge(a, b, thickness=2, color="ink")
        for a, b in pairs
    }
    can_turn = lab.has_table
    dearest = max((move.cost for move in lab.splits()), default=0) or 1
    for move in reversed(lab.splits()):
        tooltip = f"{move.independence(short)} costs {move.cost:.5f} bits." + " Click to take this step." * can_turn
        styles[move.pair] = Edge(
            move.pair[0],
            move.pair[1],
            thickness=1.3 + 3.5 * (move.cost / dearest) ** 0.5,
            color="ink",
            tooltip=tooltip,
        )
    return styles, [Key("may go", "ink", "line"), Key("must stay", "line", "line")] * lab.knows_splits()


def _with_last_move(lab: SearchState, styles: dict[Set, Edge]) -> dict[Set, Edge]:
    if lab.row is None or (last := lab.row.move) is None:
        return styles
    short, now = lab.naming.short, edges(lab.sets())
    # An exchange, and a set that the published rule drops, change edges that the move does not name.
    before = edges(lab.rows[lab.at - 1].sets) if lab.at and (last.dropped or last.is_exchange) else now
    for a, b in sorted({last.pair} | (before ^ now)):
        if (a, b) in now:
            plain = styles.get((a, b)) or Edge(a, b, thickness=3)
            styles[a, b] = replace(plain, color="good" if last.adds else "bad", thickness=max(plain.thickness, 2))
            continue
        why = "was cut in the exchange" if last.is_exchange else "was lost with a set that was dropped as trivial"
        tooltip = "" if (a, b) == last.pair else f"{short[a]}–{short[b]} {why}."
        styles[a, b] = Edge(a, b, thickness=3, color="bad", dashed=True, tooltip=tooltip)
    return styles


@derived()
def _bars(lab: SearchState) -> dict[int, np.ndarray]:
    positions = sorted(lab.graph().places)
    answers = posteriors(lab.model, given(lab), [lab.naming.schema.names[j] for j in positions])
    return {j: answer.to_numpy() for j, answer in zip(positions, answers, strict=True)}
