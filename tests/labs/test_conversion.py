"""One tree, carried from the Tree page to its circuit."""

import io
import re

import numpy as np
import pandas as pd
import pytest

import aitools_viz as av
from aitools_viz.core.circuits.circuit import arrays_of
from aitools_viz.core.trees.tree import same_tree
from aitools_viz.graphs.conversion import parsed
from tests.labs.support import actions, builtin, data_of, drawn, opened, overlaps, scene, text
from tests.reference.trees import tree_of

PENGUINS = builtin("penguins")


def parts(lab, form, word=""):
    return [node for node in scene(lab).nodes if parsed(node.id)[0] == form and word in node.tooltip]


def texts(node):
    return [mark.text for mark in node.marks if hasattr(mark, "text")]


def test_one_click_takes_that_very_tree_onward_with_its_forced_split():
    lab = opened("Tree", step=0)
    lab.force(*actions(lab.inspector(), "force")[-1])
    lab.go(5)
    tree = tree_of(lab)
    lab.set(*next(call for call in actions(lab.inspector(), "set") if call[0] == "view"))
    assert same_tree(tree_of(lab.density), tree) and "indicator on sex" in text(lab.sentence())
    exec(lab.code(), names := {})
    assert names["expanded"].log_likelihood(PENGUINS.test) == pytest.approx(lab.density.log_likelihood(PENGUINS.test))
    assert all(parts(lab, form, "Categorical(species)") for form in ("generative", "expanded"))
    assert re.findall("[✓✗] \\w+", text(lab.inspector()))[:4] == [
        "✓ smooth",
        "✗ decomposable",
        "✓ consistent",
        "✓ deterministic",
    ]


def test_the_steps_turn_each_node_and_then_guard_each_edge():
    lab = opened("Tree", "moons", max_depth=1, step=3, view="conversion")
    rows, seen = tree_of(lab).counts.sum(axis=1), []
    for step in range(lab.steps().last + 1):
        lab.go(step)
        seen.append(
            [
                len(parts(lab, form, word))
                for form, word in [
                    ("generative", "Sum"),
                    ("generative", "Product"),
                    ("expanded", "Product"),
                    ("expanded", "Indicator"),
                ]
            ]
        )
        assert overlaps(scene(lab)) == []
        if step == 1:
            assert f"{rows[1]:.0f}/300 = {rows[1] / 300:.2f} and {rows[2]:.0f}/300" in text(lab.sentence())
            assert parts(lab, "generative", "Sum")[0].comes_from == "tree:0:"
    assert seen == [[0, 0, 0, 0], [1, 0, 0, 0], [1, 1, 0, 0], [1, 2, 0, 0], [1, 2, 2, 0], [1, 2, 3, 1], [1, 2, 4, 2]]
    assert lab.at == 3 and "Only sums, products and leaves" in text(lab.sentence())


@pytest.mark.parametrize("page", ["Tree", "Forest"])
def test_with_evidence_every_node_has_its_value_and_the_root_the_probability(page):
    evidence = {"island": ["Dream"], "flipper_length_mm": "190..200"}
    lab = opened(
        page, view="conversion", evidence=evidence, **{"n_estimators": 1} if page == "Forest" else {"step": 99}
    )
    drawn_rows = lab.density.sample(40_000, random_state=0)
    share = (drawn_rows["flipper_length_mm"].between(190, 200) & (drawn_rows["island"] == "Dream")).mean()
    headings = [region.marks[0].text for region in scene(lab).regions]
    assert [float(heading.split("P(evidence) = ")[1]) for heading in headings[1:]] == pytest.approx(
        [share] * 2, abs=0.02
    )
    value = {
        node.id: float(texts(node)[-1].strip("= ")) for form in ("generative", "expanded") for node in parts(lab, form)
    }
    all_edges = scene(lab).edges
    for node in parts(lab, "expanded"):
        edges = [edge for edge in all_edges if edge.source == node.id]
        terms = [float(edge.label or 1) * value[edge.target] for edge in edges]
        if edges:
            assert value[node.id] == pytest.approx(
                (sum if "Sum" in node.tooltip else np.prod)(terms), rel=0.2, abs=1e-9
            )
    lab.enter_value(3, "195")
    assert "p(evidence)" in scene(lab).regions[1].marks[0].text and "a density" in text(lab.sentence())


