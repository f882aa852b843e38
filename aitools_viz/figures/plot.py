"""One call that draws any model, search or answer as a figure."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pandas.api import types

from aitools_viz.core.circuits.circuit import Circuit
from aitools_viz.core.circuits.tracing import node_log_values
from aitools_viz.core.compositional.distribution import Distribution
from aitools_viz.core.compositional.model import CompositionalModel
from aitools_viz.core.data.evidence import Given
from aitools_viz.core.data.facts import facts_of, in_words
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.generative.model import GenerativeModel, tree_circuit
from aitools_viz.core.questions.density import DensityModel, schema_of
from aitools_viz.core.synthetic.report import TableComparison
from aitools_viz.core.trees.estimators import Forest, TreeModel, fit_of
from aitools_viz.core.wording import from_log, listing
from aitools_viz.figures.answers import answer_picture
from aitools_viz.figures.charts import chart_figure, draw_chart
from aitools_viz.figures.compositional import compositional_picture
from aitools_viz.figures.fonts import wrapped
from aitools_viz.figures.likeness import likeness_picture
from aitools_viz.figures.scenes import draw_scene, scene_figure
from aitools_viz.graphs.chart import Chart
from aitools_viz.graphs.circuit_values import valued_scene
from aitools_viz.graphs.circuits import CircuitGraph
from aitools_viz.graphs.conversion import FORMS, Conversion, View
from aitools_viz.graphs.cuts import CutGraph, has_rows
from aitools_viz.graphs.folding import Folding
from aitools_viz.graphs.lettering import shorten, text_width
from aitools_viz.graphs.marks import Text
from aitools_viz.graphs.scene import Node, Region, Scene, bounds_of
from aitools_viz.graphs.subjects import own_model
from aitools_viz.graphs.trees import TreeGraph

_CONVERSION_WIDTH = 1400


def plot(
    model_or_search: Any,
    ax: Axes | None = None,
    *,
    max_leaves: int | None = None,
    tree: int | None = None,
    evidence: Given = None,
    values: bool = True,
    view: str | None = None,
    label: Any = None,
) -> Figure:
    """A figure of a model, a search or an answer, in `ax` if that is given.

    A tree or a circuit is drawn with at most `max_leaves` ends, and says how many nodes each of them hides. By default
    that is 12, and a circuit of up to 48 nodes is drawn whole. A forest is drawn as thumbnails and a generative forest
    as its circuit. With `tree` either is drawn as that tree, a generative one beside its generative tree and its
    expanded circuit. With `view="splits"` each split of a tree shows its own rows with the cut on them: a histogram by
    class, or the scatter of a numeric target.

    A compositional model is drawn as its graph of at most 60 variables with its sets outlined, or
    with `view="arrows"` as a Bayesian network. A search is drawn as KL against df, or with `view="beam"` as the tree
    of the models that it kept, and a distribution as bars. A model's `pairs()`, or `view="pairs"`, is drawn as its
    links by strength and sign, with the worst misses dashed.

    `p >> q` is drawn as the tables that it is worked out from, and so is `[p, q]`, even where it is undefined.
    `view="swapped"` sets q ▷ p beside it, and `view="bars"` draws only the result.

    With `evidence`, a circuit shows each node's value, and a compositional model or a distribution its posteriors.
    `values=False` leaves those out, and gives a circuit or a composition blanks to fill in.
    `Circuit.trace` has the answers.

    What `query`, `ask_next` and `most_probable` give is drawn too. An explanation is a waterfall, for `label` or else
    for the label that the evidence raised most. A report of `compare_tables` is drawn as its columns' agreement, with
    `view="pairs"` or `view="closeness"` as those, and with a column's name as `label` as that column in both tables.

    >>> import aitools_viz as av
    >>> figure = av.plot(av.greedy_search(av.load_dataset("reinis")))
    >>> figure.axes[0].get_ylabel()
    'KL, bits, root scale'
    """
    options: dict[str, Any] = {"max_leaves": max_leaves, "tree": tree, "evidence": evidence, "view": view}
    if isinstance(model_or_search, TableComparison):
        answer: tuple[Scene | Chart, str] | None = likeness_picture(model_or_search, options.pop("view"), label)
    else:
        answer = answer_picture(model_or_search, label)
    if answer is None:
        picture, caption = picture_of(model_or_search, values=values, **options), ""
    elif given := [name for name, option in options.items() if option is not None]:
        raise ValueError(f"An answer is drawn as it is, so leave {listing(given)} out.")
    else:
        picture, caption = answer
    if caption and isinstance(picture, Scene):
        picture = _captioned(picture, caption)
    if ax is None:
        return chart_figure(picture, caption) if isinstance(picture, Chart) else scene_figure(picture)
    if isinstance(picture, Chart):
        draw_chart(ax, picture)
    else:
        draw_scene(ax, picture)
    figure = ax.figure.figure
    assert isinstance(figure, Figure)
    return figure


def picture_of(
    model_or_search: Any,
    *,
    max_leaves: int | None = None,
    tree: int | None = None,
    evidence: Given = None,
    values: bool = True,
    view: str | None = None,
) -> Scene | Chart:
    """What `plot` draws of a model or a search."""
    if max_leaves is not None and (not types.is_integer(max_leaves) or max_leaves < 2):
        raise ValueError(f"max_leaves must be a whole number of at least 2, not {max_leaves!r}.")
    if not types.is_bool(values):
        raise ValueError(f"values must be True or False, not {values!r}.")
    model = own_model(model_or_search)
    count = len(fit_of(model).trees) if isinstance(model, TreeModel) else 0
    if tree is not None and not (types.is_integer(tree) and 0 <= tree < count):
        raise ValueError(f"There is no tree {tree!r}: this {type(model).__name__} has {count:,}, counted from 0.")
    if count and view is not None:
        return _splits_scene(model, view, tree, max_leaves, evidence)
    caption = "" if evidence is None else f"Given {in_words(facts_of(_schema_for(model), evidence)) or 'nothing'}"
    picture = compositional_picture(model, view, evidence, values) or _picture(
        model, max_leaves, tree, evidence, values
    )
    if caption and isinstance(picture, Scene):
        picture = _captioned(picture, caption)
    elif caption and values and isinstance(picture, Chart):
        picture = replace(picture, x=replace(picture.x, label=shorten(f"probability g{caption[1:]}", 480)))
    return picture


def _schema_for(model: Any) -> Schema:
    if isinstance(model, Distribution):
        model = CompositionalModel.from_distributions([model])
    if not isinstance(model, DensityModel):
        way = f"{_converter(model)} makes it one" if isinstance(model, TreeModel) else "A search has `best`"
        raise ValueError(f"This {type(model).__name__} is no density model, so it takes no evidence. {way}.")
    return schema_of(model)


def _converter(model: TreeModel) -> str:
    if (fit := fit_of(model)).predicted is None:
        return "DensityForest.fit"
    return f"GenerativeForest{'Regressor' * (not fit.classes)}.from_forest"


def _target_name(model: TreeModel) -> Hashable:
    return None if (target := fit_of(model).predicted) is None else target.name


def _splits_scene(model: TreeModel, view: str, index: int | None, max_leaves: int | None, evidence: Given) -> Scene:
    fit = fit_of(model)
    if view != "splits":
        raise ValueError(f"A tree's one view is 'splits', and not {view!r}.")
    if evidence is not None:
        raise ValueError("view='splits' draws the training rows, so leave evidence out.")
    if index is None and len(fit.trees) > 1:
        raise ValueError("view='splits' draws one tree of a forest. Say which, as in tree=0.")
    if not has_rows(tree := fit.trees[index or 0], fit):
        raise ValueError(
            "view='splits' draws the training rows, which this model does not hold. For a forest's tree, give the "
            f"forest and tree=. A model from a file or from scikit-learn gets its rows by {_converter(model)}."
        )
    return CutGraph(tree, fit).scene(Folding(columns=max_leaves or 8, levels=max(5, max_leaves or 0)))


def _captioned(scene: Scene, caption: str) -> Scene:
    """The caption is part of the scene, so that it also comes along into the user's axes."""
    left, top, right, bottom = scene.bounds
    spare = max(min(text_width(caption, 15) + 16, 520) - (right - left), 0) / 2
    lines = wrapped(caption, right - left + 2 * spare - 16, 15)
    top -= 20 * len(lines) + 6
    marks = [Text((left + right) / 2, top + 14 + 20 * index, line, 15) for index, line in enumerate(lines)]
    return replace(
        scene, bounds=(left - spare, top, right + spare, bottom), regions=[*scene.regions, Region("given", marks)]
    )


