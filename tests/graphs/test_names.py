"""Names, labels and thresholds stay readable where there is little room."""

from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import aitools_viz as av
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.thresholds import strict_thresholds, threshold_signs
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable
from aitools_viz.core.trees.splits import Split
from aitools_viz.core.trees.tree import SUBSET
from aitools_viz.graphs.junctions import junction_scene
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.marks import Text
from aitools_viz.graphs.naming import Naming
from aitools_viz.graphs.structures import StructureGraph
from aitools_viz.graphs.trees import brief_split

NAMES = [
    f"{first}{second}"
    for first in ("Car", "Home", "Risk")
    for second in ["Age", "Cost", "Value", "Damage", "Model", "Year", "Skill", "Theft", "Base"]
]
NAMING = Naming(Schema(tuple(CategoricalVariable(name, (0, 1)) for name in NAMES)))


def triangles(seed):
    """A decomposable structure in which each variable joins two earlier ones."""
    rng, sets = np.random.default_rng(seed), [(0, 1, 2)]
    for new in range(3, len(NAMES)):
        sets.append((*sorted(rng.choice(sets[rng.integers(len(sets))], 2, replace=False).tolist()), new))
    return tuple(sets)


def written(node):
    return [mark for mark in node.marks if isinstance(mark, Text)]


@pytest.mark.parametrize("seed", range(3))
def test_27_names_fit_the_graph_of_a_small_screen(seed):
    scene = StructureGraph(NAMING, triangles(seed)).scene(triangles(seed))
    captions = [(node, written(node)[-1]) for node in scene.nodes]
    assert [text.text for _, text in captions] == NAMES
    left, top, right, bottom = scene.bounds
    assert captions[0][1].size * min(505 / (right - left), 295 / (bottom - top)) >= 11
    for (one, first), (other, second) in combinations(captions, 2):
        assert abs(one.y - other.y) >= 36 or abs(one.x - other.x) >= text_width(first.text + second.text) / 2


@pytest.mark.parametrize("seed", range(3))
def test_a_wide_junction_tree_names_each_set_with_its_separator_first(seed):
    scene = junction_scene(NAMING, triangles(seed), range(len(NAMES)), "")
    tree = nx.DiGraph((edge.source, edge.target) for edge in scene.edges)
    members = {node.id: {NAMES[int(j)] for j in node.id.removeprefix("set:").split(",")} for node in scene.nodes}
    assert nx.is_tree(tree) and len(tree) == len(triangles(seed))
    for node in scene.nodes:
        shared, new = (
            {*" ".join(t.text for t in written(node) if t.bold == bold).replace(",", "").split()}
            for bold in (False, True)
        )
        above = set().union(*(members[parent] for parent in tree.pred[node.id]))
        assert (shared, new) == (members[node.id] & above, members[node.id] - above)
    assert all(abs(a.y - b.y) >= (a.height + b.height) / 2 for a, b in combinations(scene.nodes, 2))
    # The browser shows it at no less than 0.7 of its size, in a tile 340 pixels wide.
    assert scene.bounds[2] - scene.bounds[0] <= 340 / 0.7


@pytest.mark.parametrize("width", [70, 90, 115, 140])
@pytest.mark.parametrize(
    "names",
    [
        load_breast_cancer().feature_names.tolist(),
        [f"{a} blood pressure at {b} visit (mmHg)" for a in ("systolic", "diastolic") for b in ("first", "second")],
        ["过去十二个月的总收入金额", "过去十二个月的总支出金额"],
        ["a_very_long_name_of_number_1", "a_very_long_name_of_number_12"],
    ],
)
def test_shortened_names_fit_and_stay_apart(names, width):
    short = {shorten(name, width, among=names) for name in names}
    assert len(short) == len(names) and max(map(text_width, short)) <= width


def test_a_shortened_name_keeps_its_telling_words_whole():
    names = [f"{a} blood pressure at {b} visit (mmHg)" for a in ("systolic", "diastolic") for b in ("first", "second")]
    for name in names:
        assert all(word in shorten(name, 140, among=names) for word in name.split()[0:5:4])
    assert "length" in shorten("bill_length_mm", 90, among=["bill_length_mm", "bill_depth_mm"])


@pytest.mark.parametrize(
    ("labels", "width", "text"),
    [
        (3, 180, "∈ {Biscoe, Torgersen}"),
        (3, 95, "≠ Dream"),
        (4, 135, "∈ {Biscoe, Torg…n}"),
        (4, 95, "∈ 2 labels"),
    ],
)
def test_a_set_of_two_labels_is_never_one_and_more(labels, width, text):
    schema = Schema((CategoricalVariable("island", ("Biscoe", "Torgersen", "Dream", "Anvers")[:labels]),))
    assert brief_split(Split(SUBSET, 0, codes=(0, 1)), schema, None, width)[0] == text


def test_a_threshold_from_scikit_learn_is_its_round_midpoint_with_a_true_sign():
    cells = np.random.default_rng(0).integers(-3000, 3000, 500)
    for step, digits in (1, 0), (3, 1), (7, 2):
        low, high = (np.float32(own / 10**digits).astype(float) for own in (cells, cells + step))
        for cell, theirs in zip(cells, (low + high) / 2, strict=True):
            sign, _, number = threshold_signs(ContinuousVariable("x"), strict_thresholds(np.array([theirs]))[0])
            assert number == round((cell + step / 2) / 10**digits, digits + 1)
            assert (sign == "≤") == (float(np.float32(number)) <= theirs)


def test_a_converted_threshold_prints_alike_in_trees_and_circuits():
    X, y = pd.DataFrame({"mm": [200.0, 203, 206, 207, 210, 213]}), list("aaabbb")
    tree = DecisionTreeClassifier().fit(X, y)
    forest = RandomForestClassifier(1, bootstrap=False).fit(X, y)
    circuit = av.GenerativeForest.from_forest(forest, X, y).to_circuit()
    for model in tree, circuit:
        conditions = nx.get_edge_attributes(av.to_networkx(model), "condition")
        assert set(conditions.values()) == {"mm ≤ 206.5", "mm > 206.5"}
    for model in tree, circuit, circuit.expand():
        printed = [text.get_text() for text in av.plot(model).axes[0].texts if "206." in text.get_text()]
        assert printed and all("≤ 206.5" in text or "> 206.5" in text for text in printed)
        assert "206.50" not in str(nx.get_node_attributes(av.to_networkx(model), "label"))
