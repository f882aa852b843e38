"""The Forest page's settings, and the forest that they make for each task."""

from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

from aitools_viz.core.generative.density_forest import DensityForest
from aitools_viz.core.generative.forest import GenerativeForest, GenerativeForestRegressor
from aitools_viz.labs.base.fields import setting
from aitools_viz.labs.base.lab import Settings
from aitools_viz.labs.panels.samples import numbers_setting
from aitools_viz.labs.tree.settings import TreeSettings

KINDS: dict[str, Any] = {"class": GenerativeForest, "number": GenerativeForestRegressor, "density": DensityForest}
_SHRINKAGE = "How many rows' worth of its parent go into a leaf's fit."
_MAIN = ("n_estimators", "max_depth", "min_samples_leaf", "leaves")
_LAST = ("max_samples", "shrinkage", "numbers", "random_state")
FORMS = {
    "class": (_MAIN, ("max_features", "criterion", "split_family", "bootstrap", "stratify", *_LAST)),
    "number": (_MAIN, ("max_features", "split_family", "bootstrap", "max_samples", "number_shrinkage", *_LAST[2:])),
    "density": (
        ("n_estimators", "max_depth", "density_min_samples_leaf", "leaves"),
        ("max_features", "split_family", *(f"density_{name}" for name in _LAST[:-1]), "random_state"),
    ),
}
"""For each task, the settings that are in sight and those under "More"."""


@dataclass(frozen=True)
class Growing(TreeSettings):
    """Where a task is best served by another value, it has a field of its own, whose name starts with the task."""

    max_depth: int | None = setting(None, "Greatest depth", low=1, doc="Empty for no limit.")
    min_samples_leaf: int = setting(3, "Fewest rows in a leaf", low=1)
    max_features: str | float | None = setting(
        "usual",
        "Variables tried",
        options={"usual": "As is usual", None: "All", "sqrt": "Square root", 0.5: "Half", 1: "One"},
        doc="How many variables each node samples. Usual is the square root for a class, and otherwise half.",
    )
    n_estimators: int = setting(50, "Trees", low=1, high=2000)
    bootstrap: bool = setting(True, "With replacement")
    stratify: bool = setting(False, "Class by class")
    max_samples: float = setting(1.0, "Share of rows drawn", low=0.01, high=1, step=0.1)
    classless: bool = setting(False, "Ignore the target", doc="Grow a density forest, which models the whole table.")
    density_min_samples_leaf: int = setting(5, "Fewest rows in a leaf", low=1)
    density_max_samples: float = setting(DensityForest().max_samples or 1.0, "Share of rows drawn", low=0.01, high=1)

    def of(self, task: str) -> dict[str, Any]:
        parameters = _of(self, task)
        if self.max_features == "usual":
            parameters["max_features"] = _defaults(task)["max_features"]
        if task == "number":
            del parameters["criterion"]
        return parameters | ({"max_samples": None} if parameters["max_samples"] == 1 else {})


@dataclass(frozen=True)
class Fitting(Settings):
    leaves: str = setting("factorized", "Leaves", options={"factorized": "Factorised", "learnspn": "LearnSPN"})
    shrinkage: float = setting(GenerativeForest().shrinkage, "Shrinkage", doc=_SHRINKAGE)
    number_shrinkage: float = setting(GenerativeForestRegressor().shrinkage, "Shrinkage", doc=_SHRINKAGE)
    numbers: str = numbers_setting()
    density_shrinkage: float = setting(DensityForest().shrinkage, "Shrinkage", doc=_SHRINKAGE)
    density_numbers: str = numbers_setting(DensityForest().numbers)

    def of(self, task: str) -> dict[str, Any]:
        return _of(self, task)


def _of(settings: Settings, task: str) -> dict[str, Any]:
    """Those that the task's forest takes, under its names for them."""
    values = asdict(settings)
    return {name: values.get(f"{task}_{name}", values[name]) for name in values if name in _defaults(task)}


@cache
def _defaults(task: str) -> dict[str, Any]:
    return KINDS[task]().get_params()
