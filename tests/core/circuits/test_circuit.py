import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from aitools_viz import (
    Categorical,
    Circuit,
    DataWarning,
    Equal,
    GreaterEqual,
    IntractableQueryError,
    Less,
    Normal,
    NotEqual,
    Product,
    Subset,
    Sum,
    SumSplit,
    TruncatedNormal,
    Uniform,
)
from aitools_viz.core.circuits.arrays import SUM_SPLIT
from aitools_viz.core.circuits.circuit import arrays_of
from aitools_viz.core.circuits.expansion import expanded_ids
from aitools_viz.core.circuits.tracing import flows, node_log_values, trace_draw
from aitools_viz.core.data.evidence import ImpossibleEvidenceError
from aitools_viz.core.questions.density import schema_of
from tests.reference.circuits import assert_exact, evi_iterative, evi_recursive, mass

LABELS = {"c": ["p", "q", "r"], "d": [0, 1]}
EVIDENCE = [{}, {"x": 0.3}, {"x": (-0.4, 1.1)}, {"c": "q"}, {"c": ["p", "r"], "x": (0.2, None)}, {"d": 1, "x": -0.7}]


def random_circuit(seed):
    """A valid, unnormalised circuit of every node kind, in which equal scopes and domains often share a node."""
    rng, made = np.random.default_rng(seed), {}

    def leaf(name, domain):
        if name == "x":
            low, high = domain
            if np.isfinite(high - low) and rng.random() < 0.5:
                return Uniform(name, low, high)
            mean, std = np.clip(rng.normal(), low, high), rng.uniform(0.6, 1.5)
            return Normal(name, mean, std) if -low == high == np.inf else TruncatedNormal(name, mean, std, low, high)
        if rng.random() < 0.6:
            return Categorical(name, dict(zip(domain, rng.dirichlet(np.ones(len(domain))), strict=True)))
        left_out = [label for label in LABELS[name] if label not in domain]
        if len(left_out) == 1:
            return NotEqual(name, left_out[0])
        return Equal(name, domain[0]) if len(domain) == 1 else Subset(name, domain)

    def split(domains, depth):
        name = rng.choice(list(domains)).item()
        domain = domains[name]
        if name == "x":
            cut = rng.uniform(max(domain[0], -1), min(domain[1], 1))
            sides = [(domain[0], cut), (cut, domain[1])]
            test, sides = (Less(name, cut), sides) if rng.random() < 0.5 else (GreaterEqual(name, cut), sides[::-1])
        elif len(domain) == 1:
            return node(domains, depth - 1)
        else:
            one, rest = domain[:1], domain[1:]
            options = [(Equal(name, *one), [one, rest]), (NotEqual(name, *one), [rest, one])]
            test, sides = [*options, (Subset(name, rest), [rest, one])][rng.integers(3)]
        return SumSplit([node(domains | {name: side}, depth - 1) for side in sides], rng.uniform(0.2, 2, 2), test)

    def node(domains, depth):
        key, choice, items = tuple(domains.items()), rng.random(), list(domains.items())
        if key in made and rng.random() < 0.4:
            return made[key]
        if depth > 0 and choice < 0.45:
            made[key] = split(domains, depth)
        elif depth > 0 and choice < 0.75:
            made[key] = Sum([node(domains, depth - 1) for _ in range(3)], rng.uniform(0.2, 2, 3))
        elif len(items) == 1:
            made[key] = leaf(*items[0])
        else:
            made[key] = Product([node(dict(items[:1]), depth - 1), node(dict(items[1:]), depth - 1)])
        return made[key]

    return Circuit(node({"x": (-np.inf, np.inf), "c": ("p", "q", "r"), "d": (0, 1)}, 3), labels=LABELS)


circuits = st.integers(0, 10**6).map(random_circuit)


@given(circuits, st.sampled_from(EVIDENCE), st.booleans())
def test_posteriors_match_enumeration(circuit, evidence, expanded):
    assert_exact(circuit.expand() if expanded else circuit, evidence)


