"""A lab's screens at its steps and after its clicks, as plain data for recording.js."""

import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from html import unescape
from typing import Any

from aitools_viz.core.reporting import compilations, quiet, track
from aitools_viz.labs.base.lab import Lab
from aitools_viz.labs.base.screen import Graph, Slot, screen, slots, tour_bar
from aitools_viz.labs.base.sharing.blindfold import Blindfold, is_public
from aitools_viz.labs.base.views import Dropzone
from aitools_viz.labs.html.markup import to_json

_PLACES = "panel|question|badge|column|part|cell"
_FOLLOWED = re.compile(rf'\["(select\w*|go|pick_row|pick_member|open_tree|set","({_PLACES}))"')
"""The actions that only look elsewhere. Their screens are recorded too."""
_ACTION = re.compile(r' data-action="([^"]*)"')
_BUTTON = re.compile(r"<button\b([^>]*)>.*?</button>", re.DOTALL)
_UNSEEN_MENU = re.compile(r"<select data-calls.*?</select>", re.DOTALL)
_INVITATIONS = {
    "Click a split to force it": "Each variable's best split",
    ": click to force": "",
    "Next: click to take one": "Next",
    " Click to take this step.": "",
    " Click to see why.": "",
    "Click to see them all": "The rest are folded",
    "Agreement: click a column": "Agreement",
    "Click labels. ": "",
    "Type 4, or a range: 3..5 or ..5": "",
    "Empty a cell to make a hole.": "",
    " Set evidence on the right, and the branches that carry the answer light up.": "",
}
"""What the screens ask for that takes Python, and what a file says instead."""
_INVITATION = re.compile("|".join(map(re.escape, _INVITATIONS)))
_PIECE = re.compile(r'(?=<(?:tr|path|svg|div|li)\b|\{"id":)')


@dataclass(frozen=True)
class Limits:
    """Of the screens that are recorded around one state."""

    steps: int
    clicks: int
    characters: int
    seconds: float
    """Of the processor. Clicks are recorded only within the first half."""


WHOLE = Limits(250, 500, 12_000_000, 30)
AT_A_STOP = Limits(16, 24, 2_000_000, 3)


class _Clock:
    """The processor's time, but for that between two readings in which a kernel was compiled."""

    def __init__(self) -> None:
        self._seconds, self._last, self._compiled = 0.0, time.thread_time(), compilations.finished

    def read(self) -> float:
        now = time.thread_time()
        self._seconds += (now - self._last) * (self._compiled == compilations.finished)
        self._last, self._compiled = now, compilations.finished
        return self._seconds


@dataclass
class _Frame:
    """`home` is the frame whose `links` hold here: its own, or the one that a click led here from."""

    parts: dict[str, Any]
    track: int
    step: int
    home: int
    links: list[tuple[Any, int]] = field(default_factory=list)


