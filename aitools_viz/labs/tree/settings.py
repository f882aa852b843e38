"""The settings of a tree, which the Tree and Forest pages share."""

from dataclasses import asdict, dataclass
from typing import Any

from markupsafe import Markup

from aitools_viz.core.wording import counted, keywords
from aitools_viz.labs.base.fields import setting
from aitools_viz.labs.base.lab import Settings
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.html.markup import bold, clipped, note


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


def arguments(estimator: type, parameters: dict[str, Any]) -> str:
    """As Python, leaving out those that are the estimator's defaults."""
    defaults = estimator().get_params()
    return keywords({name: value for name, value in parameters.items() if value != defaults[name]})


def task_note(data: Data) -> Markup:
    rows = f"from {counted(len(data.train), 'row')}; {len(data.test):,} are held out for testing."
    return note("Learning ", bold(clipped(data.target, 140)), " ", rows)
