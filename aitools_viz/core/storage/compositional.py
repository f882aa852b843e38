"""Distributions and compositional models in our format."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.distribution import Distribution, check_composable
from aitools_viz.core.compositional.factors import Factor, number_rows
from aitools_viz.core.compositional.marginals import Fit, Marginals
from aitools_viz.core.compositional.model import CompositionalModel, ModelState, model_of, state_of, state_without_rows
from aitools_viz.core.compositional.scores import Scores, check_defined
from aitools_viz.core.compositional.structure import Set, Sets, has_rip, nontrivial
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.reporting import notify
from aitools_viz.core.storage.archive import FINITE, Document, Section, damaged
from aitools_viz.core.storage.values import encode
from aitools_viz.core.storage.variables import read_schema, write_schema

_METHODS = ("given", "greedy", "exhaustive", "exact", "stepwise")
_MOST_DRAWN = 1e300
"""A search's sizes go on charts, as floats."""
_LEAST = float(np.finfo(np.float64).smallest_subnormal)


def write_distribution(distribution: Distribution) -> Document:
    return {"variables": write_schema(distribution._schema), "table": _write_table(distribution._factor)}


def read_distribution(document: Section) -> Distribution:
    # Not through a constructor, which would scale the probabilities again and change their last digit.
    distribution = object.__new__(Distribution)
    distribution._schema = schema = read_labelled(document)
    distribution._factor = _read_probabilities(document.section("table"), schema, tuple(range(len(schema))))
    return distribution


def write_model(model: CompositionalModel, rows: bool) -> Document:
    state = state_of(model) if keeps_rows(state_of(model).source, rows) else state_without_rows(model)
    document = {
        "variables": write_schema(state.schema),
        "sets": state.sets,
        "pseudo_count": state.pseudo_count,
        "method": state.method,
        "optimal": state.is_optimal,
        "converted": state.is_converted,
    }
    if state.source is None:
        return document | {"distributions": {str(i): _write_table(table) for i, table in enumerate(state.tables)}}
    scores = {} if state.known_scores is None else {"scores": write_scores([state.known_scores])}
    return document | write_source(state.source) | scores


def read_model(document: Section) -> CompositionalModel:
    schema = read_labelled(document)
    sets, source, scores = read_structure(document, len(schema), is_sorted=False), None, None
    tables = []
    if document.has("distributions"):
        given = document.section("distributions")
        tables = [_read_probabilities(given.section(str(i)), schema, members) for i, members in enumerate(sets)]
        require_defined(check_composable, schema, tables)
    else:
        source, ascending = read_source(document, schema), tuple(tuple(sorted(members)) for members in sets)
        if isinstance(source, Marginals):
            document.require(all(map(source.holds, ascending)), "marginals", "have a table for every set")
        if isinstance(source, Marginals) or document.has("scores"):
            (scores,) = read_scores(document.section("scores"), 1, math.inf)
        require_defined(check_defined, source, ascending)
    pseudo_count, method = document.number("pseudo_count", float, 0, FINITE), document.choice("method", _METHODS)
    flags = document.value("optimal", bool), document.value("converted", bool)
    return model_of(ModelState(schema, sets, source, tuple(tables), pseudo_count, method, *flags, scores))


def keeps_rows(source: Cells | Marginals | None, rows: bool) -> bool:
    """Whether the table goes into the file. Says so where it is asked for and is not there."""
    if rows and not isinstance(source, Cells):
        notify("There is no table to keep: this was loaded without one, or made of given distributions.")
    return rows and isinstance(source, Cells)


def write_source(source: Cells | Marginals) -> Document:
    if isinstance(source, Cells):
        tables = {"table": source} if source.observed is None else {"table": source.observed, "completed": source}
        return {key: {"cells": cells.codes.T, "values": cells.counts} for key, cells in tables.items()}
    marginals = {"hole_level": source.levels > source.schema.sizes, **_write_tables(source.tables)}
    if source.fits is None:
        return {"marginals": marginals}
    fits = {
        str(index): {"frequencies": np.concatenate(fit.backgrounds), **_write_tables(fit.tables)}
        for index, fit in enumerate(source.fits.values())
    }
    return {"marginals": marginals, "fitted": list(source.fits), "fits": fits}


