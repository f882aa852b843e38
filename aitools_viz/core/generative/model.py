"""What all forests with a distribution in each leaf share, whatever their trees predict."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from aitools_viz.core.checks import choice
from aitools_viz.core.circuits.circuit import Circuit, from_arrays
from aitools_viz.core.circuits.fitting import Smoothing
from aitools_viz.core.data.evidence import Evidence
from aitools_viz.core.data.frames import to_pandas
from aitools_viz.core.data.outline import NUMBERS, with_scales
from aitools_viz.core.data.schema import Schema, as_table
from aitools_viz.core.data.variables import Variable
from aitools_viz.core.generative.answers import Answers, Voters
from aitools_viz.core.generative.conversion import tree_arrays
from aitools_viz.core.generative.joint import Joint, leaf_bytes
from aitools_viz.core.generative.leaves import shaping_trees, with_leaves
from aitools_viz.core.memory import require_room
from aitools_viz.core.questions.conditionals import Mixtures, RowModel
from aitools_viz.core.questions.density import DensityModel
from aitools_viz.core.threads import check_jobs
from aitools_viz.core.trees.estimators import Forest, TreeModel, fit_of, prepare, set_fit, set_trees, trees_for
from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.footprint import smaller
from aitools_viz.core.trees.training import feature_bounds
from aitools_viz.core.trees.tree import Tree

LEAF_PARAMETERS = ("leaves", "shrinkage", "alpha", "bounds", "numbers")
Model = TypeVar("Model", bound="GenerativeModel")


class GenerativeModel(Forest, DensityModel):
    """A forest that is also a joint distribution."""

    _may_direct_holes = False
    _rows_a_judgement = 16_384
    _derived: Answers
    leaves: str
    shrinkage: float
    alpha: float
    numbers: str
    bounds: Mapping[Hashable, tuple[Any, Any]] | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the forest, and fit each leaf to the rows of its tree's sample. Rows without a target are left out."""
        self._check_parameters()
        prepared = prepare(self, X, y, sample_weight)
        return self._convert(set_trees(prepared, prepared._fit.with_trees(list(trees_for(prepared)))))

    @property
    def _schema(self) -> Schema:
        return joint_of(self).schema

    def to_circuit(self) -> Circuit:
        """The forest as a circuit: a sum over the trees, which keep their sum-split nodes until `expand()`."""
        return self._answers.circuit

    def score_samples(self, X: Any) -> np.ndarray:
        """The natural log of each row's density, without its target. To find odd rows, use `outliers`.

        >>> import aitools_viz as av
        >>> model = av.GenerativeForest(random_state=0).fit([[1], [2], [3], [4]], ["a", "a", "b", "b"])
        >>> int(model.score_samples([[2], [40], [3]]).argmin())
        1
        """
        table, target = self._named(X), self._fit.predicted
        return self.log_likelihood(table.drop(columns=[] if target is None else [target.name], errors="ignore"))

    def _named(self, data: Any) -> pd.DataFrame:
        """An array may come with or without the target as its last column."""
        table, schema = as_table(data := to_pandas(data)), self._schema
        is_named = isinstance(data, pd.DataFrame) and (not schema.is_unnamed or table.columns.isin(schema.names).any())
        return (schema if is_named or table.shape[1] != self.n_features_in_ else self._fit.schema).align(data)

    def _check_parameters(self) -> None:
        choice("leaves", self.leaves, ("factorized", "learnspn"))
        choice("numbers", self.numbers, NUMBERS)
        Smoothing.of(self.shrinkage, self.alpha)

    def _bytes_a_leaf(self) -> float:
        return leaf_bytes(self._fit.schema, self._fit.predicted)

    def _convert(self, forest: TreeModel) -> Self:
        """Take over the trees of `forest`, but only once their leaves stand."""
        fit = fit_of(forest)
        training, target = fit.training, fit.predicted
        assert training is not None
        if target is not None and target.name in fit.schema.columns:
            role = "class" if target.size else "target"
            raise ValueError(f"The {role} is called {target.name!r}, and so is a column of X. Drop it, or rename y.")
        fit = fit.with_trees([_with_unit_weights(tree) for tree in fit.trees])
        features = fit.schema.with_bounds(feature_bounds(self.bounds, target))
        bare = bare_joint(fit, features, _bounded(target, self.bounds), float(self.alpha))
        bare.schema.notify_of_empty_columns()
        advice = smaller(fit, len(fit.trees), leaves_hold_labels=True)
        require_room(bare.leaf_count * leaf_bytes(fit.schema, target), f"Fitting {bare.leaf_count:,} leaves", advice)
        rows = training.X if target is None else np.column_stack([training.X, training.y])
        bare = replace(bare, schema=with_scales(bare.schema, rows, self.numbers, training.weights))
        smoothing, n_jobs = Smoothing.of(self.shrinkage, self.alpha), check_jobs(self.n_jobs)
        learns, regroups = self.leaves == "learnspn", training.completed is None
        joint = with_leaves(bare, rows, smoothing, learns, fit.seed or 0, n_jobs, regroups)
        scores = {name: value for name, value in vars(forest).items() if name.startswith("oob_") and name[-1] == "_"}
        set_fit(self, fit).__dict__.update(scores)
        return set_joint(self, joint)

    @property
    def _answers(self) -> Answers:
        joint = joint_of(self)
        if self._derived.n_jobs != check_jobs(self.n_jobs):
            set_joint(self, joint)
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
        return self._answers.drawn(rows, rng, None)

    def _conditionals(self, rows: np.ndarray, positions: Sequence[int]) -> np.ndarray:
        return self._answers.conditionals(rows, positions)

    def _mixtures(self, rows: np.ndarray, position: int) -> Mixtures:
        return self._answers.mixtures(rows, position)

    def _without_each(self, rows: np.ndarray) -> list[np.ndarray]:
        return self._answers.without_each(rows, None)

    def _unacquainted(self, rows: np.ndarray) -> RowModel:
        return _Jury(self._answers, self._answers.unacquainted(rows))


