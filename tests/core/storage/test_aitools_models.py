import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import aitools_viz as av
from aitools_viz.core.storage.archive import ModelFileError
from aitools_viz.core.trees.estimators import fit_of
from tests.core.storage.examples import exercise, loaded, saved


def digits(*labels):
    return f"{sum(1 << label for label in labels):032b}"


# Ids that are not in our order, a row drawn twice, an empty leaf, and a threshold on labels.
TREE = f"""binary_decision_tree: 1.0
tree_size: 9
category_counts: 0 4 2
classes: 0 0 1 1 1 0
indices: 0 0 1 2 3 4 5
vertex: 0 [8 3] ThresholdSplit(0, 2.5) 0 7
vertex: 1 [] NoSplit() 0 3
vertex: 2 [] NoSplit() 3 4
vertex: 3 [4 5] ThresholdSplit(1, 2) 4 7
vertex: 4 [] NoSplit() 4 6
vertex: 5 [7 6] SingleSplit(1, 3) 6 7
vertex: 6 [] NoSplit() 7 7
vertex: 7 [] NoSplit() 6 7
vertex: 8 [1 2] SubsetSplit(1, {digits(0, 2)}) 0 4
"""
FOREST = "random_forest: 1.0\nforest_size: 2\n" + TREE * 2
CIRCUIT = f"""probabilistic_circuit: 1.0
pc_size: 17
category_counts: 0 3
truncated_normal: 5 [] 0 1 2 -1.79769e+308 1.5
less: 6 [] 0 1.5
equal_to: 7 [] 1 2
product: 3 [6 5 7]
truncated_normal: 8 [] 0 2 1 1.5 1.79769e+308
greater_equal: 9 [] 0 1.5
categorical: 10 [] 1 [0.25 0.75 0]
not_equal_to: 11 [] 1 2
subset: 12 [] 1 {digits(0, 1)}
less: 15 [] 1 2
product: 4 [9 8 10 11 12 15]
sum_split: 1 [3 4] [0.4 0.6] ThresholdSplit(0, 1.5)
normal: 13 [] 0 0 3
greater_equal: 16 [] 1 1
equal: 14 [] 1 1
product: 2 [13 14 16]
sum: 0 [1 2] [0.5 0.5]
"""


def test_a_tree_follows_its_splits():
    tree = loaded(TREE.encode())
    rows = [[1, 0], [1, 2], [1, 1], [2.5, 1], [3, 3], [3, 2], [np.nan, 0]]
    assert tree.predict_proba(rows)[:, 1] == pytest.approx([0, 0, 1, 1, 0, 0.5, 3 / 7])
    assert fit_of(tree).schema.names == ["x0", "x1"]
    assert (fit_of(tree).target.name, tree.classes_.tolist()) == ("x2", [0, 1])
    assert (fit_of(tree).tree.rows.tolist(), fit_of(tree).tree.weights.tolist()) == (
        [0, 1, 2, 3, 4, 5],
        [2, 1, 1, 1, 1, 1],
    )


@pytest.mark.parametrize("text", [CIRCUIT, "\ufeff" + CIRCUIT.replace("_to:", ":").replace("\n", " \r\n\r\n")])
def test_a_circuit_has_the_density_that_scipy_gives(text):
    x, label = np.repeat([-1, 1.5, 3], 3), np.tile([0, 1, 2], 3)
    below = 0.4 * stats.truncnorm.pdf(x, -np.inf, 0.25, 1, 2) * (label == 2) * (x < 1.5)
    above = 0.6 * stats.truncnorm.pdf(x, -0.5, np.inf, 2, 1) * np.array([0.25, 0.75, 0])[label]
    expected = 0.5 * (below + above) + 0.5 * stats.norm.pdf(x, 0, 3) * (label == 1)
    circuit = loaded(text.encode())
    assert np.exp(circuit.log_likelihood(pd.DataFrame({"x0": x, "x1": label}))) == pytest.approx(expected)
    assert circuit.query("x1").to_dict() == pytest.approx({0: 0.075, 1: 0.725, 2: 0.2})


def test_a_deviation_of_0_is_widened_with_a_warning():
    with pytest.warns(av.DataWarning, match="σ was 0 in 1 leaf"):
        circuit = loaded(CIRCUIT.replace("0 0 3", "0 -4 0").encode())
    posterior = circuit.query("x0", {"x1": 1, "x0": (None, 0)})
    assert (posterior.mean, posterior.std) == pytest.approx((-4, 0.002))


def test_a_range_that_rounded_to_nothing_is_left_out():
    with pytest.warns(av.DataWarning, match="Left out 1 leaf"):
        circuit = loaded(CIRCUIT.replace("-1.79769e+308", "1.5").encode())
    assert circuit.query("x1").tolist() == pytest.approx([0.075 / 0.8, 0.725 / 0.8, 0])


@pytest.mark.parametrize("name", ["single", "subset"])
def test_the_generative_forests_give_their_likelihoods(shared_data, name):
    expected = pd.read_csv(shared_data / "expected" / "penguins-gef-log-likelihood.csv")
    circuit = av.load(shared_data / "aitools-format" / f"penguins-{name}.gef")
    for model in circuit, circuit.expand(), loaded(saved(circuit)):
        # The file's weights add up to 0.999999, which the expected values are not divided by.
        found = model.log_likelihood(expected.iloc[:, :7])
        assert found == pytest.approx(expected[name].to_numpy(), abs=2e-6)
        assert found + np.log(model.normalizing_constant) == pytest.approx(expected[name].to_numpy(), abs=1e-7)


