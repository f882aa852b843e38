"""How soon `explain` and `ask_next` are on the page, and how well LearnSPN fills in a label among many numbers."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import aitools_viz as av
from aitools_viz.core.data.datasets import DATASETS
from aitools_viz.core.data.facts import facts_of
from aitools_viz.core.questions.density import schema_of
from aitools_viz.labs.base.memory import Memory
from aitools_viz.labs.base.screen import screen
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.base.views import Visit
from aitools_viz.labs.panels.evidence import target_of
from aitools_viz.labs.workspace.state import Workspace
from benchmarks.measure import Result, best_seconds

PAGES = {"Forest": {}, "Circuit": {"mode": "query"}, "Search": {}}
CELLS = {"why": (2, 12, 30), "ask": (0, 2)}
"""The numbers of cells that are given. Twelve are the most that are explained exactly."""
SPLITS = range(10)


def _redraw(space: Workspace, row: int, cells: int) -> float:
    """The seconds from new evidence to the graph and the panel, which the app sends before the open tab."""
    lab = space.lab
    schema = schema_of(lab.density)
    given = lab.real_rows().iloc[row][schema.names].drop(schema.names[target_of(lab)])[:cells]
    facts = dict(facts_of(schema, given))
    # Even without cells the panel must differ from the last, or its answer would be remembered.
    space = space.act("set", "passed", [str(row)])
    start, parts = time.perf_counter(), set()
    space = space.act("set", "evidence", facts).settled(space)
    for drawn in screen(space.lab, in_app=True):
        if {"inspector", "stage"} <= (parts := parts | drawn.keys()):
            break
    return time.perf_counter() - start


def _redraws() -> Iterator[Result]:
    for page, values in PAGES.items():
        slowest = dict.fromkeys(CELLS, (0.0, ""))
        for table in DATASETS:
            Memory().use()
            visit = Visit(page, None, values | {"panel": "evidence"})
            space = Workspace.on(Data.of_builtin(table), page).visited(visit).settled()
            for question, counts in CELLS.items():
                asked = space.act("set", "question", question)
                for cells in sorted({min(count, len(space.lab.density.variables) - 1) for count in counts}):
                    seconds = min(_redraw(asked, row, cells) for row in range(2))
                    slowest[question] = max(slowest[question], (seconds, f"{table}, {cells} cells given"))
        for name, (seconds, where) in zip(("explain", "ask_next"), slowest.values(), strict=True):
            yield Result(f"{page} page: {name}, slowest built-in table", 1000 * seconds, "ms", at_most=300, note=where)


def _alarm(data: Path) -> Iterator[Result]:
    table = pd.read_csv(next((data / "discrete").glob("alarm.csv*")))
    forest = av.GenerativeForest(random_state=0).fit(table.drop(columns="HYP"), table["HYP"])
    models = {"compositional": av.learn_compositional(table), "LearnSPN": av.learn_spn(table, random_state=0)}
    for name, model in (models | {"generative forest": forest}).items():
        first, again = (best_seconds(partial(model.ask_next, "HYP"), repeats=count)[0] for count in (1, 2))
        yield Result(f"alarm: ask_next, {name}", again, "s", at_most=1, note=f"the first time {first:.2f} s")


def _diagnoses() -> Iterator[Result]:
    table, right = av.load_dataset("breast_cancer"), []
    for seed in SPLITS:
        test = table.sample(frac=0.25, random_state=seed)
        train, blank = table.drop(index=test.index), test.assign(diagnosis=None)
        spns = (av.learn_spn(train, clustering=name, random_state=0) for name in ("auto", "kmeans"))
        linear = make_pipeline(StandardScaler(), LogisticRegression()).fit(train.iloc[:, :-1], train["diagnosis"])
        guesses = [*(spn.impute(blank)["diagnosis"] for spn in spns), linear.predict(test.iloc[:, :-1])]
        right.append([100 * (own == test["diagnosis"]).mean() for own in guesses])
    ours, plain, linear = np.mean(right, axis=0)
    note = f"k-means alone {plain:.1f}, logistic regression {linear:.1f}; the target is half way"
    yield Result("breast_cancer: diagnoses that LearnSPN fills in rightly", ours, "%", (plain + linear) / 2, note=note)


def run(data: Path) -> Iterator[Result]:
    yield from _redraws()
    yield from _alarm(data)
    yield from _diagnoses()
