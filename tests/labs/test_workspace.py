"""A browser tab without the browser: its history, its jobs, its address, and its return after a reload."""

import gc
import io
import re
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import aitools_viz as av
from aitools_viz.core.generative import model as generative
from aitools_viz.core.reporting import track
from aitools_viz.labs.base.history import MOST_CHANGES
from aitools_viz.labs.search import settings as search_settings
from aitools_viz.labs.tree.lab import TreeLab
from aitools_viz.labs.workspace import session
from aitools_viz.labs.workspace import tab as tabs
from aitools_viz.labs.workspace.address import parse_address
from aitools_viz.labs.workspace.opening import first_page, open_file
from aitools_viz.labs.workspace.state import MOST_OWN
from tests.labs.support import Browser, actions, drawn, opened, text
from tests.labs.test_data import RAGGED

CLEAN = b"mass,kind\n" + b"1.5,a\n2.5,b\n" * 10


@pytest.fixture
def browse():
    browsers = []
    yield lambda *given, **more: browsers.append(Browser(*given, **more)) or browsers[-1]
    for browser in browsers:
        browser.tab.close()


@pytest.fixture
def tab(browse):
    return browse()


def saved(model):
    av.save(model, file := io.BytesIO())
    return file.getvalue()


def prune(tab, node):
    tab.act("select", node)
    tab.act("prune", *actions(tab["inspector"], "prune")[0])


def test_a_clean_file_stays_on_the_page_and_a_doubtful_one_goes_to_the_data_page(tab):
    tab.act("upload", "clean.csv", CLEAN)
    assert (tab["in_sight"], tab.lab.data.name, tab.query) == ("Tree", "clean.csv", "?page=Tree&table=1")
    tab.act("upload", "cases.csv", CLEAN + b"3.5,A\n")
    assert (tab["in_sight"], tab.lab.data.name) == ("Data", "cases.csv")


@pytest.mark.parametrize(
    ("content", "said"),
    [(RAGGED, "Line 62"), (b"", "empty"), (b"\x89PNG\r\n\x1a\n\0\0\0\r", "CSV"), (b"junk\n42", "only one row")],
)
def test_an_unreadable_file_leaves_the_table_usable(tab, content, said):
    tab.act("upload", "file", content)
    assert tab["in_sight"] == "Data" and said in tab["inspector"]
    tab.act("turn_to", "Tree")
    assert (tab.lab.data.name, tab.messages) == ("penguins", "")
    tab.act("turn_to", "Data")
    assert tab.lab.unread.content == content


def test_quick_choices_and_steps_all_count_and_the_address_claims_no_altered_table(tab):
    tab.act("go", 0)
    tab.burst(*[("step_by", 1)] * 7, *[("step_by", -1)] * 2)
    assert "step 5 of" in tab["stepper"]
    tab.burst(("turn_to", "Data"), *(("use", position, False) for position in range(3)))
    assert (tab.lab.data.table.shape[1], tab.query) == (5, "?page=Data&table=1")
    assert "penguins, altered" in tab["header"]
    tab.act("turn_to", "Tree")
    assert len(tab.ask(lambda lab: lab.fit.schema)) == 4
    tab.act("pick", "penguins")
    assert len(tab.ask(lambda lab: lab.fit.schema)) == 7 and parse_address(tab.query, "").table == "penguins"


def test_undo_takes_back_an_edit_a_setting_evidence_and_a_table_and_redo_brings_them_back(tab):
    screens = []
    for change in (
        lambda: prune(tab, 0),
        lambda: tab.act("set", "criterion", "entropy"),
        lambda: tab.burst(("turn_to", "Circuit"), ("toggle_label", 0, 1)),
        lambda: tab.act("upload", "clean.csv", CLEAN),
    ):
        change()
        screens.append(tab.screen())
    assert "Undo the change of table" in tab["header"]
    for screen in screens[-2], None, screens[0]:
        tab.act("undo")
        assert tab.screen() == screen if screen else not tab.lab.conditioning
    tab.burst(*[("undo",)] * 3)
    assert not tab.lab.edits and "Nothing to undo" in tab["header"] and not tab.messages
    tab.act("step_by", 1)
    tab.burst(*[("redo",)] * 6)
    assert tab.screen() == screens[-1]


