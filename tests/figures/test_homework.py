"""A student can work a circuit out from its figure, and `trace` is the key."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import aitools_viz as av
from aitools_viz import Categorical, Less, Normal, Product, Sum, SumSplit, TruncatedNormal, Uniform
from aitools_viz.core.circuits.circuit import arrays_of
from aitools_viz.core.circuits.examples import EXAMPLES
from aitools_viz.core.questions.density import schema_of
from aitools_viz.graphs.circuits import CircuitGraph
from aitools_viz.graphs.marks import Text
from tests.core.circuits.test_scales import loans, model_of
from tests.labs.support import opened, overlaps, scene, text
from tests.reference.circuits import evi_iterative, mass

WEATHER = EXAMPLES["weather"].circuit
SPLIT = av.Circuit(SumSplit([Uniform("x", -3, 1), Uniform("x", 0, 4)], [0.25, 0.75], Less("x", 0.5)))


def forty_nodes():
    """Three sums over three products each, with a shared leaf and a child that is named twice."""
    shared = TruncatedNormal("wind", 12.25, 6, low=0)

    def product(k):
        wind = TruncatedNormal("wind", 10 + k, 4.5, 2, 40)
        rain = Categorical("rain", {"no": 1 - (k + 1) / 16, "yes": (k + 1) / 16})
        return Product([Normal("heat", 2 * k - 3.5, 4 + k), rain, shared if k in (2, 3) else wind])

    groups = [[product(3 * g + k) for k in range(3)] for g in range(3)]
    sums = [Sum([*group, group[0]], [0.125, 0.25, 0.5, 0.125]) for group in groups]
    return av.Circuit(Sum([*sums[:2], Sum([sums[2]], [1])], [0.2, 0.3, 0.5]))


def worked_out(formula):
    """The number that the end of a formula comes to."""
    python = formula.rsplit(" = ", 1)[1].translate(str.maketrans("−·×", "-**"))
    return eval(python, {"φ": stats.norm.pdf, "Φ": stats.norm.cdf})


def texts(figure):
    return [own.get_text() for own in figure.axes[0].texts]


@pytest.mark.parametrize("name", [*EXAMPLES, "split", "forty", "spn", "factorized", "factorized expanded"])
def test_a_trace_equals_the_plain_algorithm_4_and_its_formulas_come_to_its_values(name):
    if name in EXAMPLES or name in ("split", "forty"):
        circuit = SPLIT if name == "split" else forty_nodes() if name == "forty" else EXAMPLES[name].circuit
        numbers = [0.25, 0.75, 17, 25]
        rows = pd.DataFrame({v.name: np.resize(v.labels if v.size else numbers, 4) for v in schema_of(circuit)})
    else:
        circuit, rows = model_of(name).to_circuit(), loans()[:4]
    expected = evi_iterative(arrays_of(circuit), schema_of(circuit).encode(rows), schema_of(circuit))
    for index, row in rows.iterrows():
        trace = circuit.trace(row)
        assert list(trace) == ["kind", "formula", "value"]
        assert trace.value.tolist() == pytest.approx([own[index] for own in expected.values()], rel=1e-6, abs=1e-12)
        for formula, value in zip(trace.formula, trace.value, strict=True):
            assert formula.startswith("[") or worked_out(formula) == pytest.approx(value, rel=0.03, abs=1e-4), formula


def test_a_trace_of_ranges_and_sets_ends_in_their_mass():
    evidence = {"temperature": (None, 15), "wind": (5, 30), "rain": ["yes", "no"]}
    trace = WEATHER.trace(evidence)
    assert trace.value.iloc[-1] == pytest.approx(mass(WEATHER, evidence))
    assert trace.formula.map(worked_out).tolist() == pytest.approx(trace.value.tolist(), rel=0.005)
    assert WEATHER.trace({"rain": "no"}).formula[0] == "temperature summed out"


def test_a_student_gets_the_key_from_the_texts_of_the_picture_alone():
    circuit, row = forty_nodes(), {"heat": 3, "rain": "yes", "wind": 15}
    picture, values = CircuitGraph(circuit, opens_whole=True).scene(), {}
    words = {node.id: [mark.text for mark in node.marks if isinstance(mark, Text)] for node in picture.nodes}
    assert len(words) == 40 and overlaps(picture) == []
    for node in sorted(words):
        number, name, *lines = words[node]
        edges = [edge for edge in picture.edges if edge.source == node]
        if name == "+":
            values[node] = sum(eval(edge.label) * values[edge.target] for edge in edges)
        elif name == "×":
            values[node] = math.prod(values[edge.target] for edge in edges)
        elif name == "rain":
            values[node] = float(lines[lines.index(row[name]) + 1])
        else:
            numbers = re.findall(r"-?[\d.]+|inf", " ".join(lines).replace("−", "-").replace("∞", "inf"))
            mean, std, low, high = [*map(float, numbers), -math.inf, math.inf][:4]
            values[node] = stats.truncnorm.pdf(row[name], (low - mean) / std, (high - mean) / std, mean, std)
        assert number == f"#{node}"
    assert list(values.values()) == pytest.approx(circuit.trace(row).value.tolist())


def test_edges_to_a_shared_leaf_name_their_parents():
    edges = [edge for edge in CircuitGraph(WEATHER).scene().edges if edge.target == 2]
    assert [edge.label for edge in edges] == [f"#{edge.source}" for edge in edges]
    assert len({edge.color for edge in edges}) == len({edge.points[-1] for edge in edges}) == 2


def test_forty_nodes_open_unfolded_on_the_page_and_in_a_figure_and_can_be_folded():
    lab = opened("Circuit", forty_nodes())
    assert len(scene(lab).nodes) == 40 and overlaps(scene(lab)) == []
    lab.fold(38, True)
    assert len(scene(lab).nodes) < 40
    assert {f"#{node}" for node in range(40)} <= set(texts(av.plot(forty_nodes())))
    assert "#0" not in texts(av.plot(forty_nodes(), max_leaves=3))


def test_blanks_hide_the_values_except_those_that_the_picture_cannot_give():
    evidence = {"temperature": 15, "wind": (5, 30)}
    key = WEATHER.trace(evidence).value.map("{:.3g}".format)
    assert set(key) <= set(texts(av.plot(WEATHER, evidence=evidence)))
    blank = texts(av.plot(WEATHER, evidence=evidence, values=False))
    assert not set(key) & set(blank) and "Given temperature = 15 and wind in 5..30" in blank
    folded = set(texts(av.plot(WEATHER, evidence=evidence, values=False, max_leaves=2)))
    assert set(key) & folded == set(key[arrays_of(WEATHER).children_of(len(key) - 1)])


def test_a_long_sum_keeps_its_only_term_that_is_not_zero():
    die = av.Circuit(Sum([av.Equal("die", side) for side in range(1, 7)], [0.1] * 5 + [0.5]))
    assert "0.5 · 1 + … = 0.5" in text(opened("Circuit", die, evidence={"die": ["6"]}).sentence())


def test_evidence_is_drawn_on_every_density_model_and_refused_on_others():
    model = av.CompositionalModel(av.load_dataset("reinis")[["B", "C"]], [["B", "C"]])
    assert "n: 71%" in texts(av.plot(model, evidence={"C": "y"}))
    assert "n: 71%" not in texts(av.plot(model, evidence={"C": "y"}, values=False))
    assert av.plot(model.distributions[0], evidence={"C": "y"}).axes[0].get_xlabel() == "probability given C = y"
    forest = model_of("factorized")
    assert f"{forest.probability({'late': 'yes'}):.3g}" in texts(av.plot(forest, evidence={"late": "yes"}))
    with pytest.raises(ValueError, match="takes no evidence"):
        av.plot(av.DecisionTree().fit([[1.5], [2.5]], ["a", "b"]), evidence={"x0": 2})
