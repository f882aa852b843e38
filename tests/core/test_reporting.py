import io
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from tqdm import tqdm

from aitools_viz import read_table
from aitools_viz.core import reporting
from aitools_viz.core.reporting import DataWarning, listening, notify, track


class Recorder:
    def __init__(self, cancel_at=None):
        self.heard, self.cancel_at = [], cancel_at

    def progress(self, task, done, total):
        if done == self.cancel_at:
            raise InterruptedError
        self.heard.append((task, done, total))

    def notice(self, message):
        self.heard.append(message)


def test_without_a_listener_a_notice_is_a_warning_and_short_loops_are_silent(capsys):
    with pytest.warns(DataWarning, match="odd"):
        notify("odd")
    assert list(track("ab", "Spelling")) == ["a", "b"]
    assert capsys.readouterr().err == ""


def test_the_innermost_listener_hears():
    outer, inner = Recorder(), Recorder()
    with listening(outer):
        with listening(inner):
            assert list(track("ab", "Spelling", 2)) == ["a", "b"]
        notify("odd")
    assert inner.heard == [("Spelling", done, 2) for done in range(3)]
    assert outer.heard == ["odd"]


def test_a_listener_cancels_by_raising_and_is_then_removed():
    done = []
    with pytest.raises(InterruptedError), listening(Recorder(cancel_at=2)):
        for item in track(range(9), "Counting"):
            done.append(item)
    assert done == [0, 1]
    with pytest.warns(DataWarning):
        notify("odd")


def test_another_thread_is_not_heard():
    mine, theirs = Recorder(), Recorder()

    def job():
        with listening(theirs):
            notify("theirs")

    with listening(mine), ThreadPoolExecutor(1) as pool:
        pool.submit(job).result()
        notify("mine")
    assert (mine.heard, theirs.heard) == (["mine"], ["theirs"])


def test_a_listener_gets_the_fixes_of_a_notice():
    with listening(listener := Recorder()):
        read_table(io.BytesIO(b"v\nLow\nlow\n"))
    assert listener.heard[-1].fixes[0].options == {"merge_case": False}


def test_a_warning_points_at_the_callers_line():
    with pytest.warns(DataWarning) as heard:
        read_table(io.BytesIO(b"v\nLow\nlow\n"))
    assert {warning.filename for warning in heard} == {__file__}


@pytest.fixture
def terminal(monkeypatch):
    """What a script's bars write, on a clock that moves only when told."""
    screen = io.StringIO()
    screen.now = 0.0
    monkeypatch.setattr("tqdm.std.time", lambda: screen.now)
    monkeypatch.setattr(reporting, "time", SimpleNamespace(monotonic=lambda: screen.now))
    monkeypatch.setattr(reporting, "compilations", reporting._Compilations())
    monkeypatch.setattr(reporting, "tqdm", lambda *items, file, **own: tqdm(*items, file=screen, disable=False, **own))
    at_once = SimpleNamespace(Timer=lambda _, say: SimpleNamespace(start=say, cancel=list, join=list))
    monkeypatch.setattr(reporting, "threading", at_once)
    return screen


def test_a_script_says_that_it_compiles_and_leaves_that_out_of_its_estimate(terminal):
    for tree in track(range(100), "Growing", 100):
        if tree == 0:
            with reporting.quiet(), reporting.compilations.under_way():
                terminal.now += 600
        terminal.now += 1
    shown = [line for line in terminal.getvalue().split("\r") if line.strip()]
    assert "compiling" in shown[0]
    assert "2/100 [00:02<01:38" in shown[1]


def test_under_a_listener_compiling_prints_nothing(terminal):
    with listening(Recorder()), reporting.compilations.under_way():
        assert (reporting.compilations.started, reporting.compilations.finished) == (1, 0)
    assert terminal.getvalue() == ""
