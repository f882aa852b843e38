"""No message on a page shows Python, and a row has one number."""

import ast
import re
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup

import aitools_viz as av
from aitools_viz.core.memory import budget
from aitools_viz.graphs.chart import Points
from aitools_viz.labs.base.fields import layout
from aitools_viz.labs.base.status import Status
from aitools_viz.labs.html.wording import OPTION_LABELS, PHRASES, in_page_words
from aitools_viz.labs.workspace.opening import open_file
from aitools_viz.labs.workspace.subjects import PAGES, lab_class
from tests.labs.support import drawn, opened, text
from tests.labs.test_data import RAGGED

PYTHON = re.compile(r"[a-z]_[a-z]|\w=|\w\(|\b(None|True|False)\b")
PENGUINS = av.load_dataset("penguins")
HOLES = pd.DataFrame({"a": ["x", None] * 9, "b": [None, "y"] * 9})


def grow_too_much():
    with budget(1000):
        av.RandomForest(9).fit(PENGUINS[["island", "year"]], PENGUINS["species"])


def test_every_phrase_is_still_said_by_the_core_and_names_a_control_that_exists():
    trees = [ast.parse(path.read_text()) for path in Path(av.__file__).parent.glob("[cg]*/**/*.py")]
    said = " ".join(str(node.value) for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    assert [phrase for phrase in PHRASES if phrase not in said] == []
    fields = [entry.about for page in PAGES for entry in layout(lab_class(page)).values()]
    known = {name for about in fields for name in (about.label, *(about.options or {}).values())}
    known |= {*OPTION_LABELS.values(), "Read as frequencies", "Keep the table in the file"}
    assert set(re.findall("“(.*?)”", " ".join(PHRASES.values()))) <= known


@pytest.mark.parametrize(
    ("fail", "words"),
    [
        (grow_too_much, "lower “Trees”, raise “Fewest rows in a leaf” or set “Greatest depth”."),
        (lambda: av.learn_compositional(HOLES, missing="drop"), "set “Holes” to “Are unknown”"),
        (lambda: av.read_table("any.csv", skip_rows=-1), "“Lines above the table” takes a whole number"),
        (
            lambda: av.greedy_search(pd.DataFrame([[0] * 17, [1] * 17] * 9), rule="published"),
            "“From a tree”",
        ),
    ],
)
def test_a_refusal_of_the_core_names_the_pages_controls(fail, words):
    with pytest.raises(ValueError, match=PYTHON) as refusal:
        fail()
    shown = text(Status(error=str(refusal.value)).markup())
    assert words in shown and not PYTHON.search(shown.replace("None would", ""))


def test_a_doubt_about_a_file_shows_no_option_and_the_users_names_stay_as_they_are():
    problem = open_file("file.csv", RAGGED).problem
    assert PYTHON.search(problem) and not PYTHON.search(in_page_words(problem))
    own = "Column 'set max_depth' is odd. It holds 'a=1. B', and “k=2” too. The file's 1.5 isn't."
    assert in_page_words(own) == own


def test_a_row_has_its_number_in_the_table_wherever_it_is_shown():
    def row(words):
        return PENGUINS.loc[int(re.search(r"\d+", words)[0]) - 1]

    lab = opened("Tree")
    dots = next(layer for layer in lab.lower()[0].body.layers if isinstance(layer, Points))
    assert all(tip.endswith(row(tip)["species"]) for tip in dots.tip)
    lab.set("tab", "A row's path")
    for turn in 1, -2:
        lab.turn_row(turn)
        tile = lab.lower()[0]
        assert f'value="{row(tile.title)["body_mass_g"]:.0f}"' in tile.body
    lines = BeautifulSoup(drawn(opened("Data").space.lab)["lower"][0].body, "html.parser").select("tbody tr")
    assert lines and all(f"{row(line.td.text)['bill_length_mm']:g}" in line.text for line in lines[4:])


@pytest.mark.parametrize("page", PAGES)
def test_no_card_of_a_page_shows_python(page):
    lab = opened(page, "iris", **{"n_estimators": 3} if page == "Forest" else {})
    for tab in lab.tabs():
        lab.set("tab", tab)
        parts = drawn(lab.space.lab)
        slots = [own for slot in parts["stage"] + parts["lower"] for own in (slot.heading, slot.body)]
        cards = [own for own in [*slots, parts["sentence"], parts["inspector"], parts["settings"]] if type(own) is str]
        words = " ".join(BeautifulSoup(card, "html.parser").get_text(" ") for card in cards)
        assert re.findall(r"\w*[a-z]_[a-z]\w*|\w+=\w|\b(?:None|True|False|nan|sqrt)\b", words) == [], tab