def test_the_history_is_bounded_in_changes_and_in_bytes(tab, monkeypatch):
    tab.act("turn_to", "Data")
    tab.burst(*(("set_test_share", 10 + n % 2) for n in range(MOST_CHANGES + 5)))
    assert len(tab.history.past) == MOST_CHANGES
    monkeypatch.setattr(session, "MOST_HELD_BYTES", 1000)
    tab.act("upload", "first.csv", CLEAN)
    first = weakref.ref(tab.lab.data)
    for n in range(MOST_OWN + 1):
        tab.act("upload", f"{n}.csv", CLEAN)
    gc.collect()
    assert first() is None and len(tab.history.past) == 1 and "0.csv has left the menu" in tab.messages


def test_work_stays_with_its_table_and_the_page_says_so(tab):
    prune(tab, 1)
    pruned = tab.screen()
    tab.act("pick", "iris")
    assert "(splits and prunings) stays with penguins" in tab.messages and tab["status"].offers_undo
    tab.act("pick", "penguins")
    assert tab.screen() == pruned
    tab.act("tour_to", 0)
    assert "took the place of your splits and prunings" in tab.messages and tab["status"].offers_undo
    tab.act("undo")
    assert tab.screen() == pruned


def test_an_upload_outlives_a_tour(tab):
    tab.act("upload", "clean.csv", CLEAN)
    uploaded = tab.lab.data
    tab.burst(("tour_to", 0), *[("tour_by", by) for by in (-1, 1, 1, 1, -1)])
    assert tab.lab.stop == 2 and tab.lab.data.name == "penguins" and "clean.csv" in tab["header"]
    tab.act("pick", 1)
    assert tab.lab.data is uploaded


def test_back_returns_to_the_page_and_the_table_with_the_work_done_since(tab):
    first, place = tab.query, tab["address"]["place"]
    prune(tab, 1)
    assert tab["address"]["place"] == place
    tab.burst(("turn_to", "Data"), ("pick", "iris"))
    assert tab["address"]["place"] != place
    tab.act("return_to", first)
    assert (tab.lab.title, tab.lab.data.name, len(tab.lab.edits)) == ("Tree", "penguins", 1)


def test_a_model_opens_on_its_page_and_a_damaged_one_changes_nothing(tab):
    content = saved(av.greedy_search(av.load_dataset("reinis")))
    tab.act("upload", "cut.avz", content[: len(content) // 2])
    assert tab["in_sight"] == "Tree" and "damaged" in tab["status"].error
    tab.act("upload", "search.avz", content)
    assert (tab["in_sight"], tab.query, tab.messages) == ("Search", "?page=Search&table=1", "")
    assert isinstance(tab.lab.given, av.Search) and re.search("selected[^>]*>search.avz", tab["header"])
    tab.act("pick", "penguins")
    assert tab.lab.data.name == "penguins"
    tab.burst(("turn_to", "Data"), ("pick", 1))
    assert isinstance(tab.lab.given, av.Search)


@pytest.mark.parametrize(("ending", "page"), [(".dt", "Tree"), ("-single.rf", "Forest"), ("-single.gef", "Circuit")])
def test_the_files_of_the_library_open(tab, shared_data, ending, page):
    tab.act("upload", "file", (shared_data / f"aitools-format/penguins{ending}").read_bytes())
    assert (tab["in_sight"], tab.lab.data, tab["status"].error) == (page, None, "")
    assert ("votes" in tab.messages) == (page == "Forest")


def test_what_the_command_line_opened_is_there_at_the_start(browse):
    files = CLEAN, RAGGED, saved(av.learn_compositional(av.load_dataset("reinis")))
    table, unread, model = given = [open_file("file", content) for content in files]
    labs = [browse("", first_page(one), opened=one).lab for one in given]
    assert (labs[0].source, labs[1].unread, labs[2].given) == (table, unread, model.model)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (("set", "max_depth", 0), "Greatest depth must be a whole number from 1, not 0."),
        (("set", "min_samples_leaf", None), "Fewest rows in a leaf must be a whole number from 1, not empty."),
        (("set", "max_features", "log"), "Variables tried must be one of: All; Square root; Half; One."),
        (("growth",), "The Tree page has no action “growth”."),
        (("set", "second", "x"), "The Tree page has no setting “second”."),
        (
            ("set", "criterion", "entropy"),
            "That did not work, and nothing was changed. The log says why.",
        ),
    ],
)
def test_an_error_is_told_in_words_and_changes_nothing(tab, monkeypatch, call, message):
    def panic(lab):
        if lab.settings.criterion == "entropy":
            raise BaseException("panic")
        return []

    monkeypatch.setattr(TreeLab, "lower", panic)
    tab.act("go", 2)
    screen, history = tab.screen(), tab.history
    tab.act(*call)
    assert (tab.screen(), tab.history, tab["status"].error) == (screen, history, message)


