"""What all labs have in common. A lab is a frozen state. An action gives the next one, and a view changes nothing."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeVar

from markupsafe import Markup

from aitools_viz.core.reporting import notify
from aitools_viz.labs.base import fields
from aitools_viz.labs.base.exports import dot_file, graphml_file, model_file, tile_file
from aitools_viz.labs.base.fields import place
from aitools_viz.labs.base.memory import Watched
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.base.views import Download, Given, Steps, Stop, Tabs, Tile, Visit
from aitools_viz.labs.html.markup import copy_button, tag

Method = TypeVar("Method", bound=Callable[..., Any])
CODE_TAB = "Code"
END = 10**9
"""A step that stands for the last."""


def action(method: Method) -> Method:
    """Let the browser call this method. It gives the next state, or a Download, a Visit or a Given for the host."""
    method.is_action = True  # type: ignore[attr-defined]
    return method


def has_action(state: object, name: str) -> bool:
    return getattr(getattr(type(state), name, None), "is_action", False)


class Discard(str):
    """A notice that some of the user's work is gone, which comes with Undo."""

    field = ""
    reason = ""


def discard(what: str, reason: str, field: str = "") -> None:
    """An action that has just set `field` is refused with the `reason` instead."""
    notice = Discard(f"{what} {reason}")
    notice.field, notice.reason = field, reason
    notify(notice)


@dataclass(frozen=True)
class Settings:
    """Fields that a model is learned from."""


@dataclass(frozen=True)
class Panel:
    """A part that several labs hold. Its actions take the lab first, and give the next panel."""

    def settled(self, lab: Any) -> Self:
        return self


