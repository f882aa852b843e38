"""The nodes of a circuit in the C++ aitools library's format, mended where its six digits leave no distribution."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.arrays import CircuitArrays, CircuitBuilder
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.reporting import notify, track
from aitools_viz.core.storage.aitools_text import Record, Records
from aitools_viz.core.storage.archive import damaged
from aitools_viz.core.storage.circuits import check_circuit
from aitools_viz.core.wording import counted

_STD_FLOOR = 1e-3
_NO_SPREAD = 1e-300
"""For a σ of 0 the library may write the least normal float."""
_FITTED = (kinds.CATEGORICAL, kinds.NORMAL, kinds.TRUNCATED_NORMAL)
_NODE = re.compile(r"([^\[]*)\[([^\]]*)\]\s*(.*)")
_LIST = re.compile(r"\[([^\]]*)\]")
_SPLIT = re.compile(r"(\[[^\]]*\])\s*(Threshold|Single|Subset)Split\(([^,]*),([^)]*)\)")
_NORMALS = {"normal": (kinds.NORMAL, 2), "truncated_normal": (kinds.TRUNCATED_NORMAL, 4)}
_INDICATORS = {
    "less": (kinds.LESS, "Threshold"),
    "greater_equal": (kinds.GREATER_EQUAL, "Threshold"),
    "equal": (kinds.EQUAL, "Single"),
    "equal_to": (kinds.EQUAL, "Single"),
    "not_equal": (kinds.NOT_EQUAL, "Single"),
    "not_equal_to": (kinds.NOT_EQUAL, "Single"),
    "subset": (kinds.SUBSET, "Subset"),
}
_SIDES = {"Threshold": "less", "Single": "equal", "Subset": "subset"}
_KEYS = ("sum", "sum_split", "product", "categorical", *_NORMALS, *_INDICATORS)

_Domain = dict[int, np.ndarray]


class _Node(NamedTuple):
    line: int
    kind: int
    variable: int = -1
    parameters: tuple[float, ...] = ()
    children: tuple[int, ...] = ()
    weights: tuple[float, ...] = ()


def parse_circuit(records: Records, count: int, schema: Schema) -> CircuitArrays:
    """The next `count` records, which are the last. A node that is 0 everywhere is held as None, and left out."""
    nodes: dict[int, _Node | None] = {}
    sizes, orphans, slivers = schema.sizes.tolist(), {}, 0
    for _ in range(count):
        record = records.take(*_KEYS)
        name, below, rest = record.parts(_NODE, "id [children] parameters")
        own, children = record.whole(name), tuple(record.wholes(below))
        record.require(own not in nodes, "have an id of its own")
        record.require(all(child in nodes for child in children), "come after its children")
        if record.key in ("sum", "sum_split", "product"):
            node = _inner(record, children, rest, sizes)
        else:
            record.require(not children, "have no children")
            node = _leaf(record, record.key, *rest.replace("\t", " ").partition(" ")[::2], sizes)
        records.spend(len(node.parameters) if node.kind in (kinds.SUBSET, kinds.SUM_SPLIT) else 0)
        # Two thresholds can round to one number, which leaves nothing between them.
        is_sliver = node.kind == kinds.TRUNCATED_NORMAL and node.parameters[2] == node.parameters[3]
        nodes[own], slivers, orphans[own] = (
            None if is_sliver else _pruned(node, nodes),
            slivers + is_sliver,
            record.line,
        )
        for child in children:
            orphans.pop(child, None)
    records.finish()
    if orphans.pop(0, None) is None:
        raise damaged("its root must be node 0")
    for line in orphans.values():
        raise damaged(f"line {line} must lie below node 0")
    if nodes[0] is None:
        raise damaged("the circuit is 0 everywhere")
    unfitted = _fill_unfitted(nodes, sizes)
    arrays, lines = _build(nodes)
    widened = _widen(arrays, len(schema))
    check_circuit(arrays, schema, lambda node: f"line {lines[node]}")
    if slivers:
        notify(f"Left out {counted(slivers, 'leaf', 'leaves')} whose range is empty at the file's six digits.")
    if unfitted:
        notify(
            f"The file has nan in {counted(unfitted, 'leaf', 'leaves')}, whose rows all lacked the variable. "
            "Each now has the variable's distribution in the other leaves, within its own branch."
        )
    thresholds = [n.parameters[0] for n in nodes.values() if n and n.kind in (kinds.LESS, kinds.GREATER_EQUAL)]
    if thresholds and all(threshold.is_integer() for threshold in thresholds):
        notify(
            "The C++ library cuts thresholds to integers when it expands a circuit, so a value between a true "
            "threshold and its integer gets no mass from that branch. Load the circuit unexpanded, and expand it here."
        )
    if widened:
        notify(f"σ was 0 in {counted(widened, 'leaf', 'leaves')}. It is now {_STD_FLOOR:g} of the variable's largest.")
    return arrays


def _inner(record: Record, children: tuple[int, ...], rest: str, sizes: list[int]) -> _Node:
    record.require(children, "have children")
    if record.key == "product":
        record.require(not rest, "end after its children")
        return _Node(record.line, kinds.PRODUCT, children=children)
    if record.key == "sum":
        return _Node(record.line, kinds.SUM, children=children, weights=_weights(record, rest, len(children)))
    match = _SPLIT.fullmatch(rest)
    record.require(match and len(children) == 2, "read 'sum_split: id [left right] [weights] split'")
    assert match is not None
    test = _leaf(record, _SIDES[match[2]], match[3], match[4], sizes)
    weights = _weights(record, match[1], 2)
    return _Node(record.line, kinds.SUM_SPLIT, test.variable, (test.kind, *test.parameters), children, weights)


def _leaf(record: Record, key: str, position: str, rest: str, sizes: list[int]) -> _Node:
    j = record.whole(position, len(sizes))
    if key == "categorical":
        record.require(sizes[j], f"not give x{j} labels, since it is continuous")
        return _Node(record.line, kinds.CATEGORICAL, j, _listed(record, rest.strip(), sizes[j]))
    if key in _NORMALS:
        kind, count = _NORMALS[key]
        parameters = tuple(record.numbers(rest, count, undefined=2))
        return (
            _Node(record.line, kinds.CATEGORICAL, j, (1.0,))
            if sizes[j] == 1
            else _Node(record.line, kind, j, parameters)
        )
    kind, test = _INDICATORS[key]
    condition = record.condition(test, rest, j, sizes[j])
    if isinstance(condition, list):
        return _Node(record.line, kinds.SUBSET, j, tuple(flag != (kind == kinds.GREATER_EQUAL) for flag in condition))
    return _Node(record.line, kind, j, (condition,))


def _listed(record: Record, text: str, count: int) -> tuple[float, ...]:
    record.require(_LIST.fullmatch(text), f"have {count} numbers in square brackets")
    return tuple(record.numbers(text[1:-1], count, undefined=count))


def _weights(record: Record, text: str, count: int) -> tuple[float, ...]:
    """A node of no rows has 0 / 0 for its weights, and a weight of 0 itself, so any will do."""
    weights = _listed(record, text, count)
    return (1 / count,) * count if math.isnan(weights[0]) else weights


def _fill_unfitted(nodes: dict[int, _Node | None], sizes: list[int]) -> int:
    """Give each leaf of NaN the mean parameters of its variable's other leaves, and say how many there were."""
    leaves = {own: node for own, node in nodes.items() if node and node.kind in _FITTED}
    unfitted = [own for own, node in leaves.items() if math.isnan(node.parameters[0])]
    if not unfitted:
        return 0
    mass, domains = _descend(nodes, sizes)
    fitted: dict[int, list[int]] = defaultdict(list)
    for own, node in leaves.items():
        if mass[own] > 0 and not math.isnan(node.parameters[0]):
            fitted[node.variable].append(own)

    @cache
    def usual(j: int, is_labelled: bool) -> np.ndarray:
        alike = [own for own in fitted[j] if (leaves[own].kind == kinds.CATEGORICAL) == is_labelled]
        if not alike:
            return np.ones(sizes[j]) if is_labelled else np.array([0.0, 1.0])
        table = np.array([leaves[own].parameters[: None if is_labelled else 2] for own in alike])
        mean = partial(np.average, axis=0, weights=[mass[own] for own in alike])
        if is_labelled:
            return mean(table)
        centre = mean(table[:, 0])
        return np.array([centre, np.sqrt(mean(table[:, 1] ** 2 + (table[:, 0] - centre) ** 2))])

    for own in unfitted:
        node = leaves[own]
        parameters = usual(node.variable, node.kind == kinds.CATEGORICAL)
        if node.kind == kinds.CATEGORICAL:
            domain = domains.get(own, {}).get(node.variable, np.ones(len(parameters), bool))
            parameters = next((p / p.sum() for p in (parameters * domain, 1.0 * domain) if p.any()), parameters)
        nodes[own] = node._replace(parameters=(*parameters.tolist(), *node.parameters[len(parameters) :]))
    return len(unfitted)


