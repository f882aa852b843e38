"""KL against df, and the criteria, for the path on the screen and its rivals."""

from aitools_viz.core.compositional import search as searches
from aitools_viz.core.compositional.greedy import GreedySearch
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.searches import Series, criteria_chart, fit_chart
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Tile
from aitools_viz.labs.html.markup import button
from aitools_viz.labs.search import comparing
from aitools_viz.labs.search.path import Row
from aitools_viz.labs.search.state import SearchState


def fit_tiles(lab: SearchState) -> list[Tile]:
    state, turns = lab.rows[0].state, lab.turns
    series, is_quick = _other_paths(lab), len(lab.naming.schema) <= comparing.QUICKLY_EXACT
    if turns:
        series = [*series, comparing.path_series(Key(state.method, "muted", "square"), state, lab.naming)]
    own = (
        Key("yours", "bad", "triangle")
        if turns
        else Key(state.method if state.k == 1 else f"k = {state.k}", "accent", "circle")
    )
    series = [*series, comparing.row_series(own, lab.rows, min(turns[0].row, lab.last) if turns else 0)]
    can_ask = comparing.can_be_exact(state) and state.method != "exhaustive"
    exact = _exact(lab) if can_ask and (lab.exact or is_quick) else []
    ask = button("Add the best decomposable models", "set", "exact", True) if can_ask and not exact else None
    criteria = criteria_chart([row.scores for row in lab.rows], lab.at if lab.row else None, "pick_row")
    return [
        Tile("KL against df", fit_chart([*exact, *series], lab.scores()), ask, 1.6, shows_title=False),
        Tile("Criteria", criteria),
    ]


def _searched(lab: SearchState) -> searches.SearchState:
    """As the search went by itlab."""
    search = lab.found()[1]
    assert search is not None
    return searches.state_of(search)


@derived(shared=True)
def _exact(lab: SearchState) -> list[Series]:
    return comparing.exact_series(_searched(lab), lab.naming)


@derived()
def _other_paths(lab: SearchState) -> list[Series]:
    """With k above 1: the models that the beam kept besides its best, and the path that k = 1 takes."""
    state = _searched(lab)
    kept = [visit for step in state.steps for visit in step.beam[1:]]
    if not kept:
        return []
    beam = comparing.visit_series(Key("beam", "#c9a6ff", "circle"), kept, lab.naming, size=6)
    if not state.has_rows:
        return [beam]
    plain = searches.state_of(GreedySearch(Row(state, 0).restart()).run())
    return [beam, comparing.path_series(Key("k = 1", "ink", "plus"), plain, lab.naming)]
