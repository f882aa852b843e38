"""A page holds no points or rows of the user's own table unless they ask."""

import gc
import json
import re
from dataclasses import replace
from types import FunctionType, ModuleType

import numpy as np
import pandas as pd
import pytest

import aitools_viz as av
from aitools_viz.graphs.chart import Axis, Chart, Points
from aitools_viz.labs.base.fields import entries
from aitools_viz.labs.base.sharing import page, recording
from aitools_viz.labs.base.sharing.blindfold import LEARNED, LEFT_OUT, Blindfold
from aitools_viz.labs.base.tables import Data, Reading
from aitools_viz.labs.base.views import Tile
from aitools_viz.labs.html.markup import join
from aitools_viz.labs.workspace.subjects import lab_class
from tests.labs.support import drawn, opened, text
from tests.sharing.support import Page

SMALL = {"Tree": {"max_depth": 2}, "Forest": {"n_estimators": 2, "max_depth": 2}, "Circuit": {}, "Search": {}}
PLAIN, WITH_ROWS = "This page, HTML", "This page with your rows, HTML"
A_ROW = re.compile(r"PERSON|Training row \d|Row \d+(?:: [pq]\b|: [\d.]+<|: weight|, a t)|>real<")


def planted_table():
    """Every number has digits that occur nowhere else, and the first row is an odd one."""
    rng = np.random.default_rng(0)
    kind = np.arange(80) % 2
    height, weight = (rng.normal(centre + 12 * kind, 3).round(4) for centre in (160, 60))
    height[0], weight[0] = 158.4817, 74.9263
    names = [f"PERSON-{number}" for number in rng.permutation(80)]
    return pd.DataFrame({"name": names, "height": height, "weight": weight, "kind": np.array(["p", "q"])[kind]})


TABLE = planted_table()
DATA = Data.of(Reading.of("mine.csv", TABLE.to_csv(index=False).encode(), {}))
LABS = [(name, "kind") for name in SMALL] + [("Tree", "weight"), ("Forest", "weight"), ("Forest", None)]


def lab_on(name, target):
    data = Data.of(DATA.reading, replace(DATA.choices, target=target))
    return opened(name, data, **SMALL[name])


def rows_in(screen):
    """A threshold or an extreme is one cell. It takes both numbers of a row to give it away, or its name or point."""
    numbers = set(re.findall(r"\d+\.\d+", screen))
    pairs = zip(TABLE["height"], TABLE["weight"], strict=True)
    spelt = [{f"{value:.4f}".rstrip("0"), f"{value:.6g}"} & numbers for pair in pairs for value in pair]
    return [pair for pair in zip(spelt[::2], spelt[1::2], strict=True) if all(pair)] + A_ROW.findall(screen)


def shown_rows(file):
    return [row for screen in Page(file.content).screens() for row in rows_in(screen)]


def states(lab, has_options):
    """Each tab with every switch on, and then under evidence each option of each place, whatever a lab has by now."""
    places = {name: entry for name, entry in entries(lab.space.lab).items() if entry.about.kind == "place"}
    for name in [name for name, entry in places.items() if entry.hint is bool and name != "exact"]:
        lab.set(name, True)
    for tab in lab.lower_tabs():
        lab.set("tab", tab)
        yield
    lab.set("tab", "")
    plain = lab.space
    lab.set("evidence", {"kind": ["p"]})
    lab.set("panel", "evidence")
    given = lab.space
    for name in sorted(places.keys() - {"badge"}) if has_options else ["panel"]:
        for value in filter(None, places[name].about.options or ()):
            lab.space = given if places[name].holder == "conditioning" else plain
            lab.set(name, value)
            yield


@pytest.fixture
def one_screen(monkeypatch):
    monkeypatch.setattr(recording, "_in_order", lambda *_: [])
    monkeypatch.setattr(page, "WHOLE", recording.Limits(0, 0, 10**9, 10**9))


@pytest.mark.parametrize(("name", "target"), LABS)
@pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")
def test_no_screen_of_any_lab_has_a_row_until_it_is_asked_for(name, target, one_screen):
    lab, has_shown = lab_on(name, target), False
    for _ in states(lab, has_options=target == "kind"):
        file = lab.download(PLAIN)
        assert shown_rows(file) == [], lab.values()
        assert Page(file.content).words(0, "sentence") != LEFT_OUT, lab.values()
        has_shown = has_shown or bool(shown_rows(lab.download(WITH_ROWS)))
    assert has_shown


