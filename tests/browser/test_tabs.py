import asyncio
import gc
import threading
import weakref
from concurrent.futures import Future, ThreadPoolExecutor

import pytest
from bokeh.client import pull_session
from bokeh.models import ImportedStyleSheet
from playwright.sync_api import expect

from aitools_viz.core import comparison
from aitools_viz.dashboards.server import HOST, start_server, stop_server
from aitools_viz.labs.base.lab import Lab
from aitools_viz.labs.base.tables import Data, Reading
from aitools_viz.labs.data.lab import DataLab
from aitools_viz.labs.workspace import tab as tabs_module
from aitools_viz.labs.workspace.session import Session
from aitools_viz.labs.workspace.state import Workspace
from tests.browser.driving import comes_true, press, shown
from tests.browser.test_data_page import upload
from tests.holders import holders


@pytest.fixture
def own_app():
    """The real server, but in this process, where its objects can be watched."""
    started, stopping = Future(), threading.Event()

    async def serve():
        server = start_server(0, None)
        started.set_result(f"http://{HOST}:{server.port}/")
        await asyncio.to_thread(stopping.wait)
        stop_server(server)

    # A collection stops the server too, so it must not go through all that the earlier tests have left.
    gc.collect()
    gc.freeze()
    thread = threading.Thread(target=asyncio.run, args=(serve(),))
    thread.start()
    yield started.result(60)
    stopping.set()
    thread.join()


def with_subclasses(*kinds):
    return [own for kind in kinds for own in (kind, *with_subclasses(*kind.__subclasses__()))]


def held_by_tabs():
    gc.collect()
    kinds = with_subclasses(Session, Workspace, Lab, Data, Reading)
    # gc.get_objects() would also hold a tuple that another thread is still building, which then raises SystemError.
    found = [one for one in gc.get_referrers(*kinds) if type(one) in kinds]
    shared = {id(part) for one in found if isinstance(one, Data) and one.builtin for part in (one, one.reading)}
    return weakref.WeakValueDictionary({id(one): one for one in found if id(one) not in shared})


def test_tabs_share_nothing_and_leave_nothing_behind(own_app, new_page, monkeypatch, caplog):
    compare, jobs = comparison.compare_families, []

    def compare_without_end(*arguments):
        jobs.append(threading.current_thread())
        while True:
            compare(*arguments)

    monkeypatch.setattr(comparison, "compare_families", compare_without_end)
    monkeypatch.setattr(tabs_module, "KEPT_SECONDS", 1)
    before = held_by_tabs()
    tabs = [new_page() for _ in range(4)]
    for n, tab in enumerate(tabs):
        tab.goto(f"{own_app}?page=Data&tab=Compare+models")
        upload(tab, f"secret{n}.csv", f"mass,secret{n}\n".encode() + b"1.5,a\n2.5,b\n" * (20 + n))
        expect(shown(tab, "p.sentence")).to_contain_text(f"secret{n}.csv has {40 + 2 * n} rows")
        if n >= 2:
            # A user's browser gives hidden tabs no frames. Here the drop target of each would take sixty a second.
            tab.evaluate("() => { requestAnimationFrame = () => 0; }")
    for n, tab in enumerate(tabs):
        seen = " ".join(tab.locator(".av-card").all_inner_texts())
        assert [other for other in range(len(tabs)) if f"secret{other}" in seen] == [n]

    busy, free = tabs[:2]
    press(busy, "Compare them")
    expect(busy.locator(".message.busy")).to_be_visible()
    press(free, "Tree")
    expect(shown(free, ".settings .av-card")).to_contain_text("Learning secret1 from 32 rows")
    expect(busy.locator(".message.busy")).to_be_visible()
    press(busy, "Cancel")
    expect(busy.locator(".message")).to_have_count(0)
    press(busy, "Compare them")
    expect(busy.locator(".message.busy")).to_be_visible()
    assert comes_true(lambda: len(jobs) == 2)

    held = weakref.WeakValueDictionary({key: one for key, one in held_by_tabs().items() if key not in before})
    assert sum(isinstance(one, Data) and one.name.startswith("secret") for one in held.values()) == len(tabs)
    assert {type(one) for one in held.values()} >= {Session, Workspace, DataLab, Reading}
    for tab in tabs:
        tab.close()
    assert comes_true(lambda: not jobs[-1].is_alive()), holders(held.values())
    # The record of a failure would hold the job's frames, and they its table.
    assert not [own for own in caplog.records if own.name.startswith("aitools_viz") and own.exc_info], caplog.text
    assert comes_true(lambda: gc.collect() is not None and not held), holders(held.values())
    assert len(jobs) == 2


def test_a_process_that_did_not_serve_the_page_names_no_cdn(own_app):
    """Under --num-procs one process may serve the page, and another get its connection."""

    def addresses():
        asyncio.set_event_loop(asyncio.new_event_loop())
        with pull_session(url=own_app) as session:
            return [sheet.url for sheet in session.document.select({"type": ImportedStyleSheet})]

    with ThreadPoolExecutor() as pool:
        found = pool.submit(addresses).result()
    assert found and not [url for url in found if "//" in url]
