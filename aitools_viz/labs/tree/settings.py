"""The settings of a tree, which the Tree and Forest pages share."""

from typing import Any

import param
from markupsafe import Markup

from aitools_viz.core.wording import counted, keywords
from aitools_viz.labs.base.lab import Lab
from aitools_viz.labs.html.markup import bold, clipped, join, note


class TreeSettings(Lab):
    """The parameters have the names and the values of the estimators' own."""

    criterion: Any = param.Selector(
        objects={"Gini": "gini", "Entropy": "entropy", "Misclassification": "misclassification"},
        label="Impurity",
        doc="How mixed a node's classes are. A split is chosen to lower it most.",
    )
    max_depth = param.Integer(default=None, bounds=(1, None), label="Greatest depth", doc="Empty for no limit.")
    min_samples_leaf = param.Integer(default=1, bounds=(1, None), label="Fewest rows in a leaf")
    split_family: Any = param.Selector(
        objects={
            "Any subset": "threshold-subset",
            "One label": "threshold-single",
            "A cut in order": "threshold",
            "By cardinality": "by-cardinality",
        },
        label="Split labels by",
        doc="Numbers are split at a threshold. By cardinality, a column of up to five values is split by one of them.",
    )
    max_features: Any = param.Selector(
        objects={"All": None, "Square root": "sqrt", "Half": 0.5, "One": 1},
        label="Variables tried",
        doc="How many variables each node samples.",
    )
    min_misclassification = param.Number(
        default=0.0, bounds=(0, 1), step=0.01, label="Stop at error share", doc="A node this nearly pure stays a leaf."
    )
    random_state = param.Integer(default=0, bounds=(0, 2**31 - 1), label="Seed")

    def parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*self.main_settings, *self.more_settings)}

    def arguments(self, estimator: type, **changes: Any) -> str:
        """The settings as Python, leaving out those that are the estimator's defaults."""
        defaults = estimator().get_params()
        values = self.parameters() | changes
        return keywords({name: value for name, value in values.items() if value != defaults[name]})

    def settings(self) -> Markup:
        if self.data is None:
            return Markup("")
        rows = f"from {counted(len(self.data.train), 'row')}; {len(self.data.test):,} are held out for testing."
        return join(note("Learning ", bold(clipped(self.data.target, 140)), " ", rows), super().settings())
