"""What holds for all four labs."""

import re
import xml.etree.ElementTree as ET
from io import BytesIO

import numpy as np
import pandas as pd
import pytest

import aitools_viz as av
from aitools_viz.core.data.datasets import DATASETS
from aitools_viz.graphs.chart import Chart
from aitools_viz.labs.base.fields import entries
from aitools_viz.labs.base.screen import Slot, screen
from aitools_viz.labs.base.views import Picture
from aitools_viz.labs.search import study
from aitools_viz.labs.workspace.subjects import lab_class
from tests.labs.support import data_of, drawn, opened, overlaps, run_code, text

LABS = ["Tree", "Forest", "Circuit", "Search"]
NAMES = ["<b>x</b>", "$a_1$", "年龄", "a, b", "=1+1", 'it\'s "so"']


def awkward_table():
    rng = np.random.default_rng(0)
    kind = rng.integers(3, size=150)
    columns = [
        kind + rng.normal(0, 0.4, 150),
        np.array(NAMES)[(kind + rng.integers(2, size=150)) % 6],
        pd.Timestamp("2020-01-01") + pd.to_timedelta(kind * 90 + rng.integers(120, size=150), unit="D"),
        np.where(rng.random(150) < 0.2, np.nan, rng.integers(5, size=150)),
        np.full(150, 7.5),
        np.array(NAMES)[kind],
    ]
    return pd.DataFrame(dict(zip(NAMES, columns, strict=True)))


def pages(lab):
    """The page under each tab, with each panel and view."""
    for name in sorted({"panel", "view", "mode"} & set(fields := entries(lab.space.lab))):
        for value in filter(None, fields[name].about.options):
            lab.set(name, value)
            yield drawn(lab)
    for tab in lab.lower_tabs():
        lab.set("tab", tab)
        yield drawn(lab)


def markup_of(page):
    slots = [slot for slot in page["stage"] + page["lower"] if isinstance(slot, Slot)]
    cards = [page[name] for name in ("sentence", "inspector", "algorithm", "settings")]
    return "".join(cards + [slot.heading + (slot.body if isinstance(slot.body, str) else "") for slot in slots])


@pytest.mark.parametrize("name", LABS)
@pytest.mark.parametrize("table", DATASETS)
def test_each_builtin_table_opens_on_a_worked_example_in_which_nothing_overlaps(name, table):
    lab = opened(name, table)
    steps = lab.steps()
    # Of two columns that depend on each other, the best model is the first row: their whole table.
    assert steps.step > 0 or (name, table) == ("Search", "wave")
    for step in (steps.step, 0, steps.last // 2, steps.last):
        lab.go(step)
        assert len(text(drawn(lab)["sentence"])) > 30
        assert [overlaps(tile.body.scene) for tile in lab.stage()] in ([[]], [[], []])


@pytest.mark.parametrize("name", LABS)
def test_each_stop_of_the_tour_sets_its_state_and_can_be_linked_to(name, monkeypatch):
    monkeypatch.setattr(study, "TABLES", 1)
    tour = lab_class(name).tour
    assert 5 <= len(tour) <= 10
    for index, stop in enumerate(tour):
        lab = opened(name)
        lab.tour_to(index)
        page = drawn(lab)
        assert stop.text in text(page["tour"])
        projected = next(screen(lab.space.lab, in_app=True, is_projected=True))
        words = f"{stop.text} {stop.task}".lower()
        assert projected["inspector"] or "on the right" not in words
        for quoted in re.findall("“(.*?)”", words):
            assert quoted in text(markup_of(page | projected)).lower()
        assert "&lt;span" not in markup_of(page)
        assert lab.open_tab() == stop.values.get("tab", lab.open_tab())
        again = drawn(opened(name, stop.table, **lab.values()))
        assert [again[part] for part in ("sentence", "inspector", "stepper")] == [
            page[part] for part in ("sentence", "inspector", "stepper")
        ]


@pytest.mark.parametrize("name", LABS)
def test_names_stay_text_on_every_tab_and_in_the_code(name):
    table = awkward_table()
    lab = opened(name, data_of(table, NAMES[-1]))
    everything = "".join(map(markup_of, pages(lab)))
    assert "<b>x</b>" not in everything
    assert all(own in text(everything) for own in NAMES)
    assert type(run_code(lab, TABLE=table)) is type(lab.model)


@pytest.mark.parametrize("name", LABS)
@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"x": [1.5], "y": ["a"]}),
        pd.DataFrame({"x": [1.0, 2, 3, 4] * 3, "empty": np.nan, "y": "same"}),
        pd.DataFrame({0: ["a", "b"] * 6, 1: [True, False, True] * 4}),
    ],
    ids=["one row", "one class and an empty column", "numbers as names"],
)
@pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")
def test_tiny_tables_draw_on_every_tab(name, table):
    lab = opened(name, data_of(table, table.columns[-1]))
    assert all(text(page["sentence"]) and page["stage"] for page in pages(lab))


