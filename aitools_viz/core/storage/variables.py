"""A model's variables in our format."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from aitools_viz.core.data.binning import BinnedVariable
from aitools_viz.core.data.cells.dates import ORDERS
from aitools_viz.core.data.notation import KINDS, Notation
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import CategoricalVariable, ContinuousVariable, Variable
from aitools_viz.core.storage.archive import FINITE, Document, Section
from aitools_viz.core.storage.scales import ascending, with_scale, write_scale
from aitools_viz.core.storage.values import encode

_IDENTIFIER = "identifier"
_EVEN_SHARES = [index / 16 for index in range(17)]


def write_schema(schema: Schema) -> list[Document]:
    entries = [write_variable(variable) for variable in schema]
    for position, name in schema.left_out:
        entries.insert(position, {"type": _IDENTIFIER, "name": encode(name)})
    return entries


def write_variable(variable: Variable) -> Document:
    try:
        named = {"name": encode(variable.name), "dtype": variable.dtype}
        if stated := variable.notation.stated():
            named["notation"] = {key: list(v) if isinstance(v, tuple) else v for key, v in stated.items()}
        if isinstance(variable, ContinuousVariable):
            ends = {"low": encode(float(variable.low)), "high": encode(float(variable.high))}
            return {
                "type": "continuous",
                **named,
                **ends,
                "whole": variable.whole,
                "empty": variable.empty,
                "calendar": variable.calendar,
                "origin": encode(variable.origin),
                "target": variable.is_target,
                **write_scale(variable),
            }
        labels, order = encode(list(variable.labels)), encode(list(variable.order))
    except ValueError as error:
        raise ValueError(f"Column {variable.name!r}: {error}") from None
    if isinstance(variable, BinnedVariable):
        bins = {"labels": labels, "means": variable.means, "shares": variable.shares, "quantiles": variable.quantiles}
        return {**write_variable(variable.source), "type": "binned", "target": variable.is_target, **bins}
    flags = {"numeric": variable.is_numeric, "target": variable.is_target}
    return {"type": "categorical", **named, "labels": labels, "order": order, **flags}


def read_schema(parent: Section, key: str = "variables") -> Schema:
    variables, left_out = [], []
    for position, section in enumerate(parent.sections(key)):
        if section.value("type") == _IDENTIFIER:
            left_out.append((position, _name(section)))
        else:
            variables.append(read_variable(section))
    schema = Schema(tuple(variables), tuple(left_out))
    parent.require(variables, key, "hold a variable")
    parent.require(len(set(schema.columns)) == len(schema.columns), key, "have different names")
    return schema


def read_variable(section: Section) -> Variable:
    kind, name = section.choice("type", ("continuous", "categorical", "binned")), _name(section)
    dtype = section.value("dtype", str)
    notation = _notation(section.section("notation")) if section.has("notation") else Notation()
    if kind == "categorical":
        labels = _labels(section)
        order = _labels(section, "order") if section.version > 1 else labels * _flag(section, "ordered")
        section.require(not order or set(labels) <= set(order), "order", "hold every label")
        dtype = dtype if _can_hold(dtype, labels) else "object"
        return CategoricalVariable(
            name, labels, dtype, order, _flag(section, "numeric"), notation, _flag(section, "target")
        )
    section.require(_kind_of(dtype) in tuple("iufMm"), "dtype", "be a type of numbers, dates or durations")
    low = section.number("low", float, high=FINITE)
    high, whole = section.number("high", float, low), section.value("whole", bool)
    calendars = {"M": ("", "local") if "," in dtype else ("",), "m": ("",)}.get(_kind_of(dtype) or "", ("", "digits"))
    calendar = section.choice("calendar", calendars) if section.has("calendar") else ""
    source = ContinuousVariable(name, low, high, whole, dtype, _flag(section, "empty"), calendar, notation=notation)
    origin = section.value("origin", int) if section.has("origin") else 0
    section.require(
        not (origin and source.is_time) and origin.bit_length() <= 1024, "origin", "suit a column of numbers"
    )
    source = with_scale(replace(source, origin=origin, is_target=_flag(section, "target")), section)
    return source if kind == "continuous" else _binned(section, source)


def _name(section: Section) -> Hashable:
    section.require(types.is_hashable(name := section.value("name")), "name", "be a name")
    return name


def _notation(section: Section) -> Notation:
    choices = {"kind": KINDS, "decimal": (".", ","), "order": tuple(ORDERS)}
    stated: dict[str, Any] = {key: section.choice(key, own) for key, own in choices.items() if section.has(key)}
    stated |= {key: section.items(key, str) for key in ("missing", "not_missing") if section.has(key)}
    stated |= {"unit": section.value("unit", str)} if section.has("unit") else {}
    stated |= {"last_year": section.number("last_year", int, 1000, 8999)} if section.has("last_year") else {}
    return Notation.of(stated | {"merges_case": _flag(section, "merges_case")})


def _flag(section: Section, key: str) -> bool:
    return section.has(key) and section.value(key, bool)


def _labels(section: Section, key: str = "labels") -> tuple:
    labels = tuple(section.value(key, list))
    is_sound = types.is_hashable(labels) and len(set(labels)) == len(labels)
    section.require(is_sound and not any(map(pd.isna, labels)), key, "all differ, and none may be missing")
    return labels


def _binned(section: Section, source: ContinuousVariable) -> BinnedVariable:
    labels = _labels(section)
    section.require(labels and all(isinstance(label, str) for label in labels), "labels", "be the bins' names")
    means, quantiles = section.items("means", float, len(labels)), section.items("quantiles", list, len(labels))
    section.require(np.isfinite(means).all(), "means", "be finite")
    if section.version > 1:
        shares = section.items("shares", list, len(labels))
    else:
        shares = [section.items("shares", float) if section.has("shares") else _EVEN_SHARES] * len(labels)
    ascending(section, "quantiles", [knot for own in quantiles for knot in own])
    for own, knots in zip(shares, quantiles, strict=True):
        is_whole = ascending(section, "shares", own) and (own[0], own[-1]) == (0, 1) and len(own) == len(knots)
        section.require(is_whole, "shares", "rise from 0 to 1, with one for each quantile")
    lines = {"shares": tuple(map(tuple, shares)), "quantiles": tuple(map(tuple, quantiles))}
    bins: dict[str, Any] = {"means": tuple(means), "is_target": _flag(section, "target"), **lines}
    return BinnedVariable(source.name, labels, source.dtype, notation=source.notation, source=source, **bins)


def _kind_of(dtype: str) -> str | None:
    try:
        return types.pandas_dtype(dtype).kind
    except Exception:  # pandas asks each of its types, which refuse in their own ways
        return None


def _can_hold(dtype: str, labels: tuple) -> bool:
    """Another version of pandas may not know the type. The labels then go back as plain objects."""
    if _kind_of(dtype) in (None, "S", "V") or (dtype.lstrip("<>=|").startswith("U") and not dtype.startswith("UInt")):
        return False
    try:
        pd.Series(labels, dtype=object).astype(dtype)
    except Exception:
        return False
    return True
