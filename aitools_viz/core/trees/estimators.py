"""Decision trees and random forests as scikit-learn classifiers."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from copy import copy
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from aitools_viz.core.checks import flag, whole_number
from aitools_viz.core.data.schema import are_unnamed, as_table
from aitools_viz.core.memory import TooLargeError, fits, require_room
from aitools_viz.core.reporting import notify
from aitools_viz.core.threads import thread_count
from aitools_viz.core.trees.evaluation import out_of_bag
from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.footprint import Footprint, distinct_rows, leaf_range, smaller
from aitools_viz.core.trees.forest import Sampling, grow_trees, plant
from aitools_viz.core.trees.growth import Growth
from aitools_viz.core.trees.impurity import importances
from aitools_viz.core.trees.kernels import Columns, Rules
from aitools_viz.core.trees.parameters import growth_rules, resolve_seed
from aitools_viz.core.trees.prediction import mean_shares
from aitools_viz.core.trees.ranks import rank_columns
from aitools_viz.core.trees.training import labelled_rows, read_training
from aitools_viz.core.trees.tree import Tree, depths
from aitools_viz.core.wording import counted

MOST_TREES = 100_000
Ingredients = tuple[Columns, Rules, np.ndarray, Sampling, int]


class TreeClassifier(ClassifierMixin, BaseEstimator):
    """What a tree and a forest share. `set_fit` gives them their state."""

    _fit: Fit
    seed_: int | None
    classes_: np.ndarray
    n_features_in_: int

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's class probabilities, in the order of `classes_`. At a hole, a row follows both branches."""
        rows = fit_of(self).read_rows(X, type(self).__name__)
        return mean_shares(self._fit.joined, rows, thread_count(getattr(self, "n_jobs", None)))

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
        return float(np.average(predicted[kept] == self._fit.target.encode(classes), weights=weights))

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the fall in impurity. One that was left out has 0."""
        fit = fit_of(self)
        places = [position - earlier for earlier, (position, _) in enumerate(fit.schema.left_out)]
        return np.insert(importances(fit.trees, len(fit.schema), self.criterion), np.array(places, int), 0.0)

    def _bytes_a_leaf(self) -> float:
        """What a leaf of the prepared model will hold beside its class counts."""
        return 0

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
    positions of numeric columns to take as labels. Columns that identify rows, such as names, are left out unless they
    are listed there. The other parameters are scikit-learn's.

    >>> birds = pd.DataFrame({"wing": [11, 12, 30, 32], "nest": ["hole", "cup", "cup", "ledge"]})
    >>> tree = DecisionTree(random_state=0).fit(birds, ["tit", "tit", "crow", "crow"])
    >>> tree.predict(pd.DataFrame({"wing": [31], "nest": ["cup"]})).tolist()
    ['crow']
    """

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
        growth = plant(*_affordable(prepared), 0)
        growth.run()
        return set_fit(self, prepared._fit.with_trees([growth.freeze()]))

    def get_depth(self) -> int:
        """The number of splits on the longest path from the root."""
        return int(depths(fit_of(self).tree).max())

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return (len(fit_of(self).tree) + 1) // 2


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
        fit = prepared._fit.with_trees(list(trees_for(prepared)))
        assert fit.training is not None
        scores = out_of_bag(fit.trees, fit.training) if flag("oob_score", self.oob_score) else None
        set_fit(self, fit)
        if scores is not None:
            self.oob_score_, self.oob_decision_function_ = float(scores.accuracies[-1]), scores.shares
            if unscored := len(scores.shares) - scores.confusion.sum():
                notify(
                    f"oob_score_ leaves out {counted(unscored, 'row')} that every tree has seen. Grow more trees, "
                    "and use bootstrap=True or a smaller max_samples."
                )
        return self

    @property
    def estimators_(self) -> list[DecisionTree]:
        """The trees, each as a classifier of its own that predicts the forest's labels."""
        fit = fit_of(self)
        return [as_single_tree(self, Fit(fit.schema, fit.target, (tree,))) for tree in fit.trees]


Model = TypeVar("Model", bound=TreeClassifier)


def fit_of(model: TreeClassifier) -> Fit:
    check_is_fitted(model)
    return model._fit


