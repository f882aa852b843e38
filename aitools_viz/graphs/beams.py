"""The models that a search kept, as a tree that grows from left to right."""

from collections.abc import Hashable, Sequence

from aitools_viz.core.compositional.search import Step
from aitools_viz.graphs.lettering import text_width
from aitools_viz.graphs.marks import Mark, Text
from aitools_viz.graphs.naming import Naming
from aitools_viz.graphs.palette import Key
from aitools_viz.graphs.scene import Edge, Node, Region, Scene, bounds_of, edge_id
from aitools_viz.graphs.search_tables import criterion_text

_MOST_NODES = 400
_HEIGHT, _LINE, _LINK = 42, 50, 26


def member_id(row: int, rank: int) -> str:
    return f"{row}#{rank}"


def beam_scene(
    steps: Sequence[Step], naming: Naming, criterion: str, best: tuple[int, int], at: int, most_rows: int
) -> Scene:
    """A column for each row, best on top. Of a long or large beam it has the rows around `at`.

    A model shows the edge that was cut to make it, and the score that ranked it.
    """
    count = min(most_rows, max(2, _MOST_NODES // max(len(step.beam) for step in steps)))
    first = max(0, min(at + 1 - count // 2, len(steps) - count))
    shown, nodes, edges = range(first, min(first + count, len(steps))), {}, []
    for row in shown:
        heirs = {visit.move.parent for step in steps[row + 1 : row + 2] for visit in step.beam if visit.move}
        for rank, visit in enumerate(steps[row].beam):
            move, value = visit.move, getattr(visit.scores, criterion)
            title = "start" if move is None else ("–" if move.adds else " ⊥ ").join(naming.short[j] for j in move.pair)
            is_best, is_dropped = (row, rank) == best, bool(heirs) and rank not in heirs
            lines = [
                Text(0, -9, "★ " * is_best + title, 15, "good" if is_best else "muted" if is_dropped else "ink", True),
                Text(0, 10, f"{value:.5f}" if criterion == "kl" else criterion_text(value), 14, "muted"),
            ]
            scores = f"KL {visit.scores.kl:.5f}, df {visit.scores.df:,}, BIC {visit.scores.bic:,.1f}"
            tip = "\n".join(filter(None, [f"Row {row + 1}, #{rank + 1}", naming.structure(visit.sets), scores]))
            width = max(text_width(line.text, line.size, line.bold) for line in lines) + 8
            nodes[row, rank] = Node(member_id(row, rank), width, _HEIGHT, lines, tip, dashed=is_dropped, y=rank * _LINE)
    labels: list[Mark] = []
    left = 0.0
    for row in shown:
        column = [nodes[row, rank] for rank in range(len(steps[row].beam))]
        width = max(node.width for node in column)
        labels.append(Text(left + width / 2, -_HEIGHT / 2 - 11, f"row {row + 1}", 14, "muted"))
        for node, visit in zip(column, steps[row].beam, strict=True):
            node.x, node.width = left + width / 2, width
            if visit.move and row > first:
                parent, middle = nodes[row - 1, visit.move.parent], left - _LINK / 2
                points = [(left - _LINK, parent.y), (middle, parent.y), (middle, node.y), (left, node.y)]
                edges.append(Edge(parent.id, node.id, thickness=2, points=points))
        left += width + _LINK
    labels += [Text(-6, rank * _LINE, f"#{rank + 1}", 14, "muted", anchor="end") for rank in {own for _, own in nodes}]
    _, top, right, bottom = bounds_of(list(nodes.values()), margin=6)
    legend = [Key("no model comes from it", "line", "dashed")] * any(node.dashed for node in nodes.values())
    return Scene(list(nodes.values()), edges, (-40, top - 18, right, bottom), "beam", [Region("axes", labels)], legend)


def lineage(steps: Sequence[Step], row: int, rank: int) -> dict[Hashable, float]:
    """The ids of the models and the edges that lead to one model."""
    lit: dict[Hashable, float] = {member_id(row, rank): 1}
    while move := steps[row].beam[rank].move:
        child, row, rank = member_id(row, rank), row - 1, move.parent
        lit |= {member_id(row, rank): 1, edge_id(member_id(row, rank), child): 1}
    return lit
