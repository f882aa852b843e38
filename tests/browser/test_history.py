"""Nothing that a user does is lost: Undo, Back, double clicks, typos, a reload and a connection that drops."""

import re
import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser.driving import offline_page, press, serving_app, settle, shown
from tests.browser.test_app import node, nodes, sentence
from tests.browser.test_data_page import upload

BIRDS = b"mass,wing,kind\n" + b"1.5,3,a\n2.5,4,b\n" * 20
ON_THE_LINE = """path => {
  const {x, y} = path.getPointAtLength(path.getTotalLength() / 5).matrixTransform(path.getScreenCTM());
  return [x, y];
}"""


def stepper(page):
    return shown(page, ".av-stepper .label")


def test_undo_and_redo_by_their_keys_and_back_by_page_and_table(app, page):
    page.goto(f"{app}?page=Tree&table=penguins&step=13&node=1")
    expect(nodes(page)).to_have_count(13)
    entries = page.evaluate("history.length")
    shown(page, ".inspector").get_by_role("button", name="Prune").dblclick(delay=150)
    expect(sentence(page)).to_contain_text("Node 1 becomes a leaf")
    settle(page)
    pruned = nodes(page).count()
    page.keyboard.press("Control+z")
    expect(nodes(page)).to_have_count(13)
    expect(page.get_by_role("button", name="Undo")).to_have_attribute("aria-disabled", "true")
    page.keyboard.press("Control+Shift+z")
    expect(nodes(page)).to_have_count(pruned)

    # The keys step, and leave the menu that was last used as it is.
    impurity = shown(page, ".settings").get_by_label("Impurity")
    impurity.focus()
    impurity.select_option(label="Entropy")
    expect(page).to_have_url(re.compile("criterion=entropy"))
    for key in ["Home", *["ArrowRight"] * 9, *["ArrowLeft"] * 2]:
        page.keyboard.press(key)
    expect(stepper(page)).to_contain_text("step 7 of")
    expect(impurity).to_have_value('"entropy"')
    assert page.evaluate("history.length") == entries

    press(page, "Data")
    page.get_by_label("Table", exact=True).select_option(label="iris")
    expect(sentence(page)).to_contain_text("iris has")
    expect(page.locator(".message")).to_contain_text("stays with penguins")
    page.go_back()
    expect(sentence(page)).to_contain_text("penguins has")
    page.go_back()
    expect(stepper(page)).to_contain_text("step 7 of")
    expect(page).to_have_url(re.compile("edits="))
    page.go_forward()
    expect(sentence(page)).to_contain_text("penguins has")


def test_a_double_click_cuts_one_edge_a_typo_stays_and_a_link_keeps_the_folds(app, new_page):
    page = new_page()
    page.goto(f"{app}?page=Search&table=reinis&step=0")
    expect(stepper(page)).to_contain_text("row 1 of")
    shown(page, ".inspector tr[data-action]").first.dblclick(delay=150)
    expect(sentence(page)).to_contain_text("You cut")
    settle(page)
    assert stepper(page).inner_text().startswith("row 2 of")
    edge = shown(page, '.stage-0 .edge[data-id="1>2"] .reach')
    settle(page)
    spot = edge.evaluate(ON_THE_LINE)
    page.mouse.dblclick(*spot, delay=150)
    expect(sentence(page)).to_contain_text("You cut B (strenuous mental work) from C")
    typed = shown(page, ".inspector").get_by_label("Structure", exact=True)
    typed.fill("(A,B,C)(D,E,Q)")
    typed.press("Enter")
    expect(page.locator(".message.error")).to_contain_text("Q")
    expect(typed).to_have_value("(A,B,C)(D,E,Q)")
    expect(typed).to_have_attribute("aria-invalid", "true")
    assert stepper(page).inner_text().startswith("row 3 of")
    for key in "ArrowLeft", "Backspace", "F", "Enter":
        page.keyboard.press(key)
    expect(sentence(page)).to_contain_text("(A,B,C)(D,E,F) is decomposable")

    page.goto(f"{app}?page=Tree&table=moons&max_depth=null&step=999&node=0")
    expect(node(page, 0)).to_be_visible()
    count = nodes(page).count()
    shown(page, ".stage-0 .fold:not(.open)").first.click()
    expect(page).to_have_url(re.compile("folds="))
    (other := new_page()).goto(page.url)
    expect(nodes(other)).to_have_count(count + 2)


class Link:
    """A connection to the app that the test can cut."""

    def __init__(self):
        self.listener, self.sockets, self.is_up, self.target = socket.create_server(("127.0.0.1", 0)), [], True, None
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while near := self.listener.accept()[0]:
                if not self.is_up:
                    near.close()
                    continue
                self.sockets += [near, far := socket.create_connection(("127.0.0.1", self.target))]
                for ends in (near, far), (far, near):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError):
            while piece := source.recv(65536):
                sink.sendall(piece)
            sink.shutdown(socket.SHUT_WR)

    def cut(self):
        self.is_up = False
        for end in self.sockets:
            with suppress(OSError), end:
                end.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def link(browser, monkeypatch):
    link = Link()
    monkeypatch.setenv("BOKEH_ALLOW_WS_ORIGIN", f"127.0.0.1:{link.port}")
    with link.listener, serving_app() as address:
        link.target = urlsplit(address).port
        yield link
        link.cut()


def test_an_upload_outlives_a_reload_and_a_lost_connection_in_its_own_tab_alone(browser, link):
    page = offline_page(browser, [])
    page.goto(f"http://127.0.0.1:{link.port}/?page=Data")
    upload(page, "birds.csv", BIRDS)
    expect(sentence(page)).to_contain_text("birds.csv has 40 rows and 3 columns")
    page.get_by_label("Use wing").uncheck()
    expect(sentence(page)).to_contain_text("2 columns")
    page.reload()
    expect(sentence(page)).to_contain_text("birds.csv has 40 rows and 2 columns")
    other = offline_page(browser, [])  # only now, since a tab behind another paints slowly
    other.goto(page.url)
    expect(other.locator(".message")).to_contain_text("Upload it again. This is penguins.")
    other.close()

    link.cut()
    expect(shown(page, ".av-shell > div")).to_contain_text("The connection to the server is lost")
    page.wait_for_event("requestfailed", lambda request: request.method == "HEAD")
    link.is_up = True
    expect(shown(page, ".av-shell > div")).to_have_count(0)
    expect(sentence(page)).to_contain_text("birds.csv has 40 rows and 2 columns")
    press(page, "Undo")
    expect(sentence(page)).to_contain_text("birds.csv has 40 rows and 3 columns")
    page.close()
