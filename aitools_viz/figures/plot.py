"""One call that draws any model or search as a figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas.api import types

from aitools_viz.core.circuits.circuit import Circuit
from aitools_viz.core.compositional.distribution import Distribution
from aitools_viz.core.compositional.model import CompositionalModel
from aitools_viz.core.compositional.search import Search, best_place, state_of
from aitools_viz.core.generative.forest import GenerativeForest, tree_circuit
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.trees.estimators import RandomForest, TreeClassifier, fit_of
from aitools_viz.figures.charts import chart_figure, draw_chart
from aitools_viz.figures.scenes import draw_scene, scene_figure
from aitools_viz.graphs.chart import Axis, Boxes, Chart
from aitools_viz.graphs.circuits import CircuitGraph
from aitools_viz.graphs.folding import Folding
from aitools_viz.graphs.marks import Text
from aitools_viz.graphs.naming import Naming
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.plots import label_ticks
from aitools_viz.graphs.scene import Node, Region, Scene, bounds_of
from aitools_viz.graphs.searches import Series, fit_chart
from aitools_viz.graphs.structures import StructureGraph
from aitools_viz.graphs.subjects import own_model
from aitools_viz.graphs.trees import TreeGraph


def plot(model_or_search: Any, ax: Axes | None = None, *, max_leaves: int = 12, tree: int | None = None) -> Figure:
    """A figure of a model or a search, in `ax` if that is given.

    A tree or a circuit is drawn with at most `max_leaves` ends, and says how many nodes each of them hides. A forest
    is drawn as thumbnails and a generative forest as its circuit, or either as its tree number `tree`. A compositional
    model is drawn as its graph of at most 60 variables with its sets shaded, a search as KL against df, and a
    distribution as bars.

    >>> import aitools_viz as av
    >>> figure = av.plot(av.greedy_search(av.load_dataset("reinis")))
    >>> figure.axes[0].get_ylabel()
    'KL, bits, root scale'
    """
    if not types.is_integer(max_leaves) or max_leaves < 2:
        raise ValueError(f"max_leaves must be a whole number of at least 2, not {max_leaves!r}.")
    picture = _picture(own_model(model_or_search), Folding(columns=max_leaves, levels=max(6, max_leaves)), tree)
    if ax is None:
        return chart_figure(picture) if isinstance(picture, Chart) else scene_figure(picture)
    if isinstance(picture, Chart):
        draw_chart(ax, picture)
    else:
        draw_scene(ax, picture)
    figure = ax.figure.figure
    assert isinstance(figure, Figure)
    return figure


def _picture(model: Any, folding: Folding, tree: int | None) -> Scene | Chart:
    trees = fit_of(model).trees if isinstance(model, TreeClassifier) else ()
    count = len(trees)
    if tree is not None and not (types.is_integer(tree) and 0 <= tree < count):
        raise ValueError(f"There is no tree {tree!r}: this {type(model).__name__} has {count:,}, counted from 0.")
    if isinstance(model, GenerativeForest):
        circuit = model.to_circuit() if tree is None else tree_circuit(model, tree)
        return CircuitGraph(circuit, fit_of(model).target.name).scene(folding)
    if isinstance(model, RandomForest) and tree is None:
        return _thumbnails([TreeGraph(own, fit_of(model)) for own in trees[: 2 * folding.columns]], count)
    if isinstance(model, TreeClassifier):
        return TreeGraph(trees[tree or 0], fit_of(model)).scene(folding)
    if isinstance(model, Circuit):
        return CircuitGraph(model).scene(folding)
    if isinstance(model, CompositionalModel):
        return _structure_scene(model)
    if isinstance(model, Search):
        return _search_chart(model)
    if isinstance(model, Distribution):
        return _distribution_chart(model)
    raise ValueError(
        f"This {type(model).__name__} cannot be drawn. Give a tree, a forest, a circuit, a model or a search."
    )


def _thumbnails(graphs: Sequence[TreeGraph], count: int) -> Scene:
    nodes = []
    for index, graph in enumerate(graphs):
        marks = [
            *graph.thumbnail(100, 56, (-50, -20)),
            Text(0, -29, f"{index}: {len(graph.tree):,} nodes", 12, "muted"),
        ]
        nodes.append(Node(index, 112, 84, marks, x=index % 6 * 120, y=index // 6 * 92))
    if count > len(graphs):
        last = nodes[-1]
        last.marks, last.dashed = [Text(0, 0, f"{count - len(graphs) + 1:,} more trees", 13, "muted")], True
    return Scene(nodes, [], bounds_of(nodes), legend=graphs[0].legend)


def _structure_scene(model: CompositionalModel) -> Scene:
    schema = schema_of(model)
    sets = tuple(tuple(sorted(map(schema.position, members))) for members in model.structure)
    graph = StructureGraph(Naming(schema), sets, is_roomy=True)
    scene = graph.scene(sets)
    if graph.part_shown:
        left, top, right, bottom = scene.bounds
        scene.regions.append(
            Region("note", [Text(left + 8, bottom + 8, graph.part_shown, 14, "muted", anchor="start")])
        )
        scene.bounds = left, top, right, bottom + 20
    return scene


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


def _distribution_chart(distribution: Distribution) -> Chart:
    shares = distribution.to_series()
    shares = shares if len(shares) <= 24 else shares.nlargest(24)
    cells = [", ".join(map(str, cell)) if isinstance(cell, tuple) else str(cell) for cell in shares.index]
    places = np.arange(len(shares))
    names = Axis(", ".join(map(str, distribution.variables)), (len(shares) - 0.5, -0.5), label_ticks(cells, 260, 24))
    return Chart(Axis("probability"), names, [Boxes(0, shares.to_numpy(), places - 0.4, places + 0.4)])
