"""A Bayesian network's file as a compositional model."""

import json
import math
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from xml.etree.ElementTree import ParseError

import numpy as np
import pyagrum as gum

from aitools_viz.core.compositional.equivalence import parents_first
from aitools_viz.core.compositional.factors import Factor
from aitools_viz.core.compositional.model import CompositionalModel, ModelState, model_of
from aitools_viz.core.data.notation import Notation
from aitools_viz.core.data.reading.labels import label_key
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import CategoricalVariable
from aitools_viz.core.memory import TooLargeError
from aitools_viz.core.reporting import notify
from aitools_viz.core.storage.archive import ModelFileError
from aitools_viz.core.storage.network_masks import Masks, UnsoundError
from aitools_viz.core.storage.networks import MOST_CELLS, NAMES_NOTE, NO_LABEL, TITLES, Family, network_format, scratch
from aitools_viz.core.wording import counted, listing

_ROUNDING, _MOST_OFF = 1e-3, 0.025
"""How far a row's sum may be from 1 without a word, and at all."""
_MOST_PARENTS = 30


def read_network(content: bytes) -> CompositionalModel:
    file_format, masks = network_format(content), Masks()
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("cp1252", "replace")
    try:
        if file_format == "bifxml":
            masked = masks.bifxml(content if re.match(r"\s*<\?xml[^>]*encoding", text) else text.encode())
        else:
            masked = (masks.bif if file_format == "bif" else masks.net)(re.sub(r"\r\n?", "\n", text))
        _check_declared(masks)
        network = _with_true_names(_by_pyagrum(masked, masks, file_format), text)
        return _model(_unpadded(network))
    except (UnsoundError, ParseError, LookupError) as error:
        raise ModelFileError(
            f"This {TITLES[file_format]} file cannot be opened: {error}. Mend it, or export it anew."
        ) from None


def _check_declared(masks: Masks) -> None:
    """pyAgrum would say this less clearly, or fill the memory first."""
    labels, tables = dict(masks.variables), Counter(family[0] for family in masks.families if family)
    if not labels:
        raise UnsoundError("it declares no variable")
    for name, times in Counter(name for name, _ in masks.variables).items():
        if times > 1:
            raise UnsoundError(f"it declares {name!r} twice")
        if not 0 < len(set(labels[name])) == len(labels[name]):
            raise UnsoundError(f"{name!r} needs labels that all differ, not {listing(labels[name]) or 'none'}")
    for family in masks.families:
        if unknown := [name for name in family if name not in labels]:
            raise UnsoundError(f"a table names {unknown[0]!r}, which is not declared")
        if not 0 < len(set(family)) == len(family) <= _MOST_PARENTS + 1:
            raise UnsoundError(
                f"a table must be of up to {_MOST_PARENTS + 1} different variables, not {listing(family)}"
            )
    for name in labels:
        if tables[name] != 1:
            raise UnsoundError(f"{name!r} has {counted(tables[name], 'table')} of probabilities, and needs one")
    try:
        TopologicalSorter({name: parents for name, *parents in masks.families}).prepare()
    except CycleError as error:
        raise UnsoundError(f"its arrows form the cycle {' → '.join(error.args[1][:12])}") from None
    if sum(math.prod(len(labels[name]) for name in family) for family in masks.families) > MOST_CELLS:
        raise TooLargeError(f"The tables of this network have over {MOST_CELLS:,} cells, which is the limit.")