@given(circuits)
def test_every_pattern_of_holes_is_summed_out_before_and_after_expansion(circuit):
    cells = {"x": 0.3, "c": "r", "d": 0}
    patterns = [{name: cells[name] for name in names} for k in range(4) for names in itertools.combinations(cells, k)]
    expected = np.array([mass(circuit, pattern) for pattern in patterns])
    for model in circuit, circuit.expand():
        assert model.normalizing_constant == pytest.approx(expected[0])
        assert np.exp(model.log_likelihood(pd.DataFrame(patterns))) == pytest.approx(expected / expected[0])


@given(circuits, st.booleans())
def test_node_values_are_those_of_algorithms_4_and_5(circuit, expanded):
    circuit, row = circuit.expand() if expanded else circuit, {"x": -0.2, "c": "q", "d": 1}
    rows, values = schema_of(circuit).encode(pd.DataFrame([row])), np.exp(node_log_values(circuit, row))
    assert values == pytest.approx(np.concatenate(list(evi_iterative(arrays_of(circuit), rows).values())))
    assert values[-1] == pytest.approx(evi_recursive(arrays_of(circuit), arrays_of(circuit).root, rows)[0])


@given(circuits, st.sampled_from(EVIDENCE))
def test_expansion_keeps_every_old_node_and_its_value(circuit, evidence):
    expanded = circuit.expand()
    assert SUM_SPLIT not in arrays_of(expanded).kind
    kept = node_log_values(expanded, evidence)[expanded_ids(arrays_of(circuit))]
    assert kept == pytest.approx(node_log_values(circuit, evidence))


@given(circuits)
def test_imputation_gives_the_posterior_mean_and_mode(circuit):
    filled = circuit.impute(pd.DataFrame({"x": [None, 0.4], "c": ["q", None], "d": [1, 1]}))
    assert filled["x"][0] == pytest.approx(circuit.query("x", {"c": "q", "d": 1}).mean)
    posterior = circuit.query("c", {"x": 0.4, "d": 1})
    assert posterior[filled["c"][1]] == pytest.approx(posterior.max())


@pytest.mark.parametrize(("seed", "evidence"), list(enumerate(EVIDENCE)))
@pytest.mark.parametrize("expanded", [False, True])
def test_samples_follow_the_posterior(seed, evidence, expanded):
    circuit = random_circuit(seed).expand() if expanded else random_circuit(seed)
    rows = circuit.sample(20_000, evidence, random_state=0)
    for c, d in itertools.product(*LABELS.values()):
        cell = rows[(rows["c"] == c) & (rows["d"] == d)]
        if c not in evidence.get("c", c) or d != evidence.get("d", d):
            assert cell.empty
            continue
        narrowed = evidence | {"c": c, "d": d}
        assert stats.binomtest(len(cell), len(rows), mass(circuit, narrowed) / mass(circuit, evidence)).pvalue > 1e-4
        if isinstance(evidence.get("x"), float):
            assert (cell["x"] == evidence["x"]).all()
        else:
            assert stats.kstest(cell["x"][:300], circuit.query("x", narrowed).cdf).pvalue > 1e-4


def test_drawn_imputations_follow_each_rows_own_posterior():
    circuit = random_circuit(1)
    filled = circuit.impute(pd.DataFrame({"x": np.nan, "c": ["p", "r"] * 600}), method="draw", random_state=0)
    for label, rows in filled.groupby("c"):
        assert stats.kstest(rows["x"], circuit.query("x", {"c": label}).cdf).pvalue > 1e-3


@given(circuits, st.sampled_from(EVIDENCE))
def test_an_edges_flow_is_its_share_of_the_mass(circuit, evidence):
    arrays, flow = arrays_of(circuit), flows(circuit, evidence)
    assert flow.nodes[:-1] == pytest.approx(np.bincount(arrays.children, flow.edges))
    edge = int(np.argmax(arrays.weights != 1))
    if arrays.weights[edge] != 1:
        before = mass(circuit, evidence)
        arrays.weights[edge] = 0
        assert flow.edges[edge] == pytest.approx(1 - mass(circuit, evidence) / before, abs=1e-9)


