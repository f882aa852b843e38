"""The distributions at the leaves of a LearnSPN circuit, each shrunk towards the cluster that its own was cut from."""

from collections.abc import Callable, Sequence

import numpy as np

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.arrays import CircuitBuilder, starts
from aitools_viz.core.circuits.moments import Nest
from aitools_viz.core.circuits.pooling import pooled
from aitools_viz.core.data.schema import Schema
from aitools_viz.core.learnspn.structure import Action, Block, Step, assemble, blocks_of
from aitools_viz.core.reporting import track


def add_circuit(
    builder: CircuitBuilder,
    steps: Sequence[Step],
    schema: Schema,
    fit: Callable[[int, Nest], np.ndarray],
    fewest: int,
    domain: tuple[np.ndarray, np.ndarray] | None = None,
) -> np.ndarray:
    """Add the nodes of some steps, and give each block's node. `fit` gives a column's fit in each of its clusters.

    Clusters of under `fewest` rows are pooled. Numbers are truncated to `domain`, which has every variable's
    [low, high), or else to their bounds if they have any.
    """
    cluster_of, nests = _clusters(steps, len(schema))
    fits = []
    for j, (clusters, nest) in enumerate(track(nests, "Fitting the leaves", len(nests))):
        nest, group = pooled(nest, fewest)
        fits.append(dict(zip(clusters.tolist(), fit(j, nest)[group].tolist(), strict=True)))
    ends = np.column_stack(domain or (schema.bounds[0], np.nextafter(schema.bounds[1], np.inf))).tolist()
    is_open = np.isinf(schema.bounds).all(axis=0) & (domain is None)

    def add_leaf(block: Block, j: int) -> int:
        own = fits[j][cluster_of[block.id]]
        if schema.sizes[j]:
            return builder.leaf(kinds.CATEGORICAL, j, own)
        return (
            builder.leaf(kinds.NORMAL, j, own) if is_open[j] else builder.leaf(kinds.TRUNCATED_NORMAL, j, own + ends[j])
        )

    return assemble(steps, builder, lambda block: [add_leaf(block, j) for j in block.variables.tolist()])


def _clusters(steps: Sequence[Step], width: int) -> tuple[list[int], list[tuple[np.ndarray, Nest]]]:
    """For each block, the highest that has the same rows: its cluster. For each column, its clusters and their nest."""
    blocks, sums = blocks_of(steps), {step.block.id for step in steps if step.action is Action.SUM}
    cluster_of: list[int] = []
    for block in blocks:
        cluster_of.append(block.id if block.parent < 0 or block.parent in sums else cluster_of[block.parent])
    clusters = [block for block in blocks if cluster_of[block.id] == block.id]
    ids, above = np.array([(block.id, cluster_of[block.parent]) for block in clusters]).T
    members = np.concatenate([block.rows for block in clusters]).astype(np.int32)
    ends, copies = starts(np.array([len(block.rows) for block in clusters])).astype(np.int32), np.ones(len(members))
    has = np.zeros((width, len(clusters)), bool)
    for index, block in enumerate(clusters):
        has[block.variables, index] = True
    nests = []
    for own in map(np.flatnonzero, has):
        parent = np.append(-1, ids[own].searchsorted(above[own[1:]])).astype(np.int32)
        is_cut = np.bincount(parent[1:], minlength=len(own)) > 0
        nests.append((ids[own], Nest(parent, ends[own], ends[own + ~is_cut], members, copies)))
    return cluster_of, nests
