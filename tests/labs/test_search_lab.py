import io
import pickle
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.bezier import BezierSegment

import aitools_viz as av
from aitools_viz.graphs.chart import Points
from aitools_viz.labs.base.tables import Data, Reading
from tests.labs.support import actions, builtin, data_of, drawn, opened, overlaps, run_code, scene, text

REINIS = builtin("reinis").table


def test_the_table_grows_to_the_best_row_while_the_variables_stay_put():
    lab = opened("Search", "reinis", step=0)
    places = [(node.x, node.y) for node in scene(lab).nodes]
    for step in range(1, 10):
        lab.go(step)
        assert len(actions(lab.lower()[0].body, "pick_row")) == step + 1
        assert [(node.x, node.y) for node in scene(lab).nodes] == places
        assert [edge.dashed for edge in scene(lab).edges].count(True) == 1
        assert len(scene(lab).edges) == 15 - step + 1
    assert re.search(r"\(A,C,E\)\(A,D,E\)\(B,C\)\(F\) ★ best0.0243218", text(lab.lower()[0].body))
    assert sorted(edge.label for edge in scene(lab, 1).edges) == ["A,E", "C"]
    assert "smoking" in str(scene(lab).regions)
    lab.pick_row(2)
    assert len(actions(lab.lower()[0].body, "pick_row")) == 10
    assert str(run_code(lab)) == str(lab.model) == "(A,B,C,E,F)(A,D,E,F)"


def test_a_click_on_an_edge_takes_the_users_own_path():
    lab = opened("Search", "reinis", step=0)
    lab.edit("select", "1>2")
    expected = av.CompositionalModel(REINIS, "(A,B,D,E,F)(A,C,D,E,F)")
    assert (str(lab.model), lab.scores().kl) == (str(expected), pytest.approx(expected.kl))
    assert "You cut B" in text(lab.sentence()) and lab.steps().last == 15
    lab.go(4)
    lab.edit("take", 2)
    assert run_code(lab).kl == pytest.approx(lab.scores().kl)
    assert lab.download("Its table, CSV").content.decode().count("\n") == 17
    lab.set("tab", "KL against df")
    assert {"yours", "greedy", "best decomposable"} <= {key.label for key in lab.lower()[0].body.legend}


def test_an_edge_that_may_not_go_shows_its_cycle():
    lab = opened("Search", "reinis", step=1)
    lab.edit("select", "0>2")
    assert lab.at == 1 and "cycle A–B–C–D–A has no chord" in text(lab.sentence())
    focus = lab.stage()[0].body.focus
    assert {"0>1", "1>2", "2>3", "0>3"} <= set(focus.lit) and focus.faulty == ["0>2"]


def test_a_sets_table_holds_its_frequencies():
    lab = opened("Search", "reinis")
    lab.edit("select", "set:1,2")
    shares = REINIS.value_counts(["B", "C"], normalize=True)
    assert all(f"{b}{c}{share:.3f}" in text(lab.inspector()) for (b, c), share in shares.items())


def test_the_beam_and_the_exact_best_open_on_a_click():
    lab = opened("Search", "reinis", k=3, tab="KL against df")
    chart = lab.lower()[0].body
    assert {"k = 3", "k = 1", "beam", "best decomposable", "least BIC"} == {key.label for key in chart.legend}
    points = chart.columns(Points)
    best_at_11 = np.flatnonzero((points["marker"] == "diamond") & np.isclose(10 ** points["x"], 11))[0]
    getattr(lab, points["action"][best_at_11])(points["key"][best_at_11])
    assert (round(lab.model.kl, 5), lab.model.df) == (0.04358, 11)


def test_a_typed_structure_is_scored_in_letters_or_names():
    lab = opened("Search", "iris")
    lab.type_structure("(A,B)(C,D,E)")
    expected = av.CompositionalModel(lab.data.table, [lab.data.table.columns[:2], lab.data.table.columns[2:]])
    assert f"KL {expected.kl:.5f}" in text(lab.sentence())
    lab.type_structure(str(expected))
    assert lab.model.kl == pytest.approx(expected.kl)
    with pytest.raises(ValueError, match="leaves out"):
        lab.type_structure("(A,B)")


