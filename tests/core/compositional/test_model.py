import math
import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

import aitools_viz as av
from aitools_viz.core.compositional import estimation, factors
from tests.reference import compositional as reference

pytestmark = pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")

SEEDS = st.integers(0, 999)
STRUCTURES = st.lists(st.lists(st.integers(0, 4), min_size=1, max_size=3, unique=True), min_size=1, max_size=5).map(
    lambda sets: sets + [[j] for j in range(5) if not any(j in members for members in sets)]
) | st.just([[0, 1], [2, 3], [1, 2, 4]])


def named(sets):
    return [["ABCDE"[j] for j in members] for members in sets]


def check_against_joint(model, joint):
    """All four questions, against sums over the full joint table."""
    cells = pd.DataFrame(list(joint), columns=list("ABCDE")).assign(p=list(joint.values()))
    assert np.allclose(np.exp(model.log_likelihood(cells[list("ABCDE")])), cells.p)
    pairs = cells.groupby(["B", "E"], as_index=False).p.sum()
    assert np.allclose(np.exp(model.log_likelihood(pairs[["B", "E"]])), pairs.p)
    label = cells.E[cells.p.idxmax()]
    labels = sorted({"x", cells.A[cells.p.idxmax()]} & set(cells.A))
    open_cells = cells[(label == cells.E) & cells.A.isin(labels)]
    evidence = {"E": label, "A": labels}
    for name in "ABCD":
        expected = open_cells.groupby(name).p.sum() / open_cells.p.sum()
        assert np.allclose(model.query(name, evidence)[expected.index], expected)
    drawn = model.sample(3000, evidence, random_state=0).value_counts(list("ABCDE"))
    expected = open_cells.set_index(list("ABCDE")).p.loc[lambda p: p > 0] / open_cells.p.sum()
    assert drawn.index.isin(expected.index).all()
    assert np.abs(drawn.reindex(expected.index, fill_value=0) / 3000 - expected).max() < 0.04
    filled = model.impute(pd.DataFrame({"B": [None], "E": [label]})).B[0]
    chances = pairs[label == pairs.E].set_index("B").p
    assert chances[filled] == pytest.approx(chances.max())


@given(SEEDS, STRUCTURES, st.sampled_from([15, 150]))
def test_local_kl_is_global_kl_or_the_model_is_undefined(seed, sets, rows):
    table = reference.random_table(seed, 5, rows)
    joint = reference.frequencies(table)
    if (composed := reference.composition(joint, sets)) is None:
        with pytest.raises(av.UndefinedCompositionError, match=r"with \(.*cell \w="):
            av.CompositionalModel(table, named(sets))
    else:
        model = av.CompositionalModel(table, named(sets))
        assert model.kl == pytest.approx(reference.kl(joint, composed), abs=1e-10)
        assert model.is_decomposable() == reference.has_rip(sets)
        assert model.structure == tuple(map(tuple, named(sets)))


@given(SEEDS, STRUCTURES, st.sampled_from([0, 2.5]))
def test_answers_equal_brute_force(seed, sets, pseudo_count):
    table = reference.random_table(seed, 5, 150)
    assume(reference.composition(reference.frequencies(table), sets))
    model = av.CompositionalModel(table, named(sets), pseudo_count=pseudo_count)
    check_against_joint(model, reference.composition(reference.frequencies(table, pseudo_count), sets))


@pytest.mark.parametrize("sets", [[[0, 1], [2, 3], [1, 2, 4]], [[0, 1, 2], [3], [1, 4]], [[0, 1, 2, 3, 4]]])
def test_other_forms_have_the_same_distribution(sets):
    table = reference.random_table(3, 5, 300)
    model = av.CompositionalModel(table, named(sets), pseudo_count=0)
    converted, circuit = model.to_decomposable(), model.to_circuit()
    assert converted.is_decomposable() and converted.kl == model.kl
    assert circuit.is_smooth() and circuit.is_decomposable() and circuit.is_normalized()
    rebuilt = av.CompositionalModel.from_distributions(converted.distributions)
    for form in converted, circuit, rebuilt, pickle.loads(pickle.dumps(model)):
        check_against_joint(form, reference.composition(reference.frequencies(table), sets))


