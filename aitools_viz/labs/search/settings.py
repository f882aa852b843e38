"""The Search lab's settings, and the search that they make."""

import math
import re
from collections.abc import Hashable
from typing import Any

import param

from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.frequencies import counts_column
from aitools_viz.core.compositional.greedy import greedy_search
from aitools_viz.core.compositional.search import Search, state_of
from aitools_viz.core.compositional.stepwise import stepwise_search
from aitools_viz.core.wording import listing
from aitools_viz.graphs.naming import Naming
from aitools_viz.labs.base.lab import Lab, action, remembered

_MOST_VARIABLES = {"independence": 100, "chow-liu": math.inf, "greedy": 10}
"""Up to where each method is tried when the user leaves the choice. The first of equal ends is kept."""


class SearchSettings(Lab):
    main_settings = ("method", "rule", "criterion", "k")
    more_settings = ("start", "bins", "missing", "max_set_size", "required", "forbidden", "reread")

    method: Any = param.Selector(
        objects={
            "By table size": "auto",
            "Greedy": "greedy",
            "From a tree": "chow-liu",
            "From no edges": "independence",
        },
        label="Search",
        doc="Greedy splits the full model, as in the paper. The others add and remove edges, and suit sparse tables.",
    )
    rule: Any = param.Selector(
        objects={"Chordal": "chordal", "As published": "published"},
        label="Rule",
        doc="The chordal rule keeps every model decomposable. The paper's tables were made with the other.",
    )
    criterion: Any = param.Selector(objects={"KL, to the end": "kl", "BIC": "bic", "AIC": "aic"}, label="Criterion")
    k = param.Integer(default=1, bounds=(1, 100), label="Models kept, k")
    bins = param.Integer(default=None, bounds=(2, 100), label="Bins", doc="Empty for 5. Up to 20 whole numbers stay.")
    missing: Any = param.Selector(
        objects={"Are unknown": "observed", "Are a level": "level", "Drop their rows": "drop"}, label="Holes"
    )
    start: Any = param.Selector(
        objects={"As the rows allow": "auto", "The full model": "full"},
        label="Greedy starts",
        doc="The paper starts from the full model. With more cells than rows, its first cuts are guesses.",
    )
    reread = param.String(default="", doc="A column that the user reads the other way: as counts, or as a variable.")
    max_set_size = param.Integer(default=None, bounds=(1, None), label="Largest set")
    required = param.String(default="", label="Required edges", doc="Pairs of letters or names, such as A-B, C-D.")
    forbidden = param.String(default="", label="Forbidden edges", doc="Pairs of letters or names, such as A-B, C-D.")

    naming: Naming
    taken: str
    """The method of the search on the screen."""

    @property
    def is_greedy(self) -> bool:
        return self.taken == "greedy"

    def table_options(self) -> dict[str, Any]:
        name, is_clear = self.possible_counts() or (None, False)
        is_reread = name is not None and self.reread == str(name)
        return self._chosen("bins", "missing") | ({"counts": False if is_clear else name} if is_reread else {})

    @remembered("source")
    def possible_counts(self) -> tuple[Hashable, bool] | None:
        return None if self.data is None else counts_column(self.data.table)

    def counts(self) -> Hashable | None:
        """The column that is read as counts."""
        name, is_clear = self.possible_counts() or (None, False)
        return name if is_clear != (self.reread == str(name)) else None

    @action
    def read_as_counts(self, is_ticked: bool) -> None:
        name, is_clear = self.possible_counts() or ("", is_ticked)
        self.set("reread", "" if is_ticked == is_clear else str(name))

    def _chosen(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) != self.param[name].default}

    def search_options(self, method: str) -> dict[str, Any]:
        limits = {
            "required": self._edges(self.required),
            "forbidden": self._edges(self.forbidden),
            "max_set_size": self.max_set_size,
        }
        if method == "greedy":
            options = {"rule": self.rule, "criterion": self.criterion, "k": self.k} | self._chosen("start")
        else:
            options = {"criterion": "aic" if self.criterion == "aic" else "bic", "start": method}
        return options | {name: limit for name, limit in limits.items() if limit}

    def run_search(self, cells: Cells) -> Search:
        """Left to choose, it is greedy on a dense table. On another it tries what is quick, and keeps the best end."""
        width = len(cells.schema)
        if self.method != "auto":
            methods = [self.method]
        elif width <= _MOST_VARIABLES["greedy"] and cells.size(cells.everything) <= cells.total:
            methods = ["greedy"]
        else:
            methods = [method for method, most in _MOST_VARIABLES.items() if width <= most]
        searches = {
            method: (greedy_search if method == "greedy" else stepwise_search)(cells, **self.search_options(method))
            for method in methods
        }
        criterion = state_of(searches[methods[0]]).decider
        self.taken = min(searches, key=lambda method: round(getattr(searches[method].best, criterion), 6))
        return searches[self.taken]

    def _edges(self, text: str) -> list[tuple[Hashable, ...]]:
        own = self.naming.schema.names
        names = dict(zip(self.naming.short, own, strict=True))
        names |= {str(name): name for name in own if str(name) not in names}
        pairs = [[end.strip() for end in re.split("[-–]", pair)] for pair in text.split(",") if pair.strip()]
        if any(len(pair) != 2 or not set(pair) <= set(names) for pair in pairs):
            raise ValueError(f"Write edges as A-B, C-D, from {listing(names)}. {text!r} is not that.")
        return [tuple(names[end] for end in pair) for pair in pairs]
