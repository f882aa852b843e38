"""Random use of each page, by whatever its screen offers."""

import json
import logging
import re
from html import unescape

import numpy as np
import pytest
from bs4 import BeautifulSoup
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from aitools_viz.graphs.chart import Boxes, Chart, Points
from aitools_viz.labs.base.screen import Graph
from tests.labs.support import Browser

TABLES = ["penguins", "iris", "reinis"]
TEXTS = ["", "4", "..200", "3..5", "nan", "x", "A-B", "(A,B,C)(D,E,F)"]
# Those that take seconds, lead to a table that does, or change nothing.
LEFT_OUT = {"download", "export", "download_answers", "tour_to", "open_paper"}


def clicks_in(markup):
    for action in re.findall('data-action="([^"]*)"', markup):
        yield json.loads(unescape(action))
    for control in BeautifulSoup(markup, "html.parser").select("[data-change]"):
        action = json.loads(control["data-change"])
        if control.name == "select":
            yield from ([*action, json.loads(option["value"])] for option in control.select("option"))
        else:
            values = {"checkbox": [not control.has_attr("checked")], "number": [None, 0, 1, 2, 4]}
            yield from ([*action, value] for value in values.get(control.get("type"), TEXTS))


def clicks_on(body):
    if isinstance(body, Graph):
        scene = json.loads(body.content)
        parts = [*scene["nodes"], *(part for part in scene["edges"] + scene["regions"] if part["tip"])]
        yield from ([*scene["on_click"], part["id"]] for part in parts)
        yield from ([*scene["on_fold"], node["id"], node["open"]] for node in scene["nodes"] if node["fold"])
    elif isinstance(body, Chart):
        for items in body.columns(Points), body.columns(Boxes):
            yield from ([str(action), key] for action, key in zip(items["action"], items["key"], strict=True) if action)
    elif isinstance(body, str):
        yield from clicks_in(body)


def offers(tab):
    """The actions on the screen, in groups, so that a rare kind is as likely as a common one."""
    slots = [slot for slot in tab["stage"] + tab["lower"] if slot]
    cards = [tab[name] for name in ("sentence", "inspector", "settings", "tabs")] + [slot.heading for slot in slots]
    groups = {}
    for action in [*clicks_in("".join(cards)), *(own for slot in slots for own in clicks_on(slot.body))]:
        if (
            action[0] not in LEFT_OUT
            and action[1:2] not in (["compared"], ["exact"])
            and action[-1] not in ("Two rules on ASIA", "How often")
        ):
            groups.setdefault(action[0], []).append(action)
    return list(groups.values())


class Use(RuleBasedStateMachine):
    page = ""

    @initialize(table=st.sampled_from(TABLES))
    def open(self, table):
        self.tab = Browser(f"?page={self.page}&table={table}" + "&n_estimators=4" * (self.page == "Forest"))
        self.before = []

    def teardown(self):
        if hasattr(self, "tab"):
            self.tab.tab.close()

    def do(self, *action):
        screen, history = self.tab.screen(), self.tab.history
        self.tab.act(*action)
        error = self.tab["status"].error
        assert not error.startswith("That did not work"), (action, error)
        if error and "Nothing has been learned" not in self.tab["sentence"]:
            assert self.tab.screen() == screen and self.tab.history == history, (action, error)
        if len(self.tab.history.past) > len(history.past):
            self.before.append(screen)

    @rule(seed=st.integers(0, 2**32 - 1), is_double=st.booleans())
    def click_three_times(self, seed, is_double):
        rng = np.random.default_rng(seed)
        for _ in range(3):
            groups = offers(self.tab)
            group = groups[rng.integers(len(groups))]
            action = group[rng.integers(len(group))]
            for _ in range(1 + is_double):
                self.do(*action)

    @rule(steps=st.integers(-4, 4))
    def step(self, steps):
        self.do("step_by", steps)

    @rule(table=st.sampled_from(TABLES))
    def look_at_another_table(self, table):
        self.do("pick", table)

    @precondition(lambda self: self.before)
    @rule(redoes=st.booleans())
    def undo(self, redoes):
        screen = self.tab.screen()
        self.tab.act("undo")
        assert self.tab.screen() == self.before[-1]
        if redoes:
            self.tab.act("redo")
            assert self.tab.screen() == screen
        else:
            self.before.pop()

    @precondition(lambda self: isinstance(self.tab.history.now.table, str))
    @rule()
    def copy_the_address(self):
        other = Browser(self.tab.query)
        assert other.screen() == self.tab.screen(), self.tab.query
        other.tab.close()


@pytest.mark.parametrize("page", ["Data", "Tree", "Forest", "Circuit", "Search"])
def test_undo_restores_the_screen_the_address_rebuilds_it_and_only_words_refuse(page, caplog):
    machine = type(f"Use{page}", (Use,), {"page": page})
    limits = settings(max_examples=5, stateful_step_count=14, deadline=None, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(machine, settings=limits)
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]