@pytest.mark.parametrize("leaves", ["factorized", "learnspn"])
@pytest.mark.parametrize("view", ["generative", "expanded", "conversion"])
def test_the_views_keep_the_selection_and_say_what_it_became(leaves, view):
    lab = opened("Forest", n_estimators=3, leaves=leaves)
    tree = lab.graph().tree
    leaf = int(np.where(tree.left < 0, tree.counts.sum(axis=1), 0).argmax())
    for node, became in (1, "became a sum"), (leaf, "LearnSPN circuit" if leaves == "learnspn" else "product of 8"):
        lab.set("view", "tree")
        lab.select(node)
        lab.set("view", view)
        picture = lab.stage()[0].body
        lit = [own.id for own in picture.scene.nodes if own.id in picture.focus.lit]
        assert picture.focus.selected in lit and {parsed(own)[1] for own in lit} == {node}
        assert len({parsed(own)[0] for own in lit}) == (3 if view == "conversion" else 1)
        assert became in text(lab.sentence()) and "Gini" not in text(lab.inspector()) and overlaps(picture.scene) == []
    for part in [own.id for own in scene(lab).nodes if parsed(own.id)[0] != "tree"][::3]:
        lab.select_part(part)
        assert lab.stage()[0].body.focus.selected == part


def test_a_failing_property_shows_its_node_and_a_click_opens_the_circuit_or_the_forest():
    lab = opened("Forest", n_estimators=3, view="expanded", evidence={"sex": ["male"]}, badge="decomposable")
    picture = lab.stage()[0].body
    assert "Product of 2" in next(node for node in picture.scene.nodes if [node.id] == picture.focus.faulty).tooltip
    forest, space = lab.density, lab.space
    for is_whole, size in (
        (False, len(lab.conversion().expanded.arrays)),
        (True, len(arrays_of(forest.to_circuit().expand()))),
    ):
        lab.space = space
        lab.open_circuit(is_whole)
        assert (lab.title, len(arrays_of(lab.model)), lab.evidence()) == ("Circuit", size, {"sex": "male"})


def test_an_uploaded_tree_takes_the_rows_of_the_tab_or_asks_for_them():
    av.save(tree := opened("Tree", step=13).model, file := io.BytesIO())
    lab = opened("Tree")
    lab.upload("tree.avz", file.getvalue())
    lab.set("view", "conversion")
    assert same_tree(tree_of(lab.density), tree_of(tree)) and "258 rows of penguins" in text(lab.inspector())
    lab = opened("Tree", "iris")
    lab.upload("tree.avz", file.getvalue())
    lab.set("view", "expanded")
    assert "iris does not fit it" in text(drawn(lab)["stage"][0].body.text)
    lab.fit_leaves_to("birds.csv", PENGUINS.table.to_csv(index=False).encode())
    assert parts(lab, "expanded", "Indicator") and "344 rows of birds.csv" in text(lab.inspector())


def test_a_leaf_of_many_variables_shows_those_that_matter_and_the_rest_on_a_click():
    lab = opened("Tree", "breast_cancer", view="generative", evidence={"worst symmetry": "..0.3"})
    assert parts(lab, "generative", "(diagnosis)") and parts(lab, "generative", "worst symmetry)")
    lab.select_part(parts(lab, "generative", "see them all")[0].id)
    assert len(parts(lab, "generative", "Normal(")) == 30 and overlaps(scene(lab)) == []


def test_a_figure_has_the_three_forms_with_their_values_or_with_blanks():
    model, evidence = opened("Tree", max_depth=2, step=9).density, {"island": "Dream"}
    said = [
        [own.get_text() for own in av.plot(model, tree=0, evidence=evidence, values=values).axes[0].texts]
        for values in (True, False)
    ]
    assert f"Expanded circuit: P(evidence) = {model.probability(evidence):.2g}" in said[0]
    assert {"Decision tree", "Generative tree", "Expanded circuit"} <= set(said[1]) and len(said[1]) < len(said[0]) - 20


def test_a_tree_of_one_leaf_and_a_long_chain_are_drawn():
    chain = pd.DataFrame({"x": np.arange(400.0), "y": np.array(list("ab"))[np.arange(400) % 2]})
    for table in chain.assign(y="a"), chain:
        lab = opened("Tree", data_of(table, "y"), max_depth=None, step=10**6, view="conversion")
        lab.select(len(tree_of(lab)) - 1)
        assert parts(lab, "expanded", "Categorical(y)") and overlaps(scene(lab)) == []
