"""A forest's trees as small pictures, a page of them at a time."""

from weakref import WeakKeyDictionary

from markupsafe import Markup

from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.tree import Tree
from aitools_viz.core.wording import counted
from aitools_viz.graphs.trees import TreeGraph
from aitools_viz.labs.base.views import Tile
from aitools_viz.labs.html.markup import button, drawing, join, tag

_A_PAGE = 60
_drawn: WeakKeyDictionary[Tree, Markup] = WeakKeyDictionary()


def thumbnail_tile(fit: Fit, last: int, chosen: int) -> Tile:
    """Of the trees up to `last`."""
    first = chosen - chosen % _A_PAGE
    pages = [
        button(sign, "open_tree", start, disabled=not 0 <= start <= last, aria_label=label)
        for sign, start, label in (("‹", first - _A_PAGE, "Earlier trees"), ("›", first + _A_PAGE, "Later trees"))
    ]
    return Tile(
        "Click a tree to open it", _grid(fit, last, chosen, True), join(pages) if last >= _A_PAGE else None, 1.25
    )


def growing_tiles(fit: Fit) -> list[Tile]:
    last = len(fit.trees) - 1
    return [Tile("Each tree grows on its own sample of the rows", _grid(fit, last, last, False))]


def _grid(fit: Fit, last: int, chosen: int, is_live: bool) -> Markup:
    first, cells = chosen - chosen % _A_PAGE, []
    for index, tree in enumerate(fit.trees[first : min(first + _A_PAGE, last + 1)], start=first):
        if tree not in _drawn:
            _drawn[tree] = drawing(TreeGraph(tree, fit).thumbnail(62, 38), 62, 38)
        cells.append(
            tag(
                "div.cell.current" if index == chosen else "div.cell",
                tag("div.muted", index + 1),
                _drawn[tree],
                action=("open_tree", index) if is_live else None,
                title=counted(len(tree), "node"),
                role="button" if is_live else "img",
                aria_label=f"Tree {index + 1}",
            )
        )
    return tag("div.padded", tag("div.grid", cells, style="--cell:74px;line-height:1"))
