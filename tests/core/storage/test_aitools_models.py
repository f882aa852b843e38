import io
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import aitools_viz as av
from aitools_viz.core.reporting import collecting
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


@pytest.mark.parametrize("zero", ["0", "2.22507e-308"])
def test_a_deviation_of_0_is_widened_with_a_warning(zero):
    with pytest.warns(av.DataWarning, match="σ was 0 in 1 leaf"):
        circuit = loaded(CIRCUIT.replace("0 0 3", f"0 -4 {zero}").encode())
    posterior = circuit.query("x0", {"x1": 1, "x0": (None, 0)})
    assert (posterior.mean, posterior.std) == pytest.approx((-4, 0.002))


def test_a_range_that_rounded_to_nothing_is_left_out():
    with pytest.warns(av.DataWarning, match="Left out 1 leaf"):
        circuit = loaded(CIRCUIT.replace("-1.79769e+308", "1.5").encode())
    assert circuit.query("x1").tolist() == pytest.approx([0.075 / 0.8, 0.725 / 0.8, 0])


# The left leaf's rows all lack x0 and x1, x2 is always 0, and x3, whose count is 1 too, always 2.5.
UNFITTED = f"""probabilistic_circuit: 1.0
pc_size: 11
category_counts: 3 0 1 1
categorical: 3 [] 0 [-nan -nan -nan]
normal: 4 [] 1 -nan -nan
normal: 5 [] 2 0 2.22507e-308
normal: 6 [] 3 2.5 2.22507e-308
product: 1 [3 4 5 6]
categorical: 7 [] 0 [0 0 1]
normal: 8 [] 1 7 2
normal: 9 [] 2 0 1
normal: 10 [] 3 2.5 0
product: 2 [7 8 9 10]
sum_split: 0 [1 2] [0.4 0.6] SubsetSplit(0, {digits(0, 1)})
"""
EXPANDED = UNFITTED.replace("pc_size: 11", "pc_size: 15").rpartition("sum_split")[0] + (
    "not_equal_to: 11 [] 0 2\nproduct: 12 [1 11]\nequal_to: 13 [] 0 2\nproduct: 14 [2 13]\nsum: 0 [12 14] [0.4 0.6]"
)


@pytest.mark.parametrize("text", [UNFITTED, UNFITTED.replace("-nan", "-nan(ind)"), EXPANDED])
def test_leaves_of_no_values_and_variables_of_one_category(text):
    with collecting() as heard:
        circuit = loaded(text.encode())
    assert "nan in 2 leaves" in " ".join(heard)
    for model in circuit, loaded(saved(circuit)):
        assert model.query("x0").tolist() == pytest.approx([0.2, 0.2, 0.6])
        assert (model.query("x1", {"x0": 0}).mean, model.query("x1", {"x0": 0}).std) == pytest.approx((7, 2))
        assert model.query("x2").to_dict() == pytest.approx({0: 1})
        assert model.query("x3").mean == pytest.approx(2.5)
        row = pd.DataFrame({"x0": [2], "x1": [8.0], "x2": [0]})
        assert np.exp(model.log_likelihood(row)) == pytest.approx(0.6 * stats.norm.pdf(8, 7, 2))


def test_a_leaf_of_no_values_follows_the_others_within_its_branch():
    text = f"""probabilistic_circuit: 1.0
pc_size: 7
category_counts: 3
categorical: 3 [] 0 [nan nan nan]
categorical: 4 [] 0 [0 0 1]
sum_split: 1 [3 4] [0.5 0.5] SubsetSplit(0, {digits(0, 1)})
categorical: 2 [] 0 [0.1 0.3 0.6]
categorical: 5 [] 0 [nan nan nan]
sum: 6 [5 5] [-nan -nan]
sum: 0 [1 2 6] [0.5 0.5 0]
"""
    with pytest.warns(av.DataWarning, match="nan in 2 leaves"):
        found = loaded(text.encode()).query("x0")
    assert found.tolist() == pytest.approx([0.25 * 0.25 + 0.05, 0.25 * 0.75 + 0.15, 0.25 + 0.3])


def test_a_count_of_1_is_continuous_where_a_tree_or_a_dataset_shows_other_values():
    rows = [[1, 0], [2.5, 1], [3, 2]]
    tree = loaded(TREE.replace("0 4 2", "1 4 2").encode())
    assert tree.predict_proba(rows).tolist() == loaded(TREE.encode()).predict_proba(rows).tolist()
    table = av.read_table(io.BytesIO(b"dataset: 1.0\ncategory_counts: 1 1 2\n0 2.5 0\n0 nan 1\n0 2.5 1\n"))
    assert table.iloc[0].tolist() == [0, 2.5, 0]


def test_loading_says_where_the_library_differs():
    for text, notice in (FOREST, "counts their votes"), (CIRCUIT.replace("1.5", "2"), "cuts thresholds to integers"):
        with pytest.warns(av.DataWarning, match=notice):
            loaded(text.encode())
    with collecting() as heard:
        loaded(TREE.encode()), loaded(CIRCUIT.encode())
    assert not heard


@pytest.mark.parametrize("name", ["single", "subset"])
def test_the_generative_forests_give_their_likelihoods(shared_data, name):
    expected = pd.read_csv(shared_data / "expected" / "penguins-gef-log-likelihood.csv")
    circuit = av.load(shared_data / "aitools-format" / f"penguins-{name}.gef")
    for model in circuit, circuit.expand(), loaded(saved(circuit)):
        # The file's weights add up to 0.999999, which the expected values are not divided by.
        found = model.log_likelihood(expected.iloc[:, :7])
        assert found == pytest.approx(expected[name].to_numpy(), abs=2e-6)
        assert found + np.log(model.normalizing_constant) == pytest.approx(expected[name].to_numpy(), abs=1e-7)


@pytest.mark.filterwarnings("ignore:This forest averages")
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
        (CIRCUIT, "0.75 0]", "0.75 -nan]", "line 10 must have numbers"),
        (CIRCUIT, "less: 6 [] 0 1.5", "less: 6 [] 0 nan", "line 5 must have numbers"),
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
    assert saved(loaded(saved(model))) == saved(model)
    if not isinstance(model, av.Circuit):
        shares = model.predict_proba(np.zeros((1, model.n_features_in_)))
        assert shares.min() >= 0 and shares.sum() == pytest.approx(1)
    return True


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("text", [TREE, FOREST, CIRCUIT, UNFITTED], ids=["tree", "forest", "circuit", "unfitted"])
def test_damaged_text_is_refused_or_answers(text):
    opened = [try_damaged(text, seed) for seed in range(200)]
    # Some changes are harmless, such as swapping two spaces. Most must be caught.
    assert 0 < sum(opened) < len(opened) / 2


@pytest.mark.parametrize("text", [TREE, FOREST, CIRCUIT], ids=["tree", "forest", "circuit"])
def test_text_cut_short_anywhere_is_refused(text):
    for length in range(len(text) - 1):
        with pytest.raises(ModelFileError):
            loaded(text[:length].encode())
