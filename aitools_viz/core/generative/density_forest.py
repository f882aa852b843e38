"""A generative forest for a table without a class: each split makes all the other columns more alike."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import DensityMixin

from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import Variable
from aitools_viz.core.filling.chains import completed
from aitools_viz.core.generative.model import GenerativeModel
from aitools_viz.core.trees.estimators import SingleTree, TreeModel, fit_of, set_fit
from aitools_viz.core.trees.training import TrainingSet, read_training


class _DensityGrowth(TreeModel):
    """What a density forest shares with its single trees."""

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Schema, Variable | None, TrainingSet]:
        return read_training(self, X, None, sample_weight, None)

    def _bare_tree(self) -> SingleTree:
        return DensityTree()


class DensityTree(_DensityGrowth, SingleTree):
    """The splits of one tree of a density forest, to draw or to step through."""

    def __init__(
        self,
        *,
        min_samples_leaf: float = 5,
        max_features: float | str | None = 0.5,
        max_depth: int | None = None,
        split_family: str = "threshold-subset",
        categorical: Iterable[Hashable] | None = None,
        random_state: Any = None,
    ):
        self.min_samples_leaf, self.max_features, self.max_depth = min_samples_leaf, max_features, max_depth
        self.split_family, self.categorical, self.random_state = split_family, categorical, random_state


class DensityForest(DensityMixin, _DensityGrowth, GenerativeModel):
    """A joint distribution for any table, with or without holes: to fill it, draw rows like it, and find its odd cells.

    Each tree takes the share `max_samples` of the rows, and splits them where the other columns differ most between the
    two sides. The parameters are those of `GenerativeForest`.

    >>> import aitools_viz as av
    >>> penguins = av.load_dataset("penguins")
    >>> model = DensityForest(random_state=0).fit(penguins)
    >>> model.sample(100, {"body_mass_g": (5500, None)}, random_state=0)["species"].mode()[0]
    'Gentoo'
    >>> bool(model.impute(penguins).notna().all(axis=None))
    True
    """

    def __init__(
        self,
        n_estimators: int = 100,
        min_samples_leaf: float = 5,
        random_state: Any = None,
        *,
        max_features: float | str | None = 0.5,
        max_samples: float | None = 0.5,
        max_depth: int | None = None,
        split_family: str = "threshold-subset",
        leaves: str = "factorized",
        shrinkage: float = 1.0,
        alpha: float = 0.01,
        numbers: str = "ranks",
        bounds: Mapping[Hashable, tuple[Any, Any]] | None = None,
        categorical: Iterable[Hashable] | None = None,
        n_jobs: int | None = -1,
    ):
        self.n_estimators, self.min_samples_leaf, self.random_state = n_estimators, min_samples_leaf, random_state
        self.max_features, self.max_samples, self.max_depth = max_features, max_samples, max_depth
        self.leaves, self.shrinkage, self.alpha, self.numbers, self.bounds = leaves, shrinkage, alpha, numbers, bounds
        self.split_family, self.categorical, self.n_jobs = split_family, categorical, n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the distribution of the table X. `y` is ignored, as in scikit-learn."""
        return super().fit(X, None, sample_weight)

    def _complete(self) -> Self:
        """A hole sent to a random side blurs every split below it, so the holes are first drawn by chained trees.

        A mean in its place would heap the column there.
        """
        fit = self._fit
        assert fit.training is not None and fit.seed is not None
        if not np.isnan(rows := fit.training.X).any():
            return self
        training = replace(fit.training, completed=completed(fit.schema, rows, fit.seed))
        return set_fit(self, replace(fit, training=training))

    def score(self, X: Any, y: Any = None) -> float:
        """The mean natural log of the rows' densities."""
        fit_of(self).check_width(X, type(self).__name__)
        return float(np.mean(self.score_samples(X)))
