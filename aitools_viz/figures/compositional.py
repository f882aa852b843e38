"""What `plot` draws of distributions, compositions, compositional models, searches and comparisons."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from aitools_viz.core.checks import choice
from aitools_viz.core.compositional.distribution import Distribution
from aitools_viz.core.compositional.model import CompositionalModel, ascending_sets
from aitools_viz.core.compositional.pairs import COLUMNS, MISSES
from aitools_viz.core.compositional.search import Search, best_place, state_of
from aitools_viz.core.compositional.structure import Sets, format_names, has_rip, rip_order, rip_violation, trivial
from aitools_viz.core.compositional.truth import StructureComparison, compared
from aitools_viz.core.compositional.working import GeneratingSequence, sequence_of
from aitools_viz.core.data.evidence import Given
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import CategoricalVariable
from aitools_viz.core.questions.density import posteriors, schema_of
from aitools_viz.core.wording import rounded
from aitools_viz.figures.fonts import wrapped
from aitools_viz.graphs.arrows import arrow_scene
from aitools_viz.graphs.beams import beam_scene, lineage
from aitools_viz.graphs.chart import Axis, Boxes, Chart
from aitools_viz.graphs.compositions import CompositionTables
from aitools_viz.graphs.lettering import shorten
from aitools_viz.graphs.marks import Text
from aitools_viz.graphs.naming import Naming, spelled_out
from aitools_viz.graphs.pairs import MOST_MISSES, pair_styles, pair_text
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.plots import label_ticks
from aitools_viz.graphs.scene import Region, Scene
from aitools_viz.graphs.searches import Series, fit_chart
from aitools_viz.graphs.structures import StructureGraph

_BEAM_ROWS = 32


def compositional_picture(subject: Any, view: str | None, evidence: Given, values: bool) -> Scene | Chart | None:
    """None for anything else. Each kind of subject has its `views`, the usual one first."""
    sequence, shown = sequence_of(subject), evidence if values else None
    views: dict[str, Callable[[], Scene | Chart]] = {}
    if (
        sequence is not None
        and evidence is None
        and (len(sequence.tables) > 1 or not isinstance(subject, Distribution))
    ):
        views["tables"] = lambda: _composition_scene(sequence, False, values)
        views["swapped"] = lambda: _composition_scene(sequence, True, values)
    if isinstance(subject, Distribution):
        views["bars"] = lambda: _distribution_chart(subject, shown)
    elif isinstance(subject, CompositionalModel):
        views["sets"] = lambda: _structure_scene(subject, shown)
        if evidence is None:
            views["arrows"] = lambda: _network_scene(subject)
            views["pairs"] = lambda: _pairs_scene(subject.pairs())
    elif isinstance(subject, pd.DataFrame) and subject.index.nlevels == 2 and set(COLUMNS) <= set(subject.columns):
        views["pairs"] = lambda: _pairs_scene(subject)
    elif isinstance(subject, Search):
        views["fit"] = lambda: _search_chart(subject)
        if state_of(subject).method != "exhaustive":
            views["beam"] = lambda: _beam_scene(subject)
    elif isinstance(subject, StructureComparison):
        views["edges"] = lambda: _comparison_scene(subject)
    if not views:
        if view is not None:
            raise ValueError(f"This {type(subject).__name__} is drawn in one way only. Leave out view.")
        return None
    return list(views.values())[0 if view is None else choice("view", view, list(views))]()


def _composition_scene(sequence: GeneratingSequence, swapped: bool, values: bool) -> Scene:
    """Of the last composition, or of the first that is undefined."""
    link, naming = sequence.last, spelled_out(sequence.schema)
    tables = CompositionTables(sequence.working(link), naming, swapped, is_alone=not link, is_blank=not values)
    chain = " ▷ ".join(naming.structure([members]) for members in sequence.sets[:link])
    return _with_notes(tables.scene(tables.chosen()), [shorten(f"p is {chain}.", 1200)] * (link > 1))


def _graph(model: CompositionalModel) -> StructureGraph:
    return StructureGraph(Naming(schema_of(model)), ascending_sets(model), is_roomy=True)


def _structure_scene(model: CompositionalModel, evidence: Given) -> Scene:
    graph, sets = _graph(model), ascending_sets(model)
    answers = [] if evidence is None else posteriors(model, evidence, [model.variables[j] for j in graph.places])
    scene = graph.scene(sets, bars={j: own.to_numpy() for j, own in zip(graph.places, answers, strict=False)} or None)
    return _with_notes(scene, [graph.part_shown, *_order_notes(sets, graph.naming)])


def _order_notes(sets: Sets, naming: Naming) -> list[str]:
    notes = []
    if found := rip_violation(sets):
        notes.append(
            f"{naming.structure([sets[found[0]]])} breaks the running intersection property: no one set before it "
            f"holds {format_names(found[1], naming.short)}."
        )
        order = rip_order(sets)
        notes.append(f"The order {naming.structure(order)} mends it." if has_rip(order) else "No order mends it.")
    if idle := [sets[index] for index in trivial(sets)]:
        notes.append(f"Trivial, and so without effect or edge: {naming.structure(idle)}.")
    return [shorten(note, 1200) for note in notes]


def _network_scene(model: CompositionalModel) -> Scene:
    graph = _graph(model)
    scene = arrow_scene(spelled_out(schema_of(model)), ascending_sets(model), graph.places, has_names=True)
    return _with_notes(scene, [graph.part_shown])


def _pairs_scene(pairs: pd.DataFrame) -> Scene:
    """Of what `pairs` gave, or of some of its rows."""
    if not (names := list(dict.fromkeys(name for pair in pairs.index for name in pair))):
        raise ValueError("There are no pairs to draw.")
    place = {name: j for j, name in enumerate(names)}
    facts = pairs.set_axis(
        pd.MultiIndex.from_tuples([tuple(sorted(map(place.__getitem__, own))) for own in pairs.index])
    )
    by_names = dict(zip(pairs.index, facts.index, strict=True))
    misses = [by_names[a, b] for a, b in pairs.attrs.get(MISSES, ()) if (a, b) in by_names][:MOST_MISSES]
    naming = Naming(Schema(tuple(CategoricalVariable(name, ()) for name in names)))
    graph = StructureGraph(naming, tuple(facts.index[facts["linked"]]), is_roomy=True)
    styles, legend = pair_styles(facts, misses, naming)
    scene = replace(graph.scene(tuple((j,) for j in place.values()), styles), legend=legend)
    scene.regions = [region for region in scene.regions if not region.tooltip]
    worst = [f"{pair_text(pair, naming)} {facts.at[pair, 'unexplained_bits']:.3f}" for pair in misses]
    notes = ["A thicker link has more bits.", f"The worst misses, in bits: {'; '.join(worst)}." * bool(worst)]
    return _with_notes(scene, [graph.part_shown, *notes])


def _comparison_scene(comparison: StructureComparison) -> Scene:
    learned, truth, _ = compared(comparison)
    sets = ascending_sets(learned)
    graph = StructureGraph(Naming(schema_of(learned)), sets + truth, is_roomy=True)
    verdict = "Equivalent to the truth" if comparison.equivalent else "Not equivalent to the truth"
    verdict += "." if comparison.kl is None else f". KL from it: {rounded(comparison.kl)} bits."
    return _with_notes(graph.against(sets, truth), [graph.part_shown, verdict])


def _beam_scene(search: Search) -> Scene:
    """With the way to the best model marked, and of a long search the rows that lead up to it."""
    state = state_of(search)
    best, naming = best_place(state), Naming(state.schema)
    scene = beam_scene(state.steps, naming, state.criterion, best, best[0], _BEAM_ROWS)
    way = lineage(state.steps, *best)
    for node in scene.nodes:
        node.stroke = "accent" if node.id in way else node.stroke
    for edge in scene.edges:
        edge.color = "accent" if edge.id in way else edge.color
    letters = [f"{naming.short[j]}: {naming.caption(j)}" for j in range(len(state.schema)) if naming.caption(j)]
    scores = (
        f"Each model has its last move and its {state.criterion.upper()}. ★ has the lowest {state.decider.upper()}."
    )
    return _with_notes(scene, [scores, shorten("; ".join(letters), 6000)])


def _with_notes(scene: Scene, notes: Sequence[str]) -> Scene:
    """Under the scene and part of it, so that they also come along into the user's axes."""
    left, top, right, bottom = scene.bounds
    lines = [line for note in notes if note for line in wrapped(note, right - left - 16, 14)]
    marks = [Text(left + 8, bottom + 8 + 18 * i, line, 14, "muted", anchor="start") for i, line in enumerate(lines)]
    bounds = left, top, right, bottom + 18 * len(lines) + 2
    return replace(scene, bounds=bounds, regions=[*scene.regions, Region("notes", marks)]) if lines else scene


