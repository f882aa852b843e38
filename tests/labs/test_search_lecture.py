"""The operator, the beam and the truth, on the Search page, in an explorer and in a figure."""

import io
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import aitools_viz as av
from aitools_viz.core.compositional.working import sequence_of
from aitools_viz.figures.display import compact_view
from aitools_viz.graphs.marks import Shape, Text
from aitools_viz.labs.search.paper import departure
from tests.labs.support import actions, builtin, data_of, drawn, opened, overlaps, run_code, scene, text

REINIS = builtin("reinis").table
YES = ["no", "yes"]
TOWN = av.Distribution({"smoker": YES, "cough": YES}, [[0.6, 0.1], [0.1, 0.2]])
CLINIC = av.Distribution({"cough": YES, "breathless": YES}, [[0.3, 0.1], [0.15, 0.45]])
WARD = av.Distribution({"cough": YES, "breathless": YES}, [[0, 0], [0.25, 0.75]])


def cells(lab, table):
    return {node.id: node.marks[-1].text for node in scene(lab).nodes if node.id.startswith(table + ":")}


def written(lab):
    return " ".join(mark.text for mark in scene(lab).regions[0].marks if isinstance(mark, Text) and mark.size == 20)


def texts(figure):
    return [own.get_text() for own in figure.axes[0].texts]


@pytest.mark.parametrize("seed", range(6))
def test_the_working_is_the_definition_in_either_order(seed):
    rng = np.random.default_rng(seed)
    p, q = (rng.random(shape) * (rng.random(shape) < 0.6) for shape in ((3, 2), (3, 4)))
    p, q = p / p.sum(), q / q.sum()
    working = sequence_of([av.Distribution(["s", "a"], p), av.Distribution(["s", "b"], q)]).working(1)
    for s, a, b in np.ndindex(3, 2, 4):
        for swapped, left, divisor in (False, p[s, a], q[s].sum()), (True, q[s, b], p[s].sum()):
            expected = p[s, a] * q[s, b] / divisor if divisor else np.nan if left else 0
            assert working.result(swapped)[s, a, b] == pytest.approx(expected, nan_ok=True)


def test_a_large_composition_keeps_its_undefined_cell_however_unlikely():
    p, q = np.ones((40, 30)), np.ones((40, 9))
    p[37], q[37] = 1e-6, 0
    lab = opened("Search", [av.Distribution(["s", "a"], p / p.sum()), av.Distribution(["s", "b"], q / q.sum())])
    assert "s=37" in text(lab.sentence()) and len(cells(lab, "p")) == 18 and overlaps(scene(lab)) == []
    assert "summed over a" in str(scene(lab).regions) and "likeliest" in str(scene(lab).regions)


def test_every_cell_gives_its_arithmetic_and_swapping_changes_the_result():
    lab = opened("Search", TOWN >> CLINIC)
    for cell, arithmetic in {
        "result:1:1:1": "0.2 × 0.45 ÷ 0.6 = 0.15",
        "p:1:1:0": "0.05 + 0.15 = 0.2",
        "q:1:0:1": "0.45 ÷ 0.6 = 0.75",
        "divisor:1:0:0": "0.15 + 0.45 = 0.6",
    }.items():
        lab.act(*lab.stage()[0].body.on_click, cell)
        assert written(lab).endswith(arithmetic)
    lab.set("cell", "result:1:1:1")
    assert set(lab.stage()[0].body.focus.lit) == {"p:1:1:0", "q:1:0:1", "divisor:1:0:0"}
    before = list(cells(lab, "result").values())
    lab.set("swapped", True)
    assert written(lab).endswith("0.45 × 0.2 ÷ 0.3 = 0.3") and "the order matters" in text(lab.sentence())
    assert list(cells(lab, "other").values()) == before != list(cells(lab, "result").values())


def test_an_undefined_composition_is_marked_and_the_other_order_is_not():
    lab = opened("Search", [TOWN, WARD])
    assert "p gives 0.7 to cough=no" in text(lab.sentence())
    assert set(lab.stage()[0].body.focus.faulty) == {"divisor:0:0:0", *list(cells(lab, "result"))[:4]}
    lab.set("swapped", True)
    assert "undefined" not in cells(lab, "result").values()
    for panel in "step", "truth", "evidence":
        lab.set("panel", panel)
        drawn(lab)


