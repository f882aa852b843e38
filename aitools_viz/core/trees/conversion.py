"""Bring in scikit-learn's trees and forests."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from aitools_viz.core.data.days import days_of_digits
from aitools_viz.core.data.frames import to_pandas
from aitools_viz.core.data.names import respelled
from aitools_viz.core.data.schema import Schema, as_table, categorical_names
from aitools_viz.core.data.thresholds import strict_thresholds
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable, Variable
from aitools_viz.core.reporting import notify, track
from aitools_viz.core.trees.classifiers import DecisionTree, RandomForest
from aitools_viz.core.trees.estimators import Predictor, set_fit
from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.placing import NOT_ITS_ROWS, encode_targets, has_targets, holding, summed_from_leaves
from aitools_viz.core.trees.prediction import reached_nodes
from aitools_viz.core.trees.regressors import DecisionTreeRegressor, RandomForestRegressor
from aitools_viz.core.trees.sklearn_categories import (
    Categories,
    as_trained,
    categories_of,
    label_sides,
    leaves_of,
    sole_children,
    variable_of,
)
from aitools_viz.core.trees.training import TrainingSet
from aitools_viz.core.trees.tree import LEAF, SUBSET, THRESHOLD, Tree
from aitools_viz.core.trees.weights import with_class_weights
from aitools_viz.core.wording import counted, listing

_PROBES = 1000

Converted = tuple[Tree, np.ndarray]


def from_sklearn(
    estimator: Any, X: Any = None, y: Any = None, categorical: Iterable[Hashable] | None = None
) -> Predictor:
    """A fitted scikit-learn tree or forest as one of ours that predicts complete rows alike.

    With its training data, each tree also gets the rows of its sample, and 0/1 columns become categorical. The result
    is checked against the source's own `apply`.
    """
    from sklearn import ensemble, tree

    classifying = ensemble.RandomForestClassifier | ensemble.ExtraTreesClassifier
    is_forest = isinstance(estimator, classifying | ensemble.RandomForestRegressor | ensemble.ExtraTreesRegressor)
    if not is_forest and not isinstance(estimator, tree.DecisionTreeClassifier | tree.DecisionTreeRegressor):
        raise ValueError(
            f"This {type(estimator).__name__} cannot be converted. Give a fitted tree or forest of aitools_viz, or a "
            "DecisionTree, RandomForest or ExtraTrees classifier or regressor of scikit-learn."
        )
    check_is_fitted(estimator)
    if estimator.n_outputs_ > 1:
        raise ValueError(f"The model predicts {estimator.n_outputs_} columns. Fit one for a single column.")
    names = list(getattr(estimator, "feature_names_in_", (f"x{j}" for j in range(estimator.n_features_in_))))
    categories = categories_of(estimator)
    sources = [member.tree_ for member in (estimator.estimators_ if is_forest else [estimator])]
    model: Any
    target: Variable
    if hasattr(estimator, "classes_"):
        model = RandomForest(len(sources)) if is_forest else DecisionTree()
        target = CategoricalVariable("class", tuple(estimator.classes_.tolist()))
        criterion = "gini" if estimator.criterion == "gini" else "entropy"
    else:
        model = RandomForestRegressor(len(sources)) if is_forest else DecisionTreeRegressor()
        target, criterion = ContinuousVariable("target"), "squared_error"
    # Under another criterion, a node's impurity is no variance.
    has_variances = None if target.size else estimator.criterion in ("squared_error", "friedman_mse")
    shared = model.get_params().keys() & estimator.get_params().keys() - {"n_jobs", "oob_score"}
    model.set_params(**{name: getattr(estimator, name) for name in shared}, categorical=categorical)
    model.set_params(criterion=criterion, holes="random")

    def convert(schema: Schema) -> list[Converted]:
        tracked = track(sources, "Converting trees", len(sources))
        return [_convert(own, schema, categories, has_variances) for own in tracked]

    if X is None:
        schema = Schema(tuple(variable_of(name, categories.get(j)) for j, name in enumerate(names)))
        converted = convert(schema)
        _check(estimator, converted, schema, _around_thresholds(schema, [own for own, _ in converted]))
        return set_fit(model, Fit(schema, target, tuple(own for own, _ in converted)))

    table = _features_of(estimator, X, names)
    target, codes, positions = encode_targets(target, table, y)
    if categories:
        labelled = categorical_names(table, categorical) | {table.columns[j] for j in categories}
        model.categorical = [name for name in table.columns if name in labelled]
    # scikit-learn's trees saw floats, which have already merged what an origin would keep apart.
    variables = Schema.infer(table, model.categorical)
    schema = Schema(tuple(replace(v, origin=0) if isinstance(v, ContinuousVariable) else v for v in variables))
    weights = (
        with_class_weights(model.class_weight, target, codes, None) if isinstance(target, CategoricalVariable) else None
    )
    training = TrainingSet(schema.encode(table), codes, positions, weights)
    if len(positions) < len(table):
        raise ValueError(NOT_ITS_ROWS)
    # Monotonic constraints move a leaf away from its own rows.
    is_clipped = estimator.monotonic_cst is not None
    samples = estimator.estimators_samples_ if is_forest else [positions]
    converted = convert(schema)
    trees = tuple(_with_samples(sources, samples, converted, as_trained(table, categories), codes, is_clipped))
    _check(estimator, converted, schema, _recombined(table))
    return set_fit(model, Fit(schema, target, trees, training))


def _features_of(estimator: Any, X: Any, names: list[Any]) -> pd.DataFrame:
    table = as_table(X := to_pandas(X))
    if hasattr(estimator, "feature_names_in_") and isinstance(X, pd.DataFrame):
        table = table.rename(columns=respelled(table.columns, names))
        if absent := [name for name in names if name not in table.columns]:
            raise ValueError(f"X lacks the columns {listing(absent)}, which the model was trained on. Add them.")
        return table[names]
    if table.shape[1] != len(names):
        raise ValueError(f"X has {counted(table.shape[1], 'column')}, but the model was trained on {len(names)}.")
    return table if isinstance(X, pd.DataFrame) else table.set_axis(names, axis="columns")


def _convert(source: Any, schema: Schema, categories: Categories, has_variances: bool | None) -> Converted:
    """Our arrays for one of scikit-learn's trees, without rows, and each node's id there.

    A split may send only holes to one side. No value leads there, so its other child takes its place.
    `has_variances` is None for a classifier.
    """
    lefts, rights = source.children_left, source.children_right
    stand_in = np.where((lefts >= 0) & np.isposinf(source.threshold), lefts, np.arange(len(lefts)))
    goes_left = label_sides(source, schema, categories)
    for node, child in sole_children(source, goes_left).items():
        stand_in[node] = child
    while (stand_in != stand_in[stand_in]).any():
        stand_in = stand_in[stand_in]
    levels = [stand_in[:1]]
    while len(inner := levels[-1][lefts[levels[-1]] >= 0]):
        levels.append(stand_in[np.column_stack([lefts[inner], rights[inner]]).ravel()])
    origin = np.concatenate(levels)
    is_split = lefts[origin] >= 0
    left = np.where(is_split, 2 * np.cumsum(is_split) - 1, -1).astype(np.int32)
    variable = np.where(is_split, source.feature[origin], -1).astype(np.int32)
    value = np.where(is_split, strict_thresholds(np.nan_to_num(source.threshold[origin], neginf=0.0, posinf=0.0)), 0.0)
    kind, flags, used = np.where(is_split, THRESHOLD, LEAF).astype(np.int8), [np.empty(0, dtype=bool)], 0
    for position, column in enumerate(schema):
        if isinstance(column, CategoricalVariable):
            nodes = np.flatnonzero(variable == position)
            if position in categories:
                flags.append(np.array([goes_left[node] for node in origin[nodes].tolist()], dtype=bool).ravel())
            else:
                flags.append((np.array(column.labels, dtype=np.float64) < value[nodes, np.newaxis]).ravel())
            kind[nodes], value[nodes] = SUBSET, used + column.size * np.arange(len(nodes))
            used += len(flags[-1])
        elif column.calendar == "digits":
            nodes = np.flatnonzero(variable == position)
            value[nodes] = np.ceil(days_of_digits(np.ceil(value[nodes])))
    values, moments = source.value[origin, 0], np.empty((0, 0))
    if has_variances is not None:
        values, moments = 1.0, np.column_stack([values, np.maximum(source.impurity[origin], 0) * has_variances])
    counts = values * source.weighted_n_node_samples[origin, np.newaxis]
    counts = np.where(np.isclose(counts, counts.round(), rtol=1e-12, atol=0), counts.round(), counts)
    nothing, zeros = np.empty(0, dtype=np.int32), np.zeros(len(origin), dtype=np.int32)
    tree = Tree(
        kind, variable, value, left, np.concatenate(flags), counts, zeros, zeros.copy(), nothing, nothing, moments
    )
    return (tree if len(origin) == len(lefts) and has_variances is not False else summed_from_leaves(tree)), origin


def _check(estimator: Any, converted: list[Converted], schema: Schema, probes: pd.DataFrame) -> None:
    """Refuse a conversion that sends a complete row to another leaf, as a kind of split that is new to us would."""
    rows, theirs = schema.encode(probes), leaves_of(estimator, probes)
    for (tree, origin), leaves in zip(converted, theirs.T, strict=True):
        reached = reached_nodes(tree, rows)
        if ((origin[reached] != leaves) & (tree.kind[reached] == LEAF)).any():
            raise ValueError(
                f"This {type(estimator).__name__} cannot be converted: it sends rows to other leaves than its splits "
                "say. Upgrade aitools-viz, or fit a forest of aitools_viz on the same table."
            )


def _around_thresholds(schema: Schema, trees: list[Tree]) -> pd.DataFrame:
    """Rows of random labels, and of numbers that lie on a threshold or just below it."""
    variables = np.concatenate([np.where(tree.kind == THRESHOLD, tree.variable, -1) for tree in trees])
    order, rng = np.argsort(variables, kind="stable"), np.random.default_rng(0)
    starts = np.searchsorted(variables[order], np.arange(len(schema)))
    thresholds = np.split(np.concatenate([tree.value for tree in trees])[order], starts)[1:]
    columns = {}
    for variable, own in zip(schema, thresholds, strict=True):
        if isinstance(variable, CategoricalVariable):
            values = pd.Series(variable.labels or [np.nan])
        else:
            values = pd.Series(np.concatenate([own, np.nextafter(own, -np.inf), [0.0]]))
        columns[variable.name] = values.iloc[rng.integers(len(values), size=_PROBES)].reset_index(drop=True)
    return pd.DataFrame(columns)


def _recombined(table: pd.DataFrame) -> pd.DataFrame:
    """Some of the table's rows with their holes filled from other rows, and as many that are all from other rows."""
    rng, columns = np.random.default_rng(0), {}
    rows = rng.integers(len(table), size=_PROBES)
    for name, column in table.items():
        is_seen = column.notna().to_numpy()
        others = rng.choice(np.flatnonzero(is_seen) if is_seen.any() else rows, _PROBES)
        is_kept = is_seen[rows] & (np.arange(_PROBES) < _PROBES // 2)
        columns[name] = column.iloc[np.where(is_kept, rows, others)].reset_index(drop=True)
    return pd.DataFrame(columns)


def _with_samples(
    sources: list[Any], samples: Any, converted: list[Converted], X: np.ndarray, y: Any, is_clipped: bool
) -> Iterator[Tree]:
    dropped = 0
    for source, sample, (tree, origin) in track(
        zip(sources, samples, converted, strict=True), "Placing rows", len(sources)
    ):
        weights = np.bincount(sample, minlength=len(y))
        if len(weights) > len(y):
            raise ValueError(NOT_ITS_ROWS)
        rows = np.flatnonzero(weights)
        leaves, is_leaf = source.apply(X[rows]), source.children_left < 0
        sizes_match = (np.bincount(leaves, minlength=len(is_leaf)) == source.n_node_samples)[is_leaf].all()
        if not sizes_match or not (is_clipped or has_targets(source.value[:, 0], leaves, y[rows])):
            raise ValueError(f"{NOT_ITS_ROWS} Rows that had a weight of 0 must be left out before it is fitted.")
        ours = np.full(len(is_leaf), -1)
        ours[origin] = np.arange(len(origin))
        kept = ours[leaves] >= 0
        dropped += not kept.all()
        yield holding(tree, rows[kept], weights[rows[kept]], ours[leaves[kept]])
    if dropped:
        notify(
            f"Left out the branches of {counted(dropped, 'tree')} that only a missing value leads to, with their "
            "rows. Complete rows are predicted as before. A forest grown by aitools_viz uses all rows."
        )