def set_fit(model: Model, fit: Fit) -> Model:
    """Make `model` a fitted one, forgetting any earlier fit."""
    for name in [name for name in vars(model) if name.endswith("_") and not name.startswith("_")]:
        delattr(model, name)
    names = fit.schema.columns
    model._fit, model.seed_, model.n_features_in_ = fit, fit.seed, len(names)
    model.classes_ = np.array(pd.Index(fit.target.labels, tupleize_cols=False))
    if not are_unnamed(names) and all(isinstance(name, str) for name in names):
        model.feature_names_in_ = np.array(names, dtype=object)
    return model


def with_trees(model: Model, trees: Sequence[Tree]) -> Model:
    """A copy of a fitted tree or random forest that has these trees."""
    return set_fit(copy(model), fit_of(model).with_trees(trees))


def as_single_tree(model: TreeClassifier, fit: Fit) -> DecisionTree:
    """A DecisionTree with those parameters of `model` that it takes."""
    return set_fit(DecisionTree(**{name: getattr(model, name) for name in DecisionTree().get_params()}), fit)


def prepare(model: Model, X: Any, y: Any) -> Model:
    """A copy that holds the encoded table and the seed but no tree, so that a fit that fails changes nothing."""
    schema, target, training = read_training(
        X, y, model.categorical, model.split_family, getattr(model, "bounds", None)
    )
    return set_fit(copy(model), Fit(schema, target, (), training, resolve_seed(model.random_state)))


def _ingredients(model: TreeClassifier) -> Ingredients:
    fit = fit_of(model)
    if fit.training is None or fit.seed is None:
        raise ValueError("This model does not hold the rows and the seed that it was grown from. Fit it again.")
    X, y = fit.training.X, fit.training.y
    rules = growth_rules(model, *X.shape)
    sampling = Sampling.of(model, len(y)) if isinstance(model, RandomForest) else Sampling()
    return rank_columns(X, fit.schema, model.split_family), rules, y, sampling, fit.seed


def root_of(model: TreeClassifier, index: int = 0) -> Growth:
    """One tree of a prepared or fitted model, before its first step."""
    return plant(*_ingredients(model), index)


def trees_for(forest: RandomForest) -> Iterator[Tree]:
    """Grow the trees of a prepared forest."""
    return grow_trees(*_affordable(forest), _tree_count(forest), forest.n_jobs)


def forest_bytes(model: TreeClassifier, ingredients: Ingredients | None = None) -> float:
    """About how much memory a prepared tree or forest will take to fit and to predict.

    Where the bounds on a tree's size do not tell whether there is room, one tree is grown to see.
    """
    fit = fit_of(model)
    columns, rules, y, sampling, _ = ingredients = ingredients or _ingredients(model)
    footprint = Footprint(_tree_count(model), distinct_rows(sampling, len(y)), fit.target.size, model._bytes_a_leaf())
    fewest, most = leaf_range(columns, rules, y, sampling)
    if fits(size := footprint.size(most, most * int(fit.schema.sizes.max()))):
        return size
    if not fits(size := footprint.size(fewest)):
        return size
    (first := plant(*ingredients, 0)).run()
    return footprint.size((first.size + 1) / 2, first.used)


def _affordable(model: TreeClassifier) -> Ingredients:
    fit, count, ingredients = fit_of(model), _tree_count(model), _ingredients(model)
    advice = smaller(fit.schema, fit.target, count, model._bytes_a_leaf() > 0)
    require_room(forest_bytes(model, ingredients), f"Growing {counted(count, 'tree')}", advice)
    return ingredients


def _tree_count(model: TreeClassifier) -> int:
    count = whole_number("n_estimators", model.n_estimators) if isinstance(model, RandomForest) else 1
    if count > MOST_TREES:
        raise TooLargeError(
            f"n_estimators is {model.n_estimators:,}, and the limit is {MOST_TREES:,}. "
            "A forest hardly improves after a few hundred trees."
        )
    return count


def grow_forest(forest: RandomForest, X: Any, y: Any) -> Iterator[RandomForest]:
    """Fitted copies of `forest` with its first 1, 2, … trees, as they finish. The last has the trees of `fit`."""
    prepared, trees = prepare(forest, X, y), []
    for tree in trees_for(prepared):
        trees.append(tree)
        yield with_trees(prepared, trees)


def encode_rows(model: TreeClassifier, X: Any) -> np.ndarray:
    """Rows as a fitted model's trees read them, in a C-ordered matrix that shares nothing with X."""
    return np.array(fit_of(model).read_rows(X, type(model).__name__), order="C")
