"""The picture, the sentence and the inspector of a tree's conversion."""

from collections.abc import Hashable
from dataclasses import replace

from markupsafe import Markup

from aitools_viz.core.circuits import kinds
from aitools_viz.core.trees.training import TrainingSet
from aitools_viz.core.wording import counted, from_log
from aitools_viz.graphs.conversion import FORMS, Conversion, View, parsed
from aitools_viz.graphs.folding import Folding
from aitools_viz.graphs.lettering import shorten
from aitools_viz.graphs.outcomes import Classes, Crowds, Numbers
from aitools_viz.graphs.scene import Focus
from aitools_viz.labs.base.memory import derived
from aitools_viz.labs.base.views import Picture, Steps
from aitools_viz.labs.circuit.inspector import badges, node_details
from aitools_viz.labs.conversion.fitted import fitted_distributions
from aitools_viz.labs.conversion.state import SIDE_BY_SIDE, Converting, evaluation, shares, verdicts
from aitools_viz.labs.html.markup import bold, button, join, note, pseudocode, tag
from aitools_viz.labs.panels.evidence import given

_LINES = (
    "for each node u of the tree",
    "  a split: a sum, weighted by its rows",
    "  a leaf: a product of distributions",
    "for each edge u → v of a sum",
    "  u → product(indicator, v)",
)
_SAYS = {Classes: "which class a row has", Numbers: "which number a row has", Crowds: "which rows are alike"}
_WIDTHS = {SIDE_BY_SIDE: 1270, "generative": 930, "expanded": 930}
"""What the stage holds at a size that reads from the back of a room."""


def steps(lab: Converting) -> Steps:
    step, last = lab.converting.at(lab), lab.conversion().last
    return Steps(step, last, f"step {step:,} of {last:,}")


def picture(lab: Converting, key: str) -> Picture:
    conversion, panel, shown = lab.conversion(), lab.converting, lab.shown_view
    forms, step, (node, form, part) = (
        [*FORMS] if shown == SIDE_BY_SIDE else [shown],
        panel.at(lab),
        panel.selection(lab),
    )
    # A value means something only once all below it is made.
    ends = {"generative": conversion.size, "expanded": conversion.last}
    found = {own: evaluation(lab, own) for own in forms if step >= ends.get(own, conversion.last + 1)}
    values = {own: (lambda at, walk=walk: from_log(walk.values[at], 2)) for own, walk in found.items() if walk}
    folding = lab.folds.within(Folding(columns=8, levels=4), panel.wanted_open(lab))
    view = View(forms, folding, step, values, conversion.root_name(given(lab)), given(lab))  # type: ignore[arg-type]
    scene = replace(conversion.scene(conversion.fitted(view, _WIDTHS[shown])), key=f"{key} {shown}")
    # A split stands out with its guards, and a guard with its indicator.
    tops = {f"tree:{node}:", *(own.id(own.tops[node]) for own in map(conversion.circuit, forms))}
    guards = [conversion.guard_of(child) for child in conversion.tree.children(node)] if "expanded" in forms else []
    is_top = part == conversion.circuit(form).tops[node]
    guards = guards if is_top else [part] * (form == "expanded" and node > 0 and part == conversion.guard_of(node))
    linked = tops | {conversion.expanded.id(own) for guard in guards for own in (guard - 1, guard)}
    lit: dict[Hashable, float] = {}
    for own in scene.nodes:
        if own.id in linked:
            own.fill, lit[own.id] = "wash", 1.0
    way = shares(lab) or dict.fromkeys([node, *conversion.tree.ancestors(node)], 0.6)
    lit |= {edge.id: way[end] for edge in scene.edges if (end := _end_of(conversion, edge.target)) in way}
    selected = conversion.circuit(form).id(part)
    selected = selected if any(own.id == selected for own in scene.nodes) else f"tree:{node}:"
    is_faulty = panel.badge is not None and verdicts(lab, form)[panel.badge].holds is False
    return Picture(scene, Focus(selected, lit, faulty=[selected] * is_faulty), ("select_part",), ("fold_part",))


def _end_of(conversion: Conversion, part: Hashable) -> int | None:
    """The node of the tree that an edge into this part is on the way to."""
    form, node, rest = parsed(part)
    if not rest.isdecimal() or int(rest) == conversion.circuit(form).tops[node]:
        return None if rest.startswith("more") else node
    return next((child for child in conversion.tree.children(node) if conversion.guard_of(child) == int(rest)), None)


def sentence(lab: Converting) -> Markup:
    conversion, panel = lab.conversion(), lab.converting
    step, (node, form, _) = panel.at(lab), panel.selection(lab)
    if lab.shown_view == SIDE_BY_SIDE and (
        (panel.converted is not None and lab.node is None) or step < conversion.last
    ):
        return _step_sentence(conversion, step)
    if (walk := evaluation(lab, form)) is not None:
        root, words = walk.arrays.root, lab.conditioning.briefly(420)
        what = (
            "a probability"
            if conversion.root_name(given(lab))[0] == "P"
            else "a density, since a number is given exactly"
        )
        value = bold(from_log(walk.values[root]))
        return join("Given ", words, f", the root has {walk.formula(root)} = ", value, f". That is {what}.")
    return _became(conversion, node, form == "expanded")


