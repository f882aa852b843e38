"""Algorithm 7 on encoded rows, a block at a time: which blocks become products, sums and leaves.

No distribution is fitted here. `assemble` asks its caller for those, so that a generative forest can fit its own.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from numbers import Real

import numpy as np

from aitools_viz.core.checks import whole_number
from aitools_viz.core.circuits.arrays import CircuitBuilder
from aitools_viz.core.learnspn.clustering import NAMED_CLUSTERINGS, Clustering, cluster_rows
from aitools_viz.core.learnspn.independence import NAMED_TESTS, PairTests, Test, dependent_groups, pair_tests
from aitools_viz.core.learnspn.label_cuts import label_cut
from aitools_viz.core.wording import listing


@dataclass(frozen=True)
class Settings:
    """What shapes the circuit. See `learn_spn`."""

    test: Test = "auto"
    significance: float | None = None
    clustering: Clustering = "auto"
    n_clusters: int = 2
    min_rows: int = 15

    def __post_init__(self) -> None:
        for name, known in ("test", NAMED_TESTS), ("clustering", NAMED_CLUSTERINGS):
            if not callable(value := getattr(self, name)) and value not in known:
                raise ValueError(f"{name} must be a function or one of {listing(known)}, not {value!r}.")
        whole_number("n_clusters", self.n_clusters, least=2)
        whole_number("min_rows", self.min_rows)
        level = self.significance
        if level is not None and not (isinstance(level, Real) and 0 < level <= 1):
            raise ValueError(f"significance must be None, or above 0 and at most 1, not {level!r}.")

    def level(self, variables: int) -> float:
        """The significance for a table. By default, chance links a variable to some other at most one time in ten."""
        return self.significance or 0.1 / max(variables - 1, 1)


class Action(StrEnum):
    """What a block became."""

    LEAF = "leaf"
    PRODUCT = "product"
    SUM = "sum"
    TOO_FEW_ROWS = "too few rows"
    INSEPARABLE = "inseparable"
    """This and the one before give a product with a leaf per variable."""


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows and some variables of the table, as ascending positions. Ids count up from 0, the whole table."""

    id: int
    parent: int
    """The id of the block that it was cut from, or -1."""
    rows: np.ndarray
    variables: np.ndarray
    share: float = 1.0
    """The weight of the edge from its parent."""


@dataclass(frozen=True, eq=False)
class Step:
    """What was done with one block. The children of a sum are its clusters, and those of a product its groups."""

    block: Block
    action: Action
    children: tuple[Block, ...] = ()
    pairs: PairTests | None = None
    """The tests between the block's variables, in their order, unless there was no need to test."""
    by_label: tuple[int, float] | None = None
    """For a sum that follows a variable's labels: its position, and the cut's merit beside the clusters."""


class Cutter:
    """Cuts blocks in the order of the algorithm's recursion. `sizes` has each column's number of labels, or 0.

    Positive row weights, such as a bootstrap's counts, go into the clustering and the shares. The tests and
    `min_rows` count each row once, since a copy of a row is no further evidence. The clustering sees `places`, which
    are the rows on their scales.
    """

    def __init__(
        self,
        rows: np.ndarray,
        sizes: np.ndarray,
        settings: Settings,
        rng: np.random.Generator,
        weights: np.ndarray | None = None,
        places: np.ndarray | None = None,
    ) -> None:
        self._places = rows if places is None else places
        self._rows, self._sizes, self._settings, self._rng = rows, sizes, settings, rng
        self._weights = np.ones(len(rows)) if weights is None else weights.astype(np.float64)
        self.whole = Block(0, -1, np.arange(len(rows)), np.arange(len(sizes)))
        self.waiting = [self.whole]
        self._known_pairs: dict[int, PairTests] = {}
        self._next_id = 1

    def step(self) -> Step | None:
        """Handle the last waiting block, if any. If that is cancelled or fails, the block still waits."""
        if not self.waiting:
            return None
        state = self._rng.bit_generator.state
        try:
            step = self._cut(self.waiting[-1])
        except BaseException:
            self._rng.bit_generator.state = state
            raise
        self.waiting[-1:] = step.children[::-1]
        self._next_id += len(step.children)
        return step

    def _cut(self, block: Block) -> Step:
        settings = self._settings
        if len(block.variables) == 1 or len(block.rows) < settings.min_rows:
            return Step(block, Action.LEAF if len(block.variables) == 1 else Action.TOO_FEW_ROWS)
        cells, sizes = self._rows[block.rows[:, None], block.variables], self._sizes[block.variables]
        pairs = self._known_pairs.get(block.id) or pair_tests(cells, sizes > 0, settings.test)
        groups, children = dependent_groups(pairs.p_values, settings.level(len(self._sizes))), []
        if groups.any():
            for group in range(groups.max() + 1):
                own = (groups == group).nonzero()[0]
                children.append(Block(self._next_id + group, block.id, block.rows, block.variables[own]))
                # A group keeps all the rows, so its tests are known.
                if len(own) > 1:
                    self._known_pairs[children[-1].id] = PairTests(*(matrix[own[:, None], own] for matrix in pairs))
            return Step(block, Action.PRODUCT, tuple(children), pairs)
        weights = self._weights[block.rows]
        places = self._places[block.rows[:, None], block.variables]
        labels = cluster_rows(places, sizes, weights, settings.n_clusters, settings.clustering, self._rng)
        if not labels.any():
            return Step(block, Action.INSEPARABLE, (), pairs)
        cut = label_cut(places, sizes, weights, labels) if settings.clustering == "auto" else None
        labels, by_label = (labels, None) if cut is None else (cut.parts, (int(block.variables[cut.column]), cut.merit))
        for label, share in enumerate((np.bincount(labels, weights) / weights.sum()).tolist()):
            children.append(Block(self._next_id + label, block.id, block.rows[labels == label], block.variables, share))
        return Step(block, Action.SUM, tuple(children), pairs, by_label)


def cut_blocks(
    rows: np.ndarray, sizes: np.ndarray, settings: Settings, rng: np.random.Generator, *weights_and_places: np.ndarray
) -> Iterator[Step]:
    """All the steps of a `Cutter`.

    >>> rows = np.array([[0.0, 0], [1, 1]]).repeat(10, axis=0)
    >>> [step.action.value for step in cut_blocks(rows, np.array([2, 2]), Settings(), np.random.default_rng(0))]
    ['sum', 'too few rows', 'too few rows']
    """
    return iter(Cutter(rows, sizes, settings, rng, *weights_and_places).step, None)


def blocks_of(steps: Sequence[Step]) -> list[Block]:
    """Every block that one or more steps have made, by id."""
    return [steps[0].block, *(child for step in steps for child in step.children)]


def assemble(
    steps: Sequence[Step], builder: CircuitBuilder, fit_leaves: Callable[[Block], Sequence[int]]
) -> np.ndarray:
    """Add the nodes of one or more steps to `builder`, and give each block's node. Block 0 has the root.

    `fit_leaves` adds a leaf for each variable of a block that was not cut, and gives their ids.
    """
    blocks, cuts = blocks_of(steps), {step.block.id: step for step in steps if step.children}
    nodes = [0] * len(blocks)
    for block in reversed(blocks):
        step = cuts.get(block.id)
        below = [nodes[child.id] for child in step.children] if step else fit_leaves(block)
        if step and step.action is Action.SUM:
            nodes[block.id] = builder.sum(below, [child.share for child in step.children])
        else:
            nodes[block.id] = builder.product(below) if len(below) > 1 else below[0]
    return np.array(nodes)
