import subprocess
import sys
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.tree import DecisionTreeClassifier

import aitools_viz as av
from aitools_viz.figures.display import compact_view

WINE = av.load_dataset("wine").rename(columns={"proline": "$a_1$"})
X, Y = WINE.drop(columns="cultivar"), WINE["cultivar"]
SUBJECTS = {
    "tree": lambda: av.DecisionTree(random_state=0).fit(X, Y),
    "grower": lambda: av.grow_tree(X, Y),
    "forest": lambda: av.RandomForest(random_state=0).fit(X, Y),
    "generative forest": lambda: av.GenerativeForest(random_state=0).fit(X, Y),
    "circuit": lambda: av.learn_spn(WINE, random_state=0),
    "model": lambda: av.learn_compositional(av.load_dataset("iris")),
    "wide model": lambda: av.learn_compositional(WINE, method="stepwise"),
    "search": lambda: av.greedy_search(av.load_dataset("reinis")),
    "distribution": lambda: av.Distribution({"<b>x</b>": ["<i>", "b"]}, [0.2, 0.8]),
}


@pytest.mark.parametrize("name", SUBJECTS)
def test_no_text_overlaps_another_in_its_own_figure_or_in_given_axes(name):
    subject, host = SUBJECTS[name](), Figure(figsize=(6, 3))
    assert av.plot(subject, host.subplots(1, 2)[1]) is host
    for figure in av.plot(subject), host:
        axes, renderer = figure.axes[-1], FigureCanvasAgg(figure).get_renderer()
        figure.draw(renderer)
        assert axes.texts or axes.collections
        boxes = [text.get_window_extent(renderer).shrunk(0.9, 0.6) for text in axes.texts]
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    view = compact_view(subject)["text/html"]
    assert ("<table" if name in ("search", "distribution") else "<img") in view
    assert "<b>x" not in view and len(view) < 300_000


def test_a_large_tree_is_collapsed_and_a_name_is_not_read_as_maths():
    tree = DecisionTreeClassifier(random_state=0).fit(X, Y)
    texts = av.plot(tree, max_leaves=3).axes[0].texts
    hidden = [int(text.get_text().split()[0]) for text in texts if text.get_text().startswith("+")]
    assert 5 + sum(hidden) == tree.tree_.node_count
    assert [text.get_parse_math() for text in texts if text.get_text() == "$a_1$"] == [False]


@pytest.mark.parametrize(("arguments", "message"), [({"tree": 100}, "no tree 100"), ({"max_leaves": 1}, "max_leaves")])
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        av.plot(SUBJECTS["forest"](), **arguments)


def test_the_package_loads_no_drawing_library_and_plotting_no_pyplot():
    script = """
import sys, aitools_viz as av
tree = av.DecisionTree().fit([[1.5], [2.5]], ["a", "b"])
print(sorted({"matplotlib", "panel", "bokeh", "ipywidgets", "anywidget"} & set(sys.modules)))
av.plot(tree)
print("matplotlib.pyplot" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\nFalse\n"


def test_a_model_too_wide_to_draw_says_so_and_keeps_its_small_components():
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(20, 70))).add_prefix("v")
    sets = [["v68", "v69"], ["v66", "v67"], *([name] for name in table.columns[:66])]
    texts = {text.get_text() for text in av.plot(av.CompositionalModel(table, sets)).axes[0].texts}
    assert {"60 of 70 variables", "v66", "v67", "v68", "v69"} <= texts


def test_a_title_on_given_axes_is_clear_of_the_legend():
    table = av.load_dataset("iris")
    for subject in av.DecisionTree().fit(table.iloc[:, :4], table["species"]), av.greedy_search(table):
        axes = Figure().subplots()
        av.plot(subject, axes).draw_without_rendering()
        assert (
            not axes.set_title("A title as wide as the axes " * 2)
            .get_window_extent()
            .overlaps(axes.get_legend().get_window_extent())
        )


def test_a_chain_with_fewer_leaves_than_allowed_is_drawn_whole():
    tree = DecisionTreeClassifier().fit(np.arange(15.0)[:, None], np.arange(15) % 2)
    assert (tree.get_n_leaves(), tree.get_depth()) == (15, 14)
    for most in 15, 20:
        assert sum(text.get_text()[0] in "●▲" for text in av.plot(tree, max_leaves=most).axes[0].texts) == 15
