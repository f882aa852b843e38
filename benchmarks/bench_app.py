"""How long the app takes to start and to redraw, in a real browser."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
from playwright.sync_api import Page, expect

import aitools_viz as av
from aitools_viz.core.circuits.circuit import arrays_of
from aitools_viz.core.data.datasets import DATASETS
from benchmarks.measure import Result
from tests.browser.driving import launched, offline_page, press, serving_app, shown

# From the user's event until the frame after the part's content has changed.
_STOPWATCH = """part => {
  window.redrawn = new Promise((resolve, reject) => {
    let start;
    setTimeout(() => reject(new Error("Nothing was redrawn.")), 10_000);
    for (const name of ["keydown", "pointerup"]) addEventListener(name, e => (start ??= e.timeStamp), {capture: true});
    const watcher = new MutationObserver(() => {
      if (start === undefined) return;
      watcher.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
    });
    watcher.observe(part, {subtree: true, childList: true, characterData: true, attributeFilter: ["href"]});
  });
}"""
_REPEATS = 5


def _settle(page: Page) -> None:
    expect(shown(page, ".lower-0 .heading")).to_be_visible()
    expect(page.locator(".message.busy")).to_have_count(0)


def _redraw_ms(page: Page, act: Callable[[int], None], part: str = ".inspector .av-card") -> float:
    """The median time until a part has been painted. The inspector comes in one message with the graph."""
    times = []
    act(0)  # untimed: it may click what is selected already
    for turn in range(1, _REPEATS + 1):
        page.wait_for_timeout(550)  # longer than a double click
        _settle(page)
        shown(page, part).evaluate(_STOPWATCH)
        act(turn)
        times.append(page.evaluate("window.redrawn"))
    return statistics.median(times)


def _starts(page: Page) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"NUMBA_CACHE_DIR": empty}
        for name, limit in ("First start, compiling", 30), ("Later start", 5):
            start = time.perf_counter()
            with serving_app(env=environment) as address:
                page.goto(address)
                _settle(page)
                yield Result(f"{name}: the first page", time.perf_counter() - start, "s", at_most=limit)
                for lab in "Forest", "Circuit", "Search":
                    press(page, lab)
                    page.wait_for_url(f"**/?page={lab}*")
                    _settle(page)
                yield Result(f"{name}: all four labs", time.perf_counter() - start, "s", at_most=30)


def _redraws(page: Page, address: str) -> Iterator[Result]:
    def step(turn: int) -> None:
        page.keyboard.press("ArrowLeft" if turn % 2 == 0 else "ArrowRight")

    def click_node(turn: int) -> None:
        shown(page, f'.stage-0 .node[data-id="{1 - turn % 2}"]').click()

    def give_evidence(turn: int) -> None:
        if (labels := shown(page, ".inspector table.bars tr")).count():
            return labels.first.click()
        column = av.load_dataset(table).iloc[:, 0]
        field = shown(page, ".inspector").get_by_label(column.name, exact=True)
        field.fill(f"..{column.quantile(0.3 + turn / 10):g}")
        field.press("Enter")

    def toggle_set(turn: int) -> None:
        shown(page, ".stage-1 .node").first.click()

    def click_part(turn: int) -> None:
        shown(page, ".stage-0 .node").nth(1 - turn % 2).click()

    cases = [
        ("Tree: a step", "page=Tree", step),
        ("Tree: a click on a node", "page=Tree&node=0", click_node),
        ("Forest: a step", "page=Forest", step),
        ("Forest: a click on a node", "page=Forest", click_node),
        ("Forest: evidence", "page=Forest&panel=evidence", give_evidence),
        ("Circuit: a step", "page=Circuit", step),
        ("Circuit: a click on a node", "page=Circuit", click_part),
        ("Circuit: evidence", "page=Circuit&mode=query", give_evidence),
        ("Search: a step", "page=Search", step),
        ("Search: a click on a set", "page=Search", toggle_set),
        ("Search: evidence", "page=Search&panel=evidence", give_evidence),
    ]
    for name, query, act in cases:
        medians = {}
        for table in DATASETS:
            page.goto(f"{address}?{query}&table={table}")
            _settle(page)
            medians[table] = _redraw_ms(page, act)
        slowest = max(medians, key=medians.__getitem__)
        yield Result(
            f"{name}, slowest built-in table",
            medians[slowest],
            "ms",
            at_most=100,
            note=f"{slowest}; fastest {min(medians.values()):.0f}",
        )
    for lab, query in ("Forest", ""), ("Circuit", "&step=1"):
        for table in "moons", "penguins":
            page.goto(f"{address}?page={lab}&table={table}&tab=Density{query}")
            _settle(page)
            taken = _redraw_ms(page, step, ".lower-0 .plot")
            yield Result(f"{lab}: a step until the density is painted, {table}", taken, "ms", at_most=200)


def _large_circuit(data: Path) -> Result:
    from aitools_viz.labs.base.memory import Memory
    from aitools_viz.labs.base.screen import screen
    from aitools_viz.labs.base.views import Given
    from aitools_viz.labs.circuit.lab import CircuitLab

    table = pd.read_csv(data / "classification" / "electricity.csv.gz")
    forest = av.GenerativeForest(min_samples_leaf=5, random_state=0).fit(table.iloc[:, :-1], table.iloc[:, -1])
    circuit = forest.to_circuit()
    for subject in av.learn_spn(table.head(100)), circuit:
        Memory().use()
        start = time.perf_counter()
        next(screen(CircuitLab(Given("Circuit", subject)).settled(), in_app=True))
    return Result(
        "Opening a large circuit in the lab",
        time.perf_counter() - start,
        "s",
        at_most=1,
        note=f"{len(arrays_of(circuit)):,} nodes",
    )


def run(data: Path) -> Iterator[Result]:
    yield _large_circuit(data)
    with launched() as browser:
        page = offline_page(browser, [])
        yield from _starts(page)
        with serving_app() as address:
            yield from _redraws(page, address)
