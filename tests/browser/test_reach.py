"""The pages on a projector, by keyboard and to a screen reader."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.driving import settle, shown
from tests.browser.test_app import node, sentence

# A table may scroll sideways, since the user decides how wide it is.
CUT_OFF = """cards => cards.filter(card => card.getBoundingClientRect().right > innerWidth + 1
  || card.getBoundingClientRect().bottom > innerHeight + 1
  || (card.scrollWidth > card.clientWidth + 1 && !card.querySelector(":scope > table"))
).map(card => card.innerText.slice(0, 60))"""


def violations(page):
    found = Axe().run(page).response["violations"]
    return {rule["id"]: [node["html"][:150] for node in rule["nodes"][:3]] for rule in found}


@pytest.mark.parametrize(
    "name",
    ["Data", "Forest&n_estimators=5&panel=evidence"]
    + [pytest.param(own, marks=pytest.mark.slow) for own in ("Tree", "Circuit", "Search")],
)
def test_axe_finds_nothing_and_nothing_is_cut_off_on_a_small_screen(app, new_page, name):
    page = new_page(width=1024, height=768)
    page.goto(f"{app}?page={name}")
    expect(shown(page, ".lower-0 .heading")).to_be_visible()
    expect(page.locator(".upload .filepond--drop-label")).to_have_text("Upload a file")
    settle(page)
    assert violations(page) == {}
    assert shown(page, ".av").evaluate_all(CUT_OFF) == []
    page.keyboard.press("f")
    expect(shown(page, ".settings, .inspector, .lower-0")).to_have_count(0)
    settle(page)
    assert shown(page, ".av").evaluate_all(CUT_OFF) == []


def test_the_keyboard_sets_evidence_chooses_in_a_chart_and_enlarges_all(app, page):
    page.goto(f"{app}?page=Forest&n_estimators=5&panel=evidence&tab=Accuracy")
    biscoe = page.get_by_role("group", name="island").get_by_role("checkbox", name="Biscoe")
    biscoe.press("Space")
    expect(biscoe).to_be_checked()
    expect(sentence(page)).to_contain_text("island = Biscoe")
    page.keyboard.press("Enter")
    expect(biscoe).not_to_be_checked()
    page.get_by_role("combobox", name="Choose in Out-of-bag accuracy").focus()
    for trees in 1, 2, 3:
        page.keyboard.press("ArrowDown")
        expect(shown(page, ".av-stepper")).to_contain_text(f"{trees} of 5 trees")

    page.goto(f"{app}?page=Tree&max_depth=2&step=99")
    expect(shown(page, ".lower-0 .heading")).to_be_visible()
    settle(page)
    before = [part.bounding_box()["height"] for part in (sentence(page), node(page, 0))]
    page.keyboard.press("f")
    expect(page).to_have_url(re.compile("projector=true"))
    page.reload()
    expect(node(page, 0)).to_be_visible()
    settle(page)
    after = [part.bounding_box()["height"] for part in (sentence(page), node(page, 0))]
    assert after[0] > 1.3 * before[0] and after[1] > 1.3 * before[1]
