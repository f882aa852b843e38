"""A compositional model as a Bayesian network's file, which other tools can open."""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
import pyagrum as gum

from aitools_viz.core.compositional.distribution import Distribution
from aitools_viz.core.compositional.estimation import fit_tables
from aitools_viz.core.compositional.model import CompositionalModel, state_of
from aitools_viz.core.compositional.search import Search
from aitools_viz.core.compositional.structure import families, separators, without
from aitools_viz.core.memory import TooLargeError
from aitools_viz.core.reporting import notify
from aitools_viz.core.storage.networks import (
    MOST_CELLS,
    NAMES_NOTE,
    NO_LABEL,
    STAND_IN,
    TITLES,
    Family,
    scratch,
    stand_in,
)
from aitools_viz.core.wording import listing

_BIF_WORDS = {"network", "variable", "probability", "property", "type", "discrete", "default", "table"}
_NET_WORDS = {"net", "node", "potential", "data", "states", "class", "discrete", "continuous", "decision", "utility"}
_SIGNS = {"<=": "le", ">=": "ge", "≤": "le", "≥": "ge", "<": "lt", ">": "gt", "+": "plus", "%": "pct", "–": "to"}
_NUMBER = re.compile(r"(?<![\w.])\d[\d.]*(?:e[-+]?\d+)?(?![\w.])")


def written(subject: Any, file_format: str) -> str:
    network = _padded(_families(_as_model(subject)))
    names = _spelled([family.name for family in network], partial(_spelling, file_format, False))
    labels = [_spelled(family.labels, partial(_spelling, file_format, True)) for family in network]
    text = _by_pyagrum(network, file_format)
    shown = [*names, *(f'"{label}"' if file_format == "net" else label for own in labels for label in own)]
    text = STAND_IN.sub(lambda found: escape(shown[int(found[1])]), text)
    return text + _names_note(network, names, labels, file_format)


def _as_model(subject: Any) -> CompositionalModel:
    if isinstance(subject, Distribution):
        return CompositionalModel.from_distributions([subject])
    if not isinstance(model := subject.best if isinstance(subject, Search) else subject, CompositionalModel):
        raise ValueError(
            f"This {type(subject).__name__} is no Bayesian network. Give a compositional model or a search, or keep it "
            "with save."
        )
    return model


def _families(model: CompositionalModel) -> list[Family]:
    """From the tables that the model answers with. Parents' cells that it gives no mass get equal shares."""
    state, sizes = state_of(model), state_of(model).schema.sizes
    sets = tuple(tuple(sorted(members)) for members in state.sets)
    if sum(math.prod(sizes[[*own, j]].tolist()) for j, own in families(sets).items()) > MOST_CELLS:
        raise _too_large()
    tables = state.tables if state.source is None else fit_tables(state.source, sets, state.pseudo_count).tables
    found = {}
    for table, shared in zip(tables, separators(own.variables for own in tables), strict=True):
        new = without(table.variables, *shared)
        if new and (is_hole := (table.cells == sizes[list(table.variables)]).any(axis=0)).any():
            name = state.schema.names[table.variables[is_hole.argmax()]]
            if state.source is not None:
                raise _too_large()
            raise ValueError(f"A hole is a level of {name!r} here, and a network's file has none. Give it a label.")
        for place, child in enumerate(new):
            members, variable = (*shared, *new[: place + 1]), state.schema[child]
            counts = np.zeros(sizes[list(members)])
            np.add.at(counts, tuple(table.columns(members).T), table.values)
            counts += counts.sum(axis=-1, keepdims=True) == 0
            labels = tuple(map(variable.text, range(variable.size)))
            found[child] = Family(str(variable.name), labels, members[:-1], counts / counts.sum(axis=-1, keepdims=True))
    return [found[j] for j in range(len(sizes))]


def _padded(network: list[Family]) -> list[Family]:
    """Some tools want two labels, so a constant gets a second one of probability 0, which `load` drops again."""
    padded = []
    for family in network:
        *parents, own = ((0, int(size == 1)) for size in family.table.shape)
        table = np.pad(np.pad(family.table, [*parents, (0, 0)], "edge"), [*[(0, 0)] * len(parents), own])
        padded.append(family._replace(labels=family.labels + (NO_LABEL,) * own[1], table=table))
    return padded


def _too_large() -> TooLargeError:
    return TooLargeError(
        "A network's file lists every cell of every table, and this model has too many. Use one of smaller sets."
    )


