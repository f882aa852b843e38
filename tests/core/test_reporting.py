import io
from concurrent.futures import ThreadPoolExecutor

import pytest

from aitools_viz import read_table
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
