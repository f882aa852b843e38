"""What every tree and forest shares as a scikit-learn estimator: its state, and the way from a table to its trees."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from aitools_viz.core.checks import flag, non_negative, whole_number
from aitools_viz.core.data.schema import Schema, are_unnamed
from aitools_viz.core.data.variables import CategoricalVariable, Variable
from aitools_viz.core.memory import TooLargeError, fits, require_room
from aitools_viz.core.reporting import notify, track
from aitools_viz.core.threads import thread_count
from aitools_viz.core.trees.evaluation import OutOfBag, out_of_bag
from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.footprint import Footprint, distinct_rows, leaf_range, smaller
from aitools_viz.core.trees.forest import Plan, Sampling
from aitools_viz.core.trees.impurity import importances
from aitools_viz.core.trees.inspection import leaves_of, paths_to, rule_table
from aitools_viz.core.trees.parameters import growth_rules, resolve_seed
from aitools_viz.core.trees.prediction import mean_predictions
from aitools_viz.core.trees.pruning import weakest_links
from aitools_viz.core.trees.ranks import rank_columns
from aitools_viz.core.trees.targets import Target
from aitools_viz.core.trees.training import TrainingSet
from aitools_viz.core.trees.tree import Tree, depths, with_constant
from aitools_viz.core.wording import counted

MOST_TREES = 100_000
_MOST_CLASSES_FOR_LISTS = 64
"""With lists of rare flags, every node clears a cell for each flag and class."""


class TreeModel(BaseEstimator):
    """Any tree or forest. `set_fit` gives it its state."""

    _criteria: ClassVar[tuple[str, ...]] = ("density",)
    _may_direct_holes: ClassVar[bool] = True
    _fit: Fit
    seed_: int | None
    classes_: np.ndarray
    n_features_in_: int
    split_family: str
    categorical: Iterable[Hashable] | None
    random_state: Any

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Schema, Variable | None, TrainingSet]:
        """The features, what is predicted, and the encoded rows."""
        raise NotImplementedError

    def _bare_tree(self) -> "SingleTree":
        """An unfitted single tree of the same kind."""
        raise NotImplementedError

    def _complete(self) -> Self:
        """This prepared model, with whatever else its trees need."""
        return self

    def _settings(self) -> Any:
        """The model whose parameters say how the trees of this prepared one grow."""
        return self

    def _bytes_a_leaf(self) -> float:
        """What a leaf of the prepared model will hold beside its counts."""
        return 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class Predictor(TreeModel):
    """A tree or forest that predicts a column."""

    def _predictions(self, X: Any) -> np.ndarray:
        """Rows by classes, or by one column of encoded means."""
        rows = fit_of(self).read_rows(X, type(self).__name__)
        return mean_predictions(self._fit.joined, rows, thread_count(getattr(self, "n_jobs", None)))

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the fall in impurity. One that was left out has 0."""
        fit = fit_of(self)
        places = [position - earlier for earlier, (position, _) in enumerate(fit.schema.left_out)]
        return np.insert(importances(fit.trees, len(fit.schema), criterion_of(self)), np.array(places, int), 0.0)


