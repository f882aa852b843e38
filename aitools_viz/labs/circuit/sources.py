"""The circuits that the lab offers, and the Python that makes each."""

import math
from collections.abc import Mapping
from typing import Any

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.circuit import Circuit, arrays_of
from aitools_viz.core.circuits.examples import EXAMPLES
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.wording import keywords
from aitools_viz.labs.base.tables import Data

LEARNSPN_SETTINGS = ("min_rows", "n_clusters", "clustering", "test", "significance")
CHOICES = {"LearnSPN": "learnspn", "An expanded tree": "tree", "A compositional model": "compositional"} | {
    example.title: name for name, example in EXAMPLES.items()
}


def make(choice: str, data: Data, max_depth: int | None, seed: int) -> Circuit:
    """Any but the LearnSPN circuit, whose steps the lab keeps."""
    # Through the package, which imports a model only when it is used.
    import aitools_viz as av

    if choice == "tree":
        forest = av.GenerativeForest(**_one_tree(max_depth, seed))
        return forest.fit(*data.split(data.train)).to_circuit().expand()
    return av.learn_compositional(data.train).to_circuit() if choice == "compositional" else EXAMPLES[choice].circuit


def code(choice: str, data: Data, settings: Mapping[str, Any], max_depth: int | None, seed: int) -> str:
    if choice == "learnspn":
        return data.code() + f"model = av.learn_spn(train, {keywords({**settings, 'random_state': seed})})"
    if choice == "tree":
        forest = f"forest = av.GenerativeForest({keywords(_one_tree(max_depth, seed))})"
        return data.code(labelled=True) + f"{forest}\nmodel = forest.fit(X, y).to_circuit().expand()"
    if choice == "compositional":
        return data.code() + "model = av.learn_compositional(train).to_circuit()"
    circuit = EXAMPLES[choice].circuit
    nodes = [f"n{node} = av.{_constructor(circuit, node)}" for node in range(len(arrays_of(circuit)))]
    return "\n".join(["import aitools_viz as av", "", *nodes, f"model = av.Circuit(n{arrays_of(circuit).root})"])


def _constructor(circuit: Circuit, node: int) -> str:
    """The call that builds a node of one of the examples, which have no sum-splits and no subsets."""
    arrays = arrays_of(circuit)
    kind, values = arrays.kind[node], arrays.parameters_of(node).tolist()
    children = "[" + ", ".join(f"n{child}" for child in arrays.children_of(node)) + "]"
    if kinds.IS_INNER[kind]:
        arguments = children if kind == kinds.PRODUCT else f"{children}, {arrays.weights_of(node).tolist()}"
        return f"{kinds.KINDS[kind].name}({arguments})"
    variable = schema_of(circuit)[arrays.variable[node]]
    if isinstance(variable, ContinuousVariable):
        given: list[Any] = [None if math.isinf(value) else value for value in values]
    elif kind == kinds.CATEGORICAL:
        given = [{label: round(share, 12) for label, share in zip(variable.labels, values, strict=True)}]
    else:
        given = [variable.labels[int(values[0])]]
    return f"{kinds.KINDS[kind].name}({', '.join(map(repr, [variable.name, *given]))})"


def _one_tree(max_depth: int | None, seed: int) -> dict[str, Any]:
    return {"n_estimators": 1, "bootstrap": False, "max_features": None, "max_depth": max_depth, "random_state": seed}
