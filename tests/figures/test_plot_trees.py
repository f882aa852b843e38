"""Figures, notebook views and graphs of the trees that predict a number or nothing."""

import pytest
from sklearn.ensemble import RandomForestRegressor

import aitools_viz as av
from aitools_viz.figures.display import compact_view
from aitools_viz.figures.plot import picture_of
from aitools_viz.graphs.marks import Box, Text

TABLE = av.load_dataset("wave")
X, Y = TABLE[["x"]], TABLE["y"]


def words(scene):
    return {mark.text for node in scene.nodes for mark in node.marks if isinstance(mark, Text)}


def test_a_regression_tree_has_its_leaves_means_and_a_scale():
    tree = av.DecisionTreeRegressor(max_depth=1).fit(X, Y)
    scene, graph = picture_of(tree), av.to_networkx(tree)
    for leaf, own in Y.groupby(tree.apply(X)):
        assert f"{round(own.mean(), 2)} ± {round(own.std(ddof=0), 2)}" in words(scene)
        assert [graph.nodes[leaf][name] for name in ("prediction", "impurity")] == pytest.approx(
            [own.mean(), own.var(ddof=0)]
        )
    values = [float(key.label.replace("−", "-")) for key in scene.legend]
    assert len({key.color for key in scene.legend}) == len(values) >= 3 and values == sorted(values)


@pytest.mark.parametrize("kind", [av.GenerativeForestRegressor, RandomForestRegressor, av.DensityForest])
def test_each_kind_of_forest_is_drawn_whole_and_by_tree(kind):
    forest = kind(n_estimators=2, max_depth=1, random_state=0)
    assert kind is RandomForestRegressor or compact_view(forest) == {}
    forest.fit(TABLE) if kind is av.DensityForest else forest.fit(X, Y)
    assert "<img" in compact_view(forest)["text/html"]
    assert words(picture_of(forest, tree=1)) & {"x", "y"}


def test_a_split_shows_its_rows_if_the_model_has_them():
    forest = av.RandomForestRegressor(2, max_depth=1, bootstrap=False).fit(X[:50], Y[:50])
    root = picture_of(forest, tree=0, view="splits").nodes[0]
    assert sum(isinstance(mark, Box) and mark.width == 4 for mark in root.marks) == 50
    assert av.plot(forest, tree=0, view="splits").axes[0].get_legend()
    for model, options, message in [
        (forest, {"view": "splits"}, "tree=0"),
        (forest, {"view": "beam"}, "'splits'"),
        (forest.estimators_[0], {"view": "splits"}, "GenerativeForestRegressor.from_forest"),
    ]:
        with pytest.raises(ValueError, match=message):
            av.plot(model, **options)
