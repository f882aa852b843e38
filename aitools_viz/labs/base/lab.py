"""What all labs have in common. A lab is plain, synchronous Python: state, actions that change it, and views of it."""

from collections.abc import Callable, Mapping
from functools import cache, partial, wraps
from typing import Any, ClassVar, TypeVar, cast
from weakref import proxy

import param
from markupsafe import Markup

from aitools_viz.core.reporting import notify
from aitools_viz.labs.base.exports import graphml_file, model_file, tile_file
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.base.views import Download, Open, Steps, Stop, Tile, Visit
from aitools_viz.labs.html.controls import field, section
from aitools_viz.labs.html.markup import copy_button, join, tag

Method = TypeVar("Method", bound=Callable[..., Any])
CODE_TAB = "Code"


def action(method: Method) -> Method:
    """Let the browser call this method. It may return a Download, a Visit, an Open or new Data, or a list of them."""
    method.is_action = True  # type: ignore[attr-defined]
    return method


def remembered(*names: str) -> Callable[[Method], Method]:
    """Keep a method's last result until its arguments, or the lab's attributes of these names, change."""

    def decorate(method: Method) -> Method:
        @wraps(method)
        def recall(lab: "Lab", *arguments: Any) -> Any:
            inputs = (*(getattr(lab, name) for name in names), *arguments)
            before, result = lab.memory.get(method.__qualname__, (None, None))
            if before is None or not all(map(_is_same, before, inputs)):
                result = method(lab, *arguments)
                lab.memory[method.__qualname__] = inputs, result
            return result

        return recall  # type: ignore[return-value]

    return decorate


def remembered_for_each(*names: str) -> Callable[[Method], Method]:
    """Keep a method's result for each of its arguments, until the lab's attributes of these names change."""

    def decorate(method: Method) -> Method:
        @remembered(*names)
        @wraps(method)
        def cached(lab: "Lab") -> Callable[..., Any]:
            # A proxy, so that a closed tab's lab is freed at once and does not wait for the cycle collector.
            return cache(partial(method, proxy(lab)))

        return wraps(method)(lambda lab, *arguments: cached(lab)(*arguments))  # type: ignore[return-value]

    return decorate


def position(**options: Any) -> int:
    """A parameter for a place in the model, such as a step. It has no default: `rebuild` sets it before it is read."""
    return cast(int, param.Integer(default=None, bounds=(0, None), **options))


def _is_same(before: Any, now: Any) -> bool:
    return before is now or (isinstance(now, int | float | str) and type(before) is type(now) and before == now)