def test_the_stepper_walks_the_sequence_and_leaves_the_row():
    lab = opened("Search", "reinis", panel="operator")
    lab.go(0)
    shares = REINIS.value_counts(["A", "C", "E"], normalize=True).sort_index()
    assert list(map(float, cells(lab, "p").values())) == pytest.approx(shares.tolist(), abs=5e-4)
    lab.step_by(2)
    joint = lab.model.to_distribution().marginal(list("CAEDB")).to_series()
    assert list(map(float, cells(lab, "result").values())) == pytest.approx(joint.tolist(), abs=3e-4)
    assert (lab.steps().label, lab.at) == ("set 3 of 4", 9)


def test_wide_tables_break_into_two_bands_that_fit_the_page():
    drawing = scene(opened("Search", "penguins", panel="operator", link=2))
    left, top, right, bottom = drawing.bounds
    assert right - left < 900 and bottom - top < 640 and overlaps(drawing) == []


def test_a_typed_structure_that_is_undefined_opens_at_its_cell():
    lab = opened("Search", "asia")
    lab.type_structure("(L)(E)(E,L,X)(A,B,D,S,T)")
    assert "E=no, L=yes" in text(lab.sentence()) and lab.steps().last == 2
    with pytest.raises(ValueError, match="no variable 'Q'"):
        lab.type_sequence("(A,Q)")


@pytest.mark.parametrize("is_given", [False, True])
def test_the_set_that_breaks_the_order_is_named_and_one_click_mends_it(is_given):
    structure = "(A,B)(C,D)(B,C)(D,E,F)"
    model = av.CompositionalModel(REINIS, structure)
    lab = opened("Search", model) if is_given else opened("Search", "reinis", structure=structure)
    assert "(B,C) breaks the running" in text(lab.sentence() + lab.inspector())
    assert "1>2" not in {edge.id for edge in scene(lab).edges} and actions(lab.inspector(), "mend")
    lab.mend()
    assert round(lab.model.kl, 3) == 0.05 and "1>2" in {edge.id for edge in scene(lab).edges}
    assert "(A,B)(B,C)(C,D)(D,E,F) mends it" in " ".join(texts(av.plot(model)))


def test_the_arrows_are_the_network():
    lab = opened("Search", av.load_network("asia"), view="arrows")
    names, network = lab.model.variables, scene(lab, 1)
    arrows = {names[edge.source] + names[edge.target] for edge in network.edges if edge.label_marks()}
    assert arrows == {"AT", "SL", "SB", "TE", "LE", "EX", "ED", "BD"} and overlaps(network) == []
    assert "No order" in text(lab.inspector())


def test_outlines_that_pass_one_variable_keep_apart():
    graph = scene(opened("Search", "reinis", step=6))
    for node in graph.nodes:
        own = [region for region in graph.regions if str(node.id) in region.id.removeprefix("set:").split(",")]
        outlines = [next(mark for mark in region.marks if isinstance(mark, Shape)).points for region in own]
        gaps = [np.hypot(*(np.array(points) - (node.x, node.y)).T).min() for points in outlines]
        assert all(abs(one - other) > 4 for one, other in combinations(gaps, 2))


def test_the_beam_grows_as_a_tree_and_each_member_opens():
    lab, search = opened("Search", "reinis", k=3, step=6), av.greedy_search(REINIS, k=3)
    assert text(lab.sentence()).startswith("From #2 of row 6")
    beam = lab.lower()[0].body
    assert nx.is_arborescence(nx.DiGraph((edge.source, edge.target) for edge in beam.scene.edges))
    assert len(beam.scene.nodes) == 19 and "5#1>6#0" in beam.focus.lit and overlaps(beam.scene) == []
    lab.step_by(1)
    assert len(lab.companion().body.scene.nodes) == 22
    lab.act(*beam.on_click, "5#1")
    assert str(lab.model) == str(run_code(lab)) == search.beam(5)["structure"][1]
    start = lab.model
    lab.edit("select", "1>2")
    assert av.compare_structures(lab.model, start).missing == (("B", "C"),) and "#2 of row 6, you" in text(
        lab.sentence()
    )
    assert av.load(io.BytesIO(lab.download("The search").content)).beam(6)["parent"].tolist() == [1]