@dataclass(frozen=True, eq=False)
class _Jury:
    """For each of some rows, the trees that never saw it."""

    answers: Answers
    voters: Voters

    def _conditionals(self, rows: np.ndarray, positions: Sequence[int]) -> np.ndarray:
        return self.answers.conditionals(rows, positions, self.voters)

    def _mixtures(self, rows: np.ndarray, position: int) -> Mixtures:
        return self.answers.mixtures(rows, position, self.voters)

    def _without_each(self, rows: np.ndarray) -> list[np.ndarray]:
        return self.answers.without_each(rows, self.voters)

    def _draw_holes(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.answers.drawn(rows, rng, self.voters)


def _with_unit_weights(tree: Tree) -> Tree:
    """Shrinkage and α are counted in rows, so weights that were multiplied in must average 1."""
    if tree.weights.dtype.kind == "i" or np.isclose(mean := tree.weights.mean(), 1):
        return tree
    return replace(tree, counts=tree.counts / mean, weights=tree.weights / mean)


def _bounded(target: Variable | None, bounds: Any) -> Variable | None:
    if target is None or target.size or target.name not in (bounds or {}):
        return target
    return Schema((target,)).with_bounds({target.name: bounds[target.name]})[0]


def bare_joint(fit: Fit, features: Schema, target: Variable | None, alpha: float) -> Joint:
    """The trees without their leaves. The target comes after the features."""
    schema = replace(features, left_out=fit.schema.left_out)
    if target is None:
        return Joint(schema, None, alpha, fit.trees)
    return Joint(schema.with_target(target), len(features), alpha, fit.trees)


def joint_of(model: GenerativeModel) -> Joint:
    check_is_fitted(model, "_derived")
    return model._derived.joint


def set_joint(model: Model, joint: Joint) -> Model:
    model._derived = Answers(joint, check_jobs(model.n_jobs), model._fit.training)
    return model


def first_trees(model: Model, count: int) -> Model:
    """What `fit` gives with fewer trees. Wherever that has the same leaves, they are shared and not fitted again."""
    fit, joint, first = fit_of(model), joint_of(model), clone(model)
    first.set_params(n_estimators=count, **{"oob_score": False} if hasattr(first, "oob_score") else {})
    set_fit(first, fit.with_trees(fit.trees[:count]))
    training = fit.training
    if training is not None and count < shaping_trees(
        joint, training.completed is None and bool(np.isnan(training.X).any())
    ):
        return first._convert(first)
    return set_joint(first, replace(joint, trees=joint.trees[:count], leaves=joint.leaves[:count]))


def tree_circuit(model: GenerativeModel, index: int) -> Circuit:
    """The generative tree of tree number `index`. The `origin` of its arrays leads back to that tree's nodes.

    >>> import aitools_viz as av
    >>> model = av.GenerativeForest(bootstrap=False).fit([[1], [2], [3], [4]], ["a", "a", "b", "b"])
    >>> tree_circuit(model, 0)._arrays.origin.tolist()
    [1, 1, 1, 2, 2, 2, 0]
    """
    return from_arrays(tree_arrays(joint_of(model), index), model._schema)