@given(circuits, st.sampled_from(EVIDENCE))
def test_a_traced_draw_walks_down_and_meets_each_variable_once(circuit, evidence):
    circuit = circuit.expand()
    arrays, draw = arrays_of(circuit), trace_draw(circuit, evidence, random_state=0)
    assert draw.nodes.tolist() == [arrays.root, *arrays.children[draw.edges[1:]]]
    assert sorted(j for j in arrays.variable[draw.nodes] if j >= 0) == [0, 1, 2]
    values = evi_iterative(arrays, draw.row[None])
    assert all(values[node][0] > 0 for node in draw.nodes)


COIN, OTHER = Categorical("a", [0.3, 0.7]), Categorical("b", [0.5, 0.5])
BELL = Normal("x", 0, 1)


@pytest.mark.parametrize(
    ("root", "name", "reason"),
    [
        (Sum([COIN, Product([COIN, OTHER])], [0.5, 0.5]), "b", "node 3 is a sum that is not smooth"),
        (
            Product([COIN, Categorical("a", [0.5, 0.5])]),
            "a",
            "node 2 is a product that is not consistent, nor decomposable",
        ),
        (Product([Equal("a", 0), COIN]), "a", "not consistent"),
        (Product([Less("x", 0), BELL]), "x", "not consistent"),
        (Product([Less("x", 0), COIN]), "x", "node 0 is an indicator of the continuous 'x'"),
        (GreaterEqual("x", 0), "x", "guards no distribution"),
        (SumSplit([BELL, BELL], [0.5, 0.5], Less("x", 0)), "x", "mass on the other side"),
        (SumSplit([Equal("a", 0), COIN], [0.5, 0.5], Equal("a", 0)), "a", "mass on the other side"),
    ],
)
def test_an_inexact_question_is_refused_with_the_reason(root, name, reason):
    circuit = Circuit(root)
    holes = pd.DataFrame({name: [np.nan]})
    for question, argument in (circuit.query, name), (circuit.sample, 1), (circuit.impute, holes):
        with pytest.raises(IntractableQueryError, match=reason):
            question(argument)
    with pytest.raises(IntractableQueryError, match=reason):
        circuit.log_likelihood(holes)


def test_a_faulty_circuit_still_answers_when_the_variable_at_fault_is_given():
    circuit = Circuit(Product([COIN, COIN, Sum([Equal("b", 0), Equal("b", 1)], [1, 3])]))
    assert_exact(circuit, {"a": 1})
    assert circuit.normalizing_constant == pytest.approx(4 * 0.58)
    assert np.exp(circuit.log_likelihood(pd.DataFrame({"a": [1]}))) == pytest.approx(0.49 / 0.58)
    with pytest.raises(IntractableQueryError, match="normalising constant"):
        Circuit(Product([BELL, BELL])).log_likelihood(pd.DataFrame({"x": [0.0]}))


def test_indicators_of_one_variable_may_repeat_or_nest_and_be_guards_elsewhere():
    either = Subset("a", [0, 1])
    terms = [Product([either, Equal("a", 1), Equal("a", 1)]), either, Product([COIN, either]), Equal("a", 2)]
    assert Circuit(Sum(terms, [1, 1, 1, 1])).query("a").tolist() == pytest.approx([1.3 / 5, 2.7 / 5, 1 / 5])


def test_guards_work_beyond_64_labels():
    sides = [Categorical("k", dict.fromkeys(range(start, start + 50), 0.02)) for start in (0, 50)]
    assert_exact(Circuit(SumSplit(sides, [1, 3], Subset("k", range(50)))).expand(), {"k": [3, 70, 99]})
    with pytest.raises(IntractableQueryError):
        Circuit(SumSplit(sides, [1, 3], Subset("k", [*range(50), 99]))).query("k")