def test_the_families_of_a_bayesian_network_give_its_distribution():
    rng = np.random.default_rng(0)
    families = ["A", "AB", "AC", "BD", "CDE"]
    conditionals = [rng.dirichlet([1, 1], [2] * (len(family) - 1)) for family in families]
    model = av.CompositionalModel.from_distributions(
        av.Distribution(dict.fromkeys(family, ("x", "y")), table / table.sum())
        for family, table in zip(families, conditionals, strict=True)
    )
    joint = np.einsum(",".join(families) + "->ABCDE", *conditionals)
    check_against_joint(model, {tuple("xy"[i] for i in cell): p for cell, p in np.ndenumerate(joint)})
    assert (model.free_parameters, model.is_decomposable(), model.rip_order()) == (11, False, None)
    with pytest.raises(ValueError, match="no table"):
        _ = model.kl


@given(STRUCTURES)
def test_a_structure_implies_just_the_independences_that_hold(sets):
    table = reference.random_table(1, 5, 10)
    counts = pd.DataFrame(reference.all_cells(table), columns=table.columns)
    counts["n"] = np.random.default_rng(0).gamma(0.5, 100, len(counts))
    joint = reference.composition(dict(zip(reference.all_cells(table), counts.n / counts.n.sum(), strict=True)), sets)
    model = av.CompositionalModel(counts, named(sets), counts="n")
    for a, b in combinations(range(5), 2):
        others = [j for j in range(5) if j not in (a, b)]
        for known in [], others[:1], others:
            holds = reference.information(joint, [a], [b], known) < 1e-13
            assert model.implies(*named([[a], [b], known])) == holds
    assert all(model.implies(*statement) for statement in model.independences())


@pytest.mark.parametrize(("name", "tables", "rows"), [("reinis", [1, 2], 47), ("asia", [3], 31)])
def test_every_row_of_the_papers_tables(shared_data, name, tables, rows):
    printed = pd.concat(pd.read_csv(shared_data / "expected" / f"paper-table-{number}.csv") for number in tables)
    table = av.load_dataset(name)
    models = [av.CompositionalModel(table, text) for text in printed.structure]
    assert [model.df for model in models] == printed.df.tolist() and len(models) == rows
    assert [model.kl for model in models] == pytest.approx(printed.kl.tolist(), abs=1e-5)


def test_the_network_that_generated_asia():
    model = av.CompositionalModel(av.load_dataset("asia"), "(A) (S) (B,S) (L,S) (T,A) (E,L,T) (D,B,E) (X,E)")
    assert (model.kl, model.df, model.free_parameters) == (pytest.approx(0.00829, abs=1e-5), 28, 18)
    assert not model.is_decomposable() and model.to_decomposable().df == 34
    assert all(set(s) == set(a) & set(b) for a, b, s in model.junction_tree().edges(data="separator"))


def test_huffman_code_length():
    table = pd.DataFrame({"a": list("xxyy"), "b": list("uvuv"), "n": [8, 4, 2, 2]})
    assert av.CompositionalModel(table, "(a,b)", counts="n").code_length == (8 + 8 + 6 + 6, 4 * 2 + 1 + 2 + 3 + 3, 45)
    assert av.CompositionalModel(table, "(a)(b)", counts="n").code_length == (32, 8, 40)


def test_thirty_columns_of_twenty_levels():
    table = pd.DataFrame(np.random.default_rng(0).integers(20, size=(500, 30))).add_prefix("c")
    names = table.columns.tolist()
    full = av.CompositionalModel(table, [names])
    assert (full.kl, full.df) == (0, 20**30 - 1)
    split = av.CompositionalModel(table, [names[:-1], names[1:]])
    assert split.log_likelihood(table) == pytest.approx(-math.log(501))
    assert np.isfinite(split.log_likelihood(table.apply(np.sort))).all()
    assert split.impute(table.assign(c5=np.nan)).c5.tolist() == table.c5.tolist()
    apart = av.CompositionalModel(table, [[name] for name in names])
    assert apart.kl == pytest.approx(sum(stats.entropy(table[c].value_counts(), base=2) for c in table) - np.log2(500))


