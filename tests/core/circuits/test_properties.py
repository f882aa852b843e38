import random
import tracemalloc
from collections import Counter
from itertools import product

import numpy as np
import pytest

import aitools_viz as av
from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.circuit import arrays_of
from aitools_viz.core.circuits.examples import EXAMPLES
from aitools_viz.core.circuits.nodes import children_first
from aitools_viz.core.circuits.properties import PROPERTIES, Scopes, check_determinism
from aitools_viz.core.circuits.tractability import tractability
from aitools_viz.core.questions.density import schema_of
from tests.reference import circuit_properties as reference

# Every threshold is whole, so the halves stand for all values of x.
DOMAINS = {"a": [0, 1], "b": [0, 1, 2], "x": [-0.5, 0.5, 1.5, 2.5, 3.5]}


def random_leaf(rng, name, is_indicator):
    values = DOMAINS[name]
    if name == "x":
        low, high = sorted(rng.sample(range(4), 2))
        inside = {x for x in values if low < x < high}
        distributions = [(av.Normal(name, 0, 1), values), (av.Uniform(name, low, high), inside)]
        distributions.append((av.TruncatedNormal(name, 0, 1, low, high), inside))
        indicators = [(av.Less(name, high), [x for x in values if x < high])]
        indicators.append((av.GreaterEqual(name, low), [x for x in values if x > low]))
    else:
        some = rng.sample(values, rng.randint(1, len(values)))
        distributions = [(av.Categorical(name, dict.fromkeys(some, 1 / len(some))), some)]
        indicators = [(av.Equal(name, some[0]), some[:1]), (av.NotEqual(name, some[0]), set(values) - {some[0]})]
        indicators.append((av.Subset(name, some), some))
    node, support = rng.choice(indicators if is_indicator else distributions)
    return node, ("indicator" if is_indicator else "distribution", name, set(support))


def random_circuit(seed):
    """A circuit with shared nodes, and each of its nodes in the reference's form."""
    rng, plain = random.Random(seed), {}

    def grow(depth):
        if plain and rng.random() < 0.1:
            return rng.choice(list(plain))
        if depth == 0 or rng.random() < 0.2:
            node, form = random_leaf(rng, rng.choice("abx"), rng.random() < 0.6)
        else:
            kind = rng.choice(["sum", "split", "product", "product"])
            below = [grow(depth - 1) for _ in range(2 if kind == "split" else rng.choice([1, 2, 2, 3]))]
            weights = [(1 if rng.random() < 0.9 else 2) / len(below)] * len(below)
            form = (kind, [plain[child] for child in below], weights)
            if kind == "split":
                test, test_form = random_leaf(rng, rng.choice("abx"), True)
                node, form = av.SumSplit(below, weights, test), (*form, test_form)
            else:
                node = av.Sum(below, weights) if kind == "sum" else av.Product(below)
        plain[node] = form
        return node

    root = grow(rng.randint(1, 3))
    labels = {name: DOMAINS[name] for name in reference.scope(plain[root]) - {"x"}}
    return av.Circuit(root, labels=labels), [plain[node] for node in children_first(root)]


def verdict(name, circuit):
    return PROPERTIES[name].check(arrays_of(circuit), schema_of(circuit))


def has_dead_branch(nodes):
    """A branch that is 0 everywhere makes a support smaller than its box."""
    branches = [node for node in nodes if node[0] == "product"]
    for _, (left, right), _, test in (node for node in nodes if node[0] == "split"):
        opposite = ("indicator", test[1], set(DOMAINS[test[1]]) - test[2])
        branches += [("product", [left, test]), ("product", [right, opposite])]
    return not all(any(reference.is_positive(branch, row) for row in reference.rows(DOMAINS)) for branch in branches)