def _by_pyagrum(masked: str, masks: Masks, file_format: str) -> list[Family]:
    with scratch(file_format) as path:
        path.write_text(masked, encoding="ascii", errors="replace")
        try:
            net = gum.loadBN(str(path))
        except Exception as error:
            raise UnsoundError(_complaint(str(error), list(masks.words))) from None
    places, parents = (
        {name: j for j, (name, _) in enumerate(masks.variables)},
        {own[0]: own[1:] for own in masks.families},
    )
    # pyAgrum reads BIF and NET to seven digits. The file has the rest.
    numbers = np.array(
        sorted(set(re.findall(r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", masked)), key=len), float
    )
    with np.errstate(over="ignore"):
        exact = dict(zip(numbers[::-1].astype(np.float32).tolist(), numbers[::-1].tolist(), strict=True))
    network = []
    for name, labels in masks.variables:
        table = net.cpt(masks.words[name])
        axes = [table.names[::-1].index(masks.words[own]) for own in (*parents[name], name)]
        values = table.toarray().transpose(axes)
        values = np.reshape([exact.get(value, value) for value in values.ravel().tolist()], values.shape)
        network.append(Family(name, tuple(labels), tuple(places[own] for own in parents[name]), values))
    return network


def _complaint(message: str, words: list[str]) -> str:
    """pyAgrum's first error, with the file's own line and names."""
    if found := re.search(r"network\.\w+:(\d+):[ \d]*: *\w+ *: *(.*)", message):
        message = f"line {found[1]} is not as the format has it ({found[2].strip()})"
    else:
        message = re.sub(r"^\[pyAgrum\][^:]*:|\S*network\.(?:bifxml|bif|net)\b:?", "", message.strip().split("\n")[0])
    true = {f"w{number}w": word for number, word in enumerate(words)}
    return re.sub(r"w\d+w", lambda own: true.get(own[0], own[0]), message).strip(" .")[:300]


def _with_true_names(network: list[Family], text: str) -> list[Family]:
    """As our own comment has them, unless it no longer fits the file."""
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        true, renamed = json.loads(text.rpartition(NAMES_NOTE)[2].split(None, 1)[0]) if NAMES_NOTE in text else {}, []
        for family in network:
            name, labels = true.get(family.name, (family.name, {}))
            renamed.append(family._replace(name=name, labels=tuple(labels.get(own, own) for own in family.labels)))
        lists = [[family.name for family in renamed], *(family.labels for family in renamed)]
        if all(len({word for word in own if isinstance(word, str)}) == len(own) for own in lists):
            return renamed
    return network


def _unpadded(network: list[Family]) -> list[Family]:
    """Without the second label that a constant was given on writing."""
    kept = [slice(1 if own.labels[1:] == (NO_LABEL,) and not own.table[..., 1].any() else None) for own in network]
    return [
        own._replace(labels=own.labels[kept[j]], table=own.table[tuple(kept[k] for k in (*own.parents, j))])
        for j, own in enumerate(network)
    ]


def _model(network: list[Family]) -> CompositionalModel:
    tables, scaled = [], []
    for j in parents_first({j: family.parents for j, family in enumerate(network)}):
        name, _, parents, table = network[j]
        sums = table.sum(axis=-1)
        if (is_wrong := ~(np.abs(sums - 1) <= _MOST_OFF) | (table < 0).any(axis=-1)).any():
            cell = np.unravel_index(is_wrong.argmax(), is_wrong.shape)
            given = ", ".join(
                f"{network[k].name} = {network[k].labels[code]}" for k, code in zip(parents, cell, strict=True)
            )
            raise UnsoundError(
                f"the probabilities of {name!r}{given and ' given '}{given} must be at least 0 and sum to 1, and they "
                f"sum to {sums[cell]:.4g}"
            )
        scaled += [name] * bool(np.abs(sums - 1).max() > _ROUNDING + 1e-9)
        shares = table / sums[..., None] / sums.size
        tables.append(Factor((*parents, j), np.argwhere(shares > 0).astype(np.int32), shares[shares > 0]))
    if scaled:
        notify(f"Some probabilities of {listing(scaled)} sum only nearly to 1, and are scaled so that they do.")
    schema = Schema(tuple(map(_variable, network)))
    return model_of(ModelState(schema, tuple(table.variables for table in tables), tables=tuple(tables)))


def _variable(family: Family) -> CategoricalVariable:
    """A file's TRUE is a table's True, so labels are known in any case, where that keeps them apart."""
    are_apart = len(set(map(label_key, family.labels))) == len(family.labels)
    variable = CategoricalVariable(family.name, family.labels, "str", notation=Notation(merges_case=are_apart))
    # Ranges such as <5, 5-12 and 12+ would be listed by their first digits. The file has their true order.
    return variable if variable.reading_order == list(range(variable.size)) else replace(variable, order=family.labels)
