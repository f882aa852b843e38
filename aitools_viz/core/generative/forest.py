"""A random forest that is also a joint distribution (Correia, Peharz and de Campos, Joints in Random Forests, 2020)."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from aitools_viz.core.checks import choice
from aitools_viz.core.circuits.circuit import Circuit, from_arrays
from aitools_viz.core.circuits.fitting import Smoothing
from aitools_viz.core.data.evidence import Evidence
from aitools_viz.core.data.frames import like, to_pandas
from aitools_viz.core.data.outline import NUMBERS, with_scales
from aitools_viz.core.data.schema import Schema, as_table
from aitools_viz.core.generative.answers import Answers
from aitools_viz.core.generative.conversion import tree_arrays
from aitools_viz.core.generative.joint import Joint, leaf_bytes
from aitools_viz.core.generative.leaves import shaping_trees, with_leaves
from aitools_viz.core.memory import require_room
from aitools_viz.core.questions.density import DensityModel
from aitools_viz.core.threads import check_jobs
from aitools_viz.core.trees.conversion import with_training
from aitools_viz.core.trees.estimators import RandomForest, TreeClassifier, encode_rows, fit_of, set_fit
from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.footprint import smaller
from aitools_viz.core.wording import listing

LEAF_PARAMETERS = ("leaves", "shrinkage", "alpha", "bounds", "numbers")
_CONVERSION_PARAMETERS = {*LEAF_PARAMETERS, "n_jobs", "categorical"}
Model = TypeVar("Model", bound="GenerativeForest")


class GenerativeForest(RandomForest, DensityModel):
    """A random forest with a distribution in each leaf, which answers exactly with any cells missing.

    On complete rows it predicts what its forest predicts. It also answers `log_likelihood`, `query`, `sample` and
    `impute`, over the features and the class.

    `leaves` is "factorized", for independent variables within a leaf, or "learnspn", for a small circuit in each leaf
    of 30 rows or more. `shrinkage` is how many rows' worth of its parent go into a node's σ and label counts, and
    `alpha` is added to the count of each label. `numbers` is the scale of each numeric column: "normal" for its own
    values, "ranks" for their normal scores, and "auto" for "normal" in an ordinary measurement and "ranks" in any
    other. `bounds` maps columns to (low, high), with None for an open end. The other
    parameters are those of `RandomForest`.

    >>> import aitools_viz as av
    >>> penguins = av.load_dataset("penguins")
    >>> model = GenerativeForest(random_state=0).fit(penguins.drop(columns="species"), penguins["species"])
    >>> model.query("species", evidence={"island": "Biscoe", "body_mass_g": (5000, None)}).idxmax()
    'Gentoo'
    >>> bool(model.impute(penguins).notna().all(axis=None))
    True
    """

    _derived: Answers

    def __init__(
        self,
        leaves: str = "factorized",
        shrinkage: float = 2.0,
        bounds: Mapping[Hashable, tuple[Any, Any]] | None = None,
        *,
        alpha: float = 0.01,
        numbers: str = "auto",
        n_estimators: int = 100,
        max_features: float | str | None = "sqrt",
        n_jobs: int | None = -1,
        criterion: str = "gini",
        split_family: str = "threshold-subset",
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        min_samples_split: float = 2,
        min_impurity_decrease: float = 0.0,
        min_misclassification: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        stratify: bool = False,
        oob_score: bool = False,
        categorical: Iterable[Hashable] | None = None,
        random_state: Any = None,
    ):
        self.leaves, self.shrinkage, self.bounds, self.alpha, self.numbers = leaves, shrinkage, bounds, alpha, numbers
        super().__init__(
            n_estimators,
            max_features,
            n_jobs,
            criterion=criterion,
            split_family=split_family,
            max_depth=max_depth,
            min_samples_leaf=min_samples_leaf,
            min_samples_split=min_samples_split,
            min_impurity_decrease=min_impurity_decrease,
            min_misclassification=min_misclassification,
            bootstrap=bootstrap,
            max_samples=max_samples,
            stratify=stratify,
            oob_score=oob_score,
            categorical=categorical,
            random_state=random_state,
        )

    def fit(self, X: Any, y: Any) -> Self:
        """Grow the forest, and fit each leaf to the rows of its tree's sample. Rows without a class are left out."""
        self._check_parameters()
        return self._convert(RandomForest.fit(copy(self), X, y))

    @classmethod
    def from_forest(cls, forest: Any, X: Any, y: Any, **parameters: Any) -> Self:
        """Convert a fitted forest or tree, ours or scikit-learn's, given the rows that it was trained on.

        Each tree keeps its own sample. `parameters` are `leaves`, `shrinkage`, `bounds`, `alpha`, `numbers` and
        `n_jobs`, and `categorical` for a model of scikit-learn's, which saw those columns as numbers.

        >>> from sklearn.datasets import load_iris
        >>> from sklearn.ensemble import RandomForestClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> model = GenerativeForest.from_forest(RandomForestClassifier(random_state=0).fit(X, y), X, y)
        >>> model.predict([[np.nan, np.nan, 1.4, np.nan]]).tolist()
        [0]
        """
        if unknown := sorted(parameters.keys() - _CONVERSION_PARAMETERS):
            raise ValueError(f"The trees are already grown, so {listing(unknown)} cannot be set. Set it on the forest.")
        source = with_training(forest, X, y, parameters.get("categorical"))
        model = cls(**_forest_parameters(source) | parameters)
        model._check_parameters()
        return model._convert(source)

    @property
    def _schema(self) -> Schema:
        return joint_of(self).schema

    def to_circuit(self) -> Circuit:
        """The forest as a circuit: a sum over the trees, which keep their sum-split nodes until `expand()`."""
        return self._answers.circuit

    def predict_proba(self, X: Any) -> np.ndarray:
        """The average of each tree's p(class | the cells that are given), in the order of `classes_`."""
        rows = encode_rows(self, X)
        return self._answers.class_probabilities(rows)

    def score_samples(self, X: Any) -> np.ndarray:
        """The natural log of each row's density, without its class. The lowest are the outliers.

        >>> model = GenerativeForest(random_state=0).fit([[1], [2], [3], [4]], ["a", "a", "b", "b"])
        >>> int(model.score_samples([[2], [40], [3]]).argmin())
        1
        """
        return self.log_likelihood(self._named(X).drop(columns=[self._fit.target.name], errors="ignore"))

    def log_likelihood(self, table: Any) -> np.ndarray:
        """The natural log of each row's density, with its class if that is given. Holes are summed out."""
        return super().log_likelihood(self._named(table))

    def impute(self, table: Any, method: str = "expected", random_state: Any = None) -> pd.DataFrame:
        """A copy of the table with its holes filled, by their means and modes or with "draw" at random."""
        filled = super().impute(self._named(given := to_pandas(table)), method, random_state)
        return (
            like(table, filled.set_axis(given.columns, axis="columns")) if isinstance(given, pd.DataFrame) else filled
        )

    def _named(self, data: Any) -> pd.DataFrame:
        """An array may come with or without the class as its last column."""
        table, schema = as_table(data := to_pandas(data)), self._schema
        is_named = isinstance(data, pd.DataFrame) and (not schema.is_unnamed or table.columns.isin(schema.names).any())
        return (schema if is_named or table.shape[1] != self.n_features_in_ else self._fit.schema).align(data)

    def _check_parameters(self) -> None:
        choice("leaves", self.leaves, ("factorized", "learnspn"))
        choice("numbers", self.numbers, NUMBERS)
        Smoothing.of(self.shrinkage, self.alpha)

    def _bytes_a_leaf(self) -> float:
        return leaf_bytes(self._fit.schema, self._fit.target)

    def _convert(self, forest: TreeClassifier) -> Self:
        """Take over the trees of `forest`, but only once their leaves stand."""
        fit = fit_of(forest)
        training, target = fit.training, fit.target
        assert training is not None
        if target.name in fit.schema.columns:
            raise ValueError(f"The class is called {target.name!r}, and so is a column of X. Drop it, or rename y.")
        bare = bare_joint(fit, fit.schema.with_bounds(self.bounds), float(self.alpha))
        bare.schema.notify_of_empty_columns()
        advice = smaller(fit.schema, target, len(fit.trees), leaves_hold_labels=True)
        require_room(bare.leaf_count * leaf_bytes(fit.schema, target), f"Fitting {bare.leaf_count:,} leaves", advice)
        rows = np.insert(training.X, bare.target, training.y, axis=1)
        bare = replace(bare, schema=with_scales(bare.schema, rows, self.numbers))
        smoothing, n_jobs = Smoothing.of(self.shrinkage, self.alpha), check_jobs(self.n_jobs)
        joint = with_leaves(bare, rows, smoothing, self.leaves == "learnspn", fit.seed or 0, n_jobs)
        set_fit(self, fit)
        if hasattr(forest, "oob_score_"):
            self.oob_score_, self.oob_decision_function_ = forest.oob_score_, forest.oob_decision_function_
        return set_joint(self, joint)

    @property
    def _answers(self) -> Answers:
        joint, n_jobs = joint_of(self), check_jobs(self.n_jobs)
        if self._derived.n_jobs != n_jobs:
            self._derived = Answers(joint, n_jobs)
        return self._derived

    def _log_likelihood(self, rows: np.ndarray) -> np.ndarray:
        return self.to_circuit()._log_likelihood(rows)

    def _log_masses(self, rows: np.ndarray, evidence: Evidence) -> np.ndarray:
        return self.to_circuit()._log_masses(rows, evidence)

    def _posteriors(self, positions: Sequence[int], evidence: Evidence) -> list[Any]:
        return self.to_circuit()._posteriors(positions, evidence)

    def _sample(self, n: int, evidence: Evidence, rng: np.random.Generator) -> np.ndarray:
        return self.to_circuit()._sample(n, evidence, rng)

    def _draw_holes(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.to_circuit()._draw_holes(rows, rng)

    def _conditionals(self, rows: np.ndarray, positions: Sequence[int]) -> np.ndarray:
        return self._answers.conditionals(rows, positions)


def bare_joint(fit: Fit, features: Schema, alpha: float) -> Joint:
    """The trees without their leaves. Users see the class after the features, and nothing else relies on that."""
    return Joint(
        replace(features, left_out=fit.schema.left_out).with_target(fit.target), len(features), alpha, fit.trees
    )


def joint_of(model: GenerativeForest) -> Joint:
    check_is_fitted(model, "_derived")
    return model._derived.joint


def set_joint(model: Model, joint: Joint) -> Model:
    model._derived = Answers(joint, check_jobs(model.n_jobs))
    return model


def generative_of(source: TreeClassifier, **parameters: Any) -> GenerativeForest:
    """`from_forest` for a tree or forest of ours that still holds its training rows, as those of the pages do."""
    return GenerativeForest(**_forest_parameters(source) | parameters)._convert(source)


def _forest_parameters(source: TreeClassifier) -> dict[str, Any]:
    return source.get_params() | ({} if isinstance(source, RandomForest) else {"n_estimators": 1, "bootstrap": False})


def first_trees(model: GenerativeForest, count: int) -> GenerativeForest:
    """What `fit` gives with fewer trees. Wherever that has the same leaves, they are shared and not fitted again."""
    fit, joint = fit_of(model), joint_of(model)
    first = GenerativeForest(**model.get_params() | {"n_estimators": count, "oob_score": False})
    set_fit(first, fit.with_trees(fit.trees[:count]))
    if fit.training is not None and count < shaping_trees(fit.trees, bool(np.isnan(fit.training.X).any())):
        return first._convert(first)
    return set_joint(first, replace(joint, trees=joint.trees[:count], leaves=joint.leaves[:count]))


def tree_circuit(model: GenerativeForest, index: int) -> Circuit:
    """The generative tree of tree number `index`. The `origin` of its arrays leads back to that tree's nodes.

    >>> model = GenerativeForest(bootstrap=False).fit([[1], [2], [3], [4]], ["a", "a", "b", "b"])
    >>> tree_circuit(model, 0)._arrays.origin.tolist()
    [1, 1, 1, 2, 2, 2, 0]
    """
    return from_arrays(tree_arrays(joint_of(model), index), model._schema)
