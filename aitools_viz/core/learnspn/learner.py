"""LearnSPN (Algorithm 7) on a user's table, all at once or step by step."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from aitools_viz.core.checks import generator
from aitools_viz.core.circuits.arrays import CircuitArrays, CircuitBuilder
from aitools_viz.core.circuits.calibration import calibrated
from aitools_viz.core.circuits.circuit import Circuit, from_arrays
from aitools_viz.core.circuits.fitting import ColumnFitter, Smoothing
from aitools_viz.core.data.outline import places_of, with_scales
from aitools_viz.core.data.schema import Schema, as_table
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.learnspn.clustering import Clustering
from aitools_viz.core.learnspn.independence import TEST_NAMES, Test
from aitools_viz.core.learnspn.leaves import add_circuit
from aitools_viz.core.learnspn.structure import Action, Block, Cutter, Settings, Step, blocks_of
from aitools_viz.core.reporting import track
from aitools_viz.core.wording import counted, rounded

ALPHA, SHRINKAGE = 0.01, 2.0


def learn_spn(
    table: Any,
    *,
    test: Test = Settings.test,
    significance: float | None = Settings.significance,
    clustering: Clustering = Settings.clustering,
    n_clusters: int = Settings.n_clusters,
    min_rows: int = Settings.min_rows,
    alpha: float = ALPHA,
    shrinkage: float = SHRINKAGE,
    numbers: str = "auto",
    bounds: Mapping[Hashable, tuple[Any, Any]] | None = None,
    categorical: Iterable[Hashable] | None = None,
    random_state: Any = None,
) -> Circuit:
    """Learn a smooth, decomposable and normalised circuit from a table of numbers and labels, which may have holes.

    Groups of variables that look independent become a product. Where there are none, clusters of rows become a sum
    (Gens and Domingos, 2013).

    Parameters
    ----------
    test
        "auto" takes Kendall's τ-b, chi-square or Kruskal–Wallis by the types of each pair of columns. Or "kendall" or
        "chi-square" for every pair, or a function of two columns that gives a p-value or a SciPy result.
    significance
        Two variables stay together when their p-value is below this, by default 0.1 / (columns − 1). Higher gives
        a larger circuit.
    clustering
        "kmeans", "gmm", or a function of (points, n_clusters, rng) that gives a label for each point. "auto" is
        k-means, but cuts by a column of labels where that separates five or more numbers two thirds as well.
    n_clusters
        The most children of a sum.
    min_rows
        With fewer rows, all variables are taken as independent.
    alpha
        Added to the count of every label.
    shrinkage
        How many rows' worth of the block above goes into each leaf's σ or label counts.
    numbers
        The scale of each numeric column: "normal" for its own values, "ranks" for their normal scores, and "auto" for
        "normal" in an ordinary measurement and "ranks" in any other.
    bounds
        For some columns (low, high), with None for an open end. Nothing else makes a number impossible.
    categorical
        Names or positions of numeric columns to take as labels, and of identifying ones, which are otherwise left out.

    >>> import aitools_viz as av
    >>> spn = av.learn_spn(av.load_dataset("penguins"), random_state=0)
    >>> spn.query("species", evidence={"flipper_length_mm": (220, None)}).idxmax()
    'Gentoo'
    """
    settings = Settings(test, significance, clustering, n_clusters, min_rows)
    learner = SPNLearner(table, settings, alpha, shrinkage, categorical, random_state, numbers, bounds)
    for _ in track(learner, "Learning the circuit"):
        pass
    return learner.model


class SPNLearner:
    """LearnSPN, a block at a time. `steps` holds the records so far, and `rows` the encoded table.

    >>> import aitools_viz as av
    >>> learner = SPNLearner(av.load_dataset("iris"), random_state=0)
    >>> print(learner.explain(learner.step()))
    Dependent pairs (p < 0.025) link all 5 variables, so the 150 rows are clustered into a sum of ...
    """

    def __init__(
        self,
        table: Any,
        settings: Settings | None = None,
        alpha: float = ALPHA,
        shrinkage: float = SHRINKAGE,
        categorical: Iterable[Hashable] | None = None,
        random_state: Any = None,
        numbers: str = "auto",
        bounds: Mapping[Hashable, tuple[Any, Any]] | None = None,
    ) -> None:
        self._smoothing = Smoothing.of(shrinkage, alpha)
        table = as_table(table)
        if table.empty:
            raise ValueError(f"The table has no {'columns' if len(table) else 'rows'}. LearnSPN needs at least one.")
        self.settings = settings or Settings()
        schema = _schema_of(table, categorical, bounds).with_bounds(bounds)
        self.rows = schema.encode(table)
        self.schema = with_scales(schema, self.rows, numbers)
        self.steps: list[Step] = []
        rng, places = generator(random_state), places_of(self.schema, self.rows)
        self._cutter = Cutter(self.rows, schema.sizes, self.settings, rng, None, places)
        self._columns = [ColumnFitter(v, np.ascontiguousarray(self.rows[:, j])) for j, v in enumerate(self.schema)]

    @property
    def done(self) -> bool:
        return not self._cutter.waiting

    def step(self) -> Step | None:
        """Handle the next block, or give None when there is none left. A cancelled step can be taken again."""
        step = self._cutter.step()
        if step is not None:
            self.steps.append(step)
        return step

    def __iter__(self) -> Iterator[Step]:
        """Take the remaining steps."""
        return iter(self.step, None)

    @property
    def model(self) -> Circuit:
        """The circuit so far, in which the blocks that are still waiting are fully factorised."""
        return self.snapshot()[0]

    def snapshot(self, steps: int | None = None) -> tuple[Circuit, np.ndarray]:
        """The circuit after some of the steps taken, or after all of them, and each block's node in it by block id."""
        taken = self.steps[:steps] or [Step(self._cutter.whole, Action.INSEPARABLE)]
        builder = CircuitBuilder()
        nodes = add_circuit(
            builder,
            taken,
            self.schema,
            lambda j, nest: self._columns[j].fit(nest, self._smoothing)[0],
            self._smoothing.fewest,
        )
        arrays = builder.finish(trusted=True)
        return from_arrays(
            arrays, calibrated(arrays, self.schema, self._known_shares(arrays, taken, nodes), None)
        ), nodes

    def _known_shares(self, arrays: CircuitArrays, steps: list[Step], nodes: np.ndarray) -> np.ndarray:
        """For each leaf, the share of its block's rows that have its variable."""
        shares, is_hole = np.ones(len(arrays)), np.isnan(self.rows)
        for block in blocks_of(steps) if is_hole.any() else ():
            own = np.append(arrays.children_of(nodes[block.id]), nodes[block.id])
            own = own[arrays.variable[own] >= 0]
            shares[own] = 1 - is_hole[np.ix_(block.rows, arrays.variable[own])].mean(axis=0)
        return shares

    def explain(self, step: Step) -> str:
        """One sentence on what a step did and why."""
        rows, variables = counted(len(step.block.rows), "row"), counted(len(step.block.variables), "variable")
        if step.action is Action.LEAF:
            return f"Only {self._names(step.block)} is left, so it gets a distribution fitted to {rows}."
        if step.pairs is None:
            return f"With only {rows}, fewer than {self.settings.min_rows}, the {variables} are taken as independent."
        level = rounded(self.settings.level(len(self.schema)))
        if step.action is Action.PRODUCT:
            group = np.zeros(len(self.schema), int)
            for child in step.children:
                group[child.variables] = child.id
            group = group[step.block.variables]
            across = np.where(group[:, None] == group, np.inf, step.pairs.p_values)
            closest = np.unravel_index(across.argmin(), across.shape)
            groups = [f"({self._names(child)})" for child in step.children]
            shown = " × ".join(groups[:4]) + (f" × {len(groups) - 4:,} more" if len(groups) > 4 else "")
            least = f" (the least is {rounded(across[closest])}, by {TEST_NAMES[step.pairs.tests[closest]]})"
            tested = f"no test across the groups has p < {level}{least if across[closest] < 1 else ''}"
            return f"In these {rows} {tested}, so they become the product {shown}."
        linked = f"Dependent pairs (p < {level}) link all {variables}"
        if step.action is Action.INSEPARABLE:
            return f"{linked}, but clustering cannot separate the {rows}, so the variables are taken as independent."
        sizes = " + ".join(f"{len(child.rows):,}" for child in step.children)
        shares = ", ".join(rounded(child.share) for child in step.children)
        if step.by_label is not None:
            name, merit = self.schema[step.by_label[0]].name, step.by_label[1]
            reason = f"{name} separates the numbers {merit:.0%} as well as k-means does"
            return f"{linked}, and {reason}, so its labels cut the {rows} into a sum of {sizes}."
        return f"{linked}, so the {rows} are clustered into a sum of {sizes}, with the weights {shares}."

    def _names(self, block: Block) -> str:
        names = [str(self.schema[j].name) for j in block.variables]
        return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1:,} more"


def _schema_of(table: Any, categorical: Iterable[Hashable] | None, bounds: Any) -> Schema:
    schema = Schema.to_learn(table, categorical, bounds)
    schema.notify_of_empty_columns()
    # A categorical variable without labels could have no distribution.
    variables = (
        v if v.size or isinstance(v, ContinuousVariable) else ContinuousVariable(v.name, empty=True) for v in schema
    )
    return replace(schema, variables=tuple(variables))
