from io import BytesIO

import networkx as nx
import pytest
from sklearn.tree import DecisionTreeClassifier

import aitools_viz as av

IRIS = av.load_dataset("iris")
X, Y = IRIS.drop(columns="species"), IRIS["species"]


def test_a_tree_has_scikit_learns_numbers():
    theirs = DecisionTreeClassifier(random_state=0).fit(X, Y)
    graph = av.to_networkx(theirs)
    assert nx.is_arborescence(graph) and nx.dag_longest_path_length(graph) == theirs.get_depth()
    for name, expected in ("rows", theirs.tree_.n_node_samples), ("impurity", theirs.tree_.impurity):
        assert sorted(dict(graph.nodes(data=name)).values()) == pytest.approx(sorted(expected))


def test_a_circuit_keeps_its_shared_nodes_and_weights():
    shared = av.Normal("x", 0, 1)
    sides = [av.Product([shared, av.Categorical("y", {label: 1.0})]) for label in "ab"]
    graph = av.to_networkx(av.Circuit(av.Sum(sides, [0.25, 0.75])))
    assert [weight for *_, weight in graph.out_edges(graph.graph["root"], data="weight")] == [0.25, 0.75]
    assert [graph.nodes[node]["label"] for node, degree in graph.in_degree if degree == 2] == ["Normal(x)"]


def test_a_decomposable_model_is_a_chordal_graph_of_its_sets():
    model = av.learn_compositional(av.load_dataset("asia"))
    assert set(nx.chordal_graph_cliques(av.to_networkx(model))) == set(map(frozenset, model.structure))


@pytest.mark.parametrize(
    "make",
    [
        lambda: av.RandomForest(3).fit(X, Y),
        lambda: av.GenerativeForest(n_estimators=2).fit(X, Y),
        lambda: av.greedy_search(IRIS),
        lambda: av.learn_compositional(IRIS),
    ],
)
def test_graphml_holds_every_graph(make):
    graph, file = av.to_networkx(make()), BytesIO()
    nx.write_graphml(graph, file)
    read = nx.parse_graphml(file.getvalue())
    assert list(dict(read.nodes(data=True)).values()) == list(dict(graph.nodes(data=True)).values())
    assert read.size() == graph.size() > 0


def test_what_has_no_graph_is_refused():
    with pytest.raises(ValueError, match="DataFrame has no graph"):
        av.to_networkx(IRIS)
