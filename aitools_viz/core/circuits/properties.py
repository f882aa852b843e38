"""Scopes, and the structural properties of a circuit, each with the node at fault and the reason.

A sum-split counts as a sum, and the variable that it tests is in its scope, as it is after expansion.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from aitools_viz.core.circuits.arrays import CircuitArrays
from aitools_viz.core.circuits.boxes import (
    INDICATORS_DISAGREE,
    MAY_OVERLAP,
    OUTSIDE_GUARD,
    WEIGHED_TWICE,
    Boxes,
    find_faults,
    narrow,
)
from aitools_viz.core.circuits.kinds import IS_INNER, IS_LEAF, PRODUCT, SUM_SPLIT
from aitools_viz.core.compiling.kernel import kernel
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.thresholds import range_text
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.reporting import track
from aitools_viz.core.wording import listing, rounded

_TOLERANCE = 1e-5
"""Enough for weights that were written with six digits."""

_INCONSISTENCIES = {
    WEIGHED_TWICE: "Product {node} has {name!r} in several children that are not indicators.",
    OUTSIDE_GUARD: "Product {node} has an indicator of {name!r} that cuts off part of its sibling's support.",
    INDICATORS_DISAGREE: "Product {node} has indicators of {name!r} that disagree.",
}


@dataclass(frozen=True)
class Verdict:
    """Whether a property holds, or None if that is undecided. Unless it holds, `node` is where to look."""

    holds: Any
    reason: str
    node: int | None = None


class Scopes:
    """The variables of every node, from one pass over the circuit. All answers are positions in the schema."""

    def __init__(self, arrays: CircuitArrays) -> None:
        self._arrays = arrays
        # Only inner nodes are stored: a wide table has many variables, but then nearly all nodes are leaves.
        is_inner = IS_INNER[arrays.kind]
        self._place = np.where(is_inner, is_inner.cumsum(dtype=np.int32) - 1, -1)
        self._bits = np.zeros((is_inner.sum(), arrays.variable.max() // 64 + 1), np.uint64)
        self.first_unsmooth, self.first_sharing = _find_scopes(
            arrays.kind, arrays.variable, arrays.edge_start, arrays.children, self._place, self._bits
        )

    def of(self, node: int) -> list[int]:
        if self._place[node] < 0:
            return [int(self._arrays.variable[node])]
        octets = self._bits[self._place[node]].astype("<u8").view(np.uint8)
        return np.unpackbits(octets, bitorder="little").nonzero()[0].tolist()

    def shared(self, node: int) -> list[int]:
        """The variables that several children of a product have."""
        return np.flatnonzero(self._holders(node) > 1).tolist()

    def uneven(self, node: int) -> list[int]:
        """The variables that some children of a sum have, but not all."""
        return np.flatnonzero(self._holders(node) % len(self._arrays.children_of(node))).tolist()

    def _holders(self, node: int) -> np.ndarray:
        return np.bincount(np.array([j for child in self._arrays.children_of(node) for j in self.of(child)], int))


def check_smoothness(arrays: CircuitArrays, schema: Schema) -> Verdict:
    """The children of each sum have the same variables."""
    scopes = Scopes(arrays)
    if (node := scopes.first_unsmooth) < 0:
        return Verdict(True, "The children of every sum have the same variables.")
    names = listing((schema.names[j] for j in scopes.uneven(node)), 5)
    return Verdict(False, f"Only some children of sum {node} have {names}.", node)


def check_decomposability(arrays: CircuitArrays, schema: Schema) -> Verdict:
    """The children of each product have no variable in common."""
    scopes = Scopes(arrays)
    if (node := scopes.first_sharing) < 0:
        return Verdict(True, "No two children of a product share a variable.")
    names = listing((schema.names[j] for j in scopes.shared(node)), 5)
    return Verdict(False, f"The children of product {node} share {names}.", node)


def check_consistency(arrays: CircuitArrays, schema: Schema) -> Verdict:
    """Of the children of a product that share a variable, all but one are indicators that are 1 on its support."""
    if Scopes(arrays).first_sharing < 0:
        return Verdict(True, "No two children of a product share a variable, so none can disagree.")
    faults, culprits = find_faults(arrays, schema)
    for node in np.flatnonzero((faults > 0) & (faults != MAY_OVERLAP))[:1].tolist():
        return Verdict(False, _INCONSISTENCIES[faults[node]].format(node=node, name=schema.names[culprits[node]]), node)
    return Verdict(True, "Products share variables only with indicators that are 1 wherever their sibling is not 0.")


def check_normalization(arrays: CircuitArrays, schema: Schema) -> Verdict:
    """The weights of each sum add up to 1."""
    inner = np.flatnonzero(IS_INNER[arrays.kind])
    totals = np.add.reduceat(arrays.weights, arrays.edge_start[inner])
    for at in np.flatnonzero((arrays.kind[inner] != PRODUCT) & ~(np.abs(totals - 1) <= _TOLERANCE))[:1]:
        return Verdict(False, f"The weights of sum {inner[at]} add up to {rounded(totals[at], 6)}.", int(inner[at]))
    return Verdict(True, "The weights of every sum add up to 1.")


def check_determinism(arrays: CircuitArrays, schema: Schema, effort: int = 100_000) -> Verdict:
    """For any complete row, at most one child of each sum is not 0.

    In general that is as hard as satisfiability. Children whose boxes are apart settle most sums. For the others we
    search for a row that two children accept, and give up after visiting `effort` nodes.
    """
    boxes, undecided = Boxes.of(arrays, schema), None
    doubtful = np.flatnonzero(find_faults(arrays, schema)[0] == MAY_OVERLAP)[::-1]
    pairs = ((int(node), pair) for node in doubtful for pair in combinations(arrays.children_of(node).tolist(), 2))
    for node, pair in track(pairs, "Looking for an overlap"):
        # One hard pair must not use up what would find an easy overlap elsewhere.
        allowance = effort // 2
        if not allowance:
            undecided = node if undecided is None else undecided
            break
        for visits, box in enumerate(_search(arrays, boxes, pair), start=1):
            effort -= 1
            if box is not None:
                where = _describe(box, boxes, schema)
                return Verdict(False, f"Children {pair[0]} and {pair[1]} of sum {node} are both above 0 {where}.", node)
            if visits > allowance:
                undecided = node if undecided is None else undecided
                break
    if undecided is None:
        return Verdict(True, "No row makes two children of a sum non-zero.")
    reason = f"Undecided: no row was found that two children of sum {undecided} accept, but there are too many to try."
    return Verdict(None, reason, undecided)


class Property(NamedTuple):
    definition: str
    check: Callable[[CircuitArrays, Schema], Verdict]


PROPERTIES = {
    "smooth": Property("The children of each sum have the same variables.", check_smoothness),
    "decomposable": Property("The children of each product have no variable in common.", check_decomposability),
    "consistent": Property(
        "Where a product's children share a variable, all but one are indicators that are 1 on that one's support.",
        check_consistency,
    ),
    "deterministic": Property("For any complete row, at most one child of each sum is not 0.", check_determinism),
    "normalized": Property("The weights of each sum add up to 1.", check_normalization),
}


def _search(arrays: CircuitArrays, boxes: Boxes, pair: tuple[int, int]) -> Iterator[np.ndarray | None]:
    """Backtrack over the choices at sums. Yield None for each node visited, and a box in which both are not 0."""
    # What is still to satisfy is a linked list of (node, side, rest), which the alternatives share.
    # They share the box too: going back to a choice undoes what has narrowed it since.
    box, narrowed = boxes.everything.copy(), list[tuple[slice, np.ndarray]]()
    choices: list[tuple[int, Any]] = [(0, (pair[0], None, (pair[1], None, None)))]
    while choices:
        kept, goals = choices.pop()
        while len(narrowed) > kept:
            places, before = narrowed.pop()
            box[places] = before
        while goals:
            yield None
            node, side, goals = goals
            kind = arrays.kind[node]
            if side is not None or IS_LEAF[kind]:
                places = slice(*boxes.starts[arrays.variable[node] :][:2])
                narrowed.append((places, box[places].copy()))
                if not narrow(boxes, node, side or 0, box)[0]:
                    break
            elif kind == PRODUCT:
                # Leaves end up in front, so that a guard fails before its sibling is explored.
                for child in sorted(arrays.children_of(node).tolist(), key=lambda child: IS_LEAF[arrays.kind[child]]):
                    goals = (child, None, goals)
            else:
                for position, child in enumerate(arrays.children_of(node).tolist()):
                    rest = (child, None, goals)
                    choices.append((len(narrowed), (node, position, rest) if kind == SUM_SPLIT else rest))
                break
        else:
            yield box.copy()


def _describe(box: np.ndarray, boxes: Boxes, schema: Schema) -> str:
    conditions = []
    for variable, own in zip(schema, np.split(box, boxes.starts[1:-1]), strict=True):
        if not isinstance(variable, ContinuousVariable):
            if not own.all():
                conditions.append(f"{variable.name} = {variable.text(int(own.argmax()))}")
        elif -own[0] > variable.low or own[1] < variable.high:
            low, high = -own[0] if -own[0] > variable.low else -np.inf, own[1] if own[1] < variable.high else np.inf
            conditions.append(range_text(variable, low, high))
    more = f" and {len(conditions) - 3} more conditions hold" if len(conditions) > 4 else ""
    return (
        f"where, for example, {', '.join(conditions[:3] if more else conditions)}{more}"
        if conditions
        else "for every row"
    )


@kernel
def _find_scopes(
    kind: np.ndarray,
    variable: np.ndarray,
    edge_start: np.ndarray,
    children: np.ndarray,
    place: np.ndarray,
    bits: np.ndarray,
) -> tuple[int, int]:
    """Fill `bits`, and give the first sum that is not smooth and the first product that is not decomposable, or -1.

    Twin: `tests/reference/circuit_properties.py::scope`.
    """
    unsmooth = sharing = -1
    for node in range(len(kind)):
        for word in range(bits.shape[1] if place[node] >= 0 else 0):
            union = np.uint64(0)
            for edge in range(edge_start[node], edge_start[node + 1]):
                child = children[edge]
                own = bits[place[child], word] if place[child] >= 0 else _bit(variable[child], word)
                if kind[node] == PRODUCT:
                    if sharing < 0 and own & union:
                        sharing = node
                elif unsmooth < 0 and edge > edge_start[node] and own != union:
                    unsmooth = node
                union |= own
            bits[place[node], word] = union | _bit(variable[node], word)
    return unsmooth, sharing


@kernel
def _bit(variable: int, word: int) -> np.uint64:
    """Twin: `tests/reference/circuit_properties.py::scope`."""
    return np.uint64(variable >> 6 == word) << np.uint64(variable & 63)
