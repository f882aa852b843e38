"""A random forest that is also a joint distribution (Correia, Peharz and de Campos, Joints in Random Forests, 2020)."""

from collections.abc import Hashable, Iterable, Mapping
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from aitools_viz.core.generative.density_forest import DensityForest
from aitools_viz.core.generative.model import LEAF_PARAMETERS, GenerativeModel, Model
from aitools_viz.core.trees.classifiers import RandomForest
from aitools_viz.core.trees.estimators import Forest, Predictor, encode_rows, fit_of, set_fit, trees_for, with_trees
from aitools_viz.core.trees.regressors import RandomForestRegressor, TreeRegressor
from aitools_viz.core.trees.restoring import with_training, without_sides_for_holes
from aitools_viz.core.wording import listing

_CONVERSION_PARAMETERS = {*LEAF_PARAMETERS, "n_jobs", "categorical"}


class PredictingModel(Predictor, GenerativeModel):
    """A generative forest whose trees predict a class or a number."""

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
        if not issubclass(cls, own := _kind_for(source)):
            raise ValueError(f"This {type(forest).__name__} is converted by {own.__name__}.from_forest.")
        return _converted(cls, source, parameters)

    def _predictions(self, X: Any) -> np.ndarray:
        """The average of each tree's own answer, given the cells that are there."""
        rows = encode_rows(self, X)
        return self._answers.predictions(rows)

    def _settings(self) -> Any:
        """A target of one value gives no reason to split, which would leave all the columns independent."""
        fit = self._fit
        if not (fit.classes == 1 if fit.training is None else np.ptp(fit.training.y) == 0):
            return self
        own, usual = self.get_params(), DensityForest().get_params()
        shared = {name: own[name] for name in ("n_estimators", "n_jobs", "max_depth", "split_family", "categorical")}
        leaf = own["min_samples_leaf"]
        return DensityForest(**shared, min_samples_leaf=leaf if leaf < 1 else max(leaf, usual["min_samples_leaf"]))


class GenerativeForest(PredictingModel, RandomForest):
    """A random forest with a distribution in each leaf, which answers exactly with any cells missing.

    On complete rows it predicts what its forest predicts. It also answers `log_likelihood`, `query`, `sample` and
    `impute`, over the features and the class.

    `leaves` is "factorized", for independent variables within a leaf, or "learnspn", for a small circuit in each leaf
    of 30 rows or more. `shrinkage` is how many rows' worth of its parent go into a node's σ and label counts, and
    `alpha` is added to the count of each label. `numbers` is the scale of each numeric column: "normal" for its own
    values, "ranks" for their normal scores, and "auto" for "normal" in an ordinary measurement and "ranks" in any
    other. `bounds` maps columns to (low, high), with None for an open end. The other
    parameters are those of `RandomForest`, but `holes` changes nothing: no split chooses a side for what is summed out.

    >>> import aitools_viz as av
    >>> penguins = av.load_dataset("penguins")
    >>> model = GenerativeForest(random_state=0).fit(penguins.drop(columns="species"), penguins["species"])
    >>> model.query("species", evidence={"island": "Biscoe", "body_mass_g": (5000, None)}).idxmax()
    'Gentoo'
    >>> bool(model.impute(penguins).notna().all(axis=None))
    True
    """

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
        class_weight: Mapping[Any, float] | str | None = None,
        min_weight_fraction_leaf: float = 0.0,
        ccp_alpha: float = 0.0,
        holes: str = "auto",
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
            class_weight=class_weight,
            min_weight_fraction_leaf=min_weight_fraction_leaf,
            ccp_alpha=ccp_alpha,
            holes=holes,
        )


class GenerativeForestRegressor(PredictingModel, RandomForestRegressor):
    """A regression forest that is also a joint distribution, and so gives a target's whole distribution for any row.

    `predict` is the expected target given the cells that are there, and on complete rows what its forest predicts.
    `predict_distribution` adds the spread. The parameters are those of `GenerativeForest`, and `bounds` may name the
    target.

    >>> import aitools_viz as av
    >>> penguins = av.load_dataset("penguins").dropna()
    >>> X, y = penguins.drop(columns="body_mass_g"), penguins["body_mass_g"]
    >>> model = GenerativeForestRegressor(random_state=0).fit(X, y)
    >>> known, hidden = (model.predict_distribution(rows, "body_mass_g") for rows in (X, X.mask(X.notna())))
    >>> bool((known.std < hidden.std).all())
    True
    """

    def __init__(
        self,
        leaves: str = "factorized",
        shrinkage: float = 0.5,
        bounds: Mapping[Hashable, tuple[Any, Any]] | None = None,
        *,
        alpha: float = 0.01,
        numbers: str = "auto",
        n_estimators: int = 100,
        max_features: float | str | None = 0.7,
        n_jobs: int | None = -1,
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
            bootstrap=bootstrap,
            max_samples=max_samples,
            oob_score=oob_score,
            categorical=categorical,
            random_state=random_state,
            min_weight_fraction_leaf=min_weight_fraction_leaf,
            ccp_alpha=ccp_alpha,
            holes=holes,
        )


def generative_of(source: Predictor, **parameters: Any) -> Any:
    """`from_forest` for a tree or forest of ours that still holds its training rows, as those of the pages do."""
    return _converted(_kind_for(source), source, parameters)


def _kind_for(source: Predictor) -> type[PredictingModel]:
    return GenerativeForestRegressor if isinstance(source, TreeRegressor) else GenerativeForest


def _converted(kind: type[Model], source: Predictor, parameters: dict[str, Any]) -> Model:
    one_tree = {} if isinstance(source, Forest) else {"n_estimators": 1, "bootstrap": False}
    model = kind(**source.get_params() | one_tree | parameters)
    model._check_parameters()
    fit = fit_of(source := without_sides_for_holes(source))
    prepared = set_fit(copy(model), replace(fit, seed=fit.seed or 0))
    return model._convert(
        source if prepared._settings() is prepared else with_trees(prepared, list(trees_for(prepared)))
    )