def test_any_join_can_be_taken_and_the_search_goes_on_without_undoing_it():
    lab = opened("Search", "reinis", method="independence", step=0)
    assert len(actions(lab.inspector(), "take")) == 15
    lab.edit("take", 14)
    (pair,) = av.to_networkx(lab.model).edges
    assert "You join" in text(lab.sentence()) and lab.model.bic > lab.rows[0].scores.bic
    again = opened("Search", "reinis", **lab.values())
    again.go(again.last)
    assert av.to_networkx(again.model).has_edge(*pair) and av.to_networkx(again.model).has_edge("B", "C")
    graph, names = av.to_networkx(again.model), again.model.variables
    allowed = {frozenset(own) for own in nx.non_edges(graph) if nx.is_chordal(nx.Graph([*graph.edges, own]))}
    assert {frozenset(names[j] for j in move.pair) for move in again.choices() if move.adds} == allowed
    assert run_code(again).bic == pytest.approx(again.scores().bic)
    with pytest.warns(av.DataWarning, match="Your join of"):
        again.set("method", "greedy")


def test_names_may_hold_hyphens():
    table = REINIS.set_axis(["x-ray", "follow-up", "up", "follow", "up-x", "x"], axis=1)
    lab = opened("Search", data_of(table, "x"), required="x-ray-follow-up, follow-up - x")
    assert {("x-ray", "follow-up"), ("follow-up", "x")} <= set(av.to_networkx(lab.model).edges)
    with pytest.raises(ValueError, match="two ways"):
        lab.set("required", "follow-up-x")


@pytest.mark.parametrize(
    ("table", "values", "row", "words"),
    [
        ("reinis", {}, 6, "0.01616. It cuts A–B in only one of the 2 sets"),
        ("asia", {}, 9, "0.22641. It cuts A–L"),
        ("reinis", {"rule": "published"}, 15, "redundant set (C)"),
        ("reinis", {"turns": [[0, "B", "C"]]}, 2, "you chose"),
        ("reinis", {"required": "B-D"}, 2, "your constraints"),
    ],
)
def test_the_row_that_leaves_the_papers_table_says_why(table, values, row, words):
    lab = opened("Search", table, **values)
    lab.pick_row(*actions(lab.lower()[0].controls, "pick_row")[0])
    assert f"Row {row} leaves" in text(lab.inspector()) and words in text(lab.inspector())


def test_only_the_papers_own_records_are_held_against_its_table():
    assert departure(opened("Search", av.greedy_search(REINIS)).space.lab).row == 5
    assert departure(opened("Search", av.greedy_search(REINIS[1:])).space.lab) is None


def test_edges_are_told_against_the_network_a_typed_structure_or_a_comparison():
    lab = opened("Search", "asia", panel="truth")
    assert [key.label for key in scene(lab).legend] == ["6 found", "4 missed", "6 extra"]
    assert {edge.tooltip[:3] for edge in scene(lab).edges if edge.dashed} == {"A–T", "B–E", "D–E", "E–X"}
    lab = opened("Search", "reinis", panel="truth", truth="(F)(B,C)(A,C,E)(A,D,E)")
    assert "are equivalent" in text(lab.sentence())
    lab.set("truth", "(F)(B,C)(A)(A,C,E)(A,D,E)")
    assert "0 extra. The two are not equivalent" in text(lab.sentence())
    with pytest.raises(ValueError, match="leaves out"):
        lab.set("truth", "(A,B)")
    comparison = av.compare_structures(av.learn_compositional(REINIS), "(A,B)(C,D,E,F)")
    lab = opened("Search", comparison)
    assert "It misses 5" in text(lab.sentence()) and "<img" in compact_view(comparison)["text/html"]
    lab.set("panel", "step")
    assert "Proven best among the decomposable" in text(lab.inspector())


def test_figures_and_explorers_show_the_same():
    assert {"0.15", "p ▷ q", "q(shared)"} <= set(texts(av.plot(TOWN >> CLINIC)))
    assert "0.075" in texts(av.plot(TOWN >> CLINIC)) and "0.075" not in texts(av.plot(TOWN >> CLINIC, values=False))
    assert {"q ▷ p", "p(shared)"} <= set(texts(av.plot([TOWN, CLINIC], view="swapped")))
    assert "undefined" in texts(av.plot([TOWN, WARD]))
    assert av.plot(TOWN >> CLINIC, view="bars").axes[0].get_xlabel() == "probability"
    assert "p(D | B,E)" in texts(av.plot(av.load_network("asia"), view="arrows"))
    assert "★ A ⊥ B" in texts(av.plot(av.greedy_search(REINIS), view="beam"))
    with pytest.raises(ValueError, match="one of 'sets', 'arrows'"):
        av.plot(av.load_network("asia"), view="beam")
    explorer = av.explore(TOWN >> CLINIC)
    pd.testing.assert_series_equal(explorer.model.to_distribution().to_series(), (TOWN >> CLINIC).to_series())
    explorer.close()
