import socket
from pathlib import Path

from playwright.sync_api import expect

import aitools_viz as av
from tests.browser.driving import command, press, serving


def test_an_exported_page_steps_plays_and_zooms_in_a_frame(page, tmp_path):
    iris = av.load_dataset("iris").rename(columns=lambda name: name.replace("petal", "</script>"))
    tree = av.DecisionTree(max_depth=1).fit(iris.drop(columns="species"), iris["species"])
    av.export(tree, tmp_path / "tree.html", tour={1: "The first split."})
    (tmp_path / "course.html").write_text('<iframe src="tree.html" sandbox="allow-scripts" width="1100" height="700">')
    page.goto((tmp_path / "course.html").as_uri())
    frame = page.frame_locator("iframe")
    label, nodes = frame.locator(".av-stepper .label"), frame.locator(".node")

    frame.get_by_label("Rewind").click()
    expect(nodes).to_have_count(1)
    page.keyboard.press("ArrowRight")
    expect(frame.locator("p.sentence")).to_contain_text("Split node 0 on </script>")
    nodes.nth(2).click()
    expect(frame.locator(".inspector h3")).to_contain_text("Node 2: waiting")
    frame.get_by_role("button", name="Play").click()
    expect(label).to_have_text("step 3 of 3")

    before = frame.locator(".stage-0 .world").get_attribute("style")
    frame.locator(".stage-0").get_by_label("Zoom in").click()
    expect(frame.locator(".stage-0 .world")).not_to_have_attribute("style", before)
    frame.get_by_text("Take the tour").click()
    expect(label).to_have_text("step 1 of 3")
    frame.locator(".inspector tr[data-action]").last.click()
    expect(frame.get_by_role("status")).to_contain_text("This file is a recording")


def test_the_example_app_sets_and_watches_two_explorers(page):
    example = Path(__file__).parents[2] / "apps" / "examples" / "component.py"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = "--address", "127.0.0.1", "--port", str(port), "--allow-websocket-origin", f"127.0.0.1:{port}"
    with serving(command("panel"), "serve", example, *options, log=(log := [])) as address:
        page.goto(address)
        tree, network = page.locator(".av-explorer").first, page.locator(".av-explorer").last
        press(page, "Start again")
        expect(tree.locator(".av-stepper .label")).to_have_text("step 0 of 7")
        tree.locator(".node").click()
        page.keyboard.press("ArrowRight")
        expect(page.get_by_text("Step 1: ")).to_be_visible()
        expect(network.locator(".av-stepper").get_by_label("Rewind")).to_have_attribute("aria-disabled", "false")

        press(page, "Only Dream")
        expect(network.locator("tr[aria-checked=true]")).to_contain_text("Dream")
        expect(page.get_by_text("Likeliest: Chinstrap")).to_be_visible()
        network.get_by_role("button", name="Clear").click()
        expect(page.get_by_text("Likeliest: Adelie")).to_be_visible()

        page.locator(".noUi-handle").press("ArrowLeft")
        expect(tree.locator(".node")).to_have_count(3)
        expect(page.get_by_text("Step 3: ")).to_be_visible()
    assert "Traceback" not in "".join(log), "".join(log)
