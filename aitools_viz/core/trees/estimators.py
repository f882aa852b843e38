"""Decision trees and random forests as scikit-learn classifiers."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from copy import copy
from typing import Any, Self, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from joblib import cpu_count
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from aitools_viz.core.checks import whole_number
from aitools_viz.core.data.schema import Schema, as_table
from aitools_viz.core.data.variables import CategoricalVariable
from aitools_viz.core.reporting import notify
from aitools_viz.core.trees.evaluation import out_of_bag
from aitools_viz.core.trees.forest import Sampling, check_jobs, grow_trees, plant
from aitools_viz.core.trees.growth import Growth, rank_columns
from aitools_viz.core.trees.impurity import importances
from aitools_viz.core.trees.parameters import flag, growth_rules, resolve_seed
from aitools_viz.core.trees.prediction import Joined, join, mean_shares
from aitools_viz.core.trees.training import TrainingSet, encode_features, labelled_rows, read_training
from aitools_viz.core.trees.tree import Tree
from aitools_viz.core.wording import counted, listing


class TreeClassifier(ClassifierMixin, BaseEstimator):
    """What a tree and a forest share. `set_fitted` gives them their state."""

    schema_: Schema
    target_: CategoricalVariable
    training_: TrainingSet | None
    seed_: int | None
    classes_: np.ndarray
    n_features_in_: int

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's class probabilities, in the order of `classes_`. At a hole, a row follows both branches."""
        rows = _read_rows(self, X)
        jobs = check_jobs(getattr(self, "n_jobs", None)) or 1
        return mean_shares(_joined(self), rows, jobs if jobs > 0 else cpu_count() + 1 + jobs)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The natural logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        """Each row's most probable class."""
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the rows that have a class."""
        predicted = self.predict_proba(X).argmax(axis=1)
        _, classes, kept = labelled_rows(as_table(X), y)
        weights = None if sample_weight is None else np.asarray(sample_weight)[kept]
        return float(np.average(predicted[kept] == self.target_.encode(classes), weights=weights))

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the fall in impurity."""
        return importances(trees_of(self), self.n_features_in_, self.criterion)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class DecisionTree(TreeClassifier):
    """A classification tree for tables of numbers and labels, with or without holes.

    `criterion` is "gini", "entropy" or "misclassification". `split_family` says how categorical columns are split:
    "threshold-subset" by any subset of their labels, "threshold-single" by one label against the rest, "threshold" by
    a cut in label order, and "by-cardinality" by one label for any column of at most five values, else by a cut.
    A node whose misclassification rate is at most `min_misclassification` stays a leaf. `categorical` lists names or
    positions of numeric columns to take as labels. The other parameters are scikit-learn's.

    >>> birds = pd.DataFrame({"wing": [11, 12, 30, 32], "nest": ["hole", "cup", "cup", "ledge"]})
    >>> tree = DecisionTree(random_state=0).fit(birds, ["tit", "tit", "crow", "crow"])
    >>> tree.predict(pd.DataFrame({"wing": [31], "nest": ["cup"]})).tolist()
    ['crow']
    """

    tree_: Tree

    def __init__(
        self,
        criterion: str = "gini",
        split_family: str = "threshold-subset",
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        max_features: float | str | None = None,
        random_state: Any = None,
        *,
        min_samples_split: float = 2,
        min_impurity_decrease: float = 0.0,
        min_misclassification: float = 0.0,
        categorical: Iterable[Hashable] | None = None,
    ):
        self.criterion = criterion
        self.split_family = split_family
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.random_state = random_state
        self.min_samples_split = min_samples_split
        self.min_impurity_decrease = min_impurity_decrease
        self.min_misclassification = min_misclassification
        self.categorical = categorical

    def fit(self, X: Any, y: Any) -> Self:
        """Grow the tree. Rows without a class are left out."""
        prepared = prepare(self, X, y)
        growth = root_of(prepared)
        growth.run()
        return fitted_like(self, prepared, [growth.freeze()])


