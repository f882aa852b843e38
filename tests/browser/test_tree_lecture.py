"""The lecture from one tree to its circuit, from start to end."""

import re

from playwright.sync_api import expect

from tests.browser.driving import overlaps, press, shown
from tests.browser.test_app import sentence


def parts(page, start):
    return shown(page, f'.stage-0 .node[data-id^="{start}"]')


def test_from_a_forced_split_to_the_circuit_page(app, page):
    page.goto(f"{app}?page=Tree&table=penguins&max_depth=2&step=0")
    shown(page, ".inspector tr").filter(has_text="island").click()
    expect(sentence(page)).to_contain_text("You split node 0 on island")
    press(page, "Grow the rest")
    expect(sentence(page)).to_contain_text("complete")
    press(page, "As a circuit")
    expect(sentence(page)).to_contain_text("An indicator on island guards each")

    page.keyboard.press("Home")
    expect(sentence(page)).to_contain_text("The tree has 3 splits and 4 leaves")
    for step in range(1, 15):
        page.keyboard.press("ArrowRight")
        expect(shown(page, ".av-stepper")).to_contain_text(f"step {step} of 14")
        if step == 1:
            expect(sentence(page)).to_contain_text(re.compile(r"became a sum-split.*\d+/258 = 0\.\d\d"))
            expect(parts(page, "generative:0:")).to_contain_class("arriving")
    expect(sentence(page)).to_contain_text("Only sums, products and leaves are left")

    parts(page, "tree:1:").click()
    expect(shown(page, ".inspector h3")).to_contain_text("Node 1: sum")
    for form in "generative", "expanded":
        expect(parts(page, f"{form}:1:").first).to_contain_class("lit")
    press(page, "Evidence")
    shown(page, ".inspector tr").filter(has_text="Dream").click()
    expect(shown(page, ".stage-0 .region").last).to_contain_text(re.compile(r"P\(evidence\) = 0\.3\d"))
    assert overlaps(page) == []

    press(page, "Node")
    press(page, "Open on the Circuit page")
    expect(sentence(page)).to_contain_text("Given island = Dream")
    expect(page).to_have_url(re.compile("page=Circuit"))
