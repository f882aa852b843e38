"""What the Tree page's tabs show."""

import numpy as np

from aitools_viz.core.trees.prediction import mean_predictions, weighted_paths
from aitools_viz.core.trees.tree import LEAF
from aitools_viz.labs.base.controls import variable_menu
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Tile
from aitools_viz.labs.html.markup import blank, button, join, note, tag
from aitools_viz.labs.panels.rows import rows_of
from aitools_viz.labs.tree import charts
from aitools_viz.labs.tree.growth import LiveGrowth
from aitools_viz.labs.tree.regions import regions_chart, step_chart
from aitools_viz.labs.tree.rules import rules_table
from aitools_viz.labs.tree.state import TreeState

RULES_TAB, RULES_FILE = "Rules", "Its rules, CSV"


def fit_tab(lab: TreeState) -> str:
    if lab.fit.predicted is None:
        return "Regions"
    return "Fit and error" if lab.fit.tree.is_regression else "Regions and accuracy"


def fit_tiles(lab: TreeState) -> list[Tile]:
    if lab.fit.predicted is None:
        return [region_tile(lab)]
    score = charts.score_chart(lab.graph(), *_scores(lab), lab.at, lab.growth().last)
    return [region_tile(lab), Tile("RMSE" if lab.fit.tree.is_regression else "Accuracy", score)]


def region_tile(lab: TreeState) -> Tile:
    """A regression tree with one variable on both axes is drawn as a step function of that variable."""
    outline, schema, graph = lab.frame().outline, lab.fit.schema, lab.graph()
    used = outline.variable[outline.variable >= 0][:50].tolist()
    usual = sorted(
        dict.fromkeys([*used, *range(min(len(schema), 2))]), key=lambda j: (j not in used, schema.sizes[j] > 0)
    )
    x, y, menus = lab.axes.among(lab, schema, [0, 1] if len(schema) == 2 else usual)
    chosen = None if lab.picking.row is None else lab.picking.values(lab)
    if x == y and graph.tree.is_regression:
        steps, is_alone = step_chart(graph, rows_of(lab), x, lab.selected, chosen), len(schema) == 1
        return Tile("The step function", steps, None if is_alone else menus, 1.4, is_alone, graph.legend)
    return Tile(
        "Regions", regions_chart(graph, rows_of(lab), x, y, lab.selected, chosen), menus, 1.1, False, graph.legend
    )


@derived()
def _scores(lab: TreeState) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    rows, growth = rows_of(lab), lab.growth()
    assert isinstance(growth, LiveGrowth)
    parts = {"training": slice(rows.training), "test": slice(rows.training, None)}
    found = {name: growth.scores(rows.X[own], rows.y[own]) for name, own in parts.items() if len(rows.y[own])}
    return found["training"][0], {name: curve for name, (_, curve) in found.items()}


def split_tiles(lab: TreeState) -> list[Tile]:
    graph, weighed, node = lab.graph(), lab.candidates(), lab.selected
    if not weighed:
        return [Tile("Gain", blank("Splits are weighed in the decision tree, while there is no evidence."))]
    best = max(weighed, key=lambda own: (own.variable == graph.tree.variable[node], own.sampled, own.gain or 0))
    own = best if lab.variable is None else weighed[lab.variable]
    rows = charts.rows_chart(graph, rows_of(lab), node, own)
    top = max(other.gain or 0 for other in weighed)
    gains = charts.gain_chart(graph, own, top, rows.x, (lab.stamp(lab.at), node))
    picker, what = variable_menu(lab, "variable", graph.schema, own.variable), "Classes" if graph.labels else "Rows"
    return [Tile("Gain", gains, picker), Tile(f"{what} in node {node}", rows, legend=graph.legend)]


def row_tiles(lab: TreeState) -> list[Tile]:
    tree, row = lab.frame().tree, lab.picking.values(lab)
    leaves = [node for node in weighted_paths(tree, row) if tree.kind[node] == LEAF]
    story = (
        f"The row ends in node {leaves[0]}."
        if len(leaves) == 1
        else f"Its holes spread the row over {len(leaves):,} leaves, by their rows."
    )
    if lab.fit.predicted is None:
        share = lab.graph().totals[leaves].sum() / lab.graph().totals[0]
        return [lab.picking.tile(lab), Tile("Its leaf", blank(story, f" {share:.1%} of the training rows are there."))]
    verdict = tag("div.padded", note(story), lab.picking.verdict(lab, mean_predictions([tree], row[None])[0]))
    return [lab.picking.tile(lab), Tile("Prediction", verdict)]


def pruning_tiles(lab: TreeState) -> list[Tile]:
    if not lab.is_pruning:
        return [Tile("Pruning", blank("Pruning is stepped in the view “Decision tree”."))]
    is_limited = lab.data is not None and lab.settings.max_depth is not None
    deeper = button("Grow without a limit", "set", "max_depth", None) if is_limited else None
    if (found := lab.validated()) is None:
        why = "It takes the training rows, and this tree came without them."
        return [Tile("Cross-validation", blank(why if lab.stages().last else "There is no split to prune."), deeper)]
    about = note(
        f"★ is the smallest tree within one standard error of the least error, in {len(found.by_fold)} folds.",
        " Those grow without your own splits." * bool(lab.edits),
    )
    choices = tag("div.padded", join(lab.pruning().choices(found), about))
    return [Tile("Error against α", lab.pruning().chart(found), None, 1.6, False), Tile("Choose", choices, deeper)]


def rule_tiles(lab: TreeState) -> list[Tile]:
    listed = rules_table(lab.graph(), lab.target_name, lab.selected)
    return [Tile("Rules", listed, button("Download all", "download", RULES_FILE))]
