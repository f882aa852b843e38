"""A lab's views, put together as the strings and charts that a host shows. Both hosts take the same parts."""

import time
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from markupsafe import Markup

from aitools_viz.graphs.chart import Chart
from aitools_viz.labs.base.controls import form
from aitools_viz.labs.base.exports import formats_of
from aitools_viz.labs.base.fields import entries
from aitools_viz.labs.base.lab import CODE_TAB, Lab
from aitools_viz.labs.base.views import Dropzone, Picture, Tile
from aitools_viz.labs.html.charts import chart_markup
from aitools_viz.labs.html.controls import call_menu, pressed_row, section
from aitools_viz.labs.html.markup import bold, button, join, key, note, tag, to_json

_LEGEND_ENTRIES = 15


@dataclass(frozen=True)
class Graph:
    """What graph.js takes."""

    content: str
    focus: str


@dataclass(frozen=True)
class Slot:
    heading: str
    body: Graph | Chart | Dropzone | str
    share: float
    title: str = ""


Parts = dict[str, Any]
"""Parts of a page by name. "stage" and "lower" are lists of Slot, and the cards are HTML."""


def screen(lab: Lab, in_app: bool, has_failed: bool = False, is_projected: bool = False) -> Iterator[Parts]:
    """The page in two instalments, so that a slow tab never holds up the graph."""
    steps = lab.steps()
    enlarged = lab.enlarged if in_app else None
    needs = next((stop.needs for at, stop in enumerate(lab.tour) if at == lab.stop), None)
    # A tour's bar takes height from the stage, so an open tab then gets the inspector's place.
    is_crowded = is_projected or (needs is not None and bool(lab.tab))
    has_inspector = needs == "inspector" or lab.is_asking or not is_crowded
    # A tall stage, or any on a projector or a tour, has the tabs' room too, until a tab is asked for.
    is_tall = lab.is_tall or is_projected or needs is not None
    has_lower = bool(lab.tab) or enlarged is not None or not is_tall
    # In a notebook a picture takes the algorithm's place too.
    has_algorithm = has_inspector and not is_projected and (in_app or lab.tab not in lab.picture_tabs)
    yield {
        "stepper": "" if steps is None else to_json(asdict(steps) | {"failed": has_failed}),
        "sentence": str(tag("p.sentence", lab.sentence(), aria_live="polite")),
        "stage": slots(lab.stage(), 0, enlarged, in_app),
        "inspector": str(tag("div.padded", tag("h2.unseen", "Details"), lab.inspector())) if has_inspector else "",
        "algorithm": str(tag("div.padded", lines)) if has_algorithm and (lines := lab.algorithm()) else "",
        **(
            _surroundings(lab, is_projected, is_tall, has_lower, needs)
            if in_app
            else {"tabs": _picture_switches(lab), "shape": (lab.is_tall, lab.is_wide)}
        ),
    }
    if in_app or lab.tab in lab.picture_tabs:
        yield {"lower": [] if enlarged in (0, 1) or not has_lower else slots(lab.lower(), 2, enlarged, in_app)}
    else:
        yield {"lower": slots([tile] if (tile := lab.companion()) else [], 2, None, in_app)}


def unstarted(lab: Lab) -> Parts:
    """The page of a lab whose model was refused or cancelled: its settings, and ways to try again."""
    names = [name for name, entry in entries(lab).items() if entry.about.kind == "setting" and lab.data is not None]
    again = button("Try again", "turn_to", lab.title, style="primary")
    usual = button("Start afresh", "start_afresh", style="") if lab.values() else None
    back = button("Back to the table", "back_to_table", style="") if lab.data is None else None
    words = "Nothing has been learned yet. " + "You can change the settings first. " * bool(names)
    return dict.fromkeys(["stepper", "inspector", "algorithm", "tour", "tabs"], "") | {
        "settings": str(tag("div.padded", form(lab, names))),
        "sentence": str(tag("p.sentence", words, again, " ", usual, " ", back)),
        "stage_share": lab.stage_share,
        "stage": [],
        "lower": [],
    }


def card_content(markup: str, has_failed: bool, title: str = "") -> str:
    """After a failure a card is drawn again though nothing changed, to take back or mark the value entered.

    Under another `title` it starts at its top.
    """
    markup = f"<!--{zlib.crc32(ascii(title).encode())}-->{markup}" if title and markup else markup
    return f"{markup}<!--{time.monotonic_ns()}-->" if has_failed else markup


def _surroundings(lab: Lab, is_projected: bool, is_tall: bool, has_lower: bool, needs: str | None) -> Parts:
    every = list(lab.lower_tabs())
    names = [] if lab.enlarged is not None else every
    opened, is_bare = lab.open_tab() if has_lower else None, is_projected or lab.is_wide
    tabs = pressed_row(("set", "tab"), {name: name for name in names}, opened, "tabs")
    if is_tall:
        close = button("✕", "set", "tab", "", style="quiet", aria_label="Close the tab") if has_lower else None
        tour = button("Tour", "tour_to", 0, style="quiet", aria_keyshortcuts="t")
        tabs = tag("div.strip", tabs, close, tour if lab.tour and lab.stop is None and is_bare else None)
    if needs == "downloads":
        settings = tag("div.padded", tag("h4", "Download"), tag("div.stack", _download_buttons(lab)))
    elif needs == "settings" or not is_bare:
        settings = tag("div.padded", _sample_note(lab), lab.controls(), _ways_out(lab, CODE_TAB in every))
    else:
        settings = Markup("")
    return {
        "settings": str(settings),
        "tour": str(tour_bar([f"{stop.text} {stop.task}".strip() for stop in lab.tour], lab.stop)),
        "tabs": str(tabs) if names else "",
        "stage_share": lab.shown_stage_share(),
    }