@pytest.mark.parametrize("name", LABS)
def test_every_graph_and_chart_downloads(name):
    lab = opened(name, data_of(awkward_table(), NAMES[-1]))
    assert lab.export(0, "png").content.startswith(b"\x89PNG")
    texts = []
    for tab in lab.lower_tabs():
        lab.set("tab", tab)
        tiles = dict(enumerate(lab.lower(), start=2)) | ({} if texts else dict(enumerate(lab.stage())))
        for slot in [slot for slot, tile in tiles.items() if isinstance(tile.body, Picture | Chart)]:
            texts += ET.fromstring(lab.export(slot, "svg").content).itertext()
    assert "<b>x</b>" in "\n".join(texts)


@pytest.mark.parametrize("name", LABS)
def test_every_file_on_offer_is_made_and_the_model_opens_again(name):
    lab = opened(name, "reinis")
    files = {label: lab.download(label) for label in lab.downloads()}
    assert all(len(file.content) > 100 for file in files.values())
    assert ET.fromstring(files["Its graph, GraphML"].content).tag.endswith("graphml")
    saved = opened(name, av.load(BytesIO(files["The model"].content)))
    assert type(saved.model) is type(lab.model)
    for tab in saved.lower_tabs():
        saved.set("tab", tab)
        assert "opened, not learned" in drawn(saved)["settings"]


@pytest.mark.parametrize(
    ("name", "state"),
    [
        ("Tree", {"max_depth": 0}),
        ("Tree", {"edits": [[0]]}),
        ("Tree", {"typed": {"island": "Atlantis"}}),
        ("Tree", {"no_such_setting": 1}),
        ("Forest", {"evidence": [1]}),
        ("Forest", {"evidence": {"year": "abc"}}),
        ("Search", {"turns": [[99, "no", "edge"]]}),
        ("Search", {"structure": "(A,Q)"}),
        ("Search", {"required": "A-Z"}),
    ],
)
def test_a_bad_part_of_an_address_is_left_out_with_a_notice(name, state):
    with pytest.warns(av.DataWarning, match=r"left out|(is|are) gone"):
        lab = opened(name, **state, tab="Code")
    assert lab.values() == {"tab": "Code"}


@pytest.mark.parametrize(
    ("name", "state"),
    [
        ("Tree", {"node": 999, "x": 99, "variable": 99, "row": 999}),
        ("Forest", {"tree": 50, "node": 999, "part": "expanded:0:9999", "view": "expanded"}),
        ("Circuit", {"circuit": "weather", "mode": "learn", "node": 99}),
        ("Search", {"part": "0>99", "reached": 99}),
    ],
)
def test_a_place_that_the_model_lacks_gives_way_to_the_usual_one(name, state):
    usual = {own: state[own] for own in state.keys() & {"circuit", "view"}}
    assert drawn(opened(name, **state))["inspector"] == drawn(opened(name, **usual))["inspector"]
