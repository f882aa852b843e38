"""Tractable probabilistic models on tables: learn them step by step, look inside them, and use them.

Only the names exported here are public. Each is imported on first use, so that the app starts quickly.
"""

import sys
from importlib import import_module
from typing import Any

_EXPORTS = {
    "core.data.datasets": ["load_dataset"],
    "core.data.reading": ["read_table"],
    "core.data.evidence": ["ImpossibleEvidenceError"],
    "core.reporting": ["DataWarning"],
    "core.trees.estimators": ["DecisionTree", "RandomForest"],
    "core.trees.grower": ["grow_tree"],
    "core.circuits.circuit": ["Circuit"],
    "core.circuits.nodes": [
        *("Sum", "SumSplit", "Product", "Normal", "TruncatedNormal", "Uniform", "Categorical"),
        *("Equal", "NotEqual", "Less", "GreaterEqual", "Subset"),
    ],
    "core.circuits.tractability": ["IntractableQueryError"],
    "core.circuits.learnspn": ["learn_spn"],
    "core.circuits.distributions": ["distributions"],
    "core.circuits.polynomial": ["network_polynomial"],
    "core.circuits.generative_forest": ["GenerativeForest"],
    "core.compositional.distribution": ["Distribution", "UndefinedCompositionError", "compose"],
    "core.compositional.model": ["CompositionalModel"],
    "core.compositional.greedy": ["greedy_search"],
    "core.compositional.exhaustive": ["exhaustive_search"],
    "core.compositional.stepwise": ["stepwise_search"],
    "core.compositional.search": ["Search"],
    "core.compositional.learning": ["learn_compositional"],
    "core.storage.files": ["save", "load"],
    "graphs.networks": ["to_networkx"],
    "figures.plot": ["plot"],
    "widgets.explorer": ["explore"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__


def _show_in_notebooks() -> None:
    """Tell IPython how to show the models, by their names, so that the core need not import anything that draws."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        return

    def view(subject: Any) -> dict[str, str]:
        return import_module(f"{__name__}.figures.display").compact_view(subject)

    names = ("DecisionTree", "RandomForest", "Circuit", "CompositionalModel", "Distribution", "Search")
    for name, module in {"Grower": _MODULE_OF["grow_tree"], **{name: _MODULE_OF[name] for name in names}}.items():
        shell.display_formatter.mimebundle_formatter.for_type_by_name(f"{__name__}.{module}", name, view)


_show_in_notebooks()
