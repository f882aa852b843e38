"""The user's own splits and prunings, in terms that outlive other edits, other settings and other columns."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.trees.estimators import fit_of
from aitools_viz.core.trees.grower import Grower
from aitools_viz.core.trees.splits import Split
from aitools_viz.core.trees.tree import (
    BOTH_SIDES,
    LEAF,
    LEFT_SIDE,
    RIGHT_SIDE,
    SINGLE,
    SUBSET,
    THRESHOLD,
    Tree,
    path_to,
)

SIDES = {LEFT_SIDE: "left", RIGHT_SIDE: "right"}


class Edit(NamedTuple):
    step: int
    """After how many steps it is made, or as soon after that as its node is there."""
    path: str
    """From the root to its node, such as "LR"."""
    variable: str | None = None
    """None for a pruning."""
    test: float | str | tuple[str, ...] | None = ()
    """An encoded threshold, a label, a subset of labels, or None to part the holes from the values."""
    holes: int = BOTH_SIDES

    @classmethod
    def of(cls, step: int, tree: Tree, node: int, split: Split | None, schema: Schema) -> "Edit":
        path = "".join("L" if child == tree.left[parent] else "R" for parent, child in pairwise(path_to(tree, node)))
        if split is None:
            return cls(step, path)
        variable = schema[split.variable]
        if split.parts_holes(schema):
            return cls(step, path, str(variable.name), None)
        labels = variable.text(split.value) if split.kind == SINGLE else tuple(map(variable.text, split.codes))
        test = float(split.value) if split.kind == THRESHOLD else labels
        return cls(step, path, str(variable.name), test, split.holes)

    def split(self, schema: Schema) -> Split | None:
        if self.variable is None:
            return None
        names = list(map(str, schema.names))
        if self.variable not in names:
            raise ValueError("The tree no longer has that variable.")
        if self.test is None:
            return Split.of_holes(schema, names.index(self.variable))
        split = self._on_values(schema, names.index(self.variable))
        return replace(split, holes=self.holes if self.holes in SIDES else BOTH_SIDES)

    def _on_values(self, schema: Schema, position: int) -> Split:
        variable = schema[position]
        if isinstance(variable, ContinuousVariable) and isinstance(self.test, float):
            return Split(THRESHOLD, position, self.test)
        labels = list(map(variable.text, range(variable.size)))
        if isinstance(self.test, str) and self.test in labels:
            return Split(SINGLE, position, float(labels.index(self.test)))
        if isinstance(self.test, tuple) and labels:
            return Split(SUBSET, position, codes=tuple(code for code, text in enumerate(labels) if text in self.test))
        raise ValueError("That variable no longer has such values.")

    def words(self) -> str:
        where = ", then ".join({"L": "left"}.get(side, "right") for side in self.path)
        what = "pruning" if self.variable is None else f"split on {self.variable}"
        return f"Your {what} ({where or 'at the root'})"


class Made(NamedTuple):
    """An edit as the grower took it."""

    step: int
    node: int
    split: Split | None

    def call(self, schema: Schema) -> str:
        """As the user would type it after `grower.`."""
        if (split := self.split) is None:
            return f"prune({self.node})"
        variable = schema[split.variable]
        if split.parts_holes(schema):
            return f"step({self.node}, {(variable.name, None)!r})"
        test: Any
        if isinstance(variable, ContinuousVariable):
            test = variable.text(split.value) if variable.is_coded else split.value
        else:
            labels = variable.labels
            test = labels[int(split.value)] if split.kind == SINGLE else [labels[code] for code in split.codes]
        side = [SIDES[split.holes]] if split.holes in SIDES else []
        return f"step({self.node}, {(variable.name, test, *side)!r})"


def make_edits(grower: Grower, edits: Iterable[Edit]) -> tuple[dict[Edit, Made], dict[Edit, str]]:
    """Those that were made, and for each of the others why not."""
    made: dict[Edit, Made] = {}
    refused: dict[Edit, str] = {}
    fit, earliest = fit_of(grower.model), 0
    for edit in edits:
        try:
            split = edit.split(fit.schema)
            if fit.predicted is None and split is not None and split.holes != BOTH_SIDES:
                raise ValueError("A density tree has no sides for holes.")
            grower.seek(max(edit.step, earliest))
            node, step = _reach(grower, edit.path), len(grower.history)
            _make(grower, node, split)
            made[edit], earliest = Made(step, node, split), step + 1
        except ValueError as problem:
            refused[edit] = str(problem)
    return made, refused


def _reach(grower: Grower, path: str) -> int:
    """Step on until the node at the end of a path is there."""
    node = 0
    for side in path:
        while node in grower.todo:
            grower.step()
        tree = fit_of(grower.model).tree
        if tree.kind[node] == LEAF:
            raise ValueError("The tree no longer has that node.")
        node = int(tree.left[node]) + (side != "L")
    return node


def _make(grower: Grower, node: int, split: Split | None) -> None:
    try:
        grower.prune(node) if split is None else grower.step(node, split)
    except ValueError:
        raise ValueError("It would now leave one side without rows.") from None