def _by_pyagrum(network: Sequence[Family], file_format: str) -> str:
    """The file with stand-ins: first those of the variables, then those of all their labels."""
    net, first = gum.BayesNet("model"), len(network)
    for j, family in enumerate(network):
        net.add(gum.LabelizedVariable(stand_in(j), "", [stand_in(first + k) for k in range(len(family.labels))]))
        first += len(family.labels)
    for j, family in enumerate(network):
        # pyAgrum's first axis is the parent that came last.
        for parent in reversed(family.parents):
            net.addArc(parent, j)
        net.cpt(j).fillWith(family.table.ravel().tolist())
    with scratch(file_format) as path:
        gum.saveBN(net, str(path))
        text = path.read_text(encoding="utf-8")
    if file_format == "bif":
        # Stricter readers want commas between the numbers, and a bare name.
        return re.sub(r"(?<=\d) (?=\d)", ", ", text.replace('"model"', "model", 1))
    if file_format == "net":
        return re.sub(r" *%.*| *ID = .*\n", "", text).replace("name = model", 'name = "model"', 1)

    def exact(found: re.Match[str]) -> str:
        """pyAgrum writes six digits of each number here."""
        family, given = network[int(found[2])], map(int, STAND_IN.findall(found[1])[1:])
        numbers = iter(family.table.transpose(*map(family.parents.index, given), -1).ravel().tolist())
        return found[1] + _NUMBER.sub(lambda _: repr(next(numbers)), found[3])

    # These properties repeat the labels in a notation of pyAgrum's own, which not every label fits.
    text = re.sub(r"[ \t]*(?:<PROPERTY>(?:fast|description) =.*|<!--OUTCOME.*)\n", "", text)
    return re.sub(r"(<FOR>w(\d+)w</FOR>.*?<TABLE>)([^<]*)", exact, text, flags=re.DOTALL)


def _spelling(file_format: str, is_label: bool, text: str) -> str:
    if file_format == "bifxml":
        # Readers of XML drop or merge spaces, and refuse control characters.
        return " ".join("".join(own if own.isprintable() else " " for own in text).split()) or "x"
    if is_label and re.fullmatch("0|[1-9][0-9]{0,8}", text):
        return text
    return _identifier(text, _BIF_WORDS if file_format == "bif" else set() if is_label else _NET_WORDS)


def _identifier(text: str, keywords: set[str]) -> str:
    """As near as ASCII letters, digits and underscores come.

    >>> [_identifier(text, {"type"}) for text in ("Adélie", "body mass (g)", "<5", "-1.5", "type", "性别")]
    ['Adelie', 'body_mass_g', 'lt_5', 'minus_1_5', 'type_', 'x']
    """
    if not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", text):
        text = re.sub("|".join(map(re.escape, _SIGNS)), lambda sign: f" {_SIGNS[sign[0]]} ", text)
        text = re.sub(r"(?<![\w)])[-−](?=\d)", " minus ", text)
        plain = "".join(own for own in unicodedata.normalize("NFKD", text) if not unicodedata.combining(own))
        text = "_".join(re.findall("[A-Za-z0-9]+", plain))
        text = text if text[:1].isalpha() else f"x{text}"
    return text + "_" * (text in keywords)


def _spelled(texts: Sequence[str], spell: Callable[[str], str]) -> list[str]:
    """All different. One that needs no change keeps its spelling."""
    if len(set(texts)) < len(texts):
        twice = next(text for text in texts if texts.count(text) > 1)
        raise ValueError(f"A network's file holds text, and two names or labels both read {twice!r}. Rename one.")
    spellings = list(map(spell, texts))
    taken = {text for text, spelling in zip(texts, spellings, strict=True) if text == spelling}
    for index, (text, stem) in enumerate(zip(texts, spellings, strict=True)):
        number = 1
        while text != stem and spellings[index] in taken:
            spellings[index] = f"{stem}_{(number := number + 1)}"
        taken.add(spellings[index])
    return spellings


def _names_note(network: Sequence[Family], names: list[str], labels: list[list[str]], file_format: str) -> str:
    """The comment from which `load` has the true names again: for each variable its own, and those of its labels."""
    true, changes = {}, []
    for family, name, own in zip(network, names, labels, strict=True):
        relabelled = {new: old for new, old in zip(own, family.labels, strict=True) if new != old}
        if relabelled or name != family.name:
            true[name] = [family.name, relabelled]
            changes += [(name, family.name)] * (name != family.name) + list(relabelled.items())
    if not true:
        return ""
    (new, old), rest = changes[0], list(dict.fromkeys(old for _, old in changes[1:]))
    notify(
        f"{TITLES[file_format]} cannot hold every name as it is, so other tools will show {old!r} as {new!r}"
        + f", and likewise {listing(rest)}" * bool(rest)
        + ". aitools-viz reads the true names back."
        + " XMLBIF keeps them for all." * (file_format != "bifxml")
    )
    # No reader should find a keyword or the end of the comment in there.
    note = NAMES_NOTE + re.sub(r"[- /*]", lambda own: f"\\u{ord(own[0]):04x}", json.dumps(true, separators=(",", ":")))
    return {"bif": f"// {note}\n", "net": f"% {note}\n", "bifxml": f"<!-- {note} -->\n"}[file_format]
