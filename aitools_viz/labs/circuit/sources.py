"""The circuits that the lab offers, and the Python that makes each."""

import math
from dataclasses import dataclass
from typing import Any

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.circuit import Circuit, arrays_of
from aitools_viz.core.circuits.examples import EXAMPLES
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.learnspn import structure
from aitools_viz.core.learnspn.learner import SPNLearner
from aitools_viz.core.questions.density import schema_of
from aitools_viz.core.reporting import track
from aitools_viz.core.wording import keywords
from aitools_viz.labs.base.fields import setting
from aitools_viz.labs.base.lab import Settings
from aitools_viz.labs.base.tables import Data
from aitools_viz.labs.panels.samples import numbers_setting

_CHOICES = {"learnspn": "LearnSPN", "tree": "An expanded tree", "compositional": "A compositional model"}
_FORESTS = {"class": "GenerativeForest", "number": "GenerativeForestRegressor", "density": "DensityForest"}
_CLUSTERINGS = {"auto": "Automatic", "kmeans": "k-means", "gmm": "Gaussian mixture"}


@dataclass(frozen=True)
class CircuitSettings(Settings):
    circuit: str = setting(
        "learnspn", "Circuit", options=_CHOICES | {name: own.title for name, own in EXAMPLES.items()}
    )
    min_rows: int = setting(60, "Fewest rows to cut", low=1)
    n_clusters: int = setting(2, "Clusters, K", low=2, high=20)
    clustering: str = setting("auto", "Clustering", options=_CLUSTERINGS)
    test: str = setting(
        "auto", "Test", options={"auto": "By column type", "kendall": "Kendall", "chi-square": "Chi-square"}
    )
    significance: float | None = setting(
        None, "Significance", low=1e-300, high=1, doc="Empty for 0.1 divided by the other columns' number."
    )
    numbers: str = numbers_setting()
    random_state: int = setting(0, "Seed", high=2**31 - 1)
    max_depth: int | None = setting(2, "Greatest depth", low=1)

    def learner(self, data: Data) -> SPNLearner:
        """LearnSPN, run to its end."""
        settings = structure.Settings(**self._learnspn())
        learner = SPNLearner(data.train, settings, random_state=self.random_state, numbers=self.numbers)
        for _ in track(learner, "Learning the circuit"):
            pass
        return learner

    def other(self, data: Data) -> Circuit:
        """Any but the LearnSPN circuit, whose steps the lab keeps."""
        # Through the package, which imports a model only when it is used.
        import aitools_viz as av

        if self.circuit == "tree":
            rows = (data.train,) if data.target is None else data.split(data.train)
            return getattr(av, _FORESTS[data.task])(**self._one_tree(data)).fit(*rows).to_circuit().expand()
        if self.circuit == "compositional":
            return av.learn_compositional(data.train).to_circuit()
        return EXAMPLES[self.circuit].circuit

    def code(self, data: Data) -> str:
        if self.circuit == "learnspn":
            more = {"numbers": self.numbers, "random_state": self.random_state}
            return data.code() + f"model = av.learn_spn(train, {keywords(self._learnspn() | more)})"
        if self.circuit == "tree":
            forest = f"forest = av.{_FORESTS[data.task]}({keywords(self._one_tree(data))})"
            rows = "train" if data.target is None else "X, y"
            return data.code(labelled=True) + f"{forest}\nmodel = forest.fit({rows}).to_circuit().expand()"
        if self.circuit == "compositional":
            return data.code() + "model = av.learn_compositional(train).to_circuit()"
        circuit = EXAMPLES[self.circuit].circuit
        nodes = [f"n{node} = av.{_constructor(circuit, node)}" for node in range(len(arrays_of(circuit)))]
        return "\n".join(["import aitools_viz as av", "", *nodes, f"model = av.Circuit(n{arrays_of(circuit).root})"])

    def _learnspn(self) -> dict[str, Any]:
        tests = {"test": self.test, "significance": self.significance}
        return {"min_rows": self.min_rows, "n_clusters": self.n_clusters, "clustering": self.clustering, **tests}

    def _one_tree(self, data: Data) -> dict[str, Any]:
        own = {"max_depth": self.max_depth, "random_state": self.random_state}
        every_row: dict[str, Any] = {"max_samples": None} if data.target is None else {"bootstrap": False}
        return {"n_estimators": 1, **every_row, "max_features": None, **own}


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