def _circuit_scene(graph: CircuitGraph, circuit: Circuit, folding: Folding, evidence: Given, values: bool) -> Scene:
    if evidence is None and values:
        return graph.scene(folding)
    return valued_scene(graph, folding, None if evidence is None else node_log_values(circuit, evidence), not values)


def _picture(model: Any, max_leaves: int | None, tree: int | None, evidence: Given, values: bool) -> Scene | Chart:
    folding = Folding(columns=max_leaves or 12, levels=max(6, max_leaves or 12))
    trees = fit_of(model).trees if isinstance(model, TreeModel) else ()
    if isinstance(model, GenerativeModel):
        if tree is not None:
            return _conversion_scene(model, tree, max_leaves, evidence, values)
        circuit = model.to_circuit()
        graph = CircuitGraph(circuit, _target_name(model), opens_whole=max_leaves is None)
        return _circuit_scene(graph, circuit, folding, evidence, values)
    if isinstance(model, Forest) and tree is None:
        return _thumbnails([TreeGraph(own, fit_of(model)) for own in trees[: 2 * folding.columns]], len(trees))
    if isinstance(model, TreeModel):
        return TreeGraph(trees[tree or 0], fit_of(model)).scene(folding)
    if isinstance(model, Circuit):
        return _circuit_scene(CircuitGraph(model, opens_whole=max_leaves is None), model, folding, evidence, values)
    raise ValueError(
        f"This {type(model).__name__} cannot be drawn. Give a tree, a forest, a model, a search or an answer."
    )


def _conversion_scene(
    model: GenerativeModel, index: int, max_leaves: int | None, evidence: Given, values: bool
) -> Scene:
    fit = fit_of(model)
    conversion = Conversion(TreeGraph(fit.trees[index], fit), tree_circuit(model, index), _target_name(model))

    def texts(form: str) -> Callable[[int], str]:
        logs = node_log_values(conversion.circuit(form).circuit, evidence) if values else None
        return lambda node: "" if logs is None else from_log(logs[node], 2)

    given = {} if evidence is None else dict(evidence)
    shown = {} if evidence is None and values else {form: texts(form) for form in ("generative", "expanded")}
    folding = Folding(columns=max_leaves or 8, levels=max(4, max_leaves or 0)).revealing(conversion.way_down(0, {}))
    view = View([*FORMS], folding, conversion.last, shown, conversion.root_name(given), given)
    return conversion.scene(view if max_leaves else conversion.fitted(view, _CONVERSION_WIDTH))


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