class Recording:
    """Screens differ little, so each text is kept as the numbers of its pieces, and each piece once."""

    def __init__(self, shows_rows: bool) -> None:
        self.hides_rows = False
        self._shows_rows, self._blindfold = shows_rows, Blindfold()
        self._frames: list[_Frame] = []
        self._tracks: list[dict[str, Any]] = []
        self._stops: list[tuple[str, int]] = []
        self._texts: dict[tuple[int, ...], int] = {}
        self._pieces: dict[str, int] = {}
        self._characters = 0

    def add(self, lab: Lab, limits: Limits, needed: Sequence[int] = ()) -> int:
        """Record a settled state, then its steps, then their clicks, as far as the limits go. Gives its frame."""
        steps, clock, before = lab.steps(), _Clock(), self._characters
        track_number, known = len(self._tracks), dict[str, tuple[int, list[Any]]]()

        def has_room(seconds: float) -> bool:
            return self._characters - before < limits.characters and clock.read() < seconds

        def frame_of(state: Lab, home: int | None = None) -> tuple[int, list[Any]]:
            if (key := to_json(state.values())) not in known:
                known[key] = len(self._frames), self._draw(state, track_number, home)
            return known[key]

        homes, held = [(lab, *frame_of(lab))], {}
        wanted = [] if steps is None else _in_order(steps.step, steps.last, needed, limits.steps)
        for index, step in enumerate(track(wanted, "Recording the steps", len(wanted))):
            if index < len(needed) + 3 or has_room(limits.seconds):
                with quiet():
                    state = lab.go(step).after(lab).settled()
                homes.append((state, *frame_of(state)))
                held[step] = homes[-1][1]
        self._tracks.append({"frames": sorted(held.items()), "last": steps.last if steps else 0})
        # The screen that the file opens on has its clicks, however long the steps took.
        first, most = homes[0][1], len(self._frames) + limits.clicks
        late = clock.read() + limits.seconds / 2
        for state, home, calls in track(homes, "Recording the clicks", len(homes)):
            for call in calls if not self._frames[home].links else ():
                is_wanted = len(self._frames) < most and has_room(limits.seconds / 2 if home != first else late)
                if is_wanted and (clicked := _looked(state, call)):
                    self._frames[home].links.append((call, frame_of(clicked, home)[0]))
        return first

    def frame_at(self, step: int) -> int:
        """Of the state that was added first."""
        return dict(self._tracks[0]["frames"])[step]

    def add_stop(self, text: str, frame: int) -> None:
        self._stops.append((text, frame))

    def first(self, name: str) -> Any:
        """A part of the first screen."""
        pieces, texts = list(self._pieces), list(self._texts)

        def whole(part: Any) -> Any:
            if isinstance(part, list):
                return list(map(whole, part))
            return "".join(pieces[piece] for piece in texts[part]) if type(part) is int else part

        return whole(self._frames[0].parts[name])

    def plain(self) -> dict[str, Any]:
        words = [text for text, _ in self._stops]
        return {
            "pieces": list(self._pieces),
            "texts": list(self._texts),
            "frames": list(map(vars, self._frames)),
            "tracks": self._tracks,
            "tour": [(str(tour_bar(words, stop)), frame) for stop, (_, frame) in enumerate(self._stops)],
        }

    def _draw(self, lab: Lab, track_number: int, home: int | None) -> list[Any]:
        """Add a frame, and give the calls that a click on it can make."""
        is_blind = not (self._shows_rows or is_public(lab))
        self.hides_rows |= is_blind
        with quiet():
            shown = self._blindfold.twin(lab) if is_blind else lab
            parts, steps = next(screen(shown, in_app=False)), lab.steps()
            lower = [] if lab.is_tall and not lab.tab else slots(shown.lower(), 2, None, in_app=False)
        calls: list[Any] = []

        def card(markup: str) -> int:
            # A chart is static, and its clicks are too many to follow.
            inert = _ACTION.sub("", markup) if markup.startswith('<div class="plot"') else _inert(markup)
            calls.extend(json.loads(unescape(call)) for call in _ACTION.findall(inert) if home is None and call != "[]")
            return self._text(inert)

        def tile(slot: Slot) -> list[Any]:
            if not isinstance(body := slot.body, Graph):
                return [float(slot.share), card(slot.heading), card(str(body))]
            calls.extend(_clicks(json.loads(body.content)) if home is None else ())
            return [float(slot.share), card(slot.heading), self._text(body.content), self._text(body.focus)]

        rows = {"stage": parts["stage"], "lower": lower}
        kept: dict[str, Any] = {
            name: [tile(slot) for slot in row if slot and not isinstance(slot.body, Dropzone)]
            for name, row in rows.items()
        }
        kept |= {name: card(parts[name]) for name in ("sentence", "inspector", "algorithm")}
        kept |= {"label": steps and steps.label, "caption": lab.caption(), "share": lab.shown_stage_share()}
        number = len(self._frames)
        self._frames.append(_Frame(kept, track_number, steps.step if steps else 0, number if home is None else home))
        return list({to_json(call): call for call in calls}.values())

    def _text(self, text: str) -> int:
        numbers = []
        for piece in _PIECE.split(_INVITATION.sub(lambda found: _INVITATIONS[found[0]], text)):
            self._characters += 0 if piece in self._pieces else len(piece)
            numbers.append(self._pieces.setdefault(piece, len(self._pieces)))
        self._characters += 0 if tuple(numbers) in self._texts else 5 * len(numbers)
        return self._texts.setdefault(tuple(numbers), len(self._texts))


def unadorned(lab: Lab) -> Lab:
    """Without what only the app's frame can show."""
    return replace(lab, stop=None, enlarged=None)


def _in_order(now: int, last: int, needed: Sequence[int], most: int) -> list[int]:
    """The steps to record, the most wanted first: both ends, then those after the start and around the present one.

    >>> _in_order(50, 100, (), 8)
    [50, 0, 100, 1, 51, 2, 49, 52]
    """
    near = (step for away in range(1, most) for step in (away, now - away // 2, now + away))
    steps = [step for step in dict.fromkeys([*needed, now, 0, last, *near]) if 0 <= step <= last]
    return steps[: max(most, len(needed) + 3)] if last >= most else list(dict.fromkeys([*steps, *range(last + 1)]))


def _looked(lab: Lab, call: Sequence[Any]) -> Lab | None:
    """The state after a click, unless that is refused, changes the model or leads to steps of another kind."""
    with suppress(ValueError), quiet():
        after = lab.act(*call)
        if isinstance(after, Lab) and (after.work(), after.inputs()) == (lab.work(), lab.inputs()):
            before, now = lab.steps(), (after := after.settled()).steps()
            return after if (before and before.last) == (now and now.last) else None
    return None


def _clicks(scene: dict[str, Any]) -> Iterator[list[Any]]:
    parts = [*scene["nodes"], *(own for own in scene["regions"] + scene["edges"] if own["tip"])]
    calls = ([*scene["on_click"], part["id"]] for part in parts)
    return (call for call in calls if _FOLLOWED.match(to_json(call)))


def _inert(markup: str) -> str:
    """Without the buttons that need Python. A pressed one stays, since it says what is in sight.

    Patterns are enough here: all of this HTML is our own, and the user's text in it is escaped.
    """

    def is_followed(attributes: str) -> bool:
        return any(_FOLLOWED.match(unescape(call)) for call in _ACTION.findall(attributes))

    def button(match: re.Match[str]) -> str:
        return match[0] if 'aria-pressed="true"' in match[1] or is_followed(match[1]) else ""

    markup = _BUTTON.sub(button, _UNSEEN_MENU.sub("", markup))
    markup = _ACTION.sub(lambda match: match[0] if is_followed(match[0]) else ' data-action="[]"', markup)
    return re.sub(r"<(input|select)\b", r"<\1 disabled", markup)
