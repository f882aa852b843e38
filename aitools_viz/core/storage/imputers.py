"""An imputer in our format: for each column a normal over its related columns, slopes and trees. It holds no rows."""

import numpy as np
from pandas.api import types

from aitools_viz.core.data.associations import MOST_TERMS
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable
from aitools_viz.core.filling.blend import CURVE, MOST_SHARED_LABELS, Blend
from aitools_viz.core.filling.columns import Filler
from aitools_viz.core.filling.features import Reader
from aitools_viz.core.filling.growing import plain_schema
from aitools_viz.core.filling.imputer import Imputer, fillers_of, set_fillers
from aitools_viz.core.filling.normal import Normal
from aitools_viz.core.filling.terms import MOST_RELATED_TERMS, Terms
from aitools_viz.core.storage.archive import Document, Section, damaged
from aitools_viz.core.storage.trees import read_tree_arrays, write_tree_arrays
from aitools_viz.core.storage.values import encode
from aitools_viz.core.storage.variables import read_schema, write_schema
from aitools_viz.core.threads import check_jobs
from aitools_viz.core.trees.tree import Tree

_FORESTS = "beside_lines", "on_holes"
_MODEST = -1e30, 1e30
"""Every term is a score or a share, so no sum of such numbers overflows."""


def write_imputer(imputer: Imputer) -> Document:
    (terms, fillers), parameters = fillers_of(imputer), imputer.get_params()
    if not (imputer.random_state is None or types.is_integer(imputer.random_state)):
        parameters["random_state"] = imputer.seed_
    return {
        "parameters": {name: encode(value) for name, value in parameters.items()},
        "seed": imputer.seed_,
        "variables": write_schema(terms.schema),
        "terms": np.concatenate(terms.labels),
        "orders": np.array(terms.orders, np.int64).reshape(-1, 2),
        "columns": {str(filler.position): _write_filler(filler) for filler in fillers},
    }


def _write_filler(filler: Filler) -> Document:
    reader = filler.reader
    return {
        "related": list(reader.related),
        "mean": reader.normal.mean,
        "covariance": reader.normal.covariance,
        "blends": {
            str(k): {"centre": own.centre, "slopes": own.slopes, "curve": own.curve, "weights": own.weights}
            | {
                key: write_tree_arrays(trees) if trees else None
                for key, trees in zip(_FORESTS, own.forests, strict=True)
            }
            for k, own in enumerate(filler.blends)
        },
    }


def read_imputer(document: Section) -> Imputer:
    imputer, parameters, schema = Imputer(), document.section("parameters"), read_schema(document)
    imputer.set_params(**{name: parameters.value(name) for name in imputer.get_params()})
    try:
        check_jobs(imputer.n_jobs)
    except ValueError as error:
        raise damaged(str(error)) from None
    is_plain = all(type(v) is CategoricalVariable or type(v) is ContinuousVariable for v in schema)
    document.require(is_plain, "variables", "be labels or numbers")
    counts = (schema.sizes - 1).clip(0, MOST_TERMS)
    labels = np.split(document.array("terms", np.int64, (int(counts.sum()),)), np.cumsum(counts)[:-1])
    for own, size in zip(labels, schema.sizes, strict=True):
        document.require(np.isin(np.arange(size), own).sum() == len(own), "terms", "be different labels' codes")
    orders = document.array("orders", np.int64, (None, 2), (0, len(schema) - 1))
    document.require(schema.is_number[orders].all(), "orders", "be pairs of numeric columns")
    terms, columns = Terms(schema, tuple(labels), tuple(map(tuple, orders.tolist()))), document.section("columns")
    fillers = [_read_filler(columns.section(str(j)), terms, j) for j in range(len(schema)) if columns.has(str(j))]
    return set_fillers(imputer, terms, fillers, document.number("seed", int, 0))


def _read_filler(section: Section, terms: Terms, j: int) -> Filler:
    related, variable = section.items("related", int), terms.schema[j]
    is_sound = related == sorted(set(related).intersection(np.flatnonzero(terms.widths).tolist()) - {j})
    section.require(is_sound, "related", "be other columns that vary, in order")
    width = len(terms.owners(related))
    section.require(width <= MOST_RELATED_TERMS, "related", f"have at most {MOST_RELATED_TERMS} terms")
    covariance = section.array("covariance", np.float64, (width, width), _MODEST)
    is_proper = (covariance == covariance.T).all() and (np.linalg.eigvalsh(covariance) > 1e-18).all()
    section.require(is_proper, "covariance", "be symmetric and positive definite")
    reader = Reader(terms, tuple(related), Normal(section.array("mean", np.float64, (width,), _MODEST), covariance))
    kinds = [variable.size]
    if isinstance(variable, ContinuousVariable):
        kinds = [0] * (parts := len(variable.parts)) + [parts] * (parts > 1)
    section.require(
        isinstance(variable, ContinuousVariable) or variable.size, "blends", "belong to a column with values"
    )
    blends = section.section("blends")
    return Filler(j, reader, tuple(_read_blend(blends.section(str(k)), reader, own) for k, own in enumerate(kinds)))


def _read_blend(section: Section, reader: Reader, classes: int) -> Blend:
    lines, votes = min(classes, MOST_TERMS) or 2, classes > MOST_SHARED_LABELS
    target, forests = plain_schema(np.array([0 if votes else classes]))[0], list[tuple[Tree, ...]]()
    for key, sizes in zip(_FORESTS, (np.append(reader.sizes, [0] * lines), reader.sizes), strict=True):
        section.require(not section.has(key) or (reader.related and not (votes and forests)), key, "be absent")
        trees = read_tree_arrays(section.section(key), plain_schema(sizes), target, None) if section.has(key) else []
        if not classes or votes:
            is_within = all(
                ((tree.moments[:, 0] > -1e-6) & (tree.moments[:, 0] < max(classes - 0.5, 2))).all() for tree in trees
            )
            section.require(is_within, key, "predict values of its column")
        forests.append(tuple(trees))
    return Blend(
        section.array("centre", np.float64, (classes or 1,), (0, 1)),
        section.array("slopes", np.float64, (reader.width + 1, lines), _MODEST),
        section.array("curve", np.float64, (0 if classes else len(CURVE),), (0, 1)),
        tuple(forests),
        section.array("weights", np.float64, (4,), (0, _MODEST[1])),
    )