class SingleTree(TreeModel):
    """One tree, grown on all the rows."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree. Rows without a target, or of weight 0, are left out."""
        prepared = prepare(self, X, y, sample_weight)
        (growth := (plan := _affordable(prepared)).plant(0)).run()
        return set_fit(self, prepared._fit.with_trees([plan.pruned(growth.freeze())]))

    def get_depth(self) -> int:
        """The number of splits on the longest path from the root."""
        return int(depths(fit_of(self).tree).max())

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return (len(fit_of(self).tree) + 1) // 2

    def apply(self, X: Any) -> np.ndarray:
        """The id of each row's leaf. A hole that `predict` sends both ways takes the side with more training rows."""
        return leaves_of(fit_of(self).tree, encode_rows(self, X))

    def decision_path(self, X: Any) -> sparse.csr_matrix:
        """A sparse matrix of rows by nodes, with 1 on the way to the leaf that `apply` gives."""
        return paths_to(fit_of(self).tree, self.apply(X))

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The `ccp_alphas` at which the whole tree of these rows loses a link, and the `impurities` that are left.

        Both start with the tree unpruned. This model does not change.
        """
        whole = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        links = weakest_links(fit_of(whole).tree, criterion_of(whole))
        return Bunch(ccp_alphas=np.append(0.0, links.alphas), impurities=links.impurities)


class Forest(TreeModel):
    """Trees grown on random samples of the rows."""

    n_estimators: int
    n_jobs: int | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees. Rows without a target, or of weight 0, are left out."""
        prepared = prepare(self, X, y, sample_weight)
        return set_trees(self, prepared._fit.with_trees(list(trees_for(prepared))))

    def _keep_out_of_bag(self, scores: OutOfBag) -> None:
        raise NotImplementedError

    @property
    def estimators_(self) -> list[Any]:
        """The trees, each as a model of its own that has the forest's names and labels."""
        fit = fit_of(self)
        return [as_single_tree(self, Fit(fit.schema, fit.predicted, (tree,))) for tree in fit.trees]

    def apply(self, X: Any) -> np.ndarray:
        """Rows by trees: the id of each row's leaf, as a single tree's `apply` gives it."""
        rows, trees = encode_rows(self, X), fit_of(self).trees
        return np.column_stack([leaves_of(tree, rows) for tree in track(trees, "Finding the leaves", len(trees))])

    def decision_path(self, X: Any) -> tuple[sparse.csr_matrix, np.ndarray]:
        """The trees' own matrices side by side, and the column at which each starts and the last ends."""
        trees = fit_of(self).trees
        paths = [paths_to(tree, leaves) for tree, leaves in zip(trees, self.apply(X).T, strict=True)]
        return sparse.hstack(paths, "csr"), np.cumsum([0, *map(len, trees)])


Model = TypeVar("Model", bound=TreeModel)
Trees = TypeVar("Trees", bound=Forest)


def fit_of(model: TreeModel) -> Fit:
    check_is_fitted(model)
    return model._fit


def set_fit(model: Model, fit: Fit) -> Model:
    """Make `model` a fitted one, forgetting any earlier fit."""
    for name in [name for name in vars(model) if name.endswith("_") and not name.startswith("_")]:
        delattr(model, name)
    names = fit.schema.columns
    model._fit, model.seed_, model.n_features_in_ = fit, fit.seed, len(names)
    if isinstance(fit.predicted, CategoricalVariable):
        model.classes_ = np.array(pd.Index(fit.predicted.labels, tupleize_cols=False))
    if not are_unnamed(names) and all(isinstance(name, str) for name in names):
        model.feature_names_in_ = np.array(names, dtype=object)
    return model


def set_trees(forest: Trees, fit: Fit) -> Trees:
    """`set_fit` for trees that were just grown, with their out-of-bag scores if those are asked for."""
    assert fit.training is not None
    scores = out_of_bag(fit.trees, fit.training) if flag("oob_score", getattr(forest, "oob_score", False)) else None
    set_fit(forest, fit)
    if scores is not None:
        forest._keep_out_of_bag(scores)
        if unscored := int(np.isnan(scores.predictions[:, 0]).sum()):
            notify(
                f"oob_score_ leaves out {counted(unscored, 'row')} that every tree has seen. Grow more trees, "
                "and use bootstrap=True or a smaller max_samples."
            )
    return forest


def with_trees(model: Model, trees: Sequence[Tree]) -> Model:
    """A copy of a fitted tree or random forest that has these trees."""
    return set_fit(copy(model), fit_of(model).with_trees(trees))


def as_single_tree(model: TreeModel, fit: Fit) -> Any:
    """A single tree with those parameters of `model` that it takes."""
    tree = (settings := model._settings())._bare_tree()
    return set_fit(tree.set_params(**{name: getattr(settings, name) for name in tree.get_params()}), fit)


def criterion_of(model: TreeModel) -> str:
    """What a fitted model's splits were chosen by, which is "density" where they serve every column."""
    return getattr(model._settings(), "criterion", "density")


def prepare(model: Model, X: Any, y: Any, sample_weight: Any = None) -> Model:
    """A copy that holds the encoded table and the seed but no tree, so that a fit that fails changes nothing."""
    schema, target, training = model._read(X, y, sample_weight)
    return set_fit(copy(model), Fit(schema, target, (), training, resolve_seed(model.random_state)))._complete()


