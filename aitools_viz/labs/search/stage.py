"""The Search lab's pictures of one structure: its graph, and beside it its junction tree or its arrows."""

from collections.abc import Hashable
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np

from aitools_viz.core.compositional.structure import Set, rip_violation
from aitools_viz.core.questions.density import posteriors
from aitools_viz.graphs.arrows import arrow_scene
from aitools_viz.graphs.junctions import junction_scene
from aitools_viz.graphs.naming import set_id
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.scene import Edge, Focus, edge_id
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
    scene = graph.scene(composed, _edge_styles(lab), _bars(lab) if shows_bars else None)
    move = lab.row and lab.row.move
    if lab.row is not None:
        last = [Key("added", "good", "line") if move.adds else Key("cut", "bad", "dashed")] if move else []
        fates = [Key("may go", "ink", "line"), Key("must stay", "line", "line")]
        scene.legend = [*fates, *last] if lab.knows_splits() else last
    cycle = [] if refusal is None else [*refusal.cycle, *refusal.cycle[:1]]
    lit: dict[Hashable, float] = dict.fromkeys([*cycle, *(edge_id(*sorted(pair)) for pair in pairwise(cycle))], 1.0)
    selected = lab.part if lab.chosen_set() else None if lab.rows else set_id(sets[lab.at])
    faulty: list[Hashable] = [lab.part] if refusal else []
    if lab.structure and (violation := rip_violation(sets)):
        faulty, scene.legend = [*violation[1]], [Key("in no one earlier set", "bad", "ring")]
    focus = Focus(selected, lit | ({lab.part: 1.0} if cycle else {}), bool(cycle), faulty)
    click = ("select", lab.stamp(lab.at))
    view = lab.view or "junctions"
    if view == "arrows":
        title = "Bayesian network"
        beside = Picture(arrow_scene(lab.naming, composed, graph.places, scene.key, lab.enlarged == 1), on_click=click)
    else:
        # A large junction tree does not fit, and the view follows its selection.
        moved = set(move.members) if move and not graph.is_ring else set()
        at_work = set_id(max(sets, key=lambda members: len(moved.intersection(members)))) if moved else None
        title = "Junction tree" if lab.model.is_decomposable() else "Junction tree of a cover"
        beside = Picture(junction_scene(lab.naming, sets, graph.places, scene.key), Focus(selected or at_work), click)
    compose = button("Compose", "set", "panel", "operator", title="Work through p ▷ q for these sets")
    cover = None if view == "arrows" or lab.model.is_decomposable() else tag("span.muted", "of a cover")
    return [
        Tile(graph.part_shown or "Graph", Picture(scene, focus, click), compose, 1.5),
        Tile(title, beside, join(segments(lab, "view", view), cover), shows_title=False),
    ]


def _edge_styles(lab: SearchState) -> dict[Set, Edge]:
    if lab.row is None:
        return {}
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
    if (last := lab.row.move) is not None:
        if last.pair in styles:
            styles[last.pair] = replace(styles[last.pair], color="good" if last.adds else "bad")
        else:
            styles[last.pair] = Edge(last.pair[0], last.pair[1], thickness=3, color="bad", dashed=True)
    # The published rule may drop a whole set, and with it edges that the move did not name.
    before = lab.rows[lab.at - 1].sets if lab.at and last and last.dropped else ()
    for a, b in {pair for members in before for pair in combinations(members, 2)} - styles.keys():
        tooltip = f"{short[a]}–{short[b]} was lost with a set that was dropped as trivial."
        styles[a, b] = Edge(a, b, thickness=3, color="bad", dashed=True, tooltip=tooltip)
    return styles


@derived()
def _bars(lab: SearchState) -> dict[int, np.ndarray]:
    positions = sorted(lab.graph().places)
    answers = posteriors(lab.model, given(lab), [lab.naming.schema.names[j] for j in positions])
    return {j: answer.to_numpy() for j, answer in zip(positions, answers, strict=True)}