def _picture_switches(lab: Lab) -> str:
    """A notebook has no tabs, but a button for each picture that may take its companion's place."""
    names = [name for name in lab.picture_tabs if name in lab.tabs()]
    return "".join(
        button(name, "set", "tab", "" if name == lab.tab else name, style="", aria_pressed=to_json(name == lab.tab))
        for name in names
    )


def slots(tiles: list[Tile], first: int, enlarged: int | None, in_app: bool) -> list[Slot | None]:
    is_stale = enlarged is not None and first + len(tiles) <= enlarged < first + 2
    return [
        Slot(str(_heading(tile, slot, enlarged, in_app)), _body(tile, in_app), tile.share, tile.title)
        if enlarged in (None, slot, slot - tile.is_attached) or is_stale
        else None
        for slot, tile in enumerate(tiles, start=first)
    ]


def _body(tile: Tile, in_app: bool) -> Graph | Chart | Dropzone | str:
    body = tile.body
    if isinstance(body, Picture):
        actions = {"on_click": body.on_click, "on_fold": body.on_fold}
        return Graph(to_json(body.scene.plain() | actions), to_json(body.focus.plain()))
    if isinstance(body, Chart) and (body.shading is not None or not in_app):
        return str(chart_markup(body))
    return str(body) if isinstance(body, str) else body


def _heading(tile: Tile, slot: int, enlarged: int | None, in_app: bool) -> Markup:
    drawn = tile.body.scene if isinstance(tile.body, Picture) else tile.body if isinstance(tile.body, Chart) else None
    entries = [] if drawn is None else drawn.legend
    unlisted = len(entries) - _LEGEND_ENTRIES
    legend = join(
        [key(entry, (other.label for other in entries)) for entry in entries[:_LEGEND_ENTRIES]],
        tag("span.muted", f"and {unlisted} more") if unlisted > 0 else None,
    )
    tools = [
        button(text, "export", slot, name, style="quiet", title=f"Download as {text}")
        for name, text in formats_of(tile).items()
    ]
    if enlarged is None:
        tools.append(button("⤢", "set", "enlarged", slot, style="quiet", title="Enlarge", aria_label="Enlarge"))
    else:
        tools.append(button("Shrink", "set", "enlarged", None))
    title = bold(tile.title) if tile.shows_title else None
    chart = _chart_in_words(tile.title, tile.body) if isinstance(tile.body, Chart) else None
    return tag("div.heading", tag("div", title, tile.controls, legend, chart), tag("span", tools) if in_app else None)


def _chart_in_words(title: str, chart: Chart) -> Markup:
    """A canvas is closed to the keyboard and to screen readers, so a menu offers what a click on it would choose."""
    axes = " against ".join(filter(None, (chart.y.label, chart.x.label)))
    picture = tag("span.unseen", role="img", aria_label=f"Chart: {title}. {axes}")
    return join(picture, call_menu(chart.choices(), f"Choose in {title}"))


def _sample_note(lab: Lab) -> Markup | None:
    if lab.data is None or lab.data.sampled_from is None:
        return None
    return tag(
        "div.doubt", f"This page uses a sample of {len(lab.data.table):,} of the {lab.data.sampled_from:,} rows."
    )


def _ways_out(lab: Lab, has_code: bool) -> Markup:
    buttons = []
    if lab.data is None:
        back = button("Back to the table", "back_to_table", style="")
        buttons += [note("This model was opened, not learned here."), back]
    if lab.tour:
        buttons.append(button("Take the tour", "tour_to", 0, style="primary", aria_keyshortcuts="t"))
    if has_code:
        buttons.append(button("Show the code", "show_code", style=""))
    downloads = section("Download", files) if any(files := _download_buttons(lab)) else None
    return tag("div.stack", buttons, downloads, style="margin-top:12px")


def _download_buttons(lab: Lab) -> list[Markup]:
    files = [button(label, "download", label, style="") for label in lab.files()]
    # The options are those of the lab's own downloads, which come last.
    files.insert(len(files) - len(lab.downloads()), lab.download_options() or Markup(""))
    return files


def tour_bar(texts: list[str], stop: int | None) -> Markup:
    if stop is None or stop >= len(texts):
        return Markup("")
    is_last = stop == len(texts) - 1
    return tag(
        "div.tour",
        bold(f"{stop + 1} / {len(texts)}"),
        tag("p", texts[stop]),
        button("Back", "tour_by", -1, style="", disabled=stop == 0, aria_keyshortcuts="PageUp"),
        button("Done" if is_last else "Next", "tour_by", 1, style="primary", aria_keyshortcuts="PageDown"),
        button("✕", "set", "stop", None, style="quiet", aria_label="End the tour"),
    )
