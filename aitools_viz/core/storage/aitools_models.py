"""The C++ aitools library's models as ours. Their variables are x0, x1, …, and their labels the integer codes."""

import re
from typing import Any, NamedTuple

import numpy as np

from aitools_viz.core.circuits.circuit import from_arrays
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable
from aitools_viz.core.reporting import notify
from aitools_viz.core.storage.aitools_circuits import parse_circuit
from aitools_viz.core.storage.aitools_text import Record, Records
from aitools_viz.core.storage.archive import damaged
from aitools_viz.core.trees.classifiers import DecisionTree, RandomForest
from aitools_viz.core.trees.estimators import set_fit
from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.tree import LEAF, SINGLE, SUBSET, THRESHOLD, Tree

_VERTEX = re.compile(r"([^\[]*)\[([^\]]*)\]\s*(No|Threshold|Single|Subset)Split\(([^)]*)\)(.*)")


class _Vertex(NamedTuple):
    record: Record
    children: list[int]
    test: str
    arguments: str
    span: list[int]


def parse_model(content: bytes) -> Any:
    records = Records(content)
    key = records.next.key if records.next else ""
    if key == "probabilistic_circuit":
        records.header(key)
        count, schema = records.count("pc_size"), _schema_of(records.category_counts())
        return from_arrays(parse_circuit(records, count, schema), schema)
    count = 1
    if key == "random_forest":
        records.header(key)
        count = records.count("forest_size")
    parsed = [_parse_tree(records) for _ in range(count)]
    records.finish()
    if any(sizes != parsed[0][1] for _, sizes in parsed):
        raise damaged("its trees differ in their category_counts")
    *features, target = _schema_of(parsed[0][1])
    assert isinstance(target, CategoricalVariable)
    if count > 1:
        notify(
            "This forest averages its trees' class probabilities, where the C++ library counts their votes. "
            "A close case can get another class."
        )
    model = RandomForest(count) if key == "random_forest" else DecisionTree()
    return set_fit(model, Fit(Schema(tuple(features)), target, tuple(tree for tree, _ in parsed)))


def _schema_of(sizes: list[int]) -> Schema:
    return Schema(
        tuple(
            CategoricalVariable(f"x{j}", tuple(range(size)), "int64") if size else ContinuousVariable(f"x{j}")
            for j, size in enumerate(sizes)
        )
    )


def _parse_tree(records: Records) -> tuple[Tree, list[int]]:
    records.header("binary_decision_tree", "decision_tree")
    count, sizes = records.count("tree_size"), records.category_counts()
    record = records.take("classes")
    record.require(len(sizes) > 1 and sizes[-1], "follow category_counts that have a feature, and classes last")
    classes = np.array(record.wholes(record.text, sizes[-1]), np.int64)
    record = records.take("indices")
    sample = np.array(record.wholes(record.text, len(classes)), np.int64)
    vertices = _breadth_first(_parse_vertices(records, count, len(sample)))
    vertices[0].record.require(vertices[0].span == [0, len(sample)], f"own all {len(sample)} indices, as the root")
    records.spend(count * sizes[-1])

    kind, value = np.full(count, LEAF, np.int8), np.zeros(count)
    variable, flags = np.full(count, -1, np.int32), list[bool]()
    for node, (record, children, test, arguments, _) in enumerate(vertices):
        if children:
            position, _, argument = arguments.partition(",")
            variable[node] = j = record.whole(position, len(sizes) - 1)
            condition = record.condition(test, argument, j, sizes[j])
            if isinstance(condition, list):
                records.spend(len(condition))
                kind[node], value[node] = SUBSET, len(flags)
                flags += condition
            else:
                kind[node], value[node] = SINGLE if test == "Single" else THRESHOLD, condition
    left = np.where(kind != LEAF, 2 * np.cumsum(kind != LEAF) - 1, -1).astype(np.int32)
    spans = np.array([vertex.span for vertex in vertices]).T
    counts = _class_counts(classes[sample], spans, sizes[-1])
    return Tree(kind, variable, value, left, np.array(flags, bool), counts, *_membership(sample, spans)), sizes


def _parse_vertices(records: Records, count: int, rows: int) -> dict[int, _Vertex]:
    vertices: dict[int, _Vertex] = {}
    for _ in range(count):
        record = records.take("vertex")
        name, below, test, arguments, owned = record.parts(_VERTEX, "id [left right] split first last")
        node, children, span = record.whole(name, count), record.wholes(below, count), record.wholes(owned, rows + 1)
        record.require(node not in vertices, "have an id of its own")
        record.require(len(children) == 2 * (test != "No"), "have a split and two children, or NoSplit() and none")
        record.require(len(span) == 2 and span[0] <= span[1], "end in the first and the last of its indices")
        vertices[node] = _Vertex(record, children, test, arguments, span)
    return vertices


def _breadth_first(vertices: dict[int, _Vertex]) -> list[_Vertex]:
    """The order in which siblings are neighbours, as our trees need."""
    ordered = [vertices.pop(0)]
    for record, children, _, _, span in ordered:
        if children:
            record.require(len(vertices.keys() & children) == 2, "have children that no other vertex has")
            left, right = map(vertices.pop, children)
            is_divided = [left.span[0], right.span[1]] == span and left.span[1] == right.span[0]
            record.require(is_divided, "divide its indices between its children")
            ordered += [left, right]
    for vertex in vertices.values():
        vertex.record.require(False, "lie below vertex 0")
    return ordered


def _class_counts(classes: np.ndarray, spans: np.ndarray, size: int) -> np.ndarray:
    """Nodes by classes, from the class at each place of the sample."""
    keys = np.sort(classes * len(classes) + np.arange(len(classes)))
    first, last = (np.searchsorted(keys, ends[:, None] + np.arange(size) * len(classes)) for ends in spans)
    return (last - first).astype(np.float64)


def _membership(sample: np.ndarray, spans: np.ndarray) -> list[np.ndarray]:
    """A tree's `first`, `last`, `rows` and `weights`: each leaf holds a row once, with how often it was drawn."""
    cuts = np.unique(spans)
    keys, weights = np.unique((np.repeat(cuts[:-1], np.diff(cuts)) << 31) + sample, return_counts=True)
    return [part.astype(np.int32) for part in (*np.searchsorted(keys, spans << 31), keys % 2**31, weights)]
