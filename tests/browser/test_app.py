"""The app in a real browser. The fixtures fail a test on any outside request or console error."""

import re
import socket
import subprocess

import pytest
from playwright.sync_api import expect

import aitools_viz as av
from tests.browser.driving import command, overlaps, press, settle, shown


def sentence(page):
    return shown(page, "p.sentence")


def nodes(page):
    return shown(page, ".stage-0 .node")


def node(page, name):
    return shown(page, f'.stage-0 .node[data-id="{name}"]')


def test_from_an_upload_to_a_tree_its_circuit_and_the_papers_search(app, page, tmp_path):
    birds = av.load_dataset("penguins").rename(columns={"flipper_length_mm": "<i>wing</i>"})
    birds.to_csv(tmp_path / "birds.csv", index=False)
    page.goto(app)
    expect(sentence(page)).to_contain_text("Split node")
    page.locator(".upload input[type=file]").set_input_files(tmp_path / "birds.csv")
    expect(page.get_by_label("Table", exact=True)).to_contain_text("birds.csv")

    press(page, "Tree")
    expect(node(page, 0)).to_contain_text("<i>wing</i>")
    press(page, "Rewind")
    expect(nodes(page)).to_have_count(1)
    for count in (3, 5, 7):
        press(page, "Step")
        expect(nodes(page)).to_have_count(count)
    node(page, 1).click()
    expect(shown(page, ".inspector h3")).to_contain_text("Node 1: a split")
    press(page, "To the end")
    expect(sentence(page)).to_contain_text("The tree is complete")

    press(page, "Forest")
    expect(shown(page, ".av-stepper")).to_contain_text("trees")
    press(page, "Generative tree")
    expect(sentence(page)).to_contain_text("became a sum-split")
    shown(page, ".stage-0").get_by_role("button", name="Expanded circuit").click()
    expect(sentence(page)).to_contain_text("over two products")
    expect(nodes(page).filter(has_text="[<").first).to_be_visible()

    press(page, "Search")
    page.get_by_label("Table", exact=True).select_option(label="reinis")
    expect(shown(page, ".av-stepper")).to_contain_text("of 16")
    press(page, "Rewind")
    for row in range(2, 11):
        press(page, "Step")
        expect(shown(page, ".av-stepper")).to_contain_text(f"row {row} of 16")
    expect(shown(page, ".lower-0 tr.current")).to_contain_text(re.compile(r"\(A,C,E\)\(A,D,E\)\(B,C\)\(F\).*0\.02432"))
    expect(shown(page, ".stage-1 .node")).to_have_count(4)


def test_keys_play_and_the_address_brings_the_page_back(app, new_page):
    page = new_page()
    page.goto(f"{app}?page=Tree&table=iris&max_depth=2&step=0")
    expect(nodes(page)).to_have_count(1)
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
    expect(page).to_have_url(re.compile("step=2"))
    press(page, "Play")
    expect(page).to_have_url(re.compile("step=5"))
    expect(shown(page, ".av-stepper .play")).to_have_text("Play")

    other = new_page()
    other.goto(page.url)
    expect(sentence(other)).to_have_text(sentence(page).inner_text())
    press(other, "Rewind")
    expect(nodes(other)).to_have_count(1)
    assert nodes(page).count() == 5


def test_a_bad_setting_is_explained_and_taken_back(app, page):
    page.goto(app)
    depth = shown(page, ".settings").get_by_label("Greatest depth")
    depth.fill("0")
    depth.press("Enter")
    expect(page.locator(".message.error")).to_contain_text("Greatest depth must be a whole number from 1, not 0.")
    expect(depth).to_have_value("3")
    expect(nodes(page)).to_have_count(7)


def test_the_plot_and_the_tree_select_each_other_and_a_graph_downloads(app, page):
    page.goto(f"{app}?page=Tree&table=moons&max_depth=1&step=3&node=0")
    plot = shown(page, ".lower-0 .bk-events")
    heading = shown(page, ".inspector h3")
    expect(heading).to_contain_text("Node 0")
    expect(shown(page, ".bk-Figure")).to_have_count(2)
    page.wait_for_function("Bokeh.index.roots.every(view => view.has_finished())")
    settle(page)
    box = plot.bounding_box()
    assert box["y"] + box["height"] <= 769
    plot.click(position={"x": box["width"] - 25, "y": 20})
    expect(heading).to_contain_text("Node 2: a leaf")
    expect(node(page, 2)).to_have_class(re.compile("selected"))
    for _ in range(2):
        with page.expect_download() as download:
            shown(page, ".stage-0").get_by_role("button", name="SVG").click()
        assert download.value.suggested_filename == "tree.svg" and "<svg" in download.value.path().read_text()