def _step_sentence(conversion: Conversion, step: int) -> Markup:
    tree, node = conversion.tree, conversion.node_at(step)
    if not step:
        sizes = f"{counted(conversion.size // 2, 'split')} and {counted(conversion.size // 2 + 1, 'leaf', 'leaves')}"
        says = _SAYS[type(tree.outcome)]
        return join(f"The tree has {sizes}. It says {says}, but not which rows are likely.")
    if step <= conversion.size:
        return _became(conversion, node, False)
    if not node:
        return join("The generative tree is a distribution. In a copy of it, the tests now become indicators.")
    parent = int(tree.parents[node])
    test = f"[{_name(conversion, parent)} {tree.conditions(parent)[tree.children(parent).index(node)]}]"
    ending = " Only sums, products and leaves are left." * (step == conversion.last)
    weight = f"{tree.totals[node] / tree.totals[parent]:.2f}"
    return join(
        f"The edge to node {node} keeps its weight {weight}, and now leads to ", bold(test), f" × node {node}.", ending
    )


def _became(conversion: Conversion, node: int, is_expanded: bool) -> Markup:
    tree, own = conversion.tree, conversion.generative
    top, rows = int(own.tops[node]), counted(tree.totals[node], "row")
    if not tree.children(node):
        children = own.arrays.children_of(top)
        if kinds.IS_LEAF[own.arrays.kind[children]].all():
            what = f"a product of {len(children)} distributions"
            return join(
                f"Leaf {node} became ", bold(what), f", one for each variable, fitted to its {rows} within its box."
            )
        what = f"a LearnSPN circuit of {counted(own.graph.size_below(top) + 1, 'node')}"
        return join(f"Leaf {node} became ", bold(what), f", fitted to its {rows}.")
    left, right = (join(*_weight(conversion, child)) for child in tree.children(node))
    if is_expanded:
        guards = f". An indicator on {_name(conversion, node)} guards each."
        return join(f"Node {node} became a sum over two products, weighted ", left, " and ", right, guards)
    how = f"Node {node} became a sum-split: it still tests {_name(conversion, node)}, and weighs its sides "
    return join(how, left, " and ", right, ".")


def _weight(conversion: Conversion, node: int) -> tuple[str, Markup]:
    own, whole = conversion.tree.totals[[node, conversion.tree.parents[node]]]
    return f"{own:,.0f}/{whole:,.0f} = ", bold(f"{own / whole:.2f}")


def _name(conversion: Conversion, node: int) -> str:
    schema = conversion.tree.schema
    return shorten(str(schema[conversion.tree.tree.variable[node]].name), 240, among=schema.names)


def algorithm(lab: Converting) -> Markup:
    conversion, step = lab.conversion(), lab.converting.at(lab)
    node, tree = conversion.node_at(step), conversion.tree
    values: dict[int, object] = {}
    if lab.converting.converted is None:
        values = dict.fromkeys(range(5), "")
    elif step > conversion.size:
        values = dict.fromkeys(range(4), "") | ({3: f"{tree.parents[node]} → {node}", 4: ""} if node else {})
    elif step:
        weights = ", ".join(f"{tree.totals[child] / tree.totals[node]:.2f}" for child in tree.children(node))
        values = {0: f"u = {node}", 1 if weights else 2: weights}
    return pseudocode(
        "§8.1 and §8.2: from tree to circuit",
        _LINES,
        values,
        None if lab.converting.converted is None else max(values, default=0),
    )


def inspector(lab: Converting, training: TrainingSet | None, has_forest: bool) -> Markup:
    conversion, panel = lab.conversion(), lab.converting
    (node, form, part), step = panel.selection(lab), panel.at(lab)
    own, is_complete = (
        conversion.circuit(form),
        step == conversion.last or (form == "generative" and step >= conversion.size),
    )
    ways = [button("Open on the Circuit page", "open_circuit", False)]
    ways += [button("The whole forest", "open_circuit", True, title="Open it on the Circuit page")] * has_forest
    head = join(badges(verdicts(lab, form), panel.badge), tag("div.row", ways)) if is_complete else None
    if step <= conversion.rank[node]:
        return join(tag("h3", f"Node {node}"), note("It is not converted yet. Step on to see what it becomes."))
    walk = evaluation(lab, form) if is_complete else None
    if part != own.tops[node]:
        details = node_details(own.graph, part, None, walk, "select_within")
        return join(head, details, note(f"It is part of what node {own.arrays.origin[part]} became."))
    children, rows = conversion.tree.children(node), counted(conversion.tree.totals[node], "row")
    title = tag(
        "h3",
        f"Node {node}: {own.nodes.title(part).split(' of ')[0].split(' on ')[0].lower()}",
        tag("span.muted", f" {rows}"),
    )
    tests = conversion.tree.conditions(node, 130) if children else ()
    lines = [
        tag("div", f"w({test}) = ", *_weight(conversion, child)) for test, child in zip(tests, children, strict=True)
    ]
    lines += [tag("div", f"{walk.formula(part)} = ", bold(from_log(walk.values[part])))] if walk else []
    return join(head, title, tag("div.formula", lines) if lines else None, _fitted(lab, conversion, node, training))


@derived()
def _fitted(lab: Converting, conversion: Conversion, node: int, training: TrainingSet | None) -> Markup:
    return fitted_distributions(conversion, node, training)
