"""A recording, with the browser modules that play it, as one HTML file."""

import gzip
import json
from base64 import b64encode
from collections.abc import Mapping
from contextvars import copy_context

from markupsafe import Markup

from aitools_viz.core.reporting import notify, quiet, track
from aitools_viz.graphs.assets import recording_script, stylesheet
from aitools_viz.labs.base.lab import Lab
from aitools_viz.labs.base.memory import scratch
from aitools_viz.labs.base.sharing.recording import AT_A_STOP, WHOLE, Recording, unadorned
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.html.markup import join, note, tag, to_json

_NO_REQUESTS = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
{title}
<style>{styles}</style></head>
<body class="av">{still}
<script type="application/gzip" id="recording">{recording}</script>
<script type="module">{script}</script></body></html>
"""


def lab_page(lab: Lab, rows: bool = False, tour: bool | Mapping[int, str] = False) -> bytes:
    """`tour` is the lab's own, on its built-in tables, or else a text for each of some steps."""
    # In a context and a memory of its own, so that the page finds its results as it left them.
    recording = copy_context().run(_recorded, unadorned(lab), rows, tour)
    title, plain = f"{lab.title}: {lab.source.name}", recording.plain()
    held, last = len(plain["tracks"][0]["frames"]), plain["tracks"][0]["last"]
    if 0 < held <= last:
        notify(f"This is too large to record whole. The file holds {held:,} of its {last + 1:,} steps, and says so.")
    content = to_json(plain | {"title": title, "hidesRows": recording.hides_rows}).encode()
    return _PAGE.format(
        policy=_NO_REQUESTS,
        title=tag("title", title),
        styles=stylesheet("card", "graph", "stepper", "recording"),
        still=_still(recording, title),
        recording=b64encode(gzip.compress(content, mtime=0)).decode(),
        script=recording_script(),
    ).encode(errors="replace")


def _recorded(lab: Lab, rows: bool, tour: bool | Mapping[int, str]) -> Recording:
    scratch()
    recording, texts = Recording(rows), dict(tour) if isinstance(tour, Mapping) else {}
    recording.add(lab, WHOLE, list(texts))
    for step, text in texts.items():
        recording.add_stop(text, recording.frame_at(step))
    stops = [stop for stop in lab.tour if stop.needs != "downloads"]
    for stop in track(stops, "Recording the tour", len(stops)) if tour is True else ():
        with quiet():
            state = type(lab)(Data.of_builtin(stop.table)).with_values(stop.values).settled()
            recording.add_stop(stop.text, recording.add(state, AT_A_STOP))
    return recording


def _still(recording: Recording, title: str) -> Markup:
    """The first screen for a reader that runs no script, such as a mail program's preview."""
    pictures = [_picture(json.loads(tile[2])) for tile in recording.first("stage") if len(tile) == 4]
    hint = note("Open this file in a browser to step through it.")
    return tag("div.av-card.still", tag("h3", title), Markup(recording.first("sentence")), pictures, hint)


def _picture(scene: dict) -> Markup:
    def group(part: dict) -> Markup:
        marks = part["marks"] + ([] if part.get("open") else part.get("fold", []))
        place = "translate({} {})".format(*part.get("at", (0, 0)))
        return tag(
            "g", [tag(f"{name}.{own.get('class', '')}", text, **own) for name, own, text in marks], transform=place
        )

    left, top, right, bottom = scene["bounds"]
    lines = [tag("g.edge", tag("path.stroke", d=edge["path"], style=edge["style"])) for edge in scene["edges"]]
    parts = join(map(group, scene["regions"]), lines, map(group, scene["edges"] + scene["nodes"]))
    box = f"{left:.0f} {top:.0f} {right - left:.0f} {bottom - top:.0f}"
    return tag("svg.av-graph", parts, viewBox=box, style=f"width:{right - left:.0f}px;height:auto", role="img")
