"""Which lab shows what. Each lab is imported on first use, so that the first page waits for no other."""

from importlib import import_module
from typing import Any

from aitools_viz.labs.base.lab import Lab

PAGES = ("Data", "Tree", "Forest", "Circuit", "Search")
# By class name, scikit-learn's among them, so that looking a model up imports nothing.
_PAGE_OF = {
    "SingleTree": "Tree",
    "DecisionTreeClassifier": "Tree",
    "DecisionTreeRegressor": "Tree",
    "Grower": "Tree",
    "Forest": "Forest",
    "RandomForestClassifier": "Forest",
    "RandomForestRegressor": "Forest",
    "ExtraTreesClassifier": "Forest",
    "ExtraTreesRegressor": "Forest",
    "Circuit": "Circuit",
    "CompositionalModel": "Search",
    "Search": "Search",
    "Distribution": "Search",
    "StructureComparison": "Search",
}


def lab_class(page: str) -> type[Lab]:
    return getattr(import_module(f"aitools_viz.labs.{page.lower()}.lab"), f"{page}Lab")


def page_for(subject: Any) -> str:
    if isinstance(subject, list | tuple) and {type(own).__name__ for own in subject} == {"Distribution"}:
        return "Search"
    for kind in type(subject).__mro__:
        if kind.__name__ in _PAGE_OF:
            return _PAGE_OF[kind.__name__]
    raise ValueError(
        f"This {type(subject).__name__} cannot be shown. Give a tree, a forest, a generative forest, "
        "a circuit, a compositional model, a search, or distributions to compose."
    )
