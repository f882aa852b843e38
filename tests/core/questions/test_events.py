"""`probability`, and `query` on several variables, against sums over all states and against draws."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import aitools_viz as av
from aitools_viz.core.circuits.examples import EXAMPLES
from tests.labs.support import opened, text
from tests.reference.circuits import mass

RNG = np.random.default_rng(0)
LEVEL = RNG.normal(size=200)
TABLE = pd.DataFrame(
    {
        "rating": np.clip(np.round(2 + LEVEL), 1, 3).astype(int),
        "debt": np.where(LEVEL + RNG.normal(size=200) < 0, 0, RNG.lognormal(size=200)),
        "size": np.round(50 + 8 * LEVEL + 4 * RNG.normal(size=200)),
        "kind": np.array(["a", "b", "c"])[np.digitize(LEVEL + RNG.normal(size=200), [-0.5, 0.7])],
    }
)


@pytest.fixture(scope="module", params=["forest", "spn"])
def model(request):
    if request.param == "spn":
        return av.learn_spn(TABLE, min_rows=120, random_state=0)
    return av.GenerativeForest(n_estimators=2, max_depth=2, random_state=0).fit(TABLE.iloc[:, :3], TABLE["kind"])


@pytest.fixture(scope="module")
def binned():
    return av.CompositionalModel(TABLE.mask(np.eye(200, 4, dtype=bool)), "(rating,size)(size,kind)(kind,debt)")


@pytest.mark.parametrize(
    "event",
    [
        {"rating": 2, "debt": 0},
        {"rating": (2, 3), "debt": 0, "size": (45, 55), "kind": ["a", "c"]},
        {"rating": 3, "debt": (0, 1.5), "size": (None, 58)},
    ],
)
def test_a_probability_equals_quadrature(model, event):
    assert model.probability(event) == pytest.approx(mass(model.to_circuit(), event), rel=1e-6)


def test_a_joint_equals_quadrature_and_is_zero_where_the_evidence_says_so(model):
    evidence = {"debt": 0, "size": (40, 55), "rating": (2, None)}
    masses = {
        (kind, rating): (rating > 1) * mass(model.to_circuit(), evidence | {"kind": kind, "rating": rating})
        for kind, rating in product("abc", [1, 2, 3])
    }
    answer = model.query(["kind", "rating"], evidence)
    assert answer.index.names == ["kind", "rating"] and list(answer.index) == list(masses)
    assert answer.to_numpy() == pytest.approx(np.array(list(masses.values())) / sum(masses.values()), rel=1e-6)
    assert model.query(["kind"], {"size": 52.5}).to_dict() == pytest.approx(
        model.query("kind", {"size": 52.5}).to_dict()
    )


def test_a_single_value_has_a_probability_only_if_it_is_an_atom(model):
    for name, value in ("size", 50), ("debt", 1.25):
        with pytest.raises(ValueError, match=f"'{name}' has a density.*Give a range"):
            model.probability({name: value})
    assert model.probability({"rating": 2.5}) == model.probability({"size": (60, 40)}) == 0
    assert model.probability({}) == model.probability({"kind": None}) == pytest.approx(1)
    with pytest.raises(ValueError, match="no label 'z'"):
        model.probability({"kind": "z"})


def test_a_circuit_is_normalised_and_gives_zero_for_the_impossible():
    circuit = EXAMPLES["not normalized"].circuit
    assert circuit.probability({"bus": "late"}) == pytest.approx(0.7 * 0.1 + 0.3 * 0.4)
    minutes = EXAMPLES["not deterministic"].circuit
    assert minutes.probability({"minutes": (70, 80)}) == minutes.probability({"minutes": 70}) == 0
    with pytest.raises(av.IntractableQueryError):
        EXAMPLES["not smooth"].circuit.probability({"rain": "no"})


def test_a_compositional_joint_equals_the_sum_over_all_rows():
    table = av.load_dataset("reinis")
    model = av.CompositionalModel(table, "(A,B)(C,D)(B,C,E)(D,E,F)")
    states = pd.DataFrame(product(*(sorted(set(column)) for _, column in table.items())), columns=table.columns)
    states["p"] = np.exp(model.log_likelihood(states))
    expected = states[states.C == "y"].groupby(["F", "A"]).p.sum()
    assert model.probability({"C": "y", "B": ["n", "y"]}) == pytest.approx(expected.sum())
    assert model.query(("F", "A"), {"C": "y"}).to_dict() == pytest.approx((expected / expected.sum()).to_dict())


def test_a_range_counts_the_part_of_a_bin_that_its_draws_fall_in(binned):
    rows = binned.sample(100_000, random_state=0)
    for event, holds in [
        ({"size": (47, 52), "kind": "b"}, rows["size"].between(47, 52) & (rows.kind == "b")),
        ({"size": 50}, rows["size"] == 50),
        ({"debt": 0, "rating": (2, 3)}, (rows.debt == 0) & (rows.rating > 1)),
        ({"debt": (0.3, 0.9), "size": (51, None)}, rows.debt.between(0.3, 0.9) & (rows["size"] >= 51)),
    ]:
        assert binned.probability(event) == pytest.approx(holds.mean(), abs=0.004)
        assert binned.to_circuit().probability(event) == pytest.approx(binned.probability(event))
    assert binned.probability({"size": (None, 50)}) + binned.probability({"size": (51, None)}) == pytest.approx(1)
    for label, share in binned.query("size").items():
        assert binned.probability({"size": label}) == pytest.approx(share)
    assert binned.probability({"size": (900, 999)}) == 0
    with pytest.raises(ValueError, match="has a density"):
        binned.probability({"debt": 0.7})


def test_what_cannot_be_listed_is_refused_in_words(model):
    for names, message in (
        ([], "one or more"),
        (["kind", "KIND"], "each once"),
        (["kind", "size"], "'size' has no list"),
    ):
        with pytest.raises(ValueError, match=message):
            model.query(names)
    with pytest.raises(av.ImpossibleEvidenceError):
        model.query(["rating", "kind"], {"rating": (1.2, 1.8)})
    coins = av.Circuit(av.Product([av.Categorical(j, [0.5, 0.5]) for j in range(40)]))
    with pytest.raises(ValueError, match="1,099,511,627,776 combinations"):
        coins.query(list(range(40)))


def test_the_panel_shows_a_probability_and_no_density():
    lab = opened("Circuit", circuit="weather", mode="query", evidence={"rain": ["no"]})
    assert "P(evidence) = 0.64" in text(lab.inspector())  # 0.55 · 0.8 + 0.45 · (0.7 · 0.6 + 0.3 · 0.1)
    lab.enter_value(0, "20")
    assert "P(evidence)" not in text(lab.inspector())
