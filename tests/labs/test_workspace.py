import io
import queue
import re
import threading

import pytest

import aitools_viz as av
from aitools_viz.core.reporting import track
from aitools_viz.labs.base.views import Visit
from aitools_viz.labs.workspace.opening import first_page, open_file
from aitools_viz.labs.workspace.tab import SHELL, Workspace, parse_address
from tests.labs.test_data import RAGGED

CLEAN = b"mass,kind\n" + b"1.5,a\n2.5,b\n" * 10


class Tab:
    """A workspace with the test as its host."""

    def __init__(self, visit, opened=None):
        self.parts, self.inbox = {}, queue.SimpleQueue()
        self.space = Workspace(lambda page, parts: self.parts.setdefault(page, {}).update(parts), self.inbox.put)
        self.do(self.space.start, visit, opened)

    def do(self, method, *arguments):
        method(*arguments)
        while True:
            for runner in list(self.space.runners.values()):
                runner.wait()
            if self.inbox.empty():
                return
            while not self.inbox.empty():
                self.inbox.get()()

    def upload(self, name, content):
        self.do(self.space.upload, name, content)

    @property
    def lab(self):
        return self.space.runners[self.space.page].wait()

    def __getitem__(self, name):
        return self.parts[SHELL][name]


@pytest.fixture
def tab():
    opened = Tab(Visit("Tree"))
    yield opened
    opened.space.close()


def saved(model):
    av.save(model, file := io.BytesIO())
    return file.getvalue()


def test_a_clean_file_stays_on_the_page_and_a_doubtful_one_goes_to_the_data_page(tab):
    tab.upload("clean.csv", CLEAN)
    assert (tab["page"], tab.lab.data.name, tab["address"]) == ("Tree", "clean.csv", "?page=Tree")
    tab.upload("cases.csv", CLEAN + b"3.5,A\n")
    assert (tab["page"], tab.lab.data.name) == ("Data", "cases.csv")


@pytest.mark.parametrize(
    ("content", "said"),
    [(RAGGED, "Line 62"), (b"", "empty"), (b"\x89PNG\r\n\x1a\n\0\0\0\r", "CSV"), (b"junk\n42", "only one row")],
)
def test_an_unreadable_file_leaves_the_table_usable(tab, content, said):
    tab.upload("file", content)
    assert tab["page"] == "Data" and said in tab.parts["Data"]["inspector"]
    tab.do(tab.space.act, "turn_to", "Tree")
    assert (tab.lab.data.name, tab["status"]) == ("penguins", "")
    tab.do(tab.space.act, "turn_to", "Data")
    assert tab.lab.unread.content == content


def test_quick_choices_all_count_and_the_address_claims_no_altered_table(tab):
    tab.do(tab.space.act, "turn_to", "Data")
    assert parse_address(tab["address"], "").table == "penguins"
    act = tab.space.runners["Data"].act
    tab.do(lambda: [act("use", position, False) for position in range(3)])
    assert (tab.space.data.table.shape[1], tab["address"]) == (5, "?page=Data")
    assert "penguins, altered" in tab["header"]
    tab.do(tab.space.act, "turn_to", "Tree")
    assert tab.lab.model.n_features_in_ == 4
    tab.do(tab.space.act, "pick", "penguins")
    assert tab.lab.model.n_features_in_ == 7 and parse_address(tab["address"], "").table == "penguins"


def test_an_upload_outlives_a_tour(tab):
    tab.upload("clean.csv", CLEAN)
    uploaded = tab.space.data
    tab.do(tab.space.runners["Tree"].act, "tour_to", 0)
    assert tab.lab.data.name == "penguins" and "clean.csv" in tab["header"]
    tab.do(tab.space.act, "pick", "uploaded")
    assert tab.lab.data is uploaded


def test_a_model_opens_on_its_page_and_a_damaged_one_changes_nothing(tab):
    content = saved(av.greedy_search(av.load_dataset("reinis")))
    tab.upload("cut.avz", content[: len(content) // 2])
    assert tab["page"] == "Tree" and "message error" in tab["status"]
    tab.upload("search.avz", content)
    assert (tab["page"], tab["address"], tab["status"]) == ("Search", "?page=Search", "")
    assert isinstance(tab.lab.source, av.Search) and tab.space.data.name == "penguins"
    assert re.search("selected[^>]*>search.avz", tab["header"])
    tab.do(tab.space.act, "pick", "penguins")
    assert tab.lab.source is tab.space.data and "search.avz" not in tab["header"]


@pytest.mark.parametrize(("ending", "page"), [(".dt", "Tree"), ("-single.rf", "Forest"), ("-single.gef", "Circuit")])
def test_the_files_of_the_library_open(tab, shared_data, ending, page):
    tab.upload("file", (shared_data / f"aitools-format/penguins{ending}").read_bytes())
    assert (tab["page"], tab.lab.data, tab["status"]) == (page, None, "")


def test_what_the_command_line_opened_is_there_at_the_start():
    files = CLEAN, RAGGED, saved(av.learn_compositional(av.load_dataset("reinis")))
    table, unread, model = opened = [open_file("file", content) for content in files]
    tabs = [Tab(Visit(first_page(one)), one) for one in opened]
    assert (tabs[0].lab.source, tabs[1].lab.unread, tabs[2].lab.source) == (table, unread, model.model)
    for tab in tabs:
        tab.space.close()


def test_a_new_table_does_not_wait_for_work_on_the_last(tab):
    started, pause = threading.Event(), threading.Event()

    def long_job(_):
        for _ in track(range(3000), "Waiting"):
            started.set()
            pause.wait(0.01)
        pause.set()

    tab.space.runners["Data"].run(long_job)
    started.wait()
    tab.do(tab.space.act, "pick", "iris")
    assert tab.lab.data.name == "iris" and not pause.is_set()