def test_impossible_evidence_says_so():
    circuit = Circuit(Sum([Product([Equal("a", k), Uniform("x", k, k + 1)]) for k in (0, 1)], [0.5, 0.5]))
    for question in circuit.sample, lambda _, evidence: circuit.query("a", evidence):
        with pytest.raises(ImpossibleEvidenceError, match="'a', 'x' has probability 0"):
            question(1, {"a": 0, "x": (1.5, 2)})
        with pytest.raises(ImpossibleEvidenceError, match="between 0 and 2"):
            question(1, {"x": -1})
    with pytest.raises(ImpossibleEvidenceError, match="0 everywhere"):
        Circuit(Sum([COIN], [0])).log_likelihood(pd.DataFrame({"a": [0]}))


def test_impossible_rows_are_filled_with_a_warning():
    parts = [Product([Equal("a", k), Equal("b", k), Uniform("x", k, k + 1)]) for k in (0, 1)]
    circuit = Circuit(Sum(parts, [0.75, 0.25]))
    with pytest.warns(DataWarning, match="outside the model's bounds in 'x'"):
        assert circuit.impute(pd.DataFrame({"a": [1], "b": None, "x": -5})).iloc[0].tolist() == [1, 1, -5]
    with pytest.warns(DataWarning, match="probability 0 to 1 row"):
        filled = circuit.impute(pd.DataFrame({"a": [0, 1], "b": 1, "x": np.nan}))
    assert filled["x"].tolist() == pytest.approx([0.75, 1.5])


def test_neighbouring_ranges_do_not_overlap_and_the_last_is_closed():
    circuit = Circuit(Sum([Uniform("x", 0, 1), Uniform("x", 1, 2)], [0.25, 0.75]))
    assert np.exp(circuit.log_likelihood(pd.DataFrame({"x": [0, 1, 2, 2.1]}))) == pytest.approx([0.25, 0.75, 0.75, 0])
    assert Circuit(Product([Less("x", 1), Uniform("x", 0, 1)])).query("x").mean == pytest.approx(0.5)


def test_a_deep_circuit_with_exponentially_many_paths():
    node = Product([BELL, COIN])
    for _ in range(5000):
        node = Sum([node, node], [0.5, 0.5])
    circuit = pickle.loads(pickle.dumps(Circuit(node)))
    assert circuit.query("a").tolist() == pytest.approx([0.3, 0.7])
    assert circuit.sample(5, random_state=0).equals(circuit.sample(5, random_state=0))


def test_no_rows_in_and_none_out():
    circuit = random_circuit(0)
    empty = circuit.sample(0)
    assert empty.shape == circuit.impute(empty).shape == (0, 3)
    assert len(circuit.log_likelihood(empty)) == 0


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Normal("x", 0, 0), "std of 'x' must be above 0"),
        (lambda: Normal("x", "zero", 1), "mean of 'x' must be a finite number"),
        (lambda: Uniform("x", 1, 1), "low below high"),
        (lambda: Categorical("a", [0.5, 0.6]), "add up to 1.1"),
        (lambda: Categorical("a", 0.5), "a probability for each label"),
        (lambda: Subset("a", "yes"), r"write \['yes'\]"),
        (lambda: Sum([BELL], [0.5, 0.5]), "1 child but 2 weights"),
        (lambda: Sum([BELL], [-1]), "at least 0"),
        (lambda: Sum([1.0], [BELL]), "list of one or more nodes"),
        (lambda: SumSplit([BELL, BELL], [1, 1], BELL), "two children, and an Equal"),
        (lambda: Circuit(Product([BELL, Equal("x", 1)])), "'x' has labels, but its Normal node"),
        (lambda: Circuit(COIN, labels={"a": [0]}), "uses 1 for 'a'"),
        (lambda: Circuit(COIN, labels={"z": [0]}), "labels names 'z'"),
        (lambda: Circuit(pd.DataFrame()), "learn_spn"),
    ],
)
def test_a_malformed_node_is_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()