def plan_of(model: TreeModel) -> Plan:
    """How the trees of a prepared or fitted model grow."""
    fit, settings = fit_of(model), model._settings()
    if (training := fit.training) is None or fit.seed is None:
        raise ValueError("This model does not hold the rows and the seed that it was grown from. Fit it again.")
    rules, ccp_alpha = (
        growth_rules(settings, *training.X.shape),
        non_negative("ccp_alpha", getattr(settings, "ccp_alpha", 0)),
    )
    sampling = Sampling.of(settings, len(training.X)) if isinstance(settings, Forest) else Sampling()
    training = training if training.completed is None else replace(training, X=training.completed)
    target = Target.of(rules.criterion, training, fit.schema, fit.classes)
    is_counted = target.has_classes and fit.classes <= _MOST_CLASSES_FOR_LISTS
    columns = rank_columns(training.X, fit.schema, settings.split_family, rules.max_features * is_counted)
    return Plan(columns, rules, target, training.weights, sampling, fit.seed, ccp_alpha)


def trees_for(forest: Forest) -> Iterator[Tree]:
    """Grow the trees of a prepared forest."""
    trees, training = _affordable(forest).trees(tree_count(forest), forest.n_jobs), forest._fit.training
    assert training is not None
    if forest._settings() is forest:
        return trees
    # These are a density forest's trees, whose nodes must still say what the one target is.
    return (with_constant(tree, forest._fit.classes, training.y[0]) for tree in trees)


def forest_bytes(model: TreeModel, plan: Plan | None = None) -> float:
    """About how much memory a prepared tree or forest will take to fit and to predict.

    Where the bounds on a tree's size do not tell whether there is room, one tree is grown to see.
    """
    fit, plan = fit_of(model), plan or plan_of(model)
    footprint = Footprint(tree_count(model), distinct_rows(plan), max(fit.classes, 2), model._bytes_a_leaf())
    fewest, most = leaf_range(plan)
    if fits(size := footprint.size(most, most * int(fit.schema.sizes.max()))):
        return size
    if not fits(size := footprint.size(fewest)):
        return size
    (first := plan.plant(0)).run()
    return footprint.size((len(tree := plan.pruned(first.freeze())) + 1) / 2, len(tree.subsets))


def _affordable(model: TreeModel) -> Plan:
    count, plan = tree_count(model), plan_of(model)
    advice = smaller(fit_of(model), count, model._bytes_a_leaf() > 0)
    require_room(forest_bytes(model, plan), f"Growing {counted(count, 'tree')}", advice)
    return plan


def tree_count(model: TreeModel) -> int:
    count = whole_number("n_estimators", model.n_estimators) if isinstance(model, Forest) else 1
    if count > MOST_TREES:
        raise TooLargeError(
            f"n_estimators is {model.n_estimators:,}, and the limit is {MOST_TREES:,}. "
            "A forest hardly improves after a few hundred trees."
        )
    return count


def grow_forest(forest: Trees, X: Any, y: Any) -> Iterator[Trees]:
    """Fitted copies of `forest` with its first 1, 2, … trees, as they finish. The last has the trees of `fit`."""
    prepared, trees = prepare(forest, X, y), []
    for tree in trees_for(prepared):
        trees.append(tree)
        yield with_trees(prepared, trees)


def encode_rows(model: TreeModel, X: Any) -> np.ndarray:
    """Rows as a fitted model's trees read them, in a C-ordered matrix that shares nothing with X."""
    return np.array(fit_of(model).read_rows(X, type(model).__name__), order="C")


def rules(tree: Any) -> pd.DataFrame:
    """A tree as a table, with a row for each leaf: its `rule`, its `rows` or their `weight`, and its `prediction`.

    A rule has one condition for each column that the way to the leaf tests. Then come the probability of each class, or
    for a number its `std`. The index is the leaf's id, which `apply` gives.

    >>> import aitools_viz as av
    >>> tree = av.DecisionTree().fit(pd.DataFrame({"age": [4, 9, 30, 70]}), ["half", "half", "full", "half"])
    >>> rules(tree)[["rule", "rows", "prediction"]].to_numpy().tolist()
    [['age < 30', 2, 'half'], ['30 ≤ age < 70', 1, 'full'], ['age ≥ 70', 1, 'half']]
    """
    model = getattr(tree, "model", tree)
    if not isinstance(model, Predictor) or len(fit_of(model).trees) > 1:
        raise ValueError(
            f"rules takes one tree of aitools_viz that predicts a column, and not a {type(tree).__name__}. "
            "Such a forest's trees are its estimators_."
        )
    return rule_table(fit_of(model))
