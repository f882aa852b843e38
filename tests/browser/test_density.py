from playwright.sync_api import expect

from tests.browser.driving import settle, shown


def test_the_density_follows_the_steps_and_takes_clicks_on_points_and_boxes(app, page):
    page.goto(f"{app}?page=Forest&table=moons&n_estimators=3&max_depth=1&step=0&tab=Density")
    image, terms = shown(page, ".lower-0 image"), shown(page, ".lower-1")
    one_tree = image.get_attribute("href")
    page.keyboard.press("ArrowRight")
    expect(image).not_to_have_attribute("href", one_tree)
    expect(terms).to_contain_text("Tree 2")

    shown(page, ".lower-0").get_by_label("Enlarge").click()
    expect(terms).to_have_count(0)
    settle(page)
    point = shown(page, ".lower-0 .point").last
    name = point.text_content().split(":")[0]
    point.click()
    expect(terms).to_contain_text(name)

    settle(page)
    box = shown(page, ".lower-0 .box").last
    leaf = box.text_content().split(":")[0]
    box.click(position={"x": 6, "y": 6})
    expect(shown(page, ".inspector h3").first).to_contain_text(leaf.split()[1])
    page.wait_for_url(f"**node={leaf.split()[1]}*")