def test_the_jump_is_explained_from_the_numbers():
    assert "Two rules on ASIA" not in opened("Search", "reinis").tabs()
    story = text(opened("Search", "asia", tab="Two rules on ASIA").lower()[1].body)
    assert all(part in story for part in ("Row 9", "(A,D,L,T,X)", "0.0001 bits", "(D,L,T,X)", "X from L", "0.2258"))


def test_evidence_moves_the_bars_in_the_graph_and_the_circuit_agrees():
    lab = opened("Search", "reinis", panel="evidence")
    lab.toggle_label(2, 1)
    share = lab.model.query("B", lab.evidence()).max()
    captions = [mark.text for mark in scene(lab).regions[-1].marks if hasattr(mark, "text")]
    assert f"n: {share:.0%}" in captions
    given = lab.evidence()
    lab.open_circuit()
    assert lab.title == "Circuit" and lab.model.query("B", given).max() == pytest.approx(share)


def test_a_very_wide_table_is_shown_around_the_last_move():
    rng = np.random.default_rng(0)
    columns = [rng.random(600) < 0.5]
    for _ in range(89):
        columns.append((columns[-1] | columns[max(len(columns) - 2, 0)]) ^ (rng.random(600) < 0.3))
    lab = opened("Search", data_of(pd.DataFrame(np.array(columns).T), 0))
    assert "of 90 variables" in drawn(lab)["stage"][0].heading and overlaps(scene(lab)) == []
    assert set(lab.row.move.pair) <= {node.id for node in scene(lab).nodes}


def test_given_models_and_searches_step_too():
    rain = av.Distribution({"rain": ["no", "yes"]}, [0.8, 0.2])
    wet = av.Distribution({"rain": ["no", "yes"], "wet": ["no", "yes"]}, [[0.45, 0.05], [0.1, 0.4]])
    lab = opened("Search", av.CompositionalModel.from_distributions([rain, wet]))
    assert "Composing with" in text(lab.sentence()) and "0.720" in text(drawn(lab)["inspector"])
    search = av.exhaustive_search(REINIS)
    lab = opened("Search", search)
    assert lab.model.bic == pytest.approx(search.best.bic) and "fits better" in drawn(lab)["sentence"]


def test_an_added_edge_is_not_shown_as_an_independence_and_the_criterion_is_the_one_in_use():
    lab = opened("Search", "reinis", method="independence", step=1)
    listing = text(lab.lower()[0].body)
    assert "join B–C" in listing
    assert "⊥" not in listing
    assert "KL, to the end" not in text(lab.controls())


def test_holes_are_counted_beside_the_settings_and_letters_stand_in_the_evidence_panel():
    lab = opened("Search", panel="evidence")
    assert "Holes in 11 rows, kept" in text(lab.controls())
    assert "A: island" in text(lab.inspector())


def test_a_sparse_table_opens_on_the_best_end_and_a_dense_one_on_the_papers_search():
    lab = opened("Search", "penguins")
    assert not lab.model.implies("island", "species") and not lab.model.implies("sex", "body_mass_g")
    assert lab.model.bic == pytest.approx(av.learn_compositional(lab.data.table).bic)
    assert opened("Search", "asia").found()[0] == "greedy" != opened("Search", "wine").found()[0]


@pytest.mark.parametrize(("table", "enlarged"), [("wine", None), ("breast_cancer", None), ("breast_cancer", 0)])
def test_every_letter_of_a_wide_graph_is_explained_in_sight(table, enlarged):
    lab = opened("Search", table, enlarged=enlarged)
    captions = [mark.text for node in scene(lab).nodes for mark in node.marks[1:] if hasattr(mark, "text")]
    starts = " ".join(captions) + text(lab.algorithm())
    assert all(name[:6] in starts for name in lab.data.table.columns)


