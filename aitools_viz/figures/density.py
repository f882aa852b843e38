"""A density model on two of its columns, as a figure."""

from collections.abc import Hashable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aitools_viz.core.data.evidence import Evidence, Given, by_position
from aitools_viz.core.generative.model import GenerativeModel, joint_of
from aitools_viz.core.questions.density import DensityModel, schema_of
from aitools_viz.figures.charts import chart_figure, draw_chart
from aitools_viz.graphs.density import DensityView, class_position, drawn_rows
from aitools_viz.graphs.density_parts import box_layers, children_of, leaves_of
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.plots import thinned


def plot_density(
    model: Any,
    x: Hashable,
    y: Hashable,
    table: Any = None,
    evidence: Given = None,
    *,
    target: Hashable = None,
    ax: Axes | None = None,
) -> Figure:
    """A figure of p(x, y | evidence), with all other columns summed out, in `ax` if that is given.

    The model is any density model, and the columns hold numbers, dates or labels.
    A deeper colour is a higher density. The hue is that of the class, and a line marks where the likeliest one
    changes. The class is a forest's own, or the column of labels that `target` names.

    Boxes show the leaves of a forest's first tree, or the children of a circuit's top sum. The rows
    of `table` are drawn on top, and faintly where the evidence rules them out.

    >>> import aitools_viz as av
    >>> penguins = av.load_dataset("penguins")
    >>> model = av.learn_spn(penguins, random_state=0)
    >>> figure = av.plot_density(model, "bill_length_mm", "body_mass_g", penguins, {"sex": "male"}, target="species")
    >>> figure.axes[0].get_ylabel()
    'body_mass_g'
    """
    if not isinstance(model, DensityModel):
        raise ValueError(
            f"This {type(model).__name__} has no density. Give a generative forest, a circuit or a compositional "
            "model. GenerativeForest.from_forest makes one of a tree or forest."
        )
    schema, joint = schema_of(model), joint_of(model) if isinstance(model, GenerativeModel) else None
    across, up, encoded = schema.position(x), schema.position(y), Evidence.encode(schema, evidence)
    classes = joint.classes if joint is not None and joint.target is not None else class_position(schema)
    if target is not None and schema.is_number[classes := schema.position(target)]:
        raise ValueError(f"The target must be a column of labels, and {target!r} holds numbers.")
    if table is not None:
        table = model._named(table)
        if absent := [schema[j].name for j in (across, up) if schema[j].name not in table.columns]:
            raise ValueError(f"The table has no column {absent[0]!r}, so its rows cannot be drawn.")
    has_rows = table is not None and len(table) > 0
    rows = schema.encode(table.iloc[thinned(len(table))]) if has_rows else drawn_rows(model)
    circuit = model.to_circuit()  # type: ignore[attr-defined]
    view = DensityView(circuit, across, up, classes, encoded, rows)
    if joint is None:
        node, parts = children_of(view, [view.plane.arrays.root])
        noun, about = "node", f"children of sum {node}"
    else:
        parts, noun, about = leaves_of(view, joint, 0), "leaf", "leaves" + " of tree 0" * (len(joint.trees) > 1)
    # A compositional model's circuit is only a means here.
    boxes = box_layers(view, parts, noun, parts.nodes) if joint is not None or circuit is model else []
    shading = view.shading()
    chart = view.chart(shading, [*boxes, *[view.points()] * has_rows], [Key(about, "muted", "line")] * bool(boxes))
    if ax is None:
        facts = [f"{schema[j].name} = {own}" for j, own in by_position(schema, evidence).items() if encoded.known[j]]
        given = " | " * bool(facts) + ", ".join(facts)
        return chart_figure(chart, f"p({x}, {y}{given}), of which {view.share_shown(shading):.1%} is in view")
    draw_chart(ax, chart)
    figure = ax.figure.figure
    assert isinstance(figure, Figure)
    return figure
