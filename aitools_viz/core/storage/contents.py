"""What a file of ours can hold, under the names that the format gives them."""

from collections.abc import Callable
from typing import Any

from aitools_viz.core.circuits.circuit import Circuit
from aitools_viz.core.compositional.distribution import Distribution
from aitools_viz.core.compositional.model import CompositionalModel
from aitools_viz.core.compositional.search import Search
from aitools_viz.core.generative.forest import GenerativeForest
from aitools_viz.core.storage import circuits, compositional, searches, trees
from aitools_viz.core.storage.archive import Document, Section
from aitools_viz.core.trees.estimators import DecisionTree, RandomForest
from aitools_viz.core.trees.grower import Grower

# A subclass comes before its base.
KINDS: dict[str, tuple[type, Callable[[Any], Document], Callable[[Section], Any]]] = {
    "decision-tree": (DecisionTree, trees.write_classifier, trees.read_tree),
    "generative-forest": (GenerativeForest, trees.write_classifier, trees.read_generative_forest),
    "random-forest": (RandomForest, trees.write_classifier, trees.read_forest),
    "circuit": (Circuit, circuits.write_circuit, circuits.read_circuit),
    "distribution": (Distribution, compositional.write_distribution, compositional.read_distribution),
    "compositional-model": (CompositionalModel, compositional.write_model, compositional.read_model),
    "search": (Search, searches.write_search, searches.read_search),
}


def document_of(model: Any) -> Document:
    for name, (kind, write, _) in KINDS.items():
        if isinstance(model, kind):
            return {"kind": name, **write(model)}
    if isinstance(model, Grower):
        raise ValueError("A grower cannot be saved, but its tree can: save(grower.model, path).")
    raise ValueError(
        f"This {type(model).__name__} cannot be saved. Write save(model, path), with a fitted tree, forest, circuit, "
        "distribution, compositional model or search of aitools_viz."
    )


def model_in(document: Section) -> Any:
    return KINDS[document.choice("kind", KINDS)][2](document)
