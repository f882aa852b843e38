"""`explain`, `ask_next` and `most_probable` against their definitions, worked out by brute force."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aitools_viz as av
from aitools_viz import Categorical, Equal, Normal, Product, Sum, Uniform
from aitools_viz.core.circuits.examples import EXAMPLES
from aitools_viz.core.compositional import estimation
from aitools_viz.core.questions import shapley
from aitools_viz.core.questions.density import schema_of
from tests.reference import questions as reference

RNG = np.random.default_rng(0)
LEVEL = RNG.normal(size=200)
TABLE = pd.DataFrame(
    {
        "rating": np.clip(np.round(2 + LEVEL), 1, 3).astype(int),
        "debt": np.where(LEVEL + RNG.normal(size=200) < 0, 0, np.ceil(20 * RNG.lognormal(size=200))),
        "size": np.round(50 + 8 * LEVEL + 4 * RNG.normal(size=200)),
        "kind": np.array(["a", "b", "c"])[np.digitize(LEVEL + RNG.normal(size=200), [-0.5, 0.7])],
    }
)
X, Y = TABLE.iloc[:, :3], TABLE["kind"]
ASIA = av.load_dataset("asia")
MODELS = {
    "forest": lambda: av.GenerativeForest(n_estimators=3, max_depth=3, random_state=0).fit(X, Y),
    "expanded": lambda: MODELS["forest"]().to_circuit().expand(),
    "regressor": lambda: av.GenerativeForestRegressor(n_estimators=2, max_depth=3, random_state=0).fit(
        TABLE.drop(columns="size"), TABLE["size"]
    ),
    "density forest": lambda: av.DensityForest(n_estimators=2, min_samples_leaf=20, random_state=0).fit(TABLE),
    "spn": lambda: av.learn_spn(TABLE, min_rows=40, random_state=0),
    "compositional": lambda: av.CompositionalModel(TABLE, "(rating,size)(size,kind)(kind,debt,rating)"),
    "shared nodes": lambda: MODELS["compositional"]().to_circuit(),
}


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return MODELS[request.param]()


def random_circuit(rng, names, is_deterministic):
    """Not normalised, with indicators that are no guards, labels of probability 0, and shared nodes."""
    made = {}

    def node(own):
        if own in made and rng.random() < 0.4:
            return made[own]
        if len(own) == 1:
            shares = rng.dirichlet(np.ones(3)) * (np.arange(3) != rng.integers(6))
            made[own] = Categorical(own, shares / shares.sum()) if rng.random() < 0.8 else av.NotEqual(own, 0)
        elif rng.random() < 0.3:
            made[own] = Product([node(own[:1]), node(own[1:])])
        elif is_deterministic:
            made[own] = Sum([Product([Equal(own[0], k), node(own[1:])]) for k in range(3)], rng.random(3) + 0.01)
        else:
            made[own] = Sum([Product([node(own[:cut]), node(own[cut:])]) for cut in (1, -1)], rng.random(2) + 0.01)
        return made[own]

    return av.Circuit(node(names), labels=dict.fromkeys(names, range(3)))


@pytest.mark.parametrize(
    ("target", "evidence"),
    [
        ("kind", {"size": 55, "debt": 0, "rating": (2, 3)}),
        ("size", {"kind": ["a", "c"], "debt": (5, 40), "rating": 1}),
        ("debt", {"size": (None, 45), "kind": "b"}),
    ],
)
def test_contributions_are_shapley_values(model, target, evidence):
    found = model.explain(target, evidence)
    assert found.exact and found.contributions.index.tolist() == list(evidence) and not found.std_error.any(axis=None)
    np.testing.assert_allclose(found.contributions, reference.shapley(model, target, evidence), atol=1e-9)
    np.testing.assert_allclose(found.prior + found.contributions.sum(), found.posterior, atol=1e-9)
    assert found.posterior.to_dict() == pytest.approx(reference.answer(model, target, evidence).to_dict(), rel=1e-12)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.booleans())
def test_any_circuit_agrees_with_brute_force(seed, is_deterministic):
    circuit = random_circuit(np.random.default_rng(seed), "abcde", is_deterministic)
    drawn = circuit.sample(1, random_state=seed).iloc[0]
    evidence = {"e": drawn.e, "a": [drawn.a, 1], "c": drawn.c}
    found = circuit.explain("d", evidence).contributions
    np.testing.assert_allclose(found, reference.shapley(circuit, "d", evidence), atol=1e-9)
    del evidence["c"]
    bits = {name: reference.information(circuit.query(["d", name], evidence).unstack().to_numpy()) for name in "bc"}
    assert circuit.ask_next("d", evidence).to_dict() == pytest.approx(bits, abs=1e-9)
    rows, logs = reference.all_rows(circuit, dict.fromkeys("bcd", range(3)) | {"a": evidence["a"], "e": [drawn.e]})
    best = circuit.most_probable(evidence)
    assert best.exact == circuit.is_deterministic() and best.log_likelihood == pytest.approx(logs.max())
    assert logs[(rows == best.row[rows.columns]).all(axis=1)][0] == pytest.approx(best.log_likelihood)


def test_sampled_contributions_add_up_and_lie_within_their_errors(monkeypatch):
    wine = av.load_dataset("wine")
    spn, row = av.learn_spn(wine, min_rows=60, random_state=0), wine.iloc[70, :-1]
    found = spn.explain(wine.columns[-1], row)
    assert len(row) == 13 and not found.exact
    np.testing.assert_allclose(found.prior + found.contributions.sum(), found.posterior, atol=1e-12)
    pd.testing.assert_frame_equal(found.contributions, spn.explain(wine.columns[-1], row).contributions)
    monkeypatch.setattr(shapley, "MOST_EXACT", 13)
    misses = ((found.contributions - spn.explain(wine.columns[-1], row).contributions) / found.std_error).to_numpy()
    assert 0.5 < np.sqrt((misses**2).mean()) < 1.6 and found.std_error.max(axis=None) < 0.02


def test_no_evidence_one_cell_and_the_targets_own_cell(model):
    assert model.explain("kind").contributions.shape == (0, 3)
    assert "With nothing given, the probability of kind = " in repr(model.explain("kind", {"size": None}))
    with pytest.warns(av.DataWarning, match="its own value is left out"):
        found = model.explain("kind", {"kind": "a", "rating": 3})
    np.testing.assert_allclose(found.contributions.loc["rating"], model.query("kind", {"rating": 3}) - found.prior)
    assert repr(pickle.loads(pickle.dumps(found))) == repr(found)
    with pytest.warns(av.DataWarning, match="its own value is left out"):
        assert model.ask_next("kind", TABLE.iloc[0]).empty


def test_a_date_is_explained_in_dates_and_durations():
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=80), "half": ["first"] * 40 + ["second"] * 40})
    spn = av.learn_spn(days, min_rows=60, random_state=0)
    found = spn.explain("day", {"half": "second"})
    assert found.posterior["mean"] == spn.query("day", {"half": "second"}).mean
    assert 15 < found.contributions.loc["half", "mean"].days < 22 and "from 2024-02-" in repr(found)
    assert spn.most_probable({"half": "second"}).row["day"] in days.day[50:70].tolist()


@pytest.mark.parametrize("evidence", [{}, {"debt": (0, 30), "kind": ["a", "b"]}])
def test_bits_are_the_mutual_information(model, evidence):
    found = model.ask_next("kind", evidence)
    assert set(found.index) == {"rating", "debt", "size"} - set(evidence) and found.is_monotonic_decreasing
    for name in found.index:
        variable = schema_of(model)[schema_of(model).position(name)]
        if name == "rating" or variable.size:
            bits, tolerance = reference.information(model.query(["kind", name], evidence).unstack().to_numpy()), 1e-4
        else:
            points, tolerance = np.arange(-10, 400, 0.1) + 0.05, 0.004
            shares, atoms = model.query("kind", evidence), variable.scale.atoms
            own = {kind: model.query(name, evidence | {"kind": kind}) for kind in shares.index[shares > 0]}
            joint = [shares[kind] * np.append(0.1 * p.pdf(points), p.pmf(atoms)) for kind, p in own.items()]
            bits = reference.information(np.array(joint))
        assert found[name] == pytest.approx(bits, abs=tolerance)
        # Information is symmetric, so this also tries a number as the target.
        if not evidence:
            assert model.ask_next(name)["kind"] == pytest.approx(bits, abs=tolerance)


def test_the_bits_between_two_numbers():
    halves = [Product([Uniform("x", k, k + 1), Uniform("y", 0, 4**k), Normal("z", 0, 1)]) for k in (0, 1)]
    expected = reference.information(np.array([[0.5, 0], [0.125, 0.375]]))
    assert av.Circuit(Sum(halves, [1, 1])).ask_next("x").to_dict() == pytest.approx({"y": expected, "z": 0}, abs=1e-9)


@pytest.mark.parametrize("is_padded", [False, True])
@pytest.mark.parametrize("evidence", [{}, {"X": "yes", "S": "no"}, {"A": "yes", "D": "yes", "B": "no"}])
def test_a_compositional_models_row_is_the_best_of_all(monkeypatch, evidence, is_padded):
    if is_padded:
        monkeypatch.setattr(estimation, "MOST_DENSE_CELLS", 1)
    table = ASIA[:600].mask(np.random.default_rng(0).random((600, 8)) < 0.5) if is_padded else ASIA
    structure = "(S,L)(S,B)(B,D)(L,T,E)(E,X)(A,T)" if is_padded else "(A,T)(S,L)(S,B)(T,L,E)(E,X)(B,E,D)"
    network = av.CompositionalModel(table, structure, pseudo_count=20)
    values = {name: [evidence[name]] if name in evidence else ["no", "yes"] for name in ASIA}
    logs = reference.all_rows(network, values)[1]
    best = network.most_probable(evidence)
    assert best.exact and best.log_likelihood == pytest.approx(logs.max())
    assert network.log_likelihood(best.row.to_frame().T)[0] == pytest.approx(logs.max())


@pytest.mark.parametrize("trees", [1, 3])
@pytest.mark.parametrize("evidence", [{}, {"kind": "c"}, {"debt": (1, None), "size": (None, 44.5)}])
def test_the_row_is_the_best_that_the_table_could_hold(trees, evidence):
    forest = av.GenerativeForest(n_estimators=trees, max_depth=3, random_state=0).fit(X, Y)
    scale, possible = (getattr(schema_of(forest)[1], name) for name in ("scale", "possible"))
    debts, sizes = np.unique(possible.nearest(np.arange(400.0))), np.arange(X["size"].min(), X["size"].max() + 1)
    if "debt" in evidence:
        debts, sizes = debts[1:], sizes[sizes < 44.5]
    values = {"rating": [1, 2, 3], "debt": debts, "size": sizes, "kind": evidence.get("kind", "abc")}
    rows, logs = reference.all_rows(forest, values)
    heights = logs - np.where(rows.debt == 0, 0, scale.log_slope(rows.debt.to_numpy()) + np.log(8))
    best = forest.most_probable(evidence)
    assert best.exact == (trees == 1) and best.row.to_dict() == rows.iloc[heights.argmax()].to_dict()
    assert best.log_likelihood == pytest.approx(logs[heights.argmax()])


def test_units_do_not_matter():
    rows = [av.learn_spn(TABLE.assign(debt=X.debt * k), random_state=0).most_probable({"kind": "c"}) for k in (1, 1e-3)]
    assert rows[1].row.to_dict() == pytest.approx(rows[0].row.to_dict() | {"debt": rows[0].row.debt * 1e-3})


def test_the_best_branch_of_a_mixture_is_not_its_best_row():
    bumps = av.Circuit(Sum([Normal("x", -0.5, 1), Normal("x", 0.5, 1), Normal("x", 9, 1)], [0.3, 0.3, 0.4]))
    best = bumps.most_probable()
    assert best.row["x"] == pytest.approx(0, abs=1e-3) and not best.exact and "not deterministic" in repr(best)


def test_the_row_keeps_to_the_evidence(model):
    row = model.most_probable({"size": 51.25, "debt": (3, 7), "kind": ["a", "c"]}).row
    assert row["size"] == 51.25 and 3 <= row.debt <= 7 and row.kind in "ac" and row.rating in (1, 2, 3)
    assert 51.2 <= model.most_probable({"size": (51.2, 51.4)}).row["size"] <= 51.4


def test_what_cannot_be_answered_is_refused():
    commute, unsmooth = EXAMPLES["commute"].circuit, EXAMPLES["not smooth"].circuit
    for ask in unsmooth.explain, unsmooth.ask_next, lambda _: unsmooth.most_probable():
        with pytest.raises(av.IntractableQueryError, match="not smooth"):
            ask("rain")
    with pytest.raises(ValueError, match="There is no variable 'snow'"):
        commute.ask_next("snow")
    guarded = EXAMPLES["not decomposable"].circuit
    for ask in guarded.explain, guarded.ask_next, lambda _, evidence: guarded.most_probable(evidence):
        with pytest.raises(av.ImpossibleEvidenceError):
            ask("drives", {"age": 200})


def test_evidence_that_only_the_pseudo_count_allows_is_pointed_out():
    network = av.CompositionalModel(ASIA, "(A,T)(S,L)(S,B)(T,L,E)(E,X)(B,E,D)")
    for ask in network.query, network.explain, network.ask_next, lambda _, evidence: network.most_probable(evidence):
        with pytest.warns(av.DataWarning, match="only the pseudo-count allows it"):
            ask("T", {"L": "yes", "E": "no"})
    unseen = {"A": "yes", "T": "yes", "L": "yes"}
    assert not ASIA[list(unseen)].eq("yes").all(axis=1).any()
    with warnings.catch_warnings(action="error"):
        network.query("D", unseen)