class Lab(param.Parameterized):
    """A lab's parameters are JSON scalars, and together they are the state that an address or a tour's stop holds.

    A failed or cancelled action is undone by putting the lab's attributes back. So an action replaces their values,
    and changes one in place only where that cannot fail half way.
    """

    title: ClassVar[str]
    main_settings: ClassVar[tuple[str, ...]] = ()
    """The parameters that the model is built from, with `more_settings`. They outlive a change of table."""
    more_settings: ClassVar[tuple[str, ...]] = ()
    applied_first: ClassVar[tuple[str, ...]] = ()
    """The parameters that reset others when they change, in the order in which a state must set them."""
    tour: ClassVar[tuple[Stop, ...]] = ()
    stage_share: ClassVar[float] = 1.55
    """The height of the stage, that of the tabs below it being 1."""

    tab = param.String(default="")
    enlarged = param.Integer(default=None, bounds=(0, 3), doc="The slot of the tile that fills the page.")
    stop = param.Integer(default=None, bounds=(0, None), doc="The stop of the tour that is on.")

    def __init__(self) -> None:
        super().__init__()
        self.source: Any = None
        self.memory: dict[str, tuple[Any, Any]] = {}
        self.redraw: Callable[[], None] = lambda: None
        """Shows the lab as it is now, for an action that wants to be seen at work."""

    @property
    def data(self) -> Data | None:
        """The table, or None when the lab shows a model that it was given."""
        return self.source.at_most(self.most_rows) if isinstance(self.source, Data) else None

    @property
    def most_rows(self) -> int | None:
        """Of a table with more rows, `data` is a sample. The page says so, and the code follows."""
        return None

    @property
    def model(self) -> Any:
        """The model on the screen."""
        raise NotImplementedError

    def rebuild(self) -> None:
        """Make the model from `source`, which is Data or a model, and the settings."""
        raise NotImplementedError

    def changed(self, name: str) -> None:
        """Follow up on a new value of a parameter that is no setting."""

    def steps(self) -> Steps | None:
        """A lab with steps has the parameter `step`."""
        return None

    def sentence(self) -> Markup:
        """What the last step did, and why."""
        raise NotImplementedError

    def stage(self) -> list[Tile]:
        """One or two large tiles."""
        raise NotImplementedError

    def tabs(self) -> dict[str, Callable[[], list[Tile]]]:
        """What can stand below the stage: for each tab, a maker of its one or two tiles."""
        return {}

    def companion(self) -> Tile | None:
        """The one card of the tabs that a notebook, which has no tabs, cannot do without."""
        return None

    def inspector(self) -> Markup:
        raise NotImplementedError

    def algorithm(self) -> Markup:
        """What stays in sight below the inspector."""
        return Markup("")

    def settings(self) -> Markup:
        if self.data is None:
            return Markup("")
        more = section("More", [field(self, name) for name in self.more_settings]) if self.more_settings else None
        return join([field(self, name) for name in self.main_settings], more)

    def code(self) -> str:
        """Python that rebuilds the model on the screen from the table, as `model`. Empty when there is none."""
        return ""

    def downloads(self) -> dict[str, Callable[[], Download]]:
        """The files on offer, by the text of their buttons."""
        return {
            "The model": lambda: model_file(self.model, self.title),
            "Its graph, GraphML": lambda: graphml_file(self.model, self.title),
        }

    def download_options(self) -> Markup | None:
        """Controls that stand above the files on offer."""
        return None

    def open(self, source: Any, state: Mapping[str, Any] | None = None) -> None:
        """Show a table or a model: in the given state, or else afresh with the settings as they are."""
        settings = {*self.main_settings, *self.more_settings}
        kept = {"name"} if state is not None else {"name", "tab", *settings}
        self.param.update({name: self.param[name].default for name in self.param if name not in kept})
        for name, value in (state or {}).items():
            if name in settings:
                self._assign(name, value)
        self.source, self.memory = source, {}
        self.rebuild()
        for name in dict.fromkeys([*self.applied_first, *(state or {})]):
            if state and name in state and name not in settings:
                self.set(name, state[name])

    def follow(self, source: Any, state: Mapping[str, Any] | None) -> None:
        """Open `source` unless it is open already. A state that does not fit it is left out, with a notice."""
        if state is not None:
            try:
                self.open(source, state)
            except ValueError as problem:
                notify(f"The settings in the address were left out. {problem}")
                self.open(source, {})
        elif source is not self.source:
            self.open(source)

    def state(self) -> dict[str, Any]:
        """What `open` needs to come back here: the parameters that are not at their defaults."""
        values = self.param.values()
        return {
            name: values[name] for name in self.param if name != "name" and values[name] != self.param[name].default
        }

    def lower_tabs(self) -> dict[str, Callable[[], list[Tile]]]:
        return self.tabs() | ({CODE_TAB: self._code_tiles} if self.data is not None and self.code() else {})

    def open_tab(self) -> str:
        names = list(self.lower_tabs())
        return self.tab if self.tab in names or not names else names[0]

    def lower(self) -> list[Tile]:
        return self.lower_tabs().get(self.open_tab(), list)()

    @action
    def set(self, name: str, value: Any) -> None:
        self._assign(name, value)
        if name in self.main_settings or name in self.more_settings:
            if self.source is not None:
                self.rebuild()
        else:
            self.changed(name)

    @action
    def go(self, step: int) -> None:
        self.set("step", int(step))

    @action
    def show_code(self) -> None:
        self.tab, self.enlarged = CODE_TAB, None

    @action
    def tour_to(self, stop: int) -> Visit:
        return Visit(self.title, self.tour[stop].table, {**self.tour[stop].state, "stop": stop})

    @action
    def start_again(self) -> Visit:
        return Visit(self.title)

    @action
    def back_to_table(self) -> Open:
        return Open(self.title, None)

    @action
    def download(self, label: str) -> Download:
        return self.downloads()[label]()

    @action
    def export(self, slot: int, file_format: str) -> Download:
        """The stage's tiles are in slots 0 and 1, and the open tab's in 2 and 3."""
        return tile_file(self.stage()[slot] if slot < 2 else self.lower()[slot - 2], file_format)

    def _assign(self, name: str, value: Any) -> None:
        if name == "name" or name not in self.param:
            raise ValueError(f"The {self.title} page has no setting {name!r}.")
        try:
            setattr(self, name, value)
        except ValueError:
            raise ValueError(
                f"{self.param[name].label} must be {_permitted(self.param[name])}, not {value!r}."
            ) from None

    def _check_below(self, name: str, limit: int) -> None:
        """For a parameter that is a position among things that depend on the model."""
        if (value := getattr(self, name)) is not None and value >= limit:
            raise ValueError(f"{self.param[name].label} must be below {limit:,} here, not {value:,}.")

    def _code_tiles(self) -> list[Tile]:
        code = self.code()
        return [Tile("Python that rebuilds this", tag("pre.padded", code), copy_button("Copy", code))]


def _permitted(parameter: param.Parameter) -> str:
    if isinstance(parameter, param.Selector):
        return "one of " + ", ".join(map(repr, parameter.objects))
    if not isinstance(parameter, param.Number):
        return "true or false" if isinstance(parameter, param.Boolean) else "text"
    low, high = parameter.bounds or (None, None)
    kind = "a whole number" if isinstance(parameter, param.Integer) else "a number"
    return kind + ("" if low is None else f" from {low:,}") + ("" if high is None else f" up to {high:,}")
