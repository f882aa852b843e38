"""The circuits that the lab offers, and the Python that makes each."""

from collections.abc import Mapping
from typing import Any

from aitools_viz.core.circuits.circuit import Circuit
from aitools_viz.core.circuits.examples import EXAMPLES
from aitools_viz.labs.tables import Data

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
        return data.code() + f"model = av.learn_spn(train, {_keywords({**settings, 'random_state': seed})})"
    if choice == "tree":
        forest = f"forest = av.GenerativeForest({_keywords(_one_tree(max_depth, seed))})"
        return data.code(labelled=True) + f"{forest}\nmodel = forest.fit(X, y).to_circuit().expand()"
    if choice == "compositional":
        return data.code() + "model = av.learn_compositional(train).to_circuit()"
    return f"from aitools_viz import *\n\nmodel = Circuit({EXAMPLES[choice].root!r})"


def _one_tree(max_depth: int | None, seed: int) -> dict[str, Any]:
    return {"n_estimators": 1, "bootstrap": False, "max_features": None, "max_depth": max_depth, "random_state": seed}


def _keywords(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in values.items())
