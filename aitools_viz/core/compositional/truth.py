"""A learned structure beside a known one, and the known networks that are built in."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import pandas as pd

from aitools_viz.core.compositional.chordal import edges
from aitools_viz.core.compositional.distribution import Distribution, divergence, levels_of
from aitools_viz.core.compositional.marginals import NeedsTableError
from aitools_viz.core.compositional.model import CompositionalModel, ascending_sets, model_of, state_of
from aitools_viz.core.compositional.search import Search
from aitools_viz.core.compositional.structure import Set, Sets, families, nontrivial, parse_structure
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import CategoricalVariable
from aitools_viz.core.memory import TooLargeError
from aitools_viz.core.wording import listing

Pairs = tuple[tuple[Hashable, Hashable], ...]

# Lauritzen and Spiegelhalter (1988): each variable's parents, and its probability of yes as they go from no to yes.
_ASIA: dict[str, tuple[str, Any]] = {
    "A": ("", 0.01),
    "S": ("", 0.5),
    "T": ("A", [0.01, 0.05]),
    "L": ("S", [0.01, 0.1]),
    "B": ("S", [0.3, 0.6]),
    "E": ("LT", [[0, 1], [1, 1]]),
    "X": ("E", [0.05, 0.98]),
    "D": ("BE", [[0.1, 0.7], [0.8, 0.9]]),
}


def load_network(name: str) -> CompositionalModel:
    """A built-in Bayesian network. "asia" is Lauritzen and Spiegelhalter's (1988), which the table was drawn from.

    >>> print(load_network("asia"))
    (A)(S)(A,T)(S,L)(S,B)(L,T,E)(E,X)(B,E,D)
    """
    if not isinstance(name, str) or name != "asia":
        raise ValueError(f"There is no built-in network {name!r}. Choose 'asia'.")

    def no_and_yes(yes: Any) -> list[Any]:
        return [no_and_yes(own) for own in yes] if isinstance(yes, list) else [1 - yes, yes]

    return CompositionalModel.from_distributions(
        Distribution.conditional(dict.fromkeys([*given, child], ("no", "yes")), no_and_yes(yes), given=list(given))
        for child, (given, yes) in _ASIA.items()
    )


@dataclass(frozen=True, eq=False, repr=False)
class StructureComparison:
    """What `compare_structures` gives. An edge is a pair of names that share a set which is not trivial."""

    _learned: CompositionalModel
    _true_sets: Sets
    """By the learned model's positions."""
    _truth: CompositionalModel | None = None

    def __repr__(self) -> str:
        counts = f"{len(self.found)} found, {len(self.missing)} missing, {len(self.extra)} extra"
        return f"StructureComparison({counts}, equivalent={self.equivalent})"

    @property
    def found(self) -> Pairs:
        """The edges that both have."""
        return self._named(self._edges[0] & self._edges[1])

    @property
    def missing(self) -> Pairs:
        """The true edges that the learned model lacks."""
        return self._named(self._edges[1] - self._edges[0])

    @property
    def extra(self) -> Pairs:
        """The learned edges that the truth lacks."""
        return self._named(self._edges[0] - self._edges[1])

    @property
    def distance(self) -> int:
        """The number of wrong edges, missing or extra."""
        return len(self._edges[0] ^ self._edges[1])

    @property
    def equivalent(self) -> bool:
        """Whether both imply the same independences. With the same edges they still may not."""
        return not self.distance and _pattern(ascending_sets(self._learned)) == _pattern(self._true_sets)

    @cached_property
    def kl(self) -> float | None:
        """Div(truth ‖ learned) in bits. None if the truth is only a structure, or the tables are not at hand."""
        try:
            return None if self._truth is None else divergence(_in_labels_of(self._truth, self._learned), self._learned)
        except (NeedsTableError, TooLargeError):
            return None

    @cached_property
    def _edges(self) -> tuple[set[Set], set[Set]]:
        return edges(nontrivial(ascending_sets(self._learned))), edges(nontrivial(self._true_sets))

    def _named(self, pairs: Iterable[Set]) -> Pairs:
        names = self._learned.variables
        return tuple((names[a], names[b]) for a, b in sorted(pairs))


def _in_labels_of(truth: CompositionalModel, learned: CompositionalModel) -> CompositionalModel:
    """A network's file has only text, so its "1" and "TRUE" stand for the 1 and True of a table that was read."""
    state, variables = state_of(truth), {variable.name: variable for variable in state_of(learned).schema}
    if state.source is not None:
        return truth
    relabelled = []
    for variable in state.schema:
        if type(variable) is CategoricalVariable:
            theirs = levels_of(variables[variable.name])[:-1]
            known = dict(zip(variable.encode(pd.Series(theirs, dtype=object)).tolist(), theirs, strict=True))
            labels = tuple(known.get(code, label) for code, label in enumerate(variable.labels))
            variable = replace(variable, labels=labels) if len(set(labels)) == len(labels) else variable
        relabelled.append(variable)
    return model_of(replace(state, schema=Schema(tuple(relabelled))))


def _pattern(sets: Sets) -> tuple[set[frozenset[int]], set[tuple[int, Set]]]:
    """A network's arrows without their heads, and where two parents that are not joined meet.

    Networks imply the same independences if and only if these agree (Verma and Pearl, 1990).
    """
    parents = families(sets)
    links = {frozenset((child, parent)) for child, own in parents.items() for parent in own}
    meetings = {(child, pair) for child, own in parents.items() for pair in combinations(sorted(own), 2)}
    return links, {(child, pair) for child, pair in meetings if frozenset(pair) not in links}


def compare_structures(learned: CompositionalModel | Search, truth: Any) -> StructureComparison:
    """The edges of a model, or of a search's best one, against those of a known model.

    `truth` is a model, a search, or a structure such as "(A,B)(B,C)". Two parents of one variable share its set, so a
    Bayesian network is compared by its moral graph.

    >>> import aitools_viz as av
    >>> learned = av.learn_compositional(av.load_dataset("asia"))
    >>> comparison = av.compare_structures(learned, av.load_network("asia"))
    >>> comparison.missing, comparison.extra, comparison.equivalent
    ((('A', 'T'),), (('B', 'L'),), False)
    """
    learned, truth = (own.best if isinstance(own, Search) else own for own in (learned, truth))
    if not isinstance(learned, CompositionalModel):
        raise ValueError(f"Give a compositional model or a search to compare, not this {type(learned).__name__}.")
    names, model = list(learned.variables), truth if isinstance(truth, CompositionalModel) else None
    if model is not None and (unknown := [name for name in model.variables if name not in names]):
        raise ValueError(f"Only the truth has {listing(unknown)}. Compare models of the same variables.")
    sets = tuple(tuple(sorted(own)) for own in parse_structure(truth if model is None else model.structure, names))
    if absent := sorted(set(range(len(names))).difference(*sets)):
        raise ValueError(f"The truth leaves out {listing(names[j] for j in absent)}. Put each in a set.")
    return StructureComparison(learned, sets, model)


def compared(comparison: StructureComparison) -> tuple[CompositionalModel, Sets, CompositionalModel | None]:
    """The learned model, the true sets by its positions, and the true model if there is one."""
    return comparison._learned, comparison._true_sets, comparison._truth