def test_a_wide_fan_of_sets_is_drawn_narrow_and_is_still_a_junction_tree():
    tree = nx.DiGraph((edge.source, edge.target) for edge in opened("Search", "wine").stage()[1].body.scene.edges)
    assert nx.is_tree(tree) and max(degree for _, degree in tree.out_degree) <= 6
    for variable in map(str, range(14)):
        holders = [node for node in tree if variable in node.removeprefix("set:").split(",")]
        assert not holders or nx.is_weakly_connected(tree.subgraph(holders))


def test_the_edge_that_the_published_rule_loses_on_the_side_is_marked():
    lab = opened("Search", "asia", rule="published", step=8)
    lost = [edge.tooltip[:3] for edge in scene(lab).edges if edge.dashed]
    assert "L–X" in lost


@pytest.mark.parametrize("table", ["reinis", "penguins"])
def test_the_latex_table_has_no_sign_that_pdflatex_refuses(table):
    latex = opened("Search", table).download("Its table, LaTeX").content
    assert latex.isascii() and rb"$\perp$" in latex


@pytest.mark.parametrize("table", ["wine", "breast_cancer"])
def test_no_edge_passes_behind_a_third_variable(table):
    drawn = scene(opened("Search", table))
    for edge in drawn.edges:
        curve = BezierSegment(np.array(edge.points))(np.linspace(0, 1, 100))
        others = [(node.x, node.y) for node in drawn.nodes if node.id not in (edge.source, edge.target)]
        assert np.linalg.norm(curve[:, None] - others, axis=2).min() > 18


def test_the_table_shows_the_criterion_that_marks_its_best_row():
    lab = opened("Search", "reinis", criterion="aic")
    listing = text(lab.lower()[0].body)
    assert "AIC" in listing and "BIC" not in listing and listing.endswith(f"{lab.model.aic:.1f}")


def test_synthetic_rows_say_when_they_obey_the_evidence():
    lab = opened("Search", "reinis", evidence={"A": ["y"]})
    assert lab.download("1,841 synthetic rows given the evidence, CSV").name == "synthetic-rows-given-the-evidence.csv"


def reloaded(lab, label):
    return av.load(io.BytesIO(lab.download(label).content))


@pytest.mark.parametrize(
    ("table", "options"), [("reinis", {"k": 2}), ("reinis", {"rule": "published"}), ("penguins", {})]
)
def test_a_search_that_was_saved_without_its_table_shows_every_row(table, options):
    original = opened("Search", table, **options)
    lab = opened("Search", reloaded(original, "The search"))
    assert "saved without its table" in text(lab.controls()) and lab.download_options() is None
    for step in 0, 1, lab.last:
        for own in lab, original:
            own.go(step)
        assert text(lab.sentence()).partition("KL")[2] == text(original.sentence()).partition("KL")[2]
        assert not actions(lab.inspector(), "take")
        for panel, tab in zip(["step", "evidence"] * 3, lab.tabs(), strict=False):
            lab.set("panel", panel)
            lab.set("tab", tab)
            drawn(lab)
        lab.set("panel", "step")
        assert all(make().content for label, make in lab.downloads().items() if "xlsx" not in label)


def test_what_needs_the_table_says_so_and_a_tick_keeps_it():
    original = opened("Search", "reinis", step=0)
    lab = opened("Search", reloaded(original, "The search"), step=0)
    assert "B ⊥ D" in text(lab.inspector())
    for refused in lambda: lab.edit("select", "1>2"), lambda: lab.edit("take", 0), lab.open_circuit:
        with pytest.raises(ValueError, match="needs the table"):
            refused()
    lab.edit("select", "set:0,1,2,3,4,5")
    assert "needs the table" in text(lab.inspector())
    lab.edit("select", 2)
    assert "needs the table" in text(lab.inspector())
    with pytest.raises(ValueError, match="structure of your own needs the table"):
        lab.type_structure("(A,B,C)(D,E,F)")
    original.set("keeps_table", True)
    lab = opened("Search", reloaded(original, "The search"), step=0)
    lab.edit("select", "1>2")
    assert "You cut B" in text(lab.sentence())