def read_source(document: Section, schema: Schema) -> Cells | Marginals:
    if document.has("table") or document.version == 1:
        cells = _read_cells(document.section("table"), schema)
        if not document.has("completed"):
            return cells
        completed = _read_cells(document.section("completed"), schema)
        document.require(not completed.has_holes.any(), "completed", "have no holes")
        return replace(completed, observed=cells)
    section, has_holes = document.section("marginals"), document.has("fitted")
    levels = schema.sizes.astype(np.int64) + section.array("hole_level", bool, (len(schema),))
    section.require(has_holes or (levels == schema.sizes).all(), "hole_level", "be false unless models are fitted")
    tables, alone = _read_tables(section, levels, _LEAST), dict[int, np.ndarray]()
    for table in tables:
        for j, codes in zip(table.variables, table.cells.T, strict=True):
            counts = np.bincount(codes, table.values, levels[j])
            section.require(np.allclose(alone.setdefault(j, counts), counts, 1e-6, 0), "values", "count one table")
    section.require(len(alone) == len(schema), "sets", "hold every variable")
    return Marginals(schema, levels, tables, _read_fits(document, schema) if has_holes else None)


def _read_cells(section: Section, schema: Schema) -> Cells:
    table = _read_table(section, schema, tuple(range(len(schema))))
    section.require((table.cells.min(axis=0) < schema.sizes).all(), "cells", "have a label of every variable")
    return Cells(schema, np.ascontiguousarray(table.cells.T), table.values)


def _read_fits(document: Section, schema: Schema) -> dict[Sets, Fit]:
    fits, size = {}, len(schema)
    for index, listed in enumerate(document.value("fitted", list)):
        sets, section = as_sets(document, "fitted", listed, size), document.section("fits").section(str(index))
        tables = _read_tables(section, schema.sizes + 1, 0.0)
        is_whole = tuple(table.variables for table in tables) == nontrivial(sets) and len(set().union(*sets)) == size
        section.require(is_whole, "sets", "be the nontrivial sets of a structure over every variable")
        section.require(all(table.values.any() for table in tables), "values", "be above 0 somewhere in each table")
        if not has_rip(nontrivial(sets)):
            require_defined(check_composable, schema, [table.marginal(table.variables) for table in tables])
        shares = section.array("frequencies", np.float64, (int(schema.sizes.sum()),), (0, 1))
        backgrounds = tuple(np.split(shares, np.cumsum(schema.sizes)[:-1]))
        section.require(all(abs(own.sum() - 1) < 1e-6 for own in backgrounds), "frequencies", "add up to 1")
        fits[sets] = Fit(tables, backgrounds)
    return fits


def _write_tables(tables: Sequence[Factor]) -> Document:
    """End to end, since a wide model has thousands."""
    return {
        "sets": [table.variables for table in tables],
        "cell_count": np.array([len(table.values) for table in tables]),
        "cells": np.concatenate([table.cells.ravel() for table in tables]),
        "values": np.concatenate([table.values for table in tables]),
    }


def _read_tables(section: Section, levels: np.ndarray, least: float) -> tuple[Factor, ...]:
    sets = as_sets(section, "sets", section.value("sets"), len(levels))
    section.require(sets, "sets", "not be empty")
    lengths = section.array("cell_count", np.int64, (len(sets),), (1, 2**31 - 1))
    entries = lengths * [len(members) for members in sets]
    codes = section.array("cells", np.int32, (int(entries.sum()),), (0, 2**31 - 1))
    values = section.array("values", np.float64, (int(lengths.sum()),), (least, FINITE / int(lengths.sum())))
    parts = zip(sets, np.split(codes, np.cumsum(entries)[:-1]), np.split(values, np.cumsum(lengths)[:-1]), strict=True)
    tables = tuple(Factor(members, cells.reshape(len(own), -1), own) for members, cells, own in parts)
    for table in tables:
        section.require((table.cells < levels[list(table.variables)]).all(), "cells", "hold the codes of levels")
        section.require(len(number_rows(table.cells)[0]) == len(table.cells), "cells", "all differ")
    return tables


def write_scores(scores: Sequence[Scores]) -> Document:
    numbers = {key: np.array([getattr(own, key) for own in scores], np.float64) for key in ("kl", "bic", "aic")}
    return numbers | {key: encode([getattr(own, key) for own in scores]) for key in ("df", "free_parameters")}


def read_scores(section: Section, n: int, most: float = _MOST_DRAWN) -> list[Scores]:
    kl, bic, aic = (read_numbers(section, key, n) for key in ("kl", "bic", "aic"))
    df, free = (read_sizes(section, key, n, most) for key in ("df", "free_parameters"))
    return list(map(Scores, kl, df, free, bic, aic))


def read_numbers(section: Section, key: str, n: int) -> list[float]:
    return section.array(key, np.float64, (n,), (-np.inf, np.inf)).tolist()


def read_sizes(section: Section, key: str, n: int, most: float = _MOST_DRAWN) -> list[int]:
    sizes = section.items(key, int, n)
    section.require(all(0 <= size < most for size in sizes), key, f"be from 0 to {most:g}")
    return sizes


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


def read_labelled(document: Section) -> Schema:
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
