import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aitools_viz.graphs.assets import deliver
from aitools_viz.graphs.chart import Axis, Boxes, Chart, Line, Points
from aitools_viz.graphs.folding import Folding
from aitools_viz.graphs.layout import lay_out
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.scene import Edge, Node, Scene, bounds_of
from aitools_viz.labs.panels.unfolding import Folds
from tests.labs.support import overlaps


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99), st.integers(20, 200), st.text("ab<年", max_size=25))))
def test_nothing_overlaps_in_any_rooted_graph(specs):
    nodes, edges = [Node(0, 50, 30)], []
    for child, (parent, other, width, label) in enumerate(specs, start=1):
        nodes.append(Node(child, width, 20 + width % 40))
        edges += [
            Edge(source, child, label) for source in {parent % child, other % child if other < 20 else parent % child}
        ]
    lay_out(nodes, edges)
    assert overlaps(Scene(nodes, edges, bounds_of(nodes, edges))) == []
    assert all(nodes[edge.source].y < edge.label_at[1] < nodes[edge.target].y for edge in edges)


def test_a_chain_of_two_thousand_needs_no_recursion():
    nodes = [Node(index, 10, 10) for index in range(2000)]
    lay_out(nodes, [Edge(index, index + 1) for index in range(1999)])
    assert {node.x for node in nodes} == {0} and nodes[-1].y > 20_000


def test_the_heaviest_nodes_open_and_a_click_changes_nothing_else():
    def opened(folding):
        return folding.open_nodes(1, lambda node: [2 * node, 2 * node + 1], lambda node: node)

    folding = Folding(columns=4, levels=9)
    assert opened(folding) == [1, 3, 7]
    assert opened(Folds().toggled(2, is_open=False).within(folding)) == [1, 2, 3, 7]
    assert opened(Folds().toggled(3, is_open=True).within(folding)) == [1]


@given(st.text(min_size=1, max_size=80), st.integers(40, 300))
def test_a_shortened_text_fits(text, width):
    assert text_width(shorten(text, width)) <= width


def test_a_click_on_a_chart_prefers_a_near_point_to_the_box_under_it():
    layers = [
        Boxes(0, 10, 0, 10, key="box", action="b"),
        Points([2, 8], [2, 8], key=[0, 1], action="p"),
        Line([0, 10], [0, 10]),
    ]
    chart = Chart(Axis(limits=(0, 20)), Axis(limits=(0, 10)), layers)
    assert [chart.call_at(x, 8, 200, 100) for x in (8.5, 9, 11)] == [("p", 1), ("b", "box"), None]


def test_actions_that_arrive_together_are_each_read_once():
    sent = [[1, "go", 1], [2, "go", 2], [3, "select", "a"]]
    read = []
    deliver(lambda *action: read.append(action), SimpleNamespace(old=json.dumps(sent[:1]), new=json.dumps(sent)))
    assert read == [("go", 2), ("select", "a")]


@pytest.mark.parametrize("width", [90, 115, 140, 200])
@pytest.mark.parametrize(
    "pattern", ["Total revenue in the {} twelve months (EUR)", "sensor_reading_{}_daily_maximum_value"]
)
def test_long_names_that_differ_in_the_middle_stay_apart(pattern, width):
    names = [pattern.format(word) for word in ("last", "previous", "next")]
    short = {shorten(name, width, among=names) for name in names}
    assert len(short) == 3 and max(map(text_width, short)) <= width
