"""Distributions over named variables, their information measures, and the operator of composition ▷."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from aitools_viz.core.checks import whole_number
from aitools_viz.core.compositional.cells import Bins, Cells
from aitools_viz.core.compositional.factors import Factor, composed_marginal, undefined_cell
from aitools_viz.core.compositional.structure import Set, format_structure, locate, locate_disjoint, separators
from aitools_viz.core.data.binning import BinnedVariable
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.data.variables import CategoricalVariable
from aitools_viz.core.wording import counted, listing

if TYPE_CHECKING:
    from aitools_viz.core.compositional.model import CompositionalModel

EXACT_RECORDS = 10**9
"""A distribution is searched as this many records, so that BIC keeps all but the faintest dependence."""


class UndefinedCompositionError(ValueError):
    """The left side of ▷ gives mass to a cell of the shared variables to which the right side gives none."""


def levels_of(variable: Any) -> tuple[Any, ...]:
    """What each code stands for. None is a hole."""
    return (*variable.labels, None)


def _cell_text(schema: Schema, members: Set, cell: np.ndarray) -> str:
    return ", ".join(f"{schema[j].name}={levels_of(schema[j])[code]!r}" for j, code in zip(members, cell, strict=True))


def undefined_error(schema: Schema, members: Set, shared: Set, cell: np.ndarray) -> UndefinedCompositionError:
    where = _cell_text(schema, shared, cell)
    return UndefinedCompositionError(
        f"Composing with {format_structure([members], schema.names)} is undefined: what comes before it gives mass "
        f"to the cell {where}, and it gives none. Change the order, or put those variables together in an earlier set."
    )


def _by_label(variables: Any, given: pd.Series | pd.DataFrame) -> tuple[dict[Hashable, list[Any]], np.ndarray]:
    """The labels of each variable, and the probabilities in their order. A cell that is not given is 0."""
    names = [variables] if isinstance(variables, str) else list(variables)
    shares = given.stack() if isinstance(given, pd.DataFrame) else given
    if shares.index.nlevels != len(names) or shares.index.has_duplicates:
        raise ValueError(f"The probabilities need one entry for each cell of {listing(names)}, by its labels.")
    if set(shares.index.names) == set(names) and len(names) > 1:
        shares = shares.reorder_levels(names)
    labels, codes = {}, []
    for level, name in enumerate(names):
        own = shares.index.get_level_values(level)
        labels[name] = list(variables[name]) if isinstance(variables, Mapping) else own.unique().tolist()
        if unknown := [label for label in own.unique().tolist() if label not in labels[name]]:
            raise ValueError(f"The probabilities name {listing(unknown)}, but {name!r} has {listing(labels[name])}.")
        codes.append([labels[name].index(label) for label in own])
    array = np.zeros([len(own) for own in labels.values()])
    array[tuple(codes)] = shares.to_numpy(dtype=np.float64)
    return labels, array


class Distribution:
    """A probability distribution over named variables. Only the cells of positive probability are stored.

    `variables` maps each name to its labels, and `probabilities` has an axis for each. With just a list of names,
    the labels are 0, 1, … A Series or a DataFrame is read by its own labels.

    >>> p = Distribution({"rain": ["no", "yes"], "wet": ["no", "yes"]}, [[0.7, 0.1], [0.0, 0.2]])
    >>> p.marginal("wet").to_series().round(2).to_dict()
    {'no': 0.7, 'yes': 0.3}
    """

    _schema: Schema
    _factor: Factor
    _operands: tuple["Distribution", ...] = ()
    """What it was composed of, so that it can show its working."""

    def __init__(self, variables: Mapping[Hashable, Sequence[Any]] | Sequence[Hashable], probabilities: Any) -> None:
        if isinstance(probabilities, pd.Series | pd.DataFrame):
            variables, probabilities = _by_label(variables, probabilities)
        array = np.asarray(probabilities, dtype=np.float64)
        names = [variables] if isinstance(variables, str) else list(variables)
        if len(set(names)) < len(names) or not 0 < len(names) == array.ndim:
            raise ValueError(f"The probabilities have {counted(array.ndim, 'axis', 'axes')}: give each its own name.")
        named = []
        for name, length in zip(names, array.shape, strict=True):
            labels = pd.Index(variables[name] if isinstance(variables, Mapping) else range(length), tupleize_cols=False)
            if len(labels) != length or labels.has_duplicates or labels.hasnans:
                raise ValueError(f"{name!r} needs {counted(length, 'distinct label')}, not {listing(labels.tolist())}.")
            named.append(CategoricalVariable(name, tuple(labels.tolist())))
        if not (array >= 0).all() or abs(array.sum() - 1) > 1e-6:
            raise ValueError(
                f"Probabilities must be at least 0 and sum to 1. These run from {array.min():g} and sum to "
                f"{array.sum():g}. For counts, use Distribution.from_table."
            )
        cells = np.argwhere(array > 0).astype(np.int32)
        self._schema = Schema(tuple(named))
        self._factor = Factor(tuple(range(len(names))), cells, array[array > 0] / array.sum())

    @classmethod
    def conditional(
        cls, variables: Mapping[Hashable, Sequence[Any]] | Sequence[Hashable], probabilities: Any, *, given: Any
    ) -> "Distribution":
        """From a conditional table, which sums to 1 in each cell of the variables `given`.

        Those cells get equal shares, which ▷ divides out again. One that is all 0 gets none, so nothing can lead there.

        >>> wet = Distribution.conditional(["rain", "wet"], [[0.9, 0.1], [0.2, 0.8]], given=["rain"])
        >>> (Distribution(["rain"], [0.8, 0.2]) >> wet).to_series().round(2).tolist()
        [0.72, 0.08, 0.04, 0.16]
        """
        if isinstance(probabilities, pd.Series | pd.DataFrame):
            variables, probabilities = _by_label(variables, probabilities)
        array = np.asarray(probabilities, dtype=np.float64)
        if not ((array >= 0).all() and 0 < array.sum() < np.inf):
            raise ValueError("Probabilities must be numbers from 0 to 1, and some must be above 0.")
        joint = cls(variables, array / array.sum())
        positions = locate(given, joint.variables)
        if len(positions) == array.ndim:
            raise ValueError(f"All of {listing(joint.variables)} are given. Leave out the one that the table is of.")
        sums = joint._factor.marginal(positions)
        for cell, total in zip(sums.cells, sums.values * array.sum(), strict=True):
            if abs(total - 1) > 1e-6:
                where = f"Given {_cell_text(joint._schema, positions, cell)}, the" if positions else "The"
                raise ValueError(f"{where} probabilities sum to {total:.7g}. They must sum to 1.")
        return joint

    @classmethod
    def from_table(
        cls,
        table: Any,
        *,
        counts: Hashable | None = None,
        bins: Bins = None,
        missing: str = "level",
        categorical: Iterable[Hashable] | None = None,
    ) -> "Distribution":
        """The frequencies of a table's rows, with numbers binned. The options are those of `CompositionalModel`,
        but by default a hole is a level.

        >>> Distribution.from_table(pd.DataFrame({"coin": ["heads", "tails"]})).entropy()
        1.0
        """
        from aitools_viz.core.compositional.completion import scored_cells

        cells = scored_cells(table, counts=counts, bins=bins, missing=missing, categorical=categorical)
        return distribution_of(cells.schema, cells.marginal(cells.everything))

    def __repr__(self) -> str:
        return f"Distribution over {listing(self.variables)}, with {counted(len(self._factor.values), 'cell')} above 0"

    def __getstate__(self) -> dict[str, Any]:
        # The operands can tell more than their composition does, so a pickle leaves them behind, as a file does.
        return {"_schema": self._schema, "_factor": self._factor}

    def __rshift__(self, other: "Distribution") -> "Distribution":
        return compose(self, other)

    @property
    def variables(self) -> tuple[Hashable, ...]:
        """The names."""
        return tuple(self._schema.names)

    def to_series(self) -> pd.Series:
        """The positive probabilities, indexed by labels. The level for holes is a missing label."""
        columns = [
            np.fromiter(levels_of(variable), object)[codes].tolist()
            for variable, codes in zip(self._schema, self._factor.cells.T, strict=True)
        ]
        index = pd.MultiIndex.from_arrays(columns, names=self.variables)
        return pd.Series(
            self._factor.values, index if len(columns) > 1 else index.get_level_values(0), name="probability"
        )

    def marginal(self, variables: Any) -> "Distribution":
        """The distribution of one variable, or of a list of them."""
        if not (positions := locate(variables, self.variables)):
            raise ValueError(f"A marginal needs at least one of {listing(self.variables)}.")
        return distribution_of(self._schema, self._factor.marginal(positions))

    def is_consistent(self, other: "Distribution", tolerance: float = 1e-9) -> bool:
        """Whether both have the same marginal on the variables that they share."""
        _, (ours, theirs) = align([self, other])
        shared = tuple(variable for variable in ours.variables if variable in theirs.variables)
        ours, theirs = ours.marginal(shared), theirs.marginal(shared)
        return all(np.abs(p.values - q.at(p)).max() <= tolerance for p, q in ((ours, theirs), (theirs, ours)))

    def dominates(self, other: "Distribution") -> bool:
        """Whether other ≪ self: wherever this distribution is 0, so is the other."""
        return bool(np.isfinite(other.kl(self)))

    def kl(self, other: "Distribution | CompositionalModel") -> float:
        """The Kullback–Leibler divergence Div(self ‖ other) in bits, which is ∞ unless `other` dominates.

        `other` may be a compositional model, whose joint table is not built.

        >>> Distribution(["x"], [1, 0]).kl(Distribution(["x"], [0.25, 0.75]))
        2.0
        """
        return divergence(self, other)

    def entropy(self) -> float:
        """Shannon's entropy, in bits."""
        return self._entropy(self._factor.variables)

    def mutual_information(self, left: Any, right: Any, given: Any = ()) -> float:
        """I(left; right | given) in bits. Each is a name or a list of names.

        >>> Distribution(["x", "y"], [[0.5, 0], [0, 0.5]]).mutual_information("x", "y")
        1.0
        """
        a, b, c = locate_disjoint(left, right, given, self.variables)
        return max(0.0, self._entropy(a + c) + self._entropy(b + c) - self._entropy(a + b + c) - self._entropy(c))

    def multi_information(self) -> float:
        """The divergence from the product of the one-dimensional marginals, in bits."""
        return max(0.0, sum(self._entropy((variable,)) for variable in self._factor.variables) - self.entropy())

    def is_independent(self, left: Any, right: Any, given: Any = (), tolerance: float = 1e-9) -> bool:
        """Whether left ⊥ right | given, by Definition 5: p(a,b,c)·p(c) = p(a,c)·p(b,c), up to a relative tolerance."""
        a, b, c = locate_disjoint(left, right, given, self.variables)
        joint = self._factor.marginal(a + b + c)
        with_a, with_b, alone = (joint.marginal(members).at(joint) for members in (a + c, b + c, c))
        # Both sides sum to the same, so where they agree on the positive cells they are both 0 on the others.
        return bool(np.allclose(joint.values * alone, with_a * with_b, rtol=tolerance, atol=0))

    def _as_sequence(self) -> Sequence["Distribution"]:
        return [self]

    def _entropy(self, members: Set) -> float:
        values = self._factor.marginal(members).values
        return max(0.0, -float(values @ np.log2(values)))


