"""The tab Density."""

import re
from base64 import b64decode
from io import BytesIO

import numpy as np
import pytest
from bs4 import BeautifulSoup
from PIL import Image

import aitools_viz as av
from aitools_viz.core.circuits.circuit import arrays_of
from tests.labs.support import actions, drawn, opened, text


def card(lab):
    """The likelihood, and the cells of each line of its sum."""
    page = BeautifulSoup(drawn(lab)["lower"][1].body, "html.parser")
    lines = [[cell.get_text() for cell in line.select("td")] for line in page.select("tbody tr")]
    return float(page.select_one(".formula b").get_text()), lines


def picture(lab):
    return drawn(lab)["lower"][0].body


@pytest.mark.parametrize("evidence", [{}, {"sex": ["male"]}])
@pytest.mark.parametrize(
    ("page", "values"), [("Forest", {"n_estimators": 9}), ("Circuit", {"mode": "learn", "step": 1})]
)
def test_a_points_terms_add_up_to_its_likelihood(page, values, evidence):
    lab = opened(page, tab="Density", evidence=evidence, **values)
    lab.pick_point(7)
    chart, given = lab.lower()[0].body, lab.evidence()
    row = lab.real_rows().iloc[[7]][[chart.x.label, chart.y.label]].assign(**given)
    expected = np.exp(
        lab.model.log_likelihood(row)[0] - lab.model.log_likelihood(row[list(given)].reindex(columns=row.columns))[0]
    )
    total, (*lines, last) = card(lab)
    weights, values, terms = np.array([line[1:4] for line in lines], float).T
    assert len(lines) > 1 and weights.sum() == pytest.approx(1, rel=0.01)
    assert [total, float(last[3]), terms.sum(), weights @ values] == pytest.approx([expected] * 4, rel=0.01)


def test_the_forests_picture_follows_the_steps_and_its_boxes_select_leaves():
    lab = opened("Forest", "moons", tab="Density", n_estimators=5, step=0)
    first = lab.lower()[0].body.shading
    shown = b64decode(re.search(r"base64,([^\"]*)", picture(lab))[1])
    np.testing.assert_array_equal(Image.open(BytesIO(shown)), first.pixels())
    lab.go(3)
    assert not np.allclose(lab.lower()[0].body.shading.heights, first.heights)
    leaves = [leaf for (leaf,) in actions(picture(lab), "select")]
    assert sorted(leaves) == [node for node in range(len(lab.graph().tree)) if not lab.graph().children(node)]

    lab.select(leaves[0])
    by_tree = {line[0]: line for line in card(lab)[1]}
    lab.set("terms", "leaves")
    by_leaf = {line[0]: line for line in card(lab)[1]}
    assert f"Leaf {leaves[0]}" in by_leaf and by_leaf["In tree 4"][3] == by_tree["Tree 4"][2]


def test_a_circuits_boxes_are_the_children_of_the_selected_sum_at_every_step():
    lab = opened("Circuit", "moons", tab="Density", mode="learn")
    arrays, sums = arrays_of(lab.density), 0
    for step in range(1, lab.steps().last):
        lab.go(step)
        if "into a sum" in text(lab.sentence()):
            sums += 1
            assert {node for (node,) in actions(picture(lab), "select")} == set(arrays.children_of(lab.selected))
    assert sums > 1


def test_a_model_without_rows_gets_draws_and_one_variable_twice_gets_words():
    lab = opened("Circuit", av.learn_spn(av.load_dataset("iris"), random_state=0), tab="Density", x=1)
    assert "Draw 1" in text(picture(lab))
    lab.set("y", 1)
    assert "two different columns" in text(picture(lab))
