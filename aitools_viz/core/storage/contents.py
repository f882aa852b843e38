"""What a file of ours can hold, under the names that the format gives them."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from aitools_viz.core.circuits.circuit import Circuit
from aitools_viz.core.compositional.distribution import Distribution
from aitools_viz.core.compositional.model import CompositionalModel
from aitools_viz.core.compositional.search import Search
from aitools_viz.core.filling.imputer import Imputer
from aitools_viz.core.generative.density_forest import DensityForest
from aitools_viz.core.generative.forest import GenerativeForest, GenerativeForestRegressor
from aitools_viz.core.reporting import notify
from aitools_viz.core.storage import circuits, compositional, generative, imputers, searches, trees
from aitools_viz.core.storage.archive import Document, Section, newer
from aitools_viz.core.trees.classifiers import DecisionTree, RandomForest
from aitools_viz.core.trees.grower import Grower
from aitools_viz.core.trees.regressors import DecisionTreeRegressor, RandomForestRegressor


class Kind(NamedTuple):
    model: type
    write: Callable[..., Document]
    read: Callable[[Section], Any]
    can_hold_rows: bool = False
    """Whether `write` also takes `rows`, which says if the table goes into the file."""


def _trees(model: type) -> Kind:
    return Kind(model, trees.write_trees, partial(trees.read_trees, model))


def _generative(model: type) -> Kind:
    return Kind(model, generative.write_generative_forest, partial(generative.read_generative_forest, model))


# A subclass comes before its base.
KINDS = {
    "generative-forest": _generative(GenerativeForest),
    "generative-forest-regressor": _generative(GenerativeForestRegressor),
    "density-forest": _generative(DensityForest),
    "decision-tree": _trees(DecisionTree),
    "decision-tree-regressor": _trees(DecisionTreeRegressor),
    "random-forest": _trees(RandomForest),
    "random-forest-regressor": _trees(RandomForestRegressor),
    "imputer": Kind(Imputer, imputers.write_imputer, imputers.read_imputer),
    "circuit": Kind(Circuit, circuits.write_circuit, circuits.read_circuit),
    "distribution": Kind(Distribution, compositional.write_distribution, compositional.read_distribution),
    "compositional-model": Kind(CompositionalModel, compositional.write_model, compositional.read_model, True),
    "search": Kind(Search, searches.write_search, searches.read_search, True),
}


def document_of(model: Any, rows: bool) -> Document:
    for name, kind in KINDS.items():
        if isinstance(model, kind.model):
            if rows and not kind.can_hold_rows:
                notify("This model is saved without its table. Only a search or a compositional model can keep one.")
            return {"kind": name, **(kind.write(model, rows) if kind.can_hold_rows else kind.write(model))}
    if isinstance(model, Grower):
        raise ValueError("A grower cannot be saved, but its tree can: save(grower.model, path).")
    raise ValueError(
        f"This {type(model).__name__} cannot be saved. Write save(model, path), with a fitted tree, forest, circuit, "
        "distribution, compositional model or search of aitools_viz."
    )


def model_in(document: Section) -> Any:
    if (kind := document.value("kind", str)) not in KINDS:
        raise newer(f"a model of the kind {kind[:40]!r}")
    return KINDS[kind].read(document)
