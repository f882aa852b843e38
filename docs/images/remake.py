"""Takes the manual's pictures from the running app: python -m docs.images.remake [NAME ...]"""

import io
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from playwright.sync_api import Locator, Page, expect

from tests.browser.driving import launched, offline_page, serving_app, settle, shown

FOLDER = Path(__file__).parent
STILLS = {
    "conversion": "page=Tree&table=penguins&step=13&view=conversion&panel=evidence"
    '&evidence={"island":["Dream"],"flipper_length_mm":"190..200"}',
    "density": "page=Forest&table=penguins&tab=Density&projector=true&enlarged=2&point=5",
    "forest": "page=Forest&table=penguins&tab=Samples&panel=evidence"
    '&evidence={"island":["Dream"],"body_mass_g":"4000..5000"}',
    "operator": "page=Search&table=reinis&step=9&panel=operator",
    "plots": "page=Tree&table=diabetes&step=15&cuts=true&node=0",
    "pruning": "page=Tree&table=diabetes&max_depth=4&tab=Pruning&ccp_alpha=93",
    "search": "page=Search&table=reinis&step=6",
}
FILM = "tree-to-circuit"
Frame = tuple[Image.Image, int]
"""A picture, and its milliseconds."""


def picture(page: Page) -> Image.Image:
    expect(shown(page, "p.sentence")).to_be_visible()
    # The tab below the graph comes in a later message, so the screen is done when it stays the same.
    last, now = None, b""
    while now != last:
        page.wait_for_timeout(1500)
        expect(page.locator(".message.busy")).to_have_count(0)
        settle(page)
        last, now = now, page.screenshot()
    return Image.open(io.BytesIO(now)).convert("RGB")


def clicking(page: Page, target: Locator, then: int) -> Iterator[Frame]:
    """The screen with a ring around the target, and the screen after a click on it."""
    before, box = picture(page), target.bounding_box()
    assert box is not None
    corners = box["x"] - 5, box["y"] - 5, box["x"] + box["width"] + 5, box["y"] + box["height"] + 5
    ImageDraw.Draw(before).rounded_rectangle(corners, 9, outline="#d55e00", width=4)
    yield before, 500
    target.click()
    page.mouse.move(0, 0)
    yield picture(page), then


def film(page: Page, app: str) -> Iterator[Frame]:
    def button(name: str) -> Locator:
        return page.get_by_role("button", name=name, exact=True).filter(visible=True)

    page.goto(f"{app}?page=Tree&table=penguins&max_depth=2&step=0")
    yield picture(page), 800
    for key in "ArrowRight", "ArrowRight", "End":
        page.keyboard.press(key)
        yield picture(page), 800
    yield from clicking(page, button("Side by side"), 1600)
    button("Evidence").click()
    yield from clicking(page, button("Generative tree"), 1000)
    yield from clicking(page, shown(page, ".inspector tr").filter(has_text="Dream"), 1500)
    (bill := shown(page, ".inspector").get_by_label("bill_length_mm", exact=True)).fill("46..")
    bill.press("Enter")
    yield picture(page), 2500


def save_film(frames: list[Frame], path: Path) -> None:
    """With one palette for all frames, the file holds only what changes between them."""
    pictures, times = zip(*frames, strict=True)
    strip, (width, height) = Image.fromarray(np.vstack(pictures)).quantize(255), pictures[0].size
    first, *rest = (strip.crop((0, top, width, top + height)) for top in range(0, strip.height, height))
    first.save(path, save_all=True, append_images=rest, duration=times, loop=0)


def main(names: list[str]) -> None:
    problems: list[str] = []
    with launched() as browser, serving_app() as app:
        for name in names:
            page = offline_page(browser, problems, *((1280, 720) if name == FILM else (1366, 768)))
            if name == FILM:
                save_film(list(film(page, app)), FOLDER / f"{name}.gif")
            else:
                page.goto(f"{app}?{STILLS[name]}")
                picture(page).save(FOLDER / f"{name}.png", optimize=True)
            page.close()
    if problems:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main(sys.argv[1:] or [FILM, *STILLS])