def test_the_graph_pans_zooms_folds_and_explains_itself(app, page):
    page.goto(f"{app}?page=Tree&table=moons&max_depth=null&step=999&node=0")
    root = node(page, 0)
    expect(shown(page, ".lower-0 .heading")).to_be_visible()
    settle(page)
    root.hover()
    expect(shown(page, ".stage-0 .tip")).to_contain_text("Node 0 splits on")
    before = root.bounding_box()
    page.mouse.move(before["x"] - 150, before["y"] + 10)
    page.mouse.down()
    page.mouse.move(before["x"] - 100, before["y"] + 40, steps=3)
    page.mouse.up()
    assert root.bounding_box()["x"] == pytest.approx(before["x"] + 50, abs=1)
    panned = (world := shown(page, ".stage-0 .world")).get_attribute("style")
    page.mouse.wheel(0, 100)
    expect(world).not_to_have_attribute("style", panned)
    assert root.bounding_box()["width"] < 0.9 * before["width"]
    press(page, "Fit the whole graph")
    count = nodes(page).count()
    shown(page, ".stage-0 .fold:not(.open)").first.click()
    expect(nodes(page)).to_have_count(count + 2)


@pytest.mark.parametrize(
    "name", ["Forest", *(pytest.param(own, marks=pytest.mark.slow) for own in ("Tree", "Circuit", "Search"))]
)
def test_the_tour_runs_and_no_stop_overlaps_or_scrolls(app, page, name):
    page.goto(f"{app}?page={name}")
    expect(sentence(page)).to_be_visible()
    page.keyboard.press("t")
    tour = shown(page, "div.tour > b")
    expect(tour).to_contain_text("1 /")
    stops = int(tour.inner_text().split("/")[1])
    for stop in range(1, stops + 1):
        expect(tour).to_have_text(f"{stop} / {stops}")
        if (name, stop) == ("Forest", 4):  # The density takes the graph's place.
            expect(shown(page, ".lower-0 image")).to_be_visible()
        else:
            assert overlaps(page) == []
        assert page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]") == [
            1366,
            768,
        ]
        page.keyboard.press("PageDown")
    expect(tour).to_have_count(0)
    expect(page.locator(".message.error")).to_have_count(0)


def test_a_tab_leaves_no_chart_behind_and_a_digit_turns_the_page(app, page):
    page.goto(f"{app}?page=Tree")
    for tab, charts in [("A row's path", 0), ("Regions and accuracy", 2)] * 2 + [("Code", 0)]:
        press(page, tab)
        expect(shown(page, ".bk-Figure")).to_have_count(charts)
    page.keyboard.press("5")
    expect(shown(page, ".av-stepper")).to_contain_text("row")


def test_evidence_is_typed_and_clicked(app, page):
    page.goto(f"{app}?page=Forest&panel=evidence")
    shown(page, ".inspector tr").filter(has_text="Biscoe").click()
    mass = shown(page, ".inspector").get_by_label("body_mass_g", exact=True)
    mass.fill("5000..")
    mass.press("Enter")
    expect(sentence(page)).to_contain_text("island = Biscoe and body_mass_g ≥ 5000, the forest says Gentoo")
    expect(shown(page, ".stage-0 .node.faded").first).to_be_visible()
    expect(page).to_have_url(re.compile("5000"))
    page.reload()
    expect(sentence(page)).to_contain_text("island = Biscoe and body_mass_g ≥ 5000")


def test_a_taken_port_and_a_missing_table_get_a_clear_message():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        for arguments, message in ([], f"port {port} is already in use"), (["nowhere.csv"], "nowhere.csv"):
            run = subprocess.run(
                [command("aitools-viz"), *arguments, "--port", port, "--no-browser"],
                capture_output=True,
                text=True,
                timeout=90,
            )
            assert run.returncode == 1 and message in run.stderr and "Traceback" not in run.stderr
