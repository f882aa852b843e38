"""A compositional model: a generating sequence of low-dimensional distributions, joined by ▷."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from aitools_viz.core.compositional import chordal, scores, structure
from aitools_viz.core.compositional.cells import Bins, Cells, counts_in
from aitools_viz.core.compositional.completion import scored_cells
from aitools_viz.core.compositional.disclosure import check_discreet, marginals_of
from aitools_viz.core.compositional.distribution import Distribution, align, as_cells, check_composable, distribution_of
from aitools_viz.core.compositional.estimation import PSEUDO_COUNT, check_pseudo_count, fit_tables, given_tree, tree_of
from aitools_viz.core.compositional.factors import Factor, composed_marginal, composed_marginals
from aitools_viz.core.compositional.junction import JunctionTree
from aitools_viz.core.compositional.marginals import Marginals
from aitools_viz.core.compositional.solver import JunctionSolver
from aitools_viz.core.compositional.structure import Set, Sets, parse_structure
from aitools_viz.core.data.evidence import Evidence
from aitools_viz.core.data.schema import Schema, as_table
from aitools_viz.core.memory import TooLargeError
from aitools_viz.core.questions.density import DensityModel
from aitools_viz.core.reporting import notify
from aitools_viz.core.wording import listing

if TYPE_CHECKING:
    import networkx as nx

    from aitools_viz.core.circuits.circuit import Circuit
    from aitools_viz.core.compositional.pairs import PairTable

Names = tuple[Hashable, ...]
_MOST_JOINT_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class ModelState:
    """All that defines a model. It has the `source` of its counts, or else distributions given by hand in `tables`."""

    schema: Schema
    sets: Sets
    source: Cells | Marginals | None = None
    tables: tuple[Factor, ...] = ()
    pseudo_count: float = 0.0
    method: str = "given"
    is_optimal: bool = False
    is_converted: bool = False
    """Whether the model shows the decomposable cover of `sets` as its structure."""
    known_scores: scores.Scores | None = None
    """Those that a search or a file came with. Marginals alone could not give them."""


class HoldsTable:
    """A pickle leaves the table behind, as a saved file does. A copy keeps it."""

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # The state is frozen, so the copies can share it.
        return self.__copy__()


class CompositionalModel(HoldsTable, DensityModel):
    """The composition of a table's marginals on a sequence of sets of columns, decomposable or not.

    `structure` is a list of lists of names, or text such as "(A,C,E)(B,C)". `counts` names a column of cell counts;
    by default a table of frequencies is recognised, and False says that this is none.
    A numeric column with more values than `bins` is cut into that many quantile bins, unless it is in `categorical`.
    By default that is 5, and up to 20 repeating values stay labels. A row with holes is scored on what was observed;
    `missing="level"` makes a hole a level of its own, and "drop" leaves the row out. The four questions add
    `pseudo_count` records in all, spread evenly; the scores do not.

    >>> import aitools_viz as av
    >>> model = av.CompositionalModel(av.load_dataset("reinis"), "(A,C,E)(A,D,E)(B,C)(F)")
    >>> round(model.kl, 5), model.df, model.free_parameters, round(model.bic, 2)
    (0.02432, 18, 14, 167.33)
    """

    _state: ModelState

    def __init__(
        self,
        table: Any,
        structure: Any,
        *,
        counts: Hashable | None = None,
        bins: Bins = None,
        missing: str = "observed",
        categorical: Iterable[Hashable] | None = None,
        pseudo_count: float = PSEUDO_COUNT,
    ) -> None:
        pseudo_count = check_pseudo_count(pseudo_count)
        if (counted := as_cells(table, counts, bins, categorical)) is not table:
            table, counts = counted, None
        columns = table.schema.names if isinstance(table, Cells) else as_table(table).columns.tolist()
        columns = [name for name in columns if counts is False or name != counts]
        named = [[columns[j] for j in members] for members in parse_structure(structure, columns)]
        used = {name for members in named for name in members}
        counts = None if isinstance(table, Cells) else counts_in(as_table(table), counts, used)
        options = {"counts": False if counts is None else counts, "bins": bins, "categorical": categorical}
        cells = scored_cells(table, used, missing=missing, **options)
        if unused := [name for name in columns if name not in used and name != counts]:
            notify(f"The model and its scores leave out the columns that are in no set: {listing(unused)}.")
        self._state = ModelState(cells.schema, parse_structure(named, cells.schema.names), cells, (), pseudo_count)
        scores.check_defined(cells, self._generating)

    @staticmethod
    def from_distributions(distributions: Iterable[Distribution]) -> "CompositionalModel":
        """The model κ₁ ▷ κ₂ ▷ …, without building its joint table. The distributions need not be consistent.

        >>> rain = Distribution({"rain": ["no", "yes"]}, [0.8, 0.2])
        >>> wet = Distribution({"rain": ["no", "yes"], "wet": ["no", "yes"]}, [[0.45, 0.05], [0.1, 0.4]])
        >>> CompositionalModel.from_distributions([rain, wet]).query("rain", {"wet": "yes"}).round(2).tolist()
        [0.33, 0.67]
        """
        schema, tables = align(list(distributions))
        if not tables:
            raise ValueError("A model needs at least one distribution.")
        check_composable(schema, tables)
        return model_of(ModelState(schema, tuple(table.variables for table in tables), tables=tuple(tables)))

    def __getstate__(self) -> dict[str, Any]:
        return {"_state": state_without_rows(self)}

    def __str__(self) -> str:
        """The structure in the paper's notation."""
        return structure.format_structure(self._shown, self._schema.names)

    def __repr__(self) -> str:
        fit = "" if self._state.source is None else f", kl={self.kl:.5f}, bic={self.bic:.2f}"
        origin = "" if self.method == "given" else f", method={self.method!r}, is_optimal={self.is_optimal}"
        origin += " among decomposable models" * self.is_optimal
        return f"CompositionalModel({self}, df={self.df}{fit}{origin})"

    @property
    def _schema(self) -> Schema:
        return self._state.schema

    @property
    def structure(self) -> tuple[Names, ...]:
        """The sets of names, in generating order."""
        return tuple(map(self._names, self._shown))

    @property
    def method(self) -> str:
        """Where the structure came from: "given", "greedy", "exhaustive", "exact" or "stepwise"."""
        return self._state.method

    @property
    def is_optimal(self) -> bool:
        """Whether it is proven that no decomposable model within the constraints has a lower criterion.

        A sequence that is not decomposable, such as a Bayesian network, can still score lower.
        """
        return self._state.is_optimal

    @property
    def kl(self) -> float:
        """The Kullback–Leibler divergence of the table's frequencies from the model, in bits."""
        return self._scores.kl

    @property
    def df(self) -> int:
        """The paper's measure of size: the cells of all the sets' tables, less one for each table."""
        return scores.stored_cells(self._shown, self._size)

    @property
    def free_parameters(self) -> int:
        """The number of probabilities that can be chosen freely."""
        return scores.free_parameters(self._generating, self._size)

    @property
    def bic(self) -> float:
        """2·n·KL in nats + ln(n)·free parameters. The lowest is best."""
        return self._scores.bic

    @property
    def aic(self) -> float:
        """2·n·KL in nats + 2·free parameters. The lowest is best."""
        return self._scores.aic

    @cached_property
    def code_length(self) -> scores.CodeLength:
        """The bits that Huffman codes along this structure take: `data`, `tables` and their `total`."""
        return scores.code_length(self._source, self._generating)

    def is_decomposable(self) -> bool:
        """Whether the sets have the running intersection property, in their order."""
        return structure.has_rip(self._shown)

    @property
    def trivial_sets(self) -> tuple[Names, ...]:
        """The sets that lie within the union of those before them, and so change nothing."""
        return tuple(self._names(self._shown[index]) for index in structure.trivial(self._shown))

    @cached_property
    def distributions(self) -> tuple[Distribution, ...]:
        """The generating sequence, with a table's plain frequencies."""
        return tuple(distribution_of(self._schema, table) for table in tables_of(self))

    def rip_violation(self) -> tuple[Names, Names] | None:
        """The first set that breaks the running intersection property, and what it shares with those before it.

        No single one of them holds all that is shared. None if the model is decomposable.
        """
        found = structure.rip_violation(self._shown)
        return found and (self._names(self._shown[found[0]]), self._names(found[1]))

    def rip_order(self) -> tuple[Names, ...] | None:
        """The same sets in an order with the running intersection property, or None if there is none.

        If the model is not decomposable as it stands, that order gives another distribution.
        """
        order = self._shown if self.is_decomposable() else structure.rip_order(self._shown)
        return tuple(map(self._names, order)) if structure.has_rip(order) else None

    def to_decomposable(self) -> "CompositionalModel":
        """The same distribution as a decomposable model, of its own marginals on larger sets. Only `df` changes."""
        return self if self.is_decomposable() else model_of(replace(self._state, is_converted=True))

    def junction_tree(self) -> "nx.Graph":
        """A forest whose nodes are sets of names, with a `separator` on each edge. It covers the structure.

        >>> import aitools_viz as av
        >>> model = av.CompositionalModel(av.load_dataset("reinis")[["A", "B", "C"]], "(A,C)(B,C)")
        >>> list(model.junction_tree().edges(data="separator"))
        [(('A', 'C'), ('B', 'C'), ('C',))]
        """
        import networkx as nx

        sets, tree = chordal.decomposable_cover(self._shown, len(self._schema)), nx.Graph()
        for members, shared, parent in zip(sets, structure.separators(sets), structure.parents(sets), strict=True):
            tree.add_node(self._names(members))
            if shared and parent is not None:
                tree.add_edge(self._names(sets[parent]), self._names(members), separator=self._names(shared))
        return tree

    def independences(self) -> list[tuple[Names, Names, Names]]:
        """What each composition introduces, as (left, right, given). All others follow from these."""
        return [(self._names(a), self._names(b), self._names(c)) for a, b, c in structure.independences(self._shown)]

    def implies(self, left: Any, right: Any, given: Any = ()) -> bool:
        """Whether the structure alone makes left ⊥ right | given. Each is a name or a list of names."""
        groups = structure.locate_disjoint(left, right, given, self._schema.names)
        return chordal.implies(self._shown, len(self._schema), *groups)

    def pairs(self) -> "PairTable":
        """A row for each pair of variables: how strongly they are related, and how much of that the model misses.

        `linked` says whether a set holds both. `bits` is their mutual information in the table, and `p_value` the G²
        test that it is 0. Where both are ordered, `sign` is that of their rank correlation. `unexplained_bits` is the
        divergence of their table from the model's. Without a table, `bits` and `sign` are the model's own.

        >>> import aitools_viz as av
        >>> model = av.CompositionalModel(av.load_dataset("reinis")[["A", "B", "C"]], "(A)(B,C)")
        >>> model.pairs()["unexplained_bits"].round(4).to_dict()
        {('A', 'B'): 0.0038, ('A', 'C'): 0.0108, ('B', 'C'): 0.0}
        """
        from aitools_viz.core.compositional.pairs import pair_table

        return pair_table(self)

    def to_distribution(self) -> Distribution:
        """The joint table that the model's answers come from, pseudo-count included. It may have 2²⁰ cells.

        >>> import aitools_viz as av
        >>> model = av.CompositionalModel(av.load_dataset("reinis")[["B", "C"]], "(B)(C)")
        >>> model.to_distribution().is_independent("B", "C")
        True
        """
        sizes, everything = self._schema.sizes.tolist(), tuple(range(len(self._schema)))
        if math.prod(sizes) > _MOST_JOINT_CELLS:
            raise TooLargeError(
                f"The joint table of these {len(sizes):,} variables has over {_MOST_JOINT_CELLS:,} cells, which is the "
                "limit. Ask the model for the few that you need, or draw a sample."
            )
        if self._state.source is None:
            return distribution_of(self._schema, composed_marginal(self._state.tables, everything))
        cells = np.stack(np.unravel_index(np.arange(math.prod(sizes)), sizes), axis=1, dtype=np.int32)
        shares = np.exp(self._log_likelihood(cells.astype(np.float64)))
        return distribution_of(self._schema, Factor(everything, cells[shares > 0], shares[shares > 0]))

    def _as_sequence(self) -> Sequence[Distribution]:
        """Distributions that compose to the joint table."""
        if self._state.source is None:
            return self.distributions
        tables = self._tree.tables[1:]
        # In a very large model the pseudo-count is a row of holes, which stands for every label.
        if any((table.cells == self._schema.sizes[list(table.variables)]).any() for table in tables):
            return [self.to_distribution()]
        return [distribution_of(self._schema, table) for table in tables]

    def to_circuit(self) -> "Circuit":
        """A smooth and decomposable circuit that gives the same answers.

        >>> import aitools_viz as av
        >>> model = av.CompositionalModel(av.load_dataset("reinis")[["B", "C"]], [["B", "C"]])
        >>> float(model.to_circuit().query("B", evidence={"C": "y"})["y"].round(2))
        0.29
        """
        from aitools_viz.core.compositional.conversion import circuit_of

        return circuit_of(self._tree, self._schema)

    def _log_likelihood(self, rows: np.ndarray) -> np.ndarray:
        return self._tree.log_likelihood(rows)

    def _log_masses(self, rows: np.ndarray, evidence: Evidence) -> np.ndarray:
        return self._tree.log_likelihood(rows, evidence)

    def _posteriors(self, positions: Sequence[int], evidence: Evidence) -> list[Any]:
        return self._tree.posteriors(positions, evidence)

    def _sample(self, n: int, evidence: Evidence, rng: np.random.Generator) -> np.ndarray:
        return self._tree.sample(n, evidence, rng)

    def _draw_holes(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self._tree.draw_holes(rows, rng)

    def _conditionals(self, rows: np.ndarray, positions: Sequence[int]) -> np.ndarray:
        return self._tree.conditionals(rows, positions)

    @cached_property
    def _generating(self) -> Sets:
        return tuple(tuple(sorted(members)) for members in self._state.sets)

    @cached_property
    def _shown(self) -> Sets:
        state = self._state
        return chordal.decomposable_cover(self._generating, len(self._schema)) if state.is_converted else state.sets

    @property
    def _source(self) -> Cells | Marginals:
        if self._state.source is None:
            raise ValueError("A model of given distributions has no table to be scored on. Use log_likelihood(table).")
        return self._state.source

    @cached_property
    def _scores(self) -> scores.Scores:
        if self._state.known_scores is not None:
            return self._state.known_scores
        source = self._source
        assert isinstance(source, Cells)
        return scores.score(source, self._generating)

    @cached_property
    def _tree(self) -> JunctionTree:
        if self._state.source is None:
            return given_tree(self._schema, self._state.tables)
        return tree_of(self._schema, fit_tables(self._state.source, self._generating, self._state.pseudo_count))

    @cached_property
    def _solver(self) -> JunctionSolver:
        return JunctionSolver(self._tree, lambda: tables_of(self) if self._state.pseudo_count else ())

    def _is_unfounded(self, evidence: Evidence) -> bool:
        return self._solver.is_unfounded(evidence)

    def _size(self, members: Set) -> int:
        source = self._state.source
        return math.prod(self._schema[j].size for j in members) if source is None else source.size(members)

    def _names(self, members: Set) -> Names:
        return tuple(self._schema.names[j] for j in members)


def model_of(state: ModelState) -> CompositionalModel:
    """A model from state that is known to be sound."""
    model = object.__new__(CompositionalModel)
    model._state = state
    return model


def state_of(model: CompositionalModel) -> ModelState:
    return model._state


def tables_of(model: CompositionalModel) -> list[Factor]:
    """The generating sequence, as counts or as the given probabilities."""
    state = model._state
    tables = list(state.tables) if state.source is None else [state.source.marginal(own) for own in state.sets]
    return composed_marginals(tables, model._shown) if state.is_converted else tables


def junction_of(model: CompositionalModel) -> JunctionTree:
    """What the model's answers come from."""
    return model._tree


def ascending_sets(model: CompositionalModel) -> Sets:
    """The structure that the model shows."""
    return tuple(tuple(sorted(members)) for members in model._shown)


def state_without_rows(model: CompositionalModel) -> ModelState:
    """The state that gives the same answers from the sets' marginals alone."""
    state, sets = model._state, model._generating
    if state.source is None:
        return state
    if isinstance(state.source, Cells):
        check_discreet(state.source, sets, "this model")
    marginals = marginals_of(state.source, sets, [sets], state.pseudo_count)
    return replace(state, source=marginals, known_scores=model._scores)


def can_answer(model: CompositionalModel) -> bool:
    """False for a model of a saved search whose tables were left out of the file."""
    source, sets = model._state.source, model._generating
    if not isinstance(source, Marginals):
        return True
    return all(map(source.holds, sets)) and (source.fits is None or sets in source.fits)