@pytest.mark.parametrize("name", ["penguins.dt", "penguins-single.rf", "penguins-subset.rf"])
def test_the_trees_send_their_own_rows_to_their_own_leaves(shared_data, name):
    path = shared_data / "aitools-format" / name
    table, model = av.read_table(path.with_name("penguins.data")), av.load(path)
    X, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy()
    expected = []
    for text in path.read_text().split("binary_decision_tree")[1:]:
        sample = np.array(re.search("indices:(.*)", text)[1].split(), int)
        leaves = [sample[int(a) : int(b)] for a, b in re.findall(r"NoSplit\(\) (\d+) (\d+)", text)]
        expected.append(np.full((len(y), 3), np.nan))
        for rows in leaves:
            expected[-1][rows] = np.bincount(y[rows], minlength=3) / len(rows)
    shares = np.mean(expected, axis=0)
    is_known = ~np.isnan(shares[:, 0])
    assert type(model) is (av.DecisionTree if name.endswith("dt") else av.RandomForest)
    assert is_known.sum() > 50
    for fitted in model, loaded(saved(model)), av.GenerativeForest.from_forest(model, X, y):
        assert fitted.predict_proba(X)[is_known] == pytest.approx(shares[is_known])


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (TREE, "1.0", "2.0", "version '2.0'"),
        (TREE, "tree_size: 9", "tree_size: 2000000000", "cut short after line 14"),
        (TREE, "0 4 2", "0 2000000000 2", "line 3 must list variables"),
        (TREE, "1 1 1 0", "1 1 2 0", "line 4 must have no index above 1"),
        (TREE, "3 4 5\n", "3 4 6\n", "line 5 must have no index above 5"),
        (TREE, "[7 6]", "[7 3]", "line 11 must have children that no other"),
        (TREE, "[7 6]", "[6 7]", "line 11 must divide its indices"),
        (TREE, "(1, 3)", "(0, 3)", "line 11 must not test x0 for labels"),
        (TREE, "(1, 3)", "(1, 4)", "line 11 must have a category from 0 to 3"),
        (TREE, "(0, 2.5)", "(2, 2.5)", "line 6 must have no index above 1"),
        (FOREST, "forest_size: 2", "forest_size: 1", "line 17 must not be there"),
        (FOREST, "0 4 2", "0 5 2", "differ in their category_counts"),
        (CIRCUIT, "[6 5 7]", "[6 5 8]", "line 7 must come after its children"),
        (CIRCUIT, "[6 5 7]", "[6 5]", "line 6 must lie below node 0"),
        (CIRCUIT, "sum: 0", "sum: 20", "root must be node 0"),
        (CIRCUIT, "0.75 0]", "0.75 1]", "line 10 must have probabilities"),
        (CIRCUIT, "0 0 3", "0 0 -3", "line 16 must have a finite mean"),
        (CIRCUIT, "0 0 3", "0 -nan 3", "line 16 must have numbers"),
        (CIRCUIT, "0 0 3", "1 0 3", "line 16 must suit its variable"),
        (CIRCUIT, "[0.5 0.5]", "[0.5]", "line 20 must have 2 numbers"),
    ],
    ids=lambda value: value[:24],
)
def test_each_fault_is_named_with_its_line(text, old, new, message):
    with pytest.raises(ModelFileError, match=message):
        loaded(text.replace(old, new, 1).encode())


WORDS = [
    *("0", "1", "2", "3", "4", "8", "-1", "0.5", "1e-320", "1e999", "nan", "2147483647", "9" * 5000, "99999", "٣", ""),
    *("[", "]", "\n", ":", "\x00", "\x1c", "sum", "product", "normal", "less", "equal", "NoSplit", "SingleSplit"),
]


def try_damaged(text, seed):
    rng = np.random.default_rng(seed)
    for _ in range(1 + seed % 2):
        way = rng.integers(8)
        pieces = text.splitlines(True) if way < 2 else re.findall(r"[\w.+-]+|\W+", text)
        a, b = rng.integers(len(pieces), size=2)
        if way in (0, 2, 3):
            pieces[a], pieces[b] = pieces[b], pieces[a]
        else:
            pieces[a] = pieces[b] if way in (1, 4) else WORDS[rng.integers(len(WORDS))]
        text = "".join(pieces)
    try:
        model = loaded(text.encode())
    except ModelFileError:
        return False
    exercise(model)
    # Whatever was let in must also pass the checks of our own format.
    loaded(saved(model))
    return True


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=400)
@given(st.sampled_from([TREE, FOREST, CIRCUIT]), st.integers(0, 2**32))
def test_damaged_text_is_refused_or_answers(text, seed):
    try_damaged(text, seed)


@pytest.mark.parametrize("text", [TREE, FOREST, CIRCUIT], ids=["tree", "forest", "circuit"])
def test_text_cut_short_anywhere_is_refused(text):
    for length in range(len(text) - 1):
        with pytest.raises(ModelFileError):
            loaded(text[:length].encode())