def test_a_thousand_children_do_not_underflow():
    table = pd.DataFrame(np.repeat([[0] * 1001, [1] * 1001], 50, axis=0))
    model = av.CompositionalModel(table, [[0, j] for j in range(1, 1001)])
    assert model.query(0, {j: j % 2 for j in range(1, 1001)}).tolist() == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("most_dense_cells", [0, estimation.MOST_DENSE_CELLS])
def test_with_holes_the_answers_are_one_distribution_over_the_labels(monkeypatch, most_dense_cells):
    monkeypatch.setattr(estimation, "MOST_DENSE_CELLS", most_dense_cells)
    complete = reference.random_table(0, 5, 300)
    table = complete.mask(np.random.default_rng(0).random(complete.shape) < 0.2)
    model = av.CompositionalModel(table, "(A,B,C)(C,D)(E)")
    as_level = av.CompositionalModel(table, model.structure, missing="level")
    assert as_level.kl == pytest.approx(av.CompositionalModel(table.fillna("?"), model.structure).kl)
    assert as_level.log_likelihood(table).tolist() == model.log_likelihood(table).tolist()
    cells = reference.all_cells(complete)
    chances = np.exp(model.log_likelihood(pd.DataFrame(cells, columns=table.columns)))
    assert chances.sum() == pytest.approx(1)
    for form in model, model.to_circuit():
        check_against_joint(form, dict(zip(cells, chances, strict=True)))
        assert form.impute(table, "draw", random_state=0).isin(list("xyz")).all(axis=None)


def test_holes_that_depend_on_another_column_do_not_bias_the_answers():
    rows = [("x", "u", 15), ("x", "v", 5), ("x", None, 80), ("y", "u", 10), ("y", "v", 90)]
    model = av.CompositionalModel(pd.DataFrame(rows, columns=["a", "b", "n"]), "(a,b)", counts="n", pseudo_count=0)
    assert model.query("a").tolist() == pytest.approx([0.5, 0.5])
    assert model.query("b", {"a": "x"}).tolist() == pytest.approx([0.75, 0.25], abs=0.005)


def test_what_has_probability_zero():
    model = av.CompositionalModel(pd.DataFrame({name: list("xxy") for name in "abc"}), "(a,b,c)", pseudo_count=0)
    row = pd.DataFrame({"a": ["x"], "b": ["y"], "c": [None]})
    assert model.log_likelihood(row).tolist() == [-np.inf]
    with pytest.raises(ValueError, match="probability 0"):
        model.sample(1, {"a": "x", "b": "y"})
    with pytest.warns(av.DataWarning, match="probability 0 to 1 row"):
        assert model.impute(row).iloc[0].tolist() == ["x", "y", "x"]


def grid(side):
    """Each cell with its left and upper neighbours."""
    return [[j, *[j - 1] * bool(j % side), *[j - side] * (j >= side)] for j in range(side * side)]


def test_a_grid_too_wide_to_compose_is_refused_before_any_product(monkeypatch):
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(300, 400)))
    tables = [av.Distribution.from_table(table[members]) for members in grid(20)]
    monkeypatch.setattr(factors.Factor, "__mul__", lambda *_: pytest.fail("tables were multiplied"))
    with pytest.raises(ValueError, match="over 5,000,000 cells"):
        av.CompositionalModel(table, grid(20))
    with pytest.raises(ValueError, match="over 5,000,000 cells"):
        av.CompositionalModel.from_distributions(tables)


def test_a_grid_of_sparse_tables_is_not_taken_for_a_full_one():
    table = pd.DataFrame(np.repeat(np.arange(30), 36).reshape(30, 36))
    first = av.Distribution.from_table(table[[0, 1, 6]], categorical=[0, 1, 6])
    rest = [av.Distribution.from_table(table[members], categorical=members) for members in grid(6)[2:]]
    assert av.CompositionalModel.from_distributions([first, *rest]).query(35, {0: 7})[7] == pytest.approx(1)
