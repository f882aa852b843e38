"""Decision trees and random forests as scikit-learn regressors."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from aitools_viz.core.data.decoding import as_values
from aitools_viz.core.data.schema import Schema, as_table
from aitools_viz.core.data.variables import ContinuousVariable, Variable
from aitools_viz.core.trees.estimators import Forest, Predictor, SingleTree, fit_of
from aitools_viz.core.trees.evaluation import OutOfBag, explained_share
from aitools_viz.core.trees.training import TrainingSet, labelled_rows, numeric_variable, read_training
from aitools_viz.core.trees.weights import row_weights


class TreeRegressor(RegressorMixin, Predictor):
    """What a tree and a forest for a number share."""

    _criteria = ("squared_error",)

    def predict(self, X: Any) -> Any:
        """Each row's expected target, which is a date or a duration if y was.

        A hole follows both branches, unless the split has chosen a side for holes.
        """
        means = self._predictions(X)[:, 0]
        return as_values(self._target, means)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² on the rows that have a target."""
        predicted = self._predictions(X)[:, 0]
        _, targets, kept = labelled_rows(as_table(X), y, "target")
        weights = None if (given := row_weights(sample_weight, len(predicted))) is None else given[kept]
        return explained_share(self._target.encode(targets), predicted[kept], weights)

    @property
    def _target(self) -> ContinuousVariable:
        target = fit_of(self).target
        assert isinstance(target, ContinuousVariable)
        return target

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Schema, Variable | None, TrainingSet]:
        return read_training(self, X, y, sample_weight, numeric_variable)

    def _bare_tree(self) -> SingleTree:
        return DecisionTreeRegressor()


class DecisionTreeRegressor(TreeRegressor, SingleTree):
    """A regression tree: each split lowers the squared error most, and a leaf predicts its rows' mean.

    The target is a number, a date or a duration. The parameters are those of `DecisionTree`.

    >>> import pandas as pd
    >>> flats = pd.DataFrame({"rooms": [1, 2, 4, 5], "district": ["dock", "hill", "dock", "hill"]})
    >>> DecisionTreeRegressor(max_depth=1).fit(flats, [500, 700, 1400, 1600]).predict(flats).tolist()
    [600.0, 600.0, 1500.0, 1500.0]
    """

    def __init__(
        self,
        criterion: str = "squared_error",
        split_family: str = "threshold-subset",
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        max_features: float | str | None = None,
        random_state: Any = None,
        *,
        min_samples_split: float = 2,
        min_impurity_decrease: float = 0.0,
        categorical: Iterable[Hashable] | None = None,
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
        self.categorical = categorical
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.ccp_alpha = ccp_alpha
        self.holes = holes


class RandomForestRegressor(TreeRegressor, Forest):
    """Regression trees grown on random samples of the rows, whose predictions are averaged.

    `oob_score` sets `oob_score_`, which is R², and `oob_prediction_`. The parameters are those of `RandomForest`, but
    a leaf has three rows: the target of a single one would join its leaves across the trees, and give the row away.

    >>> x = np.linspace(0, 6, 200)
    >>> RandomForestRegressor(30, oob_score=True, random_state=0).fit(x[:, None], np.sin(x)).oob_score_ > 0.99
    True
    """

    def __init__(
        self,
        n_estimators: int = 100,
        max_features: float | str | None = 1.0,
        n_jobs: int | None = -1,
        *,
        criterion: str = "squared_error",
        split_family: str = "threshold-subset",
        max_depth: int | None = None,
        min_samples_leaf: float = 3,
        min_samples_split: float = 2,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: bool = False,
        categorical: Iterable[Hashable] | None = None,
        random_state: Any = None,
        min_weight_fraction_leaf: float = 0.0,
        ccp_alpha: float = 0.0,
        holes: str = "auto",
    ):
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.n_jobs = n_jobs
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.oob_score = oob_score
        self.criterion = criterion
        self.split_family = split_family
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.min_samples_split = min_samples_split
        self.min_impurity_decrease = min_impurity_decrease
        self.categorical = categorical
        self.random_state = random_state
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.ccp_alpha = ccp_alpha
        self.holes = holes

    def _keep_out_of_bag(self, scores: OutOfBag) -> None:
        training = self._fit.training
        assert training is not None
        is_scored = ~np.isnan(means := scores.predictions[:, 0])
        self.oob_score_ = explained_share(training.y[is_scored], means[is_scored])
        self.oob_prediction_ = as_values(self._target, training.for_the_table(means))