@pytest.fixture
def slow_leaves(monkeypatch):
    """Fitting the leaves of five trees never ends. The event is set when it begins."""
    started, with_leaves = threading.Event(), generative.with_leaves

    def slowly(bare, *more):
        for _ in track(range(6000 * (len(bare.trees) == 5)), "Fitting leaves", 6000):
            started.set()
            time.sleep(0.01)
        return with_leaves(bare, *more)

    monkeypatch.setattr(generative, "with_leaves", slowly)
    return started


@pytest.mark.parametrize("stop", ["cancel", "undo"])
def test_a_long_job_shows_progress_and_stopping_it_leaves_the_page_as_it_was(browse, slow_leaves, stop):
    tab = browse('?page=Forest&table=iris&n_estimators=3&panel=evidence&evidence={"species":["setosa"]}')
    tab.act("set", "max_depth", 2)
    screen = tab.screen()
    tab.tab.act("set", "n_estimators", 5)
    tab.until(lambda: "Fitting leaves" in tab.messages)
    tab.act(stop)
    assert tab.screen() == screen and "the change of trees was not made" in tab.messages


def test_another_table_does_not_wait_and_a_page_that_was_stopped_offers_its_settings(browse, slow_leaves):
    tab = browse("?page=Forest&table=iris&n_estimators=5")
    tab.tab.act("set", "view", "generative")
    assert slow_leaves.wait(60)
    tab.act("pick", "wine")
    assert tab.lab.data.name == "wine" and "5 of 5 trees" in tab["stepper"]
    tab = browse('?page=Forest&table=iris&n_estimators=5&evidence=[["species",["setosa"]]]', waits=False)
    tab.until(lambda: "Fitting leaves" in tab.messages)
    tab.act("cancel")
    assert "Nothing has been learned yet" in tab["sentence"] and "Trees" in tab["settings"]
    tab.act("set", "n_estimators", 3)
    assert "Given species = setosa" in text(tab["sentence"])


def test_a_forest_beyond_the_budget_is_refused_before_it_grows(browse, monkeypatch):
    tab = browse("?page=Forest&table=moons&n_estimators=3")
    monkeypatch.setattr(session, "JOB_BYTES", 2_000_000)
    tab.act("set", "n_estimators", 2000)
    assert re.match("Growing 2,000 trees would take about .* room for 2", tab["status"].error)
    assert "3 of 3 trees" in tab["stepper"]


def test_tabs_share_the_work_on_a_built_in_table_and_never_on_an_upload(browse, monkeypatch):
    searches, search = [], search_settings.greedy_search
    monkeypatch.setattr(search_settings, "greedy_search", lambda *a, **k: searches.append(1) or search(*a, **k))
    many = [browse("?page=Search&table=reinis&k=7", waits=False) for _ in range(4)]
    assert len({tab.wait().screen()["sentence"] for tab in many}) == len(searches) == 1
    for tab in many[:2]:
        tab.act("upload", "reinis.csv", av.load_dataset("reinis").to_csv(index=False).encode())
    assert len(searches) == 3