class RandomForest(TreeClassifier):
    """Trees grown on random samples of the rows, whose class probabilities are averaged.

    Each sample has `max_samples` rows (a number or a share; all by default), drawn with replacement if `bootstrap`,
    and class by class if `stratify`. `oob_score` sets `oob_score_` and `oob_decision_function_`. The same
    `random_state` gives the same forest for any `n_jobs`. The other parameters are those of `DecisionTree`.

    >>> from sklearn.datasets import load_iris
    >>> forest = RandomForest(30, oob_score=True, random_state=0).fit(*load_iris(return_X_y=True))
    >>> forest.oob_score_ > 0.9
    True
    """

    trees_: tuple[Tree, ...]

    def __init__(
        self,
        n_estimators: int = 100,
        max_features: float | str | None = "sqrt",
        n_jobs: int | None = -1,
        *,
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
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.n_jobs = n_jobs
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.stratify = stratify
        self.oob_score = oob_score
        self.criterion = criterion
        self.split_family = split_family
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.min_samples_split = min_samples_split
        self.min_impurity_decrease = min_impurity_decrease
        self.min_misclassification = min_misclassification
        self.categorical = categorical
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Grow the trees. Rows without a class are left out."""
        prepared = prepare(self, X, y)
        trees = list(trees_for(prepared))
        assert prepared.training_ is not None
        scores = out_of_bag(trees, prepared.training_) if flag("oob_score", self.oob_score) else None
        fitted_like(self, prepared, trees)
        if scores is not None:
            self.oob_score_, self.oob_decision_function_ = float(scores.accuracies[-1]), scores.shares
            if unscored := len(scores.shares) - scores.confusion.sum():
                notify(
                    f"oob_score_ leaves out {counted(unscored, 'row')} that every tree has seen. Grow more trees, "
                    "and use bootstrap=True or a smaller max_samples."
                )
        return self


Model = TypeVar("Model", bound=TreeClassifier)


def set_fitted(
    model: Model,
    trees: Sequence[Tree],
    schema: Schema,
    target: CategoricalVariable,
    training: TrainingSet | None = None,
    seed: int | None = None,
) -> Model:
    """Make `model` a fitted one with these trees, forgetting any earlier fit. It needs no data."""
    for name in [name for name in vars(model) if name.endswith("_") and not name.startswith("_")]:
        delattr(model, name)
    model.schema_, model.target_, model.training_, model.seed_ = schema, target, training, seed
    model.classes_ = np.array(pd.Index(target.labels, tupleize_cols=False))
    model.n_features_in_ = len(schema)
    if not _is_unnamed(schema) and all(isinstance(name, str) for name in schema.names):
        model.feature_names_in_ = np.array(schema.names, dtype=object)
    if isinstance(model, RandomForest):
        model.trees_ = tuple(trees)
    elif trees:
        (model.tree_,) = trees
    return model


def fitted_like(model: Model, source: TreeClassifier, trees: Sequence[Tree]) -> Model:
    """Give `model` these trees, with the variables, the rows and the seed of `source`."""
    return set_fitted(model, trees, source.schema_, source.target_, source.training_, source.seed_)


def prepare(model: Model, X: Any, y: Any) -> Model:
    """A copy that holds the encoded table and the seed but no tree, so that a fit that fails changes nothing."""
    schema, target, training = read_training(X, y, model.categorical, model.split_family)
    return set_fitted(copy(model), [], schema, target, training, resolve_seed(model.random_state))


def _ingredients(model: TreeClassifier) -> tuple[Any, Any, np.ndarray, Sampling, int]:
    if model.training_ is None or model.seed_ is None:
        raise ValueError("This model does not hold the rows and the seed that it was grown from. Fit it again.")
    X, y = model.training_.X, model.training_.y
    rules = growth_rules(model, *X.shape)
    sampling = Sampling.of(model, len(y)) if isinstance(model, RandomForest) else Sampling()
    return rank_columns(X, model.schema_, model.split_family), rules, y, sampling, model.seed_


def root_of(model: TreeClassifier, index: int = 0) -> Growth:
    """One tree of a prepared or fitted model, before its first step."""
    return plant(*_ingredients(model), index)


def trees_for(forest: RandomForest) -> Iterator[Tree]:
    """Grow the trees of a prepared forest."""
    count = whole_number("n_estimators", forest.n_estimators)
    return grow_trees(*_ingredients(forest), count, forest.n_jobs)


def grow_forest(forest: RandomForest, X: Any, y: Any) -> Iterator[RandomForest]:
    """Fitted copies of `forest` with its first 1, 2, … trees, as they finish. The last has the trees of `fit`."""
    prepared, trees = prepare(forest, X, y), []
    for tree in trees_for(prepared):
        trees.append(tree)
        yield fitted_like(copy(forest), prepared, trees)


def trees_of(model: TreeClassifier) -> tuple[Tree, ...]:
    """The trees of a fitted forest, or the one of a fitted tree."""
    check_is_fitted(model)
    return model.trees_ if isinstance(model, RandomForest) else (model.tree_,)


# Kept beside the models rather than in them, so that it is neither pickled nor seen as fitted state.
_JOINED: WeakKeyDictionary[TreeClassifier, tuple[tuple[Tree, ...], Joined]] = WeakKeyDictionary()


def _joined(model: TreeClassifier) -> Joined:
    trees, known = tuple(trees_of(model)), _JOINED.get(model)
    if known is None or known[0] != trees:
        known = _JOINED[model] = trees, join(trees)
    return known[1]


def encode_rows(model: TreeClassifier, X: Any) -> np.ndarray:
    """Rows as a fitted model's trees read them, in a C-ordered matrix that shares nothing with X."""
    return np.array(_read_rows(model, X), order="C")


def _read_rows(model: TreeClassifier, X: Any) -> np.ndarray:
    """The encoded rows, perhaps as a view. A DataFrame's columns are matched by name, where the model has any."""
    check_is_fitted(model)
    schema, table = model.schema_, as_table(X)
    given = set(table.columns.tolist())
    absent = [name for name in schema.names if name not in given]
    if not isinstance(X, pd.DataFrame) or (_is_unnamed(schema) and len(absent) == len(schema)):
        if table.shape[1] != len(schema):
            raise ValueError(
                f"X has {table.shape[1]} features, but {type(model).__name__} is expecting {len(schema)} features "
                f"as input: {listing(schema.names)}."
            )
        table = table.set_axis(pd.Index(schema.names, tupleize_cols=False), axis="columns")
    elif len(absent) == len(schema):
        raise ValueError(f"X has none of the model's columns, which are {listing(schema.names)}. Rename its columns.")
    elif absent:
        notify(f"Columns that X lacks count as missing: {listing(absent)}.")
    return encode_features(schema, table)


def _is_unnamed(schema: Schema) -> bool:
    return all(name == f"x{position}" for position, name in enumerate(schema.names))
