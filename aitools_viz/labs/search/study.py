"""How near each search comes to a known model, on many tables that are drawn from it."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np

from aitools_viz.core.compositional.greedy import greedy_search
from aitools_viz.core.compositional.model import CompositionalModel
from aitools_viz.core.compositional.stepwise import stepwise_search
from aitools_viz.core.compositional.truth import compare_structures
from aitools_viz.core.reporting import quiet, track
from aitools_viz.graphs.chart import Axis, Chart, Layer, Line, Points
from aitools_viz.graphs.palette import Key
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Tile
from aitools_viz.labs.html.markup import key, table, tag
from aitools_viz.labs.search.state import SearchState
from aitools_viz.labs.search.truth import known_model

STUDY_TAB = "How often"
SIZES = 1000, 5000, 50_000
TABLES = 10
_MOST_VARIABLES = 10
_SEARCHES: dict[Key, Any] = {
    Key("Greedy", "bad", "triangle"): greedy_search,
    Key("From a tree", "ink", "square"): partial(stepwise_search, start="chow-liu"),
    Key("Any network", "accent", "circle"): partial(stepwise_search, decomposable=False),
}


def can_study(lab: SearchState) -> bool:
    return len(lab.naming.schema) <= _MOST_VARIABLES and not lab.truth and known_model(lab) is not None


@derived()
def study_tiles(lab: SearchState) -> list[Tile]:
    truth = known_model(lab)
    assert truth is not None
    wrong, places = _wrong_edges(truth), np.arange(len(SIZES))
    layers: list[Layer] = []
    for own, means in zip(_SEARCHES, wrong.mean(axis=2), strict=True):
        tips = [f"{own.label}: {mean:.1f} wrong edges" for mean in means]
        layers += [Line(places, means, own.color), Points(places, means, own.color, own.marker, 9, tip=tips)]
    sizes = [f"{size:,}" for size in SIZES]
    across, up = Axis("rows", ticks=dict(enumerate(sizes))), Axis("wrong edges")
    found = [[key(own), *counts] for own, counts in zip(_SEARCHES, (wrong == 0).sum(axis=2), strict=True)]
    listing = table(["Rows", *sizes], found, numbers=places + 1)
    return [
        Tile(f"Mean of {TABLES} tables", Chart(across, up, layers, list(_SEARCHES)), share=1.3),
        Tile(f"Tables of {TABLES} with no wrong edge", tag("div.padded", listing)),
    ]


def _wrong_edges(truth: CompositionalModel) -> np.ndarray:
    """Searches by sizes by tables."""
    wrong = np.zeros((len(_SEARCHES), len(SIZES), TABLES), int)
    draws = list(product(range(len(SIZES)), range(TABLES)))
    for size, seed in track(draws, "Searching drawn tables", len(draws)):
        with quiet():
            rows = truth.sample(SIZES[size], random_state=seed)
            wrong[:, size, seed] = [compare_structures(search(rows), truth).distance for search in _SEARCHES.values()]
    return wrong
