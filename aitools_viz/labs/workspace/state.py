"""The state of a browser tab or an explorer: its table, and a lab for each page and table that has been visited."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self, cast

from aitools_viz.core.data.datasets import DATASETS
from aitools_viz.core.reporting import collecting, notify
from aitools_viz.labs.base.fields import differences
from aitools_viz.labs.base.lab import Discard, Lab, action, discard, has_action
from aitools_viz.labs.base.tables import Data, Reading
from aitools_viz.labs.base.views import Download, Given, Visit
from aitools_viz.labs.workspace.opening import Opened, open_file
from aitools_viz.labs.workspace.subjects import PAGES, lab_class

if TYPE_CHECKING:
    from aitools_viz.labs.data.lab import DataLab
    from aitools_viz.labs.search.lab import SearchLab

DEFAULT_TABLE = "penguins"
MOST_OWN = 4
Source = Data | Given


@dataclass(frozen=True)
class Workspace:
    labs: tuple[Lab, ...]
    """The one in sight first."""
    data: Data | None = None
    """The table that the pages share. An explorer has none."""
    models: tuple[Given, ...] = ()
    """Those that their pages show in place of the table."""
    own: tuple[tuple[int, Source], ...] = ()
    """What the menu offers beside the built-in tables, by number and newest first."""
    is_projected: bool = False
    """Large type, and no sidebars. It suits the room, so Undo and Back leave it as it is."""

    @classmethod
    def on(cls, source: Source, page: str) -> Self:
        lab = lab_class(page)(source)
        return cls((lab,), source)._keeping(source) if isinstance(source, Data) else cls((lab,), None, (source,))

    @property
    def lab(self) -> Lab:
        return self.labs[0]

    @property
    def page(self) -> str:
        return self.lab.title

    @property
    def table(self) -> str | int:
        """What the menu and the address call the source of the page in sight."""
        source = self.lab.source
        if isinstance(source, Data) and source.builtin is not None:
            return source.builtin
        return next((number for number, own in self.own if own is source), 0)

    def visit(self) -> Visit:
        """What leads back here. Work on a table of the user's own is not in an address."""
        values = self.lab.values() if isinstance(self.table, str) else None
        return Visit(self.page, self.table, values, self.is_projected)

    def act(self, name: str, *arguments: Any) -> Self | Download:
        """Run an action of the top bar, or else of the lab in sight."""
        if has_action(self, name):
            return getattr(self, name)(*arguments)
        result = self.lab.act(name, *arguments)
        if isinstance(result, Download):
            return result
        if isinstance(result, Visit):
            return self.visited(result)
        if isinstance(result, Given):
            return self.opened(result)
        space = self._with(result)
        return space if result.source is self.lab.source else space._on(result.source)

    def settled(self, before: Self | None = None) -> Self:
        """As the model allows. What an action has just set in `before`, and does not fit, is refused."""
        try:
            with collecting() as heard:
                lab = self.lab.settled()
            is_direct = before is not None and self.shows_same(before)
            just_set = dict(differences(before.lab, self.lab)) if before and is_direct else {}
            if refusal := next((own for own in heard if isinstance(own, Discard) and own.field in just_set), None):
                heard.clear()
                raise ValueError(refusal.reason)
        finally:
            for notice in heard:
                notify(notice)
        return self._with(lab)

    def shows_same(self, other: Self) -> bool:
        return self.page == other.page and self.lab.source is other.lab.source

    def change_from(self, before: Self) -> str:
        """What Undo would call the way here from `before`. Empty if the user only looked elsewhere."""
        if (self.data, self.models) != (before.data, before.models):
            return "the change of table" if self.data is not before.data else "the change of model"
        earlier = before._lab_on(self.page, self.lab.source)
        kinds = ("work", "setting") if self.page == before.page else ("work",)
        changes = differences(earlier, self.lab) if earlier is not None else ()
        return next((f"the change of {about.label.lower()}" for _, about in changes if about.kind in kinds), "")

    def visited(self, visit: Visit) -> Self:
        if visit.page not in PAGES:
            raise ValueError(f"There is no page “{visit.page}”.")
        source = None if visit.table is None else self._source_of(visit.table)
        space = (self if source is None else self._on(source, visit.page)).turn_to(visit.page)
        if visit.values is None:
            return space
        lab = type(space.lab)(space.lab.source).with_values(visit.values)
        # A tour's own evidence is none of the user's work.
        if space.lab.stop is None and (
            lost := [w for w, done in space.lab.work().items() if lab.work().get(w) != done]
        ):
            discard(f"This took the place of your {' and '.join(lost)}.", "")
        return space._with(lab)

    def opened(self, opened: Opened) -> Self:
        if isinstance(opened, Reading):
            space = self.turn_to("Data")
            return space._with(replace(cast("DataLab", space.lab), unread=opened, enlarged=None))
        if isinstance(opened, Given):
            space = self._on(replace(opened, beside=self.data)).turn_to(opened.page)
            return space._with(space.lab.with_values(opened.values))
        page = "Data" if opened.has_doubts else self.page
        return self._on(opened, page).turn_to(page)

    @action
    def turn_to(self, page: str) -> Self:
        """A lab finds its work on that table again. On a new table it keeps its settings."""
        source = next((model for model in self.models if model.page == page), self.data)
        if page not in PAGES or source is None:
            raise ValueError(f"There is no page “{page}”.")
        latest, kin = next((lab for lab in self.labs if lab.title == page), None), self._lab_on(page, source)
        if kin is not None and (kin is latest or kin.work()):
            return self._with(kin.on(source) if isinstance(source, Data) and kin.source is not source else kin)
        return self._with(lab_class(page)(source) if latest is None else latest.afresh(source))

    @action
    def pick(self, table: str | int) -> Self:
        source = self._source_of(table)
        return self.visited(Visit(source.page if isinstance(source, Given) else self.page, table))

    @action
    def upload(self, name: str, content: bytes) -> Self:
        return self.opened(open_file(name, content))

    @action
    def back_to_table(self) -> Self:
        return replace(self, models=tuple(own for own in self.models if own.page != self.page)).turn_to(self.page)

    @action
    def use_as_truth(self) -> Self:
        """Back to the table, with the model in sight as the one that its search is compared with."""
        if not isinstance(known := self.lab.source, Given) or self.page != "Search":
            return self
        space = self.back_to_table()
        return space._with(replace(cast("SearchLab", space.lab), known=known, truth="", panel="truth"))

    @action
    def project(self) -> Self:
        return replace(self, is_projected=not self.is_projected)

    @action
    def start_afresh(self) -> Self:
        return self.visited(Visit(self.page, None, {}))

    def _source_of(self, table: str | int) -> Source:
        if isinstance(table, str) and table in DATASETS:
            return Data.of_builtin(table)
        if table not in (own := dict(self.own)):
            raise ValueError(f"There is no built-in table “{table}”." if isinstance(table, str) else GONE)
        return own[cast(int, table)]

    def _lab_on(self, page: str, source: Source) -> Lab | None:
        return next((lab for lab in self.labs if lab.title == page and _are_kin(lab.source, source)), None)

    def _with(self, lab: Lab) -> Self:
        earlier = self._lab_on(lab.title, lab.source)
        return replace(self, labs=(lab, *(other for other in self.labs if other is not earlier)))

    def _on(self, source: Source, page: str = "") -> Self:
        """With another table, or with a model for its page. `page` is the one that will show it."""
        others = tuple(own for own in self.models if own.page != getattr(source, "page", page))
        if isinstance(source, Given):
            return (self if source in self.models else replace(self, models=(source, *others)))._keeping(source)
        if source is self.data:
            return replace(self, models=others)
        for lab in self.labs:
            if _are_kin(lab.source, self.data) and not _are_kin(source, self.data) and lab.stop is None and lab.work():
                what = f"What you did on the {lab.title} page ({', '.join(lab.work())})"
                discard(f"{what} stays with {lab.source.name}.", "Choose that table to have it back.")
        return replace(self, data=source, models=())._keeping(source)

    def _keeping(self, source: Source) -> Self:
        """With a source in the menu, in place of an earlier version of it."""
        if isinstance(source, Data) and source.builtin is not None:
            return self
        numbers = [number for number, own in self.own if _are_kin(own, source)]
        number = numbers[0] if numbers else max(dict(self.own), default=0) + 1
        own, labs = ((number, source), *(pair for pair in self.own if pair[0] != number)), self.labs
        for _, oldest in own[MOST_OWN:]:
            discard(f"{oldest.name} has left the menu,", f"which holds {MOST_OWN} tables and models of your own.")
            labs = (labs[0], *(lab for lab in labs[1:] if not _are_kin(lab.source, oldest)))
        return replace(self, own=own[:MOST_OWN], labs=labs)


GONE = "The address is that of an uploaded table or model, which this tab does not have. Upload it again."


def _are_kin(one: Source, other: Source | None) -> bool:
    return one is other or (isinstance(one, Data) and one.is_version_of(other))
