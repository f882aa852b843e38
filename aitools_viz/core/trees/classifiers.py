"""Decision trees and random forests as scikit-learn classifiers."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from aitools_viz.core.data.schema import Schema, as_table
from aitools_viz.core.data.variables import Variable
from aitools_viz.core.trees.estimators import Forest, Predictor, SingleTree
from aitools_viz.core.trees.evaluation import OutOfBag
from aitools_viz.core.trees.parameters import CLASS_CRITERIA
from aitools_viz.core.trees.training import TrainingSet, class_variable, labelled_rows, read_training
from aitools_viz.core.trees.weights import row_weights


class TreeClassifier(ClassifierMixin, Predictor):
    """What a tree and a forest for classes share."""

    _criteria = CLASS_CRITERIA

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's class probabilities, in the order of `classes_`.

        A hole follows both branches, unless the split has chosen a side for holes.
        """
        return self._predictions(X)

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
        weights = None if (given := row_weights(sample_weight, len(predicted))) is None else given[kept]
        return float(np.average(predicted[kept] == self._fit.target.encode(classes), weights=weights))

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Schema, Variable | None, TrainingSet]:
        return read_training(self, X, y, sample_weight, class_variable)

    def _bare_tree(self) -> SingleTree:
        return DecisionTree()


class DecisionTree(TreeClassifier, SingleTree):
    """A classification tree for tables of numbers and labels, with or without holes.

    `criterion` is "gini", "entropy" or "misclassification". `split_family` says how categorical columns are split:
    "threshold-subset" by any subset of their labels, "threshold-single" by one label against the rest, "threshold" by
    a cut in label order, and "by-cardinality" by one label for any column of at most five values, else by a cut.
    A node whose misclassification rate is at most `min_misclassification` stays a leaf. `categorical` lists names or
    positions of numeric columns to take as labels. Columns that identify rows, such as names, are left out unless they
    are listed there. With `holes="auto"`, a node whose holes predict the class chooses a side for them; with "random",
    none does. The other parameters are scikit-learn's.

    >>> import pandas as pd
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
        class_weight: Mapping[Any, float] | str | None = None,
        min_weight_fraction_leaf: float = 0.0,
        ccp_alpha: float = 0.0,
        holes: str = "auto",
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
        self.class_weight = class_weight
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.ccp_alpha = ccp_alpha
        self.holes = holes


class RandomForest(TreeClassifier, Forest):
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
        class_weight: Mapping[Any, float] | str | None = None,
        min_weight_fraction_leaf: float = 0.0,
        ccp_alpha: float = 0.0,
        holes: str = "auto",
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
        self.class_weight = class_weight
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.ccp_alpha = ccp_alpha
        self.holes = holes

    def _keep_out_of_bag(self, scores: OutOfBag) -> None:
        training = self._fit.training
        assert training is not None
        self.oob_score_ = float(scores.scores[-1])
        self.oob_decision_function_ = training.for_the_table(scores.predictions)