@dataclass(frozen=True)
class Lab(Watched):
    """A position that is None stands for the usual one, so that a state can be made before its model is."""

    source: Data | Given
    tab: str = place("", "The tab")
    enlarged: int | None = place(None, "The enlarged tile", high=3)
    stop: int | None = place(None, "The tour's stop")

    title: ClassVar[str]
    tour: ClassVar[tuple[Stop, ...]] = ()
    stage_share: ClassVar[float] = 1.55
    """The height of the stage, that of the tabs below it being 1."""
    picture_tabs: ClassVar[tuple[str, ...]] = ()
    """Tabs that get more height than the stage, and that a notebook offers too."""

    @property
    def data(self) -> Data | None:
        """The table, or None when the lab shows a model that it was given."""
        return self.source if isinstance(self.source, Data) else None

    @property
    def given(self) -> Any:
        return self.source.model if isinstance(self.source, Given) else None

    @property
    def model(self) -> Any:
        """The model on the screen."""
        raise NotImplementedError

    @property
    def is_asking(self) -> bool:
        """Whether the inspector holds an answer that the stage does not show, so that a projector needs it too."""
        return False

    @property
    def is_tall(self) -> bool:
        """Whether the stage needs the whole height, so that no tab is open until the user opens one."""
        return False

    @property
    def is_wide(self) -> bool:
        """Whether the stage needs the place of the settings too."""
        return False

    def after(self, before: Self) -> Self:
        """What follows from an action's changes. It must not need the model."""
        return self

    def fitted_to_model(self) -> Self:
        """Without the places that the model lacks, and with a `discard` for work that no longer applies."""
        return self

    def on(self, data: Data) -> Self:
        """With all its work, on another version of its table."""
        return replace(self, source=data)

    def shown_stage_share(self) -> float:
        """`stage_share`, as the open tab needs it."""
        return 0.85 if self.tab in self.picture_tabs else self.stage_share

    def steps(self) -> Steps | None:
        """A lab with steps has the field `step`."""
        return None

    def sentence(self) -> Markup:
        """What the last step did, and why."""
        raise NotImplementedError

    def stage(self) -> list[Tile]:
        """One or two large tiles."""
        raise NotImplementedError

    def tabs(self) -> Tabs:
        return {}

    def companion(self) -> Tile | None:
        """The one card of the tabs that a notebook, which has no tabs, cannot do without."""
        return None

    def inspector(self) -> Markup:
        raise NotImplementedError

    def algorithm(self) -> Markup:
        """What stays in sight below the inspector."""
        return Markup("")

    def controls(self) -> Markup:
        """The settings, on the left."""
        raise NotImplementedError

    def caption(self) -> str:
        """What a picture needs beside it, once it has left the page."""
        return ""

    def code(self) -> str:
        """Python that rebuilds the model on the screen from the table, as `model`. Empty when there is none."""
        return ""

    def downloads(self) -> dict[str, Callable[[], Download]]:
        """The files on offer, by the text of their buttons."""
        return {
            "The model": lambda: model_file(self.model, self.title),
            "Its graph, GraphML": lambda: graphml_file(*self.graphed()),
            "Its graph, DOT": lambda: dot_file(*self.graphed()),
        }

    def graphed(self) -> tuple[Any, str]:
        """What the files of its graph hold, and their name."""
        return self.model, self.title

    def files(self) -> dict[str, Callable[[], Download]]:
        """All the files on offer: the page itself, and the lab's `downloads`."""
        # Imported here, since a recording is made of this module's labs.
        from aitools_viz.labs.base.sharing.offers import page_files

        return page_files(self) | self.downloads()

    def download_options(self) -> Markup | None:
        """Controls that stand above the files on offer."""
        return None

    def act(self, name: str, *arguments: Any) -> Self | Download | Visit | Given:
        """Run an action of the lab or of one of its panels."""
        holder = next((own for own, part in self._parts(Panel).items() if has_action(part, name)), None)
        if holder is not None:
            result = getattr(getattr(self, holder), name)(self, *arguments)
            result = replace(self, **{holder: result}) if isinstance(result, Panel) else result  # type: ignore[arg-type]
        elif has_action(self, name):
            result = getattr(self, name)(*arguments)
        else:
            raise ValueError(f"The {self.title} page has no action “{name}”.")
        return result.after(self) if isinstance(result, type(self)) else result

    def settled(self) -> Self:
        """The state as its model allows it. This is where the model is learned."""
        lab = self.fitted_to_model()
        panels: dict[str, Any] = {name: panel.settled(lab) for name, panel in lab._parts(Panel).items()}
        return replace(lab, **panels)

    def inputs(self) -> dict[str, Any]:
        return {"source": self.source, **self._parts(Settings)}

    def sharing(self) -> tuple[bool, bool]:
        is_builtin = isinstance(self.source, Data) and self.source.builtin is not None
        return is_builtin, self.inputs() == type(self)(self.source).inputs()

    def afresh(self, source: Data | Given) -> Self:
        """On another table, with the same settings."""
        lab = type(self)(source, self.tab)
        for name, about in fields.differences(lab, self):
            lab = fields.with_value(lab, name, fields.value_of(self, name)) if about.kind == "setting" else lab
        return lab

    def work(self) -> dict[str, Any]:
        """What the user has done to this table, by its name in a sentence."""
        changed = fields.differences(type(self)(self.source), self)
        return {about.label.lower(): fields.value_of(self, name) for name, about in changed if about.kind == "work"}

    def values(self) -> dict[str, Any]:
        """What an address needs to come back here: the fields that are not as usual, as JSON."""
        changed = fields.differences(type(self)(self.source), self)
        return {name: fields.plain(fields.value_of(self, name)) for name, about in changed if not about.is_private}

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """The other way. A value that cannot be is left out, with a notice."""
        lab = self
        for name, value in values.items():
            try:
                lab = lab.set(name, value)
            except ValueError as problem:
                notify(f"A part of the address was left out. {problem}")
        return lab

    def stamp(self, step: int) -> int:
        """Stands for the model at a step. An edit carries it, and counts only while it is the same."""
        changed = fields.differences(type(self)(self.source), self)
        own = [fields.value_of(self, name) for name, about in changed if about.kind != "place" and not about.is_private]
        return zlib.crc32(ascii([self.source.name, step, own]).encode())

    def lower_tabs(self) -> Tabs:
        return self.tabs() | ({CODE_TAB: self._code_tiles} if self.data is not None and self.code() else {})

    def open_tab(self) -> str:
        names = list(self.lower_tabs())
        return self.tab if self.tab in names or not names else names[0]

    def lower(self) -> list[Tile]:
        return self.lower_tabs().get(self.open_tab(), list)()

    @action
    def set(self, name: str, value: Any) -> Self:
        entry = fields.entries(self).get(name)
        if entry is None or entry.about.is_private:
            raise ValueError(f"The {self.title} page has no setting “{name}”.")
        return fields.with_value(self, name, fields.checked(entry, value))

    @action
    def go(self, step: int) -> Self:
        return self.set("step", int(step))

    @action
    def step_by(self, steps: int) -> Self:
        """Counted here, so that quick presses all count, whatever the browser has been shown."""
        now = self.steps()
        return self if now is None else self.go(min(max(now.step + steps, 0), now.last))

    @action
    def show_code(self) -> Self:
        return replace(self, tab=CODE_TAB, enlarged=None)

    @action
    def tour_to(self, stop: int) -> Visit:
        return Visit(self.title, self.tour[stop].table, {**self.tour[stop].values, "stop": stop})

    @action
    def tour_by(self, stops: int) -> Self | Visit:
        """Counted here, as steps are. After the last stop the tour ends."""
        if self.stop is None or self.stop + stops < 0:
            return self
        return self.tour_to(self.stop + stops) if self.stop + stops < len(self.tour) else replace(self, stop=None)

    @action
    def download(self, label: str) -> Download:
        if label not in (files := self.files()):
            raise ValueError(f"“{label}” is no longer on offer.")
        return files[label]()

    @action
    def export(self, slot: int, file_format: str) -> Download:
        """The stage's tiles are in slots 0 and 1, and the open tab's in 2 and 3."""
        tiles = self.stage() if slot < 2 else self.lower()
        if slot % 2 >= len(tiles):
            raise ValueError("That picture is no longer on the page.")
        return tile_file(tiles[slot % 2], file_format, self.caption())

    def _parts(self, kind: type) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if isinstance(part, kind)}

    def _code_tiles(self) -> list[Tile]:
        code = self.code()
        return [Tile("Python that rebuilds this", tag("pre.padded", code), copy_button("Copy", code))]


def below(position: int | None, limit: int) -> int | None:
    """A position, if there is such a one."""
    return position if position is not None and position < limit else None
