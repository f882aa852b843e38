"""The settings of a tree, which the Tree and Forest pages share."""

from dataclasses import asdict, dataclass
from typing import Any

from markupsafe import Markup

from aitools_viz.core.generative.density_forest import DensityForest, DensityTree
from aitools_viz.core.trees.classifiers import DecisionTree
from aitools_viz.core.trees.estimators import as_single_tree, fit_of, plan_of, prepare
from aitools_viz.core.trees.grower import Grower, grow_tree
from aitools_viz.core.trees.regressors import DecisionTreeRegressor
from aitools_viz.core.wording import counted, keywords
from aitools_viz.labs.base.fields import setting
from aitools_viz.labs.base.lab import Settings
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.html.markup import bold, button, clipped, note

TREES = {"class": DecisionTree, "number": DecisionTreeRegressor, "density": DensityTree}


@dataclass(frozen=True)
class TreeSettings(Settings):
    """They have the names and the values of the estimators' own parameters."""

    criterion: str = setting(
        "gini",
        "Impurity",
        options={"gini": "Gini", "entropy": "Entropy", "misclassification": "Misclassification"},
        doc="How mixed a node's classes are. A split is chosen to lower it most.",
    )
    max_depth: int | None = setting(3, "Greatest depth", low=1, doc="Empty for no limit.")
    min_samples_leaf: int = setting(1, "Fewest rows in a leaf", low=1)
    split_family: str = setting(
        "threshold-subset",
        "Split labels by",
        options={
            "threshold-subset": "Any subset",
            "threshold-single": "One label",
            "threshold": "A cut in order",
            "by-cardinality": "By cardinality",
        },
        doc="Numbers are split at a threshold. By cardinality, a column of up to five values is split by one of them.",
    )
    max_features: str | float | None = setting(
        None,
        "Variables tried",
        options={None: "All", "sqrt": "Square root", 0.5: "Half", 1: "One"},
        doc="How many variables each node samples.",
    )
    min_misclassification: float = setting(
        0.0, "Stop at error share", high=1, step=0.01, doc="A node this nearly pure stays a leaf."
    )
    random_state: int = setting(0, "Seed", high=2**31 - 1)

    def parameters(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class OneTreeSettings(TreeSettings):
    holes: str = setting(
        "auto",
        "Holes go",
        options={"auto": "To the better side", "random": "To a random side"},
        doc="A split chooses a side for its holes only where they tell something of the target beyond chance.",
    )
    class_weight: str | None = setting(
        None,
        "Class weights",
        options={None: "Each row alike", "balanced": "Each class alike"},
        doc="With each class alike, a row of a rare class counts for more, and the nodes show weighted rows.",
    )

    def for_task(self, task: str) -> dict[str, Any]:
        """Those that the task's kind of tree takes."""
        taken = TREES[task]().get_params()
        own = {name: value for name, value in self.parameters().items() if name in taken}
        return own | {"criterion": "squared_error"} if task == "number" else own

    def grower(self, data: Data) -> Grower:
        if data.target is not None:
            return grow_tree(*data.split(data.train), **self.for_task(data.task))
        # As a forest of one, which first draws values for the holes.
        forest = prepare(DensityForest(1, max_samples=None, **self.for_task(data.task)), data.train, None)
        return Grower(as_single_tree(forest, fit_of(forest)), plan_of(forest).plant(0))


def arguments(estimator: type, parameters: dict[str, Any]) -> str:
    """As Python, leaving out those that are the estimator's defaults."""
    defaults = estimator().get_params()
    return keywords({name: value for name, value in parameters.items() if value != defaults[name]})


def task_note(data: Data) -> Markup:
    train, test = (len(own) if data.target is None else own[data.target].count() for own in (data.train, data.test))
    rows = f"from {counted(train, 'row')}; {test:,} are held out for testing."
    if data.target is None:
        choose = button("Choose a class", "turn_to", "Data", title="Or a number to predict, on the Data page")
        return note("With no class, learning ", bold("all the columns"), " ", rows, " ", choose)
    return note("Learning ", bold(clipped(data.target, 140)), " ", rows)
