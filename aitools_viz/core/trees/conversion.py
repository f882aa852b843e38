"""Bring in trees that were grown elsewhere or loaded from a file, and give them back their training rows."""

from collections.abc import Hashable, Iterable, Iterator
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from aitools_viz.core.data.days import days_of_digits
from aitools_viz.core.data.frames import to_pandas
from aitools_viz.core.data.names import respelled
from aitools_viz.core.data.notation import notation_to_keep
from aitools_viz.core.data.schema import Schema, as_table, categorical_names
from aitools_viz.core.data.thresholds import strict_thresholds
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable
from aitools_viz.core.reporting import notify, track
from aitools_viz.core.trees.estimators import (
    DecisionTree,
    RandomForest,
    TreeClassifier,
    encode_rows,
    fit_of,
    root_of,
    set_fit,
    trees_for,
    with_trees,
)
from aitools_viz.core.trees.fit import Fit
from aitools_viz.core.trees.prediction import reached_nodes
from aitools_viz.core.trees.sklearn_categories import (
    Categories,
    as_trained,
    categories_of,
    label_sides,
    leaves_of,
    sole_children,
    variable_of,
)
from aitools_viz.core.trees.training import TrainingSet, labelled_rows
from aitools_viz.core.trees.tree import LEAF, SUBSET, THRESHOLD, Tree, node_weights, same_tree
from aitools_viz.core.wording import counted, listing

_NOT_ITS_ROWS = "X and y are not the rows that this model was trained on. Give those rows, in the same order."
_PROBES = 1000

Converted = tuple[Tree, np.ndarray]


def from_sklearn(
    estimator: Any, X: Any = None, y: Any = None, categorical: Iterable[Hashable] | None = None
) -> TreeClassifier:
    """A fitted scikit-learn tree or forest as a DecisionTree or RandomForest that classifies complete rows alike.

    With its training data, each tree also gets the rows of its sample, and 0/1 columns become categorical. The result
    is checked against the source's own `apply`.
    """
    from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    is_forest = isinstance(estimator, RandomForestClassifier | ExtraTreesClassifier)
    if not is_forest and not isinstance(estimator, DecisionTreeClassifier):
        raise ValueError(
            f"This {type(estimator).__name__} cannot be converted. Give a fitted DecisionTree or RandomForest, or "
            "scikit-learn's DecisionTreeClassifier, RandomForestClassifier or ExtraTreesClassifier."
        )
    check_is_fitted(estimator)
    if estimator.n_outputs_ > 1:
        raise ValueError(f"The model predicts {estimator.n_outputs_} columns. Fit one for a single class column.")
    names = list(getattr(estimator, "feature_names_in_", (f"x{j}" for j in range(estimator.n_features_in_))))
    categories = categories_of(estimator)
    target = CategoricalVariable("class", tuple(estimator.classes_.tolist()))
    sources = [member.tree_ for member in (estimator.estimators_ if is_forest else [estimator])]
    model = RandomForest(len(sources)) if is_forest else DecisionTree()
    shared = model.get_params().keys() & estimator.get_params().keys() - {"n_jobs", "oob_score"}
    model.set_params(**{name: getattr(estimator, name) for name in shared}, categorical=categorical)
    model.criterion = "gini" if estimator.criterion == "gini" else "entropy"
    if X is None:
        schema = Schema(tuple(variable_of(name, categories.get(j)) for j, name in enumerate(names)))
        converted = [_convert(own, schema, categories) for own in track(sources, "Converting trees", len(sources))]
        _check(estimator, converted, schema, _around_thresholds(schema, [tree for tree, _ in converted]))
        return set_fit(model, Fit(schema, target, tuple(tree for tree, _ in converted)))

    table = _features_of(estimator, X, names)
    target, codes, positions = _encode_classes(target, table, y)
    if categories:
        labelled = categorical_names(table, categorical) | {table.columns[j] for j in categories}
        model.categorical = [name for name in table.columns if name in labelled]
    # scikit-learn's trees saw floats, which have already merged what an origin would keep apart.
    variables = Schema.infer(table, model.categorical)
    schema = Schema(tuple(replace(v, origin=0) if isinstance(v, ContinuousVariable) else v for v in variables))
    training = TrainingSet(schema.encode(table), codes, positions)
    if len(positions) < len(table):
        raise ValueError(_NOT_ITS_ROWS)
    samples = estimator.estimators_samples_ if is_forest else [positions]
    converted = [_convert(own, schema, categories) for own in track(sources, "Converting trees", len(sources))]
    trees = tuple(_with_samples(sources, samples, converted, as_trained(table, categories), codes))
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


