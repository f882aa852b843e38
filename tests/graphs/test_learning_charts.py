from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from aitools_viz.core.learnspn.learner import SPNLearner
from aitools_viz.core.learnspn.structure import Settings
from aitools_viz.figures.charts import chart_figure
from aitools_viz.graphs.chart import Boxes
from aitools_viz.graphs.circuits import CircuitGraph
from aitools_viz.labs.circuit.learning import Learning


@pytest.fixture(scope="module")
def learning():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(120, 27))
    noise[:, ::3] += 3 * rng.normal(size=(120, 1))
    learner = SPNLearner(pd.DataFrame(noise).add_prefix("measure"), Settings(min_rows=100), random_state=0)
    list(learner)
    circuit, nodes = learner.snapshot()
    return Learning(CircuitGraph(circuit), learner, nodes)


def test_both_charts_name_all_27_variables_clear_of_each_other(learning):
    for chart in learning.blocks_chart(1, learning.node_at(1)), learning.tests_chart(learning.records[0]):
        figure = chart_figure(chart)
        figure.draw_without_rendering()
        ticks = figure.axes[0].get_xticklabels()
        assert {tick.get_text() for tick in ticks} == set(learning.learner.schema.names)
        assert not ticks[0].get_window_extent().overlaps(ticks[1].get_window_extent())


def test_a_pair_lies_where_the_diagonals_of_its_names_meet(learning):
    chart = learning.tests_chart(learning.records[0])
    cells = chart.columns(Boxes)
    assert len(cells["tip"]) == 27 * 26 // 2
    for left, bottom, tip in zip(cells["left"], cells["bottom"], cells["tip"], strict=True):
        first, second = (chart.x.ticks[left + 0.5 + side * (bottom + 0.5) / 2] for side in (-1, 1))
        assert set(tip.splitlines()[0].split(" and ")) == {first, second}


def test_a_block_stands_over_the_names_of_its_variables(learning):
    chart = learning.blocks_chart(1, learning.node_at(1))
    cells, names = chart.columns(Boxes), learning.learner.schema.names
    for node in set(cells["key"]):
        spans = zip(cells["left"][cells["key"] == node], cells["right"][cells["key"] == node], strict=True)
        under = {name for left, right in spans for at, name in chart.x.ticks.items() if left < at < right}
        assert under == {names[j] for j in learning.record_of(node).block.variables}


def test_the_clusters_chart_judges_labels_by_their_shares_and_not_their_codes():
    rng = np.random.default_rng(0)
    side = np.arange(400) % 2
    # In both clusters the first two columns have the same mean code.
    telling = {name: np.where(side, "b", rng.choice(["a", "c"], 400)) for name in ("u", "v")}
    weak = {name: np.where(rng.random(400) < 0.3 + 0.4 * side, "y", "n") for name in ("p", "q")}
    learner = SPNLearner(pd.DataFrame(weak | telling), Settings(min_rows=300), random_state=0)
    list(learner)
    circuit, nodes = learner.snapshot()
    learning = Learning(CircuitGraph(circuit), learner, nodes)
    record = learning.records[0]
    halves = tuple(replace(child, rows=np.flatnonzero(side == k)) for k, child in enumerate(record.children))
    chart = learning.clusters_chart(replace(record, children=halves))
    assert {chart.x.label, chart.y.label} == {"u", "v"}
