"""What can be drawn."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from aitools_viz.core.trees.conversion import from_sklearn
from aitools_viz.core.trees.estimators import TreeModel
from aitools_viz.core.trees.grower import Grower


def own_model(subject: Any) -> Any:
    """A grower as its present tree, and a tree or forest of scikit-learn's as ours. Anything else stays as it is."""
    if isinstance(subject, Grower):
        return subject.model
    if isinstance(subject, TreeModel):
        check_is_fitted(subject)
        return subject
    return from_sklearn(subject) if isinstance(subject, BaseEstimator) else subject