@pytest.mark.parametrize(("name", "target"), LABS)
def test_the_page_without_rows_says_the_same_as_the_lab(name, target, one_screen):
    lab = lab_on(name, target)
    for step in (0, 1, lab.steps().last):
        lab.go(step)
        held, live = Page(lab.download(PLAIN).content), drawn(lab)
        assert held.words(0, "sentence") == text(live["sentence"])
        assert held.words(0, "algorithm") == text(live["algorithm"])
        assert held.scene(0)["nodes"] == json.loads(live["stage"][0].body.content)["nodes"]
        assert LEFT_OUT not in text(next(held.screens()))


@pytest.mark.parametrize(("name", "target"), LABS)
def test_nothing_that_a_view_can_reach_holds_a_row(name, target):
    lab = lab_on(name, target)
    assert all(hasattr(lab_class(name), own) for own in LEARNED[name])
    drawn(lab)
    twin = Blindfold().twin(lab.space.lab)
    waiting, seen = [twin, *(own() if callable(own := getattr(twin, n)) else own for n in LEARNED[name])], {}
    while waiting:
        if id(own := waiting.pop()) in seen or isinstance(own, type | ModuleType | FunctionType):
            continue
        seen[id(own)] = own
        assert not (isinstance(own, pd.DataFrame) and "height" in own) and not (type(own) is bytes and b"PERSON" in own)
        if isinstance(own, np.ndarray) and own.dtype == float:
            assert not (np.isin(TABLE["height"], own) & np.isin(TABLE["weight"], own)).any()
        waiting += gc.get_referents(own)
    assert len(seen) > 50


@pytest.mark.parametrize(
    "rows_of",
    [
        lambda lab: lab.data.table[["height", "weight"]].to_numpy(),
        lambda lab: lab.source.reading.table[["height", "weight"]].to_numpy(),
        lambda lab: lab.fit.training.X,
        lambda lab: lab.frame().model._fit.training.X,
    ],
)
def test_a_view_that_does_not_exist_yet_is_left_out(rows_of, one_screen, monkeypatch):
    class Later(lab_class("Tree")):
        def inspector(self):
            return join(rows_of(self).tolist().__repr__())

        def tabs(self):
            return {"New": lambda: [Tile("New", Chart(Axis(), Axis(), [Points(*rows_of(self).T, tip="Row 1: p")]))]}

    opened("Tree", DATA)
    assert shown_rows(Later(DATA).download(WITH_ROWS))
    file = Later(DATA).download(PLAIN)
    assert shown_rows(file) == [] and LEFT_OUT in Page(file.content).words(0, "inspector")
    assert "Split node" in Page(file.content).words(0, "sentence")


def test_a_model_that_is_its_table_shows_no_table(one_screen):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.choice([f"{name}{k}cell" for k in range(4)], 60) for name in "abcd"})
    for structure, is_shown in ("(a,b,c,d)", False), ("(a,b)(c)(d)", True):
        lab = opened("Search", av.CompositionalModel(table, structure), step=0)
        assert "a0cell" in text(drawn(lab)["inspector"])
        assert ("a0cell" in "".join(Page(lab.download(PLAIN).content).screens())) == is_shown


@pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")
def test_a_model_that_singles_out_a_record_answers_but_lists_no_table(one_screen):
    table = pd.DataFrame([["u", "v", "w"]] * 30 + [["x", "y", "z"]] * 30 + [["u", "y", "z"]], columns=[*"abc"])
    lab = opened("Search", av.CompositionalModel(table, "(a,b,c)"))
    assert LEFT_OUT in Page(lab.download(PLAIN).content).words(0, "inspector")
    lab = opened("Search", lab.model, panel="evidence", evidence={"a": ["x"]})
    assert "P(evidence) = 0.492" in Page(lab.download(PLAIN).content).words(0, "inspector")


def test_a_table_that_was_dropped_on_a_builtin_one_is_private_too(one_screen):
    lab = opened("Tree", "iris", max_depth=1)
    assert WITH_ROWS not in lab.files() and 'class="point"' in "".join(Page(lab.download(PLAIN).content).screens())
    lab.fit_leaves_to("mine.csv", TABLE.to_csv(index=False).encode())
    assert Page(lab.download(PLAIN).content).data["hidesRows"] and WITH_ROWS in lab.files()


def test_the_data_page_of_an_own_table_is_offered_only_with_its_rows(one_screen):
    lab = opened("Data", DATA)
    assert [label for label in lab.files() if "HTML" in label] == [WITH_ROWS]
    assert "PERSON" in "".join(Page(lab.download(WITH_ROWS).content).screens())


def test_the_plots_in_a_trees_nodes_are_left_out(one_screen):
    lab = lab_on("Tree", "weight")
    plain = Page(lab.download(PLAIN).content).scene(0)["nodes"]
    lab.set("cuts", True)
    assert Page(lab.download(PLAIN).content).scene(0)["nodes"] == plain
    assert Page(lab.download(WITH_ROWS).content).scene(0)["nodes"] != plain
