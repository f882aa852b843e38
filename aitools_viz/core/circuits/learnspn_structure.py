"""Algorithm 7 on encoded rows, a block at a time: which blocks become products, sums and leaves.

No distribution is fitted here. `assemble` asks its caller for those, so that a generative forest can fit its own.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import count
from numbers import Integral, Real

import numpy as np

from aitools_viz.core.circuits.arrays import CircuitBuilder
from aitools_viz.core.circuits.independence import NAMED_TESTS, PairTests, Test, dependent_groups, pair_tests
from aitools_viz.core.circuits.learnspn_clustering import NAMED_CLUSTERINGS, Clustering, cluster_rows
from aitools_viz.core.wording import listing


@dataclass(frozen=True)
class Settings:
    """What shapes the circuit. See `learn_spn`."""

    test: Test = "auto"
    significance: float = 0.01
    clustering: Clustering = "kmeans"
    n_clusters: int = 2
    min_rows: int = 30

    def __post_init__(self) -> None:
        for name, known in ("test", NAMED_TESTS), ("clustering", NAMED_CLUSTERINGS):
            if not callable(value := getattr(self, name)) and value not in known:
                raise ValueError(f"{name} must be a function or one of {listing(known)}, not {value!r}.")
        for name, least in ("n_clusters", 2), ("min_rows", 1):
            if not isinstance(value := getattr(self, name), Integral) or int(value) < least:
                raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
        if not isinstance(self.significance, Real) or not 0 < self.significance <= 1:
            raise ValueError(f"significance must be above 0 and at most 1, not {self.significance!r}.")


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


def cut_blocks(
    rows: np.ndarray, sizes: np.ndarray, settings: Settings, rng: np.random.Generator, weights: np.ndarray | None = None
) -> Iterator[Step]:
    """Yield the steps in the order of the algorithm's recursion. `sizes` has each column's number of labels, or 0.

    Positive row weights, such as a bootstrap's counts, go into the clustering and the shares. The tests and
    `min_rows` count each row once, since a copy of a row is no further evidence.

    >>> rows = np.array([[0.0, 0], [1, 1]]).repeat(20, axis=0)
    >>> [step.action.value for step in cut_blocks(rows, np.array([2, 2]), Settings(), np.random.default_rng(0))]
    ['sum', 'too few rows', 'too few rows']
    """
    weights = np.ones(len(rows)) if weights is None else weights.astype(np.float64)
    ids = count(1)
    stack: list[tuple[Block, PairTests | None]] = [(Block(0, -1, np.arange(len(rows)), np.arange(len(sizes))), None)]
    while stack:
        block, pairs = stack.pop()
        if len(block.variables) == 1 or len(block.rows) < settings.min_rows:
            yield Step(block, Action.LEAF if len(block.variables) == 1 else Action.TOO_FEW_ROWS)
            continue
        cells, own_sizes = rows[block.rows[:, None], block.variables], sizes[block.variables]
        pairs = pairs or pair_tests(cells, own_sizes > 0, settings.test)
        groups = dependent_groups(pairs.p_values, settings.significance)
        if groups.any():
            members = [(groups == group).nonzero()[0] for group in range(groups.max() + 1)]
            children = tuple(Block(next(ids), block.id, block.rows, block.variables[own]) for own in members)
            # A group keeps all the rows, so its tests are known.
            for child, own in zip(children[::-1], members[::-1], strict=True):
                stack.append((child, PairTests(*(x[own[:, None], own] for x in pairs)) if len(own) > 1 else None))
            yield Step(block, Action.PRODUCT, children, pairs)
            continue
        own_weights = weights[block.rows]
        labels = cluster_rows(cells, own_sizes, own_weights, settings.n_clusters, settings.clustering, rng)
        if not labels.any():
            yield Step(block, Action.INSEPARABLE, (), pairs)
            continue
        children = tuple(
            Block(next(ids), block.id, block.rows[labels == label], block.variables, share)
            for label, share in enumerate((np.bincount(labels, own_weights) / own_weights.sum()).tolist())
        )
        stack.extend((child, None) for child in reversed(children))
        yield Step(block, Action.SUM, children, pairs)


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
