"""The manual's command for a class, on this machine alone."""

import os
import re
import socket
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.driving import comes_true, press, serving, shown
from tests.browser.test_app import sentence

ROOT = Path(__file__).parents[2]
ENDLESS = """
import pathlib, time
from aitools_viz.core import comparison
from aitools_viz.core.reporting import track
from aitools_viz.dashboards.app import create_app

def compare_without_end(*_, stopped=pathlib.Path(__file__).with_name("stopped"), track=track, sleep=time.sleep):
    try:
        for _ in track(range(10**6), "Comparing", 10**6):
            sleep(0.01)
    finally:
        stopped.touch()

comparison.compare_families = compare_without_end
create_app("Data").servable()
"""


@pytest.fixture
def classroom(browser, tmp_path):
    """The address and the password. The server never looks for closed tabs by itself."""
    (tmp_path / "endless.py").write_text(ENDLESS)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    script = re.search(r"### Serving a class.*?```sh\n(.*?)```", (ROOT / "docs/app.md").read_text(), re.DOTALL)[1]
    script = re.sub(r"0\.0\.0\.0|classroom\.example\.org", "127.0.0.1", script).replace("5006", port)
    script = script.replace("panel serve", f"exec panel serve {tmp_path}/endless.py").replace("1000", "10000000")
    env, log = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}, []
    with serving("sh", "-c", script, pattern=r"http://\S+(?=/search)", log=log, cwd=ROOT, env=env) as address:
        yield address, re.search(r"The password is (\S{10})", "".join(log))[1]


def test_a_password_guards_the_pages_none_needs_a_cdn_and_a_closed_tabs_job_stops(classroom, page, tmp_path):
    address, password = classroom
    page.goto(f"{address}/search")
    for attempt in "guess", password:
        page.get_by_label("password").fill(attempt)
        press(page, "Enter")
        expect(page.get_by_text("That is not the password")).to_have_count(int(attempt == "guess"))
    expect(sentence(page)).to_contain_text("Split node")
    page.goto(f"{address}/endless?tab=Compare+models")
    press(page, "Compare them")
    expect(shown(page, ".message.busy")).to_contain_text("Comparing")
    page.goto("about:blank")
    assert comes_true((tmp_path / "stopped").exists)