@pytest.mark.parametrize("page", ["Forest", "Circuit", "Search"])
def test_tabs_that_share_a_model_get_the_answers_of_one_alone(page):
    def screens(mass):
        lab = opened(page, panel="evidence", tab="Samples")
        for step in range(3, 6):
            lab.go(step) if page == "Search" else None
            lab.toggle_label(0, mass % 3) if step == 3 or page == "Search" else lab.enter_value(4, f"{mass + step}..")
            yield drawn(lab)["inspector"]

    masses = range(3000, 5000, 500)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda mass: list(screens(mass)), masses)) == [list(screens(mass)) for mass in masses]


@pytest.mark.parametrize("has_closed", [True, False])
def test_a_reload_finds_the_upload_its_choices_and_the_history(browse, has_closed):
    tab = browse("?page=Data")
    tab.act("upload", "clean.csv", CLEAN)
    tab.act("set_test_share", 10)
    screen = tab.screen()
    if has_closed:
        tab.tab.close()
    again = browse(tab.query, key=tab.tab.key)
    assert (again.screen(), again.messages) == (screen, "")
    again.act("undo")
    assert again.lab.data.test_share == 0.25
    for key in None, "guess":
        other = browse(tab.query, key=key)
        assert other.lab.data.name == "penguins" and "Upload it again. This is penguins." in other.messages


def test_a_closed_tabs_table_is_freed_after_the_stated_time(browse, monkeypatch):
    monkeypatch.setattr(tabs, "KEPT_SECONDS", 0.2)
    tab = browse()
    tab.act("upload", "clean.csv", CLEAN)
    table = weakref.ref(tab.lab.data.table)
    tab.tab.close()
    tab.until(lambda: gc.collect() is None or table() is None)
    assert "Upload it again" in browse(tab.query, key=tab.tab.key).messages


def test_the_addresses_of_the_manual_open(browse):
    tree = browse("?page=Tree&table=moons&max_depth=null&step=9")
    search = browse("?page=Search&table=asia&rule=published&step=8")
    assert (tree.lab.settings.max_depth, tree.messages, search.messages) == (None, "", "")
    assert "step 9 of" in tree["stepper"] and "row 9 of" in search["stepper"]
    assert "no built-in table “mars”" in browse("?table=mars").messages


def test_projector_mode_is_in_the_address_and_outlasts_undo_back_and_a_reload(browse, tab):
    prune(tab, 1)
    first, usual = tab.query, tab.screen()
    tab.act("project")
    assert (tab["settings"], tab["inspector"], tab["lower"], len(tab.history.past)) == ("", "", [], 1)
    assert browse(tab.query).screen() == browse(tab.query, key=tab.tab.key).screen() == tab.screen()
    tab.burst(("undo",), ("redo",), ("turn_to", "Data"), ("return_to", first), ("set", "tab", "Code"))
    assert tab["is_projected"] and tab["lower"] and not tab["inspector"]
    tab.burst(("set", "tab", ""), ("project",))
    assert (tab.screen(), tab.query) == (usual, first)


def test_on_a_projector_a_tour_shows_the_right_panel_where_it_points_to_it(browse):
    tab = browse("?page=Tree&projector=true")
    for stop in range(4):
        tab.act("tour_to", stop)
        assert bool(tab["inspector"]) == ("right" in tab["tour"]) == (stop in (0, 3)) != bool(tab["lower"])


def test_under_a_tours_bar_a_graph_keeps_its_height(browse):
    tab = browse("?page=Tree")
    tab.act("tour_to", 3)
    assert tab["inspector"] and not tab["lower"]
    tab.act("set", "tab", "Rules")
    assert tab["inspector"] and tab["lower"]
    tab.act("tour_to", 4)
    assert tab["lower"] and not tab["inspector"] and not tab["algorithm"]


def test_stepping_back_under_evidence_keeps_one_circuit_of_an_uploads_forest(browse):
    tab = browse("?page=Forest&n_estimators=6&panel=evidence")
    tab.act("upload", "clean.csv", CLEAN)
    tab.act("enter_value", 0, "..2")
    circuits = []
    for _ in range(3):
        circuits.append(tab.ask(lambda lab: weakref.ref(lab.density.to_circuit())))
        tab.act("step_by", -1)
    gc.collect()
    assert "Given mass" in text(tab["sentence"]) and [circuit() for circuit in circuits] == [None] * 3
