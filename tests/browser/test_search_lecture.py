"""The lecture on compositional models, from the operator to the search and the truth."""

from playwright.sync_api import expect

from tests.browser.driving import overlaps, press, shown


def test_from_the_operator_to_the_truth(app, page):
    sentence, inspector = shown(page, "p.sentence"), shown(page, ".inspector")

    def part(tile, name):
        return shown(page, f'.{tile} .node[data-id="{name}"]')

    def enter(label, text):
        (box := page.get_by_label(label, exact=True).filter(visible=True)).fill(text)
        box.press("Enter")

    page.goto(f"{app}?page=Search&table=reinis")
    press(page, "p ▷ q")
    part("stage-0", "result:0:0:0").click()
    expect(shown(page, ".stage-0 .region")).to_contain_text("(p ▷ q)(A=n, E=n, C=n, D=n)0.0517")
    expect(shown(page, ".stage-0 .node.lit")).to_have_count(3)
    assert overlaps(page) == []
    press(page, "Step")
    expect(sentence).to_contain_text("how B depends on C")
    enter("Sequence", "(A,B)(C)(B,C,E)")
    expect(sentence).to_contain_text("the order matters")
    press(page, "q ▷ p")
    expect(part("stage-0", "other:0:0:0")).to_be_visible()

    press(page, "This step")
    expect(inspector).to_contain_text("BIC; AIC")
    enter("Structure", "(A,B)(C,D)(B,C)(D,E,F)")
    expect(sentence).to_contain_text("(B,C) breaks the running intersection property")
    press(page, "Arrows")
    expect(shown(page, ".stage-1 .label")).to_have_count(5)
    press(page, "Take this order")
    expect(sentence).to_contain_text("is decomposable, with KL 0.05026")
    expect(shown(page, ".stage-1 .label")).to_have_count(6)

    press(page, "Why?")
    expect(inspector).to_contain_text("Row 6 leaves the paper's Table 1")
    enter("Models kept, k", "3")
    part("lower-0", "6#0").click()
    expect(sentence).to_contain_text("From #2 of row 6")
    part("lower-0", "5#1").click()
    expect(sentence).to_contain_text("0.01643")
    assert overlaps(page, ".lower-0") == []

    page.get_by_label("Search", exact=True).select_option(label="From no edges")
    expect(sentence).to_contain_text("Join")
    press(page, "Rewind")
    expect(sentence).to_contain_text("starts from no edges")
    inspector.get_by_text("join D–F").click()
    expect(sentence).to_contain_text("You join D")

    press(page, "p ▷ q")
    press(page, "Undefined")
    expect(shown(page, ".stage-0 .node.faulty")).to_have_count(3)
    press(page, "Truth")
    expect(sentence).to_contain_text("6 of the 10 true edges")
    expect(shown(page, ".stage-0").locator(".edge .dashed")).to_have_count(4)