def test_a_table_of_frequencies_is_read_as_one_until_the_tick_goes(tmp_path):
    (path := tmp_path / "counts.csv").write_text(REINIS.value_counts().to_csv())
    lab = opened("Search", Data.of(Reading.of(str(path), path.read_bytes(), {})))
    assert "the 1,841 records in column “count”" in text(lab.controls())
    assert str(run_code(lab)) == str(lab.model) == "(A,C,E)(A,D,E)(B,C)(F)"
    assert len(lab.real_rows()) == 1000
    lab.read_as_counts(False)
    assert "count" in lab.model.variables and "count" in run_code(lab).variables
    assert "frequencies" in text(lab.controls()) and "frequencies" not in text(opened("Search", "reinis").controls())


def test_the_first_row_says_where_a_sparse_table_starts():
    lab = opened("Search", "iris", method="greedy", step=0)
    assert "150 records can support" in text(lab.sentence())
    lab.set("start", "full")
    lab.go(0)
    assert "the full model" in text(lab.sentence()) and len(run_code(lab).structure) == 1


def test_a_table_that_may_be_one_of_frequencies_has_the_tick_unset():
    lab = opened("Search", data_of(REINIS.value_counts().rename("men").reset_index(), 0))
    assert "men" in lab.model.variables and "Read as frequencies" in text(lab.controls())
    lab.read_as_counts(True)
    assert str(lab.model) == "(A,C,E)(A,D,E)(B,C)(F)" and "counts='men'" in lab.code()


@pytest.mark.parametrize("search", [av.stepwise_search, av.exhaustive_search])
def test_without_the_table_no_edge_is_wrongly_said_to_have_to_stay(search):
    lab = opened("Search", pickle.loads(pickle.dumps(search(REINIS))))
    assert "must stay" not in str(scene(lab)) and "splits needs the table" in drawn(lab)["inspector"]


@pytest.mark.parametrize("options", [{}, {"k": 2}, {"rule": "published"}, {"method": "independence"}])
@pytest.mark.parametrize("keeps_table", [False, True])
def test_a_downloaded_search_has_the_users_own_path(options, keeps_table):
    lab = opened("Search", "reinis", step=2, keeps_table=keeps_table, **options)
    usual = reloaded(lab, "The search").table["structure"].tolist()
    lab.edit("take", len(lab.splits()) - 1)
    search, shown = reloaded(lab, "The search"), []
    for step in range(lab.last + 1):
        lab.go(step)
        shown.append(str(lab.model))
    assert search.table["structure"].tolist() == shown != usual
    assert pd.read_csv(io.BytesIO(lab.download("Its table, CSV").content))["structure"].tolist() == shown
    assert search.best.bic == pytest.approx(av.CompositionalModel(REINIS, str(search.best)).bic)


def test_a_cut_outlives_an_earlier_cut_and_a_setting_or_goes_in_words():
    lab = opened("Search", "reinis", step=0)
    lab.edit("select", "1>2")
    lab.edit("select", "1>3")
    lab.go(0)
    with pytest.warns(av.DataWarning, match="Your cut of B from C is gone"):
        lab.edit("select", "0>1")
    lab.set("criterion", "aic")
    assert [row.move.pair for row in lab.rows if row.is_own] == [(0, 1), (1, 3)]
    with pytest.warns(av.DataWarning, match="Your cut of B from D is gone"):
        lab.set("required", "B-D")
    assert [row.move.pair for row in lab.rows if row.is_own] == [(0, 1)]


def test_two_clicks_on_one_screen_cut_one_edge():
    lab = opened("Search", "reinis", step=0)
    click = lab.stage()[0].body.on_click
    for edge in "1>2", "1>3":
        lab.act(*click, edge)
    assert (lab.at, len(lab.turns)) == (1, 1)


def test_a_typo_is_refused_and_leaves_the_structure_and_the_edges():
    lab = opened("Search", "reinis", structure="(A,B,C)(D,E,F)", required="A-B")
    for typo in ("type_structure", "(A,Q)"), ("set", "required", "A-Z"):
        with pytest.raises(ValueError, match=r"Q|Z"):
            lab.act(*typo)
    assert (str(lab.model), lab.searching.required) == ("(A,B,C)(D,E,F)", "A-B")
