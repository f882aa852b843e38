from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import aitools_viz as av
from aitools_viz.core.circuits.circuit import arrays_of
from aitools_viz.core.circuits.examples import EXAMPLES
from aitools_viz.core.wording import from_log
from aitools_viz.graphs.chart import Boxes
from tests.labs.support import builtin, data_of, drawn, opened, overlaps, run_code, scene, text


def test_the_blocks_always_cover_the_table_and_the_last_step_is_learn_spn():
    lab = opened("Circuit")
    train = lab.data.train
    for step in range(lab.steps().last + 1):
        lab.go(step)
        boxes = lab.lower()[0].body.columns(Boxes)
        assert (boxes["right"] - boxes["left"]) @ (boxes["top"] - boxes["bottom"]) == train.size
        assert overlaps(scene(lab)) == []
    assert lab.model.log_likelihood(train) == pytest.approx(
        av.learn_spn(train, min_rows=60, random_state=0).log_likelihood(train)
    )


def test_a_sum_shows_its_clusters_or_its_tests_and_a_product_its_tests():
    lab = opened("Circuit", step=1)
    assert sum(int(key.label.removesuffix(" rows")) for key in lab.lower()[1].body.legend) == len(lab.data.train)
    lab.set("picture", "tests")
    assert len(lab.lower()[1].body.columns(Boxes)["tip"]) == 8 * 7 / 2
    lab.go(2)
    assert lab.lower()[1].title == "p-values"


def test_values_appear_one_at_a_time_and_end_in_the_likelihood():
    lab = opened("Circuit", circuit="weather")
    for step in range(lab.steps().last + 1):
        lab.go(step)
        assert sorted(node.id for node in scene(lab).nodes if node.marks[-1].text) == list(range(step))
    expected = lab.model.log_likelihood(pd.DataFrame([lab.walk().given]))[0]
    assert f"= {from_log(expected)}. That is the circuit's value" in text(lab.sentence())


def test_a_sample_fills_in_within_the_evidence():
    lab = opened("Circuit", circuit="weather", mode="sample", evidence={"wind": "40.."}, step=0)
    sizes = []
    for step in range(lab.steps().last + 1):
        lab.go(step)
        sizes.append(3 - text(lab.lower()[0].body).count("…"))
    assert sizes == sorted(sizes) and (sizes[0], sizes[-1]) == (0, 3)
    assert float(lab.walk().cells(lab.at)[2]) >= 40


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_has_its_badges_and_a_failing_one_lights_the_node(name):
    lab, fails = opened("Circuit", circuit=name), EXAMPLES[name].fails
    assert text(lab.inspector()).count("✗") == len(fails)
    for badge in fails:
        lab.set("badge", badge)
        (faulty,) = lab.stage()[0].body.focus.faulty
        assert faulty in [node.id for node in scene(lab).nodes] and f" {faulty} " in text(lab.inspector())
    for tab in lab.lower_tabs():
        lab.set("tab", tab)
        assert drawn(lab)["lower"]


def test_a_circuit_that_cannot_answer_says_why():
    assert "smooth" in text(opened("Circuit", circuit="not smooth", panel="evidence").inspector())


@pytest.mark.parametrize("choice", ["learnspn", "tree", "compositional", *EXAMPLES])
def test_the_code_builds_the_same_circuit(choice):
    lab = opened("Circuit", "iris", circuit=choice, mode="query")
    ours, theirs = arrays_of(lab.model), arrays_of(run_code(lab))
    assert np.array_equal(ours.kind, theirs.kind)
    assert ours.parameters == pytest.approx(theirs.parameters) and ours.weights == pytest.approx(theirs.weights)


def test_a_large_circuit_opens_collapsed_and_any_node_can_be_reached():
    cancer = builtin("breast_cancer")
    circuit = av.GenerativeForest(n_estimators=200, random_state=0).fit(*cancer.split(cancer.table)).to_circuit()
    lab = opened("Circuit", circuit)
    nodes = scene(lab).nodes
    hidden = sum(int(node.fold.replace(",", "")) for node in nodes if node.fold.startswith("+"))
    real = [node for node in nodes if isinstance(node.id, int)]
    assert len(nodes) < 30 and len(real) + hidden == len(arrays_of(circuit)) > 100_000
    assert "? smooth" in text(lab.inspector())
    lab.set("badge", "smooth")
    assert "✓ smooth" in text(lab.inspector())
    lab.select(54_321)
    assert 54_321 in [node.id for node in scene(lab).nodes] and overlaps(scene(lab)) == []


def test_part_way_through_learning_the_saved_model_is_the_one_that_the_code_makes(tmp_path):
    lab, sizes = opened("Circuit", step=1), []
    assert "A block of 95 × 8, to do" in text(lab.inspector())
    for label in ("The model", "The model at step 1"):
        (tmp_path / "circuit.avz").write_bytes(lab.download(label).content)
        sizes.append(len(arrays_of(av.load(tmp_path / "circuit.avz"))))
    assert sizes == [len(arrays_of(run_code(lab))), 1 + 2 * 9]


@pytest.mark.parametrize(("typed", "words"), [("40..", "≥ 40"), ("…9", "≤ 9"), ("3..5", "in 3..5"), ("4", "= 4")])
def test_evidence_is_put_in_words(typed, words):
    lab = opened("Circuit", circuit="weather", mode="query")
    lab.enter_value(2, typed)
    assert f"Given wind {words}," in text(lab.sentence())


def test_no_edge_runs_through_a_node_on_its_way_to_a_shared_child():
    graph, t = scene(opened("Circuit", circuit="weather")), np.linspace(0, 1, 30)[:, None]
    for edge in graph.edges:
        for start in range(0, len(edge.points) - 1, 3):
            a, b, c, d = np.array(edge.points[start : start + 4])
            x, y = ((1 - t) ** 3 * a + 3 * (1 - t) ** 2 * t * b + 3 * (1 - t) * t**2 * c + t**3 * d).T
            for node in graph.nodes:
                assert not ((abs(x - node.x) < node.width / 2) & (abs(y - node.y) < node.height / 2 - 0.01)).any()


def test_the_sentence_gives_a_sums_weights_as_the_graph_does():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["x", "y"])
    rows[:101] += 20
    sentence = text(opened("Circuit", replace(data_of(rows, None), test_share=0), step=1).sentence())
    assert "0.505" in sentence and "0.495" in sentence
