"""Distributions and compositional models in our format."""

from collections.abc import Callable
from typing import Any

import numpy as np

from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.distribution import Distribution, check_composable
from aitools_viz.core.compositional.factors import Factor, number_rows
from aitools_viz.core.compositional.model import CompositionalModel, ModelState, model_of, state_of
from aitools_viz.core.compositional.scores import check_defined
from aitools_viz.core.compositional.structure import Set, Sets
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.storage.archive import FINITE, Document, Section, damaged
from aitools_viz.core.storage.variables import read_schema, write_schema

_METHODS = ("given", "greedy", "exhaustive", "exact", "stepwise")
_LEAST = float(np.finfo(np.float64).smallest_subnormal)


def write_distribution(distribution: Distribution) -> Document:
    return {"variables": write_schema(distribution._schema), "table": _write_table(distribution._factor)}


def read_distribution(document: Section) -> Distribution:
    # Not through a constructor, which would scale the probabilities again and change their last digit.
    distribution = object.__new__(Distribution)
    distribution._schema = schema = _read_labelled(document)
    distribution._factor = _read_probabilities(document.section("table"), schema, tuple(range(len(schema))))
    return distribution


def write_model(model: CompositionalModel, rows: bool) -> Document:
    state = state_of(model)
    document = {
        "sets": state.sets,
        "pseudo_count": state.pseudo_count,
        "method": state.method,
        "optimal": state.is_optimal,
        "converted": state.is_converted,
    }
    if state.cells is not None:
        return document | write_cells(state.cells)
    tables = {str(index): _write_table(table) for index, table in enumerate(state.tables)}
    return document | {"variables": write_schema(state.schema), "distributions": tables}


def read_model(document: Section) -> CompositionalModel:
    cells = read_cells(document) if document.has("table") else None
    schema = _read_labelled(document) if cells is None else cells.schema
    sets, tables = read_structure(document, len(schema), is_sorted=False), []
    if cells is None:
        given = document.section("distributions")
        tables = [_read_probabilities(given.section(str(i)), schema, members) for i, members in enumerate(sets)]
        require_defined(check_composable, schema, tables)
    else:
        require_defined(check_defined, cells, tuple(tuple(sorted(members)) for members in sets))
    pseudo_count, method = document.number("pseudo_count", float, 0, FINITE), document.choice("method", _METHODS)
    flags = document.value("optimal", bool), document.value("converted", bool)
    return model_of(ModelState(schema, sets, cells, tuple(tables), pseudo_count, method, *flags))


def write_cells(cells: Cells) -> Document:
    return {"variables": write_schema(cells.schema), "table": {"cells": cells.codes.T, "values": cells.counts}}


def read_cells(document: Section) -> Cells:
    schema, section = _read_labelled(document), document.section("table")
    table = _read_table(section, schema, tuple(range(len(schema))))
    section.require((table.cells.min(axis=0) < schema.sizes).all(), "cells", "have a label of every variable")
    return Cells(schema, np.ascontiguousarray(table.cells.T), table.values)


def read_structure(section: Section, size: int, is_sorted: bool = True) -> Sets:
    sets = as_sets(section, "sets", section.value("sets"), size, is_sorted)
    section.require(len(set().union(*sets)) == size, "sets", "hold every variable")
    return sets


def as_sets(section: Section, key: str, sets: Any, size: int, is_sorted: bool = True) -> Sets:
    """Check what was found under `key`, as sets of variables."""
    section.require(isinstance(sets, list), key, "be a list of sets")
    for members in sets:
        is_sound = isinstance(members, list) and all(type(j) is int and 0 <= j < size for j in members)
        is_sound = is_sound and members and sorted(set(members)) == (members if is_sorted else sorted(members))
        section.require(is_sound, key, f"have {'ascending' if is_sorted else 'different'} variables below {size}")
    return tuple(map(tuple, sets))


def require_defined(check: Callable[..., None], *arguments: Any) -> None:
    try:
        check(*arguments)
    except ValueError as error:
        raise damaged(f"its structure could not have been built. {str(error).split('. ')[0]}") from None


def _write_table(table: Factor) -> Document:
    return {"cells": table.cells, "values": table.values}


def _read_labelled(document: Section) -> Schema:
    schema = read_schema(document)
    document.require(schema.sizes.all(), "variables", "all have labels")
    return schema


def _read_table(section: Section, schema: Schema, members: Set) -> Factor:
    cells = section.array("cells", np.int32, (None, len(members)))
    is_code = len(cells) and cells.min() >= 0 and (cells.max(axis=0) <= schema.sizes[list(members)]).all()
    section.require(is_code, "cells", "hold the codes of labels, or of holes")
    section.require(len(number_rows(cells)[0]) == len(cells), "cells", "all differ")
    return Factor(members, cells, section.array("values", np.float64, (len(cells),), (_LEAST, FINITE / len(cells))))


def _read_probabilities(section: Section, schema: Schema, members: Set) -> Factor:
    table = _read_table(section, schema, members)
    section.require(abs(table.values.sum() - 1) < 1e-6, "values", "add up to 1")
    return table