def _search_chart(search: Search) -> Chart:
    state = state_of(search)
    scores = [step.beam[0].scores for step in state.steps]
    row, rank = best_place(state)
    best = (state.optimum or state.steps[row].beam[rank]).scores
    is_path = state.method != "exhaustive"
    path = Series(
        Key(f"{state.method} path" if is_path else "best of each df", "accent", "circle"),
        scores,
        [""] * len(scores),
        is_path=is_path,
    )
    return fit_chart(
        [
            path,
            Series(Key(f"least {state.decider.upper()}", "good", "star"), [best], [""], size=20),
        ]
    )


def _distribution_chart(distribution: Distribution, evidence: Given) -> Chart:
    shares = distribution.to_series()
    if evidence is not None:
        shares = CompositionalModel.from_distributions([distribution]).query(list(distribution.variables), evidence)
        shares = shares[shares > 0]
    shares = shares if len(shares) <= 24 else shares.nlargest(24)
    cells = [", ".join(map(str, cell)) if isinstance(cell, tuple) else str(cell) for cell in shares.index]
    places = np.arange(len(shares))
    names = Axis(", ".join(map(str, distribution.variables)), (len(shares) - 0.5, -0.5), label_ticks(cells, 260, 24))
    return Chart(Axis("probability"), names, [Boxes(0, shares.to_numpy(), places - 0.4, places + 0.4)])