def _descend(nodes: dict[int, _Node | None], sizes: list[int]) -> tuple[dict[int, float], dict[int, _Domain]]:
    """The weight that reaches each node, and the labels that the splits and indicators above it leave open."""

    def narrowed(domain: _Domain, j: int, kind: float, parameters: Sequence[float], holds: bool = True) -> _Domain:
        if not sizes[j]:
            return domain
        is_code = np.arange(sizes[j]) == parameters[0]
        flags = np.array(parameters, bool) if kind == kinds.SUBSET else is_code == (kind == kinds.EQUAL)
        return domain | {j: domain.get(j, True) & (flags == holds)}

    mass, domains = defaultdict(float, {0: 1.0}), {0: _Domain()}
    for own, node in reversed(nodes.items()):
        if node is None or own not in domains:
            continue
        domain = domains[own]
        for guard in (nodes[child] for child in node.children if node.kind == kinds.PRODUCT):
            if guard and not guard.children and guard.kind not in _FITTED:
                domain = narrowed(domain, guard.variable, guard.kind, guard.parameters)
        for side, child in enumerate(node.children):
            mass[child] += mass[own] * (node.weights[side] if node.weights else 1.0)
            domains[child] = domain
            if node.kind == kinds.SUM_SPLIT:
                domains[child] = narrowed(domain, node.variable, node.parameters[0], node.parameters[1:], side == 0)
    return mass, domains


