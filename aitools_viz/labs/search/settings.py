"""The Search lab's settings, and the search that they make."""

import math
import re
from collections.abc import Hashable
from dataclasses import asdict, dataclass
from typing import Any

from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.greedy import greedy_search
from aitools_viz.core.compositional.search import Search, state_of
from aitools_viz.core.compositional.stepwise import stepwise_search
from aitools_viz.core.wording import listing
from aitools_viz.graphs.naming import Naming
from aitools_viz.labs.base.fields import setting, work
from aitools_viz.labs.base.lab import Settings

_MOST_VARIABLES = {"independence": 100, "chow-liu": math.inf, "greedy": 10}
"""Up to where each method is tried when the user leaves the choice. The first of equal ends is kept."""
_PAIRS = "Pairs of letters or names, such as A-B, C-D."
Counts = tuple[Hashable, bool] | None
"""The column that may hold counts, and whether it clearly does."""


@dataclass(frozen=True)
class Tabulating(Settings):
    bins: int | None = setting(None, "Bins", low=2, high=100, doc="Empty for 5. Up to 20 values that repeat stay.")
    missing: str = setting(
        "observed", "Holes", options={"observed": "Are unknown", "level": "Are a level", "drop": "Drop their rows"}
    )
    reread: bool = work(False, "Reading as frequencies", doc="Whether a column of counts is read the other way.")

    def options(self, counts: Counts) -> dict[str, Any]:
        """Those that are not the library's own."""
        chosen = {name: value for name, value in asdict(self).items() if value != getattr(Tabulating, name)}
        return chosen | (
            {"counts": False if counts[1] else counts[0]} if chosen.pop("reread", False) and counts else {}
        )


@dataclass(frozen=True)
class Searching(Settings):
    method: str = setting(
        "auto",
        "Search",
        options={
            "auto": "By table size",
            "greedy": "Greedy",
            "chow-liu": "From a tree",
            "independence": "From no edges",
            "network": "Any network",
        },
        doc="Greedy splits the full model, as in the paper. The others add and remove edges, and suit sparse tables. "
        "The last does so with the arrows of a Bayesian network, which need not be decomposable.",
    )
    rule: str = setting(
        "chordal",
        "Rule",
        options={"chordal": "Chordal", "published": "As published"},
        doc="The chordal rule keeps every model decomposable. The paper's tables were made with the other.",
    )
    criterion: str = setting("kl", "Criterion", options={"kl": "KL, to the end", "bic": "BIC", "aic": "AIC"})
    k: int = setting(1, "Models kept, k", low=1, high=100)
    start: str = setting(
        "auto",
        "Greedy starts",
        options={"auto": "As the rows allow", "full": "The full model"},
        doc="The paper starts from the full model. With more cells than rows, its first cuts are guesses.",
    )
    max_set_size: int | None = setting(None, "Largest set", low=1)
    required: str = work("", "Required edges", doc=_PAIRS)
    forbidden: str = work("", "Forbidden edges", doc=_PAIRS)

    def options(self, method: str, naming: Naming) -> dict[str, Any]:
        limits = {
            "required": edges_in(self.required, naming),
            "forbidden": edges_in(self.forbidden, naming),
            "max_set_size": self.max_set_size,
        }
        options: dict[str, Any] = {"criterion": "aic" if self.criterion == "aic" else "bic"}
        options |= {"decomposable": False} if method == "network" else {"start": method}
        if method == "greedy":
            options = {"rule": self.rule, "criterion": self.criterion, "k": self.k}
            options |= {} if self.start == "auto" else {"start": self.start}
        return options | {name: limit for name, limit in limits.items() if limit}

    def run(self, cells: Cells, naming: Naming) -> tuple[str, Search]:
        """The method that was taken, and its search.

        Left to choose, it is greedy on a dense table. On another it tries what is quick, and keeps the best end.
        """
        width = len(cells.schema)
        if self.method != "auto":
            methods = [self.method]
        elif width <= _MOST_VARIABLES["greedy"] and cells.size(cells.everything) <= cells.total:
            methods = ["greedy"]
        else:
            methods = [method for method, most in _MOST_VARIABLES.items() if width <= most]
        searches = {
            method: (greedy_search if method == "greedy" else stepwise_search)(cells, **self.options(method, naming))
            for method in methods
        }
        criterion = state_of(searches[methods[0]]).decider
        return min(searches.items(), key=lambda found: round(getattr(found[1].best, criterion), 6))


def edges_in(text: str, naming: Naming) -> list[tuple[Hashable, ...]]:
    own = naming.schema.names
    names = dict(zip(naming.short, own, strict=True))
    names |= {str(name): name for name in own if str(name) not in names}
    pairs = []
    for pair in filter(str.strip, text.split(",")):
        # A name may hold hyphens itself, so each is tried as the one between the names.
        cuts = {(pair[: dash.start()].strip(), pair[dash.end() :].strip()): dash for dash in re.finditer("[-–]", pair)}
        readings = [ends for ends in cuts if set(ends) <= set(names)]
        spaced = [ends for ends in readings if cuts[ends][0] == "–" or pair[cuts[ends].end() :].startswith(" ")]
        if not readings:
            raise ValueError(f"Write edges as A-B, C-D, from {listing(names)}. “{text}” is not that.")
        if len(spaced or readings) > 1:
            raise ValueError(f"“{pair.strip()}” can be read in two ways. Put spaces around the dash between the names.")
        pairs.append(tuple(names[end] for end in (spaced or readings)[0]))
    return pairs
