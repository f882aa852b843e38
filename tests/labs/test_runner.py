import threading

import pandas as pd
import param
import pytest

from aitools_viz.core.reporting import notify, track
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.labs.base.lab import Lab, action
from aitools_viz.labs.base.runner import Runner
from aitools_viz.labs.html.markup import join
from aitools_viz.labs.workspace.subjects import make_lab
from tests.labs.support import builtin, data_of, text


class Counter(Lab):
    title = "Counter"
    count = param.Integer(default=0, bounds=(0, 9), label="The count")
    notes = ()

    def sentence(self):
        return join(self.count)

    def stage(self):
        return []

    inspector = sentence

    @action
    def spoil(self, error):
        self.count, self.notes = 7, ("spoilt",)
        raise error

    @action
    def toil(self):
        self.count = 8
        notify("It is hard.")
        for _ in track(range(2000), "Toiling", 2000):
            threading.Event().wait(0.01)


@pytest.fixture
def page():
    shown = {"has_progress": threading.Event()}

    def show(parts):
        shown.update(parts)
        if "status" in parts and parts["status"].done:
            shown["has_progress"].set()

    lab = Counter()
    lab.source = "anything"
    shown["runner"] = runner = Runner(lambda: lab, show, in_app=False)
    yield shown
    runner.close()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (("spoil", ValueError("Too sour.")), "Too sour."),
        (("spoil", KeyError("x")), "That did not work, and nothing was changed. KeyError: 'x'"),
        (("spoil", BaseException("panic")), "That did not work, and nothing was changed. BaseException: panic"),
        (("set", "count", 12), "The count must be a whole number from 0 up to 9, not 12."),
        (("rebuild",), "The Counter page has no action 'rebuild'."),
    ],
)
def test_an_error_is_told_in_words_and_changes_nothing(page, call, message):
    page["runner"].act("set", "count", 3)
    page["runner"].act(*call)
    lab = page["runner"].wait()
    assert (lab.count, lab.notes, text(page["sentence"]), page["status"].error) == (3, (), "3", message)


def test_a_long_job_shows_progress_and_can_be_cancelled(page):
    page["runner"].act("toil")
    assert page["has_progress"].wait(15)
    assert "Toiling" in page["status"].markup("Counter")
    page["runner"].cancel()
    assert page["runner"].wait().count == 0
    assert (page["status"].task, page["status"].error, page["status"].notices) == ("", "", ("It is hard.",))
    page["runner"].act("set", "count", 2)
    assert page["runner"].wait().count == 2


def test_after_a_failed_first_job_the_settings_can_be_changed_before_another_try():
    shown = {}
    runner = Runner(lambda: make_lab("Forest"), shown.update, in_app=True)
    runner.run(lambda lab: lab.open(data_of(pd.DataFrame({"x": [1.5, 2.5], "y": [0.1, 0.2]}), "y")))
    runner.wait()
    assert "continuous" in shown["status"].error and "Start again" in shown["sentence"]
    runner.act("set", "n_estimators", 3)
    runner.run(lambda lab: lab.follow(builtin("iris"), None))
    assert len(fit_of(runner.wait().model).trees) == 3
    runner.close()
