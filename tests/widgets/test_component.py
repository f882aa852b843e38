"""An explorer's model, step and evidence, in a notebook and in Panel."""

import gc
import weakref

import nbformat
import panel as pn
import pytest
import traitlets
from bs4 import BeautifulSoup
from nbconvert import HTMLExporter

import aitools_viz as av
from aitools_viz.widgets import explorer as explorers

IRIS = av.load_dataset("iris")
X, Y = IRIS.drop(columns="species"), IRIS["species"]


def tree(depth=2):
    return av.DecisionTree(max_depth=depth, random_state=0).fit(X, Y)


def size(model):
    return len(av.to_networkx(model))


@pytest.mark.parametrize("in_panel", [False, True])
def test_each_of_the_three_can_be_set_and_watched(in_panel):
    explorer, heard = av.explore(tree()), []
    own, names = pn.panel(explorer) if in_panel else explorer, ["model", "step", "evidence"]
    (explorer.param.watch if in_panel else own.observe)(lambda *changes: heard.extend(c.name for c in changes), names)
    assert (size(own.model), own.step, own.evidence) == (5, 5, {})

    own.step = 1
    assert (size(own.model), explorer.step, sorted(heard)) == (3, 1, ["model", "step"])
    own.evidence = {"species": "setosa", X.columns[0]: (4, 5.5)}
    assert explorer.evidence == {"species": "setosa", X.columns[0]: (4, 5.5)} and explorer.step == 1
    assert heard[-1] == "evidence"
    own.model = tree(3)
    assert size(explorer.model) == size(tree(3)) and own.step == explorer.step > 5 and len(own.evidence) == 2

    explorer._explored.act("undo")
    explorer.evidence = {}
    assert (size(own.model), own.step, own.evidence) == (3, 1, {})
    for name, value in ("step", 99), ("step", -1), ("evidence", {"colour": "red"}), ("model", IRIS):
        heard.clear()
        with pytest.raises(ValueError):
            setattr(own, name, value)
        assert (size(own.model), own.step, own.evidence, heard) == (3, 1, {}, [])


def test_two_explorers_can_follow_each_other_and_outlive_a_bad_watcher(caplog):
    one, other = av.explore(tree()), av.explore(tree())
    traitlets.link((one, "step"), (other, "step"))
    one.step = 2
    assert other.step == 2
    one.observe(lambda _: 1 / 0, "model")
    one.step = 3
    assert one.step == other.step == 3 and "ZeroDivisionError" in caplog.text


def test_an_explorer_that_a_server_has_let_go_of_is_freed():
    explorer = av.explore(tree())
    view, left = pn.panel(explorer), weakref.ref(explorer._explored)
    explorer._close_widgets()
    view._leave()
    del explorer, view
    gc.collect()
    assert left() is None


def test_nbconvert_shows_an_explorer_as_its_picture(monkeypatch):
    outputs = []
    monkeypatch.setattr(explorers, "display", lambda data, raw: outputs.append(data))
    av.explore(tree())._ipython_display_()
    cell = nbformat.v4.new_code_cell(outputs=[nbformat.v4.new_output("display_data", own) for own in outputs])
    notebook = nbformat.v4.new_notebook(cells=[cell])
    still = BeautifulSoup(HTMLExporter(template_name="basic").from_notebook_node(notebook)[0], "html.parser")
    assert still.select_one(".av-still img")["src"].startswith("data:image/png;base64,iVBOR")
    assert "The tree is complete" in still.select_one(".av-still").text
    assert "image/png" in outputs[0]