@pytest.mark.parametrize("name", PROPERTIES)
def test_verdicts_follow_the_definitions_on_random_circuits(name):
    seen = Counter()
    for seed in range(600):
        circuit, nodes = random_circuit(seed)
        if name == "consistent" and has_dead_branch(nodes):
            continue
        at_fault = [u for u, node in enumerate(nodes) if not getattr(reference, f"is_{name}")(node, DOMAINS)]
        result = verdict(name, circuit)
        assert result.holds is getattr(circuit, f"is_{name}")() is (not at_fault), seed
        assert result.node in (at_fault or [None]), seed
        seen[result.holds] += 1
    assert min(seen[True], seen[False]) > 40


def test_scopes_and_shared_variables_follow_the_definitions():
    for seed in range(200):
        circuit, nodes = random_circuit(seed)
        scopes, names = Scopes(arrays_of(circuit)), schema_of(circuit).names
        for u, node in enumerate(nodes):
            assert {names[j] for j in scopes.of(u)} == reference.scope(node)
            assert {names[j] for j in scopes.shared(u)} == reference.shared(node)


def test_more_variables_than_bits_in_a_word():
    leaves = [av.Normal(j, 0, 1) for j in range(150)]
    uneven = av.Circuit(av.Sum([av.Product(leaves), av.Product(leaves[:130] + leaves[131:])], [0.5, 0.5]))
    assert verdict("smooth", uneven).reason == "Only some children of sum 152 have 130."
    assert uneven.is_decomposable()
    twice = av.Circuit(av.Product([av.Product(leaves), leaves[64]]))
    assert verdict("decomposable", twice).reason == "The children of product 151 share 64."
    assert Scopes(arrays_of(twice)).of(151) == list(range(150))


def parity(n):
    """Odd and even parity of n bits: they never overlap, though every box is full."""
    even, odd = av.Equal(0, 0), av.Equal(0, 1)
    for j in range(1, n):
        even, odd = (
            av.Sum([av.Product([av.Equal(j, 0), same]), av.Product([av.Equal(j, 1), other])], [0.5, 0.5])
            for same, other in [(even, odd), (odd, even)]
        )
    return av.Circuit(av.Sum([even, odd], [0.5, 0.5]))


def test_determinism_is_proved_by_search_or_left_undecided():
    assert parity(6).is_deterministic() is True
    hard = parity(30)
    result = verdict("deterministic", hard)
    assert (result.holds, result.node) == (None, arrays_of(hard).root)
    assert "Undecided" in result.reason


def test_running_out_of_effort_never_counts_as_proof():
    circuit = parity(3)
    answers = [check_determinism(arrays_of(circuit), schema_of(circuit), effort).holds for effort in range(0, 400, 7)]
    assert answers[0] is None and answers[-1] is True
    assert answers == sorted(answers, key=bool)


def test_an_overlap_is_located():
    assert "20 ≤ minutes < 30" in verdict("deterministic", EXAMPLES["not deterministic"].circuit).reason


def test_an_expanded_tree_is_consistent_and_deterministic_but_not_decomposable():
    tree = av.Uniform("x", 0, 1)
    for end in range(1, 3000):
        tree = av.SumSplit([tree, av.Uniform("x", end, end + 1)], [0.5, 0.5], av.Less("x", end))
    circuit = av.Circuit(tree)
    assert all(verdict(name, circuit).holds for name in PROPERTIES)
    assert [name for name in PROPERTIES if not verdict(name, circuit.expand()).holds] == ["decomposable"]


def test_a_single_leaf_has_every_property():
    assert all(verdict(name, av.Circuit(av.Normal("x", 0, 1))).holds for name in PROPERTIES)


def test_weights_written_with_six_digits_are_normalized():
    leaves = [av.Normal("x", 0, 1)] * 3
    assert av.Circuit(av.Sum(leaves, [0.333333] * 3)).is_normalized()
    assert not av.Circuit(av.Sum(leaves, [0.3333] * 3)).is_normalized()


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)
def test_examples_fail_what_they_say(example):
    verdicts = {name: verdict(name, example.circuit) for name in PROPERTIES}
    assert {name: v.holds for name, v in verdicts.items()} == {name: name not in example.fails for name in PROPERTIES}
    for name in example.fails:
        expected = kinds.PRODUCT if name in ("decomposable", "consistent") else kinds.SUM
        assert arrays_of(example.circuit).kind[verdicts[name].node] == expected


