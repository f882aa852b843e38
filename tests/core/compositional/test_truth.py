"""Conditional tables, a model's joint, the beam, and a learned structure against a known one."""

import io
import pickle
from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import aitools_viz as av

REINIS = av.load_dataset("reinis")
ASIA = av.load_network("asia")


def test_the_network_has_the_marginals_that_its_authors_print():
    shares = {name: ASIA.query(name)["yes"] for name in "TLBEXD"}
    printed = {"T": 0.0104, "L": 0.055, "B": 0.45, "E": 0.0648, "X": 0.1103, "D": 0.4360}
    assert shares == pytest.approx(printed, abs=5e-5)
    assert ASIA.query("D", {"B": "yes", "E": "no"})["yes"] == pytest.approx(0.8)
    with pytest.raises(ValueError, match="Choose 'asia'"):
        av.load_network("alarm")


def test_a_conditional_table_is_read_along_any_axis_or_by_its_labels():
    rain, table = av.Distribution({"rain": ["no", "yes"]}, [0.8, 0.2]), np.array([[0.9, 0.1], [0.2, 0.8]])
    labels = {"wet": ["dry", "wet"], "rain": ["no", "yes"]}
    frame = pd.DataFrame(table, labels["rain"], labels["wet"])
    for variables, given in (labels, table.T), (["rain", "wet"], frame):
        joint = rain >> av.Distribution.conditional(variables, given, given=["rain"])
        assert joint.to_series().tolist() == pytest.approx([0.72, 0.08, 0.04, 0.16])


@pytest.mark.parametrize(
    ("table", "given", "words"),
    [
        ([[0.9, 0.1], [0.2, 0.8]], "b", "Given b=0, the probabilities sum to 1.1"),
        ([[1.5, -0.5], [0.2, 0.8]], "a", "from 0 to 1"),
        ([[1, 0], [0, 1]], ["a", "b"], "All of"),
        ([[1, 0], [0, 1]], "c", "no variable 'c'"),
    ],
)
def test_a_table_that_is_no_conditional_is_refused(table, given, words):
    with pytest.raises(ValueError, match=words):
        av.Distribution.conditional(["a", "b"], table, given=given)


@pytest.mark.parametrize("structure", ["(A,C,E)(A,D,E)(B,C)(F)", "(A,B)(C,D)(B,C,E)(A,F)(A,D)"])
def test_the_joint_is_the_composition_and_gives_the_models_kl(structure):
    model, data = av.CompositionalModel(REINIS, structure, pseudo_count=0), av.Distribution.from_table(REINIS)
    joint = model.distributions[0]
    for following in model.distributions[1:]:
        joint >>= following
    assert model.to_distribution().kl(joint) == pytest.approx(0, abs=1e-12)
    assert data.kl(model) == pytest.approx(model.kl) == data.kl(joint)


def test_a_wide_model_has_no_joint_table_but_a_divergence():
    def chain(stay):
        links = [
            av.Distribution.conditional([j, j + 1], [[stay, 1 - stay], [1 - stay, stay]], given=j) for j in range(40)
        ]
        return av.CompositionalModel.from_distributions(links)

    with pytest.raises(ValueError, match="41 variables has over"):
        chain(0.9).to_distribution()
    each = 0.9 * np.log2(0.9 / 0.6) + 0.1 * np.log2(0.1 / 0.4)
    assert av.compare_structures(chain(0.6), chain(0.9)).kl == pytest.approx(40 * each)


@pytest.mark.parametrize("search", [av.greedy_search, av.stepwise_search, av.exhaustive_search, av.learn_compositional])
def test_a_search_of_a_model_finds_it_again_and_of_a_distribution_what_its_table_gives(search):
    truth = av.CompositionalModel(REINIS, "(A,C,E)(A,D,E)(B,C)(B,F)")
    found = av.compare_structures(search(truth), truth)
    assert found.equivalent and found.kl == pytest.approx(0, abs=1e-9)
    ours, theirs = search(av.Distribution.from_table(REINIS), counts=len(REINIS)), search(REINIS)
    assert getattr(ours, "best", ours).bic == pytest.approx(getattr(theirs, "best", theirs).bic)
    assert av.compare_structures(av.load(saved(search(truth))), truth).equivalent
    with pytest.raises(ValueError, match="counts must be a whole number"):
        search(truth, counts="n")