def distribution_of(schema: Schema, factor: Factor) -> Distribution:
    """A factor over positions in `schema`, scaled to sum to 1."""
    distribution = object.__new__(Distribution)
    distribution._schema = Schema(tuple(schema[position] for position in factor.variables))
    distribution._factor = Factor(
        tuple(range(len(factor.variables))), factor.cells, factor.values / factor.values.sum()
    )
    return distribution


def align(distributions: Sequence[Distribution]) -> tuple[Schema, list[Factor]]:
    """One schema for several distributions, with variables matched by name and labels by value."""
    merged: dict[Hashable, Any] = {}
    for distribution in distributions:
        if not isinstance(distribution, Distribution):
            raise ValueError(f"Expected a Distribution, not {type(distribution).__name__}.")
        for variable in distribution._schema:
            known = merged.setdefault(variable.name, variable)
            new = tuple(label for label in levels_of(variable)[:-1] if label not in known.codes)
            if new and isinstance(known, BinnedVariable):
                raise ValueError(f"{variable.name!r} is binned in two ways. Take marginals of one table.")
            merged[variable.name] = replace(known, labels=known.labels + new) if new else known
    schema = Schema(tuple(merged.values()))
    factors = []
    for distribution in distributions:
        cells = np.empty_like(distribution._factor.cells)
        for j, variable in enumerate(distribution._schema):
            known = merged[variable.name]
            codes = np.array([known.codes.get(label, known.size) for label in levels_of(variable)])
            cells[:, j] = codes[distribution._factor.cells[:, j]]
        factors.append(Factor(locate(list(distribution.variables), schema.names), cells, distribution._factor.values))
    return schema, factors