def _encode_classes(
    target: CategoricalVariable, table: pd.DataFrame, y: Any
) -> tuple[CategoricalVariable, np.ndarray, np.ndarray]:
    _, classes, positions = labelled_rows(table, y)
    codes = target.encode(classes)
    if (codes < 0).any():
        unknown = listing(classes[codes < 0].unique().tolist())
        raise ValueError(f"y holds {unknown}, but the model's classes are {listing(target.labels)}. Give its own y.")
    target = replace(target, name=classes.name, dtype=str(classes.dtype), notation=notation_to_keep(classes))
    return target, codes.astype(np.int32), positions


def _convert(source: Any, schema: Schema, categories: Categories) -> Converted:
    """Our arrays for one of scikit-learn's trees, without rows, and each node's id there.

    A split may send only holes to one side. No value leads there, so its other child takes its place.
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
    counts = source.value[origin, 0] * source.weighted_n_node_samples[origin, np.newaxis]
    counts = np.where(np.isclose(counts, counts.round(), rtol=1e-12, atol=0), counts.round(), counts)
    nothing, zeros = np.empty(0, dtype=np.int32), np.zeros(len(origin), dtype=np.int32)
    tree = Tree(kind, variable, value, left, np.concatenate(flags), counts, zeros, zeros.copy(), nothing, nothing)
    return (tree if len(origin) == len(lefts) else replace(tree, counts=_summed_upwards(tree, counts))), origin


def _check(estimator: Any, converted: list[Converted], schema: Schema, probes: pd.DataFrame) -> None:
    """Refuse a conversion that sends a complete row to another leaf, as a kind of split that is new to us would."""
    rows, theirs = schema.encode(probes), leaves_of(estimator, probes)
    for (tree, origin), leaves in zip(converted, theirs.T, strict=True):
        reached = reached_nodes(tree, rows)
        if ((origin[reached] != leaves) & (tree.kind[reached] == LEAF)).any():
            raise ValueError(
                f"This {type(estimator).__name__} cannot be converted: it sends rows to other leaves than its splits "
                "say. Upgrade aitools-viz, or fit a RandomForest of aitools_viz on the same table."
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
    sources: list[Any], samples: Any, converted: list[Converted], X: np.ndarray, y: Any
) -> Iterator[Tree]:
    dropped = 0
    for source, sample, (tree, origin) in track(
        zip(sources, samples, converted, strict=True), "Placing rows", len(sources)
    ):
        weights = np.bincount(sample, minlength=len(y))
        if len(weights) > len(y):
            raise ValueError(_NOT_ITS_ROWS)
        rows = np.flatnonzero(weights)
        leaves, is_leaf = source.apply(X[rows]), source.children_left < 0
        sizes_match = (np.bincount(leaves, minlength=len(is_leaf)) == source.n_node_samples)[is_leaf].all()
        if not sizes_match or not source.value[leaves, 0, y[rows]].all():
            raise ValueError(f"{_NOT_ITS_ROWS} Rows that had a weight of 0 must be left out before it is fitted.")
        ours = np.full(len(is_leaf), -1)
        ours[origin] = np.arange(len(origin))
        kept = ours[leaves] >= 0
        dropped += not kept.all()
        yield _holding(tree, rows[kept], weights[rows[kept]], ours[leaves[kept]])
    if dropped:
        notify(
            f"Left out the branches of {counted(dropped, 'tree')} that only a missing value leads to, with their "
            "rows. Complete rows are classified as before. A forest grown by aitools_viz uses all rows."
        )


def _levels(tree: Tree) -> list[np.ndarray]:
    """The split nodes, depth by depth."""
    levels, nodes = [], np.zeros(1, dtype=np.int32)
    while len(inner := nodes[tree.kind[nodes] != LEAF]):
        levels.append(inner)
        nodes = np.concatenate([tree.left[inner], tree.left[inner] + 1])
    return levels


def _summed_upwards(tree: Tree, in_leaves: np.ndarray) -> np.ndarray:
    sums = in_leaves.copy()
    for inner in reversed(_levels(tree)):
        sums[inner] = sums[tree.left[inner]] + sums[tree.left[inner] + 1]
    return sums


def _holding(tree: Tree, rows: np.ndarray, weights: np.ndarray, leaves: np.ndarray) -> Tree:
    """The tree with these rows in these leaves."""
    sizes = _summed_upwards(tree, np.bincount(leaves, minlength=len(tree))).astype(np.int32)
    first = np.zeros(len(tree), dtype=np.int32)
    for inner in _levels(tree):
        first[tree.left[inner]] = first[inner]
        first[tree.left[inner] + 1] = first[inner] + sizes[tree.left[inner]]
    order = np.argsort(first[leaves].astype(np.int64) * len(rows) + np.arange(len(rows)))
    rows, weights = rows[order].astype(np.int32), weights[order].astype(np.int32)
    return replace(tree, first=first, last=first + sizes, rows=rows, weights=weights)


def with_training(model: Any, X: Any, y: Any, categorical: Iterable[Hashable] | None = None) -> TreeClassifier:
    """Any fitted tree or forest, ours or scikit-learn's, as ours with its training rows and every tree's rows.

    A tree of ours that has lost its rows is grown again from its seed. Failing that it keeps its counts, and holds
    every row once, with a hole sent to a random side.
    """
    if not isinstance(model, TreeClassifier):
        return from_sklearn(model, X, y, categorical)
    fit, encoded = fit_of(model), encode_rows(model, X)
    target, codes, positions = _encode_classes(fit.target, as_table(X), y)
    trees, training = fit.trees, TrainingSet(encoded[positions], codes, positions)
    target = target if fit.target.name == "class" else fit.target
    result = set_fit(copy(model), replace(fit, target=target, training=training))
    if all(len(tree.rows) for tree in trees):
        if not all(_holds(tree, training) for tree in track(trees, "Checking the rows", len(trees))):
            raise ValueError(_NOT_ITS_ROWS)
        return result
    rng = np.random.default_rng(0)
    filled = _regrown(result) or [_routed(tree, training.X, rng) for tree in track(trees, "Placing rows", len(trees))]
    return with_trees(result, filled)


def _holds(tree: Tree, training: TrainingSet) -> bool:
    """Whether each of the tree's rows leads to a node that holds it, and that has its class."""
    if tree.rows.max() >= len(training.y):
        return False
    nodes, places = reached_nodes(tree, training.X[tree.rows]), np.arange(len(tree.rows))
    is_inside = (tree.first[nodes] <= places) & (places < tree.last[nodes])
    return bool(is_inside.all() and tree.counts[nodes, training.y[tree.rows]].all())


def _regrown(model: TreeClassifier) -> list[Tree] | None:
    fit = fit_of(model)
    assert fit.training is not None
    if fit.seed is None or len(np.unique(fit.training.y)) < fit.target.size:
        return None
    grown = list(trees_for(model)) if isinstance(model, RandomForest) else [root_of(model).whole()]
    return grown if len(grown) == len(fit.trees) and all(map(same_tree, grown, fit.trees)) else None


def _routed(tree: Tree, X: np.ndarray, rng: np.random.Generator) -> Tree:
    nodes, totals = reached_nodes(tree, X), node_weights(tree)
    while len(stuck := np.flatnonzero(tree.kind[nodes] != LEAF)):
        left = tree.left[nodes[stuck]]
        goes_right = rng.random(len(stuck)) * (totals[left] + totals[left + 1]) >= totals[left]
        nodes[stuck] = reached_nodes(tree, X[stuck], left + goes_right)
    return _holding(tree, np.arange(len(X)), np.ones(len(X)), nodes)