def saved(subject):
    av.save(subject, file := io.BytesIO())
    return io.BytesIO(file.getvalue())


def test_each_member_of_the_beam_is_its_parent_less_one_edge_also_in_a_file():
    search = av.greedy_search(REINIS, k=3)
    loaded = av.load(saved(search))
    assert search.beam(0)["parent"].isna().all() and search.beam(6)["parent"][0] == 1
    for row in range(1, len(search.table)):
        beam = search.beam(row)
        pd.testing.assert_frame_equal(beam, loaded.beam(row))
        for rank, member in beam.iterrows():
            model, parent = search.model(row, rank=rank), search.model(row - 1, rank=member["parent"])
            change = av.compare_structures(model, parent)
            assert (str(model), change.extra) == (member["structure"], ())
            assert [" ⊥ ".join(pair) for pair in change.missing] == [member["independence"][:5]]
    with pytest.raises(ValueError, match="no rank 3"):
        search.model(2, rank=3)


def test_the_edges_are_those_of_the_moral_graph():
    moral = nx.moral_graph(nx.DiGraph(["AT", "SL", "SB", "TE", "LE", "EX", "ED", "BD"]))
    learned = av.greedy_search(av.load_dataset("asia")).best
    ours, theirs = (set(map(frozenset, own.edges)) for own in (av.to_networkx(learned), moral))
    comparison = av.compare_structures(learned, ASIA)
    assert set(map(frozenset, comparison.missing)) == theirs - ours
    assert set(map(frozenset, comparison.extra)) == ours - theirs
    assert comparison.distance == len(ours ^ theirs) == 10
    joint = ASIA.to_distribution().to_series()
    logs = learned.log_likelihood(joint.index.to_frame(index=False))
    assert comparison.kl == pytest.approx(joint.to_numpy() @ (np.log(joint.to_numpy()) - logs) / np.log(2))
    assert av.compare_structures(learned, str(ASIA)).kl is None


def test_equivalent_means_the_same_independences():
    structures = ["(A,B)(B,C)(D)", "(D)(C,B)(B,A)", "(A)(C)(A,B,C)(D)", "(A,B,C)(D)", "(C)(A)(D)(A,B,C)"]
    structures += ["(A,B)(C,D)(B,C)", "(A,B)(C,D)", "(A)(B)(A,B,C)(D)", "(A,B)(A,C)(B,C,D)", "(A,C)(A,B)(B,C,D)"]
    models = [av.CompositionalModel(REINIS[list("ABCD")], structure) for structure in structures]
    givens = [own for size in range(3) for own in combinations("ABCD", size)]
    statements = [(a, b, list(given)) for a, b in combinations("ABCD", 2) for given in givens if not {a, b} & {*given}]
    implied = {model: [model.implies(*statement) for statement in statements] for model in models}
    for one, other in product(models, repeat=2):
        assert av.compare_structures(one, other).equivalent == (implied[one] == implied[other])


def test_other_variables_are_refused():
    model = av.learn_compositional(REINIS)
    for truth, words in (ASIA, "Only the truth has 'S'"), ("(A,B)", "leaves out 'C'"), (3, "Write a structure"):
        with pytest.raises(ValueError, match=words):
            av.compare_structures(model, truth)


def test_a_trivial_set_is_named_and_gives_no_edge():
    model = av.CompositionalModel(REINIS, "(A,B)(C,D)(B,C)(D,E,F)")
    assert model.rip_violation() == (("B", "C"), ("B", "C")) and not av.to_networkx(model).has_edge("B", "C")
    mended = av.CompositionalModel(REINIS, model.rip_order())
    assert mended.rip_violation() is None and av.to_networkx(mended).has_edge("B", "C")


def test_a_pickled_composition_leaves_its_operands_behind():
    p, q = av.Distribution(["x"], [0.5, 0.5]), av.Distribution(["x", "y"], [[0.125, 0.125], [0.0625, 0.6875]])
    assert np.float64(0.6875).tobytes() in pickle.dumps(q)
    assert np.float64(0.6875).tobytes() not in pickle.dumps(p >> q)