def test_the_network_polynomial_holds_the_values_and_gives_marginals():
    polynomial = av.network_polynomial(EXAMPLES["not normalized"].circuit)
    np.testing.assert_allclose(polynomial.coefficients, [[6.3, 0.7], [1.8, 1.2]])
    assert repr(polynomial).startswith("6.3·λ[rain=no]·λ[bus=on time] + 0.7·λ[rain=no]·λ[bus=late] + ")
    assert [polynomial(), polynomial({"bus": "late"})] == pytest.approx([10, 1.9])
    assert av.network_polynomial(EXAMPLES["not smooth"].circuit)() == pytest.approx(2 * 0.7 + 0.3)


def test_the_network_polynomial_is_zero_where_the_circuit_is():
    circuits = [pair for pair in map(random_circuit, range(200)) if schema_of(pair[0]).sizes.all()]
    assert len(circuits) > 20
    for circuit, nodes in circuits:
        names = schema_of(circuit).names
        rows = [dict(zip(names, state, strict=True)) for state in product(*(DOMAINS[name] for name in names))]
        positive = av.network_polynomial(circuit).coefficients.ravel() > 0
        assert positive.tolist() == [reference.is_positive(nodes[-1], row) for row in rows]


def test_the_network_polynomial_is_refused_for_numbers_and_for_many_states():
    with pytest.raises(ValueError, match="'temperature'"):
        av.network_polynomial(EXAMPLES["weather"].circuit)
    with pytest.raises(ValueError, match="1,073,741,824 terms"):
        av.network_polynomial(parity(30))


def test_a_circuit_names_the_node_at_fault_and_its_variables():
    twice = av.Product([av.Normal("x", 0, 1), av.Normal("y", 0, 1), av.Normal("y", 1, 1)])
    circuit = av.Circuit(av.Sum([twice], [1]))
    verdict = circuit.check("decomposable")
    assert (verdict.holds, verdict.node) == (False, 3) and "'y'" in verdict.reason
    assert (circuit.scope(1), circuit.scope(3), circuit.shared_variables(3)) == (("y",), ("x", "y"), ("y",))
    assert circuit.shared_variables(0) == ()
    with pytest.raises(ValueError, match="one of 'smooth'"):
        circuit.check("round")
    with pytest.raises(ValueError, match="no node 5"):
        circuit.scope(5)
    with pytest.raises(ValueError, match="to_circuit"):
        av.network_polynomial(av.GenerativeForest())


def test_the_check_before_a_query_agrees_with_the_verdicts():
    """The two find supports in different ways: one a variable at a time, and one as boxes over all of them."""
    seen = Counter()
    for seed in range(600):
        circuit = random_circuit(seed)[0].expand()
        reasons = " ".join(tractability(arrays_of(circuit), schema_of(circuit)).obstacles.values())
        if not reasons:
            assert circuit.is_smooth() and circuit.is_consistent(), seed
        if "not smooth" in reasons:
            assert not circuit.is_smooth(), seed
        seen[not reasons] += 1
    assert min(seen[True], seen[False]) > 40


def test_a_long_chain_of_shared_sums_is_searched_in_little_memory():
    node = av.Equal("x0", 0)
    for j in range(1, 5001):
        node = av.Sum([av.Product([av.Equal(f"x{j}", side), node]) for side in (0, 1)], [0.5, 0.5])
    circuit = av.Circuit(av.Sum([node, node], [0.5, 0.5]))
    assert parity(3).is_deterministic()  # compiles the kernels
    tracemalloc.start()
    holds = circuit.is_deterministic()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert holds is False and peak < 20e6