def check_composable(schema: Schema, sequence: Sequence[Factor]) -> None:
    if found := undefined_cell(sequence, are_consistent=False):
        index, shared, cell = found
        raise undefined_error(schema, sequence[index].variables, shared, cell)


def compose(p: Distribution, q: Distribution) -> Distribution:
    """p ▷ q = p · q / q's marginal on the shared variables (Definition 1). Also written `p >> q`.

    >>> p = Distribution(["x"], [0.5, 0.5])
    >>> q = Distribution(["x", "y"], [[0.1, 0.1], [0.0, 0.8]])
    >>> compose(p, q).to_series().to_dict()
    {(0, 0): 0.25, (0, 1): 0.25, (1, 1): 0.5}
    """
    schema, (left, right) = align([p, q])
    check_composable(schema, [left, right])
    product = left * right.given(tuple(variable for variable in right.variables if variable in left.variables))
    result = distribution_of(schema, product.marginal(product.variables))
    result._operands = (*operands_of(p), q)
    return result


def operands_of(distribution: Distribution) -> tuple[Distribution, ...]:
    """The sequence that ▷ made it from, or else the distribution alone."""
    return distribution._operands or (distribution,)


def divergence(one: "Distribution | CompositionalModel", other: "Distribution | CompositionalModel") -> float:
    """Div(one ‖ other) in bits, from the marginals of `one` on the sets of both."""
    if not hasattr(other, "_as_sequence"):
        raise ValueError(f"Expected a Distribution or a compositional model, not {type(other).__name__}.")
    if set(one.variables) != set(other.variables):
        raise ValueError(
            f"One distribution is over {listing(one.variables)} and the other over {listing(other.variables)}. "
            "Take their marginals on the same variables first."
        )
    first = one._as_sequence()
    tables = align([*first, *other._as_sequence()])[1]
    ours, theirs = tables[: len(first)], tables[len(first) :]

    def expected_log(sequence: Sequence[Factor]) -> float:
        total = 0.0
        for table, shared in zip(sequence, separators(own.variables for own in sequence), strict=True):
            marginal = composed_marginal(ours, table.variables)
            with np.errstate(divide="ignore"):
                total += float(marginal.values @ np.log2(table.given(shared).at(marginal)))
        return total

    return max(0.0, expected_log(ours) - expected_log(theirs))


def as_cells(table: Any, counts: Any = None, bins: Bins = None, categorical: Any = None) -> Any:
    """A distribution or a model as `counts` records that follow it exactly. Anything else stays as it is."""
    if not hasattr(table, "_as_sequence"):
        return table
    if bins is not None or categorical is not None:
        raise ValueError("A distribution has its labels already. Leave out bins and categorical.")
    records = EXACT_RECORDS if counts is None else whole_number("For a distribution, counts", counts)
    joint = table if isinstance(table, Distribution) else table.to_distribution()
    return Cells(joint._schema, np.ascontiguousarray(joint._factor.cells.T), joint._factor.values * records)
