"""Driving a lab as the app does, without a browser."""

import json
import re
import time
from functools import partial
from html import unescape

from aitools_viz.labs.base.lab import Panel, has_action
from aitools_viz.labs.base.memory import Memory
from aitools_viz.labs.base.screen import screen
from aitools_viz.labs.base.status import Status
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.base.views import Download, Given, Visit
from aitools_viz.labs.panels import evidence
from aitools_viz.labs.workspace.state import Workspace
from aitools_viz.labs.workspace.tab import Tab

builtin = Data.of_builtin


class Driven:
    """A workspace on the test's own thread. Its actions move it on, and all else is that of the lab in sight."""

    def __init__(self, space):
        self.memory = Memory()
        self.memory.use()
        self.space = space.settled()

    def __getattr__(self, name):
        self.memory.use()
        lab = self.space.lab
        holders = [self.space, lab, *(part for part in vars(lab).values() if isinstance(part, Panel))]
        return partial(self.act, name) if any(has_action(own, name) for own in holders) else getattr(lab, name)

    def act(self, name, *arguments):
        """Gives the download, or else the lab's source."""
        self.memory.use()
        if isinstance(result := self.space.act(name, *arguments), Download):
            return result
        self.space = result.settled(self.space)
        return self.space.lab.source

    def edit(self, name, *arguments):
        """An action that counts only on the state that it was made on."""
        return self.act(name, self.stamp(self.at), *arguments)

    def evidence(self):
        self.memory.use()
        return evidence.given(self.space.lab)


class Browser:
    """A tab with the test as its browser. It has the last of each part that was shown."""

    def __init__(self, query="", page="Tree", opened=None, key=None, waits=True):
        self.parts = {"status": Status()}
        self.tab = Tab(self.parts.update, query, page)
        self.tab.start(opened)
        self.tab.act("greet", key)
        if waits:
            self.wait()

    def __getitem__(self, name):
        return self.parts[name]

    def wait(self):
        self.ask(id)
        return self

    def ask(self, question):
        return self.tab.session.ask(lambda space: question(space.lab))

    def act(self, *action):
        self.burst(action)

    def burst(self, *actions):
        for action in actions:
            self.tab.act(*action)
        self.wait()

    def until(self, holds):
        deadline = time.monotonic() + 60
        while not holds():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    @property
    def history(self):
        return self.tab.session.history

    @property
    def lab(self):
        Memory().use()  # the session has its own, on its own thread
        return self.history.now.lab

    @property
    def query(self):
        return self["address"]["query"]

    @property
    def messages(self):
        return text(self["status"].markup())

    def screen(self):
        """All that is to be seen of the lab."""
        names = (
            "in_sight",
            "stepper",
            "sentence",
            "inspector",
            "algorithm",
            "settings",
            "tabs",
            "tour",
            "stage",
            "lower",
        )
        seen = {name: self[name] if isinstance(self[name], str) else repr(self[name]) for name in names}
        return {name: re.sub(r'"key":"\d+"|,"failed":\w+', "", own) for name, own in seen.items()}


def opened(page, source="penguins", **values):
    source = builtin(source) if isinstance(source, str) else source if isinstance(source, Data) else Given(page, source)
    return Driven(Workspace.on(source, page).visited(Visit(page, None, values)))


def data_of(table, target):
    return Data("test.csv", table, target, "table = TABLE")


def drawn(lab):
    """All the parts of the page."""
    return {name: part for parts in screen(lab, in_app=True) for name, part in parts.items()}


def text(markup):
    """What a reader sees."""
    return unescape(re.sub("<[^>]*>", "", str(markup)))


def actions(markup, name):
    """The arguments of the clickable things that call this action."""
    calls = [json.loads(unescape(call)) for call in re.findall('data-action="([^"]*)"', str(markup))]
    return [call[1:] for call in calls if call[0] == name]


def scene(lab, tile=0):
    return lab.stage()[tile].body.scene


def run_code(lab, **names):
    exec(lab.code(), names)
    return names["model"]


def overlaps(scene):
    """The pairs of nodes and edge labels that cover each other."""
    boxes = [(node.id, node.x, node.y, node.width, node.height) for node in scene.nodes]
    boxes += [(edge.id, *edge.label_at, edge.label_width, 18) for edge in scene.edges if edge.label]
    return [
        (one[0], other[0])
        for index, one in enumerate(boxes)
        for other in boxes[:index]
        if abs(one[1] - other[1]) < (one[3] + other[3]) / 2 - 1e-6 and abs(one[2] - other[2]) < (one[4] + other[4]) / 2
    ]