def _pruned(node: _Node, nodes: dict[int, _Node | None]) -> _Node | None:
    """The node without its children that are 0 everywhere."""
    if all(nodes[child] for child in node.children):
        return node
    kept = [(child, weight) for child, weight in zip(node.children, node.weights, strict=False) if nodes[child]]
    return _Node(node.line, kinds.SUM, -1, (), *zip(*kept, strict=True)) if kept else None


def _build(nodes: dict[int, _Node | None]) -> tuple[CircuitArrays, list[int]]:
    """The arrays of what is left below the root, and each node's line."""
    needed, kept = {0}, []
    for own, node in reversed(nodes.items()):
        if node and own in needed:
            needed.update(node.children)
            kept.append((own, node))
    builder, ids = CircuitBuilder(), dict[int, int]()
    for own, (_, kind, j, parameters, below, weights) in track(reversed(kept), "Building the circuit", len(kept)):
        children = [ids[child] for child in below]
        if kind == kinds.SUM_SPLIT:
            ids[own] = builder.sum_split(children, weights, int(parameters[0]), j, parameters[1:])
        elif children:
            ids[own] = builder.sum(children, weights) if kind == kinds.SUM else builder.product(children)
        else:
            ids[own] = builder.leaf(kind, j, parameters)
    return builder.finish(), [node.line for _, node in reversed(kept)]


def _widen(arrays: CircuitArrays, variables: int) -> int:
    """Replace each σ of 0, which has no density, and say how many there were."""
    normals = np.flatnonzero(np.isin(arrays.kind, (kinds.NORMAL, kinds.TRUNCATED_NORMAL)))
    at, variable, largest = arrays.parameter_start[normals] + 1, arrays.variable[normals], np.zeros(variables)
    np.maximum.at(largest, variable, arrays.parameters[at])
    is_zero = (arrays.parameters[at] >= 0) & (arrays.parameters[at] < _NO_SPREAD)
    arrays.parameters[at[is_zero]] = _STD_FLOOR * np.where(largest >= _NO_SPREAD, largest, 1.0)[variable[is_zero]]
    return int(is_zero.sum())
